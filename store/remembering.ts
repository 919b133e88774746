import type { Store } from './store';

/** Most documents are a tenth of this. */
const MAX_REMEMBERED_BYTES = 256 * 1024;

/**
 * The store, for a short task that reads again what it has just written. An object never changes, so one that was there
 * is not asked for twice. Whatever was missing is, and that is all that a claim, a pause or a tombstone relies on.
 */
export function remembering(store: Store): Store {
  const known = new Map<string, Uint8Array>();
  const note = (key: string, bytes: Uint8Array | undefined): void => {
    if (bytes && bytes.length <= MAX_REMEMBERED_BYTES) known.set(key, bytes);
  };
  return {
    remote: store.remote,
    async putIfAbsent(key, bytes, options) {
      const stored = await store.putIfAbsent(key, bytes, options);
      if (stored) note(key, bytes);
      return stored;
    },
    async get(key) {
      const bytes = known.get(key) ?? (await store.get(key));
      note(key, bytes);
      return bytes;
    },
    list: (prefix) => store.list(prefix),
    delete(keyOrPrefix) {
      known.clear();
      return store.delete(keyOrPrefix);
    },
  };
}
