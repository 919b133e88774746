import { invoiceSpec } from '../support/batch-reading';
import { sheetForm } from '../support/batches';
import { useGateway } from '../support/gateway';
import { eventually } from '../support/waiting';

const { world, gateway } = useGateway();

const spec = () =>
  invoiceSpec(
    { dueDate: '{due?}', items: { $rows: { description: 'Work', quantity: '{qty?}', unitPrice: '10' } } },
    { subject: world.subject, deliveries: [{ destination: 'opaque' }] },
  );
/** One invoice with no slip, and one with each kind. */
const slips = (prefix) =>
  `number,due,qty,Discount %\n${['0,,1,', '1,,2,', '1,,2,', '2,,,', '3,2026-11-30,1,'].map((row) => prefix + row).join('\n')}`;
const ALL = 'doubled-line,empty-cell,early-due-date';
const isRecorded = async (key) => Boolean(await world.client.findByKey(world.subject, key));

test('the command line sends nothing until each kind is allowed, and does not stop a repeat', async () => {
  const run = (content, ...flags) =>
    world.cli('batch', world.file('a.csv', content), '--spec', world.file('spec.yaml', spec()), ...flags);

  const dry = await run(slips('A'), '--dry-run', '--json');
  expect([dry.code, dry.json.error.problems]).toMatchObject([
    2,
    [
      { kind: 'doubled-line', key: 'A1', row: 4 },
      { kind: 'empty-cell', key: 'A2', row: 5, column: 'qty' },
      { kind: 'early-due-date', key: 'A3', row: 6, column: 'due' },
    ],
  ]);
  const partly = await run(slips('A'), '--express', '--allow', 'doubled-line', '--allow', 'empty-cell');
  expect(partly.code).toBe(2);
  expect(partly.stderr).toMatch(/sent:\n {2}row 6, column due: Invoice A3 .* --allow early-due-date\n$/);
  expect(await isRecorded('A0')).toBe(false);

  expect(await run(slips('A'), '--allow', ALL, '--wait', '--json')).toMatchObject({
    code: 0,
    json: { new: 4, delivered: 4 },
  });
  expect(await run(`${slips('A')}\nA4,,1,`, '--wait', '--json')).toMatchObject({
    code: 0,
    json: { new: 1, alreadyRecorded: 4 },
  });
  const added = await run(`${slips('A')}\nA5,,,`, '--json');
  expect([added.code, added.json.error.problems]).toMatchObject([2, [{ key: 'A5' }]]);
  expect(world.sandbox.effects()).toHaveLength(5);
});

test('the API lists stops beside the plan, adds rows only with each kind allowed, and shows them to the approver', async () => {
  const form = (fields = {}) => sheetForm('b.csv', slips('B'), { spec: spec(), hold: 'true', ...fields });
  const check = async () => (await gateway.call('POST /v1/batches/checks', { body: form() })).json;
  const add = (key, fields?) => gateway.call('POST /v1/batches', { key, body: form(fields) });

  expect(await check()).toMatchObject({
    plan: { documents: 4 },
    unusedColumns: ['Discount %'],
    stops: [
      {
        kind: 'doubled-line',
        count: 1,
        first: [{ key: 'B1', message: expect.stringContaining('Invoice B1') }],
      },
      { kind: 'empty-cell', count: 1, first: [{ row: 5, column: 'qty' }] },
      { kind: 'early-due-date', count: 1 },
    ],
  });
  expect((await add('one', { allow: 'everything' })).json.problems).toMatchObject([{ field: 'allow[0]' }]);
  expect((await add('one', { allow: 'doubled-line, empty-cell' })).json).toMatchObject({
    status: 400,
    problems: [{ field: 'row 6, column due' }],
  });
  expect((await gateway.call('GET /v1/batches/b.csv')).status).toBe(404);

  expect((await add('one', { allow: ALL })).status).toBe(201);
  expect((await gateway.call('GET /v1/batches/b.csv/rows', { as: 'approver' })).json.warnings.count).toBe(3);
  expect(await check()).toMatchObject({ plan: { expected: { waiting: 4 } }, stops: [] });
  expect((await add('two')).json.status).toBe('already-added');
});

test("a service's command is never stopped, and a sheet's row that repeats it is not either", async () => {
  const content = 'number,due,qty\nC1,2026-11-30,1\nC1,,1';
  const check = async () =>
    (await gateway.call('POST /v1/batches/checks', { body: sheetForm('c.csv', content, { spec: spec() }) }))
      .json;
  const { rows, stops } = await check();
  expect(stops).toHaveLength(2);
  const body = { document: rows[0].document, deliveries: [{ destination: 'opaque' }] };
  expect((await gateway.call('POST /v1/deliveries', { key: 'C1', body })).status).toBe(201);
  expect((await check()).stops).toEqual([]);
  await eventually(async () => (await world.client.findByKey(world.subject, 'C1'))?.state === 'delivered');
});
