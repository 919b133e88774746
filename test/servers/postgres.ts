import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chownSync, mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from 'pg';
import { freePort } from '../support/ports';
import { serverDirectory, startServer } from './server';

/** PostgreSQL refuses to run as root. */
const NOBODY = 65534;
const owner = process.getuid!() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

let bin: string | undefined;

export function postgresProgram(name: string) {
  bin ??= execFileSync('bash', [join(__dirname, 'install-postgres.sh')], { encoding: 'utf8' }).trim();
  return join(bin, name);
}

const isPublic = (path: string): boolean =>
  Boolean(statSync(path).mode & 0o001) && (path === '/' || isPublic(dirname(path)));

/** A new folder for the server's user: in `directory`, if that user can get there. */
function homeIn(directory: string) {
  mkdirSync(directory, { recursive: true });
  const home = mkdtempSync(
    join(!owner || isPublic(realpathSync(directory)) ? directory : '/tmp', 'z29c-pg-'),
  );
  if (owner) chownSync(home, owner.uid, owner.gid);
  return home;
}

function childrenOf(parent: number) {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid='], { encoding: 'utf8' }).split('\n');
  return lines.flatMap((line) => {
    const [pid, ppid] = line.trim().split(/\s+/).map(Number);
    return ppid === parent ? [pid] : [];
  });
}

/** Runs statements on a connection of their own, and returns the rows. */
export async function query(url: string, text: string, values?: unknown[]) {
  const client = new Client({ connectionString: url, ssl: false }).on('error', () => {});
  try {
    await client.connect();
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** The same database through another loopback port, such as a proxy's. */
export const atPort = (url: string, port: number) => Object.assign(new URL(url), { port }).href;

/**
 * A throw-away PostgreSQL on a loopback port, with no Unix socket. `settings` are those of postgresql.conf. With
 * `standbyOf`, another's `adminUrl`, it is a copy that follows that server.
 */
export async function startPostgres(
  directory: string,
  { settings = {}, standbyOf }: { settings?: Record<string, string | number>; standbyOf?: string } = {},
) {
  const home = homeIn(directory);
  const data = join(home, 'data');
  const port = await freePort();
  const password = standbyOf ? new URL(standbyOf).password : randomBytes(12).toString('hex');
  const adminUrl = `postgres://admin:${password}@127.0.0.1:${port}/postgres`;
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(postgresProgram(program), args, { cwd: home, env: { HOME: home }, ...owner });

  if (standbyOf) await run('pg_basebackup', '-d', standbyOf, '-D', data, '-R', '-c', 'fast', '--no-sync');
  else {
    writeFileSync(join(home, 'password'), password);
    if (owner) chownSync(join(home, 'password'), owner.uid, owner.gid);
    const login = ['-U', 'admin', '--pwfile=password', '--auth=scram-sha-256'];
    await run('initdb', '-D', data, ...login, '--encoding=UTF8', '--locale=C', '--no-sync');
  }
  const flags = Object.entries({
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    max_connections: 300,
    // In the data folder, so that a killed server leaves nothing in /dev/shm.
    dynamic_shared_memory_type: 'mmap',
    ...settings,
  }).flatMap(([name, value]) => ['-c', `${name}=${value}`]);

  let server: Awaited<ReturnType<typeof startServer>> | undefined;
  const abandon = () => server?.child.kill('SIGQUIT');
  process.on('exit', abandon);

  /** Also after `stop` or `kill`, on the same port and data. */
  async function start() {
    const probe = () => query(adminUrl, 'SELECT');
    server ??= await startServer(postgresProgram('postgres'), ['-D', data, ...flags], home, probe, owner);
  }

  async function end(signal: NodeJS.Signals) {
    await server?.kill(signal);
    server = undefined;
  }

  /** `kill -9` of all its processes. Each has a process group of its own. */
  async function kill() {
    if (!server) return;
    server.child.kill('SIGSTOP');
    for (const pid of childrenOf(server.child.pid!)) process.kill(pid, 'SIGKILL');
    await end('SIGKILL');
  }

  /** The URL of a new, empty database. Its owner is an ordinary role, and it sorts as English does, not by bytes. */
  async function createDatabase() {
    const [name, secret] = [`test_${randomBytes(6).toString('hex')}`, randomBytes(12).toString('hex')];
    await query(adminUrl, `CREATE ROLE ${name} LOGIN PASSWORD '${secret}'`);
    await query(
      adminUrl,
      `CREATE DATABASE ${name} OWNER ${name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US' LC_CTYPE '${process.platform === 'darwin' ? 'en_US' : 'C'}.UTF-8'`,
    );
    return `postgres://${name}:${secret}@127.0.0.1:${port}/${name}`;
  }

  async function close() {
    process.off('exit', abandon);
    await end('SIGQUIT');
    rmSync(home, { recursive: true, force: true });
  }

  await start();
  /** A clean shutdown, which ends every connection. */
  const stop = () => end('SIGINT');
  return { port, adminUrl, data, run, createDatabase, start, stop, kill, close };
}
export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** One PostgreSQL for a file's tests. A test that stops it while others run needs its own. */
export function usePostgres(options?: Parameters<typeof startPostgres>[1]) {
  const server = {} as Postgres;
  beforeAll(async () => {
    Object.assign(server, await startPostgres(serverDirectory('postgres'), options));
  });
  afterAll(() => server.close?.());
  return server;
}
