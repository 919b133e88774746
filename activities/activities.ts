import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Config } from '../config/config';
import type { Indexer } from '../delivery/index/indexer';
import { refreshOrOwe } from '../delivery/index/rebuild';
import type { ReportListeners } from '../delivery/take-report';
import type { Activities, BatchActivities, Indexed, Plan } from '../protocol/activities';
import { SECOND } from '../protocol/duration';
import { ERASED_FAILURE, INDEX_WAIT_MS } from '../protocol/names';
import { messageOf } from '../protocol/problems';
import { readRetention, storeSettings } from '../store/open-store';
import { act } from './act';
import { advance } from './advance';
import { createBatchActivities } from './batch/activities';
import type { BatchRuns } from './batch/dependencies';
import { Breaker } from './breaker';
import type { Dependencies } from './dependencies';
import { Limits } from './limits';
import { notify, readNotifications } from './notify';
import { prepare } from './prepare';
import { readMailbox } from './read-mailbox';
import { ErasedError } from './step';
import { sweep } from './sweep';

/** A fifth of the heartbeat timeout, so a busy worker can miss a few. Most activities end before the first. */
export const HEARTBEAT_MS = 2 * SECOND;

/** Binds the work to Temporal. Only what merely waits heeds cancellation: an outcome must always be written. */
export function createActivities(
  given: Dependencies,
  config: Config,
  batchRuns: BatchRuns,
  indexer?: Indexer,
): Activities & BatchActivities {
  const breakers = new Map(given.destinations.names.map((name) => [name, new Breaker(given.clock)]));
  const deps = { ...given, limits: new Limits(), breakers };
  const notifies = readNotifications(config) !== undefined;
  const retention = readRetention(config.read(['store'], storeSettings));

  const listeners: ReportListeners = {
    status: (workflowId) => deps.runs.status(workflowId),
    refresh: (workflowId) => deps.runs.refresh(workflowId),
    index: async (subject, workflowId) => indexer && refreshOrOwe(indexer.sources, subject, workflowId),
    reopen: (workflowId, stored) => batchRuns.reopen(workflowId, stored),
    notify: notifies ? (notice) => batchRuns.startNotice(notice) : undefined,
  };

  async function run<Result>(
    work: (workflowId: string) => Promise<Result>,
    stepId?: string,
  ): Promise<Result> {
    const context = Context.current();
    const { workflowExecution, activityType } = context.info;
    const workflowId = workflowExecution?.workflowId ?? '';
    const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    try {
      return await work(workflowId);
    } catch (error) {
      if (error instanceof ErasedError) throw ApplicationFailure.nonRetryable(error.message, ERASED_FAILURE);
      deps.log.warn({ workflowId, stepId, activityType, error: messageOf(error) }, 'activity failed');
      throw error;
    } finally {
      clearInterval(heartbeat);
    }
  }

  /** Adds the mark of the delivery's row, for which it waits only where that delays no send. */
  async function indexed<Result>(
    workflowId: string,
    result: Result,
    plans: Plan[],
    awaited = false,
  ): Promise<Result & Indexed> {
    if (!indexer) return result as Result & Indexed;
    const timed = plans.flatMap((plan) =>
      plan.inMs === undefined || plan.parked ? [] : (plan as { inMs: number }),
    );
    const began = deps.clock.now();
    const mark = await indexer.note(workflowId, {
      wait: !awaited && timed.every(({ inMs }) => inMs > INDEX_WAIT_MS),
    });
    for (const plan of timed) plan.inMs = Math.max(0, plan.inMs - Math.max(0, deps.clock.now() - began));
    return { ...result, indexed: mark };
  }

  return {
    ...createBatchActivities(
      {
        ...deps,
        batchRuns,
        indexer,
        post: notifies ? (notice) => notify(config, deps, notice) : undefined,
      },
      run,
    ),
    prepare: (input) =>
      run(async (workflowId) => {
        const prepared = await prepare(deps, workflowId, input, notifies);
        if (prepared.status !== 'open') return prepared;
        return indexed(workflowId, prepared, Object.values(prepared.plans), prepared.deferred);
      }),
    advance: (input) =>
      run(async (workflowId) => {
        const { cancellationSignal } = Context.current();
        const { destination = '', maxWaitMs = 0 } = input.parked ?? {};
        await breakers.get(destination)?.wait(deps.clock.now() + maxWaitMs, cancellationSignal);
        const report = await advance(deps, workflowId, input);
        // Under `concurrency`, the next delivery's send is waiting for this activity's slot.
        const holdsSlot = input.queued && (await deps.destinations.get(report.view.destination))?.concurrency;
        const plans = [report, ...(report.others ?? [])].map(({ plan }) => plan);
        return indexed(workflowId, report, plans, input.awaited || Boolean(holdsSlot));
      }, input.stepId),
    act: (input) =>
      run(async (workflowId) => {
        const acted = await act(deps, workflowId, input);
        const plans = acted.reports.map(({ plan }) => plan);
        return indexed(workflowId, acted, plans);
      }),
    index: (snapshot, observedAt) =>
      run(async (workflowId) =>
        indexer?.writeRun(workflowId, snapshot, observedAt, Context.current().cancellationSignal),
      ),
    startNotice: (notice) => batchRuns.startNotice(notice),
    notify: (notice) => run(() => notify(config, deps, notice)),
    readMailbox: (destination) => run(() => readMailbox(deps, destination, listeners)),
    sweep: (page) => run(() => sweep({ ...deps, search: indexer?.sources }, retention, page)),
  };
}
