// A workflow of another namespace. examples/nexus shows the ordinary cases.
import { randomBytes, randomUUID } from 'node:crypto';
import { Z29cClient } from '../../client';
import { readIntent } from '../../store/records';
import { spawnCaller } from '../support/callers';
import { ROOT } from '../support/processes';
import { eventually } from '../support/waiting';
import { createWorld, idOf, LETTER, type World } from '../support/world';

const namespace = `callers-${randomUUID()}`;
const closing: (() => Promise<unknown>)[] = [];

/** Z29C with an endpoint for the world's subject, and a caller with these variables. */
async function openEndpoint(env: object = {}) {
  const endpoint = `nexus-${randomUUID()}`;
  const world = await createWorld((config, _, subject) => {
    config.nexus = [{ taskQueue: endpoint, subject }];
    config.destinations.private = { ...config.destinations.opaque, subjects: ['other'] };
  });
  const ours = Z29cClient.fromEnvironment({}, { ...world.env, ...env, TEMPORAL_NAMESPACE: namespace });
  closing.push(world.close, () => ours.close());
  const taskQueue = spawnCaller(world, { ...env, TEMPORAL_NAMESPACE: namespace });
  const begin = (command, options: object = { endpoint }) =>
    ours.temporal.client.workflow.start('send', {
      taskQueue,
      workflowId: randomUUID(),
      args: [command, options, true],
    });
  const call = async (command) => (await begin(command)).result().catch(({ cause }) => cause.type);
  const doctor = async (...flags) =>
    (await world.cli('doctor', '--json', ...flags)).json.checks.find(({ name }) => name === 'nexus');
  return { world, endpoint, begin, call, doctor };
}

let { world, endpoint, begin, call, doctor } = {} as Awaited<ReturnType<typeof openEndpoint>>;
let before: unknown;

beforeAll(async () => {
  const { temporal, close } = await createWorld();
  await temporal.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 as any },
  });
  await close();
  ({ world, endpoint, begin, call, doctor } = await openEndpoint());
  await world.startWorker();
  before = await doctor();
  await doctor('--fix');
});
afterAll(() => Promise.all(closing.map((close) => close())));

const DELIVERED = { alreadyStarted: false, state: 'delivered' };
const REPEATED = { alreadyStarted: true, state: 'delivered' };
const changed = (command) => ({
  ...command,
  document: { template: 'letter', data: { ...LETTER, body: 'Other' } },
});
const countEffects = (command, at: World = world) => at.effects(idOf(command), 'opaque').length;
const awaitEvent = (handle, attributes: string) =>
  eventually(
    async () => (await handle.fetchHistory()).events.findLast((event) => event[attributes])?.[attributes],
  );
const untilWaiting = (handle) => awaitEvent(handle, 'nexusOperationStartedEventAttributes');

test.concurrent('the doctor names a missing endpoint, and makes it', async () => {
  expect(before).toMatchObject({ status: 'failed', remedy: expect.stringContaining(`--name ${endpoint}`) });
  expect(await doctor()).toMatchObject({ status: 'ok', found: expect.stringContaining(world.subject) });
});

test.concurrent('a key that Temporal has forgotten, or an express row has, is a repeat or a conflict', async () => {
  const [forgotten, express] = [world.command('opaque'), world.command('opaque')];
  expect(await call(forgotten)).toEqual(DELIVERED);
  await world.closed(idOf(forgotten));
  await world.client.deleteRuns(idOf(forgotten));
  await world.cli('batch', world.file('express.jsonl', express), '--express', '--wait');
  for (const command of [forgotten, express]) {
    expect([await call(command), await call(changed(command))]).toEqual([REPEATED, 'KeyConflict']);
    expect([countEffects(command), await world.client.status(idOf(command))]).toEqual([1, undefined]);
  }
});

test.concurrent("it reaches no other subject, nor that one's deliveries or destinations", async () => {
  const theirs = world.command('opaque', { subject: `other-${world.subject}` });
  await world.deliver(theirs);
  const command = world.command('opaque');
  for (const wrong of [
    theirs,
    { ...command, document: { from: idOf(theirs) } },
    { ...command, corrects: idOf(theirs) },
    { ...command, deliveries: [{ destination: 'private' }] },
    { ...command, key: undefined },
    'no command',
  ])
    expect([wrong, await call(wrong)]).toEqual([wrong, 'InvalidCommand']);
  expect(await call({ ...command, confirmedAt: '2020-01-01T00:00:00Z' })).toBe('KeyExpired');
  expect(await readIntent(world.store, idOf(command))).toBeUndefined();

  expect(await call({ ...theirs, subject: undefined })).toEqual(DELIVERED);
  expect([theirs, { ...theirs, subject: world.subject }].map((each) => countEffects(each))).toEqual([1, 1]);
});

test.concurrent('a wait outlasts a reset and a continue-as-new, and a cancellation ends only the wait', async () => {
  const command = world.command('opaque:lose-reply');
  const workflowId = idOf(command);
  const [patient, cancelled] = [await begin(command), await begin(command)];
  await Promise.all([patient, cancelled].map(untilWaiting));
  await world.wait(workflowId, 'needs-review');
  await cancelled.cancel();
  await expect(cancelled.result()).rejects.toThrow();
  expect((await cancelled.describe()).status.name).toBe('CANCELLED');

  await world.reset(workflowId);
  const { runId } = await world.handle(workflowId).describe();
  const handle = world.handle(workflowId, runId);
  // Temporal suggests it at 4 MB of history.
  for (let signals = 0; signals < 3; signals++) await handle.signal('refresh', 'x'.repeat(1_500_000));
  await eventually(async () => (await handle.describe()).status.name !== 'RUNNING');
  expect((await handle.describe()).status.name).toBe('CONTINUED_AS_NEW');

  await world.act(await world.wait(workflowId, 'needs-review'), 'attach-receipt');
  expect([(await patient.result()).state, countEffects(command)]).toEqual(['delivered', 1]);
});

test.concurrent('a failed delivery is a status, and a terminated one is interrupted', async () => {
  const [failing, stopped] = ['opaque:422', 'opaque'].map((step) => world.command(step, { approval: true }));
  const callers = [await begin(failing), await begin(stopped)];
  await Promise.all(callers.map(untilWaiting));
  await world.act(await world.wait(idOf(failing), ({ artifact }) => artifact), 'approve');
  expect(await callers[0].result()).toEqual({ alreadyStarted: false, state: 'failed' });
  await world.handle(idOf(stopped)).terminate();
  await expect(callers[1].result()).rejects.toMatchObject({ cause: { type: 'Interrupted' } });
  expect([await call(stopped), countEffects(stopped)]).toEqual(['Interrupted', 0]);
});

test.concurrent('with no endpoint, Temporal says that the namespace is not ours, and nothing starts in it', async () => {
  const caller = await begin(world.command('opaque'), {});
  const { failure } = await awaitEvent(caller, 'workflowTaskFailedEventAttributes');
  expect(failure.message).toContain('Z29cState');
  expect((await caller.describe()).raw.pendingChildren).toEqual([]);
  await caller.terminate();
});

test.concurrent('with payload keys, a caller that has them is served, and one that lacks them is told so', async () => {
  const keys = { Z29C_PAYLOAD_KEYS: `k1:${randomBytes(32).toString('base64')}` };
  const own = await openEndpoint(keys);
  await own.world.startWorker({ env: { ...own.world.env, ...keys } });
  await own.doctor('--fix');
  const [command, plain] = [own.world.command('opaque'), own.world.command('opaque')];
  expect([await own.call(command), await own.call(changed(command))]).toEqual([DELIVERED, 'KeyConflict']);

  const keyless = await begin(plain, { endpoint: own.endpoint });
  const failure = await eventually(
    async () => (await keyless.describe()).raw.pendingNexusOperations?.[0]?.lastAttemptFailure,
  );
  expect(JSON.stringify(failure)).toContain('Z29C_PAYLOAD_KEYS');
  expect(JSON.stringify(failure)).not.toContain(ROOT);
  await keyless.terminate();
  expect([command, plain].map((each) => countEffects(each, own.world))).toEqual([1, 0]);
});
