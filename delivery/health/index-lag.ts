// The changes that the index should have by now, and lacks.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../protocol/duration';
import type { SearchIndex } from '../../store/index/search-index';
import { readOwedRows } from '../../store/owed-rows';
import type { Store } from '../../store/store';
import { ROWS_AT_ONCE } from '../index/rebuild';
import { type Change, describeChange } from './open-deliveries';
import { addWaiting, loadStored, type Waiting } from './sources';

/** Enough to notice express rows that nobody writes, and few enough to stay quick. */
const MAX_NOTED = 2000;
const WRITTEN_WITHIN_MS = 3 * SECOND;

async function findUnwritten(index: SearchIndex, changes: Change[]): Promise<Change[]> {
  const unwritten: Change[] = [];
  for (let from = 0; from < changes.length; from += ROWS_AT_ONCE) {
    const some = changes.slice(from, from + ROWS_AT_ONCE);
    const rows = await index.states(some.map(({ workflowId }) => workflowId));
    unwritten.push(
      ...some.filter(({ workflowId, revision }) => (rows.get(workflowId)?.revision ?? 0) < revision),
    );
  }
  return unwritten;
}

/** A row is owed only while its run is open, or the store has a note of it. `ofRuns`: the changes of the open runs. */
export async function readIndexLag(store: Store, index: SearchIndex, ofRuns: Change[]): Promise<Waiting> {
  if ((await index.unread()).length) throw new Error('The index is still being built.');
  const noted = new Map<string, Change>();
  for await (const { workflowIds } of readOwedRows(store)) {
    for (const workflowId of workflowIds) {
      const status = await loadStored(store, workflowId);
      if (status) noted.set(workflowId, describeChange(status));
    }
    if (noted.size >= MAX_NOTED) break;
  }
  const suspects = await findUnwritten(index, [
    ...noted.values(),
    ...ofRuns.filter(({ workflowId }) => !noted.has(workflowId)),
  ]);
  const seenAt = Date.now();
  if (suspects.length) await sleep(WRITTEN_WITHIN_MS);
  const lag: Waiting = { count: 0 };
  for (const { workflowId, at } of await findUnwritten(index, suspects))
    addWaiting(lag, workflowId, Math.min(at, seenAt), seenAt);
  return lag;
}
