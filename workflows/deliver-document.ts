import {
  ApplicationFailure,
  condition,
  defineQuery,
  makeContinueAsNewFunc,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { jsonBytes } from '../protocol/abridge';
import type { Prepared } from '../protocol/activities';
import { decodingErrorIn, MEMO_KEY, OVERSIZED_PAYLOAD, STATUS_QUERY } from '../protocol/names';
import { presentStatus } from '../protocol/present';
import { REASONS } from '../protocol/reasons';
import { listAttributes } from '../protocol/search-attributes';
import type { Status } from '../protocol/status';
import { DeliveryRun } from './delivery-run';
import { detailsOf } from './details';
import { listNotices, Notifier } from './notices';
import { makeMemo, publish } from './publisher';
import { shallow, withSignals } from './signals';
import { isWindingDown, type Task, Timer } from './tasks';

/** Past the limit on a command, so what it cuts is still refused, and inside Temporal's own. */
const MAX_ARGUMENT_BYTES = 1.75 * 1024 * 1024;

const statusQuery = defineQuery<Status>(STATUS_QUERY);

const statusOf = (run: DeliveryRun): Status => presentStatus(workflowInfo().workflowId, run.snapshot);

/** Every run rebuilds its state from the store, so one path serves a first run, a reset and a restart. */
export async function deliverDocument(argument: unknown): Promise<Status> {
  const command = usableCommand(argument);
  const run = new DeliveryRun(command);
  setHandler(statusQuery, () => statusOf(run), { description: 'The status of the delivery' });
  return withSignals(run, () => drive(run, command));
}

/** Starts what is due, publishes the status, and sleeps until something changes. Returns how the run ends. */
async function drive(run: DeliveryRun, command: unknown): Promise<() => Status | Promise<Status>> {
  const notifier = new Notifier();
  const timer = new Timer(() => {
    run.changed = true;
  });
  for (;;) {
    run.changed = false;
    const windingDown = isWindingDown();
    // One at a time, since starting a task can rule out another.
    const nextDue = (): Task | undefined => run.tasks(windingDown).find(({ at }) => at <= Date.now());
    for (let task = nextDue(); task; task = nextDue()) task.start();

    const { snapshot, phase } = run;
    if (run.hasNews) publish(snapshot);
    setCurrentDetails(detailsOf(snapshot, run.inbox.latest));
    if (phase.name === 'ended') return endEmpty(run, phase.result);
    if (run.hasNews && run.notifies !== false) notifier.notify(listNotices(snapshot, run.failures.since));

    const { isDone } = run;
    if (run.isAtRest && (isDone || windingDown)) {
      timer.set(undefined);
      await notifier.allStarted();
      if (run.changed) continue;
      if (isDone) return () => conclude(statusOf(run));
      const carried = {
        memo: { [MEMO_KEY]: makeMemo(snapshot) },
        typedSearchAttributes: listAttributes(snapshot),
      };
      return () => makeContinueAsNewFunc<typeof deliverDocument>(carried)(command);
    }

    timer.set(run.tasks(windingDown).sort((a, b) => a.at - b.at)[0]);
    await condition(() => run.changed);
  }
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
  if (status.state !== 'failed' && status.state !== 'bounced') return status;
  // No codec encrypts a failure's message, so a destination's own words stay in the details.
  const message = status.steps
    .flatMap(({ id, state, reason, reasonCode }) => {
      if (state === 'bounced') return `${id}: It bounced.`;
      return state === 'failed' ? `${id}: ${reasonCode === 'refused' ? REASONS.refused : reason}` : [];
    })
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
