// What Temporal knows of the time that a restored store has lost.
import { randomUUID } from 'node:crypto';
import type { WorkflowExecutionInfo } from '@temporalio/client';
import type { History } from '@temporalio/common/lib/proto-utils';
import pMap from 'p-map';
import { z } from 'zod';
import { type BatchName, type BatchStatus, batchOfRun, batchStatusSchema } from '../protocol/batch';
import { MINUTE } from '../protocol/duration';
import { batchIdOf } from '../protocol/identity';
import {
  ACT_SIGNAL,
  BATCH_MEMO_KEY,
  BATCH_WORKFLOW_TYPE,
  REFRESH_SIGNAL,
  temporalCancel,
} from '../protocol/names';
import { type Snapshot, snapshotSchema, stepViewSchema } from '../protocol/snapshot';
import { signal } from './act';
import { BatchClient } from './batches';
import { isNamed } from './errors';
import { listQuery, listRuns, quote } from './list';
import { RunHistory } from './run-history';
import { decodePayload, type Run, readArgument, readRun } from './runs';
import type { Temporal } from './temporal';

const AT_ONCE = 8;
const REASON = 'The store was restored';

type SeenAction = z.output<typeof seenAction>;
type SeenRun = Run & { isIdle: boolean; unanswered?: SeenAction[] };
type Events = NonNullable<History['events']>;
type RunId = Pick<Run, 'workflowId' | 'runId'>;

interface SeenBatch {
  name?: BatchName;
  status?: BatchStatus;
  running: boolean;
  hasUnansweredSignal: boolean;
  expressRows: string[];
}

const seenAction = z.object({ action: z.string(), step: z.string().optional() });
const stepResult = z.object({ view: stepViewSchema });
/** What the result of a `prepare`, an `advance` or an `act` would change in a run's snapshot. */
const news: z.ZodType<Partial<Snapshot>> = z.union([
  z.object({ status: z.literal('open'), snapshot: snapshotSchema }).transform(({ snapshot }) => snapshot),
  stepResult.transform(({ view }) => ({ steps: [view] })),
  z
    .object({ reports: z.array(stepResult) })
    .transform(({ reports }) => ({ steps: reports.map(({ view }) => view) })),
]);
const expressTask = z.object({ rows: z.string() });

const activeSince = (since: string | undefined): string =>
  since ? ` AND (ExecutionStatus = 'Running' OR CloseTime > ${quote(since)})` : '';

export class TemporalLostRuns {
  constructor(private readonly temporal: Temporal) {}

  async deliveries(since: string | undefined): Promise<Map<string, SeenRun[]>> {
    const { temporal } = this;
    const listed: Run[] = [];
    const terminated = new Set<string>();
    for await (const row of listRuns(temporal, listQuery(temporal, {}) + activeSince(since))) {
      listed.push(await readRun(temporal, row));
      if (row.status.name === 'TERMINATED') terminated.add(row.runId);
    }
    const see = async (run: Run): Promise<SeenRun[]> =>
      run.running || terminated.has(run.runId) ? this.look(run) : [{ ...run, isIdle: false }];
    const byDelivery = new Map<string, SeenRun[]>();
    for (const run of (await pMap(listed, see, { concurrency: AT_ONCE })).flat())
      byDelivery.set(run.workflowId, [...(byDelivery.get(run.workflowId) ?? []), run]);
    return byDelivery;
  }

  /** The run as its memo has it, and once more for each result that it has yet to hear. */
  private async look({ workflowId, runId }: RunId): Promise<SeenRun[]> {
    const { temporal } = this;
    // A list lags.
    const info = await temporal.call(({ workflow }) => workflow.getHandle(workflowId, runId).describe());
    const run = await readRun(temporal, info);
    const history = new RunHistory(await this.events(run), info.historyLength);
    const isIdle =
      run.running &&
      !run.snapshot.reason &&
      !history.hasPendingActivity &&
      !history.unheard('advance', 'act').length &&
      // Such an execution may have sent while its run waited.
      !history.calls('advance').some(({ wasGivenUp }) => wasGivenUp);
    const unanswered = !isIdle && run.snapshot.storeId ? await this.listUnanswered(history) : undefined;
    const snapshots = [run.snapshot];
    for (const { result } of run.running ? history.unheard('prepare', 'advance', 'act') : []) {
      const { data } = news.safeParse(await decodePayload(temporal, result));
      if (data) snapshots.push({ ...run.snapshot, ...data });
    }
    return snapshots.map((snapshot) => ({ ...run, snapshot, isIdle, unanswered }));
  }

  private async listUnanswered(history: RunHistory): Promise<SeenAction[]> {
    const actions: SeenAction[] = [];
    for (const { name, argument } of history.unansweredSignals('act')) {
      const action =
        name === ACT_SIGNAL && seenAction.safeParse(await decodePayload(this.temporal, argument)).data;
      if (action) actions.push(action);
    }
    return actions;
  }

  async batches(since: string | undefined): Promise<SeenBatch[]> {
    const query = `WorkflowType = '${BATCH_WORKFLOW_TYPE}' AND TaskQueue = ${quote(this.temporal.taskQueue)}`;
    const runs = new Map<string, WorkflowExecutionInfo[]>();
    for await (const run of listRuns(this.temporal, query + activeSince(since)))
      runs.set(run.workflowId, [...(runs.get(run.workflowId) ?? []), run]);
    return pMap(runs, (each) => this.batch(...each), { concurrency: AT_ONCE });
  }

  private async batch(workflowId: string, runs: WorkflowExecutionInfo[]): Promise<SeenBatch> {
    const latest = await this.temporal.call(({ workflow }) => workflow.getHandle(workflowId).describe());
    const running = latest.status.name === 'RUNNING';
    const rows = new Set<string>();
    let hasUnansweredSignal = false;
    // A list lags.
    for (const run of [latest, ...runs.filter(({ runId }) => runId !== latest.runId)]) {
      const history = new RunHistory(await this.events(run), run.historyLength);
      for (const { input } of history.calls('advanceBatch')) {
        const task = expressTask.safeParse(await decodePayload(this.temporal, input[1])).data;
        if (task) rows.add(task.rows);
      }
      // The gateway and the command line write an action into the store themselves, and send only a `refresh`.
      if (running && run === latest) hasUnansweredSignal = history.unansweredSignals('steerBatch').length > 0;
    }
    const name = batchOfRun(workflowId, await readArgument(this.temporal, latest));
    // A run that began after the loss has read nothing.
    const [status] = [
      latest,
      ...runs.toSorted((a, b) => b.startTime.getTime() - a.startTime.getTime()),
    ].flatMap(({ memo }) => batchStatusSchema.safeParse(memo?.[BATCH_MEMO_KEY]).data ?? []);
    if (status && latest.status.name === 'TERMINATED') status.state = 'interrupted';
    return { name, status, running, hasUnansweredSignal, expressRows: [...rows] };
  }

  argument(run: SeenRun): Promise<unknown> {
    return readArgument(this.temporal, run);
  }

  async refresh(workflowId: string): Promise<void> {
    await signal(this.temporal, workflowId, REFRESH_SIGNAL, []);
  }

  /** Resets the run to its start. Temporal gives it its signals again, so a lost cancellation is applied again. */
  async rewind({ workflowId, runId }: SeenRun): Promise<void> {
    const events = await this.events({ workflowId, runId });
    const first = events.find((event) => event.workflowTaskCompletedEventAttributes);
    if (!first) return;
    // Temporal does not give its own Cancel again. As a signal it goes with the reset, even if this process dies.
    if (events.some((event) => event.workflowExecutionCancelRequestedEventAttributes))
      await this.temporal.call(({ workflow }) =>
        workflow.getHandle(workflowId, runId).signal(ACT_SIGNAL, temporalCancel(runId)),
      );
    await this.temporal.call(({ workflowService }) =>
      workflowService.resetWorkflowExecution({
        namespace: this.temporal.namespace,
        workflowExecution: { workflowId, runId },
        workflowTaskFinishEventId: first.eventId,
        requestId: randomUUID(),
        reason: REASON,
      }),
    );
  }

  /** A batch's run ignores a log that is shorter than one it has seen, so a new run must read the restored one. */
  async restartBatch({ subject, name }: BatchName): Promise<void> {
    await this.temporal
      .call(({ workflow }) => workflow.getHandle(batchIdOf(subject, name)).terminate(REASON))
      .catch((error: unknown) => isNamed(error, 'WorkflowNotFoundError') || Promise.reject(error));
    await new BatchClient(this.temporal).refresh({ subject, name });
  }

  private async events({ workflowId, runId }: RunId): Promise<Events> {
    const history = await this.temporal.call(
      ({ workflow }) => workflow.getHandle(workflowId, runId).fetchHistory(),
      MINUTE,
    );
    return history.events ?? [];
  }
}
