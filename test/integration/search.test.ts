// Finding deliveries through the API and the command line, before a worker has seen them and after Temporal has forgotten them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { workflowIdOf } from '../../protocol/identity';
import { accessRules, openGateway, useGateway } from '../support/gateway';
import { untilIndexed } from '../support/index-rows';
import { runCli } from '../support/processes';
import { eventually } from '../support/waiting';
import { INVOICE, idOf, worldTest } from '../support/world';

const { world, gateway } = useGateway((config) => {
  config.templates = 'templates';
  config.destinations.patient = { ...config.destinations.opaque, retry: { initial: '1h', max: '1h' } };
});
beforeAll(() => {
  const folder = join(world.directory, 'templates', 'statement');
  mkdirSync(folder, { recursive: true });
  const properties = {
    account: { 'x-index': 'number' },
    holder: { 'x-index': 'customer' },
    balance: { 'x-index': 'amount' },
    entries: { type: 'array', items: { type: 'object', properties: { ticket: { 'x-index': 'search' } } } },
  };
  const files = {
    'main.typ': '#import "/z29c/lib.typ": *\n#data.account',
    'schema.json': JSON.stringify({ title: 'Statement', type: 'object', properties }),
    'sample.json': '{"account": "1"}',
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return untilIndexed(world.configFile);
});

const invoice = (number: string, name = 'Example Customer') => ({
  document: { template: 'invoice', data: { ...INVOICE, number, customer: { name } } },
});
const search = async (query: Record<string, string>, as = 'both', api = gateway) =>
  (await api.call(`GET /v1/deliveries?${new URLSearchParams(query)}`, { as })).json;
const idsOf = ({ deliveries }) => deliveries.map(({ workflowId }) => workflowId);

async function forgotten(command) {
  const status = await world.deliver(command);
  if (status.state === 'needs-review') await world.handle(status.workflowId).terminate();
  await world.closed(status.workflowId);
  await world.client.deleteRuns(status.workflowId);
  return status;
}

test.concurrent('a delivery that Temporal has forgotten is found, read, repeated and acted on as before', async () => {
  const command = world.command('lookup', {
    ...invoice('A-1042', 'Café Zürich'),
    confirmedAt: new Date().toISOString(),
  });
  const before = await forgotten(command);
  const { workflowId, steps } = before;
  const document = {
    title: 'Invoice',
    number: 'A-1042',
    customer: 'Café Zürich',
    amount: expect.stringMatching(/^\d+\.\d\d$/),
  };
  for (const q of [
    '1042',
    'cafe zurich',
    command.key,
    workflowId,
    steps[0].effectKey,
    steps[0].receipt!.reference!,
  ]) {
    expect((await search({ q })).deliveries).toContainEqual(
      expect.objectContaining({ ...before, document: expect.objectContaining(document) }),
    );
    expect((await search({ q }, 'stranger')).deliveries).toEqual([]);
  }
  const read = { ...before, archived: true, document };
  expect((await gateway.call(`GET /v1/deliveries/${workflowId}`)).json).toMatchObject(read);
  expect((await gateway.call(`GET /v1/operations/${command.key}`)).json).toMatchObject(read);
  expect((await gateway.call(`GET /v1/deliveries/${workflowId}`, { as: 'stranger' })).status).toBe(404);
  expect(await world.cli('status', workflowId, '--json')).toMatchObject({ code: 0, json: read });
  expect((await world.cli('search', 'ZURICH', '--subject', world.subject)).stdout).toMatch(
    /delivered .* Invoice A-1042, Café Zürich, \d/,
  );
  expect((await world.cli('list', '--destination', 'lookup', '--json')).json).toContainEqual(
    expect.objectContaining({ workflowId }),
  );

  const { subject, key, ...body } = command;
  for (const confirmedAt of [body.confirmedAt, '2020-01-01T00:00:00Z'])
    expect(
      (await gateway.call('POST /v1/deliveries', { key, body: { ...body, confirmedAt } })).json.status,
    ).toBe('already-accepted');
  const batch = await world.cli(
    'batch',
    world.file('again.jsonl', JSON.stringify(command)),
    '--wait',
    '--json',
  );
  expect(batch).toMatchObject({ code: 0, json: { total: 1, new: 0, alreadyRecorded: 1, delivered: 1 } });
  expect(await world.cli('send', world.file('again.json', command), '--wait', '--json')).toMatchObject({
    code: 0,
    json: { state: 'delivered' },
  });
  expect([await world.client.status(workflowId), world.requests(workflowId, 'lookup').length]).toEqual([
    undefined,
    1,
  ]);

  const action = { key: 'take-back', body: { action: 'withdraw' } };
  expect((await gateway.call(`POST /v1/deliveries/${workflowId}/actions`, action)).json.status).toBe(
    'applied',
  );
  await world.closed(workflowId);
  expect((await search({ q: workflowId })).deliveries).toMatchObject([{ state: 'withdrawn' }]);
});

test.concurrent('one decision reaches the forgotten rows that a search printed', async () => {
  const { workflowId } = await forgotten(world.command('opaque:lose-reply', invoice('D-55')));
  const rows = world.file('rows.json', (await world.cli('search', workflowId, '--json')).json);
  const waive = ['waive', '--author', 'Ana', '--residual-risk', 'None', '--timeout', '90s', '--json'];
  expect((await world.cli('act', '--from', rows, ...waive)).json).toMatchObject([
    { workflowId, status: 'applied' },
  ]);
});

test.concurrent('"no record" is said only when the store was asked too', async () => {
  const unknown = workflowIdOf(world.subject, 'never used');
  expect((await world.cli('status', unknown)).stderr).toMatch('no record of');
  const unmounted = world.file('unmounted.yaml', 'store: { type: directory, path: mount-point }');
  expect(await world.cli('status', unknown, '--config', unmounted)).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('not mounted'),
  });
  const { Z29C_CONFIG, ...env } = world.env;
  expect((await runCli(['status', unknown], { env, cwd: process.env.TEST_SCRATCH })).stderr).toMatch(
    'the store was not asked',
  );
});

test.concurrent('a refused invoice whose archive copy went needs attention, as do the blocked, unknown and interrupted', async () => {
  const metadata = { batch: 'attention' };
  const [fine, ...troubled] = await Promise.all(
    ['keyed', ['opaque:422', 'keyed'], 'patient:401', 'opaque:lose-reply', 'opaque:lose-reply'].map((to) =>
      world.deliver(world.command(to, { metadata })),
    ),
  );
  await world.handle(troubled[3].workflowId).terminate();
  const states = async () =>
    Object.fromEntries(
      (await search({ attention: 'true', ...metadata })).deliveries.map((row) => [row.workflowId, row.state]),
    );
  await eventually(async () => (await states())[troubled[3].workflowId] === 'interrupted');
  const expected = ['partly-delivered', 'blocked', 'needs-review', 'interrupted'];
  expect(await states()).toEqual(
    Object.fromEntries(troubled.map(({ workflowId }, n) => [workflowId, expected[n]])),
  );
  expect((await world.cli('search', '--attention', '--batch', 'attention', '--json')).json).toHaveLength(4);
  const day = fine.recordedAt.slice(0, 10);
  expect(idsOf(await search({ ...metadata, from: day, to: day, state: 'delivered' }))).toEqual([
    fine.workflowId,
  ]);
  expect(idsOf(await search({ ...metadata, to: fine.recordedAt, state: 'delivered' }))).toEqual([]);
  expect((await search({ from: '31.12.2026' })).detail).toMatch('from: must be a date');

  await world.act(troubled[3], 'resume');
  await eventually(async () => (await states())[troubled[3].workflowId] === 'needs-review');
});

test.concurrent('a period that ends before it starts is refused wherever one is asked for', async () => {
  const problems = [{ field: 'to', message: 'must not lie before the start of the period' }];
  for (const path of ['deliveries', 'exports/deliveries.csv']) {
    const ask = async (from, to) => gateway.call(`GET /v1/${path}?${new URLSearchParams({ from, to })}`);
    expect((await ask('2026-12-02', '2026-12-01')).json).toMatchObject({ status: 400, problems });
    expect((await ask('2026-12-01T10:00:00Z', '2026-12-01T10:30:00+01:00')).json).toMatchObject({ problems });
    expect((await ask('2026-12-01', '2026-12-01')).status).toBe(200);
  }
  expect((await gateway.call('GET /v1/figures?period=-7d')).status).toBe(400);
  expect(await world.cli('search', '--from', '2026-12-02', '--to', '2026-12-01')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(problems[0].message),
  });
});

test.concurrent('an original names its correction as soon as that is recorded', async () => {
  const { workflowId } = await forgotten(world.command('keyed', invoice('B-7')));
  const { subject, key, ...body } = world.command('keyed', { ...invoice('B-7a'), corrects: workflowId });
  const correction = (await gateway.call('POST /v1/deliveries', { key, body })).json.workflowId;
  expect((await gateway.call(`GET /v1/deliveries/${workflowId}`)).json.correctedBy).toEqual([correction]);
  expect((await world.cli('status', workflowId)).stdout).toMatch(`Corrected by ${correction}`);
});

test.concurrent("a template's own marks name and find its documents", async () => {
  const data = {
    account: 'DE-889',
    holder: 'Ngũgĩ Books',
    balance: '-12.50',
    entries: [{ ticket: 'T-5531' }],
    pin: '7781',
  };
  const { workflowId, state } = await world.deliver(
    world.command('keyed', { document: { template: 'statement', data } }),
  );
  await world.closed(workflowId);
  const document = { title: 'Statement', number: 'DE-889', customer: 'Ngũgĩ Books', amount: '-12.50' };
  for (const q of ['de889', 'ngugi', 't5531'])
    expect((await search({ q })).deliveries).toMatchObject([{ workflowId, state, document }]);
  expect([state, idsOf(await search({ q: '7781' }))]).toEqual(['delivered', []]);
});

const withGateway = (name: string, run, configure = (_config) => {}) =>
  worldTest(name, async (own) => {
    own.configure((config) => {
      config.access = accessRules(own.subject);
      configure(config);
    });
    const api = await openGateway(own);
    await run(own, api).finally(api.stop);
  });

withGateway(
  'a delivery that no worker has seen is listed and found, and so is a start that was refused',
  async (own, api) => {
    const worker = await own.spawnWorker();
    await untilIndexed(own.configFile);
    const taskQueue = own.env.Z29C_TASK_QUEUE;
    const start = (command) =>
      own.temporal.workflow.start('deliverDocument', {
        taskQueue,
        workflowId: idOf(command),
        args: [command],
      });
    const refused = own.command('keyed', { deliveries: [] });
    await own.closed((await start(refused)).workflowId);
    await own.temporal.workflow
      .execute('deliverDocument', { taskQueue, workflowId: taskQueue, args: [refused] })
      .catch(() => {});
    await worker.kill();
    const [ours, plain] = ['C-1', 'C-2'].map((number) => own.command('keyed', invoice(number)));
    await Promise.all([own.submit(ours), start(plain)]);
    const found = await eventually(async () => {
      const page = await search({ q: 'invoice c' }, 'both', api);
      return page.deliveries.length === 2 && page;
    });
    expect(found.deliveries.map(({ state, document }) => `${document.number} ${state}`).sort()).toEqual([
      'C-1 recorded',
      'C-2 recorded',
    ]);
    expect((await own.cli('list', '--state', 'failed', '--json')).json).toMatchObject([
      { workflowId: idOf(refused), reasonCode: 'invalid-command' },
    ]);

    await own.spawnWorker();
    await Promise.all([ours, plain].map((command) => own.closed(idOf(command))));
    expect((await search({}, 'both', api)).deliveries.map(({ state }) => state)).toEqual([
      'delivered',
      'delivered',
    ]);
  },
);

withGateway(
  'with no index, lists and figures come from Temporal, statuses also from the store, and search says what to configure',
  async (own, api) => {
    await own.startWorker();
    const statuses: any[] = [];
    for (const to of ['keyed', 'opaque:lose-reply', 'opaque:lose-reply', 'opaque:lose-reply'])
      statuses.push(await own.deliver(own.command(to)));
    const [delivered, ...reviews] = statuses.map(({ workflowId }) => workflowId);
    const queue = { state: 'needs-review', order: 'oldest', limit: '2', total: 'true' };
    const first = await eventually(async () => {
      const page = await search(queue, 'both', api);
      return page.total === 3 && page;
    });
    expect([...idsOf(first), ...idsOf(await search({ ...queue, cursor: first.next }, 'both', api))]).toEqual(
      reviews,
    );
    expect((await api.call('GET /v1/figures')).json).toMatchObject({
      sample: { deliveries: 4, complete: true },
      reviews: { open: 3 },
    });
    expect(await search({ q: '1042' }, 'both', api)).toMatchObject({
      code: 'no-index',
      detail: expect.stringContaining('Add "index"'),
    });
    expect(await own.cli('search', '1042', '--json')).toMatchObject({
      code: 2,
      json: { error: { type: 'no-index' } },
    });
    await own.client.deleteRuns(delivered);
    expect((await api.call(`GET /v1/deliveries/${delivered}`)).json).toMatchObject({
      state: 'delivered',
      archived: true,
    });
  },
  (config) => {
    config.index = { type: 'none' };
  },
);
