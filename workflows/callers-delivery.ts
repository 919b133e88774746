// What `startDelivery` returns, in its own namespace and through Nexus alike.
import { sleep } from '@temporalio/workflow';
import type { Status } from '../protocol/status';

export interface Delivery {
  workflowId: string;
  /** The key was known. Without an `endpoint`, that does not say that the command was the same: `result` does. */
  alreadyStarted: boolean;
  /**
   * The status once it has settled, also as `failed`. A review can take days.
   * Throws an `ApplicationFailure` of the type `KeyConflict`, `InvalidCommand`, `KeyExpired` or `Interrupted`.
   */
  result(): Promise<Status>;
}

const FIRST_WAIT_MS = 5000;
const MAX_WAIT_MS = 6 * 3_600_000;

/** For a delivery whose end Temporal will not tell of. Each pause is twice the last. */
export function createPause(): () => Promise<void> {
  let pauses = 0;
  return () =>
    sleep(Math.min(FIRST_WAIT_MS * 2 ** pauses++, MAX_WAIT_MS), {
      summary: 'Wait for a delivery that was started elsewhere',
    });
}

export function makeDelivery(
  workflowId: string,
  alreadyStarted: boolean,
  awaitResult: () => Promise<Status>,
): Delivery {
  let result: Promise<Status> | undefined;
  return { workflowId, alreadyStarted, result: () => (result ??= awaitResult()) };
}
