import { type Action, actionDigest, parseAction, type Verdict } from '../protocol/action';
import { iso } from '../protocol/clock';
import { isInvalidInput } from '../protocol/problems';
import { DENIALS, excerpt } from '../protocol/reasons';
import type { Acted, ActInput, ReceivedAction } from '../protocol/reports';
import { bindActionKey, type Ruling, readRuling, writeRuling } from '../store/action-records';
import type { Dependencies } from './dependencies';
import { reportOn } from './report';
import { consequences, objection, targetsOf } from './rulings';
import type { Step } from './step';
import { StoredDelivery, stopIfErased } from './stored-delivery';

/** A verdict goes into the workflow's history, and a bad signal must not make that large. */
const MAX_VERDICT_CHARACTERS = 1000;

/** Applies actions one at a time, and reports on every step. With no actions it only reports. */
export async function act(
  deps: Dependencies,
  workflowId: string,
  { actions, ...known }: ActInput,
): Promise<Acted> {
  const delivery = await StoredDelivery.load(deps, workflowId, known);
  const steps = await delivery.steps();
  const verdicts: Verdict[] = [];
  for (const received of actions) {
    const { status, reason } = await answer(delivery, steps, received);
    verdicts.push({ status, reason: reason && excerpt(reason, MAX_VERDICT_CHARACTERS) });
  }
  for (const step of steps) await step.conclude({ review: false });
  await stopIfErased(deps, workflowId);
  return { verdicts, reports: steps.map(reportOn) };
}

const holds = (step: Step, { key }: Action): boolean =>
  step.journals.all.some(({ ledger }) =>
    ledger.entries.some((entry) => entry.type === 'decision' && entry.action.key === key),
  );

async function answer(delivery: StoredDelivery, steps: Step[], received: ReceivedAction): Promise<Verdict> {
  const { deps, workflowId } = delivery;
  const { ticket } = received;
  let action: Action;
  try {
    action = parseAction(received.action);
  } catch (error) {
    if (isInvalidInput(error)) return { status: 'rejected', reason: error.message };
    throw error;
  }

  const owner = await bindActionKey(deps.store, workflowId, action, iso(deps.clock.now()));
  if (actionDigest(owner) !== actionDigest(action)) {
    return {
      status: 'key-conflict',
      reason: `This key belongs to another action (${owner.action}). Use a new key.`,
    };
  }

  await Promise.all(steps.map(({ journals }) => journals.refresh()));
  const ruling =
    (await readRuling(deps.store, workflowId, action.key)) ??
    (await writeRuling(deps.store, workflowId, action.key, {
      v: 1,
      ticket,
      ...(await apply(steps, action, received)),
    }));
  // The journal outranks a rejection by an execution that read it earlier.
  if (ruling.status === 'rejected' && !steps.some((step) => holds(step, action))) {
    return { status: 'rejected', reason: ruling.reason };
  }
  const reason = ruling.status === 'applied' ? ruling.reason : undefined;
  return { status: ruling.ticket === ticket ? 'applied' : 'already-applied', reason };
}

async function apply(
  steps: Step[],
  action: Action,
  { resumable, interrupted }: ReceivedAction,
): Promise<Pick<Ruling, 'status' | 'reason'>> {
  if (interrupted && action.action === 'check-status')
    return { status: 'rejected', reason: DENIALS.interrupted };
  const targets = targetsOf(action, steps);
  if (typeof targets === 'string') return { status: 'rejected', reason: targets };

  const objections: string[] = [];
  // Dependants first, so that none can start between its own cancellation and an earlier step's end.
  for (const step of targets.toReversed()) {
    const refused = await decideOn(step, action);
    if (refused) objections.unshift(targets.length > 1 ? `${step.id}: ${refused}` : refused);
  }
  const resumesRun =
    action.action === 'resume' && resumable && steps.some(({ journals }) => !journals.settled);
  if (objections.length === targets.length && !resumesRun) {
    return { status: 'rejected', reason: objections.join(' ') || 'The preparation has not stopped.' };
  }
  for (const step of steps) await step.conclude({ review: false });
  return { status: 'applied', reason: consequences(action, targets) };
}

/** Writes the decision into the step's journal, or returns why it may not be written. */
async function decideOn(step: Step, action: Action): Promise<string | undefined> {
  const { deps, workflowId } = step.delivery;
  const { journals } = step;
  while (!holds(step, action)) {
    const refused = objection(action, step, deps.clock.now());
    if (refused) return refused;
    let journal = journals.working;
    if (action.action === 'withdraw') journal = journals.latestWithdrawal();
    if (action.action === 'link-duplicate') journal = journals.send;
    if (await journal.tryAppend({ type: 'decision', action }, step.writer(journal))) break;
    await journals.refresh();
    // We may have been frozen while another execution answered, and its answer stands.
    const ruling = await readRuling(deps.store, workflowId, action.key);
    if (ruling) return ruling.status === 'rejected' ? ruling.reason : undefined;
  }
  return undefined;
}
