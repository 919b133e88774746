// How a run is acted on, whether it is a delivery's or a batch's.
import {
  allHandlersFinished,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  defineUpdate,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Verdict } from '../protocol/action';
import { ACT_SIGNAL, REFRESH_SIGNAL, temporalCancel, VERDICT_QUERY, VERDICT_UPDATE } from '../protocol/names';
import type { Inbox } from './inbox';

/** Past the limit on a command, so what it cuts is still refused, and inside Temporal's own. */
const MAX_LEVELS = 40;

const actSignal = defineSignal<[action: unknown, ticket?: unknown]>(ACT_SIGNAL);
const refreshSignal = defineSignal(REFRESH_SIGNAL);
const verdictQuery = defineQuery<Verdict, [ticketOrKey: unknown]>(VERDICT_QUERY);
const verdictUpdate = defineUpdate<Verdict, [ticket: unknown]>(VERDICT_UPDATE);

/** Any client can send JSON that is too deep to serialise again, which would fail the run's every task. */
export function shallow(value: unknown, levels = MAX_LEVELS): unknown {
  if (!value || typeof value !== 'object') return value;
  if (!levels) return null;
  if (Array.isArray(value)) return value.map((item) => shallow(item, levels - 1));
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, shallow(item, levels - 1)]));
}

interface Run {
  inbox: Inbox;
  receive(action: unknown, ticket: unknown): void;
  refresh(): void;
}

/** Takes signals while `drive` runs. That returns how the run ends, which waits until every caller has its answer. */
export function withSignals<Result>(
  run: Run,
  drive: () => Promise<() => Result | Promise<Result>>,
): Promise<Result> {
  let isClosing = false;
  setHandler(actSignal, (action, ticket) => run.receive(shallow(action), ticket), {
    description: "A person's action: { key, action, author, … }",
  });
  setHandler(refreshSignal, () => run.refresh(), { description: 'Reads the store again' });
  setHandler(verdictQuery, (key) => run.inbox.verdictFor(key), {
    description: "The verdict for an action's key",
  });
  const awaitVerdict = async (ticket: unknown): Promise<Verdict> => {
    await condition(() => isClosing || run.inbox.verdictFor(ticket).status !== 'pending');
    return run.inbox.verdictFor(ticket);
  };
  setHandler(verdictUpdate, (ticket) => CancellationScope.nonCancellable(() => awaitVerdict(ticket)), {
    description: 'Waits for the verdict on a signal that was sent with this ticket',
    validator(ticket) {
      if (!run.inbox.knows(ticket)) throw new Error('This run has had no signal with that ticket.');
    },
  });

  // Temporal's Cancel becomes an action like any other, and interrupts nothing that is under way.
  CancellationScope.current().cancelRequested.catch(() =>
    run.receive(temporalCancel(workflowInfo().runId), undefined),
  );
  return CancellationScope.nonCancellable(async () => {
    const end = await drive();
    isClosing = true;
    await condition(allHandlersFinished);
    return end();
  });
}
