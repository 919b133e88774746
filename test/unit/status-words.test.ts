import { statusText } from '../../apps/cli/status-text';
import { parseCommand } from '../../protocol/command';
import { tally } from '../../protocol/figures';
import { effectKeyOf, withdrawalKeyOf, workflowIdOf } from '../../protocol/identity';
import { presentStatus } from '../../protocol/present';
import { firstSnapshot } from '../../protocol/view';
import { deliverySummary } from '../../protocol/words/summary';

const ID = workflowIdOf('acme', 'inv-1');
const AT = '2026-12-01T10:00:00.000Z';
const key = (generation: number) => effectKeyOf(ID, 'mail', generation);
const receipt = (more = {}) => ({ via: 'response', contractVersion: '1', at: AT, generation: 1, ...more });

function statusWith(state: string, step: object, more = {}) {
  const document = { template: 'letter', data: {} };
  const command = { subject: 'acme', key: 'inv-1', document, deliveries: [{ destination: 'mail' }], ...more };
  const first = firstSnapshot(parseCommand(command), Date.parse(AT) - 1000, 0);
  return presentStatus(ID, { ...first, state, steps: [{ ...first.steps[0], attempts: 1, ...step }] } as any);
}

test.each(['\n', '\r', '\u0085', '\u2028'])('no value starts a line of a status with %j', (end) => {
  const forged = `x${end}  other: delivered, 1 attempt`;
  const signed = receipt({
    reference: forged,
    author: forged,
    contractVersion: forged,
    details: { [forged]: forged },
  });
  const text = statusText(
    statusWith('delivered', {
      state: 'delivered',
      receipt: signed,
      duplicates: [signed],
      withdrawalLimits: forged,
      reason: { code: 'duplicates', detail: forged },
    }),
  );
  expect(text).toContain('other: delivered');
  expect(text.split(/[\n\r\u0085\u2028]/).filter((line) => /^\s*other/.test(line))).toEqual([]);
});

test('a status names each refused recipient with its reply, and says when details were left out', () => {
  const details = { refused: [{ address: 'bo@example.com', reply: '550 No such user' }] };
  const step = { state: 'delivered', receipt: receipt({ partial: true, details }), abridged: true };
  const text = statusText(statusWith('partly-delivered', step));
  expect(text).toContain('refused: bo@example.com: 550 No such user');
  expect(text).toContain(`The evidence has them all. See: z29c evidence ${ID}`);
});

test('a second review that 0.1.0 wrote names both keys, for a send and for a second withdrawal', () => {
  const review = { state: 'outcome-unknown', since: AT, attempts: 2 };
  expect(statusWith('needs-review', { ...review, effectKey: key(2) }).steps[0].keysInDoubt).toEqual([
    key(1),
    key(2),
  ]);

  const keys = [1, 2].map((generation) => withdrawalKeyOf(ID, 'mail', 2, generation));
  const withdrawal = { ...review, effectKey: keys[1] };
  const [step] = statusWith('needs-review', { state: 'delivered', receipt: receipt(), withdrawal }).steps;
  expect([step.keysInDoubt, step.withdrawal?.keysInDoubt]).toEqual([undefined, keys]);
});

test("a later release's state, reason and source of a receipt are shown as they are spelt", () => {
  const status = statusWith('held', {
    state: 'bounced',
    reason: { code: 'full' },
    receipt: receipt({ via: 'report' }),
  });
  expect(deliverySummary(status)).toEqual({ kind: 'held', label: 'held', text: 'It arrived.' });
  expect(statusText(status)).toMatch(/mail: bounced, 1 attempt\n.*Receipt: by report.*\n.*the reason "full"/);
});

test.each([
  ['an hour in an outbox', '2026-12-01T09:00:00Z', 3_600_000],
  ["a sender's clock that is ahead", '2026-12-01T11:00:00Z', 1000],
])('the time to a receipt, with %s', (_, confirmedAt, medianMs) => {
  const status = statusWith('delivered', { state: 'delivered', receipt: receipt() }, { confirmedAt });
  expect(tally([status]).timeToReceipt).toMatchObject({ medianMs });
});
