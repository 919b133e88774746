import type { Plan, StepReport } from '../protocol/activities';
import { DAY, HOUR, SECOND } from '../protocol/duration';
import { decide } from '../protocol/rules/decide';
import { safeRepeatUntil } from '../protocol/rules/doubt';
import { claimsInDoubt } from '../protocol/rules/ledger';
import { type Effect, workingEffect } from '../protocol/rules/permissions';
import { viewStep } from '../protocol/view';
import type { Step } from './step';

const FIRST_RECHECK_MS = 3 * SECOND;
/** Keeps a year of review to a few hundred timers. */
const MAX_RECHECK_MS = DAY;
/** With every outcome written only a changed config can be news, and thousands of reviews must cost little. */
const FIRST_QUIET_RECHECK_MS = HOUR;

/** The wait grows with the review's age, which the journal gives, so a new run does not start it over. */
function recheckInMs({ ledger, terms }: Effect, now: number): number {
  if (!ledger.review) return 0;
  const first = claimsInDoubt(ledger).some(({ outcome }) => !outcome)
    ? FIRST_RECHECK_MS
    : FIRST_QUIET_RECHECK_MS;
  const wait = Math.min(MAX_RECHECK_MS, Math.max(first, now - Date.parse(ledger.review.at)));
  // When the window closes, `retry-safely` must stop being offered.
  const safeUntil = (terms.route && safeRepeatUntil(ledger, terms.route)) ?? 0;
  return safeUntil >= now ? Math.min(wait, safeUntil - now + 1) : wait;
}

function planOf(step: Step, effect: Effect, now: number): Plan {
  const { ledger, terms } = effect;
  const move = decide(ledger, terms, now);
  const toDeadline = terms.deadline !== undefined && terms.deadline > now ? terms.deadline - now : undefined;
  const within = (ms: number): number => Math.max(0, Math.min(ms, toDeadline ?? ms));
  const { concurrency, ratePerSecond } = step.destination ?? {};
  const call = (summary: string, at: number): Plan => ({
    summary,
    inMs: within(at - now),
    queued: Boolean(concurrency || ratePerSecond) && within(at - now) >= at - now,
  });
  switch (move.do) {
    case 'nothing':
      return { summary: `read the journal of ${step.id}` };
    case 'seal':
      return { summary: `close ${step.id} as ${move.state}`, inMs: 0 };
    case 'hold':
      return {
        summary: `check the turn and the deadline of ${step.id}`,
        waitingFor: step.waitingFor,
        inMs: toDeadline,
      };
    case 'wait':
      return { summary: `send to ${step.id} once it can be reached`, inMs: within(HOUR) };
    case 'send': {
      const verb = step.journals.withdrawals.length ? 'withdraw from' : 'send to';
      const how = move.repeat ? ' again under the same key' : '';
      return call(`${verb} ${step.id}${how} (attempt ${ledger.attempts + 1})`, move.at);
    }
    case 'look-up':
      return call(`ask ${step.id} whether it arrived`, move.at);
    case 'review':
      return {
        summary: `look for a late outcome at ${step.id}, which needs review`,
        inMs: within(recheckInMs(effect, now)),
      };
  }
}

export function reportOn(step: Step): StepReport {
  const now = step.delivery.deps.clock.now();
  const facts = step.facts();
  const view = viewStep(facts, now);
  const plan = planOf(step, workingEffect(facts), now);
  // Held with nothing in `after` left open means held for the document, which the workflow's state says.
  if (plan.waitingFor?.length === 0) view.reason = undefined;
  return { view, plan };
}
