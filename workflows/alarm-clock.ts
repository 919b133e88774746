import { CancellationScope, sleep } from '@temporalio/workflow';
import { escapeMarkdown } from '../protocol/present';

export interface Alarm {
  at: number;
  /** What the run will do then. */
  summary: string;
}

/** The run's one timer. It is left running while its time stands, which keeps the history short. */
export class AlarmClock {
  private running?: { at: number; scope: CancellationScope };

  constructor(private readonly ring: () => void) {}

  set(alarm: Alarm | undefined): void {
    if (alarm?.at === this.running?.at) return;
    this.running?.scope.cancel();
    this.running = undefined;
    if (!alarm) return;

    const timer = { at: alarm.at, scope: new CancellationScope() };
    const summary = `Wait, then ${escapeMarkdown(alarm.summary)}`;
    this.running = timer;
    timer.scope
      .run(() => sleep(Math.max(1, alarm.at - Date.now()), { summary }))
      .then(
        () => {
          if (this.running === timer) this.running = undefined;
          this.ring();
        },
        () => {},
      );
  }
}
