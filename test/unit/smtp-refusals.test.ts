import { buffer } from 'node:stream/consumers';
import { Breaker } from '../../activities/breaker';
import { Rehearsal } from '../../apps/testkit';
import { systemClock } from '../../protocol/clock';
import { DAY, MINUTE } from '../../protocol/duration';
import { mayLeaveOutDeferred } from '../../protocol/rules/decide';
import { readLedger } from '../../protocol/rules/ledger';
import { useClosing } from '../support/stand-ins/serving';
import { smtpError, smtpRig } from '../support/stand-ins/smtp';

const closing = useClosing();
const errorOf = (reply: string) => smtpError(Number(reply.slice(0, 3)), reply.slice(4));

/** A relay that refuses an address such as `rcpt@…` at RCPT, and every message to `dot@…` at its end. */
async function refusing(reply: string, to: string[], more: object = {}) {
  const relay = { reply: reply as string | undefined, taken: [] as string[][] };
  const refusal = (address: string, start: string) =>
    relay.reply && address.startsWith(start) ? errorOf(relay.reply) : undefined;
  const rig = await closing(
    smtpRig({
      onRcptTo: ({ address }, _session, done) =>
        done(address.startsWith('550') ? smtpError(550, '5.1.1 User unknown') : refusal(address, 'rcpt')),
      async onData(stream, { envelope }, done) {
        if (!(await buffer(stream).catch(() => undefined))) return;
        const recipients = envelope.rcptTo.map(({ address }) => address);
        const error = refusal(recipients[0], 'dot');
        if (!error) relay.taken.push(recipients);
        done(error);
      },
      ...more,
    }),
  );
  return { rig, relay, delivery: await Rehearsal.of({ ...rig, params: { to } }) };
}

test.concurrent.each([
  ['dot', '550 5.4.5 Daily user sending quota exceeded. - gsmtp', 'quota'],
  ['rcpt', '550 5.7.1 Daily SMTP relay limit exceeded for customer', 'quota'],
  [
    'dot',
    '554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException; Failed to process',
    'quota',
  ],
  [
    'dot',
    '550 5.7.233 Your tenant exceeded its daily limit for sending email to external recipients',
    'quota',
  ],
  ['rcpt', '550 Domain example.com has exceeded the max emails per hour (200/200 (100%)) allowed', 'quota'],
  ['dot', '550 5.7.60 SMTP; Client does not have permissions to send as this sender', 'sender in "from"'],
  ['dot', '554 5.2.252 SendAsDenied; a@example.com not allowed to send as b@example.com', 'sender in "from"'],
  ['rcpt', '553 5.7.1 <billing@example.com>: Sender address rejected: not logged in', 'sender in "from"'],
  ['rcpt', '550 Sender verify failed', 'sender in "from"'],
  ['dot', '554 Message rejected: Email address is not verified.', 'sender in "from"'],
  ['dot', '550 The from address does not match a verified Sender Identity.', 'sender in "from"'],
  ['dot', "550 5.7.26 Unauthenticated email is not accepted due to domain's DMARC policy", 'DMARC check'],
  ['dot', '553 Relaying disallowed as billing@example.com', 'does not forward'],
  [
    'dot',
    "554 Access denied: User `arn:aws:iam::1:user/a' is not authorized to perform `ses:SendRawEmail'",
    'does not forward',
  ],
  ['dot', '554 Message rejected: Sending paused for this account.', 'stopped this account'],
  ['dot', '550 5.4.6 Unusual sending activity detected. Please try after sometime.', 'stopped this account'],
  ['rcpt', '554 5.7.1 Service unavailable; Client host [192.0.2.1] blocked using list.example', 'distrusts'],
])('a refusal at %s of "%s" blocks until it is mended', async (stage, reply, cause) => {
  const { relay, delivery } = await refusing(reply, [`${stage}@example.com`]);
  const { state, reason } = await delivery.run();
  expect([state, reason?.detail]).toEqual(['blocked', expect.stringContaining(cause)]);
  expect(reason?.detail).toContain(reply.slice(0, 30));
  relay.reply = undefined;
  delivery.skip(DAY);
  expect([(await delivery.run()).state, relay.taken.length]).toEqual(['delivered', 1]);
});

test.concurrent.each([
  ['rcpt', '550 5.1.1 <dmarc@example.com>: Recipient address rejected: User unknown'],
  ['rcpt', '550 5.4.1 Recipient address rejected: Access denied'],
  ['rcpt', '552 5.2.2 Quota exceeded (mailbox for user is full)'],
  ['rcpt', '550 5.2.1 The email account that you tried to reach is disabled.'],
  ['rcpt', '550 5.7.1 RESOLVER.RST.AuthRequired; authentication required'],
  ['rcpt', '550 Postfach nicht vorhanden'],
  ['dot', '552 5.3.4 Message size exceeds fixed limit'],
  ['dot', '552 5.7.0 This message was blocked because its content presents a potential security issue'],
  ['dot', '550 5.1.1 Empfaenger unbekannt'],
  ['dot', '554 5.7.1 Message content rejected as spam'],
])('a refusal at %s of "%s" fails', async (stage, reply) => {
  const { delivery } = await refusing(reply, [`${stage}@example.com`]);
  expect((await delivery.run()).state).toBe('failed');
});

test.concurrent.each([
  ['550 5.4.5 Daily user sending quota exceeded', {}],
  ['550 5.4.5 Daily user sending quota exceeded', { hidePIPELINING: true }],
  ['450 4.7.1 Sending rate limit exceeded', {}],
])(
  '"%s" for only some recipients holds the message back until all can have it (%j)',
  async (reply, server) => {
    const to = ['ana@example.com', 'rcpt@example.com'];
    const { relay, delivery } = await refusing(reply, to, server);
    expect([(await delivery.run()).state, relay.taken]).toEqual(['blocked', []]);
    relay.reply = undefined;
    delivery.skip(DAY);
    expect((await delivery.run()).receipt?.partial).toBeUndefined();
    expect(relay.taken).toEqual([to]);
  },
);

test('a quota is not hidden by an unknown mailbox that is refused after it', async () => {
  const { delivery } = await refusing('550 5.4.5 Daily quota exceeded', [
    'rcpt@example.com',
    '550@example.com',
  ]);
  expect((await delivery.run()).state).toBe('blocked');
});

test.concurrent.each([
  '554 5.7.1 Kontingent aufgebraucht',
  '550 Envoi interdit',
  '552 Requested action aborted',
])('"%s", in unknown words and about no recipient, blocks until it is mended', async (reply) => {
  for (const stage of ['MAIL', 'DATA', 'dot']) {
    const { rig, relay, delivery } = await refusing(reply, [`${stage}@example.com`]);
    // The stand-in has no hook for DATA, so both commands are answered on its connection.
    rig.server.onConnect = (_session, connected) => {
      for (const connection of relay.reply && stage !== 'dot' ? rig.server.connections : [])
        connection[`handler_${stage}`] = (_, done) => {
          connection.send(Number(reply.slice(0, 3)), reply.slice(4));
          done();
        };
      connected();
    };
    expect(await delivery.run()).toMatchObject({
      state: 'blocked',
      reason: { detail: expect.stringContaining(reply) },
    });
    relay.reply = undefined;
    delivery.skip(DAY);
    expect([(await delivery.run()).state, relay.taken.length]).toEqual(['delivered', 1]);
  }
});

describe('a recipient that is deferred while another is accepted', () => {
  const to = ['ana@example.com', 'rcpt@example.com'];
  const GREYLISTED = '450 4.2.0 Recipient address rejected: Greylisted';

  /** Under the default retries, every move that is due within this time. */
  async function waitOut(delivery: Rehearsal, ms: number) {
    await delivery.reconfigure({ retry: undefined });
    for (let left = ms; ; ) {
      const { view, plan } = await delivery.move();
      left -= plan.inMs ?? Infinity;
      if (left < 0) return view;
      expect(view.state).toBe('waiting');
      delivery.skip(plan.inMs!);
    }
  }

  test.concurrent('gets the mail after a greylisting of 20 minutes, and nobody gets two', async () => {
    const { relay, delivery } = await refusing(GREYLISTED, to);
    expect((await waitOut(delivery, 20 * MINUTE)).reason?.detail).toContain('waits for rcpt@example.com');
    relay.reply = undefined;
    const { state, receipt } = await waitOut(delivery, 10 * MINUTE);
    expect([state, receipt?.partial, relay.taken]).toEqual(['delivered', undefined, [to]]);
  });

  test.concurrent('for ever costs the others half an hour, and is named in the receipt', async () => {
    const { relay, delivery } = await refusing(GREYLISTED, to);
    expect((await waitOut(delivery, 36 * MINUTE)).receipt).toMatchObject({
      partial: true,
      details: { refused: [{ address: to[1], reply: GREYLISTED }] },
    });
    expect(relay.taken).toEqual([[to[0]]]);
  });

  test('is not waited for beyond the last try before a deadline', () => {
    const route: any = { retry: { attempts: 8, initialMs: 1000, maxMs: 5 * MINUTE } };
    const goes = (deadline) => mayLeaveOutDeferred(readLedger([]), { route, deadline, gate: 'open' }, 0);
    expect([undefined, 10 * MINUTE, MINUTE].map(goes)).toEqual([false, false, true]);
  });

  test('is no outage, which would hold up mails to others', async () => {
    const { delivery } = await refusing(GREYLISTED, to);
    await delivery.move();
    const [miss]: any = await delivery.journal();
    const breaker = new Breaker(systemClock);
    for (const workflowId of 'abcdefgh')
      breaker.observe(miss, { workflowId, subject: 'acme', retry: delivery.destination.retry, tries: 1 });
    expect([miss.type, breaker.outageFor('acme')]).toEqual(['miss', undefined]);
  });
});
