import { Rehearsal, samplePdf } from '../../apps/testkit';
import { MemoryStore } from '../../apps/testkit/memory-store';
import { Trial } from '../../destinations/trial';
import { DAY, HOUR } from '../../protocol/duration';
import { bindSignature, expireSignatures } from '../../store/event-signatures';
import {
  CERTIFICATE_PATH,
  mailgunStandIn,
  sendGridStandIn,
  sesStandIn,
  TOPIC,
} from '../support/stand-ins/mail-providers';
import { serveHttp, useClosing } from '../support/stand-ins/serving';
import { smtpRig } from '../support/stand-ins/smtp';

const closing = useClosing();

/** Sends one mail through the provider, and gives a way to read its posts. */
async function sendThrough(provider, more = {}) {
  const relay = await closing(smtpRig());
  const settings = { ...relay.settings, events: provider.events, ...more };
  const delivery = await Rehearsal.of({ settings, params: relay.params });
  const { effectKey } = await delivery.run();
  const store = new MemoryStore();
  const take = async ({ headers, body }): Promise<any> =>
    delivery.destination.adapter.readEvent!({
      headers,
      body: Buffer.from(body),
      bindSignature: (use) => bindSignature(store, use),
    });
  const read = async (event) =>
    (await take(provider.sign(event)))
      .map(({ status, cause, unclear }) => [status, unclear ? 'unclear' : cause].join(' ').trim())
      .join();
  return { ...provider, ...delivery, effectKey, mail: relay.messages[0], take, read };
}

test('a send that is in doubt when events are turned on keeps its request, and gets no mark', async () => {
  const relay = await closing(smtpRig());
  const open = async (events?) =>
    (await Rehearsal.of({ settings: { ...relay.settings, events }, params: relay.params })).destination;
  const destinations = [await open(), await open(sendGridStandIn().events)];
  // Such a send asks for no reports, and so has no secret.
  const request = new Trial(destinations[0], relay.params).request(samplePdf());
  for (const destination of destinations) await new Trial(destination, relay.params).send(request);
  const [before, after] = relay.messages.map(({ raw }) => raw.replace(/^Date: .*/m, ''));
  expect([after, destinations[1].fingerprint]).toEqual([before, destinations[0].fingerprint]);
});

describe('Amazon SES', () => {
  let ses;
  beforeAll(async () => {
    ses = await sendThrough(await closing(sesStandIn()));
  });
  const ana = { emailAddress: 'ana@example.com' };
  const bounce = (bounceType, bounceSubType, more = {}) => ({
    bounce: { bounceType, bounceSubType, bouncedRecipients: [{ ...ana, ...more }] },
  });
  const complaint = (more) => ({ complaint: { complainedRecipients: [ana], ...more } });

  test.each([
    ['Send', { send: {} }, 'accepted'],
    ['Open', { open: {} }, ''],
    ['Reject', { reject: { reason: 'Bad content' } }, 'bounced content-refused'],
    ['Bounce', bounce('Permanent', 'NoEmail'), 'bounced no-mailbox'],
    ['Bounce', bounce('Permanent', 'General', { status: '5.7.26' }), 'bounced sender-refused'],
    ['Bounce', bounce('Permanent', 'OnAccountSuppressionList', { status: '5.1.1' }), 'bounced suppressed'],
    ['Bounce', bounce('Transient', 'MailboxFull'), 'bounced mailbox-full'],
    ['Bounce', bounce('Transient', 'General', { action: 'failed', status: '4.4.7' }), 'bounced unreachable'],
    ['Bounce', bounce('Transient', 'General', { action: 'delayed', status: '4.4.7' }), 'deferred'],
    ['Bounce', bounce('Transient', 'General'), 'accepted'],
    ['Bounce', bounce('Undetermined', 'Undetermined'), 'bounced unclear'],
    ['Complaint', complaint({ complaintSubType: null, complaintFeedbackType: 'abuse' }), 'complained'],
    ['Complaint', complaint({ complaintFeedbackType: 'not-spam' }), ''],
    ['Complaint', complaint({ complaintSubType: 'OnAccountSuppressionList' }), 'bounced suppressed'],
  ])('%s %j is "%s"', async (type, fields, expected) => {
    expect(await ses.read(ses.event(ses.mail, type, fields))).toBe(expected);
  });

  test("a mail names its configuration set, and an identity's notification finds it with no tag", async () => {
    expect(ses.mail.raw).toContain('\r\nX-SES-CONFIGURATION-SET: billing\r\n');
    const { mail, delivery } = ses.delivered(ses.mail);
    const notification = { notificationType: 'Delivery', mail: { ...mail, tags: undefined }, delivery };
    const post = ses.sign(notification, { SignatureVersion: '1', Subject: 'Amazon SES' });
    expect(await ses.take(post)).toMatchObject([{ effectKey: ses.effectKey, status: 'delivered' }]);
    expect(await ses.read({ ...notification, mail: { messageId: 'of another program' } })).toBe('');
    expect(await ses.read('Successfully validated SNS topic for Amazon SES event publishing.')).toBe('');
  });

  test("only the configured topic is subscribed to, and only the topic's host is asked", async () => {
    const stranger = await closing(serveHttp(() => [200]));
    const { sns, sign, take } = await sendThrough(await closing(sesStandIn()));
    const invite = (more) =>
      take(
        sign('Subscribe', {
          Type: 'SubscriptionConfirmation',
          Token: 'a&b',
          SubscribeURL: stranger.url,
          ...more,
        }),
      );
    for (const more of [
      { TopicArn: TOPIC.replace('123456789012', '210987654321') },
      { SigningCertURL: stranger.url + CERTIFICATE_PATH },
      { SigningCertURL: `${sns.url}/?Action=Unsubscribe&x=.pem` },
    ])
      expect(await invite(more)).toBeUndefined();
    expect(sns.requests).toEqual([]);
    expect(await invite({ isForged: true })).toBeUndefined();
    expect([await invite({ Type: 'UnsubscribeConfirmation' }), await invite({})]).toEqual([[], []]);
    expect(sns.requests.map(({ url }) => [url.pathname, Object.fromEntries(url.searchParams)])).toEqual([
      [CERTIFICATE_PATH, {}],
      ['/', { Action: 'ConfirmSubscription', TopicArn: TOPIC, Token: 'a&b' }],
    ]);
    expect(stranger.requests).toEqual([]);
  });

  test('a certificate that cannot be had now is no forgery, and is asked for again', async () => {
    const { script, read, delivered, mail } = await sendThrough(await closing(sesStandIn()));
    script.push([503]);
    await expect(read(delivered(mail))).rejects.toThrow('HTTP 503');
    expect(await read(delivered(mail))).toBe('delivered');
  });
});

describe('SendGrid', () => {
  let grid;
  beforeAll(async () => {
    grid = await sendThrough(sendGridStandIn());
  });

  test.each([
    ['processed', {}, 'accepted'],
    ['deferred', { response: '550 5.1.1 No such user' }, 'deferred'],
    ['spamreport', {}, 'complained'],
    ['click', {}, ''],
    ['bounce', { type: 'bounce', reason: '500 Go away' }, 'bounced no-mailbox'],
    ['bounce', { type: 'bounce', reason: '550 No', bounce_classification: 'Technical' }, 'bounced unknown'],
    ['bounce', { type: 'blocked', reason: 'Over quota', status: '5.2.2' }, 'bounced mailbox-full'],
    ['bounce', { type: 'blocked', reason: '550 User unknown' }, 'bounced unknown'],
    [
      'bounce',
      { type: 'blocked', reason: '554 No', bounce_classification: 'Reputation' },
      'bounced sender-refused',
    ],
    ['bounce', { reason: '550 <ana@example.com>: User unknown' }, 'bounced no-mailbox'],
    ['bounce', { reason: '550 <member@example.org>: User unknown' }, 'bounced unclear'],
    ['bounce', { reason: '550 <billing@example.com>: Sender address rejected' }, 'bounced sender-refused'],
    ['dropped', { reason: 'Bounced Address', status: '5.0.0' }, 'bounced suppressed'],
    ['dropped', { reason: 'Spam Reporting Address' }, 'bounced suppressed'],
    ['dropped', { reason: 'Invalid' }, 'bounced no-mailbox'],
    ['dropped', { reason: 'Spam Content' }, 'bounced content-refused'],
    ['dropped', { reason: 'Recipient List over Package Quota' }, 'bounced sender-refused'],
  ])('%s %j is "%s"', async (type, fields, expected) => {
    expect(await grid.read(grid.event(grid.mail, type, fields))).toBe(expected);
  });

  test('what else a batch holds does not keep its events from being read', async () => {
    const { z29c, ...untagged } = grid.delivered(grid.mail);
    const others = [null, { event: 'account_status_change' }, untagged, { ...untagged, z29c: 7 }];
    const byMessageId = { ...untagged, 'smtp-id': grid.mail.messageId };
    expect(await grid.read([grid.bounced(grid.mail), ...others, byMessageId])).toBe(
      'bounced no-mailbox,delivered',
    );
  });
});

describe('Mailgun', () => {
  let gun;
  beforeAll(async () => {
    gun = await sendThrough(mailgunStandIn());
  });

  test.each([
    ['temporary', 'generic', 552, '5.2.2 Mailbox full', false, 'deferred'],
    ['permanent', 'bounce', 550, 'Go away', false, 'bounced no-mailbox'],
    ['permanent', 'generic', 554, 'Go away', false, 'bounced unknown'],
    ['permanent', 'espblock', 550, 'User unknown', false, 'bounced sender-refused'],
    ['permanent', 'old', 602, 'Too old', false, 'bounced unreachable'],
    ['permanent', 'suppress-bounce', 605, '', false, 'bounced suppressed'],
    ['permanent', 'suppress-unsubscribe', 606, '', false, 'bounced suppressed'],
    ['permanent', 'generic', 550, 'smtp; 550 5.1.1 <Ana@example.com> unknown', true, 'bounced no-mailbox'],
    ['permanent', 'generic', 550, 'smtp; 550 5.1.1 <member@example.org> unknown', true, 'bounced unclear'],
    ['temporary', 'generic', 552, '5.2.2 Mailbox full', true, 'bounced unclear'],
    ['temporary', 'generic', 451, '4.4.1 Still trying', true, 'deferred'],
  ])(
    'a %s failure, %s %d "%s", late: %s, is "%s"',
    async (severity, reason, code, words, isLate, expected) => {
      const event = gun.failed(gun.mail, severity, reason, code, words);
      expect(await gun.read({ ...event, flags: { 'is-delayed-bounce': isLate } })).toBe(expected);
    },
  );

  test('the signature of an event that was ignored is used up too', async () => {
    const opened = gun.sign(gun.event(gun.mail, 'opened'));
    expect(await gun.take(opened)).toEqual([]);
    expect(await gun.take(gun.swap(opened, gun.bounced(gun.mail)))).toBeUndefined();
  });

  test('a signature is remembered until no gateway takes it for current', async () => {
    const [store, expiresAt] = [new MemoryStore(), Date.now() + HOUR];
    const bind = (event) => bindSignature(store, { signature: 'abc', expiresAt, event });
    expect([await bind(1), await bind(1)]).toEqual([true, true]);
    await expireSignatures(store, expiresAt + DAY);
    expect(await bind(2)).toBe(false);
    await expireSignatures(store, expiresAt + 2 * DAY + 1);
    expect(await bind(2)).toBe(true);
  });
});

test.each([
  [{ secret: 'whsec_0123456789abcdef' }, 'events.from: must be ses, sendgrid or mailgun'],
  [{ from: 'ses', topic: 'arn:aws:sns:evil.example/:123456789012:x' }, 'events.topic: must be a standard'],
  [{ from: 'ses', topic: TOPIC, url: 'http://sns.example' }, 'events.url: must be https://'],
  [{ from: 'sendgrid', publicKey: 'SG.an-api-key' }, 'must be the verification key'],
  [{ from: 'mailgun' }, 'events.secret'],
])('the settings %j are refused', async (events, message) => {
  const settings = { type: 'smtp', url: 'smtp://127.0.0.1:1', from: 'billing@example.com', events };
  await expect(Rehearsal.of({ settings, params: { to: 'ana@example.com' } })).rejects.toThrow(message);
});
