import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { workflowIdOf } from '../../protocol/identity';
import { tombstoneKey } from '../../store/layout';
import { batchWhen, sheetOf, specFor, steer } from '../support/batches';
import { untilIndexed } from '../support/index-rows';
import { runCli } from '../support/processes';
import { collect, eventually } from '../support/waiting';
import { worldTest } from '../support/world';

const send = (world, name, rows, ...flags) =>
  world.cli('batch', sheetOf(world, name, rows), '--spec', specFor(world), '--json', ...flags);

async function show(world, name, run) {
  const path = world.file('report.csv', '');
  const { json } = await steer(world, 'show', name, '--run', String(run), '--report', path);
  return { ...json, lines: parse(readFileSync(path), { columns: true, bom: true }) };
}

worldTest(
  'each month under one name is a run with its own counts and report, in every lane',
  async (world) => {
    await world.startWorker();
    await untilIndexed(world.configFile);
    const december = ['1,10,opaque,', '2,20,opaque,422'];
    expect((await send(world, 'k.csv', december, '--wait', '--author', 'Ana')).json).toMatchObject({
      run: 1,
      new: 2,
    });
    expect((await send(world, 'k.csv', december, '--wait')).json).toMatchObject({ run: 1, new: 0 });
    expect((await send(world, 'k.csv', ['3,30,opaque,'], '--express', '--wait')).json).toMatchObject({
      run: 2,
      total: 1,
    });
    await send(world, 'k.csv', ['1,10,opaque,', '2,20,opaque,'], '--retry-failed', '--wait');

    const first = await eventually(async () =>
      ((status) => status.counts.sentLater && status)(await show(world, 'k.csv', 1)),
    );
    expect(first).toMatchObject({
      state: 'ended',
      author: 'Ana',
      total: 2,
      totals: { EUR: '30.00' },
      counts: { delivered: 1, sentLater: 1, unsuccessful: 0 },
      mendedBy: [3],
      lines: [
        { number: '1', customer: 'Customer', amount: '10.00', currency: 'EUR', outcome: 'Delivered' },
        {
          number: '2',
          state: 'failed',
          outcome: 'Sent later',
          note: expect.stringContaining('in run 3 of k.csv'),
        },
      ],
    });
    const { json: listed } = await world.cli('batches', 'list', '--subject', world.subject, '--json');
    expect(listed.map(({ run, total, counts, mends }) => [run, total, counts.delivered, mends])).toEqual([
      [3, 1, 1, [{ name: 'k.csv', run: 1 }]],
      [2, 1, 1, undefined],
      [1, 2, 1, undefined],
    ]);
    expect((await steer(world, 'show', 'k.csv')).json.run).toBe(3);
    expect((await steer(world, 'show', 'k.csv', '--run', '4')).stdout).toContain('has no run 4');
    expect(world.sandbox.effects()).toHaveLength(3);
    // Rows that went need no label, and an erasure could miss one.
    const kept = await collect(world.store.list('batch-rows/'));
    expect(kept.filter((key) => key.includes('/labels/'))).toEqual([]);
  },
);

worldTest(
  'rows that wait for approval go under no other name, and one run is approved by itself',
  async (world) => {
    await world.startWorker();
    const rows = ['1,10,opaque,', '2,20,opaque,'];
    await send(world, 'k.csv', rows, '--hold');
    const again = await send(world, 'k (1).csv', rows, '--express');
    expect(again.json).toMatchObject({
      status: 'already-added',
      name: 'k.csv',
      run: 1,
      state: 'needs-approval',
    });
    const plain = await send(world, 'k (1).csv', [...rows, '3,30,opaque,'], '--wait');
    expect([plain.code, plain.json]).toMatchObject([3, { new: 1, notReleased: 2, delivered: 1 }]);
    // A host that has only Temporal cannot see the run, so a worker refuses the rows.
    const args = ['batch', sheetOf(world, 'k (2).csv', rows), '--spec', specFor(world), '--wait', '--json'];
    const blind = await runCli(args, {
      env: { ...world.env, Z29C_CONFIG: undefined },
      cwd: process.env.TEST_SCRATCH,
    });
    expect(blind.json.attention.map(({ note }) => note)).toEqual(
      Array(2).fill(expect.stringContaining('waits in run 1 of k.csv')),
    );
    expect(world.sandbox.effects()).toHaveLength(1);

    expect((await send(world, 'next.csv', ['001,10,opaque,'])).stdout).toMatch(
      /waits in run 1 of k.csv.*repeated-number/,
    );

    const joined = await send(world, 'k.csv', ['4,40,opaque,'], '--express');
    expect(joined.json).toMatchObject({ run: 2, state: 'needs-approval', plan: { joinsHold: true } });
    await steer(world, 'approve', 'k.csv', '--run', '2', '--digest', joined.json.digest);
    expect(await batchWhen(world, 'k.csv', ({ endedAt }) => endedAt)).toMatchObject({
      run: 2,
      openRuns: [{ run: 1, state: 'needs-approval', total: 2 }],
    });
    expect(world.sandbox.effects()).toHaveLength(2);
    await steer(world, 'approve', 'k.csv');
    await eventually(async () => (await show(world, 'k.csv', 1)).counts.delivered === 2);
    expect(world.sandbox.effects()).toHaveLength(4);
  },
);

worldTest("a cancelled run's report names each row, until that is erased", async (world) => {
  await world.startWorker();
  await send(world, 'k.csv', ['1,10,opaque,', '2,20,opaque,', '3,30,opaque,'], '--hold');
  await steer(world, 'cancel', 'k.csv');
  await batchWhen(world, 'k.csv', ({ endedAt }) => endedAt);
  const unsent = {
    result: 'not-released',
    outcome: 'Not sent',
    note: 'Ben cancelled the run.',
    customer: 'Customer',
  };
  expect((await show(world, 'k.csv', 1)).lines).toMatchObject(
    [1, 2, 3].map((number) => ({
      ...unsent,
      key: `invoice-${number}`,
      number: `${number}`,
      amount: `${number}0.00`,
    })),
  );

  await send(world, 'later.csv', ['1,10,opaque,'], '--wait');
  for (const key of ['invoice-1', 'invoice-2'])
    expect((await world.cli('erase', workflowIdOf(world.subject, key))).code).toBe(0);
  expect((await show(world, 'k.csv', 1)).lines.map(({ key, customer }) => key + customer)).toEqual([
    '',
    '',
    'invoice-3Customer',
  ]);
  await world.store.delete(tombstoneKey(workflowIdOf(world.subject, 'invoice-1')));
  expect((await show(world, 'later.csv', 1)).lines).toMatchObject([{ key: '', outcome: 'Erased' }]);
});
