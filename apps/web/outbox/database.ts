// Everyone at a browser shares the database. Each record is sealed for its owner, and only they get to see it.
import { type IDBPDatabase, type IDBPTransaction, openDB } from 'idb';
import type { z } from 'zod';
import { currentVault, requireVault, type Sealed, type Vault } from '../api/vault';
import { entrySchema, isPending } from './records';

const NAME = 'z29c';
const VERSION = 1;
const STORES = ['outbox', 'forms', 'files'];

const KEY_PATHS = { outbox: 'key', forms: 'id' } as const;
type StoreName = keyof typeof KEY_PATHS;

/** Version 2 is a sealed record of version 1, beside its key. `pending` lets the sign-in page say that something waits. */
export type StoredRecord = { v: number; caller: string; pending?: boolean } & Partial<Sealed> &
  Record<string, unknown>;

export interface Writing {
  /** The records as they are stored. */
  transaction: IDBPTransaction<unknown, string[], 'readwrite'>;
  /** The records as the signed-in person reads them. */
  objectStore(name: StoreName): {
    get(key: string): Promise<unknown>;
    getAll(): Promise<unknown[]>;
    put(record: object): Promise<unknown>;
    delete(key: string): Promise<void>;
  };
}

export const isInClear = ({ v }: StoredRecord): boolean => v === 1;

export function isWaiting(record: StoredRecord): boolean {
  const entry = entrySchema.safeParse(record).data;
  return entry ? isPending(entry) : record.pending === true;
}

export const sealRecord = (vault: Vault, name: StoreName, record: StoredRecord): StoredRecord => ({
  v: 2,
  [KEY_PATHS[name]]: record[KEY_PATHS[name]],
  caller: vault.owner,
  pending: name === 'outbox' && isWaiting(record),
  ...vault.seal(record),
});

/** Null, which no schema reads, if the record is not the signed-in person's. */
export function openRecord(record: StoredRecord, vault = currentVault()): unknown {
  if (record.caller !== vault?.owner) return null;
  return record.sealed ? (vault.open(record as Sealed) ?? null) : record;
}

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
  const opened = await database();
  const vault = requireVault();
  const transaction = opened.transaction(STORES, 'readwrite', { durability });
  const objectStore: Writing['objectStore'] = (name) => {
    const store = transaction.objectStore(name);
    return {
      get: (key) => store.get(key).then((record) => record && openRecord(record, vault)),
      getAll: async () => (await store.getAll()).map((record) => openRecord(record, vault)),
      put: (record) => store.put(sealRecord(vault, name, record as StoredRecord)),
      delete: (key) => store.delete(key),
    };
  };
  const [result] = await Promise.all([change({ transaction, objectStore }), transaction.done]);
  return result;
}

/** A record that this release cannot read is left alone, for the release that wrote it. */
export const readable = <Schema extends z.ZodType>(schema: Schema, records: unknown[]): z.output<Schema>[] =>
  records.flatMap((record) => schema.safeParse(record).data ?? []);
