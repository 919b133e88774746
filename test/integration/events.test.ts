import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { effectKeyOf } from '../../protocol/identity';
import { useWebhook } from '../support/batches';
import { EVENT_SECRET, signed } from '../support/events';
import { useGateway } from '../support/gateway';
import { postmarkRig } from '../support/stand-ins/postmark';
import { resendRig } from '../support/stand-ins/resend';
import { useClosing } from '../support/stand-ins/serving';
import { eventually, gate } from '../support/waiting';
import { idOf, keyOf, worldTest } from '../support/world';

const PASSWORD = 'a-long-enough-password';
const closing = useClosing();
const webhook = useWebhook();
let resend: Awaited<ReturnType<typeof resendRig>>;
let postmark: Awaited<ReturnType<typeof postmarkRig>>;
beforeAll(async () => {
  [resend, postmark] = await Promise.all([closing(resendRig()), closing(postmarkRig({ finds: false }))]);
});
const { world, gateway } = useGateway((config) => {
  const { destinations } = config;
  destinations.patient = { ...destinations.opaque, timeout: '3m', events: { secret: EVENT_SECRET } };
  destinations.hasty = { ...destinations.opaque, events: { secret: EVENT_SECRET, wait: '0s' } };
  destinations.resend = { ...resend.settings, events: { secret: EVENT_SECRET } };
  destinations.postmark = { ...postmark.settings, events: { secret: PASSWORD } };
  config.notifications = webhook.settings();
});

const post = (destination, options) => gateway.call(`POST /v1/events/${destination}`, options);
const tell = async (command, status, more: object = {}) => {
  const [{ destination }] = command.deliveries;
  return (await post(destination, signed({ effectKey: keyOf(command, destination), status, ...more }))).json
    .status;
};
const read = async (workflowId) => (await gateway.call(`GET /v1/deliveries/${workflowId}`)).json;
const listed = async (query) =>
  (await gateway.call(`GET /v1/deliveries?${query}`)).json.deliveries.map(({ workflowId }) => workflowId);
const reported = (workflowId, count) =>
  world.wait(workflowId, ({ steps }) => steps[0].reports?.length === count);

test.concurrent('a lost reply waits for a report, which settles it and is written once', async () => {
  const command = world.command('patient:lose-reply');
  const workflowId = await world.submit(command);
  const [waiting] = (await world.wait(workflowId, ({ steps }) => steps[0].listening)).steps;
  expect(waiting).toMatchObject({
    state: 'checking',
    reason: expect.stringContaining('waits for a delivery report'),
  });
  expect(Date.parse(waiting.nextAttemptAt!) - Date.parse(waiting.since)).toBe(600_000);

  const results = await Promise.all([1, 2, 3].map(() => tell(command, 'delivered', { reference: 'R-1' })));
  expect(results.sort()).toEqual(['already-recorded', 'already-recorded', 'recorded']);
  expect((await world.wait(workflowId, 'delivered')).steps[0]).toMatchObject({
    receipt: { reported: true, reference: 'R-1' },
    resolvedBy: 'report',
    reports: [{ status: 'delivered' }],
  });
  expect(world.effects(workflowId, 'patient')).toHaveLength(1);
  expect((await world.journal(workflowId, 'patient')).map(({ type }) => type)).not.toContain('review');
  await eventually(async () => (await gateway.call('GET /v1/figures')).json.resolved.report > 0);
});

test.concurrent('only a fresh signature of its own destination settles a review, which then closes itself', async () => {
  const command = world.command('hasty:lose-reply');
  const { workflowId, steps } = await world.deliver(command);
  expect(steps[0]).toMatchObject({ state: 'outcome-unknown', listening: true });
  const event = { effectKey: steps[0].effectKey, status: 'accepted' };
  const refusals = [
    post('hasty', { as: 'both', body: event }),
    post('hasty', signed(event, { secret: `whsec_${'C'.repeat(32)}` })),
    post('hasty', signed(event, { at: new Date(Date.now() - 3_600_000) })),
    post('hasty', { ...signed({ ...event, status: 'bounced' }), body: JSON.stringify(event) }),
    post('opaque', signed(event)),
    post('nowhere', signed(event)),
    post('hasty', signed({ ...event, status: 'opened' })),
  ];
  expect((await Promise.all(refusals)).map(({ status }) => status)).toEqual([
    401, 401, 401, 401, 401, 401, 400,
  ]);
  expect((await post('patient', signed(event))).json).toEqual({ status: 'ignored' });
  expect((await post('hasty', signed({ ...event, effectKey: '../store' }))).json).toEqual({
    status: 'ignored',
  });
  expect((await read(workflowId)).state).toBe('needs-review');
  expect(await tell(command, 'accepted')).toBe('recorded');
  await world.wait(workflowId, 'delivered');
});

test.concurrent('a bounce sends nothing, and is shown, announced and found', async () => {
  const command = world.command('patient');
  const { workflowId } = await world.deliver(command);
  await webhook.heard(workflowId, 'delivery.settled');
  const recipient = 'ana@example.com';
  await tell(command, 'bounced', { recipient, detail: '550 5.1.1\r\nNo such user' });
  await tell(command, 'deferred', { recipient });
  await tell(command, 'bounced', { recipient });
  expect((await reported(workflowId, 2)).state).toBe('bounced');
  expect((await webhook.heard(workflowId, 'delivery.bounced')).data).toMatchObject({
    key: command.key,
    step: 'patient',
    recipient,
    reason: 'The mailbox does not exist.',
    detail: '550 5.1.1 No such user',
  });
  await eventually(async () => (await listed('attention=true&q=bounced')).includes(workflowId));
  expect((await gateway.call('GET /v1/figures')).json.outcomes.bounced).toBeGreaterThan(0);
  expect((await world.cli('status', workflowId)).stdout).toContain(
    'Report: ana@example.com: The mailbox does not exist.',
  );
  await world.closed(workflowId);
  await eventually(() => webhook.about(workflowId).length === 3);
  expect(
    webhook
      .about(workflowId)
      .map(({ type, data }) => `${type} ${data.state}`)
      .sort(),
  ).toEqual(['delivery.bounced bounced', 'delivery.settled bounced', 'delivery.settled delivered']);
  expect(world.requests(workflowId, 'patient')).toHaveLength(1);
});

test.concurrent('a report that overtakes the reply gives way to it', async () => {
  const command = world.command('patient');
  const reply = gate();
  world.fault(command, 'patient', { after: reply.pass });
  const workflowId = await world.submit(command);
  await reply.reached;
  expect(await tell(command, 'delivered')).toBe('recorded');
  reply.open();
  const { steps } = await world.wait(workflowId, ({ steps }) => steps[0].receipt?.via === 'response');
  expect([steps[0].resolvedBy, steps[0].duplicates, steps[0].reports?.length]).toEqual([
    undefined,
    undefined,
    1,
  ]);
});

test.concurrent('a report after a waiver is recorded', async () => {
  const command = world.command('hasty:lose-reply');
  await world.act(await world.deliver(command), 'waive');
  await world.closed(idOf(command));
  await tell(command, 'delivered');
  await world.wait(idOf(command), 'delivered');
});

test.concurrent('a report after an authorised repeat shows the duplicate, even when Temporal has forgotten it', async () => {
  const command = world.command('hasty');
  world.fault(command, 'hasty', { reply: 'lose' });
  const { workflowId } = await world.deliver(command);
  await world.act(await world.wait(workflowId, 'needs-review'), 'authorize-duplicate');
  await world.wait(workflowId, 'delivered');
  await world.closed(workflowId);
  await world.client.deleteRuns(workflowId);
  await post('hasty', signed({ effectKey: effectKeyOf(workflowId, 'hasty', 2), status: 'delivered' }));
  expect((await read(workflowId)).steps[0].duplicates).toBeUndefined();
  await tell(command, 'delivered');
  expect(await read(workflowId)).toMatchObject({
    archived: true,
    steps: [{ duplicates: [{ generation: 1 }] }],
  });
  expect(world.effects(workflowId, 'hasty')).toHaveLength(2);

  expect((await world.cli('erase', workflowId)).code).toBe(0);
  expect(await tell(command, 'bounced')).toBe('ignored');
  expect(String(readdirSync(join(world.directory, 'store'), { recursive: true }))).not.toContain(
    keyOf(command, 'hasty'),
  );
});

test.concurrent('an express row that bounces needs attention, and still has no run', async () => {
  const command = world.command('patient');
  await world.cli('batch', world.file('express.jsonl', command), '--express', '--wait');
  await tell(command, 'bounced');
  await webhook.heard(idOf(command), 'delivery.bounced');
  expect(await listed('attention=true')).toContain(idOf(command));
  expect(await world.client.status(idOf(command))).toBeUndefined();
});

test.concurrent("Resend's events find their step by its tag", async () => {
  const { workflowId } = await world.deliver(
    world.command([{ destination: 'resend', params: resend.params }]),
  );
  const [{ id, tags }] = resend.emails;
  const data = { email_id: id, to: ['ana@example.com'], tags: { [tags[0].name]: tags[0].value } };
  const say = async (type, more = {}) =>
    (await post('resend', signed({ type, data: { ...data, ...more } }, { prefix: 'svix' }))).json.status;
  expect([
    await say('email.bounced', {
      bounce: { type: 'Permanent', subType: 'General', message: 'Mailbox full' },
    }),
    await say('email.sent'),
    await say('email.opened'),
    await say('email.delivered', { tags: undefined }),
  ]).toEqual(['recorded', 'recorded', 'ignored', 'ignored']);
  expect((await reported(workflowId, 2)).steps[0].reports).toMatchObject([
    { status: 'bounced', recipient: 'ana@example.com', detail: 'Mailbox full' },
    { status: 'accepted' },
  ]);
});

test.concurrent("Postmark's events need the password, and an auto-reply is no bounce", async () => {
  const lost = postmark.loseReply();
  const workflowId = await world.submit(
    world.command([{ destination: 'postmark', params: postmark.params }]),
  );
  await world.wait(workflowId, ({ steps }) => steps[0].listening && !steps[0].reasonCode);
  const [{ MessageID, Metadata }] = postmark.emails;
  const say = (event, password = PASSWORD) =>
    post('postmark', {
      as: null,
      body: { MessageID, Metadata, ...event },
      headers: { authorization: `Basic ${btoa(`postmark:${password}`)}` },
    });
  const delivery = { RecordType: 'Delivery', Recipient: 'ana@example.com', Details: 'Test delivery' };
  expect((await say(delivery, 'wrong')).status).toBe(401);
  expect(
    (await say({ RecordType: 'Bounce', Type: 'AutoResponder', Email: 'ana@example.com' })).json.status,
  ).toBe('ignored');
  await say(delivery);
  expect((await world.wait(workflowId, 'delivered')).steps[0].receipt).toMatchObject({
    reference: MessageID,
  });
  expect([lost(), postmark.emails.length]).toEqual([true, 1]);
});

worldTest('a send in doubt is repeated as it was, although events were turned on since', async (world) => {
  const mail = await closing(resendRig());
  const settings = { ...mail.settings, retry: { initial: '10s', max: '10s' } };
  world.configure(({ destinations }) => Object.assign(destinations, { mail: settings }));
  const first = await world.spawnWorker();
  const lost = mail.loseReply();
  const workflowId = await world.submit(world.command([{ destination: 'mail', params: mail.params }]));
  await world.wait(workflowId, ({ steps }) => steps[0].state === 'checking');
  await first.kill();
  expect([lost(), mail.requests.length]).toEqual([true, 1]);
  world.configure(() => Object.assign(settings, { events: { secret: EVENT_SECRET } }));
  await world.startWorker();
  expect((await world.wait(workflowId, 'delivered')).steps[0].receipt?.via).toBe('replay');
  expect(mail.requests[1].body.equals(mail.requests[0].body)).toBe(true);
});
