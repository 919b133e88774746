import { join } from 'node:path';
import { inspect } from 'node:util';
import { storeConformance } from '../../apps/testkit/store-conformance';
import { openPool } from '../../config/postgres';
import { initialiseStore, readStoreId } from '../../store/identity';
import { openStore, storeSettings } from '../../store/open-store';
import { durabilityRisk, PostgresStore } from '../../store/postgres-store';
import type { Store } from '../../store/store';
import { ROOT, startProcess } from '../support/processes';
import { proxied, useClosing } from '../support/stand-ins/serving';
import { collect, eventually } from '../support/waiting';
import { atPort, query, startPostgres, usePostgres } from './postgres';
import { serverDirectory } from './server';

const postgres = usePostgres();
const closing = useClosing();
const BYTES = Buffer.from('bytes');

const open = (url: string) => openStore(storeSettings.parse({ type: 'postgres', url }), '.');
const ownServer = (options = {}) => closing(startPostgres(serverDirectory('postgres'), options));
const keysIn = async (url: string) =>
  (await query(url, 'SELECT key FROM z29c_store ORDER BY key')).map(({ key }) => key);
const tablesIn = (url: string) => query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'");

async function expectAllToFail(store: Store, message: string) {
  await expect(store.get('a/1.json')).rejects.toThrow(message);
  await expect(collect(store.list('a/'))).rejects.toThrow(message);
  await expect(store.putIfAbsent('a/2.json', BYTES)).rejects.toThrow(message);
  await expect(store.delete('a/1.json')).rejects.toThrow(message);
}

describe.each([
  ['the default settings', []],
  [
    'unusual settings',
    ['default_transaction_isolation = serializable', 'bytea_output = escape', 'synchronous_commit = off'],
  ],
])('with %s', (_, settings) => {
  async function start() {
    const url = await postgres.createDatabase();
    for (const setting of settings) await query(url, `ALTER ROLE CURRENT_USER SET ${setting}`);
    const { proxy, goDown } = await proxied(postgres.port);
    return {
      open: () => open(atPort(url, proxy.port)),
      goDown,
      // "Ready for query", which the server says after its commit.
      loseReply: () =>
        proxy.loseReply(({ request, text }) => request.includes('INSERT') && text.endsWith('Z\0\0\0\x05I')),
      close: () => proxy.close(),
    };
  }
  for (const { name, run } of storeConformance(['remote'], start)) test(name, run);
});

test('a database with no table reads as empty, and only a write makes one', async () => {
  const url = await postgres.createDatabase();
  const store = await open(url);
  expect([await readStoreId(store), await collect(store.list('a/'))]).toEqual([undefined, []]);
  await store.delete('a/');
  await store.delete('a/1.json');
  expect(await tablesIn(url)).toEqual([]);
  await store.putIfAbsent('a/1.json', BYTES);
  expect(await tablesIn(url)).toEqual([{ tablename: 'z29c_store' }]);
});

test('many that start at once on an empty database agree on one id', async () => {
  for (let round = 0; round < 3; round++) {
    const url = await postgres.createDatabase();
    const stores = Array.from({ length: 12 }, () => new PostgresStore(url));
    expect(new Set(await Promise.all(stores.map(initialiseStore))).size).toBe(1);
  }
});

test.each([
  ['dropped', 'ALTER TABLE z29c_store RENAME TO lost'],
  ['emptied', 'CREATE TABLE lost AS TABLE z29c_store; TRUNCATE z29c_store'],
  [
    "another store's",
    "CREATE TABLE lost AS TABLE z29c_store; UPDATE z29c_store SET value = 'other' WHERE key = 'store.json'",
  ],
])('a table that is %s under a running process fails every call, until it is restored', async (_, damage) => {
  const url = await postgres.createDatabase();
  const store = new PostgresStore(url);
  await initialiseStore(store);
  await store.putIfAbsent('a/1.json', BYTES);
  await query(url, damage);
  const held = () => keysIn(url).catch(() => 'no table');
  const before = await held();
  await expectAllToFail(store, 'Restore the table z29c_store');
  expect(await held()).toEqual(before);

  await query(url, 'DROP TABLE IF EXISTS z29c_store; ALTER TABLE lost RENAME TO z29c_store');
  expect(await store.get('a/1.json')).toEqual(BYTES);
});

test('a standby is refused, with or without the table, and serves once it is promoted', async () => {
  const primary = await ownServer();
  const [used, unused] = [await primary.createDatabase(), await primary.createDatabase()];
  await (await open(used)).putIfAbsent('a/1.json', BYTES);
  expect(await durabilityRisk(used)).toBeUndefined();
  const standby = await ownServer({ standbyOf: primary.adminUrl });
  const stores = [used, unused].map((url) => new PostgresStore(atPort(url, standby.port)));
  for (const store of stores) await expectAllToFail(store, 'It needs the primary server');

  expect(await eventually(() => durabilityRisk(used))).toContain('no standby is synchronous');
  await query(primary.adminUrl, "ALTER SYSTEM SET synchronous_standby_names = '*'");
  await query(primary.adminUrl, 'SELECT pg_reload_conf()');
  await eventually(async () => !(await durabilityRisk(used)));
  await (await open(used)).putIfAbsent('a/last.json', BYTES);
  await primary.kill();
  await query(standby.adminUrl, 'SELECT pg_promote()');
  expect(await collect(stores[0].list('a/'))).toEqual(['a/1.json', 'a/last.json']);
});

test('an answered write or delete survives kill -9 where a plain commit does not', async () => {
  const server = await ownServer({
    settings: {
      synchronous_commit: 'off',
      wal_writer_delay: '10s',
      bgwriter_lru_maxpages: 0,
      autovacuum: 'off',
    },
  });
  const url = await server.createDatabase();
  const store = new PostgresStore(url);
  const afterCrash = async (change: () => Promise<unknown>) => {
    await change();
    await server.kill();
    await server.start();
    return keysIn(url);
  };
  expect(await afterCrash(() => store.putIfAbsent('a/1.json', BYTES))).toEqual(['a/1.json']);
  expect(await afterCrash(() => store.putIfAbsent('a/2.json', BYTES))).toEqual(['a/1.json', 'a/2.json']);
  expect(await afterCrash(() => store.delete('a/1.json'))).toEqual(['a/2.json']);
  // The first commit may wake the log's writer, which then sleeps through the second.
  const plain = async () => {
    for (const key of ['first', 'second']) await query(url, "INSERT INTO z29c_store VALUES ($1, '')", [key]);
  };
  expect(await afterCrash(plain)).not.toContain('second');
});

test('a role needs only the documented rights, and is told them', async () => {
  const url = await postgres.createDatabase();
  const guest = new URL(await postgres.createDatabase());
  guest.pathname = new URL(url).pathname;
  const store = await open(guest.href);
  await expect(initialiseStore(store)).rejects.toThrow('CREATE on its schema');
  await initialiseStore(await open(url));
  await expect(readStoreId(store)).rejects.toThrow('It needs SELECT, INSERT and DELETE');
  await query(url, `GRANT SELECT ON z29c_store TO ${guest.username}`);
  expect(await collect(store.list('a/'))).toEqual([]);
  await query(url, `GRANT INSERT, DELETE ON z29c_store TO ${guest.username}`);
  expect(await store.putIfAbsent('a/1.json', BYTES)).toBe(true);
  await store.delete('a/');
  expect(await keysIn(url)).toEqual(['store.json']);
});

test('an error names the database and the cause, and never the password', async () => {
  const url = new URL(await postgres.createDatabase());
  const { proxy } = await proxied(postgres.port);
  await proxy.close();
  for (const [change, cause] of [
    [{ password: 'a-wrong-password' }, 'password authentication failed'],
    [{ password: '', search: '?password=a-wrong-password' }, 'password authentication failed'],
    [{ pathname: '/absent' }, 'does not exist'],
    [{ port: proxy.port }, 'ECONNREFUSED'],
    [{ search: '?sslmode=verify-full' }, 'does not support SSL'],
  ] as const) {
    const wrong = Object.assign(new URL(url), change);
    const error = await new PostgresStore(wrong.href).get('a.json').catch((error) => error);
    expect(error.message).toContain(`a.json in postgres://${wrong.host}${wrong.pathname}: `);
    expect(error.message).toContain(cause);
    expect(inspect(error, { depth: 9 })).not.toMatch(new RegExp(`${url.password}|a-wrong-password`));
  }
});

test.each([
  ['a write', (url: string) => url, 'true'],
  ['a URL with no password', (url: string) => url.replace(/:\w+@/, '@'), 'password'],
])('no connection keeps a process alive after %s', async (_, change, printed) => {
  const script = `
    const { openStore, storeSettings } = require(process.argv[1]);
    openStore(storeSettings.parse({ type: 'postgres', url: process.argv[2] }), '.')
      .then((store) => store.putIfAbsent('a.json', Buffer.alloc(1)))
      .catch((error) => error.message)
      .then((said) => {
        console.log(said);
        // It fires only if something else holds the process.
        setTimeout(() => process.exit(9), 5000).unref();
      });`;
  const args = [join(ROOT, 'dist', 'store', 'open-store.js'), change(await postgres.createDatabase())];
  const { ended } = startProcess(process.execPath, ['-e', script, ...args], { env: {} });
  expect(await ended).toMatchObject({ code: 0, stdout: expect.stringContaining(printed) });
});

test('a pool gives counts as numbers, gives up on a slow query, and outlives its connections', async () => {
  const url = await postgres.createDatabase();
  const pool = openPool(url, { max: 2, queryTimeoutMs: 1000 });
  expect((await pool.query('SELECT count(*)')).rows).toEqual([{ count: 1 }]);
  expect(await query(url, 'SELECT count(*)')).toEqual([{ count: '1' }]);
  await expect(pool.query('SELECT pg_sleep(60)')).rejects.toThrow('timeout');

  const held = await pool.connect();
  await pool.query('SELECT');
  const ended = new Promise((resolve) => held.once('end', resolve));
  await query(
    url,
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = user AND application_name = 'z29c'",
  );
  await Promise.all([ended, eventually(() => pool.idleCount === 0)]);
  held.release();
  expect((await pool.query('SELECT 1 AS one')).rows).toEqual([{ one: 1 }]);
  await pool.end();
});
