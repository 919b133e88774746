import { z } from 'zod';
import { type Action, actionSchema } from '../protocol/action';
import type { actionRecordSchema } from '../protocol/evidence';
import { actionKey, actionsPrefix } from './layout';
import { readRecord, writeRecord } from './records';
import type { Store } from './store';

const requestSchema = z.object({ v: z.literal(1), at: z.string(), action: actionSchema });
const rulingSchema = z.object({
  v: z.literal(1),
  status: z.enum(['applied', 'rejected']),
  reason: z.string().optional(),
  /** Of the signal that it answered first. */
  ticket: z.string(),
});
/** An action's first verdict. Rejections are kept too, or a reset could apply an old signal after all. */
export type Ruling = z.output<typeof rulingSchema>;

/** Binds the action's key to its content, and returns the action that owns the key. */
export async function bindActionKey(
  store: Store,
  workflowId: string,
  action: Action,
  at: string,
): Promise<Action> {
  const key = actionKey(workflowId, action.key, 'request');
  return (await writeRecord(store, key, requestSchema, { v: 1, at, action })).action;
}

export const readRuling = (store: Store, workflowId: string, key: string): Promise<Ruling | undefined> =>
  readRecord(store, actionKey(workflowId, key, 'verdict'), rulingSchema);

export const writeRuling = (store: Store, workflowId: string, key: string, ruling: Ruling): Promise<Ruling> =>
  writeRecord(store, actionKey(workflowId, key, 'verdict'), rulingSchema, ruling);

/** Every well-formed action that was asked for, oldest first. */
export async function readActions(
  store: Store,
  workflowId: string,
): Promise<z.output<typeof actionRecordSchema>[]> {
  const actions: z.output<typeof actionRecordSchema>[] = [];
  for await (const key of store.list(actionsPrefix(workflowId))) {
    const request = key.endsWith('.request.json') && (await readRecord(store, key, requestSchema));
    if (!request) continue;
    const { at, action } = request;
    const ruling = await readRuling(store, workflowId, action.key);
    actions.push({ at, action, status: ruling?.status ?? 'pending', reason: ruling?.reason });
  }
  return actions.sort((a, b) => a.at.localeCompare(b.at));
}
