// The oracle's checks of fallbacks. Like the rest, they go by what is stored and what destinations hold.
import { MINUTE } from './timeline';

const hasBounced = (journal, generation) =>
  journal.some(
    (entry) => entry.generation === generation && entry.report?.status === 'bounced' && !entry.report.lead,
  );

/** The generations under which a destination has shown that it took the document. */
const listTaken = (journal) =>
  journal.flatMap((entry) => {
    if (entry.outcome?.status === 'accepted') return journal[entry.claim]?.generation;
    return entry.finding?.status === 'found' || (entry.report && !entry.report.lead) ? entry.generation : [];
  });

export class Fallbacks {
  /** By the ID of the step that it stands in for. */
  #specs = new Map();
  #journals = new Map();
  /** By fallback: what was stored before its latest claim, and should have stopped it. */
  #objections = new Map();
  #isWithdrawn = false;

  /** `steps` is the oracle's own record of what people asked for. */
  constructor(world, deliveries, steps) {
    this.world = world;
    this.steps = steps;
    for (const spec of deliveries) {
      this.#journals.set(spec.id, []);
      if (spec.fallbackFor) this.#specs.set(spec.fallbackFor, spec);
    }
  }

  get size() {
    return this.#specs.size;
  }

  has(id) {
    return this.#specs.has(id);
  }

  #specOf(id) {
    return [...this.#specs.values()].find((spec) => spec.id === id);
  }

  /** The step, and those that stand in for it in turn. */
  from(id) {
    return this.has(id) ? [id, ...this.from(this.#specs.get(id).id)] : [id];
  }

  chainOf(id) {
    const before = this.#specOf(id)?.fallbackFor;
    return before ? this.chainOf(before) : this.from(id);
  }

  hasReached(id) {
    return this.world.destinations
      .get(id)
      .held('send')
      .some(({ hasBounced }) => !hasBounced);
  }

  stored(id, kind, entry) {
    this.#isWithdrawn ||= kind !== 'send';
    if (kind !== 'send') return;
    this.#journals.get(id).push(entry);
    const spec = this.#specOf(id);
    if (!spec || entry.type !== 'claim' || entry.gap) return;
    const journal = this.#journals.get(spec.fallbackFor);
    const isProved = journal.some(
      ({ type, state, action, report }) =>
        (type === 'seal' && state === 'failed') ||
        action?.dependants === 'run' ||
        (report?.status === 'bounced' && !report.lead),
    );
    if (!isProved)
      this.world.oracle.fail('unproved fallback', `${id} was claimed with no proof, and no reviewer's word`);
    const hasArrived = listTaken(journal).some((generation) => !hasBounced(journal, generation));
    this.#objections.set(id, hasArrived ? 'had a receipt' : this.#isWithdrawn && 'was withdrawn');
  }

  /** A claim may race with news of the step before it, but a send may not follow such news. */
  released(id) {
    const objection = !this.world.oracle.losses && this.#objections.get(id);
    if (objection)
      this.world.oracle.fail('unproved fallback', `${id} was sent although the document ${objection}`);
  }

  /** Only a reviewer's word can let two ways both arrive. */
  committed(id) {
    const chain = this.chainOf(id);
    const [first, second] = chain.filter((way) => this.hasReached(way));
    if (!second) return;
    const { releasesDependants, wasLost, risksApplied } = this.steps.get(first);
    if (releasesDependants || (wasLost && risksApplied))
      this.world.mark('fallback: both arrived, as a reviewer risked');
    else this.world.oracle.fail('unproved fallback', `both ${first} and ${second} hold the document`);
  }

  mayBeSkipped(id, gaveUp) {
    const spec = this.#specOf(id);
    if (!spec) return false;
    const mayBeLate =
      spec.fallbackWithin === '1m' && this.world.timeline.elapsed + this.world.skewMs > MINUTE;
    const isWithdrawn = [...this.steps.values()].some(({ withdrawn }) => withdrawn);
    return mayBeLate || isWithdrawn || gaveUp(this.steps.get(spec.fallbackFor));
  }

  /** A late receipt takes back what a waiver released. */
  mayBeCalledBack(id) {
    const chain = this.chainOf(id);
    return chain.slice(0, chain.indexOf(id)).some((way) => this.steps.get(way).releasesDependants);
  }

  finished({ id, state, fallbackFor, fallbackCause, receipt }) {
    if (!fallbackFor) return;
    if (receipt && fallbackCause)
      this.world.mark(`fallback: arrived, as the step before it ${fallbackCause}`);
    const before = this.world.workflow.views.get(fallbackFor);
    const isDue = before.state === 'failed' || (before.state === 'bounced' && before.attempts === 1);
    if (state === 'standby' && isDue && !this.mayBeCalledBack(id) && !this.steps.get(id).wasLost)
      this.world.oracle.fail('lost intent', `${id} stands by, although ${fallbackFor} is ${before.state}`);
  }
}
