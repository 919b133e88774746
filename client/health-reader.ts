// What Temporal knows of an installation's health. None of it needs a worker, but for the question whether one answers.
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowExecutionInfo } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common/lib/time';
import type { BatchRun, HealthReader, MailboxReadings } from '../delivery/health/sources';
import { type BatchStatus, batchStatusSchema } from '../protocol/batch';
import { iso } from '../protocol/clock';
import { MINUTE, SECOND } from '../protocol/duration';
import { BATCH_MEMO_KEY, BATCH_WORKFLOW_TYPE, mailboxScheduleId } from '../protocol/names';
import { BATCH, SUBJECT } from '../protocol/search-attributes';
import type { Status } from '../protocol/status';
import { isBusy, isNamed, isNotFound, isRefusal, rootMessage } from './errors';
import { countRuns, listQuery, listRuns, quote, readCurrentRuns, stateClause } from './list';
import type { Temporal } from './temporal';

/** A self-hosted Temporal allows ten list calls a second in all, and people's lists need them too. */
const [PAGE_SIZE, PAGE_PAUSE_MS] = [1000, SECOND / 2];
/** The IDs of closed runs go into one further query, which must stay short. */
const READ_AT_ONCE = 100;
/** Temporal lists a poller for minutes after it has gone. A live one polls at least once a minute. */
const POLLER_FRESH_MS = 1.5 * MINUTE;
const ACTIVITY_QUEUE = 2;
/** A frozen worker's open polls each swallow a question, so a live one beside it must get several. */
const [PINGS, PING_INTERVAL_MS, PING_TIMEOUT_MS] = [4, SECOND / 2, 4 * SECOND];

/** The processes that have lately asked for the queue's tasks. One that was killed just now is among them. */
export async function countPollers(
  temporal: Temporal,
  name: string,
  taskQueueType = ACTIVITY_QUEUE,
): Promise<number> {
  const request = { namespace: temporal.namespace, taskQueue: { name }, taskQueueType };
  const { pollers } = await temporal.call(({ workflowService }) =>
    workflowService.describeTaskQueue(request),
  );
  return pollers.filter(
    ({ lastAccessTime }) => Date.now() - (optionalTsToMs(lastAccessTime) ?? 0) < POLLER_FRESH_MS,
  ).length;
}

const readBatchMemo = ({ memo }: WorkflowExecutionInfo): BatchStatus | undefined =>
  batchStatusSchema.safeParse(memo?.[BATCH_MEMO_KEY]).data;

export class TemporalHealthReader implements HealthReader {
  /** `isPolling` spares a worker from asking whether there is one. */
  constructor(
    private readonly temporal: Temporal,
    private readonly isPolling = (): boolean => false,
  ) {}

  async workerAnswers(): Promise<boolean> {
    if (this.isPolling()) return true;
    if (!(await countPollers(this.temporal, this.temporal.taskQueue))) return false;
    const answered = new AbortController();
    const pings = Array.from({ length: PINGS }, (_, nth) =>
      sleep(nth * PING_INTERVAL_MS, undefined, { signal: answered.signal }).then(() => this.ping()),
    );
    try {
      await Promise.any(pings);
      return true;
    } catch (failure) {
      const { errors } = failure as AggregateError;
      // Temporal says this of a run that a worker has taken and failed, as one of an earlier release does.
      if (errors.some((error) => rootMessage(error).includes('failed state'))) return true;
      const unasked = errors.find(
        (error) => isBusy(error) || (isRefusal(error) && !rootMessage(error).includes('poller')),
      );
      if (unasked) throw unasked;
      return false;
    } finally {
      answered.abort();
    }
  }

  /** Resolves if a worker answers. One run serves every question, until Temporal forgets it. */
  private async ping(): Promise<void> {
    const { temporal } = this;
    const { namespace, taskQueue, client } = temporal;
    const workflowId = `${taskQueue}-ping`;
    const request = { namespace, execution: { workflowId }, query: { queryType: '__stack_trace' } };
    const ask = (): Promise<unknown> =>
      temporal.call(({ workflowService }) => workflowService.queryWorkflow(request), PING_TIMEOUT_MS);
    await ask().catch(async (error: unknown) => {
      if (!isRefusal(error)) throw error;
      const options = {
        workflowId,
        taskQueue,
        workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY',
        workflowExecutionTimeout: MINUTE,
      } as const;
      await temporal
        .call(() => client.workflow.start('ping', options))
        .catch(
          (error: unknown) => isNamed(error, 'WorkflowExecutionAlreadyStartedError') || Promise.reject(error),
        );
      await ask();
    });
  }

  listOpen(): AsyncIterable<Status> {
    return this.listDeliveries(`ExecutionStatus = 'Running' OR (${stateClause('interrupted')})`);
  }

  async *listBounced(since: number): AsyncIterable<Status> {
    const clause = `Z29cState IN ('bounced', 'partly-delivered') AND StartTime >= '${iso(since)}'`;
    // A late report starts a new run of an old delivery.
    for await (const status of this.listDeliveries(clause))
      if (Date.parse(status.recordedAt) >= since) yield status;
  }

  /** A bounce starts a second run, so those that show one are left out. */
  countRecorded(destination: string, since: number): Promise<number> {
    const query = `${listQuery(this.temporal, { destination })} AND StartTime >= '${iso(since)}' AND Z29cState != 'bounced'`;
    return countRuns(this.temporal, query);
  }

  async ranExpressBatch(since: number): Promise<boolean> {
    for await (const run of this.listBatchRuns(`ExecutionStatus = 'Running' OR CloseTime >= '${iso(since)}'`))
      if (readBatchMemo(run)?.express) return true;
    return false;
  }

  async listBatches(): Promise<BatchRun[]> {
    const batches = new Map<string, BatchRun>();
    for await (const run of this.listBatchRuns(
      "ExecutionStatus != 'Completed' AND ExecutionStatus != 'ContinuedAsNew'",
    )) {
      const [subject, name] = [SUBJECT, BATCH].map((key) => run.typedSearchAttributes.get(key));
      const isRunning = run.status.name === 'RUNNING';
      if (subject && name && !batches.get(run.workflowId)?.isRunning)
        batches.set(run.workflowId, {
          subject,
          name,
          isRunning,
          blockedBy: isRunning ? readBatchMemo(run)?.reason : undefined,
        });
    }
    return [...batches.values()];
  }

  async readMailbox(destination: string): Promise<MailboxReadings | undefined> {
    const { temporal } = this;
    const scheduleId = mailboxScheduleId(temporal.taskQueue, destination);
    const described = await temporal
      .call(({ workflowService }) =>
        workflowService.describeSchedule({ namespace: temporal.namespace, scheduleId }),
      )
      .catch((error: unknown) => (isNotFound(error) ? undefined : Promise.reject(error)));
    if (!described) return undefined;
    const readLatest = async (clause: string): Promise<WorkflowExecutionInfo[]> => {
      const runs: WorkflowExecutionInfo[] = [];
      for await (const run of listRuns(
        temporal,
        `TemporalScheduledById = ${quote(scheduleId)} AND ${clause}`,
        2,
      ))
        if (runs.push(run) === 2) break;
      return runs;
    };
    const latest = await readLatest("ExecutionStatus != 'Running'");
    const good = latest.find(({ status }) => status.name === 'COMPLETED');
    const failed = good ? undefined : latest[1] && latest[0];
    const { schedule, info } = described;
    return {
      isPaused: Boolean(schedule?.state?.paused),
      scheduledAt: Math.max(...[info?.createTime, info?.updateTime].map((time) => optionalTsToMs(time) ?? 0)),
      lastGoodAt: (good ?? (await readLatest("ExecutionStatus = 'Completed'"))[0])?.closeTime?.getTime(),
      failure:
        failed &&
        (await temporal
          .call(() => temporal.lister.getHandle(failed.workflowId, failed.runId).result())
          .then(String, rootMessage)),
    };
  }

  private listBatchRuns(clause: string): AsyncIterable<WorkflowExecutionInfo> {
    const own = `WorkflowType = '${BATCH_WORKFLOW_TYPE}' AND TaskQueue = ${quote(this.temporal.taskQueue)}`;
    return listRuns(this.temporal, `${own} AND (${clause})`);
  }

  private async *listDeliveries(clause: string): AsyncIterable<Status> {
    const { temporal } = this;
    const rows: WorkflowExecutionInfo[] = [];
    let listed = 0;
    for await (const row of listRuns(temporal, `${listQuery(temporal, {})} AND (${clause})`, PAGE_SIZE)) {
      if (rows.push(row) === READ_AT_ONCE) yield* await readCurrentRuns(temporal, rows.splice(0));
      if (++listed % PAGE_SIZE === 0) await sleep(PAGE_PAUSE_MS);
    }
    yield* await readCurrentRuns(temporal, rows);
  }
}
