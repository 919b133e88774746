// How a run calls its activities, and what it does when one keeps failing.

import {
  type ActivityOptions,
  CancellationScope,
  proxyActivities,
  rootCause,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { Activities, BatchActivities } from '../protocol/activities';
import { escapeMarkdown } from '../protocol/present';
import { type Reason, reasonOf } from '../protocol/reasons';

/** Something that the run may start, once its time has come. */
export interface Task {
  at: number;
  /** For Temporal's UI. */
  summary: string;
  start(): void;
}

export const activities = (options: ActivityOptions): Activities & BatchActivities =>
  proxyActivities<Activities & BatchActivities>({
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

/** The run's one timer. It is left running while its time stands, which keeps the history short. */
export class Timer {
  private running?: { at: number; scope: CancellationScope };

  constructor(private readonly fire: () => void) {}

  set(task: Task | undefined): void {
    if (task?.at === this.running?.at) return;
    this.running?.scope.cancel();
    this.running = undefined;
    if (!task) return;

    const timer = { at: task.at, scope: new CancellationScope() };
    const summary = `Wait, then ${escapeMarkdown(task.summary)}`;
    this.running = timer;
    timer.scope
      .run(() => sleep(Math.max(1, task.at - Date.now()), { summary }))
      .then(
        () => {
          if (this.running === timer) this.running = undefined;
          this.fire();
        },
        () => {},
      );
  }
}

/** Far below Temporal's limits of 51,200 events and 10,000 signals, and quick to replay. */
const MAX_HISTORY_EVENTS = 2000;

/** The run is about to continue as new, and only answers signals. */
export function isWindingDown(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > MAX_HISTORY_EVENTS;
}
