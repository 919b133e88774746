import { MemoryStore } from '../../apps/testkit/memory-store';
import { abridge, jsonBytes, MAX_MEMO_STEPS_BYTES } from '../../protocol/abridge';
import { parseCommand } from '../../protocol/command';
import { presentStatus } from '../../protocol/present';
import { snapshotSchema } from '../../protocol/snapshot';
import { isOpen } from '../../protocol/states';
import { statusSchema } from '../../protocol/status';
import { firstSnapshot } from '../../protocol/view';
import { intentKey } from '../../store/layout';
import { encodeRecord, readIntent } from '../../store/records';

const command = parseCommand({
  subject: 's',
  key: 'k',
  document: { template: 't', data: {} },
  deliveries: [{ destination: 'd' }],
});
const first = firstSnapshot(command, 0, 0);
const read = (step: object, more = {}) =>
  statusSchema.parse(
    presentStatus('id', snapshotSchema.parse({ ...first, ...more, steps: [{ ...first.steps[0], ...step }] })),
  );
const allowedBy = (step: object) =>
  read(step).steps[0].actions.flatMap(({ action, allowed }) => (allowed ? action : []));

test('states and reasons of a later release are passed on, and never count as settled', () => {
  const status = read(
    { state: 'held', reason: { code: 'constructor', detail: 'until noon' } },
    { state: 'scheduled' },
  );
  expect([status.state, isOpen(status.state)]).toEqual(['scheduled', true]);
  expect(status.steps[0]).toMatchObject({
    state: 'held',
    reason: 'A later release of Z29C gave the reason "constructor". (until noon)',
  });
});

test('an action is allowed only where the status says so', () => {
  expect(allowedBy({})).toEqual(['cancel']);
  expect(allowedBy({ permissions: { cancel: 'later', later: 'allowed' } })).toEqual([]);
});

test('the permissions that 0.2.0 stored by position are read', () => {
  const denials = [
    'no-doubt',
    '',
    'no-review',
    'no-review',
    'no-review',
    'not-blocked',
    '',
    'no-withdraw',
    'undelivered',
  ];
  const old = {
    permissions: undefined,
    denials,
    exactDenials: { withdraw: 'no-reference' },
    hold: 'approval',
  };
  expect(allowedBy(old)).toEqual(['retry-safely', 'cancel', 'approve']);
  expect(read(old).steps[0].actions.find(({ action }) => action === 'withdraw')!.reason).toContain(
    'no reference',
  );
});

describe('a stored command', () => {
  const stored = async (fields: object) => {
    const store = new MemoryStore();
    const intent = {
      v: 1,
      definition: 1,
      digest: '',
      recordedAt: '',
      keyExpiresAt: '',
      command: { ...command, ...fields },
    };
    await store.putIfAbsent(intentKey('delivery-00'), encodeRecord(intent));
    return readIntent(store, 'delivery-00');
  };

  test("opens although today's rules for input would refuse it", async () => {
    const key = 'k'.repeat(300);
    expect(() => parseCommand({ ...command, key })).toThrow('at most 255');
    expect((await stored({ key }))!.command.key).toBe(key);
  });

  test("stops a worker at a later release's field, which may hold the send back", () =>
    expect(stored({ holdUntil: '2999-01-01' })).rejects.toThrow('from a later release'));
});

test('the largest steps there can be fit a memo, with their states and permissions', () => {
  const wide = (length) => '語'.repeat(length);
  const name = 'n'.repeat(64);
  const at = first.recordedAt;
  const receipt = {
    via: 'manual',
    at,
    generation: 99,
    partial: true,
    reference: wide(1000),
    author: wide(255),
    contractVersion: wide(64),
    details: { all: wide(16_000) },
  };
  const effect = {
    state: 'outcome-unknown',
    since: at,
    nextAttemptAt: at,
    attempts: 9999,
    effectKey: 'e'.repeat(32),
    reason: { code: 'possible-duplicate', detail: wide(400) },
    receipt,
    duplicates: Array(30).fill(receipt),
  };
  const step: any = {
    ...first.steps[0],
    ...effect,
    id: name,
    destination: name,
    after: Array(19).fill(name),
    withdrawal: effect,
    withdrawalLimits: wide(300),
  };
  const steps = abridge(Array(20).fill(step), MAX_MEMO_STEPS_BYTES);
  expect(jsonBytes(steps)).toBeLessThanOrEqual(MAX_MEMO_STEPS_BYTES);
  for (const { state, permissions, duplicates, abridged } of steps)
    expect([state, permissions, Boolean(duplicates?.length), abridged]).toEqual([
      step.state,
      step.permissions,
      true,
      true,
    ]);
  expect(abridge(first.steps, MAX_MEMO_STEPS_BYTES)[0]).toBe(first.steps[0]);
});
