import { decide } from '../../protocol/rules/decide';
import { clearedByAbsence, openQuestions } from '../../protocol/rules/doubt';
import { duplicatesIn, readLedger } from '../../protocol/rules/ledger';

// Times are in seconds. A whole send takes 15: five of allowance, and the timeout of ten.
const iso = (seconds) => new Date(seconds * 1000).toISOString();
const NONE = { version: 'v', clockSkewMs: 0 };
const DEDUPE = { ...NONE, dedupeWindowMs: 100_000 };
const LOOKUP = { ...NONE, lookup: { settleMs: 20_000, provesAbsence: true, source: 's' } };
const BOTH = { ...DEDUPE, ...LOOKUP };

const route = (contract, more = {}) => ({
  endpoint: 'e',
  requestDigest: 'r',
  contract,
  retry: { attempts: 3, initialMs: 2000, maxMs: 60_000 },
  timeoutMs: 10_000,
  ...more,
});
const entry = (type, at, fields = {}) => ({ v: 1, type, at: iso(at), by: `attempt-${at}`, ...fields });
const claim = (at, contract, generation = 1) =>
  entry('claim', at, { generation, contract, endpoint: 'e', requestDigest: 'r', sendBy: iso(at + 5) });
const outcome = (at, position, status, more = {}) =>
  entry('outcome', at, { claim: position, outcome: { status, message: 'm', ...more } });
const miss = (at, kind = 'transient', more = {}) =>
  entry('miss', at, { generation: 1, failure: { kind, message: 'm', ...more } });
const finding = (at, status, clears = [], generation = 1) =>
  entry('finding', at, { generation, startedAt: iso(at), finding: { status }, clears });
const review = (at) => entry('review', at, { reason: { code: 'no-contract' } });
const did = (at, action, more = {}) =>
  entry('decision', at, { action: { key: 'k', author: 'a', action, ...more } });
const lost = (contract) => [claim(0, contract), outcome(1, 0, 'unknown')];
const lostThrice = (contract) => [
  ...lost(contract),
  claim(3, contract),
  outcome(4, 2, 'unknown'),
  claim(9, contract),
  outcome(10, 4, 'unknown'),
];
const repeated = [...lost(NONE), review(2), did(3, 'authorize-duplicate')];

const during = (outage, contract = NONE) => ({
  route: route(contract, {
    outage: { since: 0, failure: { kind: 'credentials' }, blocked: true, ...outage },
  }),
});
const givingUp = {
  route: route(NONE, { retry: { attempts: 3, initialMs: 2000, maxMs: 60_000, giveUpMs: 30_000 } }),
};

const termsOf = (given) => ({ gate: 'open', ...(given.version ? { route: route(given) } : given) });
const moveOf = (entries, given, now): any => decide(readLedger(entries), termsOf(given), now * 1000);

function summary(move, now) {
  const when = move.at > now * 1000 ? 'later' : 'now';
  if (move.do === 'send')
    return `${move.repeat ? 'repeat' : move.blocked ? `blocked (${move.blocked.code})` : 'send'} ${when}`;
  if (move.do === 'wait') return `wait (${move.reason.code})`;
  if (move.do === 'look-up') return `look up ${when}`;
  if (move.do === 'seal') return `seal ${move.state} (${move.reason.code})`;
  return move.do === 'review' ? `review (${move.reason.code})` : (move.state ?? move.do);
}

// biome-ignore format: one row to a line
test.each([
  ['1: accepted', [claim(0, NONE), outcome(1, 0, 'accepted')], NONE, 2, 'delivered'],
  ['1: found', [...lost(LOOKUP), finding(2, 'found')], LOOKUP, 3, 'delivered'],
  ['1: a manual receipt', [...lost(NONE), review(2), did(3, 'attach-receipt')], NONE, 4, 'delivered'],
  ['1: beats a cancellation', [claim(0, NONE), did(1, 'cancel'), outcome(2, 0, 'accepted')], NONE, 3, 'delivered'],
  ['1: beats a waiver', [claim(0, NONE), review(1), did(2, 'waive'), outcome(3, 0, 'accepted')], NONE, 4, 'delivered'],
  ['1: an earlier generation', [claim(0, NONE), review(1), did(2, 'authorize-duplicate'), outcome(3, 0, 'accepted')], NONE, 4, 'delivered'],
  ['2: a seal', [entry('seal', 0, { state: 'failed' })], NONE, 1, 'failed'],
  ['2: a waiver', [...lost(DEDUPE), review(2), did(3, 'waive')], DEDUPE, 4, 'waived'],
  ['2: cancelled', [miss(0), did(1, 'cancel')], NONE, 2, 'seal cancelled (cancelled)'],
  ['2: cancelled in doubt', [...lost(DEDUPE), did(2, 'cancel')], DEDUPE, 9, 'review (stopped-in-doubt)'],
  ['2: cancelled in doubt, with look-up', [...lost(BOTH), did(2, 'cancel')], BOTH, 9, 'look up now'],
  ['2: cancelled, an earlier generation in doubt', [...repeated, did(4, 'cancel')], NONE, 5, 'review (stopped-in-doubt)'],
  ['2: the deadline', [], { route: route(NONE), deadline: 5000 }, 5, 'seal failed (deadline)'],
  ['2: the deadline, in doubt', lost(DEDUPE), { route: route(DEDUPE), deadline: 5000 }, 5, 'review (stopped-in-doubt)'],
  ['2: an earlier step failed', [], { route: route(NONE), gate: 'skip' }, 0, 'seal skipped (dependency)'],
  ['an earlier step is open', [], { route: route(NONE), gate: 'held' }, 0, 'hold'],
  ['a long Retry-After', [miss(0, 'transient', { retryAfterMs: 3e11 })], NONE, 1, 'blocked (unavailable) later'],
  ['a Retry-After holds for a day at most', [miss(0, 'transient', { retryAfterMs: 3e11 })], NONE, 86_400, 'send now'],
  ['resume overrides a Retry-After', [miss(0, 'transient', { retryAfterMs: 3e11 }), did(1, 'resume')], NONE, 2, 'send now'],
  ['a try that a wrong clock dated tomorrow', [miss(86_400, 'transient', { retryAfterMs: 5000 })], NONE, 1, 'send now'],
  ['a claim dated tomorrow has no known window', [claim(86_400, DEDUPE), outcome(86_401, 0, 'unknown')], DEDUPE, 1, 'review (window-expired)'],
  ['nor when tomorrow has come', [claim(86_400, DEDUPE), outcome(1, 0, 'unknown')], DEDUPE, 86_410, 'review (window-expired)'],
  ['no look-up waits for an outcome dated tomorrow', [claim(0, LOOKUP), outcome(86_400, 0, 'unknown'), finding(2, 'absent')], LOOKUP, 3, 'review (not-found)'],
  ['an outage', [], during({}), 1, 'wait (credentials)'],
  ['a short outage blocks nothing', [], during({ failure: { kind: 'transient' }, blocked: false }), 1, 'wait (backoff)'],
  ['the probe of an outage', [], during({ mayProbe: true }), 1, 'blocked (credentials) now'],
  ['an outage does not hold a repeat in its window', lost(DEDUPE), during({}, DEDUPE), 5, 'repeat now'],
  ['blocked, and the destination is back', [miss(0, 'credentials')], { route: route(NONE, { recoveredAt: 2000 }) }, 3, 'blocked (credentials) now'],
  ['blocked for less than giveUpAfter', [miss(0, 'credentials')], givingUp, 29, 'blocked (credentials) later'],
  ['blocked for giveUpAfter', [miss(0, 'credentials')], givingUp, 30, 'seal failed (deadline)'],
  ['no giving up while an earlier generation is in doubt', [...repeated, miss(4, 'credentials')], givingUp, 99, 'blocked (credentials) now'],
  ['a removed destination', [miss(0)], {}, 1, 'wait (destination-removed)'],
  ['a removed destination, in doubt', lost(BOTH), {}, 2, 'review (config-changed)'],
  ['3: a first send', [], NONE, 0, 'send now'],
  ['3: backoff', [miss(0)], NONE, 0.9, 'send later'],
  ['3: backoff is over', [miss(0)], NONE, 2, 'send now'],
  ['3: Retry-After', [miss(0, 'transient', { retryAfterMs: 290_000 })], NONE, 289, 'send later'],
  ['3: Retry-After outlasts a resume', [miss(0, 'credentials', { retryAfterMs: 9000 }), did(1, 'resume')], NONE, 2, 'send later'],
  ['3: bad credentials', [miss(0, 'credentials')], NONE, 59, 'blocked (credentials) later'],
  ['3: a spent budget', [miss(0), miss(2), miss(6)], NONE, 65, 'blocked (unavailable) later'],
  ['3: blocked still sends', [miss(0), miss(2), miss(6)], NONE, 81, 'blocked (unavailable) now'],
  ['3: resumed', [miss(0), miss(2), miss(6), did(7, 'resume')], NONE, 7, 'send now'],
  ['3: a refusal', [claim(0, NONE), outcome(1, 0, 'no-effect', { kind: 'refused' })], NONE, 1, 'seal failed (refused)'],
  ['3: a refused repeat', [...repeated, claim(4, NONE, 2), outcome(5, 4, 'no-effect', { kind: 'refused' })], NONE, 6, 'review (repeat-refused)'],
  ['3: an authorised duplicate', repeated, NONE, 4, 'send now'],
  ['3: is good for one effect', [...repeated, claim(4, NONE, 2)], NONE, 99, 'review (no-contract)'],
  ['3: a changed config, nothing in doubt', [claim(0, NONE), outcome(1, 0, 'no-effect', { kind: 'transient' })], { route: route(NONE, { endpoint: 'x' }) }, 9, 'send now'],
  ['3: absence proved', [...lost(LOOKUP), finding(21, 'absent', [0])], LOOKUP, 21, 'send now'],
  ['3: absence proved in review', [...lost(LOOKUP), review(2), finding(21, 'absent', [0])], LOOKUP, 22, 'review (safe-to-retry)'],
  ['4: a lost reply', lost(DEDUPE), DEDUPE, 3, 'repeat now'],
  ['4: a dead worker', [claim(0, DEDUPE)], DEDUPE, 12, 'repeat now'],
  ['4: the last moment', lost(DEDUPE), DEDUPE, 85, 'repeat now'],
  ['4: a whole send no longer fits', lost(DEDUPE), DEDUPE, 85.001, 'review (window-expired)'],
  ['4: clock skew', lost(DEDUPE), { ...DEDUPE, clockSkewMs: 10_000 }, 76, 'review (window-expired)'],
  ['4: counted from the first claim', [claim(0, DEDUPE), outcome(1, 0, 'no-effect', { kind: 'transient' }), claim(80, DEDUPE)], DEDUPE, 90, 'review (window-expired)'],
  ['4: Retry-After past the window', [claim(0, DEDUPE), outcome(1, 0, 'unknown', { retryAfterMs: 90_000 })], DEDUPE, 2, 'review (window-expired)'],
  ['4: a spent budget', lostThrice(DEDUPE), DEDUPE, 20, 'review (budget-spent)'],
  ['4: clearing some claims renews no budget', [...lostThrice(BOTH), finding(25, 'absent', [0, 2])], BOTH, 26, 'look up later'],
  ['4: clearing all of them does', [...lostThrice(BOTH), finding(30, 'absent', [0, 2, 4]), claim(40, BOTH)], BOTH, 80, 'repeat now'],
  ['4: an outage before the doubt', [miss(0), miss(2), miss(6), claim(70, DEDUPE)], DEDUPE, 80, 'repeat now'],
  ['4: a refusal does not end the doubt', [...lost(DEDUPE), claim(3, DEDUPE), outcome(4, 2, 'no-effect', { kind: 'refused' })], DEDUPE, 9, 'repeat now'],
  ['4: not after a review', [...lost(DEDUPE), review(2)], DEDUPE, 9, 'review (safe-to-retry)'],
  ['4: retry-safely', [...lostThrice(DEDUPE), review(11), did(12, 'retry-safely')], DEDUPE, 12, 'repeat now'],
  ["4: today's contract is stronger", lost(NONE), BOTH, 3, 'review (no-contract)'],
  ["4: today's contract is weaker", lost(BOTH), NONE, 3, 'review (no-contract)'],
  ['4: another endpoint', lost(BOTH), { route: route(BOTH, { endpoint: 'x' }) }, 3, 'review (config-changed)'],
  ['4: another request', lost(DEDUPE), { route: route(DEDUPE, { requestDigest: 'x' }) }, 3, 'review (config-changed)'],
  ['5: the first look-up', lost(LOOKUP), LOOKUP, 1, 'look up now'],
  ['5: after the replays', lostThrice(BOTH), BOTH, 11, 'look up now'],
  ['5: one more, once settled', [...lost(LOOKUP), finding(2, 'absent')], LOOKUP, 20, 'look up later'],
  ['5: check-status', [...lost(LOOKUP), finding(21, 'cannot-tell'), review(22), did(23, 'check-status')], LOOKUP, 23, 'look up now'],
  ['6: both look-ups done', [...lost(LOOKUP), finding(2, 'absent'), finding(21, 'cannot-tell')], LOOKUP, 22, 'review (lookup-failed)'],
  ['6: no contract', lost(NONE), NONE, 1, 'review (no-contract)'],
] as any[])('row %s', (_, entries, terms, now, expected) => {
  expect(summary(moveOf(entries, terms, now), now)).toBe(expected);
});

test('backoff doubles up to its limit, and its jitter differs between attempts', () => {
  const waits = (tries) =>
    Array.from({ length: 50 }, (_, n) => {
      const entries = Array.from({ length: tries }, () => ({ ...miss(0), by: `attempt-${n}` }));
      return moveOf(
        entries,
        { route: route(NONE, { retry: { attempts: 99, initialMs: 2000, maxMs: 60_000 } }) },
        0,
      ).at;
    });
  for (const [tries, most] of [
    [1, 2000],
    [3, 8000],
    [20, 60_000],
  ]) {
    expect(Math.min(...waits(tries))).toBeGreaterThanOrEqual(most / 2);
    expect(Math.max(...waits(tries))).toBeLessThanOrEqual(most);
    expect(new Set(waits(tries)).size).toBeGreaterThan(25);
  }
});

// biome-ignore format: one row to a line
test.each([
  ['once the outcome has settled', lost(LOOKUP), LOOKUP, 21, [0]],
  ['not before', lost(LOOKUP), LOOKUP, 20.999, []],
  ['not within the clock skew', lost(LOOKUP), { ...LOOKUP, clockSkewMs: 5000 }, 25, []],
  ['never without an outcome', [claim(0, LOOKUP)], LOOKUP, 9999, []],
  ['not if the contract says it proves nothing', lost(LOOKUP), { ...NONE, lookup: { ...LOOKUP.lookup, provesAbsence: false } }, 99, []],
  ['not if the question goes elsewhere now', lost(LOOKUP), { ...NONE, lookup: { ...LOOKUP.lookup, source: 'x' } }, 99, []],
] as any[])('absence clears a claim: %s', (_, entries, contract, startedAt, cleared) => {
  const [question] = openQuestions(readLedger(entries), route(contract));
  expect(clearedByAbsence(question, startedAt * 1000)).toEqual(cleared);
});

test('a replay is one effect, and two references under one key are two', () => {
  const answers = (second) =>
    readLedger([
      claim(0, DEDUPE),
      claim(12, DEDUPE),
      outcome(13, 1, 'accepted', { reference: 'A' }),
      outcome(14, 0, 'accepted', { reference: second }),
    ] as any);
  expect(duplicatesIn(answers('A'))).toEqual([]);
  expect(duplicatesIn(answers('B'))).toMatchObject([{ reference: 'B' }]);
});
