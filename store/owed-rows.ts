// Notes of deliveries whose rows the index may lack, and that have no run to see to them.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { shortHash } from '../protocol/identity';
import { owedRowsPrefix } from './layout';
import { encodeRecord, readRecord } from './records';
import type { Store } from './store';

/** Until the time `busyUntil`, its writer may still be changing them. */
export const noteSchema = z.object({
  v: z.literal(3),
  workflowIds: z.array(z.string()),
  busyUntil: z.number(),
});

/** The notes that were made while those deliveries were being sent lie together, whoever wrote them. */
export const busyNotes = (subject: string, workflowIds: string[]): string =>
  `${owedRowsPrefix(subject)}${shortHash(workflowIds)}/`;

/** Returns the note's key. Whoever writes the rows after `busyUntil` deletes it. */
export async function noteOwedRows(
  store: Store,
  subject: string,
  workflowIds: string[],
  busyUntil = 0,
): Promise<string> {
  const key = `${busyUntil ? busyNotes(subject, workflowIds) : owedRowsPrefix(subject)}${randomUUID()}.json`;
  await store.putIfAbsent(key, encodeRecord({ v: 3, workflowIds, busyUntil }));
  return key;
}

export async function* readOwedRows(
  store: Store,
  subject?: string,
): AsyncIterable<z.output<typeof noteSchema> & { key: string }> {
  for await (const key of store.list(owedRowsPrefix(subject))) {
    const note = await readRecord(store, key, noteSchema);
    if (note) yield { ...note, key };
  }
}
