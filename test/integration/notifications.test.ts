import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { collect, eventually } from '../support/waiting';
import { useWorld } from '../support/world';

const secret = `whsec_${Buffer.from('a secret for this test only').toString('base64')}`;
const received: any[] = [];
const refusing = new Set();
const receiver = createServer(async (request, response) => {
  const message: any = new Webhook(secret).verify(await text(request), request.headers as any);
  received.push({ ...message, id: request.headers['webhook-id'] });
  response.writeHead(refusing.has(message.data.key) ? 500 : 204).end();
});
beforeAll(() => once(receiver.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => void receiver.close());

const world = useWorld((config) => {
  config.notifications = { url: `http://127.0.0.1:${(receiver.address() as any).port}/hook`, secret };
});

const about = ({ key }, count) =>
  eventually(() => {
    const messages = received.filter(({ data }) => data.key === key);
    return messages.length >= count && messages;
  });

test.concurrent('a review and its settlement are each told once, signed', async () => {
  const status = await world.deliver(world.command('opaque:lose-reply'));
  const { workflowId, subject, key } = status;
  expect(await about(status, 1)).toMatchObject([
    {
      type: 'delivery.needs-review',
      data: { workflowId, subject, key, step: 'opaque', reasonCode: 'no-contract' },
    },
  ]);
  // Neither a new run nor a rejected action is news.
  await world.handle(workflowId).terminate();
  await world.act(status, 'resume');
  await world.act(status, 'waive');
  await about(status, 2);
  await world.act(status, 'cancel');
  await world.closed(workflowId);
  const messages = await about(status, 2);
  expect(messages.map(({ type, data }) => [type, data.state])).toEqual([
    ['delivery.needs-review', 'needs-review'],
    ['delivery.settled', 'unresolved'],
  ]);
  expect(messages[0].id).not.toBe(messages[1].id);

  const runs = await collect(world.temporal.workflow.list({ query: `WorkflowId = '${workflowId}'` }));
  const histories = await Promise.all(
    runs.map(({ runId }) => world.handle(workflowId, runId).fetchHistory()),
  );
  const kinds = histories.flatMap(({ events }) =>
    events!.flatMap((event) => Object.keys(event).filter((name) => name.endsWith('Attributes'))),
  );
  expect(runs.length).toBeGreaterThan(1);
  expect(kinds).toContain('activityTaskCompletedEventAttributes');
  // A signal that meets a closing run fails one workflow task, which is Temporal's way to deliver it.
  expect(kinds.filter((kind) => /Failed|TimedOut/.test(kind) && !kind.startsWith('workflowTask'))).toEqual(
    [],
  );
});

test.concurrent('a settlement has each step with its reason', async () => {
  const status = await world.deliver(world.command(['keyed', 'opaque:422']));
  expect((await about(status, 1))[0].data).toMatchObject({
    state: 'partly-delivered',
    steps: [
      { id: 'keyed', destination: 'keyed', state: 'delivered' },
      { id: 'opaque', state: 'failed', reasonCode: 'refused', reason: status.steps[1].reason },
    ],
  });
});

test.concurrent('a blocked step is told of once, however often it tries again', async () => {
  const workflowId = await world.submit(world.command('opaque:401*'));
  const status = await world.wait(workflowId, ({ steps }) => steps[0].attempts >= 4);
  expect(await about(status, 1)).toMatchObject([
    { type: 'delivery.blocked', data: { reasonCode: 'credentials' } },
  ]);
  await world.act(status, 'cancel');
});

test.concurrent('a webhook that fails is tried again under the same id, and the delivery does not wait for it', async () => {
  const command = world.command('opaque');
  refusing.add(command.key);
  const workflowId = await world.submit(command);
  expect((await world.handle(workflowId).result()).state).toBe('delivered');
  const messages = await about(command, 2);
  refusing.delete(command.key);
  expect(new Set(messages.map(({ id }) => id)).size).toBe(1);
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});
