// The index keeps up with the store, whatever happens to it, and no send depends on it.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deliveryPrefix, INDEX_FILE } from '../../store/layout';
import { accessRules, openGateway } from '../support/gateway';
import { indexRows, lockSqlite, untilIndexed, withIndex } from '../support/index-rows';
import { CLI } from '../support/processes';
import { eventually } from '../support/waiting';
import { idOf, type World, worldTest } from '../support/world';

const storePath = (world: World, path = '') => join(world.directory, 'store', path);
const statesIn = async ({ configFile }: World) =>
  Object.fromEntries(Object.entries(await indexRows(configFile)).map(([id, { state }]) => [id, state]));

async function expectFresh(world: World) {
  const kept = await indexRows(world.configFile);
  expect(await world.cli('reindex', '--fresh', '--json')).toMatchObject({ code: 0 });
  expect(kept).toEqual(await indexRows(world.configFile));
}

const activitiesOf = async (world: World, workflowId: string) =>
  (await world.handle(workflowId).fetchHistory()).events!.flatMap(
    (event) => event.activityTaskScheduledEventAttributes?.activityType?.name ?? [],
  );

worldTest(
  'while a writer is frozen in the index, sends go on and runs stay open; then it catches up',
  async (world) => {
    await world.spawnWorker();
    await untilIndexed(world.configFile);
    const release = await lockSqlite(storePath(world, INDEX_FILE));
    const chain = ['keyed:lose-reply', { destination: 'opaque', after: ['keyed'] }];
    const commands = [1, 2, 3, 4].map(() => world.command(chain));
    const ids = commands.map(idOf);
    const statuses = await Promise.all(commands.map(world.deliver));
    expect(statuses.map(({ state }) => state)).toEqual(ids.map(() => 'delivered'));
    await eventually(async () => (await activitiesOf(world, ids[0])).includes('index'));
    expect([await statesIn(world), (await world.handle(ids[0]).describe()).status.name]).toEqual([
      {},
      'RUNNING',
    ]);

    await release();
    await Promise.all(ids.map(world.closed));
    expect(await statesIn(world)).toEqual(Object.fromEntries(ids.map((id) => [id, 'delivered'])));
    for (const id of ids)
      expect(['keyed', 'opaque'].map((step) => world.effects(id, step).length)).toEqual([1, 1]);
    await expectFresh(world);
  },
);

worldTest(
  'an index that is deleted is made again, with what Temporal has forgotten, while work goes on',
  async (world) => {
    await world.spawnWorker();
    const before = await Promise.all(
      ['keyed', 'opaque:422', 'opaque:lose-reply'].map((to) => world.deliver(world.command(to))),
    );
    await world.closed(before[0].workflowId);
    await world.client.deleteRuns(before[0].workflowId);
    rmSync(storePath(world, 'index'), { recursive: true });
    const after = await world.deliver(world.command('keyed'));
    await world.closed(after.workflowId);
    await untilIndexed(world.configFile);
    const all = [...before, after];
    expect(await statesIn(world)).toEqual(
      Object.fromEntries(all.map(({ workflowId, state }) => [workflowId, state])),
    );
    await expectFresh(world);
    expect(all.map(({ workflowId, steps }) => world.requests(workflowId, steps[0].id).length)).toEqual([
      1, 1, 1, 1,
    ]);
  },
);

worldTest(
  'a damaged index stops no send, no list lacks a row silently, and doctor gives the remedy',
  async (world) => {
    const worker = await world.spawnWorker();
    const first = await world.deliver(world.command('keyed'));
    await world.closed(first.workflowId);
    await worker.kill();
    for (const name of readdirSync(storePath(world, 'index'))) rmSync(storePath(world, `index/${name}`));
    writeFileSync(storePath(world, INDEX_FILE), 'damaged '.repeat(1000));
    await world.spawnWorker();
    const second = await world.deliver(world.command('keyed'));
    expect(second.state).toBe('delivered');

    const listed = await world.cli('list', '--json');
    expect([listed.json.length, listed.stderr]).toEqual([2, expect.stringContaining('may be missing')]);
    expect(await world.cli('search', 'renewal', '--json')).toMatchObject({
      code: 4,
      json: { error: { type: 'unavailable' } },
    });
    world.configure((config) => {
      config.access = accessRules(world.subject);
    });
    const api = await openGateway(world);
    const answers = await Promise.all(
      ['/v1/deliveries', '/v1/deliveries?q=renewal', '/metrics'].map((path) => api.call(`GET ${path}`)),
    ).finally(api.stop);
    expect([answers[0].status, answers[1].status]).toEqual([503, 503]);
    expect(answers[2].bytes.toString()).toMatch(/^z29c_index_ready 0$/m);
    const indexCheck = async () =>
      (await world.cli('doctor', '--json')).json.checks.find(({ name }) => name === 'index');
    expect(await indexCheck()).toMatchObject({
      status: 'failed',
      remedy: expect.stringContaining('reindex --fresh'),
    });
    expect(await world.cli('reindex', '--fresh', '--json')).toMatchObject({ code: 0, json: { indexed: 2 } });
    await world.closed(second.workflowId);
    expect(await indexCheck()).toMatchObject({ status: 'ok' });
  },
);

worldTest('a delivery costs no activity for its row, which is written when its run closes', async (world) => {
  await world.spawnWorker();
  await untilIndexed(world.configFile);
  // On a busy machine a write may outlast an activity's patience, and the run then makes it.
  await eventually(async () => {
    const { workflowId } = await world.deliver(world.command('keyed'));
    await world.closed(workflowId);
    expect((await statesIn(world))[workflowId]).toBe('delivered');
    return String(await activitiesOf(world, workflowId)) === 'prepare,advance';
  });
});

worldTest(
  'reindex takes back a row that is ahead of a restored store, and drops one that it lacks',
  async (world) => {
    const worker = await world.spawnWorker();
    const status = await world.deliver(world.command('opaque:lose-reply'));
    const folder = storePath(world, deliveryPrefix(status.workflowId));
    cpSync(folder, join(world.directory, 'backup'), { recursive: true });
    await world.act(status, 'waive');
    const later = await world.deliver(world.command('keyed'));
    await Promise.all([status, later].map(({ workflowId }) => world.closed(workflowId)));
    await worker.kill();
    for (const { workflowId } of [status, later])
      rmSync(storePath(world, deliveryPrefix(workflowId)), { recursive: true });
    cpSync(join(world.directory, 'backup'), folder, { recursive: true });
    await Promise.all([status, later].map(({ workflowId }) => world.client.deleteRuns(workflowId)));

    expect(await world.cli('reindex', '--json')).toMatchObject({ code: 0, json: { indexed: 1 } });
    expect(await statesIn(world)).toEqual({ [status.workflowId]: 'interrupted' });
  },
);

worldTest('a review is listed again after a reindex that asked the wrong Temporal', async (world) => {
  await world.startWorker();
  const { workflowId } = await world.deliver(world.command('opaque:lose-reply'));
  await eventually(async () => (await statesIn(world))[workflowId] === 'needs-review');
  const namespace = `${world.subject}-empty`;
  await world.temporalCli('operator', 'namespace', 'create', '--namespace', namespace);
  await eventually(async () => {
    await world.spawn([CLI, 'reindex'], { TEMPORAL_NAMESPACE: namespace }).ended;
    return (await statesIn(world))[workflowId] === 'interrupted';
  });

  await eventually(async () =>
    (await world.cli('list', '--state', 'needs-review')).stdout.includes(workflowId),
  );
  expect(await statesIn(world)).toEqual({ [workflowId]: 'needs-review' });
});

worldTest(
  'the sweep keeps each subject for its own time, also a delivery that the index lacked',
  async (world) => {
    const brief = `${world.subject}-brief`;
    world.configure((config) => {
      config.store.retainBySubject = { [brief]: '1ms' };
    });
    await world.spawnWorker();
    const commands = [
      world.command('keyed'),
      ...[1, 2].map(() => world.command('keyed', { subject: brief })),
    ];
    const [kept, indexed, unindexed] = (await Promise.all(commands.map(world.deliver))).map(
      ({ workflowId }) => workflowId,
    );
    await Promise.all([kept, indexed, unindexed].map(world.closed));
    await untilIndexed(world.configFile);
    await withIndex(world.configFile, async (index) =>
      index.write([], [...(await index.states([unindexed])).values()]),
    );

    const taskQueue = world.env.Z29C_TASK_QUEUE;
    expect(await world.temporal.workflow.execute('sweepStore', { taskQueue, workflowId: taskQueue })).toEqual(
      { erased: 2 },
    );
    expect(await statesIn(world)).toEqual({
      [kept]: 'delivered',
      [indexed]: 'erased',
      [unindexed]: 'erased',
    });
    expect([kept, unindexed].map((id) => existsSync(storePath(world, deliveryPrefix(id))))).toEqual([
      true,
      false,
    ]);
    const { checks } = (await world.cli('doctor', '--json')).json;
    expect(checks.find(({ name }) => name === 'erasure').found).toMatch(
      /erased 4020 days after .*-brief after 0 days/,
    );
  },
);

worldTest(
  'erasing does not wait for an index that is away, says so, and is finished once it is back',
  async (world) => {
    await world.spawnWorker();
    const commands = [world.command('keyed'), world.command('keyed', { subject: `${world.subject}-old` })];
    const ids = (await Promise.all(commands.map(world.deliver))).map(({ workflowId }) => workflowId);
    await Promise.all(ids.map(world.closed));
    await untilIndexed(world.configFile);
    const rename = (from: string, to: string) =>
      execFileSync(process.execPath, [
        '-e',
        `const db = new (require('libsql'))(process.argv[1]);
        db.exec('pragma busy_timeout = 60000; alter table ${from} rename to ${to}')`,
        storePath(world, INDEX_FILE),
      ]);
    rename('z29c_index_deliveries', 'away');

    expect(await world.cli('erase', '--subject', world.subject, '--json')).toMatchObject({
      code: 4,
      json: { error: { type: 'unavailable' } },
    });
    const taskQueue = world.env.Z29C_TASK_QUEUE;
    const sweep = () => world.temporal.workflow.execute('sweepStore', { taskQueue, workflowId: taskQueue });
    await expect(sweep()).rejects.toMatchObject({ cause: { message: expect.stringContaining('erased 1,') } });
    expect(ids.map((id) => existsSync(storePath(world, deliveryPrefix(id))))).toEqual([false, false]);

    rename('away', 'z29c_index_deliveries');
    expect((await world.cli('erase', '--subject', world.subject)).code).toBe(0);
    expect(await statesIn(world)).toEqual({ [ids[0]]: 'erased', [ids[1]]: 'delivered' });
    await sweep();
    expect(await statesIn(world)).toEqual({ [ids[0]]: 'erased', [ids[1]]: 'erased' });
  },
  (config) => {
    config.store.retain = '1ms';
  },
);
