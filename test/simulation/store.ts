import { InjectedError } from './faults';
import { MINUTE } from './timeline';

const WRITE_WEIGHT = 4;
/** The read between a stored claim and its send. */
const LAST_READ_WEIGHT = 3;

/** A write-once store that keeps the promises of `Store` and no more: an error says nothing about a write. */
export class SimulatedStore {
  files = new Map();
  downUntil = 0;

  constructor(world) {
    this.world = world;
  }

  /** The store as one worker reaches it. */
  reachedBy(worker) {
    return {
      get: (key) => worker.io(key.startsWith('tombstones/') ? LAST_READ_WEIGHT : 1, () => this.#get(key)),
      putIfAbsent: (key, bytes) => worker.io(WRITE_WEIGHT, () => this.#put(worker, key, bytes)),
      delete: async (prefix) => {
        // In two halves, so that others can meet a delivery that is partly gone.
        await worker.io(1, () => this.#delete(prefix, 0.5));
        await worker.io(1, () => this.#delete(prefix, 1));
      },
    };
  }

  get #down() {
    return this.world.timeline.now < this.downUntil;
  }

  #get(key) {
    if (this.#down || this.world.faults.strike('read')) throw new InjectedError('the store did not answer');
    return this.files.get(key);
  }

  #put(worker, key, bytes) {
    const { faults, timeline, random } = this.world;
    const fault = this.#down
      ? random.pick(['write fails', 'write fails', 'write lands but fails', 'write lands late'])
      : faults.strike('write');
    if (!fault) return this.#land(worker, key, bytes);
    if (fault === 'write lands but fails') this.#land(undefined, key, bytes);
    if (fault === 'write lands late')
      timeline.after(random.span(1, 2 * MINUTE), () => this.#land(undefined, key, bytes));
    throw new InjectedError('the store did not answer');
  }

  /** `writer` is the worker that learns of its success, if one does. */
  #land(writer, key, bytes) {
    if (this.files.has(key)) return false;
    this.files.set(key, bytes);
    this.world.oracle.stored(key, bytes, writer);
    return true;
  }

  #delete(prefix, share) {
    for (const key of this.files.keys()) {
      if (key.startsWith(prefix) && this.world.random.chance(share)) this.files.delete(key);
    }
  }
}
