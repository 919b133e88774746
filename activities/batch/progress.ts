// What a batch's run is told after each activity: the status, and what to do next.

import pMap from 'p-map';
import type { BatchNotice, BatchProgress, BatchTask } from '../../protocol/activities';
import { DAY, HOUR } from '../../protocol/duration';
import { shortHash } from '../../protocol/identity';
import { excerpt } from '../../protocol/reasons';
import { awaitsApproval, mayRelease, type Part } from '../../protocol/rules/batch-log';
import type { BatchLog } from '../../store/batch-log';
import { BatchRows } from '../../store/batch-rows';
import { type OpenPart, readBatchStatus, readOpenParts } from '../../store/batch-status';
import { batchLogStem, entryKey } from '../../store/layout';
import { packRows } from '../../store/lost-deliveries';

/** While one chunk waits for its last rows, the next keeps the workers busy. */
const CHUNKS_AT_ONCE = 2;
/** An express chunk is one worker's work, so this many workers can share a batch. */
const EXPRESS_CHUNKS_AT_ONCE = 4;
/** Whoever writes to the log also signals. This is for one who died in between. */
const RECHECK_MS = HOUR;
/** These two keep the memo small. */
const MEMO_ENTRIES = 10;
const MAX_REASON_CHARACTERS = 200;
/** More than any log entry's parts have chunks. */
const REVISIONS_PER_ENTRY = 1_000_000;

/** The chunks that may be in a worker's hands. No later one has been touched, since these only move forward. */
export function nextChunks({ add, released }: OpenPart): number[] {
  const chunks: number[] = [];
  for (
    let chunk = 0;
    chunk < add.chunks && chunks.length < (add.express ? EXPRESS_CHUNKS_AT_ONCE : CHUNKS_AT_ONCE);
    chunk++
  ) {
    if (!released.has(chunk)) chunks.push(chunk);
  }
  return chunks;
}

async function tasksOf({ store, batch }: BatchLog, part: OpenPart, now: number): Promise<BatchTask[]> {
  const chunks = nextChunks(part);
  if (part.cancelledBy || !chunks.length) return [{ part: part.position }];
  const rows = new BatchRows(store, batch.subject, part.add.rows);
  const taskOf = async (chunk: number): Promise<BatchTask> => ({
    part: part.position,
    chunk,
    rows: part.add.express ? packRows((await rows.manifest(chunk)) ?? []) : undefined,
  });
  return mayRelease(part, now) ? Promise.all(chunks.map(taskOf)) : [];
}

async function listNotices(log: BatchLog, now: number): Promise<BatchNotice[]> {
  // Temporal knows a notice's ID for only so long, and any action on an old batch starts a run.
  const hasJustEnded = ({ add, end }: Part): boolean => !add.direct && now - Date.parse(end?.at ?? '') < DAY;
  const due = log.parts.filter((part) => awaitsApproval(part) || hasJustEnded(part));
  return pMap(due, async ({ run }): Promise<BatchNotice> => {
    const { workflowId, state, total, counts, since, digest, endedAt } = await readBatchStatus(log, now, run);
    const about = { workflowId, run, state, total, counts, log: entryKey(batchLogStem(log.batch), 0) };
    return endedAt
      ? { ...about, type: 'batch-ended', episode: endedAt }
      : { ...about, type: 'batch-needs-approval', episode: shortHash(since, digest) };
  });
}

export async function readBatchProgress(
  log: BatchLog,
  notifies: boolean,
  now: number,
): Promise<BatchProgress> {
  const status = await readBatchStatus(await log.refresh(), now);
  const open = await readOpenParts(log);
  const waits = open.map(({ notBefore }) => Date.parse(notBefore ?? '') - now).filter((ms) => ms > 0);
  const shown = status.log
    .slice(-MEMO_ENTRIES)
    .map(({ reason, ...event }) => ({ ...event, reason: reason && excerpt(reason, MAX_REASON_CHARACTERS) }));
  return {
    status: { ...status, log: shown },
    revision: open.reduce(
      (sum, { released }) => sum + released.size,
      log.entries.length * REVISIONS_PER_ENTRY,
    ),
    tasks: (await Promise.all(open.map((part) => tasksOf(log, part, now)))).flat(),
    inMs: open.length ? Math.min(RECHECK_MS, ...waits) : undefined,
    news: log.entries.findLastIndex(
      (entry) => entry.type === 'action' && !entry.rejected && entry.action.action !== 'pause',
    ),
    notices: notifies ? await listNotices(log, now) : [],
    fairnessKey: shortHash(log.batch.subject),
  };
}
