import { randomUUID } from 'node:crypto';
import { InvalidInputError } from '../protocol/problems';
import type { Store } from './store';

/** A server that checks and then writes lets two through in most races of this size. */
const RACES = 3;
const WRITERS = 6;

/**
 * The store's write, without the wait for this proof. `insist` waits out any throttling, behind which a server
 * that ignores the condition could hide.
 */
type Put = (key: string, bytes: Uint8Array, options?: { insist: boolean }) => Promise<boolean>;

const refuse = (what: string): never => {
  const message = `${what}, so two workers could both send one document. Use a server with atomic conditional writes (If-None-Match), or a directory store`;
  throw new InvalidInputError('config', [{ field: 'store', message }]);
};

async function race(store: Pick<Store, 'get'>, put: Put, key: string): Promise<void> {
  const holds = async (text: string): Promise<boolean> =>
    Buffer.from((await store.get(key)) ?? []).toString() === text;
  // A read first, so that a cache of missing keys shows.
  await store.get(key);
  const puts = Array.from({ length: WRITERS }, (_, writer) => put(key, Buffer.from(String(writer))));
  await Promise.allSettled(puts);
  const winners = (await Promise.all(puts)).flatMap((won, writer) => (won ? [String(writer)] : []));
  if (await put(key, Buffer.from('late'), { insist: true }))
    refuse('the server overwrote an object that it was told not to');
  const [winner = ''] = winners;
  if (winners.length !== 1)
    refuse(`the server told ${winners.length} of ${WRITERS} racing writers that each had won`);
  if (!(await holds(winner))) refuse('the server did not return what it had just stored');
}

/** Throws unless the server keeps the promises that journals rest on. It leaves nothing behind. */
export async function proveWriteOnce(store: Pick<Store, 'get' | 'delete'>, put: Put): Promise<void> {
  const prefix = `probes/${randomUUID()}/`;
  // Side by side, since a server may make each loser wait a second for a lock.
  const races = Array.from({ length: RACES }, (_, round) => race(store, put, `${prefix}${round}`));
  await Promise.allSettled(races);
  try {
    await Promise.all(races);
  } catch (error) {
    await store.delete(prefix).catch(() => {});
    throw error;
  }
  await store.delete(prefix);
}
