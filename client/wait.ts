import { setTimeout as sleep } from 'node:timers/promises';
import { presentStatus } from '../protocol/present';
import { isOpen, WORKFLOW_STATES, waitsForPerson, workingState } from '../protocol/states';
import type { Status } from '../protocol/status';
import { DeliveryNotFoundError, isUnanswered, KeyConflictError } from './errors';
import { describeRun } from './runs';
import type { Temporal } from './temporal';

export interface WaitOptions {
  /** By default, until it has settled or needs a person. */
  until?(status: Status): boolean;
  /** After this long the latest status is returned, whatever it is. By default there is no limit. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** The `commandDigest` of the command that is waited for. By default, of the one that this client submitted. */
  digest?: string;
}

const FIRST_POLL_MS = 25;
const MAX_POLL_MS = 1000;

/** It has settled, or it needs a person and no other step is about to change. */
export function isAtRest(status: Status): boolean {
  const { state, reason, steps } = status;
  if (!isOpen(state) || state === 'interrupted' || reason) return true;
  const moving = steps.some((step) => !step.hold && ['sending', 'checking'].includes(workingState(step)));
  return waitsForPerson(status) && !moving;
}

/** Outlasts a Temporal that is away for a while. */
export async function wait(
  temporal: Temporal,
  workflowId: string,
  { until = isAtRest, timeoutMs = Number.POSITIVE_INFINITY, signal, digest }: WaitOptions,
): Promise<Status> {
  const deadline = Date.now() + timeoutMs;
  let status: Status | undefined;
  for (let pause = FIRST_POLL_MS; ; pause = Math.min(MAX_POLL_MS, pause * 1.3)) {
    try {
      const run = await describeRun(temporal, workflowId);
      if (!run) throw new DeliveryNotFoundError(workflowId);
      status = presentStatus(workflowId, run.snapshot);
      // A caller who names no command may be the one whose command was refused.
      if (digest ? status.digest && status.digest !== digest : status.refusedDigest)
        throw new KeyConflictError(status);
      // A closed run in a state of a later release will not change either.
      const isFinal = !run.running && !WORKFLOW_STATES.includes(status.state);
      if (isFinal || until(status)) return status;
    } catch (error) {
      if (!isUnanswered(error) || (!status && Date.now() >= deadline)) throw error;
    }
    if (status && Date.now() >= deadline) return status;
    await sleep(Math.max(0, Math.min(pause, deadline - Date.now())), undefined, { signal });
  }
}
