import { setTimeout as sleep } from 'node:timers/promises';
import { useWorld } from '../support/world';

const world = useWorld();

test('a wait asks Temporal nothing while nothing changes, and ends with the status that the memo has', async () => {
  const workflowId = await world.submit(world.command('opaque', { approval: true }));
  const held = await world.client.wait(workflowId);
  expect(held.steps[0].hold).toBe('approval');

  const calls = jest.spyOn(world.client.temporal, 'call');
  const waiting = world.client.wait(workflowId, { until: ({ state }) => state === 'delivered' });
  await sleep(4000);
  // Two looks, and the history up to here. Polling made a dozen more.
  expect(calls.mock.calls.length).toBeLessThan(8);
  await world.act(held, 'approve');
  expect((await waiting).state).toBe('delivered');

  for (let turn = 0; turn < 3; turn++) {
    const id = await world.submit(world.command('opaque'));
    expect(await world.client.wait(id)).toEqual(await world.client.status(id));
  }
});

test('a wait ends at its time, or when it is aborted', async () => {
  const workflowId = await world.submit(world.command('opaque', { approval: true }));
  const until = () => false;
  expect((await world.client.wait(workflowId, { until, timeoutMs: 500 })).workflowId).toBe(workflowId);
  const signal = AbortSignal.timeout(500);
  await expect(world.client.wait(workflowId, { until, signal })).rejects.toMatchObject({
    name: 'AbortError',
  });
});
