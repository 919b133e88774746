// What the store can still say of a delivery of which Temporal has no run.
import type { Command } from '../protocol/command';
import { presentStatus } from '../protocol/present';
import type { Snapshot } from '../protocol/snapshot';
import type { Status } from '../protocol/status';
import { emptySnapshot, firstSnapshot } from '../protocol/view';
import { readStoreId } from './identity';
import { readIntent, readTombstone } from './records';
import type { Store } from './store';

export async function erasedStatus(store: Store, workflowId: string): Promise<Status | undefined> {
  const tombstone = await readTombstone(store, workflowId);
  if (!tombstone) return undefined;
  const { digest, erasedAt } = tombstone;
  return presentStatus(workflowId, emptySnapshot({ state: 'erased', digest }, Date.parse(erasedAt)));
}

/** The start of a run that rebuilds the delivery from this store, and sends nothing until an action moves it on. */
export async function storedStart(
  store: Store,
  workflowId: string,
): Promise<{ command: Command; snapshot: Snapshot } | undefined> {
  const intent = await readIntent(store, workflowId);
  if (!intent || (await readTombstone(store, workflowId))) return undefined;
  const { command, digest, definition, recordedAt, keyExpiresAt } = intent;
  const first = firstSnapshot(command, Date.parse(recordedAt), 0);
  const storeId = await readStoreId(store);
  return { command, snapshot: { ...first, digest, definition, keyExpiresAt, storeId, state: 'interrupted' } };
}
