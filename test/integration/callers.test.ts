// Services that have Z29C's library check a command first, or call it from their own workflows.
import { randomUUID } from 'node:crypto';
import { Z29cClient } from '../../client';
import { spawnCaller } from '../support/callers';
import { TOKENS, useGateway } from '../support/gateway';
import { freePort } from '../support/ports';
import { eventually } from '../support/waiting';
import { idOf, LETTER } from '../support/world';

const { world, gateway } = useGateway();
let taskQueue: string;
beforeAll(() => {
  taskQueue = spawnCaller(world);
});

const begin = (command, waits = true) =>
  world.temporal.workflow.start('send', {
    taskQueue,
    workflowId: randomUUID(),
    args: [command, { taskQueue: world.env.Z29C_TASK_QUEUE }, waits],
  });
const call = async (command, waits?) =>
  (await begin(command, waits)).result().catch(({ cause }) => cause.type);
const effectsOf = (command) => world.effects(idOf(command), 'opaque');

describe('from a workflow', () => {
  test.concurrent('a delivery outlives a parent that ends, is cancelled or is terminated', async () => {
    const commands = [1, 2, 3].map(() => world.command('opaque', { approval: true }));
    expect(await call(commands[0], false)).toEqual({ alreadyStarted: false });
    const parents = await Promise.all(commands.slice(1).map((command) => begin(command)));
    for (const command of commands)
      await eventually(async () => (await world.client.status(idOf(command)))?.artifact);
    await Promise.all([parents[0].cancel(), parents[1].terminate()]);
    for (const parent of parents) await expect(parent.result()).rejects.toThrow();
    for (const command of commands) {
      await world.act((await world.client.status(idOf(command)))!, 'approve');
      await world.wait(idOf(command), 'delivered');
      expect(effectsOf(command)).toHaveLength(1);
    }
  });

  test.concurrent('a repeat gets the result and sends nothing, and another command is a conflict', async () => {
    const command = world.command('opaque');
    expect(await call(command)).toEqual({ alreadyStarted: false, state: 'delivered' });
    expect(await call(command)).toEqual({ alreadyStarted: true, state: 'delivered' });
    expect(
      await call({ ...command, document: { template: 'letter', data: { ...LETTER, body: 'Other' } } }),
    ).toBe('KeyConflict');
    expect(effectsOf(command)).toHaveLength(1);
  });

  test.concurrent("it waits through a review of somebody else's start", async () => {
    const command = world.command('opaque:lose-reply');
    const status = await world.deliver(command);
    const parent = await begin(command);
    await eventually(async () =>
      (await parent.fetchHistory()).events!.some((event) => event.timerStartedEventAttributes),
    );
    await world.act(status, 'attach-receipt');
    expect(await parent.result()).toEqual({ alreadyStarted: true, state: 'delivered' });
    expect(effectsOf(command)).toHaveLength(1);
  });

  test.concurrent('a refusal is a status, and a malformed command or bad data leaves its key free', async () => {
    expect(await call(world.command('opaque:422'))).toEqual({ alreadyStarted: false, state: 'failed' });
    const command = world.command('opaque');
    expect([await call({ ...command, colour: 'blue' }), await call({ ...command, key: 7 })]).toEqual([
      'InvalidCommand',
      'InvalidCommand',
    ]);
    expect(await call({ ...command, document: { template: 'letter', data: {} } })).toBe('InvalidCommand');
    await call(command, false);
    await world.wait(idOf(command), 'delivered');
    expect(effectsOf(command)).toHaveLength(1);
  });

  test.concurrent('a repeat does not make a terminated delivery go on', async () => {
    const command = world.command('opaque:401');
    const parent = await begin({ ...command, approval: true });
    await eventually(async () => (await world.client.status(idOf(command)))?.artifact);
    await world.handle(idOf(command)).terminate();
    await expect(parent.result()).rejects.toMatchObject({ cause: { type: 'Interrupted' } });
    expect(await call({ ...command, approval: true })).toBe('Interrupted');
    expect((await world.client.status(idOf(command)))!.state).toBe('interrupted');
  });
});

describe('with a gateway', () => {
  const through = (url, token) =>
    new Z29cClient(world.temporal, {
      taskQueue: world.env.Z29C_TASK_QUEUE,
      callTimeoutMs: 30_000,
      gateway: { url, token },
    });

  test.concurrent('a mistake in the data does not spend the key', async () => {
    const client = through(gateway.url, TOKENS.sender);
    const command = world.command('opaque', { key: 'Müller-3' });
    await expect(
      client.submit({ ...command, document: { template: 'letter', data: {} } }),
    ).rejects.toMatchObject({
      name: 'InvalidInputError',
      problems: expect.arrayContaining([expect.objectContaining({ field: 'document.data.title' })]),
    });
    expect(await client.submit(command)).toMatchObject({ status: 'accepted' });
    await world.wait(idOf(command), 'delivered');
    expect(await client.submit(command)).toMatchObject({ status: 'already-accepted' });
  });

  test.concurrent('nothing is recorded unchecked', async () => {
    const command = world.command('opaque');
    await expect(through(gateway.url, TOKENS.stranger).submit(command)).rejects.toThrow(
      "not of the command's subject",
    );
    await expect(through(gateway.url, 'wrong').submit(command)).rejects.toThrow('refused the check');
    await expect(through(`http://127.0.0.1:${await freePort()}`, 'any').submit(command)).rejects.toThrow(
      'same key',
    );
    expect(await world.client.status(idOf(command))).toBeUndefined();
  });
});
