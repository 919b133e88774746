// Amazon SES, SendGrid and Mailgun: a mail goes by SMTP, and the provider posts its events to the gateway.
import { DAY } from '../../protocol/duration';
import { openGateway, useGateway } from '../support/gateway';
import { mailgunStandIn, sendGridStandIn, sesStandIn } from '../support/stand-ins/mail-providers';
import { useClosing } from '../support/stand-ins/serving';
import { smtpRig } from '../support/stand-ins/smtp';
import { gate } from '../support/waiting';
import { keyOf } from '../support/world';

const NAMES = ['ses', 'sendgrid', 'mailgun'];
const closing = useClosing();
const providers: any = {};
/** Each test has a relay of its own, named as in `ses-lost`. */
const relays: any = {};
beforeAll(async () => {
  const ses = await closing(sesStandIn());
  Object.assign(providers, { ses, sendgrid: sendGridStandIn(), mailgun: mailgunStandIn() });
  for (const name of NAMES)
    for (const use of ['lost', 'forged', 'fallback', 'other'])
      relays[`${name}-${use}`] = await closing(smtpRig());
});
const { world, gateway } = useGateway(({ destinations }) => {
  for (const [name, { settings }] of Object.entries<any>(relays))
    destinations[name] = { ...settings, events: providers[name.split('-')[0]].events };
});

async function post(destination, options, through = gateway) {
  const { status, json } = await through.call(`POST /v1/events/${destination}`, options);
  return status === 200 ? json.status : status;
}
const mailBy = (destination, ...more) =>
  world.command([{ destination, params: { to: 'ana@example.com' } }, ...more]);

test.concurrent.each(NAMES)('%s settles a lost reply, and shows a bounce in any order', async (name) => {
  const destination = `${name}-lost`;
  const [{ sign, delivered, deferred, bounced }, relay] = [providers[name], relays[destination]];
  const lost = relay.loseReply();
  const workflowId = await world.submit(mailBy(destination));
  await world.wait(workflowId, ({ steps }) => steps[0].listening);
  const [mail] = relay.messages;
  const delivery = sign(delivered(mail));
  expect([await post(destination, delivery), await post(destination, delivery)]).toEqual([
    'recorded',
    'already-recorded',
  ]);
  expect((await world.wait(workflowId, 'delivered')).steps[0].resolvedBy).toBe('report');

  for (const event of [bounced, deferred, delivered]) await post(destination, sign(event(mail)));
  const { state, steps } = await world.wait(workflowId, ({ steps }) => steps[0].reports?.length === 3);
  expect(state).toBe('bounced');
  expect(steps[0].reports).toContainEqual(
    expect.objectContaining({
      recipient: 'ana@example.com',
      about: 'address',
      detail: '550 5.1.1 No such user',
    }),
  );
  expect([lost(), relay.messages.length]).toEqual([true, 1]);
});

test.concurrent.each(NAMES)('a forged or replayed event of %s changes nothing', async (name) => {
  const destination = `${name}-forged`;
  const { sign, swap, delivered, bounced } = providers[name];
  const { workflowId } = await world.deliver(mailBy(destination));
  const [mail] = relays[destination].messages;
  const genuine = sign(delivered(mail));
  expect(await post(destination, genuine)).toBe('recorded');
  const journal = await world.journal(workflowId, destination);

  const second = await openGateway(world);
  const answers = await Promise.all([
    post(destination, sign(bounced(mail), { isForged: true })),
    post(destination, sign(bounced(mail), { at: Date.now() - 2 * DAY })),
    post(destination, swap(genuine, bounced(mail)), second),
    post(destination, { as: null, body: bounced(mail) }),
    post(destination, { as: null, body: '{' }),
    post(destination, genuine, second),
    post(`${name}-other`, sign(bounced(mail))),
  ]).finally(second.stop);
  expect(answers).toEqual([401, 401, 401, 401, 401, 'already-recorded', 'ignored']);
  expect(await world.journal(workflowId, destination)).toEqual(journal);
});

test.concurrent.each(NAMES)(
  'a bounce from %s releases a fallback once, and a delay does not',
  async (name) => {
    const destination = `${name}-fallback`;
    const { sign, deferred, bounced } = providers[name];
    const { workflowId } = await world.deliver(
      mailBy(destination, { destination: 'opaque', fallbackFor: destination }),
    );
    const [mail] = relays[destination].messages;
    await post(destination, sign(deferred(mail)));
    const delayed = await world.wait(workflowId, ({ steps }) => steps[0].reports?.length === 1);
    expect(delayed.steps[1].state).toBe('standby');
    await world.closed(workflowId);
    await Promise.all([1, 2].map(() => post(destination, sign(bounced(mail)))));
    const { state } = await world.wait(workflowId, ({ steps }) => steps[1].state === 'delivered');
    expect([state, world.effects(workflowId, 'opaque').length]).toEqual(['delivered', 1]);
  },
);

test.concurrent("a signature that Mailgun gave to another webhook proves nothing without the mail's token", async () => {
  const { sign, bounced } = providers.mailgun;
  const { workflowId } = await world.deliver(mailBy('mailgun-other'));
  const event = { ...bounced(relays['mailgun-other'].messages[0]), 'user-variables': {} };
  await post('mailgun-other', sign(event));
  const { state, steps } = await world.wait(workflowId, ({ steps }) => steps[0].leads?.length === 1);
  expect([state, steps[0].reports]).toEqual(['delivered', undefined]);
});

test.concurrent("SES's bounce may come before the reply to the send", async () => {
  const { sign, bounced } = providers.ses;
  const { server, messages } = relays['ses-other'];
  const [reply, receive] = [gate(), server.onData];
  server.onData = (stream, session, done) =>
    receive(stream, session, (...answer) => reply.pass().then(() => done(...answer)));
  const workflowId = await world.submit(mailBy('ses-other'));
  await reply.reached;
  expect(await post('ses-other', sign(bounced(messages[0])))).toBe('recorded');
  reply.open();
  const { state } = await world.wait(workflowId, ({ steps }) => steps[0].receipt?.via === 'response');
  expect([state, messages.length]).toEqual(['bounced', 1]);
});

test.concurrent("each mail in SendGrid's batch gets its own events", async () => {
  const { sign, delivered, deferred, bounced } = providers.sendgrid;
  const commands = Array.from({ length: 4 }, () => mailBy('sendgrid-other'));
  const sent = await Promise.all(commands.map((command) => world.deliver(command)));
  const mails = commands.map((command) =>
    relays['sendgrid-other'].messages.find(({ messageId }) =>
      messageId.includes(keyOf(command, 'sendgrid-other')),
    ),
  );
  const batch = [
    ...mails.map((mail, index) => (index % 2 ? bounced : delivered)(mail)),
    ...mails.map(deferred),
  ];
  expect(await post('sendgrid-other', sign([...batch, ...batch]))).toBe('recorded');
  const ended = sent.map(({ workflowId }) =>
    world.wait(workflowId, ({ steps }) => steps[0].reports?.length === 2),
  );
  expect((await Promise.all(ended)).map(({ state }) => state)).toEqual([
    'delivered',
    'bounced',
    'delivered',
    'bounced',
  ]);
});
