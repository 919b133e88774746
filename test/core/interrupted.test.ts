import { randomUUID } from 'node:crypto';
import { eventually, gate } from '../support/waiting';
import { idOf, keyOf, LETTER, statesOf, useWorld, worldTest } from '../support/world';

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

// These two run alone: when another test's mail gets through, the worker wakes their deliveries with a new run.
test('a repeat does not continue a delivery that an operator terminated', async () => {
  const { command, workflowId } = await terminatedHalfway();
  expect((await world.client.submit(command)).status).toBe('already-accepted');
  expect((await world.handle(workflowId).describe()).status.name).toBe('TERMINATED');
});

test('after Temporal has lost a delivery, its repeat continues it although a conflict came first', async () => {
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

test.concurrent("a plain client's review decision that is rejected sends nothing", async () => {
  const { command, workflowId, status } = await terminatedHalfway();
  const signalArgs = [world.action(status, 'waive', { step: 'mail' })];
  await world.temporal.workflow.signalWithStart(
    'deliverDocument',
    startPlainly(workflowId, command, { signal: 'act', signalArgs }),
  );
  await world.closed(workflowId);
  expect([(await world.client.status(workflowId))!.state, world.effects(workflowId, 'mail')]).toEqual([
    'interrupted',
    [],
  ]);
});

test.concurrent('resuming a blocked withdrawal on a terminated delivery sends nothing else', async () => {
  const { workflowId, status } = await terminatedHalfway();
  const { reference } = status.steps[0].receipt!;
  const mend = world.sandbox.onRequest(({ method, name }) =>
    method === 'DELETE' && name === reference ? { commit: false, reply: { status: 401 } } : undefined,
  );
  await world.act(status, 'withdraw', { step: 'lookup' });
  await world.closed(workflowId);
  mend();
  expect(await world.act(status, 'resume', { step: 'lookup' })).toEqual({ status: 'applied' });
  await world.closed(workflowId);
  const { state, steps } = (await world.client.status(workflowId))!;
  expect([state, steps[0].state, world.effects(workflowId, 'mail')]).toEqual([
    'interrupted',
    'withdrawn',
    [],
  ]);
});

worldTest("a signal during a plain start's first render interrupts nothing", async (own) => {
  const rendering = gate();
  await own.startWorker({
    adapt: (deps) => ({
      ...deps,
      documents: {
        ...deps.documents,
        render: (...job) => rendering.pass().then(() => deps.documents.render(...job)),
      },
    }),
  });
  const command = own.command(['keyed', 'opaque']);
  const workflowId = idOf(command);
  await own.temporal.workflow.start('deliverDocument', {
    workflowId,
    taskQueue: own.env.Z29C_TASK_QUEUE,
    args: [command],
  });
  await rendering.reached;
  const verdict = await own.client.act(
    workflowId,
    { key: 'k', action: 'cancel', step: 'opaque', author: 'clerk' },
    { timeoutMs: 60_000 },
  );
  rendering.open();
  expect(verdict.status).toBe('applied');
  expect(statesOf(await own.wait(workflowId))).toEqual({ keyed: 'delivered', opaque: 'cancelled' });
});
