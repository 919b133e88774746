// What the metrics, the log and doctor are told of real deliveries. The alerts themselves are in test/servers.
import { Registry } from 'prom-client';
import { TemporalHealthReader } from '../../client/health-reader';
import { loadConfig } from '../../config/config';
import { readBatches } from '../../delivery/health/batches';
import { judgeHealth } from '../../delivery/health/findings';
import { readOpenDeliveries } from '../../delivery/health/open-deliveries';
import { DAY, HOUR } from '../../protocol/duration';
import { batchIdOf, effectKeyOf } from '../../protocol/identity';
import { openIndex } from '../../store/index/search-index';
import { verifyRecords } from '../../store/verify/verify';
import { opaqueRows, patientDestination, steer } from '../support/batches';
import { EVENT_SECRET, signed } from '../support/events';
import { accessRules, openGateway } from '../support/gateway';
import { idOfRow, runBatch } from '../support/lost-writes';
import { collect, eventually, gate } from '../support/waiting';
import { type World, worldTest } from '../support/world';

/** The names of the troubles that there would be later, if nothing changed. */
async function troublesIn(world: World, ms: number) {
  const temporal = new TemporalHealthReader(world.client.temporal);
  const sources = {
    store: world.store,
    temporal,
    configured: new Map([['opaque', {}]]),
  };
  const now = Date.now() + ms;
  const health = {
    deliveries: { value: await readOpenDeliveries(sources, now) },
    batches: { value: await readBatches(sources, now) },
  };
  return judgeHealth(health, now).flatMap(({ name, cause, status }) =>
    status === 'ok' ? [] : [name, cause].join(' ').trim(),
  );
}
const hasTroubles = (world: World, ms: number, names: string[]) =>
  eventually(async () => String(await troublesIn(world, ms)) === String(names), 30_000).catch(async () =>
    expect(await troublesIn(world, ms)).toEqual(names),
  );

const readFigures = (text: string) =>
  Object.fromEntries(
    [...text.matchAll(/^z29c_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
  );

worldTest(
  'what is scheduled, paused or on standby is no trouble until its time has come',
  async (world) => {
    const worker = await world.startWorker();
    const notBefore = new Date(Date.now() + 10 * DAY).toISOString();
    const later = (steps: unknown[]) => world.submit(world.command(steps as any, { notBefore }));
    for (const id of [
      await later(['opaque', { destination: 'lookup', after: ['opaque'] }]),
      await later(['keyed']),
    ])
      await world.wait(id, ({ steps }) => steps[0].hold);
    await world.deliver(world.command(['opaque', { destination: 'lookup', fallbackFor: 'opaque' }]));
    await runBatch(world, 'later.csv', ['l,a,opaque,'], '--at', notBefore);
    await runBatch(
      world,
      'paused.csv',
      ['p1,a,opaque,'],
      '--express',
      '--at',
      new Date(Date.now() + DAY).toISOString(),
    );
    await runBatch(world, 'paused.csv', ['p2,a,opaque,']);
    await world.wait(idOfRow(world, 'p2'), ({ steps }) => steps[0].hold);
    expect((await steer(world, 'pause', 'paused.csv')).code).toBe(0);
    await worker.stop();
    await hasTroubles(world, 9 * DAY, []);
    await hasTroubles(world, 10 * DAY + HOUR / 6, []);
    await hasTroubles(world, 10 * DAY + 2 * HOUR, ['deliveries', 'batches idle']);
    await hasTroubles(world, 12 * DAY, ['deliveries', 'approvals', 'batches idle']);
  },
  ({ destinations }) => Object.assign(destinations.keyed, { approval: 'required' }),
);

worldTest(
  'a batch that waits for approval, hangs or is terminated is told from one that moves',
  async (world) => {
    const worker = await world.startWorker();
    await runBatch(world, 'run.csv', opaqueRows(2), '--hold', '--author', 'Ana');
    await hasTroubles(world, 2 * DAY, ['approvals']);
    const reply = gate();
    const stopHolding = world.sandbox.onRequest(() => ({ after: reply.pass }));
    await steer(world, 'approve', 'run.csv');
    await reply.reached;
    await hasTroubles(world, 0, []);
    await hasTroubles(world, HOUR / 2, ['batches idle']);
    await world.handle(batchIdOf(world.subject, 'run.csv')).terminate();
    reply.open();
    stopHolding();
    await hasTroubles(world, 0, ['batches interrupted']);
    const { found, remedy } = (await world.cli('doctor', '--json')).json.checks.find(
      ({ name }) => name === 'batches',
    );
    expect([found, remedy]).toEqual([
      expect.stringContaining(`run.csv of ${world.subject}`),
      expect.stringContaining('batches resume'),
    ]);
    await steer(world, 'resume', 'run.csv');
    await hasTroubles(world, 2 * DAY, []);

    const inReview = await world.deliver(world.command('opaque:lose-reply'));
    await hasTroubles(world, 3 * HOUR, []);
    await hasTroubles(world, 5 * HOUR, ['reviews']);
    await world.handle(inReview.workflowId).terminate();
    await hasTroubles(world, 0, ['blocked interrupted']);
    await worker.stop();
  },
  patientDestination,
);

for (const index of [undefined, { type: 'none' }])
  worldTest(
    `with ${index ? 'no' : 'an'} index, a worker alone reports bounces and blocked steps, and logs each once`,
    async (world) => {
      const metrics = new Registry();
      await world.startWorker({ metrics });
      const sent = await world.deliverMany(8, () => world.command('opaque'));
      const gateway = await openGateway(world);
      for (const { workflowId } of sent.slice(3)) {
        await world.closed(workflowId);
        const event = {
          effectKey: effectKeyOf(workflowId, 'opaque', 1),
          status: 'bounced',
          detail: '550 5.1.1 No such user',
        };
        await gateway.call('POST /v1/events/opaque', signed(event));
      }
      await gateway.stop();
      await world.deliver(world.command('keyed:401,401,401,401,401,401'));

      const blocked = 'blocked_steps{destination="keyed",cause="credentials"}';
      const figures = await eventually(async () => {
        const read = readFigures(await metrics.metrics());
        return read[blocked] && read['recent_bounces{destination="opaque"}'] === 5 && read;
      });
      expect(figures).toMatchObject({
        [blocked]: 1,
        'recent_bounce_ratio{destination="opaque"}': 5 / 8,
        open_deliveries: 1,
        worker_answers: 1,
      });
      expect('index_ready' in figures).toBe(!index);
      await metrics.metrics();
      const logged = world.logs.filter(({ trouble }) => trouble === 'blocked' || trouble === 'bounces');
      expect(logged.map(({ trouble, destination, msg }) => [trouble, destination, msg]).sort()).toEqual([
        ['blocked', 'keyed', 'trouble began'],
        ['bounces', 'opaque', 'trouble began'],
      ]);
      const { checks } = (await world.cli('doctor', '--json')).json;
      for (const { trouble, found, remedy } of logged)
        expect(checks).toContainEqual(
          expect.objectContaining({ name: trouble, found: expect.stringContaining(found), remedy }),
        );
      expect(JSON.stringify(logged) + (await metrics.metrics())).not.toContain(world.subject);
    },
    (config, _, subject) => {
      Object.assign(config, { index, access: accessRules(subject) });
      config.destinations.opaque.events = { secret: EVENT_SECRET };
      config.destinations.keyed.retry = { attempts: 1, initial: '1m', max: '1h' };
    },
  );

worldTest(
  'a store verifies clean while both lanes write to it, and while its subject is erased',
  async (world) => {
    await world.startWorker();
    const index = openIndex(loadConfig(world.configFile), world.store);
    async function verifyDuring(work: Promise<unknown>) {
      let isDone = false;
      const done = work.finally(() => (isDone = true));
      const counts = new Set<number>();
      while (!isDone) {
        const { faults, records } = await verifyRecords(world.store, index);
        expect(faults).toEqual([]);
        counts.add(records);
      }
      expect(counts.size).toBeGreaterThan(1);
      return done;
    }
    const rows = opaqueRows(40);
    await verifyDuring(
      Promise.all([
        runBatch(world, 'express.csv', rows.slice(6), '--express', '--wait'),
        runBatch(world, 'runs.csv', rows.slice(0, 6), '--wait'),
      ]),
    );
    const keys = (await collect(world.store.list(''))).filter(
      (key) => !/^(index|probes|checkpoints)\//.test(key),
    );
    expect((await verifyRecords(world.store, index)).records).toBeGreaterThanOrEqual(keys.length);
    expect(await verifyDuring(world.cli('erase', '--subject', world.subject))).toMatchObject({ code: 0 });
    expect(await collect(world.store.list('deliveries/'))).toEqual([]);
    await index!.close();
  },
  ({ destinations }) => Object.assign(destinations.opaque, { events: { secret: EVENT_SECRET } }),
);

worldTest('a frozen worker does not answer, and does not hide a live one', async (world) => {
  const answers = () => new TemporalHealthReader(world.client.temporal).workerAnswers();
  expect(await answers()).toBe(false);
  const frozen = await world.spawnWorker();
  await eventually(answers);
  frozen.child.kill('SIGSTOP');
  const live = await world.startWorker();
  expect(await answers()).toBe(true);
  await live.stop();
  expect(await answers()).toBe(false);
});
