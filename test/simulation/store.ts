import { InjectedError } from './faults';
import { MINUTE } from './timeline';

const WRITE_WEIGHT = 4;
/** The read between a stored claim and its send. */
const LAST_READ_WEIGHT = 3;
/** The reads of the store's id surround every other call, and would draw most of the faults. */
const IDENTITY_WEIGHT = 0.3;

/** A write-once store that keeps the promises of `Store` and no more: an error says nothing about a write. */
export class SimulatedStore {
  files = new Map();
  downUntil = 0;

  constructor(world) {
    this.world = world;
    /** A remote store has no volume to lose. */
    this.remote = world.random.chance(0.6);
  }

  /** For a while an empty directory stands where the volume was. */
  unmount(ms) {
    if (this.remote || this.mountPoint) return;
    this.mountPoint = new Map();
    this.wasUnmounted = true;
    this.world.timeline.after(ms, () => {
      this.mountPoint = undefined;
    });
  }

  /** The store as one worker reaches it, through the product's own guard. */
  reachedBy(worker) {
    const { IDENTITY_KEY, pinStore } = this.world.product;
    const weightOf = (key) =>
      key === IDENTITY_KEY ? IDENTITY_WEIGHT : key.startsWith('tombstones/') ? LAST_READ_WEIGHT : 1;
    let starting = true;
    const pinned = pinStore({
      remote: this.remote,
      get: async (key) =>
        starting && key === IDENTITY_KEY
          ? this.files.get(key)
          : worker.io(weightOf(key), () => this.#get(key)),
      putIfAbsent: (key, bytes) => worker.io(WRITE_WEIGHT, () => this.#put(worker, key, bytes)),
      list: (prefix) => this.direct.list(prefix),
      delete: async (prefix) => {
        // In two halves, so that others can meet a delivery that is partly gone.
        await worker.io(1, () => this.#delete(prefix, 0.5));
        await worker.io(1, () => this.#delete(prefix, 1));
      },
    });
    // A worker starts only on the true store.
    void pinned.get(IDENTITY_KEY).then(() => {
      starting = false;
    });
    return pinned;
  }

  /** The store as an operator's command reaches it, with no faults. */
  get direct() {
    const { files } = this;
    return {
      get: async (key) => files.get(key),
      putIfAbsent: async (key, bytes) => !files.has(key) && Boolean(files.set(key, bytes)),
      list: async function* (prefix) {
        yield* [...files.keys()].filter((key) => key.startsWith(prefix));
      },
    };
  }

  get #down() {
    return this.world.timeline.now < this.downUntil;
  }

  #get(key) {
    if (this.#down || this.world.faults.strike('read')) throw new InjectedError('the store did not answer');
    return (this.mountPoint ?? this.files).get(key);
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
    if (this.mountPoint) return !this.mountPoint.has(key) && Boolean(this.mountPoint.set(key, bytes));
    if (this.files.has(key)) return false;
    this.files.set(key, bytes);
    this.world.oracle.stored(key, bytes, writer);
    return true;
  }

  #delete(prefix, share) {
    const files = this.mountPoint ?? this.files;
    for (const key of files.keys()) {
      if (key.startsWith(prefix) && this.world.random.chance(share)) files.delete(key);
    }
  }
}
