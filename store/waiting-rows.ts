// The keys that wait in a subject's runs, under any name. No other run may release them.
import { LRUCache } from 'lru-cache';
import type { BatchName, RunName } from '../protocol/batch';
import { SECOND } from '../protocol/duration';
import { isLive, mayRelease, type Part } from '../protocol/rules/batch-log';
import { openRun } from '../protocol/stored/approvals';
import { batchesIn, readBatchLog } from './batch-log';
import { BatchRows } from './batch-rows';
import { openRunKey, openRuns } from './layout';
import { encodeRecord, readRecord } from './records';
import type { Store } from './store';

export interface WaitingRow {
  part: Part;
  chunk: number;
  digest: string;
}

export const nameRun = ({ add, run }: Part): RunName => ({ name: add.name, run });

/** Stands among a subject's notes once its open runs of 0.2.0 have theirs. */
const ALL_NOTED = 'all';

async function* readEveryPart(store: Store, subject: string): AsyncIterable<Part> {
  for await (const batch of batchesIn(store, subject)) yield* (await readBatchLog(store, batch)).parts;
}

/**
 * With these notes, finding a subject's open runs need not read ten years of logs. One is written before its run's entry.
 * A direct run has no `rows` that wait.
 */
export async function noteOpenRun(store: Store, { subject, name }: BatchName, rows?: string): Promise<void> {
  const note = (id: string, name: string): Promise<boolean> =>
    store.putIfAbsent(openRunKey(subject, id), encodeRecord({ v: 3, name }));
  if (rows) await note(rows, name);
  if (await store.get(openRunKey(subject, ALL_NOTED))) return;
  for await (const part of readEveryPart(store, subject))
    if (isLive(part)) await note(part.add.rows, part.add.name);
  await note(ALL_NOTED, '');
}

export async function* readLiveParts(store: Store, subject: string): AsyncIterable<Part> {
  if (!(await store.get(openRunKey(subject, ALL_NOTED)))) {
    for await (const part of readEveryPart(store, subject)) if (isLive(part)) yield part;
    return;
  }
  const names = new Set<string | undefined>();
  for await (const key of store.list(openRuns(subject)))
    names.add((await readRecord(store, key, openRun))?.name);
  for (const name of names)
    if (name) yield* (await readBatchLog(store, { subject, name })).parts.filter(isLive);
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
