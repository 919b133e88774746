import { randomUUID } from 'node:crypto';
import { eventually } from '../support/waiting';
import { keyOf, LETTER, useWorld } from '../support/world';

const world = useWorld((config) => {
  config.destinations.mail = { ...config.destinations.opaque, retry: { initial: '2s', max: '2s' } };
});

/** The archive has it, and the mail would go at its next try. */
async function terminatedHalfway() {
  const command = world.command(['lookup', 'mail']);
  let refusing = true;
  const key = keyOf(command, 'mail');
  world.sandbox.onRequest((request) =>
    refusing && request.key === key ? { commit: false, reply: { status: 401 } } : undefined,
  );
  const workflowId = await world.submit(command);
  const status = await world.wait(
    workflowId,
    ({ steps }) => steps[0].state === 'delivered' && steps[1].state === 'blocked',
  );
  await world.handle(workflowId).terminate();
  await eventually(() => Date.now() > Date.parse(status.steps[1].nextAttemptAt!) + 3000);
  refusing = false;
  return { command, workflowId, status };
}

const startPlainly = (workflowId, command, more = {}) => ({
  workflowId,
  taskQueue: world.env.Z29C_TASK_QUEUE,
  args: [command],
  ...more,
});

test.concurrent.each(['the library', 'a plain client'])(
  'a withdrawal through %s on a terminated delivery sends nothing else',
  async (client) => {
    const { command, workflowId, status } = await terminatedHalfway();
    const action = world.action(status, 'withdraw', { step: 'lookup' });
    if (client === 'the library') await world.client.act(workflowId, action);
    else
      await world.temporal.workflow.signalWithStart(
        'deliverDocument',
        startPlainly(workflowId, command, { signal: 'act', signalArgs: [action] }),
      );
    await world.wait(workflowId, ({ steps }) => steps[0].state === 'withdrawn');
    await world.closed(workflowId);
    expect(world.effects(workflowId, 'mail')).toEqual([]);
    expect((await world.client.status(workflowId))!.state).toBe('interrupted');

    await world.client.act(workflowId, { key: randomUUID(), action: 'resume', author: 'operator' });
    await world.wait(workflowId, 'partly-delivered');
    expect(world.effects(workflowId, 'mail')).toHaveLength(1);
  },
);

test.concurrent('a repeat does not continue a delivery that an operator terminated', async () => {
  const { command, workflowId } = await terminatedHalfway();
  expect((await world.client.submit(command)).status).toBe('already-accepted');
  expect((await world.handle(workflowId).describe()).status.name).toBe('TERMINATED');
});

test.concurrent('after Temporal has lost a delivery, its repeat continues it although a conflict came first', async () => {
  const { command, workflowId } = await terminatedHalfway();
  await world.client.deleteRuns(workflowId);
  await world.client.submit({
    ...command,
    document: { template: 'letter', data: { ...LETTER, body: 'Other' } },
  });
  expect((await world.closed(workflowId)).status.name).toBe('FAILED');

  expect((await world.client.submit(command)).status).toBe('already-accepted');
  expect((await world.wait(workflowId)).state).not.toBe('interrupted');
  await world.wait(workflowId, 'delivered');
  expect(['lookup', 'mail'].map((step) => world.effects(workflowId, step).length)).toEqual([1, 1]);
});
