import { randomUUID } from 'node:crypto';
import { SECOND } from '../protocol/duration';
import { readStoreId } from './identity';
import type { Store } from './store';

/** The sweep empties it, since a process may die before it has deleted its probe. */
export const PROBES = 'probes/';
/** Anyone may ask for readiness, as often as they like, so a write's answer stands for this long. */
export const WRITE_CHECK_MS = 15 * SECOND;
/** Larger than what a file system can keep in an inode, so that it needs a free block. */
const PROBE_BYTES = 4096;

/** Returns a probe that throws unless a pinned store is there, and takes writes. A full or read-only one still reads. */
export function createWriteProbe(store: Store, now = Date.now): () => Promise<void> {
  let latest: Promise<void> | undefined;
  /** Nothing while the write is under way, so that a store which hangs gets only one. */
  let endedAt: number | undefined;

  async function write(): Promise<void> {
    const key = PROBES + randomUUID();
    await store.putIfAbsent(key, new Uint8Array(PROBE_BYTES));
    // Deliveries need no right to delete.
    await store.delete(key).catch(() => {});
  }

  return async () => {
    // This fails at once when the volume has gone, whatever the last write said.
    await readStoreId(store);
    if (!latest || Math.abs(now() - (endedAt ?? now())) >= WRITE_CHECK_MS) {
      endedAt = undefined;
      latest = write().finally(() => {
        endedAt = now();
      });
    }
    await latest;
  };
}

export function createWriteCheck(store: Store, now = Date.now): () => Promise<boolean> {
  const probe = createWriteProbe(store, now);
  return () =>
    probe().then(
      () => true,
      () => false,
    );
}
