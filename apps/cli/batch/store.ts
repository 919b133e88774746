// `z29c batch` with a hold, a time or the express lane: the rows go into the store, and the batch's workflow releases them.

import { setTimeout as sleep } from 'node:timers/promises';
import type { BatchStatus } from '../../../protocol/batch';
import type { BatchLog } from '../../../store/batch-log';
import { readBatchStatus } from '../../../store/batch-status';
import { type AddOptions, addRows } from '../../service/batches/add';
import { Batches } from '../../service/batches/batches';
import { type Plan, summarisePlan, willSend } from '../../service/batches/plan';
import type { Context } from '../context';
import { EXIT, type Exit, paragraphs, type Result } from '../result';
import { completeLines, writeReport } from './report';
import { type ReportRow, readStates, waitForAll } from './send';
import { describeAttention, exitForRows, isUnsuccessful } from './summary';
import { batchText, planText } from './text';

const POLL_MS = 100;
const POLLS_PER_RUN_READ = 50;

export interface StoreOptions extends AddOptions {
  wait: boolean;
  timeoutMs?: number;
  report?: string;
  signal: AbortSignal;
}

const OUTCOMES = {
  added: 'The rows are stored.',
  'already-added': 'This run has these rows already, so nothing changed: not its hold, its time or its lane.',
  'nothing-to-add': 'No row is new, so nothing was added.',
};

const isHalted = ({ state }: BatchStatus): boolean =>
  ['needs-approval', 'paused', 'blocked', 'interrupted'].includes(state);

/** Until it has ended, or needs a person before it can go on. */
async function waitFor(
  batches: Batches,
  { log, run }: { log: BatchLog; run?: number },
  deadline: number,
  signal: AbortSignal,
): Promise<void> {
  for (let polls = 1; Date.now() < deadline && !signal.aborted; polls++) {
    const status = await readBatchStatus(await log.refresh(), Date.now(), run);
    if (status.endedAt || isHalted(status)) return;
    if (polls % POLLS_PER_RUN_READ === 0 && (await batches.findStoppage(status))) return;
    await sleep(POLL_MS);
  }
}

/**
 * By the file's own rows, as in the default lane. A run's counts leave out what became of rows that were recorded
 * before. `status`: of the run that has these rows, if any does.
 */
async function judgeRows(
  context: Context,
  plan: Plan,
  { status, isDirect }: { status?: BatchStatus; isDirect?: boolean },
  deadline: number,
  signal: AbortSignal,
): Promise<{ exit: Exit; text?: string }> {
  const isOpen = status && !status.endedAt && !isDirect;
  if (isOpen && !isHalted(status)) return { exit: EXIT.unknown };
  // This spares a large batch that went well a read of each row.
  const hasDeliveredAll = status && !status.countsLag && status.counts.delivered === status.total;
  const rows = plan.rows
    .filter((row) => !(hasDeliveredAll && willSend(row)))
    .map((row): ReportRow => ({ ...row, result: row.standing === 'conflict' ? 'conflict' : 'new' }));
  await readStates(context, rows);
  if (isOpen) {
    const hasFailed = rows.some((row) => row.result === 'conflict' || isUnsuccessful(row));
    return { exit: hasFailed ? EXIT.refused : EXIT.needsPerson };
  }
  for (const row of rows)
    if (row.result === 'new' && !row.state)
      row.result = row.holder && row.holder.add.at !== status?.since ? 'not-released' : 'refused';
  await waitForAll(context.client(), rows, signal, deadline - Date.now());
  // The plan's text has the conflicts.
  return { exit: exitForRows(rows, true), text: describeAttention(rows.filter(({ state }) => state)) };
}

export async function storeBatch(
  context: Context,
  named: BatchLog,
  plan: Plan,
  options: StoreOptions,
): Promise<Result> {
  const { wait, timeoutMs = Number.POSITIVE_INFINITY, signal, report, warnings = [] } = options;
  const { status: added, part } = await addRows(named, plan, options);
  if (added === 'key-conflict') throw new Error('A key that was just made is already in use.');
  const batches = new Batches(context.config(), context.client(), await context.finder());
  const [log, run] = [part ? await batches.log(part.add) : named, part?.run];
  const isStored = part !== undefined;
  if (isStored) await context.client().batches.refresh(log.batch);
  const deadline = Date.now() + timeoutMs;
  if (isStored && wait && !part.add.direct) await waitFor(batches, { log, run }, deadline, signal);
  const status = await batches.loadStatus(await log.refresh(), run);
  const { exit, text } = wait
    ? await judgeRows(context, plan, isStored ? { status, isDirect: part.add.direct } : {}, deadline, signal)
    : { exit: plan.expected.conflict ? EXIT.refused : EXIT.done };
  if (report) {
    const lines = isStored
      ? await batches.report(status)
      : await completeLines(
          context,
          plan.rows.map((row) => ({ ...row, result: row.standing })),
        );
    writeReport(report, lines, warnings);
  }
  return {
    json: { batch: status.name, status: added, ...status, plan: summarisePlan(plan), warnings },
    text: paragraphs(OUTCOMES[added], planText(plan, true), isStored && batchText(status, true), text),
    exit,
  };
}
