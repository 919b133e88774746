// The servers, the workers and the one job that every contender does.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Z29cClient } from 'z29c/client';
import { startTemporal } from '../../apps/cli/dev/temporal-server';
import { freePort, freeTemporalPort } from '../support/ports';
import { CLI, ROOT, startProcess } from '../support/processes';

const SAMPLE = JSON.parse(readFileSync(join(ROOT, 'examples', 'lost-replies.json'), 'utf8')).document.data;
const items = Array.from({ length: 10 }, (_, n) => ({
  description: `Item ${n + 1}`,
  quantity: `${n + 1}`,
  unitPrice: '19.99',
}));
export const invoice = () => ({ ...SAMPLE, number: randomUUID().slice(0, 8), items });

const ps = (...args) =>
  execFileSync('ps', args, { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/).map(Number));
/** A process and its children: a worker's are its renderers. */
const family = (pid) =>
  ps('-A', '-o', 'pid=,ppid=,rss=').filter(([own, parent]) => own === pid || parent === pid);
export const memoryMb = (pid) => Math.round(family(pid).reduce((sum, [, , rss]) => sum + rss, 0) / 1024);
/** The worker's own, and then each renderer's. */
export const memoryOfEach = (pid) => family(pid).map(([, , rss]) => Math.round(rss / 1024));
/** Linux only; its clock ticks a hundred times a second. */
export const cpuMs = (pid, only?: 'own') =>
  (only ? [[pid]] : family(pid)).reduce((sum, [own]) => {
    const fields = readFileSync(`/proc/${own}/stat`, 'utf8').split(') ')[1].split(' ');
    return sum + (Number(fields[11]) + Number(fields[12])) * 10;
  }, 0);

export async function createRig() {
  const directory = mkdtempSync(join(tmpdir(), 'z29c-bench-'));
  const cleanUps: (() => unknown)[] = [];
  // Only at the end, since on ext4 with no journal a mass of deleted files slows the next part's writes.
  process.once('exit', () => rmSync(directory, { recursive: true, force: true }));
  const sink = { received: 0 };
  const destination = createServer((request, response) =>
    request.resume().on('end', () => {
      if (request.url === '/lose') response.destroy();
      else if (request.url === '/refuse') response.writeHead(422).end();
      else response.end(`{"id":${++sink.received}}`);
    }),
  );
  await once(destination.listen(0, '127.0.0.1'), 'listening');
  cleanUps.push(() => destination.close());
  const url = `http://127.0.0.1:${(destination.address() as any).port}`;

  const tuned = await startTemporal({ port: await freeTemporalPort(), directory });
  cleanUps.push(tuned.stop);
  const config = join(directory, 'z29c.yaml');
  const destinations = { sink: { type: 'http', url }, lossy: { type: 'http', url: `${url}/lose` } };
  const configure = (more = {}) =>
    writeFileSync(
      config,
      JSON.stringify({ store: { type: 'directory', path: 'store' }, destinations, ...more }),
    );
  configure();

  function connect(env) {
    const client = Z29cClient.fromEnvironment({ callTimeoutMs: 60_000 }, env);
    cleanUps.push(() => client.close());
    return client;
  }
  async function spawnWorker(args, env) {
    const worker = startProcess(process.execPath, args, {
      env,
      stdio: ['pipe', 'pipe', 'pipe', ...(env.WITH_IPC ? ['ipc'] : [])],
    });
    cleanUps.push(() => worker.kill());
    await worker.prints('worker ready');
    // Its log is still written and read, as in production, but not kept.
    worker.child.stdout.removeAllListeners('data').resume();
    return worker;
  }

  return {
    sink,
    url,
    directory,
    env: tuned.env,
    /** For the workers that start after it. */
    configure,

    /** Writes templates that take any data, from their sources by name. Returns their folder. */
    templates(sources: Record<string, string>) {
      for (const [name, source] of Object.entries(sources)) {
        const folder = join(directory, 'templates', name);
        mkdirSync(folder, { recursive: true });
        writeFileSync(join(folder, 'main.typ'), source);
        for (const file of ['schema.json', 'sample.json']) writeFileSync(join(folder, file), '{}');
      }
      return 'templates';
    },

    /** `start` returns once Temporal has the request, and `deliver` once the workflow has finished. */
    async bare() {
      const [name, server] = ['bare', tuned];
      const client = connect(server.env);
      mkdirSync(join(directory, name));
      const worker = await spawnWorker(
        [join(__dirname, 'baselines', 'worker.js'), join(directory, name), url],
        server.env,
      );
      const start = (taskQueue: string = name) =>
        client.temporal.client.workflow.start('plainDelivery', {
          taskQueue,
          workflowId: randomUUID(),
          args: [invoice()],
        });
      return { name, server, worker, start, deliver: async () => (await start()).result() };
    },

    /** With no engine, or with DBOS on that database. Returns how to deliver a number of invoices. */
    async inProcess(name: string, DBOS_URL = '') {
      mkdirSync(join(directory, name));
      const args = [join(__dirname, 'baselines', 'in-process.js'), join(directory, name), url];
      const { child } = await spawnWorker(args, { ...process.env, DBOS_URL, WITH_IPC: 'yes' });
      return (count: number) => {
        child.send(Array.from({ length: count }, invoice));
        return once(child, 'message');
      };
    },

    /** `local` names the activities to run as local ones. With `idle` there is no worker. `ownConfig` copies today's. */
    async z29c(name: string, { local = '', idle = false, ownConfig = false } = {}) {
      const file = ownConfig ? join(directory, `${name}.yaml`) : config;
      if (ownConfig) copyFileSync(config, file);
      const env = { ...tuned.env, Z29C_TASK_QUEUE: name, Z29C_CONFIG: file, LOCAL: local };
      const client = connect(env);
      const worker = idle
        ? undefined
        : await spawnWorker(local ? [join(__dirname, 'baselines', 'local-worker.js')] : [CLI, 'worker'], env);
      const start = async (to = 'sink', more = {}) => {
        const document = { template: 'invoice', data: invoice() };
        const result: any = await client.submit({
          subject: 'bench',
          key: randomUUID(),
          document,
          deliveries: [{ destination: to }],
          ...more,
        });
        return client.temporal.client.workflow.getHandle(result.workflowId);
      };
      return {
        name,
        server: tuned,
        env,
        worker,
        client,
        start,
        async deliver() {
          const { state } = await client.wait((await start()).workflowId);
          if (state !== 'delivered') throw new Error(`A delivery ended as ${state}`);
        },
      };
    },

    /** Starts a gateway with this config, and a task queue of its own. */
    async gateway(name: string, file: string) {
      const env = { ...tuned.env, Z29C_TASK_QUEUE: name, Z29C_CONFIG: file };
      const port = await freePort();
      const gateway = startProcess(process.execPath, [CLI, 'serve', '--port', `${port}`], { env });
      cleanUps.push(() => gateway.kill());
      await gateway.prints('gateway ready');
      return { url: `http://127.0.0.1:${port}`, kill: gateway.kill };
    },

    async close() {
      for (const cleanUp of cleanUps.reverse()) await cleanUp();
    },
  };
}
