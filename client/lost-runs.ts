// What Temporal knows of the time that a restored store has lost.
import { randomUUID } from 'node:crypto';
import type { WorkflowExecutionInfo } from '@temporalio/client';
import type { History } from '@temporalio/common/lib/proto-utils';
import pMap from 'p-map';
import { z } from 'zod';
import { type BatchName, type BatchStatus, batchStatusSchema } from '../protocol/batch';
import { MINUTE } from '../protocol/duration';
import { batchIdOf } from '../protocol/identity';
import { ACT_SIGNAL, BATCH_MEMO_KEY, BATCH_WORKFLOW_TYPE, REFRESH_SIGNAL } from '../protocol/names';
import { signal } from './act';
import { BatchClient } from './batches';
import { isNamed } from './errors';
import { listQuery, listRuns, quote } from './list';
import { decodePayload, type Run, readArgument, readRun } from './runs';
import type { Temporal } from './temporal';

const AT_ONCE = 8;
const REASON = 'The store was restored';

type SeenAction = z.output<typeof seenAction>;
type SeenRun = Run & { isIdle: boolean; unanswered?: SeenAction[] };
type Events = NonNullable<History['events']>;
type RunId = Pick<Run, 'workflowId' | 'runId'>;

interface SeenBatch {
  status?: BatchStatus;
  running: boolean;
  hasUnansweredAction: boolean;
  expressRows: string[];
}

const seenAction = z.object({ action: z.string(), step: z.string().optional() });
const expressTask = z.object({ rows: z.string() });

const activeSince = (since: string | undefined): string =>
  since ? ` AND (ExecutionStatus = 'Running' OR CloseTime > ${quote(since)})` : '';

/** An execution that Temporal gave up on may have gone on, and sent, while its run waited. */
function gaveUpOnSend(events: Events): boolean {
  const advances = new Set(
    events.flatMap(({ eventId, activityTaskScheduledEventAttributes: scheduled }) =>
      scheduled?.activityType?.name === 'advance' ? String(eventId) : [],
    ),
  );
  return events.some(
    ({ activityTaskStartedEventAttributes: started }) =>
      (started?.attempt ?? 1) > 1 && advances.has(String(started?.scheduledEventId)),
  );
}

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
    const byDelivery = new Map<string, SeenRun[]>();
    const see = async (each: Run): Promise<SeenRun> => {
      const { isAtRest, ...run } = await this.look(each);
      if (!run.running && !terminated.has(run.runId)) return { ...run, isIdle: false };
      const events = await this.events(run);
      const isIdle = isAtRest && !gaveUpOnSend(events);
      const unanswered = !isIdle && run.snapshot.storeId ? await this.listUnanswered(events) : undefined;
      return { ...run, isIdle, unanswered };
    };
    for (const run of await pMap(listed, see, { concurrency: AT_ONCE }))
      byDelivery.set(run.workflowId, [...(byDelivery.get(run.workflowId) ?? []), run]);
    return byDelivery;
  }

  /** A list lags, and does not say whether an activity is under way. */
  private async look(listed: Run): Promise<Run & { isAtRest: boolean }> {
    if (!listed.running) return { ...listed, isAtRest: false };
    const info = await this.temporal.call(({ workflow }) =>
      workflow.getHandle(listed.workflowId, listed.runId).describe(),
    );
    const run = await readRun(this.temporal, info);
    return { ...run, isAtRest: run.running && !info.raw.pendingActivities?.length && !run.snapshot.reason };
  }

  /** An `act` answers the signals that came before it was scheduled. */
  private async listUnanswered(events: Events): Promise<SeenAction[]> {
    const completed = new Set(
      events.map((event) => String(event.activityTaskCompletedEventAttributes?.scheduledEventId)),
    );
    const answeredUpTo = events.findLastIndex(
      ({ eventId, activityTaskScheduledEventAttributes: scheduled }) =>
        scheduled?.activityType?.name === 'act' && completed.has(String(eventId)),
    );
    const actions: SeenAction[] = [];
    for (const { workflowExecutionSignaledEventAttributes: signalled } of events.slice(answeredUpTo + 1)) {
      const payload = signalled?.signalName === ACT_SIGNAL && signalled.input?.payloads?.[0];
      const action = payload && seenAction.safeParse(await decodePayload(this.temporal, payload)).data;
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
    let hasUnansweredAction = false;
    for (const run of runs) {
      for (const event of await this.events(run)) {
        const scheduled = event.activityTaskScheduledEventAttributes;
        const argument = scheduled?.activityType?.name === 'advanceBatch' && scheduled.input?.payloads?.[1];
        const task = argument && expressTask.safeParse(await decodePayload(this.temporal, argument)).data;
        if (task) rows.add(task.rows);
        if (!running || run.runId !== latest.runId) continue;
        if (event.activityTaskCompletedEventAttributes) hasUnansweredAction = false;
        if (event.workflowExecutionSignaledEventAttributes?.signalName === ACT_SIGNAL)
          hasUnansweredAction = true;
      }
    }
    // A run that began after the loss has read nothing.
    const [status] = [
      latest,
      ...runs.toSorted((a, b) => b.startTime.getTime() - a.startTime.getTime()),
    ].flatMap(({ memo }) => batchStatusSchema.safeParse(memo?.[BATCH_MEMO_KEY]).data ?? []);
    if (status && latest.status.name === 'TERMINATED') status.state = 'interrupted';
    return { status, running, hasUnansweredAction, expressRows: [...rows] };
  }

  argument(run: SeenRun): Promise<unknown> {
    return readArgument(this.temporal, run);
  }

  async refresh(workflowId: string): Promise<void> {
    await signal(this.temporal, workflowId, REFRESH_SIGNAL, []);
  }

  /** Resets the run to its start. Temporal gives it its signals again, so a lost cancellation is applied again. */
  async rewind({ workflowId, runId }: SeenRun): Promise<void> {
    const first = (await this.events({ workflowId, runId })).find(
      (event) => event.workflowTaskCompletedEventAttributes,
    );
    if (!first) return;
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
