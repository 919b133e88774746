import { status as grpcStatus, InterceptingCall } from '@grpc/grpc-js';
import { Client, Connection } from '@temporalio/client';
import { Z29cClient } from '../../client';
import { commandDigest, parseCommand } from '../../protocol/command';
import { DAY } from '../../protocol/duration';
import { freePort } from '../support/ports';
import { collect, eventually, gate } from '../support/waiting';
import { idOf, LETTER, useWorld, worldTest } from '../support/world';

const world = useWorld();

const changed = (command) => ({
  ...command,
  document: { ...command.document, data: { ...LETTER, body: 'Another.' } },
});
const digestOf = (command) => commandDigest(parseCommand(command));
const conflictWith = (command) => ({ status: 'key-conflict', expectedDigest: digestOf(command) });
const plainStart = (argument, workflowId = idOf(argument), { temporal, env } = world) =>
  temporal.workflow.start('deliverDocument', {
    taskQueue: env.Z29C_TASK_QUEUE,
    workflowId,
    args: [argument],
  });

test.concurrent('50 simultaneous equal submissions make one workflow and one effect', async () => {
  const command = world.command('opaque');
  const results: any[] = await Promise.all(Array.from({ length: 50 }, () => world.client.submit(command)));
  expect(results.filter(({ status }) => status === 'accepted')).toHaveLength(1);
  expect(results.filter(({ status }) => status === 'already-accepted')).toHaveLength(49);
  expect(new Set(results.map(({ workflowId, keyExpiresAt }) => workflowId + keyExpiresAt)).size).toBe(1);
  const status = await world.wait(idOf(command), 'delivered');
  expect(Date.parse(status.keyExpiresAt) - Date.parse(status.recordedAt)).toBe(30 * DAY);
  expect(world.effects(status.workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('of 50 simultaneous different commands under one key, one wins and 49 conflict with it', async () => {
  const base = world.command('opaque');
  const commands = Array.from({ length: 50 }, (_, n) => ({
    ...base,
    document: { ...base.document, filename: `${n}.pdf` },
  }));
  const results = await Promise.all(commands.map((command) => world.client.submit(command)));
  const winner = results.findIndex(({ status }) => status === 'accepted');
  expect(results.toSpliced(winner, 1)).toEqual(Array(49).fill(conflictWith(commands[winner])));
  await world.wait(idOf(base), 'delivered');
  expect(world.effects(idOf(base), 'opaque')).toMatchObject([{ filename: `${winner}.pdf` }]);
});

test.concurrent('two intents with equal input, and one key under two subjects, each have their effect', async () => {
  const first = world.command('keyed');
  const others = [
    { ...first, key: `${first.key}-2` },
    { ...first, subject: `${first.subject}-2` },
  ];
  const statuses = await Promise.all([first, ...others].map(world.deliver));
  const effects = statuses.flatMap(({ workflowId }) => world.effects(workflowId, 'keyed'));
  expect(new Set(effects.map(({ reference }) => reference)).size).toBe(3);
  expect(new Set(effects.map(({ documentDigest }) => documentDigest)).size).toBe(1);
});

test.concurrent.each([
  ['delivered', 'opaque', 1],
  ['failed', 'opaque:400', 0],
  ['needs-review', 'opaque:lose-reply', 1],
  ['interrupted', 'opaque:lose-reply', 1],
  ['delivering', 'opaque', 1],
])(
  'while a delivery is %s, its repeat is already accepted and a change is a conflict',
  async (state, delivery, effects) => {
    const command = world.command(delivery);
    const reply = gate();
    if (state === 'delivering') world.fault(command, 'opaque', { after: reply.pass });
    const workflowId = await world.submit(command);
    await (state === 'delivering' ? reply.reached : world.wait(workflowId));
    if (state === 'interrupted') await world.handle(workflowId).terminate();
    const { revision, keyExpiresAt } = await world.wait(workflowId, state);
    const { runId } = await world.handle(workflowId).describe();

    const repeat = { ...command, confirmedAt: new Date().toISOString(), metadata: { again: true } };
    expect(await world.client.submit(repeat)).toEqual({
      status: 'already-accepted',
      workflowId,
      receiptRevision: revision,
      keyExpiresAt,
    });
    expect(await world.client.submit(changed(command))).toEqual(conflictWith(command));
    expect((await world.handle(workflowId).describe()).runId).toBe(runId);
    expect(world.effects(workflowId, 'opaque')).toHaveLength(effects);
    reply.open();
  },
);

test.concurrent('when every reply to the client is lost, the error carries the key and there is one record', async () => {
  let lost = 0;
  const loseStartReplies = (options, next) =>
    new InterceptingCall(next(options), {
      start(metadata, listener, go) {
        if (!options.method_definition.path.endsWith('/StartWorkflowExecution'))
          return go(metadata, listener);
        go(metadata, {
          onReceiveMessage: (_, pass) => pass(null),
          onReceiveStatus(status, pass) {
            lost++;
            pass({ ...status, code: grpcStatus.UNAVAILABLE, details: 'the reply was lost' });
          },
        });
      },
    });
  const connection = Connection.lazy({
    address: process.env.TEMPORAL_ADDRESS,
    interceptors: [loseStartReplies],
  });
  const client = new Z29cClient(new Client({ connection }), {
    taskQueue: world.env.Z29C_TASK_QUEUE,
    callTimeoutMs: 30_000,
  });
  const { key, ...keyless } = world.command('opaque', { subject: `${world.subject}-lost` });

  const error = await client.submit(keyless, { attempts: 2 }).catch((thrown) => thrown);
  await client.close();
  expect([error.name, lost]).toEqual(['RecordingUnknownError', 2]);
  const { workflowId } = (await world.client.findByKey(keyless.subject, error.key))!;
  await world.wait(workflowId, 'delivered');
  expect(await world.client.submit({ ...keyless, key: error.key })).toMatchObject({
    status: 'already-accepted',
  });
  const listed = await eventually(async () => {
    const rows = await collect(world.client.list({ subject: keyless.subject }));
    return rows.length > 0 && rows;
  });
  expect(listed.map((row) => row.workflowId)).toEqual([workflowId]);
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('a Temporal that is away gives "cannot tell", never "no record"', async () => {
  const client = Z29cClient.fromEnvironment(
    { callTimeoutMs: 300 },
    { ...world.env, TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` },
  );
  const command = world.command('opaque');
  await expect(client.submit(command)).rejects.toMatchObject({
    name: 'RecordingUnknownError',
    key: command.key,
  });
  await expect(client.findByKey(command.subject, command.key)).rejects.toThrow();
  await client.close();
});

worldTest('with no worker, submit, look-up by key, status and list all answer', async (idle) => {
  const [command, plain] = [idle.command('opaque'), idle.command('opaque')];
  const workflowId = await idle.submit(command);
  await plainStart(plain, idOf(plain), idle);
  for (const one of [command, plain]) {
    expect(await idle.client.findByKey(one.subject, one.key)).toMatchObject({
      state: 'recorded',
      steps: [{ state: 'waiting' }],
    });
    expect(await idle.client.submit(one)).toMatchObject({ status: 'already-accepted', receiptRevision: 1 });
    expect(await idle.client.submit(changed(one))).toEqual(conflictWith(one));
  }
  expect(await idle.client.findByKey(command.subject, 'never used')).toBeUndefined();
  await eventually(async () => (await collect(idle.client.list({ state: 'recorded' }))).length === 2);

  const cancel = { key: command.key, action: 'cancel', author: 'sender' } as const;
  expect(await idle.client.act(workflowId, cancel, { timeoutMs: 500 })).toMatchObject({ status: 'pending' });
  await idle.startWorker();
  await idle.wait(workflowId, 'cancelled');
  await idle.wait(idOf(plain), 'delivered');
  expect(await idle.client.act(workflowId, cancel)).toMatchObject({ status: 'already-applied' });
  expect(idle.effects(workflowId, 'opaque')).toEqual([]);
});

test.concurrent('a plain client may start a closed ID again: a repeat sends nothing, and a change fails', async () => {
  const command = world.command('opaque');
  const first = await (await plainStart(command)).result();
  const again = await (await plainStart(command)).result();
  expect(again.steps).toEqual(first.steps);
  for (const wrong of [changed(command), { nonsense: true }]) {
    await expect((await plainStart(wrong, idOf(command))).result()).rejects.toMatchObject({
      cause: { type: 'KeyConflict' },
    });
    expect(await world.client.status(idOf(command))).toMatchObject({
      state: 'delivered',
      digest: digestOf(command),
    });
  }
  // The last run's argument was the wrong one, and an action passes it on.
  expect(await world.act(first, 'link-duplicate', { reference: 'x', evidence: 'seen' })).toEqual({
    status: 'applied',
  });
  expect(world.requests(idOf(command), 'opaque')).toHaveLength(1);
});

test.concurrent('a plain start with a bad command or ID names the cause, and leaves the key free', async () => {
  const command = world.command('opaque');
  const failureOf = async (...start) =>
    (await (await plainStart(...start)).result().catch((error) => error)).cause;
  expect(await failureOf({ ...command, colour: 'red' })).toMatchObject({
    type: 'InvalidCommand',
    message: expect.stringContaining('colour: is not a known field'),
  });
  expect((await failureOf(command, `my-own-${command.key}`)).message).toContain(`must be ${idOf(command)}`);
  expect(await failureOf({ ...command, confirmedAt: '2020-01-01T00:00:00Z' })).toMatchObject({
    type: 'KeyExpired',
  });
  expect(world.requests(idOf(command), 'opaque')).toEqual([]);
  expect((await world.deliver(command)).state).toBe('delivered');
});

test.concurrent('a command confirmed before the key window is expired, unless it has a record', async () => {
  const confirmedAt = new Date(Date.now() - 31 * DAY).toISOString();
  const command = world.command('opaque');
  const expiredAt = new Date(Date.parse(confirmedAt) + 30 * DAY).toISOString();
  expect(await world.client.submit({ ...command, confirmedAt })).toEqual({
    status: 'key-expired',
    expiredAt,
  });
  expect(await world.client.status(idOf(command))).toBeUndefined();
  await world.deliver(command);
  expect(await world.client.submit({ ...command, confirmedAt })).toMatchObject({
    status: 'already-accepted',
  });
});

test.concurrent('after Temporal has deleted its run, a repeat sends nothing and a change is a conflict', async () => {
  const command = world.command('opaque');
  const { workflowId, steps } = await world.deliver(command);
  await world.client.deleteRuns(workflowId);
  expect(await world.client.status(workflowId)).toBeUndefined();
  expect((await world.deliver(command)).steps).toEqual(steps);

  await world.client.deleteRuns(workflowId);
  const { code, json } = await world.cli(
    'send',
    world.file(`${command.key}.json`, changed(command)),
    '--json',
  );
  expect([code, json]).toEqual([1, conflictWith(command)]);
  // With only a Temporal connection, it is the worker that finds the conflict.
  await world.submit(changed(command));
  await expect(world.handle(workflowId).result()).rejects.toMatchObject({ cause: { type: 'KeyConflict' } });
  expect(await world.client.submit(changed(command))).toEqual(conflictWith(command));
  expect(await world.client.submit(command)).toMatchObject({ status: 'already-accepted' });
  expect(world.requests(workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent("users' text stays text in list queries", async () => {
  const subjects = ["x' OR Z29cSubject != '", 'back\\slash\\', 'a"b`c%_', 'Łódź 東京'].map(
    (text) => `${world.subject}${text}`,
  );
  const ids = await Promise.all(
    subjects.map((subject) =>
      world.submit(world.command('opaque', { subject, metadata: { batch: subject } })),
    ),
  );
  for (const [index, subject] of subjects.entries()) {
    const rows = await eventually(async () => {
      const found = await collect(
        world.client.list({ subject, batch: subject, destination: 'opaque', state: 'delivered' }),
      );
      return found.length > 0 && found;
    }, 30_000);
    expect(rows.map(({ workflowId }) => workflowId)).toEqual([ids[index]]);
  }
});
