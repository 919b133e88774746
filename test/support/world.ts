import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pino from 'pino';
import { stringify } from 'yaml';
import type { Fault } from '../../apps/testkit/sandbox/faults';
import { Sandbox } from '../../apps/testkit/sandbox/sandbox';
import { Z29cClient } from '../../client/client';
import { effectKeyOf, workflowIdOf } from '../../protocol/identity';
import type { Status } from '../../protocol/status';
import { DirectoryStore } from '../../store/directory-store';
import { readEvidence } from '../../store/evidence';
import { installRuntime } from '../../worker/runtime';
import { type StartWorkerOptions, startWorker } from '../../worker/start-worker';
import { freePort } from './ports';
import { CLI, ROOT, runCli, startProcess } from './processes';
import { eventually } from './waiting';

export const INVOICE = JSON.parse(readFileSync(join(ROOT, 'examples', 'lost-replies.json'), 'utf8')).document
  .data;
export const LETTER = {
  title: 'Renewal notice',
  date: '2026-12-01',
  recipient: 'Example Customer',
  body: 'Hello.',
};
export const QUICK_RETRY = { attempts: 4, initial: '50ms', max: '500ms' };

/** A destination for each contract, on the sandbox at `url`. `both` is the keyed one, also asked by look-up. */
export function contracts(url: string) {
  const at = (name) => `${url}/${name}/documents`;
  const dedupe = { window: '1h' };
  const lookup = (name) => ({ url: `${at(name)}/{effectKey}`, settle: '300ms', provesAbsence: true });
  const withdraw = (name) => ({ url: `${at(name)}/{reference}`, limits: 'Only until it is printed.' });
  const http = (name, contract?) => ({ type: 'http', url: at(name), retry: QUICK_RETRY, contract });
  return {
    keyed: http('keyed', { version: 'k1', dedupe, withdraw: { ...withdraw('keyed'), dedupe } }),
    lookup: http('lookup', { version: 'l1', lookup: lookup('lookup'), withdraw: withdraw('lookup') }),
    both: http('keyed', { version: 'b1', dedupe, lookup: lookup('keyed') }),
    opaque: http('opaque'),
  };
}

/** Rules that name two subjects need `subjects` stated. What a test has given to nobody, all share. */
function sharedByAll(config) {
  const rules = [config.access, config.gateway?.oidc?.rules].flat();
  if (new Set(rules.flatMap((rule) => rule?.subject ?? [])).size < 2) return config;
  const { destinations, templates } = config;
  return {
    ...config,
    destinations: Object.fromEntries(
      Object.entries<any>(destinations ?? {}).map(([name, each]) => [name, { subjects: 'all', ...each }]),
    ),
    templates: typeof templates === 'string' ? [{ path: templates, subjects: 'all' }] : templates,
  };
}

export const idOf = ({ subject, key }) => workflowIdOf(subject, key);
export const keyOf = (command, step: string) => effectKeyOf(idOf(command), step, 1);
export const statesOf = ({ steps }: Status) => Object.fromEntries(steps.map(({ id, state }) => [id, state]));

export type World = Awaited<ReturnType<typeof createWorld>>;

/**
 * A task queue, a store, a sandbox and a config of its own, on the run's Temporal server. Workflow IDs are
 * shared by all worlds, so each has its own subject. `configure` changes the config in place.
 */
export async function createWorld(
  configure: (config: any, sandbox: Sandbox, subject: string, directory: string) => void = () => {},
) {
  const directory = mkdtempSync(join(process.env.TEST_SCRATCH!, 'world-'));
  const subject = `subject-${randomUUID().slice(0, 8)}`;
  const sandbox = await Sandbox.start({ directory: join(directory, 'sandbox'), port: await freePort() });
  const configFile = join(directory, 'z29c.yaml');
  const env = { ...process.env, Z29C_TASK_QUEUE: `queue-${randomUUID()}`, Z29C_CONFIG: configFile };
  const client = Z29cClient.fromEnvironment({ callTimeoutMs: 30_000 }, env);
  const store = new DirectoryStore(join(directory, 'store'));
  const config: any = { store: { type: 'directory', path: 'store' }, destinations: contracts(sandbox.url) };
  const cleanUps: (() => Promise<unknown>)[] = [() => client.close(), () => sandbox.close()];
  const logs: any[] = [];
  const log = pino({}, { write: (line) => void logs.push(JSON.parse(line)) });

  const world = {
    directory,
    subject,
    sandbox,
    configFile,
    env,
    client,
    temporal: client.temporal.client,
    store,
    /** What in-process workers have logged. */
    logs,

    /** Workers read it when they start. */
    configure(change: typeof configure) {
      change(config, sandbox, subject, directory);
      writeFileSync(configFile, stringify(sharedByAll(config), { aliasDuplicateObjects: false }));
    },

    async startWorker(options: StartWorkerOptions = {}) {
      installRuntime(pino({ level: 'error' }));
      const worker = await startWorker({ env, log, ...options });
      cleanUps.push(worker.stop);
      return worker;
    },

    /** A Node process in this world. It is killed when the world closes. */
    spawn(args: string[], more: object = {}) {
      const started = startProcess(process.execPath, args, { env: { ...env, ...more }, cwd: directory });
      cleanUps.push(() => started.kill());
      return started;
    },

    async spawnWorker(more: object = {}) {
      const worker = world.spawn([CLI, 'worker'], more);
      await worker.prints('ready');
      return worker;
    },

    cli: (...args: string[]) => runCli(args, { env, cwd: directory }),

    temporalCli: (...args: string[]) => startProcess(process.env.TEST_TEMPORAL_CLI!, args, { env }).ended,

    file(name: string, content: unknown) {
      const path = join(directory, name);
      writeFileSync(
        path,
        typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
      );
      return path;
    },

    /** A command with a new key. A delivery may be written `name`, or `name:fault,fault` as the sandbox takes them. */
    command(deliveries: string | (string | object)[], more: object = {}): any {
      const expand = (delivery) => {
        if (typeof delivery !== 'string') return delivery;
        const [destination, fault] = delivery.split(':');
        return { destination, ...(fault && { params: { fault } }) };
      };
      const document = { template: 'letter', data: LETTER };
      return { subject, key: randomUUID(), document, deliveries: [deliveries].flat().map(expand), ...more };
    },

    /** Submits a new command, and returns its workflow ID. */
    async submit(command) {
      const result = await client.submit(command);
      if (result.status !== 'accepted') throw new Error(`Not accepted: ${JSON.stringify(result)}`);
      return result.workflowId;
    },

    /** Waits until the test holds; by default, until the delivery settles or needs a person. */
    async wait(workflowId: string, until?: string | ((status: Status) => unknown)) {
      const holds = typeof until === 'string' ? (status) => status.state === until : until;
      const test = holds && ((status) => Boolean(holds(status)));
      const status = await client.wait(workflowId, { until: test, timeoutMs: 100_000 });
      if (test && !test(status)) throw new Error(`Gave up waiting for ${until}: ${JSON.stringify(status)}`);
      return status;
    },

    /** Waits for a failing activity's own words. On a busy machine its last try may time out and hide them for a round. */
    blockedBy: (workflowId: string, words: string) =>
      world.wait(workflowId, ({ state, reason }) => state === 'blocked' && reason?.includes(words)),

    deliver: async (command) => world.wait(await world.submit(command)),

    /** Starts all at once, but waits for one at a time: dozens of polling waits starve a worker in this process. */
    async deliverMany(count: number, makeCommand: () => object, until?: string) {
      const ids = await Promise.all(Array.from({ length: count }, () => world.submit(makeCommand())));
      const statuses: Status[] = [];
      for (const id of ids) statuses.push(await world.wait(id, until));
      return statuses;
    },

    /** An action with a new key, at the revision that `status` shows for its step. */
    action(status: Status, action: string, fields: any = {}): any {
      const step = status.steps.find(({ id }) => id === fields.step) ?? status.steps[0];
      const needed = {
        'attach-receipt': {
          artifactDigest: status.artifact?.digest,
          evidence: 'Seen in the portal',
          reason: 'Same key',
        },
        'authorize-duplicate': { residualRisk: 'A second copy' },
        waive: { residualRisk: 'It may never have arrived' },
        approve: { artifactDigest: status.artifact?.digest },
      }[action];
      return {
        key: randomUUID(),
        action,
        author: 'reviewer',
        ...(needed && { stepRevision: step.revision }),
        ...needed,
        ...fields,
      };
    },

    act: (status: Status, action: string, fields?: object) =>
      client.act(status.workflowId, world.action(status, action, fields), { timeoutMs: 90_000 }),

    /** The documents that the sandbox really holds for a step, in any generation. */
    effects: (workflowId: string, stepId: string) =>
      [1, 2, 3].flatMap((generation) => sandbox.effects(effectKeyOf(workflowId, stepId, generation))),

    /** The requests that reached the sandbox under a step's first key. */
    requests: (workflowId: string, stepId: string, method = 'POST') =>
      sandbox.requests.filter(
        (request) => request.method === method && request.key === effectKeyOf(workflowId, stepId, 1),
      ),

    /** Applies the fault to the first request of a command's step. */
    fault(command, stepId: string, fault: Fault) {
      const key = keyOf(command, stepId);
      sandbox.onRequest((request) =>
        request.method === 'POST' && request.key === key && request.nth === 1 ? fault : undefined,
      );
    },

    handle: (workflowId: string, runId?: string) =>
      client.temporal.client.workflow.getHandle(workflowId, runId),

    /** Waits for the latest run to close, however it does. */
    closed: (workflowId: string) =>
      eventually(async () => {
        const run = await world.handle(workflowId).describe();
        return run.status.name !== 'RUNNING' && run;
      }),

    async journal(workflowId: string, stepId: string) {
      return (await readEvidence(store, workflowId))?.steps.find(({ id }) => id === stepId)?.journal ?? [];
    },

    /** Resets the latest run to its first task, which plays its signals again. */
    async reset(workflowId: string) {
      const flags = ['--workflow-id', workflowId, '--type', 'FirstWorkflowTask', '--reason', 'test'];
      const { code, stderr } = await world.temporalCli('workflow', 'reset', ...flags);
      if (code !== 0 || stderr) throw new Error(`The reset failed: ${stderr}`);
    },

    async close() {
      for (const cleanUp of cleanUps.reverse()) await cleanUp();
    },
  };
  world.configure(configure);
  return world;
}

/** One world for a file's tests, with a worker unless `worker` is false. Use it inside tests only. */
export function useWorld(
  configure?: Parameters<typeof createWorld>[0],
  worker: StartWorkerOptions | false = {},
): World {
  const shared = {} as World;
  beforeAll(async () => {
    Object.assign(shared, await createWorld(configure));
    if (worker) await shared.startWorker(worker);
  });
  afterAll(() => shared.close());
  return shared;
}

/** A test with a world to itself, which may run beside others. */
export function worldTest(
  name: string,
  run: (world: World) => Promise<void>,
  configure?: Parameters<typeof createWorld>[0],
) {
  test.concurrent(name, async () => {
    const world = await createWorld(configure);
    try {
      await run(world);
    } finally {
      await world.close();
    }
  });
}
