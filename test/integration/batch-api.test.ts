import { readFileSync } from 'node:fs';
import { opaqueRows, sheetForm, specFor } from '../support/batches';
import { letterTo, TOKENS, useGateway } from '../support/gateway';
import { eventually } from '../support/waiting';

const { world, gateway } = useGateway((config) => {
  config.destinations.guarded = { ...config.destinations.opaque, approval: 'required' };
});

const spec = () => readFileSync(specFor(world), 'utf8');
const formOf = (name, rows: string[], fields = {}) =>
  sheetForm(name, ['number,amount,to,fault', ...rows].join('\n'), { spec: spec(), ...fields });
const check = async (form, as?) => gateway.call('POST /v1/batches/checks', { body: form, as });
const add = (key, form, as?) => gateway.call('POST /v1/batches', { key, body: form, as });
const path = (name, rest = '') => `/v1/batches/${encodeURIComponent(name)}${rest}`;
const read = async (name) => (await gateway.call(`GET ${path(name)}`)).json;
const when = (name, fits) => eventually(async () => ((status) => fits(status) && status)(await read(name)));
const effectsOf = async (key) =>
  world.effects((await world.client.findByKey(world.subject, key))!.workflowId, 'step');

test('a check names problems by row, takes fixes, and then says what would go', async () => {
  const rows = ['c1,10,opaque,', 'c2,"1,500",opaque,', 'c3,x,opaque,', 'Total'];
  const { json } = await check(formOf('check.csv', rows));
  expect(json.problems.first.map(({ row, column }) => [row, column])).toEqual([
    [3, 'amount'],
    [4, 'amount'],
    [5, undefined],
  ]);
  expect((await add('bad', formOf('check.csv', rows))).json).toMatchObject({
    status: 400,
    problems: [{ field: 'row 3, column amount' }, {}, {}],
  });
  const fixes = JSON.stringify([{ row: 3, column: 'amount', value: '1.5' }, { row: 4 }, { row: 5 }]);
  expect((await check(formOf('check.csv', rows, { fixes, from: '1' }))).json).toMatchObject({
    plan: { documents: 2, expected: { new: 2 }, totals: { EUR: '11.50' }, needsApproval: false },
    rows: [{ position: 1, rows: [3], key: 'invoice-c2', facts: { amount: '1.50' } }],
  });
  expect((await gateway.call(`GET ${path('check.csv')}`)).status).toBe(404);
});

test('rows for a guarded destination are held, and only another approver of the subject lets them go', async () => {
  const name = 'März/2027 100%.csv';
  const form = () => formOf('upload.csv', ['g1,10,guarded,', 'g2,20,opaque,'], { name });
  const answers = await Promise.all([add('one', form(), 'boss'), add('two', form(), 'boss')]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 201]);
  const key = answers[0].status === 201 ? 'one' : 'two';
  expect((await add(key, formOf('upload.csv', ['g3,1,opaque,'], { name }), 'boss')).status).toBe(422);
  const { digest, ...status } = await read(name);
  expect(status).toMatchObject({ state: 'needs-approval', total: 2, senders: ['Eli'] });
  const seen = await gateway.call(`GET ${path(name, '/rows?from=1')}`, { as: 'approver' });
  expect(seen.json).toMatchObject({ total: 2, rows: [{ key: 'invoice-g2' }] });
  const pdf = await gateway.call(`GET ${path(name, '/rows/1/document')}`, { as: 'approver' });

  for (const rest of ['', '/report.csv', '/rows/0/document', '/retry'])
    expect((await gateway.call(`GET ${path(name, rest)}`, { as: 'stranger' })).status).toBe(404);
  expect((await gateway.call(`GET ${path(name, '/rows')}`, { as: 'stranger' })).json.total).toBe(0);
  expect((await gateway.call('GET /v1/batches', { as: 'stranger' })).json.batches).toEqual([]);
  const act = async (as, body: object = { action: 'approve', digest }) =>
    (await gateway.call(`POST ${path(name, '/actions')}`, { as, key: as, body })).status;
  expect([
    await act('both'),
    await act('boss'),
    await act('stranger'),
    await act('approver', { action: 'approve' }),
    await act('approver', { action: 'resume' }),
  ]).toEqual([403, 409, 404, 400, 403]);
  expect(world.sandbox.requests).toEqual([]);

  expect(await act('approver')).toBe(200);
  await when(name, ({ endedAt, counts }) => endedAt && counts.delivered === 2);
  const { workflowId, sender } = (await world.client.findByKey(world.subject, 'invoice-g2'))!;
  expect(sender).toBe('Eli');
  expect((await gateway.call(`GET /v1/deliveries/${workflowId}/document`)).bytes.equals(pdf.bytes)).toBe(
    true,
  );
  expect(await effectsOf('invoice-g1')).toHaveLength(1);
  expect((await add('three', form())).json.status).toBe('already-added');
  expect((await add('four', formOf('renamed.csv', ['g1,10,guarded,']))).json.status).toBe('nothing-to-add');
});

test('the lost reply of a batch that was cancelled meanwhile does not bring it back', async () => {
  const form = () => formOf('cancelled.csv', ['x1,10,opaque,'], { notBefore: '2999-01-01T00:00:00Z' });
  await add('lost', form());
  await gateway.call(`POST ${path('cancelled.csv', '/actions')}`, {
    key: 'stop',
    body: { action: 'cancel', reason: '=Wrong month' },
  });
  expect((await add('lost', form())).json).toMatchObject({
    status: 'already-added',
    batch: { state: 'cancelled' },
  });
  expect((await add('anew', form())).json).toMatchObject({
    status: 'added',
    batch: { state: 'scheduled', total: 1 },
  });
});

test('the retry sends what failed once, as it was recorded', async () => {
  const stop = world.sandbox.onRequest(({ url }) =>
    url.searchParams.get('fault') === 'ok' ? { commit: false, reply: { status: 422, body: '' } } : undefined,
  );
  await add('retry', formOf('retry.csv', ['r1,10,opaque,ok', 'r2,20,opaque,', 'r3,30,opaque,lose-reply']));
  await when('retry.csv', ({ endedAt, counts }) => endedAt && counts.unsuccessful === 1);
  stop();
  const seen = await eventually(async () =>
    ((json) => json.total === 1 && json)((await gateway.call(`GET ${path('retry.csv', '/retry')}`)).json),
  );
  const retry = async (key, digest = seen.digest) =>
    (await gateway.call(`POST ${path('retry.csv', '/retry')}`, { key, body: { digest } })).json.status;
  expect(await retry('unseen', `sha256:${'0'.repeat(64)}`)).toBe(400);
  expect(
    (await Promise.all(['a', 'b'].map((key) => retry(key)))).filter((status) => status === 'added'),
  ).toHaveLength(1);
  await when('retry.csv', ({ run, endedAt, counts }) => run === 2 && endedAt && counts.delivered === 1);
  expect(await retry('c')).toBe('nothing-to-add');
  expect(
    [await effectsOf('invoice-r1'), await effectsOf('invoice-r1#retry-1'), await effectsOf('invoice-r3')].map(
      ({ length }) => length,
    ),
  ).toEqual([0, 1, 1]);
  expect(String((await gateway.call(`GET ${path('retry.csv', '/report.csv')}`)).bytes)).toContain(
    'invoice-r1#retry-1,new,delivered',
  );
});

test("a sheet can name neither another subject nor a file of the gateway's host", async () => {
  const messages = async (form, as?) => JSON.stringify((await check(form, as)).json);
  expect(await messages(formOf('a.csv', ['s1,1,opaque,']), 'stranger')).toContain('which the token gives');
  const naming = readFileSync(specFor(world, { file: world.configFile }), 'utf8');
  expect(await messages(formOf('a.csv', ['s1,1,opaque,'], { spec: naming }))).toContain('needs a ZIP');
  const command = {
    key: 'j1',
    document: { file: world.configFile },
    deliveries: [{ destination: 'opaque' }],
  };
  expect(await messages(sheetForm('../../a.jsonl', JSON.stringify(command)))).toContain('needs a ZIP');
  expect((await check(formOf('a.csv', ['s1,1,opaque,']), 'reviewer')).status).toBe(403);
  expect((await gateway.call('POST /v1/batches/checks', { body: { file: 'a' } })).json.detail).toContain(
    'multipart/form-data',
  );
  expect((await check(sheetForm('big.csv', new Uint8Array(26 * 2 ** 20)))).status).toBe(413);
});

test('the gateway answers others while it reads a sheet, and stops reading when nobody waits', async () => {
  const endless = `${spec()}$patterns: { number: '(a+)+b' }\n`;
  const giveUp = new AbortController();
  const post = () =>
    fetch(`${gateway.url}/v1/batches/checks`, {
      method: 'POST',
      headers: { authorization: `Bearer ${TOKENS.both}` },
      body: formOf('slow.csv', [`${'a'.repeat(60)},1,opaque,`], { spec: endless }),
      signal: giveUp.signal,
    }).then(
      ({ status }) => status,
      () => 'given up',
    );
  const posts = [1, 2, 3, 4, 5].map(post);
  expect(await Promise.race(posts)).toBe(429);
  // The one subject holds no more than its share of the processes.
  expect(
    (await gateway.call('POST /v1/batches/columns', { as: 'stranger', body: formOf('b.csv', opaqueRows(1)) }))
      .json.columns,
  ).toHaveLength(4);
  giveUp.abort();
  expect((await Promise.all(posts)).filter((status) => status === 'given up')).toHaveLength(4);
  await eventually(async () => (await check(formOf('b.csv', opaqueRows(1)))).status === 200);
});

test('a retry of what was approved needs approval again, and yields to a correction that was made meanwhile', async () => {
  const name = 'held-retry.csv';
  const act = async (as, key, action) =>
    gateway.call(`POST ${path(name, '/actions')}`, {
      as,
      key,
      body: { action, ...(action === 'approve' && { digest: (await read(name)).digest }) },
    });
  const retry = (key) => add(key, formOf(name, ['h1,10,opaque,', 'h2,20,opaque,'], { retryFailed: 'true' }));
  await add('held', formOf(name, ['h1,10,opaque,422', 'h2,20,opaque,422'], { hold: 'true' }));
  await act('approver', 'first', 'approve');
  await when(name, ({ endedAt }) => endedAt);
  expect((await retry('refused')).json.batch).toMatchObject({ state: 'needs-approval', total: 2 });
  await act('approver', 'no', 'cancel');
  expect(await when(name, ({ endedAt }) => endedAt)).toMatchObject({
    run: 2,
    mends: [{ name, run: 1 }],
    counts: { unsuccessful: 0, unreleased: 2 },
  });

  await retry('again');
  const corrects = (await world.client.findByKey(world.subject, 'invoice-h1'))!.workflowId;
  await gateway.call('POST /v1/deliveries', {
    key: 'by-hand',
    body: letterTo('opaque', undefined, { corrects }),
  });
  await act('approver', 'second', 'approve');
  await when(name, ({ endedAt, counts }) => endedAt && counts.delivered === 1 && counts.refused === 1);
  expect(await world.client.findByKey(world.subject, 'invoice-h1#retry-1')).toBeUndefined();
});
