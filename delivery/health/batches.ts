// The stored batches that wait for approval, or whose rows should be going and are not.
import { MINUTE } from '../../protocol/duration';
import { awaitsApproval, mayRelease } from '../../protocol/rules/batch-log';
import { type BatchLog, readBatchLog } from '../../store/batch-log';
import { BatchRows } from '../../store/batch-rows';
import { type OpenPart, readOpenParts } from '../../store/batch-status';
import { readIntent } from '../../store/records';
import { addWaiting, type BatchRun, type HealthSources, type Waiting } from './sources';

export const STALL_CAUSES = ['blocked', 'interrupted', 'idle'] as const;
/** A batch that has released no row for this long is idle. */
export const IDLE_MS = 15 * MINUTE;
/** More than the workers have in hand at once. */
const CHUNKS_AHEAD = 4;

export interface Batches {
  sending: number;
  approvals: Waiting;
  stalled: (BatchRun & { cause: (typeof STALL_CAUSES)[number] })[];
}

/** A chunk's result has no time, and a slow destination can take hours over one. So the rows themselves are asked. */
async function hasMoved(
  { store, batch, entries }: BatchLog,
  part: OpenPart,
  since: number,
): Promise<boolean> {
  const { add, released, notBefore } = part;
  if ([entries.at(-1)?.at, notBefore].some((time) => Date.parse(time ?? '') > since)) return true;
  const chunks = Array.from({ length: add.chunks }, (_, chunk) => chunk);
  const ahead = chunks.filter((chunk) => !released.has(chunk)).slice(0, CHUNKS_AHEAD);
  const behind = chunks.filter((chunk) => released.has(chunk)).slice(-CHUNKS_AHEAD);
  const rows = new BatchRows(store, batch.subject, add.rows);
  for (const chunk of [...behind.reverse(), ...ahead])
    for (const { workflowId } of (await rows.manifest(chunk)) ?? [])
      if (Date.parse((await readIntent(store, workflowId))?.recordedAt ?? '') > since) return true;
  return false;
}

export async function readBatches({ store, temporal }: HealthSources, now: number): Promise<Batches> {
  const batches: Batches = { sending: 0, approvals: { count: 0 }, stalled: [] };
  for (const run of await temporal.listBatches()) {
    const log = await readBatchLog(store, run);
    for (const { add, notBefore, outdated, paused } of log.parts.filter(awaitsApproval)) {
      const changedAt = outdated && log.entries[outdated.position]?.at;
      const since = Math.max(...[add.at, notBefore, changedAt].map((time) => Date.parse(time ?? add.at)));
      addWaiting(
        batches.approvals,
        `the batch ${run.name} of ${run.subject}`,
        paused ? Number.POSITIVE_INFINITY : since,
        now,
      );
    }
    const due = (await readOpenParts(log)).filter((part) => mayRelease(part, now));
    if (!due.length) continue;
    batches.sending++;
    // Once every row is a delivery, what they wait for shows among the deliveries.
    const releasing = due.filter(({ add, released }) => released.size < add.chunks);
    const moves = await Promise.all(releasing.map((part) => hasMoved(log, part, now - IDLE_MS)));
    if (!run.isRunning) batches.stalled.push({ ...run, cause: 'interrupted' });
    else if (run.blockedBy) batches.stalled.push({ ...run, cause: 'blocked' });
    else if (moves.length && !moves.includes(true)) batches.stalled.push({ ...run, cause: 'idle' });
  }
  return batches;
}
