import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { IDENTITY_KEY } from './layout';
import { readRecord, writeRecord } from './records';
import type { Store } from './store';

const identitySchema = z.object({ v: z.literal(1), id: z.string() });

/** Gives a new store its id. Done only at start, so that a volume which goes away is not taken for a new store. */
export async function initialiseStore(store: Store): Promise<string> {
  return (await writeRecord(store, IDENTITY_KEY, identitySchema, { v: 1, id: randomUUID() })).id;
}

export async function readStoreId(store: Store): Promise<string | undefined> {
  return (await readRecord(store, IDENTITY_KEY, identitySchema))?.id;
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
