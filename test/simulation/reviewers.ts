import { MINUTE, SECOND } from './timeline';
import { workingState } from './workflow';

const REVIEW_ACTIONS = ['check-status', 'retry-safely', 'attach-receipt', 'authorize-duplicate', 'waive'];
const STRAY_ACTIONS = [...REVIEW_ACTIONS, 'resume', 'withdraw', 'link-duplicate', 'dismiss'];
const WITHDRAWAL_CHANCE = 0.1;

/** People who act on what the status shows. They may be slow, rash or at odds, but their evidence is true. */
export class Reviewers {
  #sent = [];
  #expected = new Set();
  #checked = new Set();
  #delivered = new Set();
  #givenUp = new Set();
  #approving = new Set();

  constructor(world) {
    this.world = world;
  }

  notice(view) {
    const { random, timeline } = this.world;
    const { id } = view;
    if (workingState(view) === 'outcome-unknown' && !this.#expected.has(id)) {
      this.#expected.add(id);
      timeline.after(random.span(SECOND / 2, 2 * MINUTE), () => this.#review(id));
    }
    if (view.hold === 'approval' && !this.#approving.has(id)) {
      this.#approving.add(id);
      this.#approveLater(id);
    }
    if (view.state === 'delivered' && !this.#delivered.has(id)) {
      this.#delivered.add(id);
      if (random.chance(WITHDRAWAL_CHANCE)) this.#sendLater(this.#compose('withdraw', view));
    }
    // Nobody moves a destination back, so a withdrawal that waits for that is cancelled, as its reason advises.
    const { reason, effectKey } = view.withdrawal ?? {};
    const moved = this.world.destinations.get(id).settings.endpoint !== 'first';
    if (moved && reason?.detail?.includes('cancel the withdrawal') && !this.#givenUp.has(effectKey)) {
      this.#givenUp.add(effectKey);
      this.world.mark('withdrawal given up after a move');
      this.#sendLater(this.order('cancel', id));
    }
  }

  send(action, resumable) {
    this.#sent.push(action);
    this.world.oracle.asked(action);
    this.world.workflow.signal(action, resumable);
  }

  /** An action on the whole delivery, or on one step. */
  order(action, step) {
    return { key: `action-${this.world.nextId()}`, action, author: 'reviewer', step };
  }

  /** A repeat of an old action, another action under its key, or one that nothing called for. */
  stray() {
    const { random, workflow } = this.world;
    const old = random.pick(this.#sent);
    const view = random.pick([...workflow.views.values()]);
    if (old && random.chance(0.6)) this.send(random.chance(0.8) ? old : { ...old, author: 'someone else' });
    else if (view) this.#sendLater(this.#compose(random.pick(STRAY_ACTIONS), view));
  }

  #review(id) {
    const { workflow, faults, random, oracle } = this.world;
    const view = workflow.views.get(id);
    this.#expected.delete(id);
    if (oracle.erased || workingState(view) !== 'outcome-unknown') return;
    while (faults.strike('person')) this.#sendLater(this.#compose(random.pick(REVIEW_ACTIONS), view));

    const allowed = (action) => view.permissions[action] === 'allowed' && this.#compose(action, view);
    const action =
      allowed('retry-safely') ||
      (!this.#checked.has(id) && random.chance(0.5) && allowed('check-status')) ||
      (random.chance(0.6) && allowed('attach-receipt')) ||
      (random.chance(0.6) && allowed('authorize-duplicate')) ||
      allowed('waive');
    if (!action) return oracle.fail('lost intent', `${id} waits for review, and no action is allowed`);
    if (action.action === 'check-status') this.#checked.add(id);
    this.send(action);
  }

  /** At times they have another document before them. They come back while it is held, since an approval can end. */
  #approveLater(id, afterMs = 0) {
    const { timeline, random, oracle, workflow } = this.world;
    timeline.after(afterMs + random.span(1, 2 * MINUTE), () => {
      if (oracle.erased) return;
      if (workflow.views.get(id)?.hold !== 'approval') return this.#approving.delete(id);
      const artifactDigest = random.chance(0.7) ? oracle.artifactDigest : `sha256:${'0'.repeat(64)}`;
      this.send({ ...this.order('approve', random.pick([id, undefined])), artifactDigest });
      this.#approveLater(id, artifactDigest === oracle.artifactDigest ? 5 * MINUTE : 0);
    });
  }

  #sendLater(action) {
    const { timeline, random } = this.world;
    if (action) timeline.after(random.span(1, MINUTE), () => this.send(action));
  }

  /** Nothing where the action needs evidence that the destination does not hold. */
  #compose(name, view) {
    const { destinations, workflow, random } = this.world;
    const action = this.order(name, view.id);
    const seen = { ...action, stepRevision: view.revision };
    const [effect, second] = destinations.get(view.id).held(view.withdrawal ? 'withdrawal' : 'send');
    switch (name) {
      case 'attach-receipt': {
        const evidence = { artifactDigest: workflow.artifact?.digest, evidence: 'seen', reason: 'same key' };
        return effect && { ...seen, ...evidence, reference: effect.reference };
      }
      case 'link-duplicate':
        return second?.kind === 'send' && { ...action, evidence: 'seen', reference: second.reference };
      case 'authorize-duplicate':
        return { ...seen, residualRisk: 'a second copy' };
      case 'waive':
        return { ...seen, residualRisk: 'no copy', dependants: random.pick(['skip', 'run']) };
      case 'dismiss':
        return { ...random.pick([action, seen]), reason: 'phoned' };
      default:
        return action;
    }
  }
}
