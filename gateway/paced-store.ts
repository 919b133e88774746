import type { Store } from '../store/store';
import type { Limiter } from './limiter';

/** The same store. A request gets what it reads in its subject's turn, whichever route it came by. */
export function pacedStore(store: Store, limiter: Limiter): Store {
  return {
    remote: store.remote,
    putIfAbsent: (key, bytes) => store.putIfAbsent(key, bytes),
    list: (prefix) => store.list(prefix),
    delete: (keyOrPrefix) => store.delete(keyOrPrefix),
    async get(key): Promise<Uint8Array | undefined> {
      const content = await store.get(key);
      await limiter.pace({ bytes: content?.length ?? 0, isJson: key.endsWith('.json') });
      return content;
    },
  };
}
