// What only a worker finds wrong. Its sender has no gateway and no config.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { writeUpload } from '../../store/uploads';
import { createGatewayWorld, openGateway } from '../support/gateway';
import { ROOT } from '../support/processes';
import { collect, eventually } from '../support/waiting';
import { INVOICE, idOf, LETTER, type World } from '../support/world';

const letter = (data, template = 'letter') => ({ document: { template, data } });
const BAD = letter({ ...LETTER, date: 'soon' });
const addTemplate = (world, name) =>
  cpSync(join(ROOT, 'documents/templates/letter'), join(world.directory, 'own', name), { recursive: true });
const listStored = async (world, command) =>
  (await collect<string>(world.store.list(''))).filter((key) => key.includes(idOf(command).slice(-32)));

let world: World;
let gateway: Awaited<ReturnType<typeof openGateway>>;
beforeAll(async () => {
  world = await createGatewayWorld((config) => {
    config.templates = 'own';
    config.destinations.mail = { type: 'smtp', url: 'smtp://127.0.0.1:1', from: 'billing@example.com' };
  });
  addTemplate(world, 'note');
  await world.startWorker();
  gateway = await openGateway(world);
});
afterAll(async () => {
  await gateway.stop();
  await world.close();
});

const startPlain = (command) =>
  world.temporal.workflow.start('deliverDocument', {
    workflowId: idOf(command),
    taskQueue: world.env.Z29C_TASK_QUEUE,
    args: [command],
  });
const NOWHERE = idOf({ subject: 'nobody', key: 'none' });

test.concurrent.each([
  ['document.data.dueDate', () => letter({ ...INVOICE, dueDate: 'soon' }, 'invoice')],
  ['document.data.items', () => letter({ ...INVOICE, seller: undefined, items: undefined }, 'invoice')],
  ['document.data.colour', () => letter({ ...LETTER, colour: 'red' })],
  ['document.data.date', () => letter({ ...LETTER, date: 'soon', colour: 'red' }, 'note')],
  ['document.data.body', () => letter({ title: 'Hello' }, 'note')],
  ['attachments[0].data.date', () => ({ attachments: [{ ...BAD.document, filename: 'a.pdf' }] })],
  [
    'document.about.currency',
    () => ({ document: { upload: `sha256:${'0'.repeat(64)}`, about: { currency: 'XYZ' } } }),
  ],
  ['document.from', () => ({ document: { from: NOWHERE } })],
  ['corrects', () => ({ corrects: NOWHERE })],
  ['deliveries[1].params.to', () => ({ deliveries: [{ destination: 'opaque' }, { destination: 'mail' }] })],
  [
    'document.upload',
    async () => ({
      document: { upload: await writeUpload(world.store, world.subject, Buffer.from('No PDF'), Date.now()) },
    }),
  ],
])('a mistake in %s stores nothing, and the mended command has the key', async (field, makeFields) => {
  const command = world.command('opaque');
  const refused = await startPlain({ ...command, ...(await makeFields()) });
  await expect(refused.result()).rejects.toMatchObject({
    cause: { type: 'InvalidCommand', message: expect.stringContaining(field) },
  });
  expect(await listStored(world, command)).toEqual([]);
  expect((await gateway.call(`GET /v1/deliveries/${idOf(command)}`)).json.reasonCode).toBe('invalid-command');
  const list = async () => (await gateway.call(`GET /v1/deliveries?q=${command.key}`)).json.deliveries;
  const [refusal] = await eventually(async () => {
    const rows = await list();
    return rows[0]?.state === 'failed' && rows;
  });
  expect([refusal.reasonCode, refusal.steps, refusal.document]).toEqual(['invalid-command', [], undefined]);

  const { subject, key, ...body } = command;
  expect((await gateway.call('POST /v1/deliveries', { key, body })).status).toBe(201);
  await world.wait(idOf(command), 'delivered');
  await world.closed(idOf(command));
  expect(await list()).toMatchObject([{ state: 'delivered' }]);
  expect(await listStored(world, command)).not.toEqual([]);
  expect(world.effects(idOf(command), 'opaque')).toHaveLength(1);
});

test('a refused command shows no document, although it was listed with one before a worker saw it', async () => {
  const idle = await createGatewayWorld();
  const api = await openGateway(idle);
  try {
    await (await idle.startWorker()).stop();
    const command = idle.command('opaque', BAD);
    const list = async (q) => (await api.call(`GET /v1/deliveries?q=${q}`)).json.deliveries;
    await idle.client.submit(command);
    await eventually(async () => (await list('renewal')).length === 1);
    await idle.startWorker();
    await idle.closed(idOf(command));
    await eventually(async () => (await list(command.key))[0].reasonCode === 'invalid-command');
    expect(await list('renewal')).toEqual([]);
  } finally {
    await api.stop();
    await idle.close();
  }
});

test.concurrent('a mended command that follows at once is no conflict, and a reset of the refused run spoils nothing', async () => {
  const command = world.command('opaque');
  const refused = await startPlain({ ...command, ...BAD });
  const { workflowId, steps } = await world.deliver(command);
  await world.closed(workflowId);
  const flags = ['--run-id', refused.firstExecutionRunId, '--type', 'FirstWorkflowTask', '--reason', 'test'];
  expect((await world.temporalCli('workflow', 'reset', '--workflow-id', workflowId, ...flags)).code).toBe(0);
  await expect(world.handle(workflowId).result()).rejects.toMatchObject({ cause: { type: 'KeyConflict' } });
  expect(await world.client.status(workflowId)).toMatchObject({ state: 'delivered', steps });
  expect(await world.client.submit(command)).toMatchObject({ status: 'already-accepted' });
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('neither a reset nor an action makes a delivery of a refused command', async () => {
  const command = world.command('opaque', BAD);
  const status = await world.deliver(command);
  expect(status).toMatchObject({ state: 'failed', reasonCode: 'invalid-command', steps: [] });
  await world.reset(status.workflowId);
  await expect(world.handle(status.workflowId).result()).rejects.toMatchObject({
    cause: { type: 'InvalidCommand' },
  });
  await expect(world.act(status, 'resume')).rejects.toMatchObject({ name: 'DeliveryNotFoundError' });
  expect(await listStored(world, command)).toEqual([]);
  expect(world.logs).toContainEqual(
    expect.objectContaining({ msg: 'command refused', workflowId: idOf(command) }),
  );
});

test.concurrent('data that is found bad only after a block keeps its key, as does a command of an earlier release', async () => {
  const late = await world.deliver(world.command('opaque', letter({ date: 'soon' }, 'later')));
  expect(late.reasonCode).toBe('unknown-template');
  addTemplate(world, 'later');
  await world.act(late, 'resume');
  await world.wait(late.workflowId, ({ reasonCode }) => reasonCode === 'template-mismatch');

  const released = world.command('opaque', BAD);
  await world.client.submit(released, { origin: { definition: 1 } });
  expect((await world.wait(idOf(released))).steps).toMatchObject([
    { state: 'failed', reasonCode: 'invalid-data' },
  ]);
  expect(await world.client.submit({ ...released, ...letter(LETTER) })).toMatchObject({
    status: 'key-conflict',
  });
});
