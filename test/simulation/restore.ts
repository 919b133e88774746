// A store that loses its latest writes, as in a failover or a restore, and the operator who accepts that.
import { ExpressLane } from './express';
import { MINUTE, SECOND } from './timeline';

/** No store is put back faster than this. */
const SHORTEST_OUTAGE_MS = 4 * SECOND;

export class Restores {
  /** The checkpoint that Temporal has. */
  #noted;
  #isBehind = false;

  constructor(world) {
    this.world = world;
  }

  /** `io` is how a call reaches Temporal. */
  registry(io = async (_weight, operate) => operate()) {
    return {
      latest: () =>
        io(0.3, () => {
          const key = this.#noted;
          const replace = (next) =>
            io(0.3, () => {
              if (this.#noted === key) this.#noted = next;
              return this.#noted === next;
            });
          return { key, replace };
        }),
    };
  }

  /** It goes back to some moment before the noted checkpoint. A smaller loss is one that cannot always be noticed. */
  lose() {
    const { store, random, timeline, oracle } = this.world;
    const keys = [...store.files.keys()];
    if (this.#isBehind || !this.#noted || this.world.operators.isErasing) return;
    this.#isBehind = true;
    this.world.mark('restore: writes lost');
    // Real processes test a batch's lost actions, since its run is not simulated. Nor are renders that agree.
    const lost = keys
      .slice(random.between(1, keys.indexOf(this.#noted)))
      .filter((key) => !/^batches\/|\.pdf$/.test(key));
    for (const key of lost) store.files.delete(key);
    this.world.trace?.(`the store loses ${lost.map((key) => key.split('/').at(-1)).join(', ')}`);
    oracle.lost(lost);
    store.hasLostWrites = true;
    const outageMs = random.span(SHORTEST_OUTAGE_MS, MINUTE);
    store.downUntil = Math.max(store.downUntil, timeline.now + outageMs);
    timeline.after(outageMs + random.span(1, 10 * MINUTE), () => void this.#accept());
  }

  async #accept() {
    const { product, store, timeline, workflow, workflowId, lane } = this.world;
    const runs = {
      deliveries: async () => new Map([[workflowId, workflow.runs.map(({ seen }) => seen)]]),
      batches: async () => (lane ? [{ expressRows: [product.packRows([lane.row])] }] : []),
      argument: async ({ command }) => command,
      refresh: async () => workflow.refresh(),
      rewind: async () => workflow.reset(),
    };
    const clock = { now: () => timeline.now, after: (ms, fire) => timeline.after(ms, fire) };
    await product.acceptRestore(store.direct, this.registry(), runs, clock);
    this.world.oracle.accepted();
    this.world.mark('restore: accepted');
    this.#isBehind = false;
    if (!lane || workflow.runs.length) return;
    this.world.mark('restore: express row run again');
    workflow.views.clear();
    new ExpressLane(this.world).start();
  }
}
