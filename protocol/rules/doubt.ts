// What a contract allows while claims are in doubt: a safe repeat, a look-up, or a proof of absence.

import { SECOND } from '../duration';
import { type Contract, type Route, weaker } from './contract';
import { type Claim, claimsInDoubt, isAhead, type Ledger } from './ledger';

/** How long after its decision a claim may still start to send. Writing the claim must fit in it. */
export const SEND_ALLOWANCE_MS = 5 * SECOND;

/** The weaker of today's contract and the claims'. Nothing holds at another endpoint. */
function governing(claims: Claim[], route: Route | undefined): Contract | undefined {
  if (!route || claims.some(({ entry }) => entry.endpoint !== route.endpoint)) return undefined;
  return claims.reduce((contract, { entry }) => weaker(contract, entry.contract), route.contract);
}

export const isSameRequest = (claims: Claim[], route: Route): boolean =>
  claims.every(
    ({ entry }) => entry.endpoint === route.endpoint && entry.requestDigest === route.requestDigest,
  );

/** The last moment at which this generation's request can be repeated harmlessly, if there ever is one. */
export function safeRepeatUntil(ledger: Ledger, route: Route, now: number): number | undefined {
  const doubts = claimsInDoubt(ledger, ledger.generation);
  const contract = governing(doubts, route);
  const first = ledger.claims.find(({ entry }) => entry.generation === ledger.generation);
  if (!first || !contract?.dedupeWindowMs || !isSameRequest(doubts, route)) return undefined;
  const firstAt = Date.parse(first.entry.at);
  const laterTimes = [now, ...ledger.entries.slice(first.position).map(({ at }) => Date.parse(at))];
  // Nobody knows how long ago such a claim was really made.
  if (laterTimes.some((later) => isAhead(firstAt, later, contract.clockSkewMs))) return 0;
  const wholeSendMs = SEND_ALLOWANCE_MS + route.timeoutMs;
  return firstAt + contract.dedupeWindowMs - contract.clockSkewMs - wholeSendMs;
}

/** Until when a review waits for a report. Nothing if none is expected of any claim in doubt. */
export function reportDueAt(ledger: Ledger, route: Route | undefined, now: number): number | undefined {
  const times = claimsInDoubt(ledger).flatMap((claim) => {
    const { reportWaitMs, clockSkewMs = 0 } = governing([claim], route) ?? {};
    const at = Date.parse((claim.outcome ?? claim.entry).at);
    if (reportWaitMs === undefined) return [];
    return isAhead(at, now, clockSkewMs) ? now : at + reportWaitMs;
  });
  return times.length ? Math.max(...times) : undefined;
}

export interface Question {
  generation: number;
  claims: Claim[];
  /** With the clock skew added. */
  settleMs: number;
  provesAbsence: boolean;
}

/** One for each generation that is in doubt and can be looked up, newest first. */
export function openQuestions(ledger: Ledger, route: Route | undefined): Question[] {
  const questions: Question[] = [];
  for (let generation = ledger.generation; generation >= 1; generation--) {
    const claims = claimsInDoubt(ledger, generation);
    const contract = claims.length ? governing(claims, route) : undefined;
    if (!contract?.lookup) continue;
    // A changed request may be looked for under another name, so not finding it proves nothing.
    const provesAbsence =
      contract.lookup.provesAbsence && route !== undefined && isSameRequest(claims, route);
    const settleMs = contract.lookup.settleMs + contract.clockSkewMs;
    questions.push({ generation, claims, settleMs, provesAbsence });
  }
  return questions;
}

/** Whether a look-up of this generation was recorded after the entry at `position`. */
export const askedSince = (ledger: Ledger, { generation }: Question, position: number): boolean =>
  ledger.findings.some((finding) => finding.entry.generation === generation && finding.position > position);

/** The first look-up is due at once, and one more when the last outcome has settled. */
export function lookupDueAt(ledger: Ledger, question: Question, now: number): number | undefined {
  const { generation, claims, settleMs, provesAbsence } = question;
  if (!askedSince(ledger, question, claims.at(-1)?.position ?? -1)) return now;
  const settledAt =
    Math.max(...claims.map(({ entry, outcome }) => Date.parse((outcome ?? entry).at))) + settleMs;
  if (isAhead(settledAt, now, settleMs)) return undefined;
  // An outcome can be stored long after its time. An "absent" that began without it has left its claim in doubt.
  const clearable = provesAbsence && claims.some(({ outcome }) => outcome);
  const asked = ledger.findings.some(
    ({ entry }) =>
      entry.generation === generation &&
      Date.parse(entry.startedAt) >= settledAt &&
      !(clearable && entry.finding.status === 'absent'),
  );
  return asked ? undefined : settledAt;
}

/**
 * The claims that "absent" clears. `question` must come from the journal as it was before the look-up began.
 * A claim with no outcome may belong to a frozen worker that has yet to send.
 */
export function clearedByAbsence({ claims, settleMs, provesAbsence }: Question, startedAt: number): number[] {
  if (!provesAbsence) return [];
  return claims
    .filter(({ outcome }) => outcome && Date.parse(outcome.at) + settleMs <= startedAt)
    .map(({ position }) => position);
}
