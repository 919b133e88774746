// `z29c batch` with a hold, a time or the express lane: the rows go into the store, and the batch's run releases them.
import { setTimeout as sleep } from 'node:timers/promises';
import type { BatchLog } from '../../../store/batch-log';
import { readBatchStatus } from '../../../store/batch-status';
import { type AddOptions, addRows } from '../../service/batches/add';
import { Batches } from '../../service/batches/batches';
import { type Plan, summarisePlan } from '../../service/batches/plan';
import type { Context } from '../context';
import { EXIT, paragraphs, type Result } from '../result';
import { writeReport } from './report';
import { batchText, exitForBatch, planText } from './text';

const POLL_MS = 250;
const POLLS_PER_RUN_READ = 20;

export interface StoreOptions extends AddOptions {
  wait: boolean;
  timeoutMs?: number;
  report?: string;
  signal: AbortSignal;
}

const OUTCOMES = {
  added: 'The rows are stored.',
  'already-added':
    'The batch has these rows already, so nothing changed: not its hold, its time or its lane.',
  'nothing-to-add': 'No row is new, so nothing was added.',
};

/** Until it has ended, or needs a person before it can go on. */
async function waitFor(
  batches: Batches,
  log: BatchLog,
  { timeoutMs = Number.POSITIVE_INFINITY, signal }: StoreOptions,
): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  for (let polls = 1; Date.now() < deadline && !signal.aborted; polls++) {
    const { status } = await readBatchStatus(await log.refresh(), Date.now());
    if (exitForBatch(status) !== EXIT.unknown) return;
    if (polls % POLLS_PER_RUN_READ === 0 && (await batches.findStoppage(status))) return;
    await sleep(POLL_MS);
  }
}

export async function storeBatch(
  context: Context,
  log: BatchLog,
  plan: Plan,
  options: StoreOptions,
): Promise<Result> {
  const { wait, report, warnings = [] } = options;
  const added = await addRows(log, plan, options);
  if (added === 'key-conflict') throw new Error('A key that was just made is already in use.');
  const isStored = added !== 'nothing-to-add';
  if (isStored) await context.client().batches.refresh(log.batch);
  const batches = new Batches(context.config(), context.client(), await context.finder());
  if (isStored && wait) await waitFor(batches, log, options);
  const status = await batches.loadStatus(await log.refresh());
  if (report) {
    const lines = isStored
      ? await batches.report(log.batch)
      : plan.rows.map((row) => ({ ...row, result: row.standing }));
    writeReport(report, lines, warnings);
  }
  const exit = isStored && wait ? exitForBatch(status) : EXIT.done;
  return {
    json: { batch: status.name, status: added, ...status, plan: summarisePlan(plan), warnings },
    text: paragraphs(OUTCOMES[added], planText(plan, true), isStored && batchText(status)),
    exit: exit === EXIT.done && plan.expected.conflict ? EXIT.refused : exit,
  };
}
