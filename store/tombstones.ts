import { z } from 'zod';
import { tombstoneKey } from './layout';
import { readRecord, writeRecord } from './records';
import type { Store } from './store';

const tombstoneSchema = z.object({ v: z.literal(1), digest: z.string(), erasedAt: z.string() });
/** All that is left of an erased delivery: enough to tell a repeat from a conflict, and to stop both. */
export type Tombstone = z.output<typeof tombstoneSchema>;

export const readTombstone = (store: Store, workflowId: string): Promise<Tombstone | undefined> =>
  readRecord(store, tombstoneKey(workflowId), tombstoneSchema);

export const writeTombstone = (store: Store, workflowId: string, tombstone: Tombstone): Promise<Tombstone> =>
  writeRecord(store, tombstoneKey(workflowId), tombstoneSchema, tombstone);
