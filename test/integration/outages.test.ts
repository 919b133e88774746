// What an operator can mend blocks, costs little meanwhile, and goes on by itself.
import { Config } from '../../config/config';
import { faultyStore } from '../support/faulty-store';
import { serveHttp } from '../support/stand-ins/serving';
import { SMTP_PASSWORD, smtpRig } from '../support/stand-ins/smtp';
import { eventually, gate } from '../support/waiting';
import { contracts, worldTest } from '../support/world';

const ANSWER_401 = { commit: false, reply: { status: 401 } };

worldTest('a step waits for a worker that has its destination', async (world) => {
  const { keyed } = contracts(world.sandbox.url);
  const outdated = { store: { type: 'directory', path: 'store' }, destinations: { keyed } };
  await world.startWorker({ config: new Config(outdated, { directory: world.directory }) });
  const { workflowId, state, steps } = await world.deliver(world.command('opaque'));
  expect([state, steps[0].reasonCode]).toEqual(['blocked', 'destination-removed']);
  await world.startWorker();
  await world.wait(workflowId, 'delivered');
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

worldTest(
  'a worker that lacks the destination leaves a lost reply to one that can repeat it',
  async (world) => {
    const first = await world.startWorker();
    const [command, reply] = [world.command('keyed'), gate()];
    world.fault(command, 'keyed', { after: reply.pass, reply: 'lose' });
    const workflowId = await world.submit(command);
    await reply.reached;
    const stopped = first.stop();
    reply.open();
    await stopped;
    await world.startWorker({
      config: new Config({ store: { type: 'directory', path: 'store' } }, { directory: world.directory }),
    });
    await eventually(async () => {
      const { events } = await world.handle(workflowId).fetchHistory();
      return events!.some((event) =>
        event.activityTaskScheduledEventAttributes?.taskQueue?.name?.endsWith('/to/keyed'),
      );
    });
    await world.startWorker();
    expect((await world.wait(workflowId)).steps[0].receipt?.via).toBe('replay');
    expect(world.effects(workflowId, 'keyed')).toHaveLength(1);
  },
);

worldTest('a withdrawal whose destination has moved says so, and can be cancelled', async (world) => {
  const worker = await world.startWorker();
  const delivered = await world.deliver(world.command('keyed'));
  const mend = world.sandbox.onRequest(() => ANSWER_401);
  await world.act(delivered, 'withdraw');
  await worker.stop();
  mend();
  world.configure(({ destinations }) => {
    destinations.keyed.url = destinations.opaque.url;
  });
  await world.startWorker();
  const { workflowId } = delivered;
  const blocked = await world.wait(
    workflowId,
    ({ steps }) => steps[0].withdrawal?.reasonCode === 'destination-removed',
  );
  expect(blocked.steps[0].withdrawal!.reason).toContain('another address');
  expect((await world.act(blocked, 'cancel', { step: 'keyed' })).status).toBe('applied');
  const [step] = (await world.wait(workflowId, 'delivered')).steps;
  expect([step.withdrawal!.state, world.effects(workflowId, 'keyed').length]).toEqual(['cancelled', 1]);
});

worldTest('a Retry-After of years shows as blocked, and resume overrides it', async (world) => {
  await world.startWorker();
  const command = world.command('opaque');
  world.fault(command, 'opaque', {
    commit: false,
    reply: { status: 429, headers: { 'retry-after': '300000000' } },
  });
  const status = await world.wait(await world.submit(command), ({ steps }) => steps[0].attempts === 1);
  expect(status.state).toBe('blocked');
  expect(Date.parse(status.steps[0].nextAttemptAt!) - Date.now()).toBeLessThanOrEqual(86_400_000);
  expect(await world.act(status, 'resume')).toEqual({ status: 'applied' });
  await world.wait(status.workflowId, 'delivered');
  expect(world.effects(status.workflowId, 'opaque')).toHaveLength(1);
});

worldTest(
  '30 steps on a bad password cause a few sign-ins, and all go once one gets through',
  async (world) => {
    const relay = await smtpRig();
    world.file('password', 'wrong-password');
    world.configure((config) => {
      config.destinations.mail = {
        ...relay.settings,
        password: '${file:password}',
        retry: { max: '1h' },
        concurrency: 1,
      };
    });
    await world.startWorker();
    const statuses = await world.deliverMany(30, () =>
      world.command([{ destination: 'mail', params: relay.params }]),
    );
    expect(statuses.map(({ steps }) => steps[0].reasonCode)).toEqual(statuses.map(() => 'credentials'));
    // Five open the breaker. A slow machine may add a probe or two.
    expect(relay.logins.length).toBeLessThan(9);

    const [cancelled, resumed] = statuses.filter(({ steps }) => !steps[0].attempts);
    await world.act(cancelled, 'cancel');
    expect((await world.handle(cancelled.workflowId).result()).state).toBe('cancelled');
    world.file('password', SMTP_PASSWORD);
    await world.act(resumed, 'resume');
    for (const { workflowId } of statuses)
      if (workflowId !== cancelled.workflowId) await world.wait(workflowId, 'delivered');
    expect(new Set(relay.messages.map(({ messageId }) => messageId)).size).toBe(29);
    expect(relay.messages).toHaveLength(29);
    await relay.close();
  },
);

worldTest('steps that wait for a destination go on by themselves, also across a restart', async (world) => {
  const worker = await world.startWorker();
  const mend = world.sandbox.onRequest(() => ANSWER_401);
  const statuses = await world.deliverMany(12, () => world.command('opaque'));
  await worker.stop();
  await world.startWorker();
  const before = world.sandbox.requests.length;
  await eventually(() => world.sandbox.requests.length > before + 8);
  mend();
  for (const { workflowId } of statuses) await world.wait(workflowId, 'delivered');
  expect(statuses.map(({ workflowId }) => world.effects(workflowId, 'opaque').length)).toEqual(
    statuses.map(() => 1),
  );
});

worldTest(
  "one subject's failing documents do not hold up another's",
  async (world) => {
    await world.startWorker();
    await world.deliverMany(8, () => world.command('opaque:403*'));
    const status = await world.deliver(world.command('opaque', { subject: `other-${world.subject}` }));
    expect(status.state).toBe('delivered');
  },
  (config) => {
    config.destinations.opaque.retry = { initial: '1h', max: '1h' };
  },
);

worldTest(
  'steps give up after retry.giveUpAfter, whether they tried or only waited',
  async (world) => {
    await world.startWorker();
    world.sandbox.onRequest(() => ANSWER_401);
    const statuses = await world.deliverMany(8, () => world.command('opaque'), 'failed');
    const steps = statuses.map(({ steps }) => steps[0]);
    for (const { reason } of steps) expect(reason).toMatch(/giveUpAfter.*HTTP 401/);
    expect(steps.some(({ attempts }) => !attempts)).toBe(true);
    expect(world.sandbox.effects()).toEqual([]);
  },
  (config) => {
    Object.assign(config.destinations.opaque, { concurrency: 1, retry: { max: '1h', giveUpAfter: '15s' } });
  },
);

worldTest('each outage of the store is announced', async (world) => {
  const receiver = await serveHttp(() => [204]);
  world.configure((config) => {
    config.notifications = { url: receiver.url, secret: `whsec_${'A'.repeat(32)}`, events: ['blocked'] };
  });
  const store = faultyStore();
  await world.startWorker({ adapt: store.adapt });
  const { workflowId } = await world.deliver(world.command('opaque:lose-reply'));
  const told = () => new Set(receiver.requests.map(({ headers }) => headers['webhook-id'])).size;
  for (const outage of [1, 2]) {
    store.down = true;
    await world.client.refresh(workflowId);
    await eventually(() => told() === outage, 40_000);
    store.down = false;
    await world.wait(workflowId, ({ reason }) => !reason);
  }
  expect(told()).toBe(2);
  receiver.close();
});
