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
  wasRetried?: boolean;
  /** Only if it succeeded. */
  result?: Payload;
  /** The run had taken in its end when the memo was read. */
  isHeard?: boolean;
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
      const ended =
        completed ??
        event.activityTaskFailedEventAttributes ??
        event.activityTaskTimedOutEventAttributes ??
        event.activityTaskCanceledEventAttributes;
      if (scheduled) {
        const input = scheduled.input?.payloads ?? [];
        this.activities.set(String(event.eventId), { name: scheduled.activityType?.name, position, input });
      }
      const activity = this.activities.get(String((started ?? ended)?.scheduledEventId));
      if (activity && started) activity.wasRetried = (started.attempt ?? 1) > 1;
      if (activity && ended) {
        activity.result = completed?.result?.payloads?.[0];
        activity.isHeard = position < heardUpTo;
      }
    }
  }

  /** Those that are under way, and those whose end the memo does not show. */
  get unheard(): Activity[] {
    return [...this.activities.values()].filter(({ isHeard }) => !isHeard);
  }

  calls(name: ActivityName): Activity[] {
    return [...this.activities.values()].filter((activity) => activity.name === name);
  }

  /** An activity of that name answers the signals that came before it was scheduled. */
  unansweredSignals(answerer: ActivityName): { name?: string | null; argument?: Payload }[] {
    const last = this.calls(answerer).findLast(({ isHeard, result }) => isHeard && result);
    return this.events
      .slice(last?.position)
      .flatMap(({ workflowExecutionSignaledEventAttributes: signal }) =>
        signal ? { name: signal.signalName, argument: signal.input?.payloads?.[0] } : [],
      );
  }
}
