// What deliveries and subjects share: uploads, room in the store, and Temporal's allowance of list calls.

import { promisify } from 'node:util';
import { Server, ServerCredentials, status } from '@grpc/grpc-js';
import { eraseSubject } from '../../activities/erasure';
import { systemClock } from '../../protocol/clock';
import { DirectoryStore } from '../../store/directory-store';
import { readUpload, writeUpload } from '../../store/uploads';
import { faultyStore } from '../support/faulty-store';
import { createGatewayWorld, openGateway } from '../support/gateway';
import { runCli } from '../support/processes';
import { collect, eventually } from '../support/waiting';
import { worldTest } from '../support/world';

const pdf = (name: string, size = 0) => Buffer.from(`${`%PDF-1.7 ${name}`.padEnd(size)}\n%%EOF\n`);

worldTest('erasing a delivery keeps an upload that another has yet to copy, and only then', async (world) => {
  const worker = await world.startWorker();
  const upload = await writeUpload(world.store, world.subject, pdf('shared'), Date.now());
  const command = () => world.command('keyed', { document: { upload } });
  const first = await world.deliver(command());
  await worker.stop();
  const second = await world.submit(command());

  const { json } = await world.cli('erase', first.workflowId, '--json');
  await world.startWorker();
  expect(await world.wait(second)).toMatchObject({ state: 'delivered', artifact: { digest: upload } });
  expect(json).toEqual({ erased: [first.workflowId], open: [], uploadKept: true });
  expect((await world.cli('erase', second, '--json')).json).toEqual({ erased: [second], open: [] });
  expect(await readUpload(world.store, world.subject, upload)).toBeUndefined();
});

worldTest('erasing a subject stays within ten list calls a second', async (world) => {
  await world.startWorker();
  await world.deliverMany(20, () => world.command('keyed'));
  const { workflowService } = world.temporal;
  const list = workflowService.listWorkflowExecutions.bind(workflowService);
  const times: number[] = [];
  workflowService.listWorkflowExecutions = (request) => {
    times.push(Date.now());
    return list(request);
  };
  const { erased } = await eraseSubject(
    { store: world.store, runs: world.client, clock: systemClock },
    world.subject,
  );
  const busiest = Math.max(
    ...times.map((from) => times.filter((time) => time >= from && time < from + 1000).length),
  );
  expect(erased).toHaveLength(20);
  expect(busiest).toBeGreaterThan(0);
  expect(busiest).toBeLessThanOrEqual(10);
  expect(await collect(world.client.list({ subject: world.subject }))).toEqual([]);
});

worldTest('a Temporal that limits lists is not said to be away', async (world) => {
  const server = new Server();
  const serve = (method: string, handler) => {
    const path = `/temporal.api.workflowservice.v1.WorkflowService/${method}`;
    server.register(
      path,
      (_, done) => handler(done),
      (bytes: any) => bytes,
      (bytes) => bytes,
      'unary',
    );
  };
  let limited = 0;
  for (const method of ['GetSystemInfo', 'DescribeNamespace'])
    serve(method, (done) => done(null, Buffer.alloc(0)));
  serve('ListWorkflowExecutions', (done) => {
    limited++;
    done({ code: status.RESOURCE_EXHAUSTED, details: 'namespace rate limit exceeded' });
  });
  const port = await promisify(server.bindAsync).call(
    server,
    '127.0.0.1:0',
    ServerCredentials.createInsecure(),
  );
  await (await world.startWorker()).stop();
  const env = { ...world.env, TEMPORAL_ADDRESS: `127.0.0.1:${port}` };
  const { code, stderr } = await runCli(['erase', '--subject', world.subject], { env }).finally(() =>
    server.forceShutdown(),
  );
  expect(limited).toBeGreaterThan(0);
  expect({ code, stderr }).toEqual({
    code: 4,
    stderr: expect.stringContaining('Temporal is up, but is limiting calls'),
  });
});

worldTest('a workflow task that fails is logged as an error', async (world) => {
  const worker = await world.spawnWorker();
  const taskQueue = world.env.Z29C_TASK_QUEUE;
  const run = await world.temporal.workflow.start('fromALaterRelease', { taskQueue, workflowId: taskQueue });
  const logged = () =>
    `${worker.output.stdout}${worker.output.stderr}`
      .split('\n')
      .find((line) => line.includes('workflow task failed'));
  const line = await eventually(logged, 30_000).finally(() => run.terminate());
  expect(JSON.parse(line)).toMatchObject({
    level: 50,
    runId: run.firstExecutionRunId,
    error: expect.stringContaining('fromALaterRelease'),
  });
});

async function withGateway(configure, use) {
  const world = await createGatewayWorld(configure);
  await (await world.startWorker()).stop();
  const gateway = await openGateway(world);
  try {
    await use(gateway, world);
  } finally {
    await gateway.stop();
    await world.close();
  }
}

test.concurrent('a subject over its quota of uploads is refused, and another is not', () =>
  withGateway(
    (config) => {
      config.store.uploadQuotaMb = 1;
    },
    async ({ call }) => {
      const upload = (name, as = 'both') => call('PUT /v1/uploads', { as, body: pdf(name, 600_000) });
      expect((await upload('a')).status).toBe(200);
      expect((await upload('b')).json).toMatchObject({
        status: 413,
        detail: expect.stringContaining('quota of 1 MB'),
      });
      expect((await upload('b', 'stranger')).status).toBe(200);
    },
  ));

// Not concurrent, since it changes every store of this process.
test('a gateway whose store can be read but not written is not ready', () =>
  withGateway(undefined, async ({ call }) => {
    const put = jest.spyOn(DirectoryStore.prototype, 'putIfAbsent').mockRejectedValue(new Error('EROFS'));
    try {
      for (let round = 0; round < 3; round++)
        expect(await call('GET /readyz')).toMatchObject({
          status: 503,
          json: { temporal: 'ok', store: 'unavailable' },
        });
      expect(put).toHaveBeenCalledTimes(1);
    } finally {
      put.mockRestore();
    }
  }));

worldTest('a worker whose store can be read but not written is not ready', async (world) => {
  const full = faultyStore();
  full.onPut('', () => Promise.reject(new Error('ENOSPC')));
  const worker = await world.startWorker({ adapt: full.adapt });
  expect(await worker.check()).toEqual({ polling: true, temporal: true, store: false });
});
