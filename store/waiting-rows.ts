// The keys that wait in a subject's runs, under any name. No other run may release them.
import { LRUCache } from 'lru-cache';
import type { RunName } from '../protocol/batch';
import { SECOND } from '../protocol/duration';
import { isLive, mayRelease, type Part } from '../protocol/rules/batch-log';
import { batchesIn, readBatchLog } from './batch-log';
import { BatchRows } from './batch-rows';
import type { Store } from './store';

export interface WaitingRow {
  part: Part;
  chunk: number;
  digest: string;
}

export const nameRun = ({ add, run }: Part): RunName => ({ name: add.name, run });

export async function* readLiveParts(store: Store, subject: string): AsyncIterable<Part> {
  for await (const batch of batchesIn(store, subject))
    yield* (await readBatchLog(store, batch)).parts.filter(isLive);
}

/** By workflow ID, the rows of the parts that may yet release any. */
export async function readWaitingRows(
  store: Store,
  subject: string,
  fits: (part: Part) => boolean = () => true,
): Promise<Map<string, WaitingRow>> {
  const waiting = new Map<string, WaitingRow>();
  for await (const part of readLiveParts(store, subject)) {
    const rows = new BatchRows(store, subject, part.add.rows);
    for (let chunk = 0; fits(part) && chunk < part.add.chunks; chunk++) {
      for (const { workflowId, digest } of (await rows.manifest(chunk)) ?? [])
        waiting.set(workflowId, { part, chunk, digest });
    }
  }
  return waiting;
}

/** A submission is checked when it is made. This only has to notice a run that was added at about the same time. */
const RESCAN_MS = 30 * SECOND;
const REMEMBERED_SUBMISSIONS = 20;
const scans = new WeakMap<
  Store,
  LRUCache<string, Map<string, WaitingRow>, () => Promise<Map<string, WaitingRow>>>
>();

/** The run that holds the key back, if any. `submission` tells the rows that came together, which share one scan. */
export async function findHolder(
  store: Store,
  { subject, workflowId, submission }: { subject: string; workflowId: string; submission: string },
  now: number,
): Promise<Part | undefined> {
  const cache =
    scans.get(store) ??
    new LRUCache({
      max: REMEMBERED_SUBMISSIONS,
      ttl: RESCAN_MS,
      ignoreFetchAbort: true,
      fetchMethod: (_, __, { context }) => context(),
    });
  scans.set(store, cache);
  const context = (): ReturnType<typeof readWaitingRows> =>
    readWaitingRows(store, subject, (part) => !mayRelease(part, now));
  const row = (await cache.forceFetch(`${submission} ${subject}`, { context })).get(workflowId);
  if (!row) return undefined;
  const { add, run } = row.part;
  const part = (await readBatchLog(store, add)).parts[run - 1];
  const isHeld = part && isLive(part) && !mayRelease(part, now);
  return isHeld && !(await new BatchRows(store, subject, add.rows).result(row.chunk)) ? part : undefined;
}
