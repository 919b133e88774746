import { MemoryStore } from '../../apps/testkit/memory-store';
import { loadDelivery } from '../../delivery/load';
import { overallState } from '../../protocol/states';
import { upgradeSnapshot } from '../../protocol/stored/snapshots';
import { CLAIM, deliveryFiles, outcome } from '../support/exports';

const report = (status, recipient?, more = {}) => ({
  v: 2,
  type: 'report',
  generation: 1,
  report: { status, recipient, ...more },
});
const TWO = { to: 'Ana <ana@example.com>', cc: ['ben@example.com'] };
const REFUSED = { partial: true, details: { refused: [{ address: 'ben@example.com', reply: '550' }] } };

async function load(params, journal) {
  const store = new MemoryStore();
  const { workflowId, files } = deliveryFiles('key', { params, journal });
  for (const [key, bytes] of files) await store.putIfAbsent(key, bytes);
  return (await loadDelivery({ store, destinations: { get: async () => undefined } }, workflowId)) as any;
}

test.each([
  ['its one recipient', { to: 'ana@example.com' }, {}, [report('bounced', 'ana@example.com')], 'bounced'],
  [
    'an address that the server spells otherwise',
    { to: 'ana@bücher.example' },
    {},
    [report('bounced', 'ana@xn--bcher-kva.example')],
    'bounced',
  ],
  ['one of two', TWO, {}, [report('bounced', 'ana@example.com')], 'partly-delivered'],
  [
    'one of two, twice',
    TWO,
    {},
    [report('bounced', 'ana@example.com'), report('bounced', 'ANA@example.com')],
    'partly-delivered',
  ],
  ['both', TWO, {}, [report('bounced', 'ana@example.com'), report('bounced', 'ben@example.com')], 'bounced'],
  ['the only one that the relay took', TWO, REFUSED, [report('bounced', 'ana@example.com')], 'bounced'],
  ['nobody in particular', { to: 'ana@example.com' }, {}, [report('bounced')], 'bounced'],
  ['nobody in particular, of two', TWO, {}, [report('bounced')], 'partly-delivered'],
  [
    'the one that the relay refused',
    TWO,
    REFUSED,
    [report('bounced', 'ben@example.com')],
    'partly-delivered',
  ],
  [
    'nobody in particular, while one has it',
    TWO,
    {},
    [report('bounced'), report('delivered', 'ana@example.com')],
    'partly-delivered',
  ],
  [
    'someone, by a report that may be forged',
    TWO,
    {},
    [report('bounced', undefined, { lead: true })],
    'delivered',
  ],
])('a mail that bounces for %s', async (_, params, proof, reports, state) => {
  const { snapshot, command } = await load(params, [CLAIM, outcome(proof), ...reports]);
  expect([snapshot.state, snapshot.steps[0].state]).toEqual([
    state,
    state === 'bounced' ? state : 'delivered',
  ]);

  const { permissions, partial, ...step } = snapshot.steps[0];
  const asReleased = {
    ...snapshot,
    state: 'delivered',
    steps: [{ ...step, state: 'delivered', denials: [] }],
  };
  expect(upgradeSnapshot(asReleased, command).state).toBe(state);
});

test('a bounce of one copy leaves the other', async () => {
  const second = [{ ...CLAIM, generation: 2 }, outcome({ reference: 'b' }, 2)];
  const { snapshot } = await load({ to: 'a@example.com' }, [
    CLAIM,
    outcome({ reference: 'a' }),
    ...second,
    report('bounced'),
  ]);
  expect(snapshot.state).toBe('duplicated');
});

test.each([
  ['delivered delivered', 'delivered'],
  ['delivered duplicated', 'duplicated'],
  ['delivered bounced', 'partly-delivered'],
  ['duplicated failed', 'partly-delivered'],
  ['bounced failed', 'bounced'],
  ['bounced skipped', 'bounced'],
  ['bounced waived', 'unresolved'],
  ['bounced outcome-unknown', 'needs-review'],
  ['withdrawn bounced', 'withdrawn'],
  ['failed cancelled', 'failed'],
  ['cancelled skipped', 'cancelled'],
])('steps that are %s make a delivery %s', (states, state) =>
  expect(overallState({ steps: states.split(' ').map((each: any) => ({ state: each })) })).toBe(state),
);
