import { MINUTE, SECOND } from './timeline';

/** People who pause, resume and cancel the delivery's batch, through a gateway that is never away. */
export class Batch {
  /** Set from a pause's answer until just before it is lifted. */
  isPaused = false;
  #turn = Promise.resolve();

  constructor(world) {
    const { files } = world.store;
    this.world = world;
    this.store = {
      get: async (key) => files.get(key),
      putIfAbsent: async (key, bytes) => !files.has(key) && Boolean(files.set(key, bytes)),
    };
  }

  pause() {
    const { timeline, random, oracle, workflow } = this.world;
    if (!workflow.command.metadata) return;
    this.#act('pause', () => {
      oracle.paused();
      this.isPaused = true;
    });
    timeline.after(random.span(SECOND, 10 * MINUTE), () => this.#act('resume'));
  }

  /** Only once the delivery is on record, since a cancellation covers nothing later. */
  cancel() {
    const { store, workflow, oracle } = this.world;
    const isRecorded = [...store.files.keys()].some((key) => key.endsWith('intent.json'));
    if (!workflow.command.metadata || !isRecorded) return;
    oracle.asked({ action: 'cancel' });
    this.#act('cancel', () => oracle.stopped());
  }

  #act(name, answered = () => {}) {
    const { product, timeline, random, workflow } = this.world;
    const action = { key: `batch-${this.world.nextId()}`, action: name, author: 'operator' };
    this.#turn = this.#turn.then(async () => {
      if (name !== 'pause') this.isPaused = false;
      const log = await product.readBatchLog(this.store, { subject: 'acme', name: 'run' });
      await product.controlBatch(log, action, action.key, timeline.now);
      this.world.mark(`batch: ${name}`);
      answered();
      // The lists lag, so the batch's run may miss this one.
      if (name !== 'pause' && workflow.run && random.chance(0.7)) workflow.refresh();
    });
  }
}
