import { MemoryStore } from '../../apps/testkit/memory-store';
import { listMilestones } from '../../apps/web/delivery/list-milestones';
import { loadStatus } from '../../delivery/load';
import { readEvidence } from '../../store/evidence';
import { entryKey, journalStem } from '../../store/layout';
import { encodeRecord } from '../../store/records';
import { AT, CLAIM, deliveryFiles, outcome } from '../support/exports';

const minute = (count: number) => new Date(Date.parse(AT) + count * 60_000).toISOString();
const ended = (status, more = {}) => ({
  type: 'outcome',
  claim: 0,
  outcome: { status, message: 'm', ...more },
});
const REFUSED = ended('no-effect', { kind: 'refused' });
const BAD_PASSWORD = ended('no-effect', { kind: 'credentials' });
const LOST = [CLAIM, ended('unknown'), { type: 'review', reason: { code: 'no-contract' } }];
const SENT = [CLAIM, outcome({ reference: 'one' })];
const seal = (state, code) => ({ type: 'seal', state, reason: { code } });
const did = (action, more = {}) => ({
  type: 'decision',
  action: { key: action, action, author: 'Ana', ...more },
});
const report = (status, recipient) => ({
  v: 2,
  type: 'report',
  generation: 1,
  report: { status, recipient },
});
const ABSENT = { type: 'finding', generation: 1, startedAt: AT, finding: { status: 'absent' }, clears: [0] };
const CANCELLED = [did('cancel'), seal('cancelled', 'cancelled')];

/** The last two milestones, each with its minute. Entry n is written at minute n + 1, and a withdrawal's at n + 21. */
async function lastTwo(journal: object[], withdrawal: object[] = []) {
  const store = new MemoryStore();
  const { workflowId, files } = deliveryFiles('key', {
    params: { to: ['ana@example.com', 'ben@example.com'] },
    journal: journal.map((entry, position) => ({ ...entry, at: minute(position + 1) })),
  });
  for (const [position, entry] of withdrawal.entries())
    files.set(
      entryKey(journalStem(workflowId, 'mail', 1), position),
      encodeRecord({ v: 1, by: 'w', ...entry, at: minute(position + 21) }),
    );
  for (const [key, bytes] of files) await store.putIfAbsent(key, bytes);
  const status = await loadStatus({ store, destinations: { get: async () => undefined } }, workflowId);
  const { steps } = (await readEvidence(store, workflowId))!;
  const [milestones] = listMilestones(status!, new Map([['mail', steps[0].journal]]));
  return milestones
    .slice(2)
    .map(({ look, at }) => (at ? `${look.label} ${(Date.parse(at) - Date.parse(AT)) / 60_000}` : look.label))
    .join(', ');
}

// biome-ignore format: a table
test.each([
  ['a delivery', SENT, 'First sent 1, Delivered 2'],
  ['a later report of delivery', [...SENT, report('delivered', 'ana@example.com')], 'First sent 1, Delivered 2'],
  ['a bounce for one', [...SENT, report('bounced', 'ana@example.com'), report('delivered', 'ben@example.com')], 'First sent 1, Partly delivered 3'],
  ['a bounce for all', [...SENT, report('bounced', 'ana@example.com'), report('bounced', 'ben@example.com')], 'First sent 1, Bounced 4'],
  ['a refusal', [CLAIM, REFUSED, seal('failed', 'refused')], 'Nothing sent, Failed 3'],
  ['a bad password', [CLAIM, BAD_PASSWORD], 'Blocked, Settled'],
  ['a mended password', [CLAIM, BAD_PASSWORD, CLAIM, outcome({}, 2)], 'First sent 3, Delivered 4'],
  ['a cancellation', [CLAIM, BAD_PASSWORD, ...CANCELLED], 'Nothing sent, Cancelled 4'],
  ['a cancellation once absence is proved', [CLAIM, ended('unknown'), ABSENT, ...CANCELLED], 'Nothing sent, Cancelled 5'],
  ['a cancellation during the send', [CLAIM, did('cancel')], 'First sent 1, Stopping'],
  ['a cancellation that came too late', [CLAIM, did('cancel'), outcome({})], 'First sent 1, Delivered 3'],
  ['a waiver', [...LOST, did('waive', { stepRevision: 4, residualRisk: 'r', dependants: 'skip' })], 'First sent 1, Unresolved 4'],
  ['a duplicate', [...SENT, did('link-duplicate', { reference: 'two', evidence: 'e' })], 'First sent 1, Delivered more than once 3'],
])('the milestones after %s', async (_, journal, expected) => {
  expect(await lastTwo(journal)).toBe(expected);
});

test.each([
  ['accepted', [CLAIM, outcome({}, 1)], 'Withdrawn 23'],
  ['refused', [CLAIM, { ...REFUSED, claim: 1 }, seal('failed', 'refused')], 'Withdrawal failed 24'],
  ['cancelled', CANCELLED, 'Delivered 2'],
])('the milestones after a withdrawal that was %s', async (_, entries, expected) => {
  expect(await lastTwo(SENT, [did('withdraw'), ...entries])).toBe(`First sent 1, ${expected}`);
});
