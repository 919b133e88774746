import { eventually, gate } from '../support/waiting';
import { statesOf, useWorld } from '../support/world';

const world = useWorld();

const step = (id, destination, after?, fault?) => ({
  id,
  destination,
  after,
  ...(fault && { params: { fault } }),
});
const counts = ({ workflowId, steps }) => steps.map(({ id }) => world.effects(workflowId, id).length);

test.concurrent('steps run side by side unless "after" orders them', async () => {
  const command = world.command([
    step('last', 'opaque', ['slow', 'free']),
    step('slow', 'keyed'),
    step('free', 'lookup'),
  ]);
  const reply = gate();
  world.fault(command, 'slow', { after: reply.pass });
  const workflowId = await world.submit(command);
  await reply.reached;
  const midway = await world.wait(workflowId, (status) => statesOf(status).free === 'delivered');
  expect(statesOf(midway)).toEqual({ last: 'waiting', slow: 'sending', free: 'delivered' });
  expect(counts(midway)).toEqual([0, 1, 1]);
  reply.open();
  expect(counts(await world.wait(workflowId, 'delivered'))).toEqual([1, 1, 1]);
});

test.concurrent.each([
  ['attach-receipt', {}, 'delivered', 'delivered', 1],
  ['waive', {}, 'unresolved', 'skipped', 0],
  ['waive', { dependants: 'run' }, 'unresolved', 'delivered', 1],
])(
  'an unknown step holds only its dependants, until %s %j',
  async (action, fields, state, dependant, effects) => {
    const steps = [
      step('a', 'opaque', [], 'lose-reply'),
      step('b', 'keyed', ['a']),
      step('c', 'keyed', ['b']),
      step('d', 'keyed'),
    ];
    const status = await world.deliver(world.command(steps));
    expect(statesOf(status)).toEqual({ a: 'outcome-unknown', b: 'waiting', c: 'waiting', d: 'delivered' });
    expect(await world.act(status, action, fields)).toMatchObject({
      status: 'rejected',
      reason: expect.stringContaining('step: is required'),
    });
    expect(await world.act(status, action, { step: 'a', ...fields })).toEqual({ status: 'applied' });
    const settled = await world.wait(status.workflowId, state);
    expect(statesOf(settled)).toMatchObject({ b: dependant, c: dependant });
    expect(counts(settled)).toEqual([1, effects, effects, 1]);
  },
);

test.concurrent('a blocked step holds only its dependants, and a refused one skips them', async () => {
  const steps = [
    step('a', 'opaque', [], '401*'),
    step('b', 'keyed', ['a']),
    step('c', 'opaque', [], '400'),
    step('d', 'keyed', ['c']),
    step('e', 'keyed'),
  ];
  const expected = { a: 'blocked', b: 'waiting', c: 'failed', d: 'skipped', e: 'delivered' };
  const workflowId = await world.submit(world.command(steps));
  const status = await world.wait(
    workflowId,
    (seen) => JSON.stringify(statesOf(seen)) === JSON.stringify(expected),
  );
  expect([status.state, counts(status)]).toEqual(['blocked', [0, 0, 0, 0, 1]]);
  await world.act(status, 'cancel');
  expect(statesOf(await world.wait(workflowId, 'partly-delivered'))).toMatchObject({
    a: 'cancelled',
    b: 'cancelled',
  });
});

describe.each([
  ['the cancel action', (status) => world.act(status, 'cancel')],
  ["Temporal's Cancel", ({ workflowId }) => world.handle(workflowId).cancel()],
])('%s', (_, cancel) => {
  const cancelled = (workflowId, id) =>
    eventually(async () => (await world.journal(workflowId, id)).some(({ type }) => type === 'decision'));

  test.concurrent('before any effect prevents the delivery', async () => {
    const command = world.command('opaque');
    world.fault(command, 'opaque', {
      commit: false,
      reply: { status: 429, headers: { 'retry-after': '3600' } },
    });
    const status = await world.wait(
      await world.submit(command),
      ({ steps }) => steps[0].reasonCode === 'backoff',
    );
    await cancel(status);
    expect(await world.handle(status.workflowId).result()).toMatchObject({
      state: 'cancelled',
      steps: [{ state: 'cancelled' }],
    });
    expect(counts(status)).toEqual([0]);
  });

  test.concurrent.each([
    ['answers', undefined, 'partly-delivered', 'delivered', 'too-late-to-cancel'],
    ['loses its reply', 'lose', 'needs-review', 'outcome-unknown', 'stopped-in-doubt'],
  ])(
    'while the destination holds its reply and then %s, is never "cancelled"',
    async (_, reply, state, stepState, reasonCode) => {
      const command = world.command([step('a', 'keyed'), step('b', 'keyed', ['a'])]);
      const held = gate();
      world.fault(command, 'a', { after: held.pass, reply } as any);
      const workflowId = await world.submit(command);
      await held.reached;
      await cancel(await world.client.status(workflowId));
      await cancelled(workflowId, 'a');
      held.open();

      const status = await world.wait(workflowId, state);
      expect(status.steps).toMatchObject([{ state: stepState, reasonCode }, { state: 'cancelled' }]);
      expect(counts(status)).toEqual([1, 0]);
      expect(world.requests(workflowId, 'a')).toHaveLength(1);
    },
  );

  test.concurrent('during doubt stops later steps and keeps the review open', async () => {
    const { workflowId } = await world.deliver(
      world.command([step('a', 'opaque', [], 'lose-reply'), step('b', 'keyed', ['a'])]),
    );
    await cancel(await world.client.status(workflowId));
    const status = await world.wait(workflowId, (seen) => statesOf(seen).b === 'cancelled');
    expect([status.state, statesOf(status).a]).toEqual(['needs-review', 'outcome-unknown']);
    expect(await world.act(status, 'authorize-duplicate', { step: 'a' })).toMatchObject({
      status: 'rejected',
    });
    expect(await world.act(status, 'attach-receipt', { step: 'a' })).toEqual({ status: 'applied' });
    expect(counts(await world.wait(workflowId, 'partly-delivered'))).toEqual([1, 0]);
  });
});

test.concurrent("a cancellation's verdict says what it stopped and what it could not", async () => {
  const steps = [
    step('done', 'keyed'),
    step('doubt', 'opaque', [], 'lose-reply'),
    step('later', 'keyed', ['doubt']),
  ];
  const command = world.command(steps);
  const status = await world.deliver(command);
  // The delivery's key and its cancellation's are independent.
  expect(await world.act(status, 'cancel', { key: command.key })).toEqual({
    status: 'applied',
    reason:
      'done was already delivered. doubt may have arrived: nothing more is sent, and it stays open until that is known. later was stopped before anything arrived.',
  });
  const settled = await world.deliver(world.command('keyed'));
  expect(await world.act(settled, 'cancel')).toEqual({
    status: 'rejected',
    reason: expect.stringMatching(
      /^It is too late: the step has settled\..* It now reads “Delivered”\. It arrived\.$/,
    ),
  });
});

test.concurrent('a cancellation in doubt settles once a look-up proves that nothing arrived', async () => {
  const command = world.command('lookup');
  const held = gate();
  world.fault(command, 'lookup', { commit: false, after: held.pass, reply: 'lose' });
  const workflowId = await world.submit(command);
  await held.reached;
  await world.act((await world.client.status(workflowId))!, 'cancel');
  held.open();
  await world.wait(workflowId, 'cancelled');
  expect(world.requests(workflowId, 'lookup')).toMatchObject([{ committed: false }]);
});

test.concurrent('the deadline fails what has not been sent, and never what is in doubt', async () => {
  const deadline = new Date(Date.now() + 12_000).toISOString();
  const steps = [
    step('doubt', 'opaque', [], 'lose-reply'),
    step('held', 'keyed', ['doubt']),
    step('busy', 'keyed', [], '429*'),
  ];
  const workflowId = await world.submit(world.command(steps, { deadline }));
  const status = await world.wait(
    workflowId,
    (seen) => statesOf(seen).held === 'failed' && statesOf(seen).busy === 'failed',
  );
  expect(status.steps).toMatchObject([
    { state: 'outcome-unknown' },
    { reasonCode: 'deadline' },
    { reasonCode: 'deadline' },
  ]);
  expect(counts(status)).toEqual([1, 0, 0]);

  const late = await world.deliver(world.command('keyed', { deadline: '2020-01-01T00:00:00+01:00' }));
  expect([late.state, late.artifact, counts(late)]).toEqual(['failed', undefined, [0]]);
});
