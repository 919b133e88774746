// "Did it arrive?" has one answer, wherever it is asked and whatever has broken.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Z29cClient } from '../../client/client';
import { effectKeyOf } from '../../protocol/identity';
import { INDEX_FILE } from '../../store/layout';
import { batchWhen, opaqueRows, patientDestination, steer, useWebhook } from '../support/batches';
import { EVENT_SECRET, signed } from '../support/events';
import { rowsOf } from '../support/exports';
import { accessRules, openGateway } from '../support/gateway';
import { lockSqlite, untilIndexed } from '../support/index-rows';
import { idOfRow, runBatch } from '../support/lost-writes';
import { collect, eventually, gate } from '../support/waiting';
import { INVOICE, idOf, type World, worldTest } from '../support/world';

const webhook = useWebhook();

async function exported(world: World) {
  const out = join(world.directory, 'export.csv');
  const { code } = await world.cli('export', '--subject', world.subject, '--out', out);
  return { code, rows: code ? [] : rowsOf(readFileSync(out)) };
}

async function reported(world: World) {
  const out = join(world.directory, 'report.csv');
  const { json } = await steer(world, 'show', 'run.csv', '--report', out);
  return { batch: json, rows: rowsOf(readFileSync(out)) };
}

const indexCheck = async (world: World) =>
  (await world.cli('doctor', '--json')).json.checks.find(({ name }) => name === 'index lag');

for (const lane of [[], ['--express']]) {
  worldTest(
    `a bounce is no success anywhere, in the ${lane.length ? 'express' : 'default'} lane`,
    async (world) => {
      await world.startWorker();
      const gateway = await openGateway(world);
      const run = () => runBatch(world, 'run.csv', opaqueRows(2), '--wait', ...lane);
      expect((await run()).code).toBe(0);
      const id = idOfRow(world, '0');
      const event = { effectKey: effectKeyOf(id, 'step', 1), status: 'bounced', recipient: 'a@example.com' };
      expect((await gateway.call('POST /v1/events/opaque', signed(event))).json.status).toBe('recorded');

      const status = (await gateway.call(`GET /v1/deliveries/${id}`)).json;
      expect([status.state, status.steps[0].state]).toEqual(['bounced', 'bounced']);
      await eventually(() =>
        webhook.about(id).some(({ type, data }) => type === 'delivery.settled' && data.state === 'bounced'),
      );
      if (!lane.length) {
        await expect(world.handle(id).result()).rejects.toMatchObject({ cause: { type: 'DeliveryFailed' } });
        expect((await world.client.status(id))!.state).toBe('bounced');
      }
      const { batch, rows } = await reported(world);
      expect(batch.counts).toMatchObject({ delivered: 1, unsuccessful: 1 });
      for (const lines of [rows, (await exported(world)).rows])
        expect(Object.fromEntries(lines.map(({ key, state }) => [key, state]))).toEqual({
          'invoice-0': 'bounced',
          'invoice-1': 'delivered',
        });
      expect((await world.cli('list', '--state', 'bounced', '--json')).json).toMatchObject([
        { workflowId: id },
      ]);
      expect((await gateway.call('GET /v1/figures')).json.states).toEqual({ bounced: 1, delivered: 1 });
      expect((await run()).code).toBe(1);
      expect(world.sandbox.effects()).toHaveLength(2);
      await gateway.stop();
    },
    (config, _, subject) => {
      config.destinations.opaque.events = { secret: EVENT_SECRET };
      Object.assign(config, { access: accessRules(subject), notifications: webhook.settings() });
    },
  );
}

for (const lane of [[], ['--express']]) {
  worldTest(
    `--wait exits by the file's own rows, whoever recorded them, in the ${lane.length ? 'express' : 'default'} lane`,
    async (world) => {
      await world.startWorker();
      const gateway = await openGateway(world);
      const run = async (name: string, rows: string[], ...flags: string[]) =>
        (await runBatch(world, name, rows, '--wait', ...lane, ...flags)).code;
      const [bounces, arrives, fresh] = ['0,a,keyed,', '1,a,opaque,', '2,a,opaque,'];
      const [inDoubt, refused] = ['3,a,opaque,lose-reply', '4,a,opaque,422'];
      expect(await run('run.csv', [bounces, arrives, inDoubt, refused])).toBe(1);
      const effectKey = effectKeyOf(idOfRow(world, '0'), 'step', 1);
      const event = { effectKey, status: 'bounced', recipient: 'a@example.com' };
      expect((await gateway.call('POST /v1/events/keyed', signed(event))).json.status).toBe('recorded');
      await gateway.stop();

      expect(await run('run.csv', [arrives])).toBe(0);
      expect(await run('other.csv', [bounces])).toBe(1);
      expect(await run('other.csv', [inDoubt])).toBe(3);
      expect(await run('other.csv', [bounces, fresh])).toBe(1);
      expect(await run('run.csv', [bounces], '--retry-failed')).toBe(0);
      const mended = ['4,a,opaque,lose-reply'];
      expect(await run('run.csv', mended, '--retry-failed')).toBe(3);
      expect(await run('run.csv', mended, '--retry-failed')).toBe(3);
      expect(world.sandbox.effects()).toHaveLength(6);
    },
    (config, _, subject) => {
      config.destinations.keyed.events = { secret: EVENT_SECRET };
      config.access = accessRules(subject);
    },
  );
}

worldTest('a second copy makes it duplicated, which is no success either', async (world) => {
  await world.startWorker();
  const command = world.command('opaque');
  await world.act(await world.deliver(command), 'link-duplicate', { reference: 'second', evidence: 'Seen' });
  const { state, steps } = await world.wait(idOf(command), 'duplicated');
  expect([state, steps[0].state]).toEqual(['duplicated', 'duplicated']);
  expect((await world.cli('send', world.file('command.json', command), '--wait')).code).toBe(1);
});

worldTest(
  'a client with only Temporal never takes a settled express row for its own command',
  async (world) => {
    await world.startWorker();
    await runBatch(world, 'run.csv', opaqueRows(1), '--express', '--wait');
    const id = idOfRow(world, '0');
    const other = world.command('keyed', { key: 'invoice-0' });
    expect((await world.client.submit(other)).status).toBe('accepted');
    const conflict = { name: 'KeyConflictError', status: { state: 'delivered' } };
    await expect(world.client.wait(id)).rejects.toMatchObject(conflict);
    // Another process waits for the same command.
    const second = new Z29cClient(world.temporal, { taskQueue: world.env.Z29C_TASK_QUEUE });
    await expect(second.wait(id)).rejects.toMatchObject(conflict);
    expect((await second.submit(other)).status).toBe('key-conflict');

    const { json: evidence } = await world.cli('evidence', id, '--json');
    expect((await second.submit(evidence.command)).status).toBe('already-accepted');
    expect((await second.wait(id)).state).toBe('delivered');
    expect(world.sandbox.effects()).toHaveLength(1);
  },
);

for (const lane of [[], ['--express']]) {
  worldTest(
    `search and export have all that was sent when the worker is killed, in the ${lane.length ? 'express' : 'default'} lane`,
    async (world) => {
      const worker = await world.spawnWorker();
      await untilIndexed(world.configFile);
      // The lock keeps the dying worker from writing any row, as its last second would.
      const unlock = await lockSqlite(join(world.directory, 'store', INDEX_FILE));
      const reply = gate();
      world.sandbox.onRequest(() => (world.sandbox.requests.length > 9 ? { after: reply.pass } : undefined));
      await runBatch(world, 'run.csv', opaqueRows(10), '--timeout', '1s', ...lane);
      await reply.reached;
      const ids = Array.from({ length: 10 }, (_, row) => idOfRow(world, String(row)));
      const outcomes = async () =>
        (await Promise.all(ids.map((id) => world.journal(id, 'step'))))
          .flat()
          .filter(({ type }) => type === 'outcome');
      await eventually(async () => (await outcomes()).length === 9);
      await worker.kill();
      await unlock();
      reply.open();

      if (lane.length)
        expect(await indexCheck(world)).toMatchObject({
          status: 'failed',
          found: expect.stringContaining('behind'),
        });
      const found = await world.cli('search', 'invoice', '--json');
      expect([found.json.length, found.stderr]).toEqual([world.sandbox.effects().length, '']);
      const { code, rows } = await exported(world);
      expect([code, rows.length, rows.filter(({ state }) => state === 'delivered').length]).toEqual([
        0, 10, 9,
      ]);
      expect(await indexCheck(world)).toMatchObject({ status: 'ok' });
      if (!lane.length) return;

      // Or every list would read the dead worker's rows again for an hour.
      expect(await collect(world.store.list('owed-rows/'))).not.toEqual([]);
      await world.startWorker();
      await eventually(async () => !(await collect(world.store.list('owed-rows/'))).length);
    },
    patientDestination,
  );
}

worldTest(
  'an export fails, and a search says so, while the index cannot take the rows that are owed',
  async (world) => {
    await world.startWorker();
    await untilIndexed(world.configFile);
    const unlock = await lockSqlite(join(world.directory, 'store', INDEX_FILE));
    await runBatch(world, 'run.csv', opaqueRows(3), '--express');
    const batch = { subject: world.subject, name: 'run.csv' };
    await eventually(async () => (await world.client.batches.status(batch))?.endedAt);
    const [found, { code }] = await Promise.all([world.cli('search', 'invoice', '--json'), exported(world)]);
    expect([found.stderr, code]).toEqual([expect.stringContaining('may be missing'), 4]);
    await unlock();
    expect((await exported(world)).rows).toHaveLength(3);
  },
);

worldTest(
  'a run that is terminated just after its send reads delivered, in its status as in a search',
  async (world) => {
    await world.startWorker();
    const command = world.command('opaque');
    const [id, reply] = [idOf(command), gate()];
    world.fault(command, 'opaque', { after: reply.pass });
    await world.submit(command);
    await reply.reached;
    await world.handle(id).terminate();
    reply.open();
    await eventually(async () => (await world.journal(id, 'opaque')).length === 2);
    const answers = [
      (await world.cli('status', id, '--json')).json,
      (await world.cli('search', id, '--json')).json[0],
    ];
    expect(answers.map(({ state, steps }) => [state, steps[0].attempts])).toEqual(
      Array(2).fill(['delivered', 1]),
    );
  },
  patientDestination,
);

worldTest('an express batch is blocked while the store takes no write, and then goes on', async (world) => {
  let isFull = false;
  await world.startWorker({
    adapt: (deps) => ({
      ...deps,
      store: Object.assign(Object.create(deps.store), {
        putIfAbsent: (key, bytes) =>
          isFull
            ? Promise.reject(new Error('ENOSPC: no space left on device'))
            : deps.store.putIfAbsent(key, bytes),
      }),
    }),
  });
  // After the destination's commit, so that the one row in hand cannot write its outcome.
  const stop = world.sandbox.onRequest(() => ({
    after: async () => {
      isFull = true;
    },
  }));
  const { code, json } = await runBatch(world, 'run.csv', opaqueRows(1), '--express', '--wait');
  expect([code, json.state, json.reason]).toEqual([3, 'blocked', expect.stringContaining('no space left')]);
  stop();
  isFull = false;
  // The run may end before the writer of the outcome next tries.
  await batchWhen(world, 'run.csv', ({ endedAt, counts }) => endedAt && counts.delivered === 1);
  expect(world.sandbox.effects()).toHaveLength(1);
});

worldTest(
  "a batch's counts add up to its rows when it is run again in other ways while its worker is dead",
  async (world) => {
    await runBatch(world, 'run.csv', opaqueRows(3), '--express');
    await runBatch(world, 'run.csv', opaqueRows(2));
    await runBatch(world, 'run.csv', opaqueRows(4), '--express');
    await world.startWorker();
    const runs = await Promise.all(
      [1, 2].map((run) => batchWhen(world, 'run.csv', ({ state }) => state === 'ended', run)),
    );
    expect(runs).toMatchObject([3, 1].map((total) => ({ total, counts: { delivered: total } })));
    expect(world.sandbox.effects()).toHaveLength(4);
    expect((await reported(world)).rows).toHaveLength(1);
  },
);

worldTest(
  "an export's amounts add up beside a copy, and an empty period says that it is empty",
  async (world) => {
    await world.startWorker();
    const original = await world.deliver(
      world.command('opaque', { document: { template: 'invoice', data: INVOICE } }),
    );
    await world.deliver(world.command('keyed', { document: { from: original.workflowId } }));
    const { rows } = await exported(world);
    expect(rows.map(({ amount, copyOf, number }) => [Boolean(amount), copyOf, number])).toEqual([
      [true, '', INVOICE.number],
      [false, original.workflowId, INVOICE.number],
    ]);
    const gateway = await openGateway(world);
    const counted = async (query) =>
      (await gateway.call(`GET /v1/exports/deliveries.csv?${query}`)).headers['z29c-deliveries'];
    expect([await counted('to=2000-01-01'), await counted('from=2000-01-01')]).toEqual(['0', '2']);
    await gateway.stop();
  },
  (config, _, subject) => Object.assign(config, { access: accessRules(subject) }),
);
