import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Config } from '../config/config';
import type { Activities } from '../protocol/activities';
import { SECOND } from '../protocol/duration';
import { ERASED_FAILURE } from '../protocol/names';
import { messageOf } from '../protocol/problems';
import { storeSettings } from '../store/open-store';
import { act } from './act';
import { createAdmission } from './admission';
import { advance } from './advance';
import type { Dependencies } from './dependencies';
import { notify, readNotifications } from './notify';
import { prepare } from './prepare';
import { ErasedError } from './step';
import { sweep } from './sweep';

/** A fifth of the heartbeat timeout, so a busy worker can miss a few. Most activities end before the first. */
export const HEARTBEAT_MS = 2 * SECOND;

/** Binds the work to Temporal. No activity heeds cancellation: an outcome must always be written. */
export function createActivities(deps: Dependencies, config: Config): Activities {
  const admit = createAdmission();
  const notifies = readNotifications(config) !== undefined;
  const { retain } = config.read(['store'], storeSettings);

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

  return {
    prepare: (input) => run((workflowId) => prepare(deps, workflowId, input, notifies)),
    advance: (input) => run((workflowId) => advance(deps, workflowId, input, admit), input.stepId),
    act: (input) => run((workflowId) => act(deps, workflowId, input)),
    notify: (notice) => run(() => notify(config, deps.store, notice)),
    sweep: (page) => run(() => sweep(deps, retain, page)),
  };
}
