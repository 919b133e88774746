import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { digestOfBytes, workflowIdOf } from '../../protocol/identity';
import { opaqueRows, sheetOf, specFor } from '../support/batches';
import { freePort } from '../support/ports';
import { CLI } from '../support/processes';
import { worldTest } from '../support/world';

const reportOf = (world): any[] =>
  parse(readFileSync(join(world.directory, 'report.csv')), { bom: true, columns: true });

worldTest(
  'a batch that is run twice at once, re-sorted, added to and changed delivers each key once',
  async (world) => {
    await world.startWorker();
    const spec = specFor(world);
    const run = (file, ...flags) => world.cli('batch', file, '--spec', spec, '--json', '--wait', ...flags);
    const rows = opaqueRows(4);

    const file = sheetOf(world, 'a.csv', rows);
    const [first, second] = await Promise.all([run(file), run(file)]);
    expect([first.code, second.code, first.json.new + second.json.new]).toEqual([0, 0, 4]);

    const changed = [...rows.slice(1).reverse(), '0,99,opaque,', 'lost,1,opaque,lose-reply'];
    expect(await run(sheetOf(world, 'b.csv', changed), '--report', 'report.csv')).toMatchObject({
      code: 1,
      json: { total: 5, new: 1, alreadyRecorded: 3, conflicts: 1, waitingForPerson: 1, delivered: 3 },
    });
    expect(reportOf(world).map(({ rows, key, result, state }) => [rows, key, result, state])).toEqual([
      ['2', 'invoice-3', 'already-recorded', 'delivered'],
      ['3', 'invoice-2', 'already-recorded', 'delivered'],
      ['4', 'invoice-1', 'already-recorded', 'delivered'],
      ['5', 'invoice-0', 'conflict', ''],
      ['6', 'invoice-lost', 'new', 'needs-review'],
    ]);
    expect((await run(sheetOf(world, 'c.csv', changed.slice(-1)))).code).toBe(3);
    expect(world.sandbox.effects()).toHaveLength(5);
  },
);

worldTest("a row's command is the single send's, at a lower priority", async (world) => {
  const args = ['batch', sheetOf(world, 'december.csv', opaqueRows(2)), '--spec', specFor(world), '--json'];
  const [single] = (await world.cli(...args, '--dry-run')).json;
  const singleId = await world.submit(single);
  expect(await world.cli(...args, '--wait', '--timeout', '100ms')).toMatchObject({
    code: 4,
    json: { batch: 'december.csv', new: 1, alreadyRecorded: 1, underWay: 2 },
  });

  const priorityOf = async (id) => {
    const { events } = await world.temporal.workflow.getHandle(id).fetchHistory();
    return events![0].workflowExecutionStartedEventAttributes!.priority?.priorityKey || 3;
  };
  expect(await priorityOf(workflowIdOf(world.subject, 'invoice-1'))).toBeGreaterThan(
    await priorityOf(singleId),
  );
});

worldTest('one bad cell in the last row stops every row', async (world) => {
  const file = sheetOf(world, 'a.csv', [...opaqueRows(3), '9,1,nowhere,']);
  const { code, stderr } = await world.cli('batch', file, '--spec', specFor(world), '--report', 'report.csv');
  expect([code, stderr]).toEqual([2, expect.stringContaining('row 5, column to:')]);
  expect(reportOf(world)).toMatchObject([{ row: '5', column: 'to' }]);
  expect(await world.client.findByKey(world.subject, 'invoice-0')).toBeUndefined();
});

worldTest('a row delivers the PDF that it names', async (world) => {
  await world.startWorker();
  const pdf = Buffer.from('%PDF-1.7\nour own\n%%EOF\n');
  world.file('7.pdf', pdf);
  const spec = specFor(world, { file: '{number}.pdf' });
  expect(
    (await world.cli('batch', sheetOf(world, 'a.csv', ['7,,opaque,']), '--spec', spec, '--wait')).code,
  ).toBe(0);
  expect(world.sandbox.effects()).toMatchObject([{ documentDigest: digestOfBytes(pdf) }]);
});

worldTest('with Temporal away, a batch stops early and says to run it again', async (world) => {
  const args = [
    CLI,
    'batch',
    sheetOf(world, 'a.csv', opaqueRows(50)),
    '--spec',
    specFor(world),
    '--wait',
    '--json',
  ];
  const { code, stdout } = await world.spawn(args, { TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` })
    .ended;
  expect([code, JSON.parse(stdout)]).toMatchObject([4, { new: 0, unknown: 8, notTried: 42 }]);
});
