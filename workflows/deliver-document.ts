import {
  ApplicationFailure,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  makeContinueAsNewFunc,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Verdict } from '../protocol/action';
import { ACT_SIGNAL, MEMO_KEY, REFRESH_SIGNAL, STATUS_QUERY, VERDICT_QUERY } from '../protocol/names';
import { presentStatus, searchAttributesOf } from '../protocol/present';
import { REASONS } from '../protocol/reasons';
import { isOpen } from '../protocol/states';
import type { Status } from '../protocol/status';
import { AlarmClock } from './alarm-clock';
import { DeliveryRun } from './delivery-run';
import { detailsOf } from './details';
import { Announcer } from './notices';
import { publish } from './publisher';
import { shallow } from './shallow';

/** Far below Temporal's limits of 51,200 events and 10,000 signals, and quick to replay. */
const MAX_HISTORY_EVENTS = 2000;

const actSignal = defineSignal<[action: unknown, ticket?: unknown]>(ACT_SIGNAL);
const refreshSignal = defineSignal(REFRESH_SIGNAL);
const statusQuery = defineQuery<Status>(STATUS_QUERY);
const verdictQuery = defineQuery<Verdict, [ticketOrKey: unknown]>(VERDICT_QUERY);

const statusOf = (run: DeliveryRun): Status => presentStatus(workflowInfo().workflowId, run.snapshot);

/** Every run rebuilds its state from the store, so one path serves a first run, a reset and a restart. */
export async function deliverDocument(argument: unknown): Promise<Status> {
  const command = shallow(argument);
  const run = new DeliveryRun(command);
  setHandler(actSignal, (action, ticket) => run.receive(shallow(action), ticket), {
    description: "A reviewer's or sender's action: { key, action, author, … }",
  });
  setHandler(refreshSignal, () => run.refresh(), { description: 'Reads the journals again' });
  setHandler(statusQuery, () => statusOf(run), { description: 'The status of the delivery' });
  setHandler(verdictQuery, (key) => run.inbox.verdictFor(key), {
    description: "The verdict for an action's key",
  });

  // Temporal's Cancel becomes an action like any other, and interrupts nothing that is under way.
  CancellationScope.current().cancelRequested.catch(() => {
    const key = `temporal-cancel-${workflowInfo().runId}`;
    run.receive(
      { key, action: 'cancel', author: 'Temporal', reason: 'The workflow was cancelled.' },
      undefined,
    );
  });
  return CancellationScope.nonCancellable(() => drive(run, command));
}

async function drive(run: DeliveryRun, command: unknown): Promise<Status> {
  const announcer = new Announcer();
  const clock = new AlarmClock(() => {
    run.changed = true;
  });
  for (;;) {
    run.changed = false;
    const { historyLength, continueAsNewSuggested } = workflowInfo();
    const windingDown = continueAsNewSuggested || historyLength > MAX_HISTORY_EVENTS;
    if (!run.ended) run.startDueWork(windingDown);

    const { snapshot } = run;
    if (run.hasNews) publish(snapshot);
    setCurrentDetails(detailsOf(snapshot, run.inbox.latest));
    if (run.ended) return endEmpty(run);
    if (run.hasNews && run.notifies !== false) announcer.announce(snapshot);

    const done = run.isOpened && (run.interrupted || !isOpen(snapshot.state));
    if (run.atRest && (done || windingDown)) {
      clock.set(undefined);
      await announcer.allStarted();
      if (run.changed) continue;
      if (done) return conclude(statusOf(run));
      const carried = { memo: { [MEMO_KEY]: snapshot }, searchAttributes: searchAttributesOf(snapshot) };
      return makeContinueAsNewFunc<typeof deliverDocument>(carried)(command);
    }

    clock.set(run.nextAlarm(windingDown));
    await condition(() => run.changed);
  }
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

function endEmpty(run: DeliveryRun): Status {
  const status = statusOf(run);
  // After a conflict the signals stay unanswered: they were meant for the true delivery, and are sent again.
  if (!status.steps.length)
    run.inbox.answerAll({ status: 'rejected', reason: status.reason ?? 'The delivery was erased.' });
  if (run.ended?.status !== 'refused') return status;
  throw ApplicationFailure.nonRetryable(run.ended.message, run.ended.type, status);
}
