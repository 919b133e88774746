import { findAttention } from '../../protocol/attention';
import { overallState } from '../../protocol/states';
import { deliverySummary } from '../../protocol/words/summary';

const at = (hour: number) => new Date(hour * 3_600_000).toISOString();
const bounce = (hour: number, recipient = 'ana@example.com') => ({
  status: 'bounced',
  recipient,
  detail: '550 5.1.1',
  at: at(hour),
});
const SENT = { state: 'delivered', receipt: { at: at(1) } };
const BOUNCED = { ...SENT, state: 'bounced', reports: [bounce(2)] };
const TWICE = { ...SENT, state: 'duplicated', duplicates: [{}] };
const KEPT = { ...SENT, withdrawal: { state: 'failed' } };
const refused = (reply: string) => ({
  ...SENT,
  receipt: { at: at(1), partial: true, details: { refused: [{ address: 'ana@example.com', reply }] } },
});
const skipped = (...after: string[]) => ({ state: 'skipped', after });

function delivery(byId: object, hour = 0): any {
  const steps = Object.entries(byId).map(([id, step]) => ({
    id,
    destination: id,
    since: at(hour + 1),
    ...(typeof step === 'string' ? { state: step } : step),
  }));
  const state = overallState({ steps, artifact: {} });
  return { workflowId: `at-${hour}`, digest: 'd', recordedAt: at(hour), steps, state };
}
function work(status, relatives: any[] = []) {
  const attention = findAttention(status, relatives);
  return attention ? `${attention.next} ${attention.steps}` : 'none';
}

test.each([
  [{ mail: SENT, archive: 'sending' }, 'none'],
  [{ mail: BOUNCED, archive: SENT }, 'fix-address mail'],
  [{ mail: refused('550 5.1.1') }, 'fix-address mail'],
  [{ mail: refused('450 4.7.1 Greylisted') }, 'send-again mail'],
  [{ mail: { ...BOUNCED, reports: [{ ...bounce(2), detail: '550 5.1.8' }] } }, 'send-again mail'],
  [{ mail: { ...BOUNCED, reports: [{ ...bounce(2), detail: '550 No' }] } }, 'send-again mail'],
  [
    { mail: { ...SENT, reports: [{ ...bounce(2), recipient: undefined, unclear: true }] } },
    'check-bounce mail',
  ],
  [{ mail: { ...SENT, leads: [bounce(2)] } }, 'check-bounce mail'],
  [{ mail: { ...SENT, reports: [{ status: 'complained', at: at(2) }] } }, 'ask-recipient mail'],
  [{ mail: 'failed', archive: skipped('mail') }, 'correct mail,archive'],
  [{ mail: 'cancelled', archive: skipped('mail'), post: skipped('archive') }, 'none'],
  [{ mail: 'waived', archive: skipped('mail') }, 'none'],
  [{ mail: 'waived', post: 'failed', archive: skipped('mail', 'post') }, 'correct post,archive'],
  [{ mail: TWICE }, 'remove-copy mail'],
  [{ mail: { ...TWICE, withdrawal: { state: 'delivered' } } }, 'remove-copy mail'],
  [{ mail: KEPT }, 'remove-copy mail'],
  [{ mail: { ...SENT, withdrawal: { state: 'waived' } } }, 'none'],
  [{ mail: { ...BOUNCED, state: 'withdrawn', withdrawal: { state: 'delivered' } } }, 'none'],
  [{ mail: { ...BOUNCED, dismissed: true } }, 'none'],
  [{ mail: { ...BOUNCED, dismissed: true, withdrawal: { state: 'outcome-unknown' } } }, 'review mail'],
  [{ mail: BOUNCED, archive: 'blocked' }, 'resume mail,archive'],
])('%j leaves to do: %s', (steps, expected) => {
  expect(work(delivery(steps))).toBe(expected);
});

test.each([
  [{ mail: BOUNCED, archive: SENT }, { mail: SENT }, 'none'],
  [{ mail: BOUNCED }, { mail: BOUNCED }, 'none'],
  [{ mail: BOUNCED }, { mail: 'outcome-unknown' }, 'none'],
  [{ mail: BOUNCED }, { mail: 'blocked' }, 'none'],
  [{ mail: BOUNCED }, { mail: 'waiting' }, 'await-correction mail'],
  [{ mail: BOUNCED }, { mail: 'cancelled' }, 'fix-address mail'],
  [{ mail: BOUNCED }, { post: SENT }, 'none'],
  [{ mail: BOUNCED, archive: SENT }, { archive: SENT }, 'fix-address mail'],
  [{ mail: BOUNCED, archive: 'failed' }, { mail: SENT }, 'correct archive'],
  [{ mail: BOUNCED, archive: 'failed' }, { again: { ...SENT, destination: 'mail' } }, 'correct archive'],
  [{ mail: BOUNCED, archive: 'failed' }, { post: SENT }, 'fix-address mail,archive'],
  [{ mail: 'failed', archive: skipped('mail') }, { mail: SENT }, 'correct archive'],
  [{ mail: BOUNCED, copy: { ...BOUNCED, destination: 'mail' } }, { mail: SENT }, 'fix-address copy'],
  [{ mail: 'outcome-unknown', archive: 'blocked' }, { mail: SENT, archive: SENT }, 'review mail,archive'],
  [{ mail: KEPT }, { mail: SENT }, 'remove-copy mail'],
  [{ mail: { ...BOUNCED, reports: [bounce(9)] } }, { mail: SENT }, 'none'],
  [{ mail: { ...BOUNCED, leads: [bounce(2)], reports: [bounce(9)] } }, { mail: SENT }, 'none'],
  [
    { mail: { ...BOUNCED, reports: [bounce(2), bounce(9, 'ben@example.com')] } },
    { mail: SENT },
    'fix-address mail',
  ],
])('%j, corrected by %j, leaves to do: %s', (steps, correction, expected) => {
  expect(work(delivery(steps), [{ status: delivery(correction, 5), isCorrection: true }])).toBe(expected);
});

test('a second correction of the same original replaces the first only if it was made after that had failed', () => {
  const second = (hour: number) => [{ status: delivery({ mail: SENT }, hour), isCorrection: false }];
  expect([1, 5].map((hour) => work(delivery({ mail: BOUNCED }), second(hour)))).toEqual([
    'fix-address mail',
    'none',
  ]);
});

test('a delivery whose withdrawal was refused does not read as delivered', () => {
  expect(deliverySummary(delivery({ mail: SENT, archive: KEPT })).label).toBe('Withdrawal failed');
});
