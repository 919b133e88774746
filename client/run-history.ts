// A run's history, read for what its memo does not tell yet.
import type { Payload } from '@temporalio/common';
import type { History } from '@temporalio/common/lib/proto-utils';
import type { Activities, BatchActivities } from '../protocol/activities';

type Events = NonNullable<History['events']>;
type ActivityName = keyof (Activities & BatchActivities);

interface Activity {
  name?: string | null;
  position: number;
  input: Payload[];
  /** `heard`: the run had taken in its end when the memo was read. */
  stage: 'pending' | 'ended' | 'heard';
  /** Temporal writes this down only with the activity's end. */
  attempts: number;
  /** Temporal stopped waiting for an execution, which may have gone on. */
  wasGivenUp?: boolean;
  /** Only if it succeeded. */
  result?: Payload;
}

export class RunHistory {
  private readonly activities = new Map<string, Activity>();

  /** `length`: how many events there were when the memo was read. */
  constructor(
    private readonly events: Events,
    length: number,
  ) {
    // An activity's end reaches the memo with the next workflow task, which may wait long for a worker.
    const heardUpTo = events
      .slice(0, length)
      .findLastIndex((one) => one.workflowTaskCompletedEventAttributes);
    for (const [position, event] of events.entries()) {
      const scheduled = event.activityTaskScheduledEventAttributes;
      const started = event.activityTaskStartedEventAttributes;
      const completed = event.activityTaskCompletedEventAttributes;
      const timedOut = event.activityTaskTimedOutEventAttributes;
      const ended =
        completed ??
        timedOut ??
        event.activityTaskFailedEventAttributes ??
        event.activityTaskCanceledEventAttributes;
      if (scheduled) {
        const [name, input] = [scheduled.activityType?.name, scheduled.input?.payloads ?? []];
        this.activities.set(String(event.eventId), { name, position, input, stage: 'pending', attempts: 0 });
      }
      const activity = this.activities.get(String((started ?? ended)?.scheduledEventId));
      if (activity && started) activity.attempts = started.attempt ?? 1;
      if (!activity || !ended) continue;
      // A retry that timed out in its queue has no start, and only this cause tells of the execution before it.
      if (timedOut?.failure?.cause) activity.attempts ||= 1;
      activity.stage = position < heardUpTo ? 'heard' : 'ended';
      activity.wasGivenUp = activity.attempts > (timedOut ? 0 : 1);
      activity.result = completed?.result?.payloads?.[0];
    }
  }

  get hasPendingActivity(): boolean {
    return [...this.activities.values()].some(({ stage }) => stage === 'pending');
  }

  calls(...names: ActivityName[]): Activity[] {
    return [...this.activities.values()].filter(({ name }) => names.some((one) => one === name));
  }

  /** Those that ran, and whose end the memo does not show. */
  unheard(...names: ActivityName[]): Activity[] {
    return this.calls(...names).filter(({ stage, attempts }) => stage === 'ended' && attempts);
  }

  /** An activity of that name answers the signals that came before it was scheduled. Temporal's Cancel is one with no name. */
  unansweredSignals(answerer: ActivityName): { name?: string | null; argument?: Payload }[] {
    const last = this.calls(answerer).findLast(({ stage, result }) => stage === 'heard' && result);
    return this.events.slice(last?.position).flatMap((event) => {
      const signal = event.workflowExecutionSignaledEventAttributes;
      if (signal) return { name: signal.signalName, argument: signal.input?.payloads?.[0] };
      return event.workflowExecutionCancelRequestedEventAttributes ? {} : [];
    });
  }
}
