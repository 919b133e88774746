import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'csv-parse/sync';
import { batchIdOf, workflowIdOf } from '../../protocol/identity';
import { controlBatch, readBatchLog } from '../../store/batch-log';
import {
  batchWhen,
  ended,
  opaqueRows,
  patientDestination,
  sheetOf,
  specFor,
  steer,
  useWebhook,
} from '../support/batches';
import { untilIndexed } from '../support/index-rows';
import { CLI } from '../support/processes';
import { collect, eventually, gate } from '../support/waiting';
import { LETTER, worldTest } from '../support/world';

const webhook = useWebhook();
const withWebhook = (config) => Object.assign(config, { notifications: webhook.settings() });

const batch = (world, rows: string[], ...flags: string[]) =>
  world.cli('batch', sheetOf(world, 'run.csv', rows), '--spec', specFor(world), ...flags);
const effectsByKey = (world) => new Set(world.sandbox.effects().map(({ key }) => key)).size;
const storedText = async (world, prefix) =>
  (await Promise.all((await collect<string>(world.store.list(prefix))).map((key) => world.store.get(key))))
    .map((bytes) => Buffer.from(bytes).toString())
    .join();

worldTest(
  'a held batch spends no key, is approved once, and ends with one notification and a report',
  async (world) => {
    await world.startWorker();
    const rows = [...opaqueRows(3), '3,10,opaque,422', '4,10,opaque,lose-reply'];
    const [first, second] = await Promise.all([
      batch(world, rows, '--hold', '--json'),
      batch(world, rows, '--hold', '--json'),
    ]);
    expect([first.json.status, second.json.status].sort()).toEqual(['added', 'already-added']);
    expect(first).toMatchObject({
      code: 0,
      json: { state: 'needs-approval', total: 5, totals: { EUR: '24.50' }, counts: { unreleased: 5 } },
    });
    const id = batchIdOf(world.subject, 'run.csv');
    await webhook.heard(id, 'batch.needs-approval');
    await world.reset(id);
    expect(await batch(world, rows, '--hold', '--wait')).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('z29c batches approve'),
    });
    expect(await world.client.findByKey(world.subject, 'invoice-0')).toBeUndefined();
    expect(await batch(world, ['0,99,opaque,'], '--hold')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('cancel that run first'),
    });

    expect(await steer(world, 'approve', 'run.csv', '--digest', `sha256:${'0'.repeat(64)}`)).toMatchObject({
      code: 1,
      json: { status: 'rejected' },
    });
    const approve = () => steer(world, 'approve', 'run.csv', '--key', 'once', '--digest', first.json.digest);
    expect([(await approve()).json.status, (await approve()).json.status]).toEqual([
      'applied',
      'already-applied',
    ]);
    const counts = { delivered: 3, unsuccessful: 1, waitingForPerson: 1, unreleased: 0 };
    expect(await webhook.heard(id, 'batch.ended')).toMatchObject({
      data: { subject: world.subject, name: 'run.csv', state: 'ended', total: 5, counts },
    });
    expect(await world.handle(id).result()).toMatchObject({ counts });
    expect(await world.client.batches.status({ subject: world.subject, name: 'run.csv' })).toMatchObject({
      state: 'ended',
      counts,
    });
    expect([world.sandbox.effects().length, effectsByKey(world)]).toEqual([4, 4]);
    expect((await world.client.findByKey(world.subject, 'invoice-0'))!.steps[0].approval).toMatchObject({
      author: 'Ben',
    });

    const report = join(world.directory, 'report.csv');
    expect(await batch(world, rows, '--hold', '--wait', '--report', report)).toMatchObject({ code: 1 });
    expect(
      parse(readFileSync(report), { bom: true, columns: true }).map(({ rows, key, state }: any) => [
        rows,
        key,
        state,
      ]),
    ).toEqual([
      ...[0, 1, 2].map((row) => [`${row + 2}`, `invoice-${row}`, 'delivered']),
      ['5', 'invoice-3', 'failed'],
      ['6', 'invoice-4', 'needs-review'],
    ]);
    await world.closed(id);
    expect(webhook.about(id).map(({ type }) => type)).toEqual(['batch.needs-approval', 'batch.ended']);
    expect((await world.cli('batches', 'list', '--json')).json).toMatchObject([
      { name: 'run.csv', total: 5 },
    ]);
    // Only the deliveries hold the rows' text now, where an erasure reaches it.
    expect((await storedText(world, 'batch-rows/')) + (await storedText(world, 'batches/'))).not.toMatch(
      /invoice-|Customer/,
    );
  },
  withWebhook,
);

worldTest('a held file that is run again with no flag still waits, and says so', async (world) => {
  await world.startWorker();
  await batch(world, opaqueRows(2), '--hold');
  expect(await batch(world, opaqueRows(3), '--wait')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('This batch is held'),
  });
  expect(world.sandbox.requests).toEqual([]);
  await steer(world, 'approve', 'run.csv');
  await batchWhen(world, 'run.csv', ({ counts, openRuns }) => counts.delivered === 1 && !openRuns);
  expect(world.sandbox.effects()).toHaveLength(3);
});

worldTest(
  'a batch goes at its time, which a signal can change, and its run survives a termination',
  async (world) => {
    await world.startWorker();
    const { json } = await batch(world, opaqueRows(2), '--at', '2999-01-01 09:00 Europe/Berlin', '--json');
    expect(json).toMatchObject({ state: 'scheduled', notBefore: '2999-01-01T08:00:00.000Z' });
    await world.handle(json.workflowId).terminate();
    expect((await steer(world, 'show', 'run.csv')).json.state).toBe('interrupted');
    await steer(world, 'resume', 'run.csv');
    const notBefore = new Date(Date.now() + 5000).toISOString();
    await world
      .handle(json.workflowId)
      .signal('act', { key: 'sooner', action: 'schedule', notBefore, author: 'Ana' });
    await world.handle(json.workflowId).signal('act', ['not an action']);
    expect(await ended(world)).toMatchObject({
      counts: { delivered: 2 },
      log: [{ event: 'add' }, { event: 'resume' }, { event: 'schedule', author: 'Ana' }, { event: 'end' }],
    });
    expect(Math.min(...world.sandbox.requests.map(({ at }) => at))).toBeGreaterThanOrEqual(
      Date.parse(notBefore),
    );
  },
);

worldTest(
  'after a pause only claimed sends finish, and a cancelled batch can be run again as it is',
  async (world) => {
    const replies = gate();
    const stopHolding = world.sandbox.onRequest(() => ({ after: replies.pass }));
    await world.startWorker();
    const rows = opaqueRows(130);
    await batch(world, rows, '--at', '2020-01-01T00:00:00Z');
    await replies.reached;
    expect(await steer(world, 'pause', 'run.csv')).toMatchObject({ code: 0 });
    const claims = (await storedText(world, 'deliveries/')).match(/"type":"claim"/g)!.length;
    stopHolding();
    replies.open();
    expect(await batch(world, ['extra,1,opaque,'], '--wait')).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('This batch is paused'),
    });
    await world.reset(batchIdOf(world.subject, 'run.csv'));
    await sleep(2000);
    const sent = world.sandbox.effects().length;
    expect(sent).toBeLessThanOrEqual(claims);

    await steer(world, 'cancel', 'run.csv');
    const cancelled = await batchWhen(
      world,
      'run.csv',
      ({ endedAt, counts }) => endedAt && !counts.underWay,
      1,
    );
    expect(cancelled).toMatchObject({ state: 'cancelled', counts: { delivered: sent } });
    expect(cancelled.counts.unreleased).toBeGreaterThanOrEqual(90);
    expect(world.sandbox.effects()).toHaveLength(sent);

    // Its keys were spent for the rows in the window, which only a retry sends.
    const rerun = await batch(world, rows, '--at', '2020-01-01T00:00:00Z', '--wait', '--json');
    const failedBefore = 130 - sent - cancelled.counts.unreleased;
    expect(rerun).toMatchObject({
      code: 1,
      json: { counts: { delivered: cancelled.counts.unreleased, alreadyRecorded: sent, failedBefore } },
    });
    await untilIndexed(world.configFile);
    const again = await batch(
      world,
      rows,
      '--at',
      '2020-01-01T00:00:00Z',
      '--retry-cancelled',
      '--wait',
      '--json',
    );
    expect(again).toMatchObject({
      code: 0,
      json: { state: 'ended', run: 4, total: failedBefore, counts: { delivered: failedBefore } },
    });
    expect([world.sandbox.effects().length, effectsByKey(world)]).toEqual([130, 130]);
  },
  patientDestination,
);

worldTest(
  'a plain batch is steered with no worker, from a host with only Temporal, and not by a mistyped name',
  async (world) => {
    await batch(world, opaqueRows(3));
    await batchWhen(world, 'run.csv', ({ total }) => total === 3);
    expect(await steer(world, 'pause', 'run.cvs')).toMatchObject({
      code: 1,
      json: { error: { type: 'not-found' } },
    });
    expect(await steer(world, 'pause', 'run.csv')).toMatchObject({ code: 0 });
    await world.startWorker();
    for (const row of [0, 1, 2])
      await world.wait(
        workflowIdOf(world.subject, `invoice-${row}`),
        ({ steps }) => steps[0].hold === 'paused',
      );
    expect(world.sandbox.requests).toEqual([]);
    const flags = ['batches', 'resume', 'run.csv', '--subject', world.subject, '--author', 'Ben'];
    const away = world.spawn(
      [
        '-e',
        `process.chdir('sandbox'); process.argv = ['', '', ...${JSON.stringify(flags)}]; require(${JSON.stringify(CLI)})`,
      ],
      { Z29C_CONFIG: '' },
    );
    expect(await away.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('applied') });
    await batchWhen(world, 'run.csv', ({ state, counts }) => state === 'ended' && counts.delivered === 3);
  },
);

worldTest(
  'a preview writes every document and message, and finds a missing glyph before anything goes',
  async (world) => {
    const spec = specFor(world, {
      template: 'letter',
      filename: '../{number}.pdf',
      data: { ...LETTER, title: '{amount}' },
    });
    const preview = (folder, rows, ...flags) =>
      world.cli('batch', sheetOf(world, 'run.csv', rows), '--spec', spec, '--preview', folder, ...flags);
    expect(await preview('good', ['a,Hello,opaque,ok', 'b,Grüße,opaque,'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Nothing was sent'),
    });
    expect(readdirSync(join(world.directory, 'good'))).toEqual([
      'row-2 -a.pdf',
      'row-2 -a.txt',
      'row-3 -b.pdf',
      'row-3 -b.txt',
    ]);
    expect(readFileSync(join(world.directory, 'good', 'row-2 -a.txt'), 'utf8')).toContain('fault: ok');
    expect(await preview('good', ['a,Hello,opaque,'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('earlier preview'),
    });
    expect(await preview('bad', ['a,Hello,opaque,', 'b,請求書,opaque,'], '--hold')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/row 3: its document cannot be made/),
    });
    expect(await steer(world, 'show', 'run.csv')).toMatchObject({ code: 1 });
  },
);

worldTest(
  "a stored batch keeps its PDFs, and a subject's erasure waits for its end and then takes it",
  async (world) => {
    await world.startWorker();
    await world.cli('render', 'letter', '--out', 'a.pdf');
    const spec = specFor(world, { file: '{amount}.pdf' });
    await world.cli('batch', sheetOf(world, 'run.csv', ['1,a,opaque,']), '--spec', spec, '--hold');
    const id = batchIdOf(world.subject, 'run.csv');
    expect(await world.cli('erase', '--subject', world.subject, '--json')).toMatchObject({
      code: 1,
      json: { open: [id] },
    });
    await steer(world, 'approve', 'run.csv');
    expect(await ended(world)).toMatchObject({ counts: { delivered: 1 } });
    await eventually(async () => (await world.cli('erase', '--subject', world.subject)).code === 0);
    expect((await storedText(world, 'batches/')) + (await storedText(world, 'batch-rows/'))).toBe('');
    await expect(world.handle(id).describe()).rejects.toThrow();
  },
);

worldTest('a run that names no batch fails, and writes nothing', async (world) => {
  await world.startWorker();
  const options = {
    taskQueue: world.env.Z29C_TASK_QUEUE,
    workflowId: `wrong-${world.subject}`,
    args: [{ subject: world.subject, name: 'x' }],
  };
  await expect(world.temporal.workflow.execute('deliverBatch', options)).rejects.toMatchObject({
    cause: { type: 'InvalidBatch' },
  });
  expect(await storedText(world, 'batches/')).toBe('');
});

worldTest('a cancellation stops a plain batch that is still being recorded', async (world) => {
  const recording = batch(world, opaqueRows(1000), '--json');
  await eventually(() => world.client.findByKey(world.subject, 'invoice-0'));
  const log = await readBatchLog(world.store, { subject: world.subject, name: 'run.csv' });
  await controlBatch(log, { action: 'cancel', key: 'stop', author: 'Ben' }, 'ticket', Date.now());
  const { code, json } = await recording;
  expect([code, json.new + json.refused]).toEqual([1, 1000]);
  expect(json.attention.at(-1).note).toContain('Ben cancelled the batch');
  await world.startWorker();
  await world.wait(workflowIdOf(world.subject, `invoice-${json.new - 1}`), 'cancelled');
  expect(world.sandbox.requests).toEqual([]);
});
