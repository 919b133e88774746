import { type IDBPDatabase, type IDBPTransaction, openDB } from 'idb';
import type { z } from 'zod';

const NAME = 'z29c';
const VERSION = 1;
const STORES = ['outbox', 'forms', 'files'];

export type Writing = IDBPTransaction<unknown, string[], 'readwrite'>;

let opening: Promise<IDBPDatabase> | undefined;

export function database(): Promise<IDBPDatabase> {
  const forget = (): void => {
    opening = undefined;
  };
  opening ??= openDB(NAME, VERSION, {
    upgrade(created) {
      created.createObjectStore('outbox', { keyPath: 'key' });
      created.createObjectStore('forms', { keyPath: 'id' });
      created.createObjectStore('files', { keyPath: 'digest' });
    },
    // A later release in another tab is waiting to upgrade.
    blocking(_current, _wanted, event) {
      (event.target as IDBDatabase).close();
      forget();
    },
    terminated: forget,
  }).catch((error: unknown) => {
    forget();
    throw error;
  });
  return opening;
}

/** One transaction, which no other tab can interleave with. When it returns, the change is on disk. */
export async function write<Result>(
  change: (writing: Writing) => Promise<Result>,
  durability: IDBTransactionDurability = 'strict',
): Promise<Result> {
  const writing = (await database()).transaction(STORES, 'readwrite', { durability });
  const [result] = await Promise.all([change(writing), writing.done]);
  return result;
}

/** A record that this release cannot read is left alone, for the release that wrote it. */
export const readable = <Schema extends z.ZodType>(schema: Schema, records: unknown[]): z.output<Schema>[] =>
  records.flatMap((record) => schema.safeParse(record).data ?? []);
