import { type Action, type Approval, actionDigest, parseAction, type Verdict } from '../protocol/action';
import type { Acted, ActInput, ReceivedAction } from '../protocol/activities';
import { iso } from '../protocol/clock';
import { generationsInDoubt } from '../protocol/measures';
import { GENERATE_STEP } from '../protocol/names';
import { presentStep } from '../protocol/present';
import { isInvalidInput } from '../protocol/problems';
import { DENIALS, excerpt } from '../protocol/reasons';
import { settledState } from '../protocol/rules/decide';
import { claimsInDoubt, duplicatesIn } from '../protocol/rules/ledger';
import { findDenial, workingEffect } from '../protocol/rules/permissions';
import { viewStep } from '../protocol/view';
import { decisionSince, revisionHint } from '../protocol/words/actions';
import { stepSummary } from '../protocol/words/summary';
import { bindActionKey, readVerdict, type StoredVerdict, writeVerdict } from '../store/records';
import { approve } from './approve';
import type { Dependencies } from './dependencies';
import { refreshRun, type Step, StoredDelivery, stopIfErased } from './step';
import { stepResult } from './step-result';

/** A verdict goes into the workflow's history, and a bad signal must not make that large. */
export const MAX_VERDICT_CHARACTERS = 1000;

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
  await deps.checkpoints?.recheck(delivery.restores);
  return { verdicts, reports: steps.map((step) => stepResult(step)) };
}

/** One that is written into a step's journal. */
type Decision = Exclude<Action, Approval>;

const holds = (step: Step, { key }: Action): boolean =>
  step.approvals.has(key) ||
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

  const readSteps = (): Promise<unknown> =>
    Promise.all(steps.flatMap((step) => [step.journals.refresh(), step.readApproval(deps.store)]));
  await readSteps();
  const earlier = await readVerdict(deps.store, workflowId, action.key);
  const ours = earlier ?? { v: 1 as const, ticket, ...(await apply(steps, action, received)) };
  const verdict = earlier ?? (await writeVerdict(deps.store, workflowId, action.key, ours));
  // Another execution may have applied it since we read the steps, and its run may be gone.
  if (earlier || verdict !== ours) await readSteps();
  // The journal outranks a rejection by an execution that read it earlier.
  if (verdict.status === 'rejected' && !steps.some((step) => holds(step, action))) {
    return { status: 'rejected', reason: verdict.reason };
  }
  // The run may have had that rejection, and closed.
  if (verdict.status === 'rejected') await refreshRun(deps, workflowId);
  const reason = verdict.status === 'applied' ? verdict.reason : undefined;
  return { status: verdict.ticket === ticket ? 'applied' : 'already-applied', reason };
}

async function apply(
  steps: Step[],
  action: Action,
  { resumable, interrupted }: ReceivedAction,
): Promise<Pick<StoredVerdict, 'status' | 'reason'>> {
  if (interrupted && action.action === 'check-status')
    return { status: 'rejected', reason: DENIALS.interrupted };
  const targets = targetsOf(action, steps);
  if (typeof targets === 'string') return { status: 'rejected', reason: targets };
  if (action.action === 'approve') return approve(targets, action);

  const rejections: string[] = [];
  // Dependants first, so that none can start between its own cancellation and an earlier step's end.
  for (const step of targets.toReversed()) {
    const refused = await decideOn(step, action);
    if (refused) rejections.unshift(targets.length > 1 ? `${step.id}: ${refused}` : refused);
  }
  const resumesRun =
    action.action === 'resume' && resumable && steps.some(({ journals }) => !journals.settled);
  if (rejections.length === targets.length && !resumesRun) {
    return { status: 'rejected', reason: rejections.join(' ') || 'The preparation has not stopped.' };
  }
  for (const step of steps) await step.conclude({ review: false });
  return { status: 'applied', reason: consequences(action, targets) };
}

/** Writes the decision into the step's journal, or returns why it may not be written. */
async function decideOn(step: Step, action: Decision): Promise<string | undefined> {
  const { deps, workflowId } = step.delivery;
  const { journals } = step;
  while (!holds(step, action)) {
    const refused = rejectionOf(action, step, deps.clock.now());
    if (refused) return refused;
    let journal = journals.working;
    if (action.action === 'withdraw') journal = journals.latestWithdrawal();
    if (action.action === 'link-duplicate' || action.action === 'dismiss') journal = journals.send;
    // A dismissal always says which revision it covers.
    const recorded = action.action === 'dismiss' ? { ...action, stepRevision: journals.revision } : action;
    if (await journal.tryAppend({ type: 'decision', action: recorded }, step.writer(journal))) break;
    await journals.refresh();
    // We may have been frozen while another execution answered, and its answer stands.
    const verdict = await readVerdict(deps.store, workflowId, action.key);
    if (verdict) return verdict.status === 'rejected' ? verdict.reason : undefined;
  }
  return undefined;
}

/** The steps, or why the action names none. */
function targetsOf({ action, step: id, stepRevision }: Action, steps: Step[]): Step[] | string {
  const names = steps.map((step) => step.id).join(', ');
  if (id === GENERATE_STEP && action === 'resume') return [];
  if (id) {
    const named = steps.filter((step) => step.id === id);
    return named.length ? named : `step: "${id}" is not a step of this delivery; use one of: ${names}.`;
  }
  const meansAll =
    action === 'approve' || (['cancel', 'resume', 'dismiss'].includes(action) && stepRevision === undefined);
  return meansAll || steps.length === 1 ? steps : `step: is required here; use one of: ${names}.`;
}

/** Who decided what after that revision, and where the step stands now. */
function newsOf(step: Step, seenRevision: number, now: number): string {
  const journals = step.journals.all.map(({ ledger }) => ledger.entries);
  const { label, text } = stepSummary(presentStep(step.delivery.workflowId, viewStep(step.facts(), now)));
  return [decisionSince(journals, seenRevision), `It now reads “${label}”.`, text].filter(Boolean).join(' ');
}

function rejectionOf(action: Decision, step: Step, now: number): string | undefined {
  const facts = step.facts();
  const { stepRevision } = action;
  if (stepRevision !== undefined && stepRevision !== facts.revision) {
    return `The step has changed since you read it. ${newsOf(step, stepRevision, now)} ${revisionHint(facts.revision, stepRevision)}`;
  }
  const denial = findDenial(action.action, facts, now);
  if (denial === 'settled')
    return `It is too late: the step has settled. ${newsOf(step, stepRevision ?? 1, now)}`;
  if (denial) return DENIALS[denial];

  if (action.action === 'attach-receipt' && action.artifactDigest !== step.delivery.artifact?.digest) {
    return `artifactDigest: is not that of this delivery's document, ${step.delivery.artifact?.digest}. Check that the evidence is about this one.`;
  }
  if (action.action === 'link-duplicate') {
    const { receipts, linkedDuplicates } = facts.send.ledger;
    if ([...receipts, ...linkedDuplicates].some(({ reference }) => reference === action.reference)) {
      return 'reference: is already on record for this step.';
    }
  }
  return undefined;
}

function cancelled(step: Step): string {
  const { ledger } = workingEffect(step.facts());
  const isWithdrawal = step.journals.withdrawals.length > 0;
  const what = isWithdrawal ? `The withdrawal from ${step.id}` : step.id;
  const state = settledState(ledger);
  if (state === 'cancelled')
    return `${what} was stopped before ${isWithdrawal ? 'it took effect' : 'anything arrived'}.`;
  if (state === 'waived') return `${what} was already closed without knowing.`;
  if (state) return `${what} was already ${isWithdrawal && state === 'delivered' ? 'accepted' : state}.`;
  if (!claimsInDoubt(ledger).length) return `${what} is being stopped.`;
  return `${what} may have ${isWithdrawal ? 'taken effect' : 'arrived'}: nothing more is sent, and it stays open until that is known.`;
}

/** What an applied action did and did not achieve, where that is not plain from its name. */
function consequences({ action }: Action, targets: Step[]): string | undefined {
  if (action === 'cancel') return targets.map(cancelled).join(' ');
  if (action === 'dismiss') {
    const open = targets
      .filter((step) => findDenial(action, step.facts(), 0) === 'still-open')
      .map(({ id }) => id);
    return open.length ? `What is still open was not dismissed: ${open.join(', ')}.` : undefined;
  }
  if (action !== 'withdraw') return undefined;
  const limits = targets[0]?.destination?.withdrawal?.limits;
  return [
    'The withdrawal is requested; the status will say whether it was accepted.',
    targets.some(({ journals }) => duplicatesIn(journals.send.ledger).length) &&
      'It covers only the first copy; remove the duplicates at the destination.',
    targets.some(({ journals }) => generationsInDoubt(journals.send.ledger).length) &&
      'It covers one copy, and another may have arrived; look for that at the destination.',
    limits && `Limits: ${limits}`,
  ]
    .filter(Boolean)
    .join(' ');
}
