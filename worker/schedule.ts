import { isNamed } from '../client/errors';
import { sweepScheduleId } from '../client/store-registry';
import type { Temporal } from '../client/temporal';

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
