import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CuttingProxy } from '../../apps/testkit/cutting-proxy';
import { DAY } from '../../protocol/duration';
import { readEvidence } from '../../store/evidence';
import { PostgresStore } from '../../store/postgres-store';
import { writeUpload } from '../../store/uploads';
import { accessRules, openGateway } from '../support/gateway';
import { sendsNothingTwice } from '../support/lost-writes';
import { freeTemporalPort } from '../support/ports';
import { CLI } from '../support/processes';
import { proxied, useClosing } from '../support/stand-ins/serving';
import { collect, eventually, gate } from '../support/waiting';
import { idOf, type World, worldTest } from '../support/world';
import { atPort, type Postgres, query, startPostgres, usePostgres } from './postgres';
import { serverDirectory } from './server';

const postgres = usePostgres();
const closing = useClosing();
const ownServer = (options = {}) => closing(startPostgres(serverDirectory('postgres'), options));
const pdf = (text: string) => Buffer.from(`%PDF-1.7\n${text.repeat(600_000)}\n%%EOF`);

/** Gives the world a new database as its store. */
async function moveTo(world: World, server: Postgres, more = {}) {
  const url = await server.createDatabase();
  world.configure((config) => {
    config.store = { type: 'postgres', url, ...more };
  });
  return url;
}

const storeCheck = async (world: World) =>
  (await world.cli('doctor', '--json')).json.checks.find(({ name }) => name === 'store');

worldTest('PostgreSQL is killed three times under sends, and none is repeated or lost', async (world) => {
  const server = await ownServer({ settings: { synchronous_commit: 'off' } });
  const store = new PostgresStore(await moveTo(world, server));
  const worker = await world.spawnWorker();
  const failedWrites = () =>
    (worker.output.stdout + worker.output.stderr).split('journal write failed').length;
  const commands: any[] = [];
  for (let round = 0; round < 3; round++) {
    const wave = Array.from({ length: 10 }, () => world.command(['keyed', 'lookup', 'opaque']));
    commands.push(...wave);
    // One send is held after its effect, so that its outcome meets the dead server. The others are anywhere.
    const destination = gate();
    world.fault(wave[3], 'opaque', { after: destination.pass });
    await Promise.all([...wave.map(world.submit), destination.reached]);
    const before = failedWrites();
    await server.kill();
    destination.open();
    await eventually(() => failedWrites() > before);
    await server.start();
  }

  for (const workflowId of commands.map(idOf)) {
    const { steps } = await world.wait(workflowId, ({ steps }) =>
      steps.every(({ state }) => state === 'delivered' || state === 'outcome-unknown'),
    );
    const evidence = await readEvidence(store, workflowId);
    for (const [index, { id, state }] of steps.entries()) {
      const effects = world.effects(workflowId, id).length;
      // A claim whose commit was not answered may have no outcome, although nothing was sent.
      expect({ id, effects }).toEqual({ id, effects: state === 'delivered' || id === 'keyed' ? 1 : 0 });
      expect(evidence!.steps[index].journal.map(({ type }) => type)).toContain('claim');
    }
  }
  expect(worker.child.exitCode).toBeNull();
});

worldTest('a table that goes away under a worker blocks, and its dump brings all back', async (world) => {
  const url = await moveTo(world, postgres);
  const first = await world.startWorker();
  const sent = world.command('opaque');
  await world.deliver(sent);
  await world.closed(idOf(sent));
  // Stopping writes the checkpoint that follows the send. A dump without it would be an older copy.
  await first.stop();
  await world.startWorker();
  await world.client.deleteRuns(idOf(sent));
  const dump = `${new URL(url).username}.dump`;
  await postgres.run('pg_dump', '--format=custom', '--table=z29c_store', '--file', dump, url);
  await query(url, 'DROP TABLE z29c_store');

  // Only the store knew that the first was sent.
  const commands = [sent, world.command('opaque')];
  for (const workflowId of await Promise.all(commands.map(world.submit)))
    await world.blockedBy(workflowId, 'Restore the table');
  await expect(world.startWorker()).rejects.toThrow('empty or not mounted');
  expect(world.sandbox.effects()).toHaveLength(1);

  await postgres.run('pg_restore', '--single-transaction', '--dbname', url, dump);
  for (const workflowId of commands.map(idOf)) {
    await world.wait(workflowId, 'delivered');
    expect(world.requests(workflowId, 'opaque')).toHaveLength(1);
  }
});

worldTest('a failover to a standby that lagged sends nothing twice, in either lane', async (world) => {
  const primary = await ownServer();
  // The address stays, as with a pooler or a virtual IP.
  const { proxy } = await proxied(primary.port);
  const url = atPort(await primary.createDatabase(), proxy.port);
  world.configure((config) => {
    config.store = { type: 'postgres', url };
  });
  await sendsNothingTwice(world, async () => {
    const standby = await ownServer({ standbyOf: primary.adminUrl });
    await standby.stop();
    return async () => {
      await primary.kill();
      await standby.start();
      await query(standby.adminUrl, 'SELECT pg_promote()');
      await proxy.close();
      await closing(CuttingProxy.start(standby.port, proxy.port));
    };
  });
});

worldTest('uploads keep to their quota, and an erasure and the sweep take only their own', async (world) => {
  const store = new PostgresStore(await moveTo(world, postgres, { uploadQuotaMb: 1, retain: '1ms' }));
  world.configure((config) => {
    config.access = accessRules(world.subject);
  });
  await world.startWorker();
  const gateway = await openGateway(world);
  await closing({ close: gateway.stop });
  const upload = (text: string, as = 'both') => gateway.call('PUT /v1/uploads', { as, body: pdf(text) });
  const replies = [await upload('a'), await upload('b'), await upload('b', 'stranger')];
  expect(replies.map(({ status }) => status)).toEqual([200, 413, 200]);
  expect((await gateway.call('GET /readyz')).status).toBe(200);

  const ours = world.command('keyed', { document: { upload: replies[0].json.upload } });
  const theirs = world.command('keyed', { subject: `other-${world.subject}` });
  for (const command of [ours, theirs]) {
    expect((await world.deliver(command)).state).toBe('delivered');
    await world.closed(idOf(command));
  }
  const held = async () => ({
    deliveries: [...new Set((await collect(store.list('deliveries/'))).map((key) => key.split('/')[2]))],
    uploads: (await collect(store.list('uploads/'))).length,
    tombstones: (await collect(store.list('tombstones/'))).length,
  });
  expect((await world.cli('erase', '--subject', world.subject, '--json')).json.erased).toEqual([idOf(ours)]);
  expect(await held()).toEqual({ deliveries: [idOf(theirs)], uploads: 1, tombstones: 1 });

  await writeUpload(store, world.subject, pdf('c'), Date.now() - 9 * DAY);
  const schedule = world.temporal.schedule.getHandle(`${world.env.Z29C_TASK_QUEUE}-sweep`);
  await schedule.trigger();
  const { action } = await eventually(async () => (await schedule.describe()).info.recentActions[0]);
  expect(await world.handle(action.workflow.workflowId).result()).toEqual({ erased: 1 });
  expect(await held()).toEqual({ deliveries: [], uploads: 1, tombstones: 2 });
});

worldTest(
  'doctor finds the store, warns of a server that can lose writes, and reports one that is down',
  async (world) => {
    await moveTo(world, postgres);
    await world.startWorker();
    expect(await storeCheck(world)).toMatchObject({ status: 'ok', found: expect.stringContaining('the id') });

    const careless = await ownServer({ settings: { fsync: 'off' } });
    const { password } = new URL(await moveTo(world, careless));
    expect(await storeCheck(world)).toMatchObject({
      status: 'warning',
      found: expect.stringContaining('fsync'),
    });
    await careless.stop();
    const { code, stdout, stderr } = await world.cli('doctor');
    expect([code, stdout]).toEqual([1, expect.stringMatching(/failed +store .*ECONNREFUSED/)]);
    expect(stdout + stderr).not.toContain(password);
  },
);

worldTest('z29c dev runs on it, stops when asked, and writes the password nowhere', async (world) => {
  const url = await moveTo(world, postgres);
  const port = await freeTemporalPort();
  const dev = world.spawn([CLI, 'dev'], { TEMPORAL_ADDRESS: undefined, TEMPORAL_PORT: String(port) });
  await dev.prints('Ctrl-C');
  const command = world.command('opaque');
  const send = world.spawn([CLI, 'send', world.file('command.json', command), '--wait'], {
    TEMPORAL_ADDRESS: `127.0.0.1:${port}`,
  });
  expect(await send.ended).toMatchObject({ code: 0 });
  expect(world.effects(idOf(command), 'opaque')).toHaveLength(1);
  expect(await readEvidence(new PostgresStore(url), idOf(command))).toBeDefined();

  const { code, stdout, stderr } = await dev.kill('SIGINT');
  expect(code).toBe(0);
  const noted = readFileSync(join(world.directory, '.z29c', 'stores.json'), 'utf8');
  expect(noted).toContain(new URL(url).pathname);
  expect(noted + stdout + stderr).not.toContain(new URL(url).password);
});
