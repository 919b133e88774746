import { randomUUID } from 'node:crypto';
import { ScheduleClient, type ScheduleOptions } from '@temporalio/client';
import { defaultPayloadConverter, toPayloads } from '@temporalio/common';
import { msToTs, optionalTsToMs } from '@temporalio/common/lib/time';
import { isNamed } from '../client/errors';
import { sweepScheduleId } from '../client/store-registry';
import type { Temporal } from '../client/temporal';
import type { Destinations } from '../destinations/destinations';
import { mailboxScheduleId } from '../protocol/names';

interface Job extends Pick<ScheduleOptions, 'scheduleId' | 'spec' | 'policies'> {
  workflowType: string;
  args: string[];
  summary: string;
  /** Replaces the interval of a schedule that exists. */
  everyMs?: number;
}

/**
 * A schedule outlives every payload key, so it is kept in plain text: it holds only a destination's name, which its ID
 * shows anyway. One that exists keeps its pause, and whatever else an operator has set.
 */
async function ensureSchedule(temporal: Temporal, job: Job): Promise<void> {
  const { scheduleId, spec, policies, workflowType, args, summary, everyMs } = job;
  const { namespace, taskQueue, client } = temporal;
  const action = {
    type: 'startWorkflow',
    workflowType,
    workflowId: scheduleId,
    args,
    taskQueue,
    staticSummary: summary,
  } as const;
  try {
    const keyless = new ScheduleClient({ connection: client.connection, namespace });
    await temporal.call(() => keyless.create({ scheduleId, spec, policies, action }));
    return;
  } catch (error) {
    if (!isNamed(error, 'ScheduleAlreadyRunning')) throw error;
  }

  // Through the raw API, which decodes nothing: 0.2.0 wrote these under a key that may be gone.
  const { schedule } = await temporal.call(({ workflowService }) =>
    workflowService.describeSchedule({ namespace, scheduleId }),
  );
  const start = schedule?.action?.startWorkflow;
  if (!start) return;
  const payloads = [...(start.input?.payloads ?? []), start.userMetadata?.summary];
  const isEncrypted = payloads.some((payload) => payload?.metadata?.['encryption-key-id']);
  const hasMoved = everyMs && optionalTsToMs(schedule.spec?.interval?.[0]?.interval) !== everyMs;
  if (!isEncrypted && !hasMoved) return;
  start.input = { payloads: toPayloads(defaultPayloadConverter, ...args) };
  start.userMetadata = { summary: defaultPayloadConverter.toPayload(summary) };
  if (hasMoved) schedule.spec = { interval: [{ interval: msToTs(everyMs) }] };
  await temporal.call(({ workflowService }) =>
    workflowService.updateSchedule({ namespace, scheduleId, schedule, requestId: randomUUID() }),
  );
}

/** An operator may pause it or move its hour. */
export const ensureSweepSchedule = (temporal: Temporal): Promise<void> =>
  ensureSchedule(temporal, {
    scheduleId: sweepScheduleId(temporal.taskQueue),
    spec: { intervals: [{ every: '1 day', offset: '3h' }] },
    policies: { overlap: 'SKIP', catchupWindow: '1 day' },
    workflowType: 'sweepStore',
    args: [],
    summary: 'Erase what is past its retention',
  });

/** One for each destination that has a mailbox. Its interval follows the config, and an operator may pause it. */
export async function ensureMailboxSchedules(temporal: Temporal, destinations: Destinations): Promise<void> {
  for (const name of destinations.names) {
    const everyMs = (await destinations.get(name))?.adapter.mailbox?.everyMs;
    if (!everyMs) continue;
    await ensureSchedule(temporal, {
      scheduleId: mailboxScheduleId(temporal.taskQueue, name),
      spec: { intervals: [{ every: everyMs }] },
      policies: { overlap: 'SKIP', catchupWindow: '1 minute' },
      workflowType: 'readMailbox',
      args: [name],
      summary: 'Read delivery reports',
      everyMs,
    });
  }
}
