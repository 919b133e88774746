import { abridge } from '../protocol/abridge';
import type { Plan, StepResult } from '../protocol/activities';
import { DAY, HOUR, MINUTE, SECOND } from '../protocol/duration';
import { decide, releaseTime } from '../protocol/rules/decide';
import { safeRepeatUntil } from '../protocol/rules/doubt';
import { claimsInDoubt } from '../protocol/rules/ledger';
import { type Effect, workingEffect } from '../protocol/rules/permissions';
import type { Hold } from '../protocol/states';
import type { Step } from './step';

const FIRST_RECHECK_MS = 3 * SECOND;
/** Keeps a year of review to a few hundred timers. */
const MAX_RECHECK_MS = DAY;
/** With every outcome written only a changed config can be news, and thousands of reviews must cost little. */
const FIRST_QUIET_RECHECK_MS = HOUR;

/** A batch finds the runs to wake in Temporal's lists, which lag. */
const FIRST_HELD_RECHECK_MS = 10 * SECOND;

/** A parked step looks at its outage again after this long: soon at first, to show it as blocked, and then seldom. */
const OUTAGE_WAIT_MS = MINUTE;
const BLOCKED_WAIT_MS = HOUR;
/** With the most steps that a command can have, an activity's result stays under half of Temporal's limit. */
const MAX_VIEW_BYTES = 40_000;

const firstRecheckMs = ({ ledger }: Effect): number =>
  claimsInDoubt(ledger).some(({ outcome, entry }) => !outcome && !entry.gap)
    ? FIRST_RECHECK_MS
    : FIRST_QUIET_RECHECK_MS;

/** The wait grows with the review's age, which the journal gives, so a new run does not start it over. */
function recheckInMs(effect: Effect, now: number): number {
  const { ledger, terms } = effect;
  if (!ledger.review) return 0;
  const wait = Math.min(MAX_RECHECK_MS, Math.max(firstRecheckMs(effect), now - Date.parse(ledger.review.at)));
  // When the window closes, `retry-safely` must stop being offered.
  const safeUntil = (terms.route && safeRepeatUntil(ledger, terms.route, now)) ?? 0;
  return safeUntil >= now ? Math.min(wait, safeUntil - now + 1) : wait;
}

/** A signal wakes a held step. This is for one that was lost, and for a config that has changed. */
function heldPlan(
  { id, delivery }: Step,
  { terms }: Effect,
  hold: Hold,
  now: number,
): { summary: string; inMs: number } {
  const times = [delivery.intent.recordedAt, delivery.batch?.entries.at(-1)?.at ?? 0];
  const ageMs = now - Math.max(...times.map((time) => new Date(time).getTime()));
  const recheckMs = Math.min(
    MAX_RECHECK_MS,
    Math.max(delivery.batch ? FIRST_HELD_RECHECK_MS : FIRST_QUIET_RECHECK_MS, ageMs),
  );
  if (hold !== 'scheduled') return { summary: `check whether ${id} is still held`, inMs: recheckMs };
  const dueMs = releaseTime(terms) - now;
  return dueMs <= recheckMs
    ? { summary: `send to ${id}, as scheduled`, inMs: dueMs }
    : { summary: `check the schedule of ${id}`, inMs: recheckMs };
}

function planOf(step: Step, effect: Effect, now: number, queued: boolean): Plan {
  const { ledger, terms } = effect;
  const move = decide(ledger, terms, now);
  const toDeadline = terms.deadline !== undefined && terms.deadline > now ? terms.deadline - now : undefined;
  const within = (ms: number): number => Math.max(0, Math.min(ms, toDeadline ?? ms));
  const { concurrency, ratePerSecond } = step.destination ?? {};
  const call = (summary: string, at: number): Plan => ({
    summary,
    inMs: within(at - now),
    queued: Boolean(queued || concurrency || ratePerSecond) && within(at - now) >= at - now,
  });
  switch (move.do) {
    case 'nothing':
    case 'stand-by':
      return { summary: `read the journal of ${step.id}` };
    case 'seal':
      return { summary: `close ${step.id} as ${move.state}`, inMs: 0 };
    case 'hold': {
      if (move.for) {
        const { summary, inMs } = heldPlan(step, effect, move.for, now);
        return { summary, inMs: within(inMs) };
      }
      return {
        summary: `check the turn and the deadline of ${step.id}`,
        waitingFor: step.waitingFor,
        inMs: toDeadline,
      };
    }
    case 'wait': {
      if (move.for === 'recovery') {
        const waitMs = Math.min(
          move.blocked ? BLOCKED_WAIT_MS : OUTAGE_WAIT_MS,
          (move.until ?? Infinity) - now,
        );
        return { summary: `wait until ${step.id} is back`, inMs: 0, parked: true, maxWaitMs: within(waitMs) };
      }
      // Only workers that have the destination poll its queue, so the first of them takes the step. This one would too.
      const ageMs = now - Date.parse(step.delivery.intent.recordedAt);
      const waitMs = step.isConfigured ? Math.min(BLOCKED_WAIT_MS, Math.max(FIRST_RECHECK_MS, ageMs / 4)) : 0;
      const inMs = within(Math.ceil(waitMs));
      return {
        summary: `find a worker that may send to ${step.id}`,
        inMs,
        queued: inMs >= waitMs,
        maxWaitMs: toDeadline,
      };
    }
    case 'send': {
      const verb = step.journals.withdrawals.length ? 'withdraw from' : 'send to';
      const how = move.repeat ? ' again under the same key' : '';
      return call(`${verb} ${step.id}${how} (attempt ${ledger.attempts + 1})`, move.at);
    }
    case 'look-up':
      return call(`ask ${step.id} whether it arrived`, move.at);
    case 'listen': {
      // A signal tells of a report. This is for one that was lost, and for a late outcome.
      const ageMs = now - Date.parse(ledger.entries.at(-1)?.at ?? '');
      const waitMs = Math.min(move.until - now, Math.max(firstRecheckMs(effect), ageMs));
      return { summary: `look for a report from ${step.id}`, inMs: within(waitMs) };
    }
    case 'review':
      return {
        summary: `look for a late outcome at ${step.id}, which needs review`,
        inMs: within(recheckInMs(effect, now)),
      };
  }
}

/** `queued`: its next call must go through the destination's own queue. */
export function stepResult(step: Step, { queued = false } = {}): StepResult {
  const now = step.delivery.deps.clock.now();
  const view = step.view(now);
  const plan = planOf(step, workingEffect(step.facts()), now, queued);
  return { view: abridge([view], MAX_VIEW_BYTES)[0] ?? view, plan };
}
