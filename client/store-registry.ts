import type { ScheduleOptionsAction } from '@temporalio/client';
import { isNamed, isNamespaceMissing, isNotFound } from './errors';
import type { Temporal } from './temporal';

const ID_PREFIX = 'store-';

export const sweepScheduleId = (taskQueue: string): string => `${taskQueue}-sweep`;

/** Keeps the store's id in a Schedule that never runs: the one thing in a namespace that does not expire. */
export class TemporalStoreRegistry {
  private readonly scheduleId: string;

  constructor(private readonly temporal: Temporal) {
    this.scheduleId = `${temporal.taskQueue}-store`;
  }

  async read(): Promise<{ id?: string } | undefined> {
    const noted = await this.workflowIdOf(this.scheduleId);
    if (noted) return { id: noted.slice(ID_PREFIX.length) };
    // A worker of 0.1.0 made this one, after it had opened its store.
    return (await this.workflowIdOf(sweepScheduleId(this.temporal.taskQueue))) ? {} : undefined;
  }

  async register(id: string): Promise<string> {
    const state = {
      paused: true,
      note: 'Never runs. It names the store, so that Z29C refuses to start on another.',
    };
    try {
      await this.temporal.call(({ schedule }) =>
        schedule.create({ scheduleId: this.scheduleId, spec: {}, state, action: this.actionFor(id) }),
      );
      return id;
    } catch (error) {
      const known = isNamed(error, 'ScheduleAlreadyRunning') && (await this.read())?.id;
      if (!known) throw error;
      return known;
    }
  }

  /** Notes this id in place of any other. */
  async adopt(id: string): Promise<void> {
    if ((await this.register(id)) === id) return;
    const handle = this.temporal.client.schedule.getHandle(this.scheduleId);
    await this.temporal.call(() => handle.update((known) => ({ ...known, action: this.actionFor(id) })));
  }

  private actionFor(id: string): ScheduleOptionsAction {
    const { taskQueue } = this.temporal;
    return { type: 'startWorkflow', workflowType: 'sweepStore', workflowId: ID_PREFIX + id, taskQueue };
  }

  /** Through the raw API, which decodes no payload: a key may have been rotated out since. */
  private async workflowIdOf(scheduleId: string): Promise<string | undefined> {
    const { namespace } = this.temporal;
    try {
      const { schedule } = await this.temporal.call(({ workflowService }) =>
        workflowService.describeSchedule({ namespace, scheduleId }),
      );
      return schedule?.action?.startWorkflow?.workflowId ?? undefined;
    } catch (error) {
      if (isNotFound(error) && !isNamespaceMissing(error)) return undefined;
      throw error;
    }
  }
}
