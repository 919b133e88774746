// Which steps an action means, whether it may be applied to each, and what it then came to.
import type { Action } from '../protocol/action';
import { settledState } from '../protocol/decide';
import { claimsInDoubt, duplicatesIn } from '../protocol/ledger';
import { GENERATE_STEP } from '../protocol/names';
import { denialOf, workingEffect } from '../protocol/permissions';
import { DENIALS } from '../protocol/reasons';
import { workingState } from '../protocol/states';
import { viewStep } from '../protocol/view';
import type { Step } from './step';

/** The steps, or why the action names none. */
export function targetsOf({ action, step: id, stepRevision }: Action, steps: Step[]): Step[] | string {
  const names = steps.map((step) => step.id).join(', ');
  if (id === GENERATE_STEP && action === 'resume') return [];
  if (id) {
    const named = steps.filter((step) => step.id === id);
    return named.length ? named : `step: "${id}" is not a step of this delivery; use one of: ${names}.`;
  }
  const meansAll = (action === 'cancel' || action === 'resume') && stepRevision === undefined;
  return meansAll || steps.length === 1 ? steps : `step: is required here; use one of: ${names}.`;
}

function lastDecision({ journals }: Step, seenRevision: number): string {
  const unseen = journals.all.flatMap(({ ledger }) => ledger.entries).slice(Math.max(0, seenRevision - 1));
  const entry = unseen.findLast(({ type }) => type === 'decision');
  return entry?.type === 'decision'
    ? ` ${entry.action.author} has since applied ${entry.action.action}.`
    : '';
}

export function objection(action: Action, step: Step, now: number): string | undefined {
  const facts = step.facts();
  const state = (): string => workingState(viewStep(facts, now));
  const { stepRevision } = action;
  if (stepRevision !== undefined && stepRevision !== facts.revision) {
    return `The step is at revision ${facts.revision} (${state()}), not ${stepRevision}.${lastDecision(step, stepRevision)} Read its status, and decide again under a new key.`;
  }
  const denial = denialOf(action.action, facts, now);
  if (denial === 'settled') return `It is too late to ${action.action}: the step is ${state()}.`;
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
  const what = step.journals.withdrawals.length ? `The withdrawal from ${step.id}` : step.id;
  const state = settledState(ledger);
  if (state === 'cancelled') return `${what} was stopped before anything arrived.`;
  if (state) return `${what} was already ${state}.`;
  if (!claimsInDoubt(ledger).length) return `${what} is being stopped.`;
  return `${what} may have arrived: nothing more is sent, and it stays open until that is known.`;
}

/** What an applied action did and did not achieve, where that is not plain from its name. */
export function consequences({ action }: Action, targets: Step[]): string | undefined {
  if (action === 'cancel') return targets.map(cancelled).join(' ');
  if (action !== 'withdraw') return undefined;
  const limits = targets[0]?.destination?.withdrawal?.limits;
  return [
    'The withdrawal is requested; the status will say whether it was accepted.',
    targets.some(({ journals }) => duplicatesIn(journals.send.ledger).length) &&
      'It covers only the first copy; remove the duplicates at the destination.',
    limits && `Limits: ${limits}`,
  ]
    .filter(Boolean)
    .join(' ');
}
