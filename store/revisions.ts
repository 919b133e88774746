// A record from which an erasure takes a part. Nothing is overwritten: what is left is stored as the next revision, and
// then the earlier ones are deleted. So a crash loses nothing, and a repeat finishes the work.
import { isDeepStrictEqual } from 'node:util';
import type { z } from 'zod';
import { entryKey } from './layout';
import { encodeRecord, readRecord } from './records';
import type { Store } from './store';

const revisionsOf = (key: string): string => key.replace(/\.json$/, '-revised/');

/** Oldest first, after the record's own key. */
async function listRevisions(store: Store, key: string): Promise<string[]> {
  const keys: string[] = [];
  for await (const revision of store.list(revisionsOf(key))) keys.push(revision);
  return [key, ...keys.sort()];
}

async function readLatest<Schema extends z.ZodType>(
  store: Store,
  key: string,
  schema: Schema,
): Promise<{ record?: z.output<Schema>; keys: string[] }> {
  for (let keys = await listRevisions(store, key); ; ) {
    const record = await readRecord(store, keys.at(-1) ?? key, schema);
    // Another erasure may have replaced the one that was listed.
    const now = record ? keys : await listRevisions(store, key);
    if (now.at(-1) === keys.at(-1)) return { record, keys };
    keys = now;
  }
}

export const readRevised = async <Schema extends z.ZodType>(
  store: Store,
  key: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> =>
  (await readRecord(store, key, schema)) ?? (await readLatest(store, key, schema)).record;

/** Returns once the only revision left is one that `change` leaves as it is. */
export async function revise<Schema extends z.ZodType>(
  store: Store,
  key: string,
  schema: Schema,
  change: (record: z.output<Schema>) => z.output<Schema>,
): Promise<void> {
  for (;;) {
    const { record, keys } = await readLatest(store, key, schema);
    if (!record) return;
    const revised = change(record);
    if (isDeepStrictEqual(revised, record)) {
      for (const earlier of keys.slice(0, -1)) await store.delete(earlier);
      return;
    }
    const last = keys.length > 1 ? Number.parseInt(keys.at(-1)?.slice(revisionsOf(key).length) ?? '', 10) : 0;
    await store.putIfAbsent(entryKey(revisionsOf(key), last + 1), encodeRecord(revised));
  }
}
