// A frozen worker is a real process under SIGSTOP. It wakes long after Temporal has given its task to another.
import { join } from 'node:path';
import { eraseDelivery } from '../../activities/erasure';
import { systemClock } from '../../protocol/clock';
import { deliveryPrefix } from '../../store/layout';
import { collect, eventually, gate } from '../support/waiting';
import { worldTest } from '../support/world';

/** Freezes the worker once `count` deliveries have reached the point. Returns how to wake it and let it finish. */
async function freeze(world, point, submit, count) {
  const worker = world.spawn([join(__dirname, '..', 'support', 'holding-worker.js')], { HOLD_AT: point });
  await worker.prints('worker ready');
  const ids = await submit();
  await eventually(() => worker.output.stdout.match(/^held$/gm)?.length === count);
  worker.child.stdin.write('stop polling');
  await worker.prints('not polling');
  worker.child.kill('SIGSTOP');
  await world.startWorker();
  const wake = async () => {
    worker.child.kill('SIGCONT');
    worker.child.stdin.end();
    expect(await worker.ended).toMatchObject({ code: 0 });
  };
  return { ids, wake };
}

const submitEach = (world, names) => () =>
  Promise.all(names.map((name) => world.submit(world.command(name))));

worldTest(
  'a worker frozen before its claim cannot send: not after another has, nor after an erasure',
  async (world) => {
    const { ids, wake } = await freeze(world, 'before claim', submitEach(world, ['opaque', 'opaque']), 2);
    const [kept, erased] = ids;
    await Promise.all(ids.map((id) => world.wait(id, 'delivered')));
    expect(await eraseDelivery({ store: world.store, runs: world.client, clock: systemClock }, erased)).toBe(
      'erased',
    );

    await wake();
    expect([world.requests(kept, 'opaque').length, world.requests(erased, 'opaque').length]).toEqual([1, 1]);
    expect(await collect(world.store.list(deliveryPrefix(erased)))).toEqual([]);
    expect(await world.client.status(erased)).toBeUndefined();
  },
);

worldTest('a worker frozen after its claim finds it stale, and says that it sent nothing', async (world) => {
  const { ids, wake } = await freeze(world, 'claim committed', submitEach(world, ['keyed', 'lookup']), 2);
  const [keyed, lookup] = ids;
  await world.wait(keyed, 'delivered');
  await world.wait(lookup, 'needs-review');

  await wake();
  const cleared = await world.wait(lookup, ({ steps }) => steps[0].reasonCode === 'safe-to-retry');
  expect([world.requests(keyed, 'keyed').length, world.requests(lookup, 'lookup').length]).toEqual([1, 0]);
  await world.act(cleared, 'retry-safely');
  await world.wait(lookup, 'delivered');
  expect(world.effects(lookup, 'lookup')).toHaveLength(1);
});

worldTest(
  'a late success is attached: to a review, over a waiver, and beside an authorised duplicate',
  async (world) => {
    const { ids, wake } = await freeze(
      world,
      'reply read',
      submitEach(world, ['opaque', 'opaque', 'opaque']),
      3,
    );
    const [waiting, waived, repeated] = await Promise.all(ids.map((id) => world.wait(id, 'needs-review')));
    await world.act(waived, 'waive');
    await world.act(repeated, 'authorize-duplicate');
    await world.wait(waived.workflowId, 'unresolved');
    await world.wait(repeated.workflowId, 'delivered');

    await wake();
    for (const { workflowId } of [waiting, waived]) {
      const { steps } = await world.wait(workflowId, 'delivered');
      expect(world.effects(workflowId, 'opaque')).toMatchObject([{ reference: steps[0].receipt!.reference }]);
    }
    const { steps } = await world.wait(repeated.workflowId, (status) => status.steps[0].duplicates);
    const [first, second] = world.effects(repeated.workflowId, 'opaque');
    expect(steps[0]).toMatchObject({
      receipt: { reference: second.reference },
      duplicates: [{ reference: first.reference }],
    });
  },
);

worldTest('a worker that is asked to stop finishes the send that it has begun', async (world) => {
  const worker = await world.spawnWorker();
  const command = world.command('opaque');
  const reply = gate();
  world.fault(command, 'opaque', { after: reply.pass });
  const workflowId = await world.submit(command);
  await reply.reached;
  worker.child.kill('SIGTERM');
  await worker.prints('stopping');
  reply.open();
  expect(await worker.ended).toMatchObject({ code: 0 });
  expect((await world.journal(workflowId, 'opaque')).at(-1)).toMatchObject({
    outcome: { status: 'accepted' },
  });
});
