import { MINUTE, SECOND } from './timeline';

const CONFIG_CHANGES = ['move', 'edit request', 'remove', 'strengthen', 'weaken'];

/** What operators, senders and the infrastructure do to a delivery from outside. */
export class Operators {
  isErasing = false;

  constructor(world) {
    this.world = world;
  }

  cause(fault) {
    const { timeline, random } = this.world;
    const delayMs = random.chance(0.6) ? random.between(0, 10) : random.span(10, MINUTE);
    timeline.after(delayMs, () => this.#happen(fault));
  }

  #happen(fault) {
    const { timeline, random, store, workflow, reviewers, destinations } = this.world;
    this.world.trace?.(`${fault} happens`);
    switch (fault) {
      case 'store outage':
        store.downUntil = Math.max(store.downUntil, timeline.now + random.span(SECOND, MINUTE));
        break;
      case 'lost writes':
        this.world.restores.lose();
        break;
      case 'reset':
        workflow.reset();
        break;
      case 'termination': {
        const unanswered = workflow.terminate();
        timeline.after(random.span(1, 5 * MINUTE), () => {
          reviewers.send(reviewers.order('resume'), true);
          for (const action of unanswered) reviewers.send(action);
        });
        break;
      }
      case 'cancellation':
        reviewers.send(reviewers.order('cancel', random.pick([undefined, ...destinations.keys()])));
        break;
      case 'pause':
        this.world.batch.pause();
        break;
      case 'batch cancellation':
        this.world.batch.cancel();
        break;
      case 'stray action':
        reviewers.stray();
        break;
      case 'config change':
        this.#changeConfig(random.pick([...destinations.values()]), random.pick(CONFIG_CHANGES));
        break;
      case 'conflicting start': {
        const input = { command: this.world.rivalOf(workflow.command), startedAt: timeline.now };
        this.world.execute(random.pick(this.world.workers), 'prepare', input).catch(() => {});
        break;
      }
      default:
        throw new Error(`Nothing plays the fault "${fault}"`);
    }
  }

  #changeConfig(destination, change) {
    const { timeline, random, oracle, workers } = this.world;
    const { settings } = destination;
    // A contract that was ended and then stated again would be a lie about the keys from before.
    if (destination.era && (change === 'strengthen' || change === 'weaken')) return;
    this.world.mark(`config: ${change}`);
    oracle.reconfigured(destination);
    if (change === 'move') settings.endpoint = `endpoint-${this.world.nextId()}`;
    if (change === 'edit request') settings.fingerprint = `header-${this.world.nextId()}`;
    if (change === 'strengthen') destination.strengthen();
    if (change === 'weaken') {
      destination.weaken();
      for (const worker of this.world.everyWorker) if (worker.alive) worker.crash();
    }
    if (change === 'remove') {
      settings.removed = true;
      timeline.after(random.span(SECOND, 5 * MINUTE), () => {
        settings.removed = false;
        for (const worker of workers) this.world.replace(worker, 0);
      });
    }
    // A rolling deploy: for a while old and new workers share the queue.
    for (const worker of workers) this.world.replace(worker, random.span(1, MINUTE));
  }

  /** An erasure matters most while an execution that Temporal gave up on is still under way. */
  noticeClosed() {
    const { random, timeline, workers, executing } = this.world;
    if (this.isErasing || !random.chance(executing ? 0.5 : 0.005)) return;
    this.isErasing = true;
    timeline.after(random.span(1, 10 * SECOND), () =>
      this.world.execute(random.pick(workers), 'erase').catch(() => {}),
    );
  }
}
