// A request gets what it reads in its subject's turn, whichever route it came by.
import type { RunReader } from '../../delivery/load';
import { type Store, throwUnavailable } from '../../store/store';
import type { Limiter } from './limiter';

export function pacedStore(store: Store, limiter: Limiter): Store {
  return {
    remote: store.remote,
    putIfAbsent: (key, bytes) => store.putIfAbsent(key, bytes).catch(throwUnavailable),
    list: (prefix) => store.list(prefix),
    delete: (keyOrPrefix) => store.delete(keyOrPrefix),
    async get(key): Promise<Uint8Array | undefined> {
      const content = await store.get(key).catch(throwUnavailable);
      await limiter.pace({ bytes: content?.length ?? 0, isJson: key.endsWith('.json') });
      return content;
    },
  };
}

/** While no worker runs, a list reads each new command from Temporal. */
export function pacedRuns(runs: RunReader, limiter: Limiter): RunReader {
  return {
    list: (kind, subject) => runs.list(kind, subject),
    async read(workflowId): ReturnType<RunReader['read']> {
      const run = await runs.read(workflowId);
      if (!run) return undefined;
      const command = async (): ReturnType<typeof run.command> => {
        const found = await run.command();
        await limiter.pace({ bytes: JSON.stringify(found ?? null).length, isJson: true });
        return found;
      };
      return { ...run, command };
    },
  };
}
