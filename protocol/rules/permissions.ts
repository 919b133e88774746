import type { ActionName } from '../action-table';
import type { Denial } from '../reasons';
import type { OutdatedApproval, Receipt } from '../snapshot';
import type { Terms } from './contract';
import { decide, findStopCause, settledState } from './decide';
import { openQuestions, safeRepeatUntil } from './doubt';
import type { Turn } from './fallback';
import { claimsInDoubt, countTroubles, isLongWait, type Ledger, notBefore } from './ledger';

/** One effect: a step's send, or a withdrawal. */
export interface Effect {
  ledger: Ledger;
  terms: Terms;
  /** The key of its current generation. */
  key: string;
}

export interface StepFacts {
  id: string;
  destination: string;
  after: string[];
  fallbackFor?: string;
  /** Of a fallback. */
  turn?: Turn;
  recordedAt: string;
  /** One more than the number of entries in all of the step's journals. */
  revision: number;
  send: Effect;
  /** How many addresses a mail goes to. */
  recipients: number;
  /** The document has been made. */
  hasDocument?: boolean;
  approval?: { author: string; at: string };
  outdatedApproval?: OutdatedApproval;
  /** The latest withdrawal. */
  withdrawal?: Effect;
  /** Set when today's contract allows a withdrawal. */
  withdrawable?: {
    limits?: string;
    /** The destination finds the document by its reference alone. */
    byReference?: boolean;
    /** The destination is this subject's alone, so even a wrong reference cannot name another's document. */
    exclusive?: boolean;
  };
}

/** Review actions apply to the withdrawal once there is one: the send has settled by then. */
export const workingEffect = (step: StepFacts): Effect => step.withdrawal ?? step.send;

/** Why the action is not allowed now; nothing when it is. */
export function findDenial(action: ActionName, step: StepFacts, now: number): Denial | undefined {
  if (action === 'withdraw') return withdrawalDenial(step);
  if (action === 'dismiss') return dismissalDenial(step);
  if (action === 'link-duplicate') return step.send.ledger.receipts.length ? undefined : 'undelivered';

  const { ledger, terms } = workingEffect(step);
  if (settledState(ledger)) return 'settled';
  switch (action) {
    case 'cancel':
      return undefined;
    case 'approve':
      if (findStopCause(ledger, terms, now)) return 'stopped';
      return terms.unapproved && step.hasDocument ? undefined : 'not-held';
    case 'resume': {
      const move = decide(ledger, terms, now);
      if (move.do === 'wait') return undefined;
      if (move.do !== 'send') return 'not-blocked';
      // A repeat does not block, but a long `Retry-After` can hold it just as long.
      if (!move.blocked)
        return terms.route && isLongWait(move.at - now, terms.route) ? undefined : 'not-blocked';
      return move.blocked.code === 'integrity' ? 'integrity' : undefined;
    }
    case 'check-status':
      if (!claimsInDoubt(ledger).length) return 'no-doubt';
      return openQuestions(ledger, terms.route).length ? undefined : 'no-lookup';
    case 'attach-receipt':
    case 'waive':
      return ledger.review ? undefined : 'no-review';
    case 'authorize-duplicate':
    case 'retry-safely': {
      if (!ledger.review) return 'no-review';
      if (findStopCause(ledger, terms, now) || terms.gate === 'standby') return 'stopped';
      if (!terms.route) return 'removed';
      if (action === 'authorize-duplicate' || !claimsInDoubt(ledger, ledger.generation).length)
        return undefined;
      const until = safeRepeatUntil(ledger, terms.route, now);
      const retryAt = notBefore(ledger, terms.route, now);
      return until !== undefined && Math.max(now, retryAt) <= until ? undefined : 'unsafe';
    }
  }
}

const isRefused = (withdrawal?: Effect): boolean =>
  withdrawal !== undefined && settledState(withdrawal.ledger) === 'failed';

/** A dismissal lies in the send's journal. It covers a refused withdrawal only if no other journal has grown since. */
export function isDismissed({ send: { ledger }, withdrawal, revision }: StepFacts): boolean {
  const { dismissal, entries } = ledger;
  if (!dismissal) return false;
  return !isRefused(withdrawal) || revision - dismissal.revision === entries.length - dismissal.position;
}

function dismissalDenial(step: StepFacts): Denial | undefined {
  if (!settledState(workingEffect(step).ledger))
    return step.send.terms.gate === 'standby' && !claimsInDoubt(step.send.ledger).length
      ? 'no-trouble'
      : 'still-open';
  if (isDismissed(step)) return 'dismissed';
  const { ledger } = step.send;
  const state = settledState(ledger);
  if (state === 'delivered')
    return countTroubles(ledger) || isRefused(step.withdrawal) || step.turn?.isOvertaken
      ? undefined
      : 'no-trouble';
  return state === 'failed' || (state === 'skipped' && !step.turn) ? undefined : 'no-trouble';
}

function withdrawalDenial(step: StepFacts): Denial | undefined {
  const { send, withdrawal, withdrawable } = step;
  if (!send.ledger.receipts.length) return 'undelivered';
  if (withdrawal && !withdrawal.ledger.seal) return 'withdrawing';
  if (!send.terms.route) return 'removed';
  if (!withdrawable) return 'no-withdraw';
  if (!step.hasDocument) return 'no-document';
  if (hasMoved(send)) return 'moved';
  const { receipt, needsLookup } = withdrawalTarget(step);
  if (!withdrawable.byReference || receipt?.reference || needsLookup) return undefined;
  return send.ledger.receipts[0]?.reference ? 'typed-reference' : 'no-reference';
}

/**
 * The receipt of the copy that a withdrawal takes back. A reference that a reviewer typed is left out of it, since it
 * may name another subject's document. `needsLookup`: the destination must first be asked for the true one.
 */
export function withdrawalTarget({ send, withdrawable }: Pick<StepFacts, 'send' | 'withdrawable'>): {
  receipt?: Receipt;
  needsLookup?: boolean;
} {
  const { receipts } = send.ledger;
  const [first] = receipts;
  if (first?.via !== 'manual' || (withdrawable?.exclusive && first.reference)) return { receipt: first };
  const confirmed = receipts.find(({ via }) => via !== 'manual');
  if (confirmed) return { receipt: confirmed };
  return {
    receipt: { ...first, reference: undefined },
    needsLookup: Boolean(send.terms.route?.contract.lookup),
  };
}

/** Whether the destination's endpoint differs from the one that took the document. */
export function hasMoved({ ledger, terms }: Effect): boolean {
  const claim = ledger.claims.findLast(
    ({ entry }) => entry.generation <= (ledger.receipts[0]?.generation ?? 0),
  );
  return claim?.entry.endpoint !== terms.route?.endpoint;
}
