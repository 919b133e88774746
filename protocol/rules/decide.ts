import { MINUTE } from '../duration';
import type { EntryOf, Failure } from '../journal';
import { type Reason, type ReasonCode, reasonOf } from '../reasons';
import type { Hold } from '../states';
import type { RetryPolicy, Route, Terms } from './contract';
import {
  askedSince,
  isSameRequest,
  lookupDueAt,
  openQuestions,
  type Question,
  reportDueAt,
  safeRepeatUntil,
} from './doubt';
import { claimsInDoubt, isAhead, isLongWait, type Ledger, notBefore } from './ledger';

type SealedState = EntryOf<'seal'>['state'];
export type SettledState = SealedState | 'delivered' | 'waived';

export type Move =
  | { do: 'nothing'; state: SettledState }
  /** Write a seal; only then may the step be reported in this state. */
  | { do: 'seal'; state: SealedState; reason: Reason }
  /** It would send but for a hold. With none named, the document or a step in `after` is missing. */
  | { do: 'hold'; for?: Hold }
  /** It is a fallback whose turn has not come, and nothing is in doubt. */
  | { do: 'stand-by' }
  /** Nothing is in doubt, and the step waits for its destination: to be in the config, or to be up again. */
  | { do: 'wait'; for: 'config' | 'recovery'; reason: Reason; blocked: boolean; until?: number }
  /** A claim may be appended from `at` on. `repeat`: the same key again, under the dedupe contract. */
  | { do: 'send'; at: number; repeat: boolean; blocked?: Reason }
  | { do: 'look-up'; at: number; question: Question; requested: boolean }
  /** Only a report can tell now, and there is still time for one. */
  | { do: 'listen'; until: number }
  | { do: 'review'; reason: Reason };

const ADD_IT = 'nothing was sent; the step goes on once a worker has the destination, and for this subject';
const RESTORE_IT =
  'it has another address now, or can no longer withdraw; restore its settings, or cancel the withdrawal and remove the document there';
const SUPERSEDED = {
  correction: 'someone has made a correction of it',
  fallback: 'the fallback of an earlier attempt has gone in its place',
};
/** A blocked step waits for this share of its age, so that its journal stays short, up to this many times `max`. */
const BLOCKED_SHARE_OF_AGE = 0.1;
const BLOCKED_MAX_FACTOR = 12;
/** A mail waits this many times `max` for a deferred recipient: half an hour by default, which outlasts usual greylisting. */
const DEFERRAL_MAX_FACTOR = 6;
/** How late a try may come after it is due. */
const LATE_TRY_MS = MINUTE;

/** An effect beats a cancellation or a waiver, since it is what happened. */
export function settledState(ledger: Ledger): SettledState | undefined {
  if (ledger.receipts.length) return 'delivered';
  return ledger.waiver ? 'waived' : ledger.seal?.state;
}

/** Why the step must never send again, and what it then comes to if nothing is in doubt. */
export function findStopCause(
  ledger: Ledger,
  { gate, skipFor, deadline, cancelledBy, superseded }: Terms,
  now: number,
): { state: SealedState; code: ReasonCode; detail?: string } | undefined {
  if (ledger.cancellation) return { state: 'cancelled', code: 'cancelled' };
  if (cancelledBy)
    return { state: 'cancelled', code: 'cancelled', detail: `${cancelledBy} cancelled its batch` };
  // A fallback that was not to go has missed no deadline.
  if (skipFor) return { state: 'skipped', code: skipFor };
  if (superseded) return { state: 'cancelled', code: 'cancelled', detail: SUPERSEDED[superseded] };
  if (deadline !== undefined && now >= deadline) return { state: 'failed', code: 'deadline' };
  if (gate === 'skip') return { state: 'skipped', code: 'dependency' };
  return undefined;
}

/** When a schedule has passed on every clock. */
export const releaseTime = ({ notBefore, route }: Terms): number =>
  notBefore === undefined ? Number.NEGATIVE_INFINITY : notBefore + (route?.contract.clockSkewMs ?? 0);

/** Why the step must not send for now. */
export function findHold(terms: Terms, now: number): Hold | undefined {
  if (terms.unapproved) return 'approval';
  if (terms.paused) return 'paused';
  return now < releaseTime(terms) ? 'scheduled' : undefined;
}

/** What may happen next to one effect. The rows are those of the table in docs/architecture.md. */
export function decide(ledger: Ledger, terms: Terms, now: number): Move {
  // Row 1, and row 2 once it is written down.
  const state = settledState(ledger);
  if (state) return { do: 'nothing', state };

  const { route } = terms;
  const questions = openQuestions(ledger, route);
  const { checkRequestedAt } = ledger;
  const requested = questions.find(
    (open) => checkRequestedAt >= 0 && !askedSince(ledger, open, checkRequestedAt),
  );
  if (requested) return { do: 'look-up', at: now, question: requested, requested: true };

  const lookUpOrReview = (code: ReasonCode): Move => {
    // Row 5
    const [first] = questions
      .flatMap((question) => {
        const at = lookupDueAt(ledger, question, now);
        return at === undefined ? [] : [{ at, question }];
      })
      .sort((a, b) => a.at - b.at);
    if (first) return { do: 'look-up', ...first, requested: false };
    // Rows 6 and 7
    const until = reportDueAt(ledger, route, now) ?? now;
    return now < until && !ledger.review ? { do: 'listen', until } : review(ledger, code);
  };

  // Row 2
  const inDoubt = claimsInDoubt(ledger).length > 0;
  // What stops it from outside, such as a deadline, waits for its turn: a settled delivery has no run to write a seal.
  if (terms.gate === 'standby' && !ledger.cancellation)
    return inDoubt ? lookUpOrReview('stopped-in-doubt') : { do: 'stand-by' };
  const stop = findStopCause(ledger, terms, now);
  if (stop) return inDoubt ? lookUpOrReview('stopped-in-doubt') : seal(stop.state, stop.code, stop.detail);
  if (!route && inDoubt) return review(ledger, 'config-changed');
  if (terms.gate === 'held') return { do: 'hold' };
  if (!route) {
    const reason = reasonOf('destination-removed', terms.changed ? RESTORE_IT : ADD_IT);
    return { do: 'wait', for: 'config', reason, blocked: true };
  }

  const move = claimsInDoubt(ledger, ledger.generation).length
    ? repeatSafely(ledger, route, now)
    : sendAfresh(ledger, route, now);
  if (typeof move === 'string') return lookUpOrReview(move);
  // A repeat is held too, since it may be the one that arrives.
  const hold = (move.do === 'send' || move.do === 'wait') && findHold(terms, now);
  return hold ? { do: 'hold', for: hold } : move;
}

/** Row 3: nothing of this generation is in doubt. */
function sendAfresh(ledger: Ledger, route: Route, now: number): Move {
  const failure = ledger.tries.at(-1)?.failure;
  const inDoubt = claimsInDoubt(ledger).length > 0;
  if (failure?.kind === 'refused' || failure?.kind === 'invalid') {
    if (inDoubt) return review(ledger, 'repeat-refused');
    return seal('failed', failure.kind === 'refused' ? 'refused' : 'invalid-data', failure.message);
  }
  if (ledger.review) return review(ledger, 'safe-to-retry');

  const { retry, outage } = route;
  const { at, blocked } = nextTry(ledger, route, now);
  const failingSince = ledger.tries[0]?.startedAt ?? outage?.since ?? now;
  const until = blocked && retry.giveUpMs && !inDoubt ? failingSince + retry.giveUpMs : undefined;
  if (until && until <= now)
    return seal(
      'failed',
      'deadline',
      `it was blocked for longer than retry.giveUpAfter: ${blocked?.detail ?? blocked?.code}`,
    );
  if (!outage || outage.mayProbe || at > now)
    return { do: 'send', at: Math.min(at, until ?? at), repeat: false, blocked };
  const reason = blocked ?? reasonOf('backoff', outage.failure.message);
  return { do: 'wait', for: 'recovery', reason, blocked: Boolean(blocked), until };
}

/** When a step with nothing in doubt may try again, and why it is blocked if it is. */
function nextTry(ledger: Ledger, route: Route, now: number): { at: number; blocked?: Reason } {
  const { retry, outage, recoveredAt = 0, contract } = route;
  const { tries } = ledger;
  const last = tries.at(-1);
  const retryAt = notBefore(ledger, route, now);
  const isPutOff = retryAt > now && isLongWait(retryAt - (last?.endedAt ?? now), route);
  // A deferral ends by itself, one way or the other.
  const isSpent = tries.length >= retry.attempts && !last?.failure?.deferred;
  const own = blockage(last?.failure, isPutOff || isSpent);
  const blocked = own ?? blockage(outage?.failure, outage?.blocked);
  if (!last || isAhead(last.endedAt, now, contract.clockSkewMs))
    return { at: Math.max(now, retryAt), blocked };

  // In an outage the probes set the pace, and after one the cause is probably gone.
  const waitMs =
    own && !outage && recoveredAt <= last.endedAt
      ? blockedWaitMs(retry, last.by, last.endedAt - (tries[0]?.startedAt ?? 0))
      : backoffMs(retry, tries.length, last.by);
  return { at: Math.max(last.endedAt + waitMs, retryAt), blocked };
}

/**
 * Whether a mail should go to the recipients that a relay takes now, without those that it defers. Until then it waits
 * for all, since one send under one key is what keeps anyone from getting two copies.
 */
export function mayLeaveOutDeferred(
  { tries }: Ledger,
  { route, deadline = Infinity }: Terms,
  now: number,
): boolean {
  if (!route) return false;
  const { retry } = route;
  if (now + longestBackoffMs(retry, tries.length + 1) + LATE_TRY_MS >= deadline) return true;
  const since = tries.find(({ failure }) => failure?.deferred)?.startedAt ?? now;
  return tries.length + 1 >= retry.attempts && now >= since + retry.maxMs * DEFERRAL_MAX_FACTOR;
}

function blockage(failure: Failure | undefined, lasting = false): Reason | undefined {
  if (failure?.kind === 'credentials' || failure?.kind === 'integrity')
    return reasonOf(failure.kind, failure.message);
  return lasting ? reasonOf('unavailable', failure?.message) : undefined;
}

/** Row 4: the same key again, or the reason why not. */
function repeatSafely(ledger: Ledger, route: Route, now: number): Move | ReasonCode {
  const doubts = claimsInDoubt(ledger, ledger.generation);
  if (!isSameRequest(doubts, route)) return 'config-changed';
  const until = safeRepeatUntil(ledger, route, now);
  if (until === undefined) return lookupVerdict(ledger) ?? 'no-contract';
  const { clockSkewMs } = route.contract;
  const retryAt = notBefore(ledger, route, now);
  if (Math.max(now, retryAt) > until) return 'window-expired';

  // The budget starts with the doubt, so that an outage before it does not cost a review.
  // It lasts until nothing is in doubt, or a look-up that clears only the older claims would renew it each time.
  const doubtBegan = ledger.claims.findLast(({ repeat }) => !repeat)?.position ?? 0;
  const tries = ledger.tries.filter(({ position }) => position >= doubtBegan);
  if (tries.length >= route.retry.attempts) return 'budget-spent';
  if (ledger.review) return 'safe-to-retry';

  const last = tries.at(-1);
  // A backoff takes at most half of what is left of the window, so that it never wastes a safe repeat.
  const at =
    last && !isAhead(last.endedAt, now, clockSkewMs)
      ? last.endedAt +
        Math.min(backoffMs(route.retry, tries.length, last.by), Math.floor((until - last.endedAt) / 2))
      : now;
  return { do: 'send', at: Math.max(at, retryAt), repeat: true };
}

function lookupVerdict(ledger: Ledger): ReasonCode | undefined {
  const last = ledger.findings.findLast(({ entry }) => entry.generation === ledger.generation);
  return last && (last.entry.finding.status === 'absent' ? 'not-found' : 'lookup-failed');
}

const seal = (state: SealedState, code: ReasonCode, detail?: string): Move => ({
  do: 'seal',
  state,
  reason: reasonOf(code, detail),
});

function review(ledger: Ledger, code: ReasonCode): Move {
  if (claimsInDoubt(ledger, ledger.generation).some(({ entry }) => entry.gap))
    return { do: 'review', reason: reasonOf('store-restored') };
  const last = ledger.claims.at(-1);
  const outcome = last?.outcome?.outcome;
  const detail = outcome ? 'message' in outcome && outcome.message : 'the worker recorded no outcome';
  return { do: 'review', reason: reasonOf(code, detail || undefined) };
}

/** A fraction in [0, 1) from an attempt ID, so that every reader of a journal computes the same wait. */
function jitter(attemptId: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < attemptId.length; index++) {
    hash = Math.imul(hash ^ attemptId.charCodeAt(index), 0x01000193);
  }
  return (hash >>> 0) / 2 ** 32;
}

const longestBackoffMs = ({ initialMs, maxMs }: RetryPolicy, tries: number): number =>
  Math.min(maxMs, initialMs * 2 ** (tries - 1));

/** Between half and all of `initial` doubled for each earlier try, up to `max`. */
export function backoffMs(retry: RetryPolicy, tries: number, attemptId: string): number {
  return Math.ceil(longestBackoffMs(retry, tries) * (1 - jitter(attemptId) / 2));
}

/** At least `max`, spread so that steps which blocked together do not return together. */
export function blockedWaitMs({ maxMs }: RetryPolicy, attemptId: string, ageMs = 0): number {
  const waitMs = Math.min(Math.max(maxMs, ageMs * BLOCKED_SHARE_OF_AGE), maxMs * BLOCKED_MAX_FACTOR);
  return Math.ceil(waitMs * (1 + jitter(attemptId) / 4));
}
