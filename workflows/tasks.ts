// How a run calls its activities, and what it does when one keeps failing.
import { type ActivityOptions, proxyActivities, rootCause } from '@temporalio/workflow';
import type { Activities } from '../protocol/activities';
import { type Reason, reasonOf } from '../protocol/reasons';

/** Something that the run may start, once its time has come. */
export interface Task {
  at: number;
  /** For Temporal's UI. */
  summary: string;
  start(): void;
}

export const activities = (options: ActivityOptions): Activities =>
  proxyActivities<Activities>({
    // With the retry below, another worker has a dead one's task within 15 seconds.
    heartbeatTimeout: '10s',
    // Only a backstop: each call to a destination has its own limit, of 30 minutes at most.
    startToCloseTimeout: '2h',
    // A repeat is safe, since the journal decides whether to send. After these the run shows the
    // failure and tries again by itself.
    retry: { maximumAttempts: 3, initialInterval: '500ms' },
    ...options,
  });

export const workerError = (error: unknown): Reason => reasonOf('worker-error', rootCause(error));

const FIRST_WAIT_MS = 2000;
const MAX_WAIT_MS = 6 * 3_600_000;
/** Waits grow with the failure's age, so recovery lags by at most a quarter of it and history stays short. */
const SHARE_OF_AGE = 0.25;

/** What keeps the run's tasks from working: a store that is down, a font that is missing. */
export class TaskFailures {
  /** Since when some task or other has been failing. It tells one outage from the next. */
  since = 0;
  private readonly byTask = new Map<string, { reason: Reason; since: number }>();

  /** Returns when to try the task again. */
  note(task: string, reason: Reason): number {
    if (!this.byTask.size) this.since = Date.now();
    const since = this.byTask.get(task)?.since ?? Date.now();
    this.byTask.set(task, { reason, since });
    const wait = Math.min(MAX_WAIT_MS, Math.max(FIRST_WAIT_MS, (Date.now() - since) * SHARE_OF_AGE));
    return Date.now() + Math.ceil(wait * (1 + Math.random() / 4));
  }

  clear(task: string): void {
    this.byTask.delete(task);
  }

  get reason(): Reason | undefined {
    return [...this.byTask.values()][0]?.reason;
  }
}
