import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { listRuns } from '../../client/list';
import { collect, eventually } from '../support/waiting';
import { createWorld, type World } from '../support/world';

jest.setTimeout(600_000);

let world: World;
beforeEach(async () => {
  world = await createWorld();
});
afterEach(() => world.close());

const times = (count, run, concurrency = 10) =>
  pMap(Array.from({ length: count }), (_, n) => run(n), { concurrency });

test('200 deliveries outlast an outage longer than their budget, with no storm, and each arrives once', async () => {
  world.configure(({ destinations }) => {
    destinations.opaque.retry = { attempts: 2, initial: '200ms', max: '10s' };
  });
  await world.startWorker();
  await world.sandbox.close();
  const ids: string[] = await times(200, () => world.submit(world.command('opaque')));
  for (const id of ids) await world.wait(id, 'blocked');
  const attempts = async () =>
    (await Promise.all(ids.map((id) => world.journal(id, 'opaque'))))
      .flat()
      .filter(({ type }) => type !== 'outcome').length;
  // A step probes at most every `retry.max`, for all of them.
  const [before, since] = [await attempts(), Date.now()];
  await eventually(async () => (await attempts()) > before);
  await sleep(10_000);
  expect((await attempts()) - before).toBeLessThan(10 + (Date.now() - since) / 1000);
  await world.sandbox.listen();

  for (const id of ids) {
    await world.wait(id, 'delivered');
    expect(world.requests(id, 'opaque')).toMatchObject([{ committed: true }]);
  }
  expect(world.sandbox.effects()).toHaveLength(200);
});

test('graceful restarts during 200 sends to a destination with no contract cause no duplicate and no review', async () => {
  let inFlight = 0;
  const after = async () => {
    inFlight++;
    await sleep(400);
    inFlight--;
  };
  world.sandbox.onRequest(() => ({ after }));
  const ids: string[] = await times(200, () => world.submit(world.command('opaque')));
  for (const count of [20, 70, 120]) {
    const worker = await world.spawnWorker();
    await eventually(() => inFlight > 0 && world.sandbox.effects().length >= count);
    expect((await worker.kill('SIGTERM')).code).toBe(0);
  }
  await world.spawnWorker();
  for (const id of ids)
    expect((await world.wait(id)).steps[0]).toMatchObject({ state: 'delivered', attempts: 1 });
  expect(world.sandbox.effects()).toHaveLength(200);
});

test('2,100 repeats of a submission in review get one receipt, and add nothing to its history', async () => {
  const worker = await world.startWorker();
  const command = world.command('opaque:lose-reply');
  const { workflowId } = await world.deliver(command);
  // With no worker, the review's own timer adds at most its firing and a task.
  await worker.stop();
  const before = (await world.handle(workflowId).describe()).historyLength;
  const receipts = await times(2100, () => world.client.submit(command));
  expect(new Set(receipts.map((receipt) => JSON.stringify(receipt))).size).toBe(1);
  expect(receipts[0]).toMatchObject({ status: 'already-accepted', workflowId });
  expect((await world.handle(workflowId).describe()).historyLength - before).toBeLessThanOrEqual(4);
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test('5,000 bad signals stay far within the history limit, are shed with their run, and leave the review as it was', async () => {
  await world.startWorker();
  const status = await world.deliver(world.command('opaque:lose-reply'));
  const { workflowId } = status;
  const bad = (n) => (n % 10 ? { nonsense: n } : world.action(status, 'waive', { stepRevision: 1 }));
  await times(5000, (n) => world.handle(workflowId).signal('act', bad(n)));

  expect(await world.act(status, 'retry-safely')).toMatchObject({ status: 'rejected' });
  expect(await world.client.status(workflowId)).toEqual(status);
  expect(await world.act(status, 'attach-receipt')).toEqual({ status: 'applied' });
  await world.closed(workflowId);
  const runs = await eventually(async () => {
    const listed = await collect(listRuns(world.client.temporal, `WorkflowId = '${workflowId}'`));
    return listed.every((run) => run.closeTime) && listed;
  });
  expect(runs.length).toBeGreaterThan(1);
  // A run answers every signal before it continues as new, so an unbroken flood can fill one history.
  const lengths = runs.toSorted((a, b) => +a.startTime - +b.startTime).map((run) => run.historyLength);
  expect(Math.max(...lengths)).toBeLessThan(51_200 / 4);
  expect(lengths.at(-1)).toBeLessThan(2500);
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test('a step that stays blocked goes on in new runs, with its status and its journal', async () => {
  world.configure(({ destinations }) => {
    destinations.opaque.retry = { max: '1ms' };
  });
  const mend = world.sandbox.onRequest(() => ({ commit: false, reply: { status: 401 } }));
  await world.startWorker();
  const workflowId = await world.submit(world.command('opaque'));
  const { runId } = await world.handle(workflowId).describe();
  await eventually(async () => (await world.handle(workflowId).describe()).runId !== runId, 300_000);
  const { state, steps } = (await world.client.status(workflowId))!;
  expect([state, (await world.handle(workflowId, runId).describe()).status.name]).toEqual([
    'blocked',
    'CONTINUED_AS_NEW',
  ]);
  mend();
  expect((await world.wait(workflowId, 'delivered')).steps[0].attempts).toBeGreaterThan(steps[0].attempts);
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test('a worker that freezes inside workflow code wakes with no false deadlock', async () => {
  const worker = await world.spawnWorker();
  const status = await world.deliver(world.command('opaque:lose-reply'));
  // Decoding this keeps the worker inside the workflow's sandbox for most of the time.
  const bulky = Array.from({ length: 50_000 }, (_, n) => ({ n }));
  for (let round = 0; round < 4; round++) {
    let asking = true;
    const asked = times(2, async () => {
      while (asking) await world.handle(status.workflowId).query('verdict', bulky);
    });
    await sleep(500);
    worker.child.kill('SIGSTOP');
    asking = false;
    await sleep(6000);
    worker.child.kill('SIGCONT');
    await asked;
  }
  expect(await world.act(status, 'attach-receipt')).toEqual({ status: 'applied' });
  expect(worker.output.stdout).not.toContain('deadlock');
});
