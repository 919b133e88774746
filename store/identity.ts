import { randomUUID } from 'node:crypto';
import * as v1 from '../protocol/stored/v1';
import { IDENTITY_KEY } from './layout';
import { readRecord, writeRecord } from './records';
import type { Store } from './store';

/** Gives a new store its id. Done only at start, so that a volume which goes away is not taken for a new store. */
export async function initialiseStore(store: Store): Promise<string> {
  return (await writeRecord(store, IDENTITY_KEY, v1.identity, { v: 1, id: randomUUID() })).id;
}

export async function readStoreId(store: Store): Promise<string | undefined> {
  return (await readRecord(store, IDENTITY_KEY, v1.identity))?.id;
}

/** Another store holds other journals, in which a sent document would look unsent. */
export function checkStoreId(found: string | undefined, pinned: string): void {
  if (found === pinned) return;
  throw new Error(
    found
      ? `This worker's store (${found}) is not the one that holds the delivery (${pinned}). Give every worker the same store.`
      : 'The store is empty or not mounted: its store.json is missing.',
  );
}
