import { SECOND } from '../protocol/duration';
import { presentStatus } from '../protocol/present';
import { isOpen, WORKFLOW_STATES, waitsForPerson, workingState } from '../protocol/states';
import type { Status } from '../protocol/status';
import { awaitSuccess, Changes } from './changes';
import { DeliveryNotFoundError, isUnanswered, KeyConflictError } from './errors';
import { describeRun, type Run } from './runs';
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

/** A command that Temporal has taken from this client. */
export interface Submitted {
  digest: string;
  /** When it started the run, if it did. */
  startedAt?: number;
}

/** A delivery that needs a person is noticed at most this long after its start. */
const MAX_HOPE_MS = 5 * SECOND;
const MIN_HOPE_MS = SECOND / 4;
/** Of the latest delivery's time, in the running mean. */
const WEIGHT = 0.2;

/** It has settled, or it needs a person and no other step is about to change. */
export function isAtRest(status: Status): boolean {
  const { state, reason, steps } = status;
  if (!isOpen(state) || state === 'interrupted' || reason) return true;
  const moving = steps.some((step) => !step.hold && ['sending', 'checking'].includes(workingState(step)));
  return waitsForPerson(status) && !moving;
}

/** One client's waits. */
export class Waits {
  /** How long its new deliveries take to succeed. */
  private usualMs = 0;

  constructor(private readonly temporal: Temporal) {}

  /** Most deliveries just succeed, which one call tells. So a new one is given twice the usual time before it is looked at. */
  async wait(workflowId: string, options: WaitOptions, submitted?: Submitted): Promise<Status> {
    const { until, timeoutMs = Number.POSITIVE_INFINITY, signal, digest = submitted?.digest } = options;
    const now = Date.now();
    const deadline = now + timeoutMs;
    const { startedAt = 0 } = submitted ?? {};
    const hopeUntil = Math.min(deadline, startedAt + Math.min(MAX_HOPE_MS, MIN_HOPE_MS + 2 * this.usualMs));
    const isNew = !until && hopeUntil > now;
    const result = isNew ? await awaitSuccess(this.temporal, workflowId, hopeUntil, signal) : undefined;
    const status =
      result && result.digest === digest
        ? result
        : await this.watch(workflowId, { ...options, digest }, deadline);
    if (isNew && status.state === 'delivered')
      this.usualMs += WEIGHT * (Math.min(MAX_HOPE_MS, Date.now() - startedAt) - this.usualMs);
    return status;
  }

  /** Outlasts a Temporal that is away for a while. */
  private async watch(
    workflowId: string,
    { until = isAtRest, signal, digest }: WaitOptions,
    deadline: number,
  ): Promise<Status> {
    const changes = new Changes(this.temporal, deadline, signal);
    let status: Status | undefined;
    for (;;) {
      let run: Run | undefined;
      try {
        run = await describeRun(this.temporal, workflowId);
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
      await changes.next(run);
    }
  }
}
