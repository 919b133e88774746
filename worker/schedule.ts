import { isNamed } from '../client/errors';
import { sweepScheduleId } from '../client/store-registry';
import type { Temporal } from '../client/temporal';
import type { Destinations } from '../destinations/destinations';

/** An existing schedule is left as it is, so an operator may pause it or move its hour. */
export async function ensureSweepSchedule(temporal: Temporal): Promise<void> {
  const { taskQueue } = temporal;
  const scheduleId = sweepScheduleId(taskQueue);
  try {
    await temporal.call(({ schedule }) =>
      schedule.create({
        scheduleId,
        spec: { intervals: [{ every: '1 day', offset: '3h' }] },
        policies: { overlap: 'SKIP', catchupWindow: '1 day' },
        action: {
          type: 'startWorkflow',
          workflowType: 'sweepStore',
          workflowId: scheduleId,
          taskQueue,
          staticSummary: 'Erase what is past its retention',
        },
      }),
    );
  } catch (error) {
    if (!isNamed(error, 'ScheduleAlreadyRunning')) throw error;
  }
}

/** One for each destination that has a mailbox. Its interval follows the config, and an operator may pause it. */
export async function ensureMailboxSchedules(temporal: Temporal, destinations: Destinations): Promise<void> {
  const { taskQueue } = temporal;
  for (const name of destinations.names) {
    const every = (await destinations.get(name))?.adapter.mailbox?.everyMs;
    if (!every) continue;
    const scheduleId = `${taskQueue}-mailbox-${name}`;
    const spec = { intervals: [{ every }] };
    try {
      await temporal.call(({ schedule }) =>
        schedule.create({
          scheduleId,
          spec,
          policies: { overlap: 'SKIP', catchupWindow: '1 minute' },
          action: {
            type: 'startWorkflow',
            workflowType: 'readMailbox',
            workflowId: scheduleId,
            args: [name],
            taskQueue,
            staticSummary: 'Read delivery reports',
          },
        }),
      );
    } catch (error) {
      if (!isNamed(error, 'ScheduleAlreadyRunning')) throw error;
      const handle = temporal.client.schedule.getHandle(scheduleId);
      const known = await temporal.call(() => handle.describe());
      if (known.spec.intervals?.[0]?.every !== every)
        await temporal.call(() => handle.update((old) => ({ ...old, spec })));
    }
  }
}
