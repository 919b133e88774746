import { randomUUID } from 'node:crypto';
import type { ScheduleOptionsAction, WorkflowService } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { z } from 'zod';
import { isNamed, isNamespaceMissing, isNotFound, rootMessage } from './errors';
import type { Temporal } from './temporal';

const ID_PREFIX = 'store-';

export const sweepScheduleId = (taskQueue: string): string => `${taskQueue}-sweep`;

type Description = Awaited<ReturnType<WorkflowService['describeSchedule']>>;

function checkpointIn(description: Description | undefined): string | undefined {
  const payload = description?.schedule?.action?.startWorkflow?.memo?.fields?.checkpoint;
  return payload && z.string().parse(defaultPayloadConverter.fromPayload(payload));
}

/** Keeps the store's id and its latest checkpoint in a Schedule that never runs: the one thing in a namespace that does not expire. */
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
      note: 'Never runs. It names the store, so that Z29C refuses to start on another or an older one.',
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

  /** Notes this id in place of any other, whose checkpoint goes with it. */
  async adopt(id: string): Promise<void> {
    if ((await this.register(id)) === id) return;
    await this.update(await this.describe(this.scheduleId), { workflowId: ID_PREFIX + id, memo: {} });
  }

  async latest(): Promise<{ key?: string; replace(key: string): Promise<boolean> }> {
    const known = await this.describe(this.scheduleId);
    const replace = async (key: string): Promise<boolean> => {
      const memo = { fields: { checkpoint: defaultPayloadConverter.toPayload(key) } };
      // Servers either refuse an update whose conflict token is out of date, or drop it without a word.
      await this.update(known, { memo }).catch(
        (error: unknown) => /conflict token/i.test(rootMessage(error)) || Promise.reject(error),
      );
      return checkpointIn(await this.describe(this.scheduleId)) === key;
    };
    return { key: checkpointIn(known), replace };
  }

  private actionFor(id: string): ScheduleOptionsAction {
    const { taskQueue } = this.temporal;
    return { type: 'startWorkflow', workflowType: 'sweepStore', workflowId: ID_PREFIX + id, taskQueue };
  }

  private async workflowIdOf(scheduleId: string): Promise<string | undefined> {
    return (await this.describe(scheduleId))?.schedule?.action?.startWorkflow?.workflowId ?? undefined;
  }

  private async update(known: Description | undefined, change: object): Promise<void> {
    if (!known)
      throw new Error(`The Schedule ${this.scheduleId} is gone. Restart a worker, which makes it again.`);
    const { schedule, conflictToken } = known;
    const request = {
      namespace: this.temporal.namespace,
      scheduleId: this.scheduleId,
      requestId: randomUUID(),
      conflictToken,
      schedule: { ...schedule, action: { startWorkflow: { ...schedule?.action?.startWorkflow, ...change } } },
    };
    await this.temporal.call(({ workflowService }) => workflowService.updateSchedule(request));
  }

  /** Through the raw API, which decodes no payload: a key may have been rotated out since. */
  private async describe(scheduleId: string): Promise<Description | undefined> {
    const { namespace } = this.temporal;
    try {
      return await this.temporal.call(({ workflowService }) =>
        workflowService.describeSchedule({ namespace, scheduleId }),
      );
    } catch (error) {
      if (isNotFound(error) && !isNamespaceMissing(error)) return undefined;
      throw error;
    }
  }
}
