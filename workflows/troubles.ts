import { rootCause } from '@temporalio/workflow';
import { type Reason, reasonOf } from '../protocol/reasons';

const FIRST_WAIT_MS = 2000;
const MAX_WAIT_MS = 6 * 3_600_000;
/** Waits grow with the trouble's age, so recovery lags by at most a quarter of it and history stays short. */
const SHARE_OF_AGE = 0.25;

export const workerError = (error: unknown): Reason => reasonOf('worker-error', rootCause(error));

/** What keeps the run's tasks from working: a store that is down, a font that is missing. */
export class Troubles {
  private readonly byTask = new Map<string, { reason: Reason; since: number }>();

  /** Returns when to try the task again. */
  note(task: string, reason: Reason): number {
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
