import type { Clock } from '../protocol/clock';
import { formatDuration, SECOND } from '../protocol/duration';

/** How long an adapter has to stop once its signal has aborted. */
const ABORT_GRACE_MS = SECOND;

/** The time limit on one call to an adapter, which a user's adapter may ignore. */
export class TimedCall {
  private readonly controller = new AbortController();
  readonly signal: AbortSignal = this.controller.signal;
  /** Resolves when the adapter should have stopped. */
  readonly overdue: Promise<'overdue'>;
  private giveUp = (): void => {};
  private cancelTimer = (): void => {};

  constructor(
    private readonly clock: Clock,
    private readonly timeoutMs: number,
  ) {
    this.overdue = new Promise((resolve) => {
      this.giveUp = () => resolve('overdue');
    });
    this.restart();
  }

  get timeoutMessage(): string {
    return `no answer within ${formatDuration(this.timeoutMs)}`;
  }

  restart(): void {
    this.stop();
    this.cancelTimer = this.clock.after(this.timeoutMs, () => {
      this.cancelTimer = this.clock.after(ABORT_GRACE_MS, this.giveUp);
      this.controller.abort(new Error(this.timeoutMessage));
    });
  }

  stop(): void {
    this.cancelTimer();
  }
}
