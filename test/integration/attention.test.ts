import { useWebhook } from '../support/batches';
import { EVENT_SECRET, signed } from '../support/events';
import { useGateway } from '../support/gateway';
import { eventually } from '../support/waiting';
import { idOf, keyOf } from '../support/world';

const webhook = useWebhook();
const { world, gateway } = useGateway((config) => {
  config.destinations.mail = { ...config.destinations.opaque, events: { secret: EVENT_SECRET } };
  config.notifications = webhook.settings();
});

const read = async (id: string) => (await gateway.call(`GET /v1/deliveries/${id}`)).json;
const bounce = (command, recipient: string) =>
  gateway.call(
    'POST /v1/events/mail',
    signed({ effectKey: keyOf(command, 'mail'), status: 'bounced', recipient, detail: '550 5.1.1' }),
  );
const dismiss = (id: string, more = {}, as = 'sender') =>
  gateway.call(`POST /v1/deliveries/${id}/actions`, {
    as,
    key: crypto.randomUUID(),
    body: { action: 'dismiss', reason: 'Sent by post', ...more },
  });

/** The status, the list and its count all say so. */
async function expectNext(id: string, next: string | undefined) {
  const ask = async () => {
    const { deliveries, total } = (await gateway.call(`GET /v1/deliveries?attention=true&total=true&q=${id}`))
      .json;
    return [(await read(id)).attention?.next, deliveries[0]?.attention?.next, total];
  };
  const expected = [next, next, next ? 1 : 0];
  await eventually(async () => String(await ask()) === String(expected)).catch(async () =>
    expect(await ask()).toEqual(expected),
  );
}

test.concurrent('an express row is dismissed as it was seen, and a later bounce lists it again', async () => {
  const command = world.command('mail');
  const id = idOf(command);
  await world.cli('batch', world.file('express.jsonl', command), '--express', '--wait');
  expect(await world.client.status(id)).toBeUndefined();
  await bounce(command, 'ana@example.com');
  const stepRevision = (await read(id)).steps[0].revision;
  await bounce(command, 'ben@example.com');
  expect((await dismiss(id, { stepRevision })).json.reason).toContain('has changed since you read it');
  expect([
    (await dismiss(id, { reason: undefined })).status,
    (await dismiss(id, {}, 'approver')).status,
  ]).toEqual([400, 403]);
  await expectNext(id, 'fix-address');

  expect((await dismiss(id)).json.status).toBe('applied');
  await expectNext(id, undefined);
  expect(await read(id)).toMatchObject({ state: 'bounced', steps: [{ dismissed: true }] });
  expect((await world.journal(id, 'mail')).at(-1)).toMatchObject({
    action: { action: 'dismiss', author: 'billing', reason: 'Sent by post' },
  });
  await world.closed(id);
  await bounce(command, 'cy@example.com');
  await expectNext(id, 'fix-address');
  await eventually(() => webhook.about(id).filter(({ type }) => type === 'delivery.bounced').length === 3);
  expect(webhook.about(id).filter(({ type }) => type === 'delivery.settled')).toHaveLength(2);
  expect(world.requests(id, 'mail')).toHaveLength(1);
});

test.concurrent('a dismissal leaves a review listed, and a waiver ends that', async () => {
  const { workflowId } = await world.deliver(world.command(['keyed:422', 'opaque:lose-reply']));
  const status = await world.wait(
    workflowId,
    ({ state, steps }) => state === 'needs-review' && steps[0].state === 'failed',
  );
  expect((await dismiss(workflowId, { step: 'opaque' })).json.reason).toContain('still open');
  expect((await dismiss(workflowId)).json).toEqual({
    status: 'applied',
    reason: 'What is still open was not dismissed: opaque.',
  });
  await expectNext(workflowId, 'review');
  const waiver = { step: 'opaque', stepRevision: status.steps[1].revision, residualRisk: 'None' };
  expect((await dismiss(workflowId, { action: 'waive', ...waiver }, 'reviewer')).status).toBe(200);
  await expectNext(workflowId, undefined);
});

test.concurrent('each refused withdrawal and each duplicate is work of its own, also once Temporal has forgotten', async () => {
  const status = await world.deliver(world.command('keyed'));
  const { workflowId: id, steps } = status;
  world.sandbox.onRequest(({ method, name }) =>
    method === 'DELETE' && name === steps[0].receipt!.reference
      ? { commit: false, reply: { status: 422 } }
      : undefined,
  );
  expect((await dismiss(id)).json.reason).toContain('Nothing has gone wrong');
  for (const action of ['withdraw', 'withdraw', 'link-duplicate']) {
    await world.act(status, action, action === 'withdraw' ? {} : { reference: 'second', evidence: 'Seen' });
    await expectNext(id, 'remove-copy');
    await world.closed(id);
    if (action === 'link-duplicate') await world.client.deleteRuns(id);
    const rows = world.file('rows.json', (await world.cli('search', id, '--attention', '--json')).stdout);
    const { json } = await world.cli(
      'act',
      '--from',
      rows,
      'dismiss',
      '--author',
      'Ana',
      '--reason',
      'Phoned',
      '--json',
    );
    expect(json).toMatchObject([{ status: 'applied' }]);
    await expectNext(id, undefined);
  }
});

test.concurrent('a chain of corrections is one row of work', async () => {
  const first = world.command('mail');
  const second = world.command('mail', { corrects: idOf(first) });
  for (const command of [first, second]) {
    await world.deliver(command);
    await expectNext(idOf(first), undefined);
    await bounce(command, 'ana@example.com');
    await expectNext(idOf(command), 'fix-address');
  }
  await expectNext(idOf(first), undefined);
  const third = await world.deliver(world.command('mail', { corrects: idOf(second) }));
  await expectNext(idOf(second), undefined);
  await world.closed(third.workflowId);
  await world.cli('erase', third.workflowId);
  await expectNext(idOf(second), 'fix-address');
  expect((await world.cli('status', idOf(second))).stdout).toMatch(
    /It needs attention[\s\S]*To dismiss mail: z29c act/,
  );
});
