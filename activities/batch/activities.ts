import { ApplicationFailure, Context } from '@temporalio/activity';
import pMap from 'p-map';
import type { Verdict } from '../../protocol/action';
import type { BatchActivities, ReceivedAction } from '../../protocol/activities';
import { type BatchName, batchOfRun, parseBatchAction } from '../../protocol/batch';
import { INVALID_BATCH_FAILURE } from '../../protocol/names';
import { isInvalidInput } from '../../protocol/problems';
import { excerpt } from '../../protocol/reasons';
import { checkApproval, noteChanges } from '../../store/basis';
import { type BatchLog, controlBatch, readBatchLog } from '../../store/batch-log';
import { MAX_VERDICT_CHARACTERS } from '../act';
import { checkStore, refreshRun } from '../step';
import type { BatchDependencies } from './dependencies';
import { endPart } from './end';
import { readBatchProgress } from './progress';
import { releaseChunk } from './release';

const SIGNALS_AT_ONCE = 8;
const SIGNALS_PER_PAGE = 100;

function batchIn(argument: unknown, workflowId: string): BatchName {
  const batch = batchOfRun(workflowId, argument);
  if (batch) return batch;
  const message = 'A batch takes { subject, name }, under the workflow ID that those two give.';
  throw ApplicationFailure.nonRetryable(message, INVALID_BATCH_FAILURE);
}

async function answer(
  deps: BatchDependencies,
  log: BatchLog,
  { action, ticket }: ReceivedAction,
): Promise<Verdict> {
  const now = deps.clock.now();
  try {
    return await controlBatch(log, parseBatchAction(action), ticket, now, checkApproval(log, deps, now));
  } catch (error) {
    if (isInvalidInput(error))
      return { status: 'rejected', reason: excerpt(error.message, MAX_VERDICT_CHARACTERS) };
    throw error;
  }
}

/** A run that has yet to begin reads the log by itself, and so in time does one that the lists do not show. */
async function wakeDeliveries(deps: BatchDependencies, { subject, name }: BatchName): Promise<void> {
  const page: string[] = [];
  const wake = (): Promise<unknown> =>
    pMap(page.splice(0), (workflowId) => refreshRun(deps, workflowId), { concurrency: SIGNALS_AT_ONCE });
  for (const state of ['delivering', 'blocked'] as const) {
    for await (const { workflowId } of deps.batchRuns.listOfBatch({ subject, batch: name, state })) {
      if (page.push(workflowId) === SIGNALS_PER_PAGE) await wake();
    }
  }
  await wake();
}

export function createBatchActivities(
  deps: BatchDependencies,
  run: <Result>(work: (workflowId: string) => Promise<Result>) => Promise<Result>,
): BatchActivities {
  const { store, clock } = deps;
  const notifies = deps.post !== undefined;
  async function readLog(batch: unknown, workflowId: string): Promise<BatchLog> {
    const name = batchIn(batch, workflowId);
    await checkStore(deps);
    return readBatchLog(store, name);
  }
  return {
    steerBatch: (batch, actions) =>
      run(async (workflowId) => {
        const log = await readLog(batch, workflowId);
        const verdicts: Verdict[] = [];
        for (const received of actions) verdicts.push(await answer(deps, log, received));
        // Also while it is paused or scheduled, so that the approver hears of a change before the rows are due.
        await noteChanges(log, deps, clock.now(), 'approved');
        deps.checkpoints?.owe();
        return { verdicts, report: await readBatchProgress(log, notifies, clock.now()) };
      }),
    advanceBatch: (batch, { part: position, chunk }) =>
      run(async (workflowId) => {
        const log = await readLog(batch, workflowId);
        const part = log.parts.find((each) => each.position === position);
        const signal = Context.current().cancellationSignal;
        if (part)
          await (chunk === undefined
            ? endPart(deps, log, part, signal)
            : releaseChunk(deps, log, part, chunk, signal));
        return readBatchProgress(log, notifies, clock.now());
      }),
    wakeDeliveries: (batch) => run((workflowId) => wakeDeliveries(deps, batchIn(batch, workflowId))),
  };
}
