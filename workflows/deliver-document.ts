import {
  ApplicationFailure,
  allHandlersFinished,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  defineUpdate,
  makeContinueAsNewFunc,
  setCurrentDetails,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import { jsonBytes } from '../protocol/abridge';
import type { Verdict } from '../protocol/action';
import type { Prepared } from '../protocol/activities';
import {
  ACT_SIGNAL,
  decodingErrorIn,
  MEMO_KEY,
  OVERSIZED_PAYLOAD,
  REFRESH_SIGNAL,
  STATUS_QUERY,
  VERDICT_QUERY,
  VERDICT_UPDATE,
} from '../protocol/names';
import { escapeMarkdown, presentStatus } from '../protocol/present';
import { REASONS } from '../protocol/reasons';
import { attributesOf } from '../protocol/search-attributes';
import type { Status } from '../protocol/status';
import { DeliveryRun } from './delivery-run';
import { detailsOf } from './details';
import { Notifier } from './notices';
import { memoOf, publish } from './publisher';
import type { Task } from './tasks';

/** Far below Temporal's limits of 51,200 events and 10,000 signals, and quick to replay. */
const MAX_HISTORY_EVENTS = 2000;
/** These two lie past the limits on a command, so what they cut is still refused, and inside Temporal's own. */
const MAX_LEVELS = 40;
const MAX_ARGUMENT_BYTES = 1.75 * 1024 * 1024;

const actSignal = defineSignal<[action: unknown, ticket?: unknown]>(ACT_SIGNAL);
const refreshSignal = defineSignal(REFRESH_SIGNAL);
const statusQuery = defineQuery<Status>(STATUS_QUERY);
const verdictQuery = defineQuery<Verdict, [ticketOrKey: unknown]>(VERDICT_QUERY);
const verdictUpdate = defineUpdate<Verdict, [ticket: unknown]>(VERDICT_UPDATE);

const statusOf = (run: DeliveryRun): Status => presentStatus(workflowInfo().workflowId, run.snapshot);

/** Every run rebuilds its state from the store, so one path serves a first run, a reset and a restart. */
export async function deliverDocument(argument: unknown): Promise<Status> {
  const command = usableCommand(argument);
  const run = new DeliveryRun(command);
  const closing = { now: false };
  setHandler(actSignal, (action, ticket) => run.receive(shallow(action), ticket), {
    description: "A reviewer's or sender's action: { key, action, author, … }",
  });
  setHandler(refreshSignal, () => run.refresh(), { description: 'Reads the journals again' });
  setHandler(statusQuery, () => statusOf(run), { description: 'The status of the delivery' });
  setHandler(verdictQuery, (key) => run.inbox.verdictFor(key), {
    description: "The verdict for an action's key",
  });
  const awaitVerdict = async (ticket: unknown): Promise<Verdict> => {
    await condition(() => closing.now || run.inbox.verdictFor(ticket).status !== 'pending');
    return run.inbox.verdictFor(ticket);
  };
  setHandler(verdictUpdate, (ticket) => CancellationScope.nonCancellable(() => awaitVerdict(ticket)), {
    description: 'Waits for the verdict on a signal that was sent with this ticket',
    validator(ticket) {
      if (!run.inbox.knows(ticket)) throw new Error('This run has had no signal with that ticket.');
    },
  });

  // Temporal's Cancel becomes an action like any other, and interrupts nothing that is under way.
  CancellationScope.current().cancelRequested.catch(() => {
    const key = `temporal-cancel-${workflowInfo().runId}`;
    run.receive(
      { key, action: 'cancel', author: 'Temporal', reason: 'The workflow was cancelled.' },
      undefined,
    );
  });
  return CancellationScope.nonCancellable(async () => {
    const end = await drive(run, command);
    closing.now = true;
    await condition(allHandlersFinished);
    return end();
  });
}

/** Starts what is due, publishes the status, and sleeps until something changes. Returns how the run ends. */
async function drive(run: DeliveryRun, command: unknown): Promise<() => Status | Promise<Status>> {
  const notifier = new Notifier();
  const timer = new Timer(() => {
    run.changed = true;
  });
  for (;;) {
    run.changed = false;
    const { historyLength, continueAsNewSuggested } = workflowInfo();
    const windingDown = continueAsNewSuggested || historyLength > MAX_HISTORY_EVENTS;
    // One at a time, since starting a task can rule out another.
    const nextDue = (): Task | undefined => run.tasks(windingDown).find(({ at }) => at <= Date.now());
    for (let task = nextDue(); task; task = nextDue()) task.start();

    const { snapshot, phase } = run;
    if (run.hasNews) publish(snapshot);
    setCurrentDetails(detailsOf(snapshot, run.inbox.latest));
    if (phase.name === 'ended') return endEmpty(run, phase.result);
    if (run.hasNews && run.notifies !== false) notifier.notify(snapshot, run.failures.since);

    const { isDone } = run;
    if (run.isAtRest && (isDone || windingDown)) {
      timer.set(undefined);
      await notifier.allStarted();
      if (run.changed) continue;
      if (isDone) return () => conclude(statusOf(run));
      const carried = {
        memo: { [MEMO_KEY]: memoOf(snapshot) },
        typedSearchAttributes: attributesOf(snapshot),
      };
      return () => makeContinueAsNewFunc<typeof deliverDocument>(carried)(command);
    }

    timer.set(run.tasks(windingDown).sort((a, b) => a.at - b.at)[0]);
    await condition(() => run.changed);
  }
}

/** The run's one timer. It is left running while its time stands, which keeps the history short. */
class Timer {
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

/** Any client can send JSON that is too deep to serialise again, which would fail the run's every task. */
function shallow(value: unknown, levels = MAX_LEVELS): unknown {
  if (!value || typeof value !== 'object') return value;
  if (!levels) return null;
  if (Array.isArray(value)) return value.map((item) => shallow(item, levels - 1));
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, shallow(item, levels - 1)]));
}

/** The argument in a form that an activity can be given. */
function usableCommand(argument: unknown): unknown {
  const error = decodingErrorIn(argument) ?? decodingErrorIn(workflowInfo().memo?.[MEMO_KEY]);
  // This fails the task and not the run, which goes on once a worker has the key.
  if (error) throw new Error(error);
  const command = shallow(argument);
  return jsonBytes(command ?? null) > MAX_ARGUMENT_BYTES ? OVERSIZED_PAYLOAD : command;
}

function conclude(status: Status): Status {
  if (status.state === 'interrupted') {
    throw ApplicationFailure.nonRetryable(
      'The delivery is still interrupted. Resume it.',
      'Interrupted',
      status,
    );
  }
  if (status.state !== 'failed') return status;
  const failed = status.steps.filter(({ state }) => state === 'failed');
  // No codec encrypts a failure's message, so a destination's own words stay in the details.
  const message = failed
    .map(({ id, reason, reasonCode }) => `${id}: ${reasonCode === 'refused' ? REASONS.refused : reason}`)
    .join(' ');
  throw ApplicationFailure.nonRetryable(message, 'DeliveryFailed', status);
}

function endEmpty(run: DeliveryRun, result: Exclude<Prepared, { status: 'open' }>): () => Status {
  const status = statusOf(run);
  // After a conflict the signals stay unanswered: they were meant for the true delivery, and are sent again.
  if (!status.steps.length)
    run.inbox.answerAll({ status: 'rejected', reason: status.reason ?? 'The delivery was erased.' });
  return () => {
    if (result.status === 'refused')
      throw ApplicationFailure.nonRetryable(result.message, result.type, status);
    return status;
  };
}
