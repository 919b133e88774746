import { SHARED_SLOTS_PER_DESTINATION } from '../../activities/limits';
import { eventually, gate } from '../support/waiting';
import { useWorld } from '../support/world';

const world = useWorld((config) => {
  const { keyed, lookup } = config.destinations;
  config.destinations = {
    narrow: { ...keyed, concurrency: 2 },
    paced: { ...keyed, rate: '4/s' },
    stuck: { ...lookup, timeout: '5m' },
    free: keyed,
  };
});

const submitMany = (count, name) =>
  Promise.all(
    Array.from({ length: count }, () =>
      world.submit(world.command([{ destination: name, params: { lane: name } }])),
    ),
  );
const inLane = (name, { url }) => url.searchParams.get('lane') === name;
const allDelivered = async (ids, name) => {
  for (const id of ids) await world.wait(id, 'delivered');
  expect(ids.map((id) => world.effects(id, name).length)).toEqual(ids.map(() => 1));
};

test('concurrency bounds the sends in flight, and a queued one can be cancelled at once', async () => {
  const replies = gate();
  let inFlight = 0;
  let most = 0;
  const after = async () => {
    most = Math.max(most, ++inFlight);
    await replies.pass();
    inFlight--;
  };
  world.sandbox.onRequest((request) => (inLane('narrow', request) ? { after } : undefined));
  const ids = await submitMany(8, 'narrow');
  const statuses = await Promise.all(ids.map((id) => world.wait(id, 'delivering')));
  await eventually(() => inFlight === 2);
  const queued = statuses.find(({ workflowId }) => !world.requests(workflowId, 'narrow').length)!;
  await world.act(queued, 'cancel');
  expect((await world.handle(queued.workflowId).result()).state).toBe('cancelled');

  replies.open();
  await allDelivered(
    ids.filter((id) => id !== queued.workflowId),
    'narrow',
  );
  expect([most, world.requests(queued.workflowId, 'narrow')]).toEqual([2, []]);
});

test("a rate is handed to Temporal's queue, which paces the sends", async () => {
  const start = Date.now();
  await allDelivered(await submitMany(20, 'paced'), 'paced');
  const times = world.sandbox.requests.filter((request) => inLane('paced', request)).map(({ at }) => at);
  // Temporal lets a burst through at once. Counted from the start, a busy machine can only make this longer.
  expect(times.at(-1)! - start).toBeGreaterThanOrEqual(((20 - 2 * 4) / 4) * 1000);
  const { effectiveRateLimit } = await world.temporal.workflowService.describeTaskQueue({
    namespace: 'default',
    taskQueue: { name: `${world.env.Z29C_TASK_QUEUE}/to/paced` },
    taskQueueType: 2,
    reportConfig: true,
  });
  expect(effectiveRateLimit?.requestsPerSecond).toBe(4);
});

test('a destination that holds every reply does not delay another', async () => {
  const replies = gate();
  world.sandbox.onRequest((request) => (inLane('stuck', request) ? { after: replies.pass } : undefined));
  // More than all the slots of the shared queue.
  const count = 24 + 4 * SHARED_SLOTS_PER_DESTINATION + 2;
  const stuck = await submitMany(count, 'stuck');
  await eventually(
    () => world.sandbox.requests.filter((request) => inLane('stuck', request)).length === count,
  );
  await allDelivered(await submitMany(3, 'free'), 'free');
  replies.open();
  await allDelivered(stuck, 'stuck');
});
