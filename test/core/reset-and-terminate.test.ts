import { collect, eventually, gate } from '../support/waiting';
import { statesOf, useWorld } from '../support/world';

const world = useWorld();

const isListed = async (workflowId, state) =>
  (await collect(world.client.list({ state }))).some((row) => row.workflowId === workflowId);

test.concurrent('a delivered workflow that is reset to its first task gets its receipt back, with one effect', async () => {
  const before = await world.deliver(world.command('opaque'));
  const { runId } = await world.closed(before.workflowId);
  await world.reset(before.workflowId);
  expect((await world.closed(before.workflowId)).runId).not.toBe(runId);
  expect(await world.client.status(before.workflowId)).toEqual(before);
  expect(world.requests(before.workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('a reset plays old signals again, and an old authorisation does not send again', async () => {
  const first = await world.deliver(world.command('opaque:lose-reply'));
  const { workflowId } = first;
  const action = world.action(first, 'authorize-duplicate');
  await world.client.act(workflowId, action);
  const second = await world.wait(
    workflowId,
    ({ state, steps }) => state === 'needs-review' && steps[0].attempts === 2,
  );

  await world.reset(workflowId);
  await eventually(
    async () => ((await world.handle(workflowId).query('verdict', action.key)) as any).status !== 'pending',
  );
  expect(await world.wait(workflowId, 'needs-review')).toEqual(second);
  expect(await world.act(first, 'authorize-duplicate')).toMatchObject({ status: 'rejected' });
  expect(world.effects(workflowId, 'opaque')).toHaveLength(2);
});

test.concurrent('a reset during a send does not send again, and takes the outcome when it comes', async () => {
  const command = world.command('opaque');
  const reply = gate();
  world.fault(command, 'opaque', { after: reply.pass });
  const workflowId = await world.submit(command);
  await reply.reached;
  await world.reset(workflowId);
  await world.wait(workflowId, 'needs-review');
  reply.open();
  expect((await world.wait(workflowId, 'delivered')).steps[0].receipt!.via).toBe('response');
  expect(world.requests(workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('a terminated run is interrupted, stays so through a bad action, and resumes from its journal', async () => {
  const command = world.command([
    { id: 'a', destination: 'opaque' },
    { id: 'b', destination: 'opaque', after: ['a'] },
  ]);
  const reply = gate();
  world.fault(command, 'a', { after: reply.pass });
  const workflowId = await world.submit(command);
  await reply.reached;
  await world.handle(workflowId).terminate();
  reply.open();
  await eventually(async () => (await world.journal(workflowId, 'a')).length === 2);

  const status = (await world.client.status(workflowId))!;
  expect(status.state).toBe('interrupted');
  expect(status.steps[1].actions).toContainEqual({ action: 'resume', allowed: true });
  await eventually(() => isListed(workflowId, 'interrupted'));
  expect(await isListed(workflowId, 'delivering')).toBe(false);

  expect(await world.act(status, 'waive', { step: 'b' })).toMatchObject({ status: 'rejected' });
  await world.closed(workflowId);
  const still = (await world.client.status(workflowId))!;
  expect([still.state, statesOf(still).a, world.effects(workflowId, 'b')]).toEqual([
    'interrupted',
    'delivered',
    [],
  ]);

  expect(await world.act(status, 'resume')).toEqual({ status: 'applied' });
  await world.wait(workflowId, 'delivered');
  expect([world.effects(workflowId, 'a').length, world.effects(workflowId, 'b').length]).toEqual([1, 1]);
  await eventually(async () => !(await isListed(workflowId, 'interrupted')));
  expect(await world.act(status, 'resume')).toMatchObject({ status: 'rejected' });
});

test.concurrent('a review that was terminated is still a review when it is resumed, by any client', async () => {
  const command = world.command('opaque:lose-reply');
  const before = await world.deliver(command);
  const { workflowId } = before;
  await world.handle(workflowId).terminate();
  const handle = await world.temporal.workflow.signalWithStart('deliverDocument', {
    workflowId,
    taskQueue: world.env.Z29C_TASK_QUEUE,
    args: [command],
    signal: 'act',
    signalArgs: [{ key: 'resume-1', action: 'resume', author: 'operator' }],
  });
  await eventually(async () => ((await handle.query('verdict', 'resume-1')) as any).status === 'applied');
  expect((await world.wait(workflowId, 'needs-review')).steps).toEqual(before.steps);
  expect(world.requests(workflowId, 'opaque')).toHaveLength(1);
});

/** A terminated run: `a` is in review, `b` has arrived, and `c` would be sent as soon as the run went on. */
async function interruptedWithWorkLeft() {
  const command = world.command([
    { id: 'a', destination: 'opaque', params: { fault: 'lose-reply' } },
    { id: 'b', destination: 'opaque' },
    { id: 'c', destination: 'opaque', after: ['b'] },
  ]);
  const reply = gate();
  world.fault(command, 'b', { after: reply.pass });
  const { workflowId } = await world.wait(await world.submit(command), 'needs-review');
  await reply.reached;
  await world.handle(workflowId).terminate();
  reply.open();
  await eventually(async () => (await world.journal(workflowId, 'b')).length === 2);
  return (await world.client.status(workflowId))!;
}

test.concurrent('asking, noting a duplicate and stopping one step leave an interrupted run as it is', async () => {
  const status = await interruptedWithWorkLeft();
  const { workflowId } = status;
  expect(await world.act(status, 'check-status', { step: 'a' })).toMatchObject({
    status: 'rejected',
    reason: expect.stringContaining('Resume it first'),
  });
  const duplicate = { step: 'b', reference: 'R-2', evidence: 'Two copies' };
  expect((await world.act(status, 'link-duplicate', duplicate)).status).toBe('applied');
  expect((await world.act(status, 'cancel', { step: 'a' })).status).toBe('applied');
  await world.closed(workflowId);
  expect((await world.client.status(workflowId))!.state).toBe('interrupted');
  expect(world.requests(workflowId, 'c')).toEqual([]);
});

test.concurrent('an interrupted delivery that Temporal has forgotten can be cancelled, resolved and erased', async () => {
  const { workflowId } = await interruptedWithWorkLeft();
  await world.client.deleteRuns(workflowId);
  expect(await world.client.status(workflowId)).toBeUndefined();

  const cancel = await world.cli('act', workflowId, 'cancel', '--key', 'k', '--author', 'operator', '--json');
  expect(cancel.json.status).toBe('applied');
  await world.act(await world.wait(workflowId, 'needs-review'), 'waive', { step: 'a' });
  expect(statesOf(await world.wait(workflowId, 'unresolved'))).toEqual({
    a: 'waived',
    b: 'delivered',
    c: 'cancelled',
  });
  expect(['a', 'b', 'c'].map((step) => world.requests(workflowId, step).length)).toEqual([1, 1, 0]);
  expect((await world.cli('erase', workflowId, '--json')).json.erased).toEqual([workflowId]);
});
