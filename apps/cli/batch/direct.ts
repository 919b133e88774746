// `z29c batch` with no hold, time or express lane records its rows itself. Where it has the store, they are a run all the same.
import type { BatchName, BatchStatus, Count } from '../../../protocol/batch';
import { messageOf } from '../../../protocol/problems';
import type { Part } from '../../../protocol/rules/batch-log';
import { type BatchLog, readBatchLog } from '../../../store/batch-log';
import { readBatchStatus } from '../../../store/batch-status';
import type { Store } from '../../../store/store';
import { addRows, endDirectRun } from '../../service/batches/add';
import type { Plan, PlannedRow } from '../../service/batches/plan';
import type { CheckedCommand } from '../../service/sheets/check-batch';
import type { Context } from '../context';
import { type Result, warn } from '../result';
import { completeLines, writeReport } from './report';
import { type ReportRow, readStates, sendAll, waitForAll } from './send';
import type { StoreOptions } from './store';
import { summarise } from './summary';
import { batchCommand } from './text';

export interface DirectRun {
  log: BatchLog;
  part: Part;
  rows: PlannedRow[];
}

export const readOwnBatch = ({ json }: CheckedCommand): string | undefined =>
  JSON.parse(json).metadata?.batch;

/** One for each subject and name among the rows, unless it has nothing to send. */
export async function addDirectRuns(
  store: Store,
  plan: Plan,
  name: string,
  author: string | undefined,
): Promise<DirectRun[]> {
  const groups = new Map<string, PlannedRow[]>();
  for (const row of plan.rows) {
    const id = JSON.stringify({ subject: row.subject, name: (readOwnBatch(row) ?? name).normalize() });
    const rows = groups.get(id) ?? [];
    groups.set(id, rows);
    rows.push(row);
  }
  const runs: DirectRun[] = [];
  for (const [id, rows] of groups) {
    const log = await readBatchLog(store, JSON.parse(id));
    const { part } = await addRows(log, { ...plan, rows }, { direct: true, author });
    if (part?.add.direct) runs.push({ log, part, rows });
  }
  return runs;
}

/** A row that an earlier try of the same run recorded is that run's own. */
function countAnswer({ result, standing, batchPart }: ReportRow, { position, cancelledBy }: Part): Count {
  if (result === 'new' || (result === 'already-recorded' && batchPart === position)) return 'underWay';
  if (result === 'already-recorded') return standing === 'failed-before' ? 'failedBefore' : 'alreadyRecorded';
  return result === 'conflict' ? 'conflicts' : cancelledBy ? 'unreleased' : 'refused';
}

/** Once every row has an answer. Until then, the same command goes on with the same runs. */
export async function endDirectRuns(runs: DirectRun[], reportRows: ReportRow[]): Promise<void> {
  const byId = new Map(reportRows.map((row) => [row.workflowId, row]));
  for (const { log, part: added, rows } of runs) {
    const part = (await log.refresh()).parts[added.run - 1];
    if (!part || part.end) continue;
    const answered = rows.flatMap(({ workflowId }) => byId.get(workflowId) ?? []);
    await endDirectRun(log, part, new Map(answered.map((row) => [row.workflowId, countAnswer(row, part)])));
  }
}

/** Nothing when it cannot be read, which stops no submission: each delivery reads the log for itself. */
async function tryReadStatus(
  context: Context,
  batch: BatchName,
  run?: number,
): Promise<BatchStatus | undefined> {
  try {
    if (!context.configIfAny()) return await context.client().batches.status(batch);
    return await readBatchStatus(await readBatchLog(await context.store(), batch), Date.now(), run);
  } catch {
    return undefined;
  }
}

function warnOfNoRun(error: unknown): [] {
  warn(
    `the rows are sent, but get no run of their own, since the store could not be written. ${messageOf(error)}`,
  );
  return [];
}

/** Rows that join a batch take over its holds, of which their sender may not know. */
function holdNote(status: BatchStatus | undefined): string | undefined {
  if (!status) return undefined;
  const { subject, name, paused, state, openRuns = [], notBefore } = status;
  if (paused)
    return `This batch is paused, so its rows wait. To go on: ${batchCommand({ subject, name }, 'resume')}`;
  if ([{ state }, ...openRuns].some((each) => each.state === 'needs-approval'))
    return `This batch is held, so its rows wait. To approve it: ${batchCommand({ subject, name }, 'approve')}`;
  return notBefore && `This batch is scheduled, so its rows wait until ${notBefore}.`;
}

interface DirectOptions
  extends Pick<StoreOptions, 'author' | 'warnings' | 'wait' | 'timeoutMs' | 'report' | 'signal'> {
  /** The first row's. */
  batchName: BatchName;
  /** For the rows that name no batch. */
  name: string;
}

/** `planned` is missing where there is no store to ask. */
export async function sendDirectly(
  context: Context,
  commands: CheckedCommand[],
  planned: { plan: Plan; log: BatchLog } | undefined,
  { batchName, name, author, warnings = [], wait, timeoutMs, report, signal }: DirectOptions,
): Promise<Result> {
  const runs = planned
    ? await addDirectRuns(planned.log.store, planned.plan, name, author).catch(warnOfNoRun)
    : [];
  const parts = new Map(
    runs.flatMap(({ part, rows }) => rows.map(({ workflowId }) => [workflowId, part.position] as const)),
  );
  const run = runs[0]?.part.run;
  const status = (): Promise<BatchStatus | undefined> =>
    tryReadStatus(context, runs[0]?.log.batch ?? batchName, run);
  async function canceller(since: string): Promise<string | undefined> {
    const { log = [], run: own } = (await status()) ?? {};
    return log.find(({ event, at, run = own }) => event === 'cancel' && at >= since && run === own)?.author;
  }
  const reportRows = await sendAll(context, planned?.plan.rows ?? commands, {
    name,
    signal,
    parts,
    canceller,
  });
  const allAnswered = reportRows.every(({ result }) => result !== 'unknown' && result !== 'not-tried');
  // The rows are recorded whatever becomes of this, and a run that has no end still counts them.
  if (allAnswered) await endDirectRuns(runs, reportRows).catch(() => {});
  const note = allAnswered ? holdNote(await status()) : undefined;
  if (planned && allAnswered) await readStates(context, reportRows);
  if (wait && allAnswered) await waitForAll(context.client(), reportRows, signal, timeoutMs);
  if (report) writeReport(report, await completeLines(context, reportRows), warnings);
  return summarise(name, reportRows, wait, warnings, { hold: note, run });
}
