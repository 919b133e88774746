import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { batchIdOf, workflowIdOf } from '../../protocol/identity';
import { INDEX_FILE } from '../../store/layout';
import {
  ended,
  opaqueRows,
  patientDestination,
  sheetOf,
  specFor,
  steer,
  useWebhook,
} from '../support/batches';
import { indexRows, lockSqlite, untilIndexed } from '../support/index-rows';
import { collect, eventually, gate } from '../support/waiting';
import { LETTER, useWorld, worldTest } from '../support/world';

const webhook = useWebhook();
const DOCUMENT = { template: 'letter', data: { ...LETTER, title: '{amount}' } };

const run = (world, rows: string[], ...flags: string[]) =>
  world.cli('batch', sheetOf(world, 'run.csv', rows), '--spec', specFor(world, DOCUMENT), '--json', ...flags);
const idOfRow = (world, row) => workflowIdOf(world.subject, `invoice-${row}`);
const withRuns = async (world, rows: number) =>
  (
    await Promise.all(Array.from({ length: rows }, (_, row) => world.client.status(idOfRow(world, row))))
  ).flatMap((status) => status?.key ?? []);

worldTest(
  'a row has the same journal, notification and index row in either lane, and a run only if it is in trouble',
  async (world) => {
    await world.startWorker();
    const rows = [
      '0,a,opaque,',
      '1,a,opaque,422',
      '2,a,keyed,lose-reply',
      '3,a,opaque,lose-reply',
      '4,請求書,opaque,',
    ];
    const { code, json } = await run(world, rows, '--express', '--wait');
    expect([code, json.counts]).toMatchObject([1, { delivered: 2, unsuccessful: 1, waitingForPerson: 2 }]);
    expect(await withRuns(world, 5)).toEqual(['invoice-2', 'invoice-3', 'invoice-4']);
    expect(world.requests(idOfRow(world, 2), 'step').map(({ committed }) => committed)).toEqual([
      true,
      false,
    ]);
    expect(world.sandbox.effects()).toHaveLength(3);

    await run(world, ['twin,a,opaque,'], '--wait');
    const [express, twin] = [idOfRow(world, 0), idOfRow(world, 'twin')];
    const shape = async (id) => ({
      journal: (await world.journal(id, 'step')).map((entry) => Object.keys(entry)),
      notice: { ...(await webhook.heard(id, 'delivery.settled')).data, workflowId: '', key: '' },
      row: await eventually(async () => (await indexRows(world.configFile))[id]).then(
        ({ state, outcome, batch, revision, document }) => ({ state, outcome, batch, revision, document }),
      ),
    });
    await world.closed(twin);
    expect(await shape(express)).toEqual(await shape(twin));
    expect(webhook.about(express)).toHaveLength(1);

    // A client that has only Temporal does not see the row, and its repeat sends nothing.
    const { json: evidence } = await world.cli('evidence', express, '--json');
    expect(await world.wait(await world.submit(evidence.command))).toMatchObject({ state: 'delivered' });
    expect(world.requests(express, 'step')).toHaveLength(1);
  },
  (config) => Object.assign(config, { notifications: webhook.settings() }),
);

worldTest('a command that Temporal has accepted keeps its key', async (world) => {
  const command = world.command([{ id: 'step', destination: 'opaque' }], { key: 'invoice-0' });
  // On a queue with no worker, so that only Temporal knows of it.
  await world.temporal.workflow.start('deliverDocument', {
    workflowId: idOfRow(world, 0),
    taskQueue: 'nobody',
    args: [command],
  });
  await eventually(
    async () =>
      (await collect(world.temporal.workflow.list({ query: `WorkflowId = '${idOfRow(world, 0)}'` }))).length,
  );
  await world.startWorker();
  expect((await run(world, opaqueRows(2), '--express', '--wait')).json.counts).toMatchObject({
    conflicts: 1,
    delivered: 1,
  });
  expect(world.requests(idOfRow(world, 0), 'step')).toEqual([]);
});

worldTest(
  "a destination's concurrency and rate hold",
  async (world) => {
    let [inFlight, most] = [0, 0];
    const after = async () => {
      most = Math.max(most, ++inFlight);
      await sleep(150);
      inFlight--;
    };
    world.sandbox.onRequest(({ destination }) => (destination === 'opaque' ? { after } : undefined));
    await world.startWorker();
    const singles = [1, 2, 3].map(() => world.deliver(world.command('opaque')));
    expect((await run(world, [...opaqueRows(20), '20,a,keyed,'], '--express', '--wait')).code).toBe(0);
    await Promise.all(singles);
    expect(most).toBe(2);
    expect(await withRuns(world, 21)).toEqual(['invoice-20']);
  },
  ({ destinations }) => {
    destinations.opaque.concurrency = 2;
    destinations.keyed.rate = 5;
  },
);

for (const action of ['pause', 'cancel']) {
  worldTest(
    `a worker that dies after a ${action} puts only its sends in flight in doubt, and each comes to review`,
    async (world) => {
      const replies = gate();
      const stopHolding = world.sandbox.onRequest(() =>
        world.sandbox.requests.length > 20 ? { after: replies.pass } : undefined,
      );
      const worker = await world.spawnWorker();
      await run(world, opaqueRows(150), '--express');
      // Eight sends are in flight. The other rows in hand are recorded, and have no claim.
      const sent = 28;
      await eventually(() => world.sandbox.effects().length === sent);
      await steer(world, action, 'run.csv');
      await worker.kill();
      stopHolding();
      replies.open();

      await world.spawnWorker();
      await eventually(
        async () =>
          (await collect(world.client.list({ subject: world.subject, state: 'needs-review' }))).length >=
          sent - 20,
      );
      expect(world.sandbox.effects()).toHaveLength(sent);
      if (action === 'pause') await steer(world, 'resume', 'run.csv');
      const { counts } = await ended(world);
      const effects = world.sandbox.effects();
      expect(counts).toMatchObject({
        waitingForPerson: sent - 20,
        delivered: action === 'pause' ? 170 - sent : 20,
      });
      expect([effects.length, new Set(effects.map(({ key }) => key)).size]).toEqual(
        action === 'pause' ? [150, 150] : [sent, sent],
      );
    },
    (config) => Object.assign(patientDestination(config), { concurrency: 8 }),
  );
}

worldTest(
  'sends go on while the index and the webhook are away, and both catch up',
  async (world) => {
    await world.startWorker();
    await untilIndexed(world.configFile);
    const unlock = await lockSqlite(join(world.directory, 'store', INDEX_FILE));
    await run(world, opaqueRows(3), '--express');
    await eventually(() => world.sandbox.effects().length === 3);
    await eventually(() =>
      world
        .handle(`notice/${idOfRow(world, 2)}/settled//delivered-4`)
        .describe()
        .catch(() => undefined),
    );
    const batch = { subject: world.subject, name: 'run.csv' };
    await eventually(async () => (await world.client.batches.status(batch))?.endedAt);
    expect(await indexRows(world.configFile)).toEqual({});
    await unlock();
    await eventually(async () => !(await collect(world.store.list('owed-rows/'))).length);
    expect(Object.values(await indexRows(world.configFile)).map(({ state }) => state)).toEqual(
      Array(3).fill('delivered'),
    );
  },
  (config, sandbox) =>
    Object.assign(config, { notifications: { ...webhook.settings(), url: `${sandbox.url}/missing` } }),
);

// Not beside the tests above: with their workers in this process too, these two miss their heartbeats.
describe('alone', () => {
  const world = useWorld(patientDestination, false);

  test('two workers share a batch, in a short history', async () => {
    const sentBy = [0, 0];
    for (const index of [0, 1])
      await world.startWorker({
        adapt: (deps) => ({
          ...deps,
          onAppend: ({ entry }) => void (entry.type === 'claim' && sentBy[index]++),
        }),
      });
    const { reason, counts } = (await run(world, opaqueRows(500), '--express', '--wait')).json;
    expect([reason, counts]).toMatchObject([undefined, { delivered: 500, waitingForPerson: 0, underWay: 0 }]);
    expect(Math.min(...sentBy)).toBeGreaterThan(0);
    expect(world.sandbox.effects()).toHaveLength(500);
    // It grows with the minutes that the batch takes. An activity for each row would make thousands of events.
    expect((await world.closed(batchIdOf(world.subject, 'run.csv'))).historyLength).toBeLessThan(250);
  });
});
