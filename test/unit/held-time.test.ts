import { computeHeldMs } from '../../protocol/held-time';

const START = Date.parse('2026-12-01T09:00:00Z');
const at = (seconds: number) => new Date(START + seconds * 1000).toISOString();
const did = (seconds: number, action: string, more = {}) => ({
  type: 'action',
  at: at(seconds),
  action: { action, author: 'Ben', ...more },
});
const schedule = (seconds: number, until: number) => did(seconds, 'schedule', { notBefore: at(until) });

// Each is recorded at 0, and sent at 100.
test.each([
  ['nothing', {}, [], 0],
  ['a schedule, and the skew that it waits out', { notBefore: at(60), clockSkewMs: 5000 }, [], 65],
  ['a time that had passed', { notBefore: at(-60) }, [], 0],
  ['an approval and a schedule at once', { approvedAt: [at(30)], notBefore: at(60) }, [], 60],
  ['a second approval, and one after the send', { approvedAt: [at(10), at(40), at(200)] }, [], 40],
  ['a pause', {}, [did(10, 'pause'), did(30, 'resume')], 20],
  ['a pause that came first', {}, [did(-10, 'pause'), did(30, 'resume')], 30],
  ['a pause that outlasts the approval', { approvedAt: [at(20)] }, [did(10, 'pause'), did(30, 'resume')], 30],
  ['a pause that was rejected', {}, [{ ...did(10, 'pause'), rejected: 'no' }], 0],
  ['a schedule that was brought forward', {}, [schedule(5, 9000), schedule(50, 0)], 45],
  ['a pause and a schedule after the send', {}, [did(110, 'pause'), schedule(120, 9000)], 0],
])('the time that is held by %s', (_, holds, log, seconds) => {
  const batch = log.length ? { log: log as any, member: { recordedAt: at(0) } } : undefined;
  const history = { from: START, until: START + 100_000, approvedAt: [], clockSkewMs: 0, batch };
  expect(computeHeldMs({ ...history, ...holds })).toBe(seconds * 1000);
});
