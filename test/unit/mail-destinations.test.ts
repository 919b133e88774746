import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { Rehearsal, samplePdf } from '../../apps/testkit';
import { Trial } from '../../destinations/trial';
import { loopbackCertificate } from '../support/stand-ins/certificate';
import { resendError, resendRig } from '../support/stand-ins/resend';
import { useClosing } from '../support/stand-ins/serving';
import { SMTP_CUTS, SMTP_PASSWORD, smtpError, smtpRig } from '../support/stand-ins/smtp';

const closing = useClosing();
const certificate = loopbackCertificate();

async function relay({ server = {}, settings = {}, params = {}, ...more }: any = {}) {
  const rig = await closing(smtpRig(server));
  const stated = typeof settings === 'function' ? settings(rig.settings) : settings;
  const delivery = await Rehearsal.of({
    settings: { ...rig.settings, ...stated },
    params: { ...rig.params, ...params },
    ...more,
  });
  return { ...rig, delivery };
}

describe('an e-mail by SMTP', () => {
  test('carries all that was asked for, and names its key in the Message-ID', async () => {
    const params = {
      to: ['Müller, Ana <ana@example.com>', '"Bo \\"B\\" <b@c>" <bo@bücher.example>'],
      cc: 'cy@example.com',
      bcc: ['hidden@example.com', ''],
      replyTo: 'help@example.com',
      subject: 'Faktura nr 7 – zapłać',
      text: 'Dzień dobry.\n.\n..\nEnd',
      html: '<p>Dzień dobry.</p>',
    };
    const { delivery, messages } = await relay({ params });
    const { receipt, effectKey } = await delivery.run();
    const [message] = messages;
    expect(message).toMatchObject({
      from: { name: 'Billing', address: 'billing@example.com' },
      to: [{ name: 'Müller, Ana' }, { name: 'Bo "B" <b@c>' }],
      cc: [{ address: 'cy@example.com' }],
      replyTo: [{ address: 'help@example.com' }],
      subject: params.subject,
      messageId: `<${effectKey}@example.com>`,
    });
    expect([message.text.trim(), message.html.trim()]).toEqual([params.text, params.html]);
    expect(message.recipients).toHaveLength(4);
    expect(message.raw).not.toContain('hidden@');
    expect(receipt).toMatchObject({
      reference: message.messageId,
      details: {
        accepted: ['ana@example.com', 'bo@xn--bcher-kva.example', 'cy@example.com', 'hidden@example.com'],
        refused: [],
        reply: '250 Queued as Q1',
      },
    });
  });

  test.each(['=?utf-8?Q?Paid=0D=0ABcc:_x@example.com?=', 'x'.repeat(900), 'ż'.repeat(900)])(
    'keeps subject %# as text, in lines that a relay takes',
    async (subject) => {
      const { delivery, messages } = await relay({
        params: { subject, to: `${'=?utf-8?Q?Bo?='} <ana@example.com>` },
      });
      await delivery.run();
      expect(messages[0].subject).toBe(subject);
      expect(messages[0].recipients).toEqual(['ana@example.com']);
      expect(messages[0].raw).not.toMatch(/.{999}/);
    },
  );

  test('is dated when it is sent, and is otherwise the same on every attempt', async () => {
    const { delivery, messages, params } = await relay();
    const trial = new Trial(delivery.destination, params);
    const request = { ...trial.request(samplePdf()), recordedAt: '2026-01-02T03:04:05.000Z' };
    const startedAt = Date.now();
    await trial.send(request);
    await trial.send(request);
    const [first, second] = messages.map(({ raw }) => raw.replace(/^Date: .*/m, ''));
    expect(second).toBe(first);
    expect(Date.parse(messages[0].date)).toBeGreaterThan(startedAt - 1000);
    expect(Date.parse(messages[0].date)).toBeLessThanOrEqual(Date.now());
  });

  test('can have its password tried with nothing sent', async () => {
    const { delivery, messages } = await relay({ settings: { password: 'not-the-password' } });
    const signIn = delivery.destination.adapter.checks!['sign-in'];
    await expect(signIn({ signal: AbortSignal.timeout(10_000) })).rejects.toThrow('535');
    expect(messages).toEqual([]);
  });

  test('makes one copy for an address in both To and Bcc', async () => {
    const { delivery, proxy } = await relay({ params: { to: 'ana@example.com', bcc: 'Ana@EXAMPLE.com' } });
    let said = '';
    proxy.cutOnce(({ from, text }) => {
      if (from === 'client') said += text;
      return undefined;
    });
    expect((await delivery.run()).state).toBe('delivered');
    expect(said.match(/^RCPT .*/gm)).toEqual(['RCPT TO:<ana@example.com>']);
  });

  test('with recipients answered 250, 550 and 450 for ever, reaches the first once and names the others', async () => {
    const { delivery, messages } = await relay({
      params: { to: ['ana@example.com', '550@example.com', '450@example.com'] },
    });
    expect(await delivery.run()).toMatchObject({
      reason: { code: 'partial' },
      receipt: {
        partial: true,
        details: {
          accepted: ['ana@example.com'],
          refused: [
            { address: '550@example.com', reply: '550 Not this mailbox' },
            { address: '450@example.com', reply: '450 Not this mailbox' },
          ],
        },
      },
    });
    expect(messages.map(({ recipients }) => recipients)).toEqual([['ana@example.com']]);
  });
});

describe('a cut in an SMTP session', () => {
  test.each(SMTP_CUTS)('%s leaves one copy', async (_, rule, state, padding) => {
    const bytes = Buffer.concat([samplePdf(), randomBytes(padding)]);
    const { delivery, proxy, messages } = await relay({ bytes });
    const fired = proxy.cutOnce(rule);
    expect((await delivery.run()).state).toBe(state);
    expect([fired(), messages.length]).toEqual([true, 1]);
  });

  test('while the claim is written is known to have sent nothing', async () => {
    const { delivery, goDown, messages, params } = await relay();
    const trial = new Trial(delivery.destination, params);
    const outcome = await trial.send(trial.request(samplePdf()), async () => {
      await goDown();
      await new Promise(() => {});
    });
    expect(outcome).toMatchObject({ status: 'no-effect', kind: 'transient' });
    expect(messages).toEqual([]);
  });
});

describe("a relay's answer", () => {
  const afterBody = (code: number) => ({
    onData: (stream, _, done) => buffer(stream).then(() => done(smtpError(code, 'No'))),
  });
  test.each<[string, object, string, string]>([
    ['of 550 to every recipient', { params: { to: '550@example.com' } }, 'failed', 'refused'],
    [
      'of 450 to one and 550 to the other',
      { params: { to: ['450@example.com', '550@example.com'] } },
      'blocked',
      'unavailable',
    ],
    ['of 554 to the message, with no cause', { server: afterBody(554) }, 'blocked', 'credentials'],
    ['of 451 to the message', { server: afterBody(451) }, 'blocked', 'unavailable'],
    ['of 421 after the dot', { server: afterBody(421) }, 'outcome-unknown', 'no-contract'],
    ['that the message is too large', { server: { size: 100 } }, 'failed', 'refused'],
    [
      'that it wants a login',
      { settings: { user: undefined, password: undefined } },
      'blocked',
      'credentials',
    ],
    [
      'that the sender is not ours',
      { server: { onMailFrom: (_a, _s, done) => done(smtpError(553, 'Not yours')) } },
      'blocked',
      'credentials',
    ],
    [
      'that it does not relay for us',
      { server: { onRcptTo: (_a, _s, done) => done(smtpError(554, 'Relay access denied')) } },
      'blocked',
      'credentials',
    ],
    [
      'of 554 as its greeting',
      { server: { onConnect: (_s, done) => done(smtpError(554, 'Go away')) } },
      'blocked',
      'unavailable',
    ],
    [
      'that never comes',
      {
        server: { onData: (stream) => stream.resume() },
        settings: { timeout: '1s', retry: { attempts: 50 } },
      },
      'outcome-unknown',
      'no-contract',
    ],
  ])('%s', async (_, options, state, code) => {
    expect(await (await relay(options)).delivery.run()).toMatchObject({ state, reason: { code } });
  });

  test('is waited for ten minutes by default', async () => {
    expect((await relay()).delivery.destination.timeoutMs).toBe(600_000);
  });
});

describe('TLS for SMTP', () => {
  const starttls = { ...certificate, disabledCommands: [] };
  const smtps =
    (more: object) =>
    ({ url }) => ({ url: url.replace('smtp:', 'smtps:'), ...more });

  test.each<[string, object, unknown]>([
    ['STARTTLS with a trusted certificate', starttls, { tls: 'required', ca: certificate.cert }],
    ['TLS from the first byte', { ...certificate, secure: true }, smtps({ ca: certificate.cert })],
    ['STARTTLS that a relay on loopback offers', starttls, {}],
  ])('%s protects the login and the message', async (_, server, settings) => {
    const { delivery, logins, messages } = await relay({ server, settings });
    expect((await delivery.run()).state).toBe('delivered');
    expect([logins, messages[0].secure]).toEqual([[{ secure: true }], true]);
  });

  test.each<[string, object, unknown]>([
    ['offers no STARTTLS', {}, { tls: 'required' }],
    ['shows an untrusted certificate after STARTTLS', starttls, { tls: 'required' }],
    ['shows an untrusted certificate at once', { ...certificate, secure: true }, smtps({})],
  ])('a relay that %s gets no password and no message', async (_, server, settings) => {
    const { delivery, logins, messages } = await relay({ server, settings });
    expect(await delivery.run()).toMatchObject({
      state: 'blocked',
      reason: { detail: expect.stringMatching(/TLS|certificate/) },
    });
    expect([logins, messages]).toEqual([[], []]);
  });

  test('a login in the URL is used, and kept out of the journal', async () => {
    const settings = ({ url }) => ({
      url: url.replace('//', `//billing:${encodeURIComponent(SMTP_PASSWORD)}@`),
      user: undefined,
      password: undefined,
    });
    const { delivery } = await relay({ settings });
    expect((await delivery.run()).state).toBe('delivered');
    expect(JSON.stringify(await delivery.journal())).not.toContain('horse');
  });
});

describe('an e-mail by Resend', () => {
  test('is spelled as its API asks', async () => {
    const rig = await closing(resendRig());
    const params = {
      to: 'Müller, Ana <ana@example.com>',
      bcc: ['ana@example.com', 'bo@example.com'],
      html: '<p>Hi</p>',
    };
    const delivery = await Rehearsal.of({
      settings: { ...rig.settings, replyTo: 'help@example.com' },
      params,
      filename: 'A 1.pdf',
    });
    const { receipt, effectKey } = await delivery.run();
    expect(rig.emails).toEqual([
      {
        id: receipt?.reference,
        from: 'billing@example.com',
        to: ['"Müller, Ana" <ana@example.com>'],
        bcc: ['bo@example.com'],
        reply_to: ['help@example.com'],
        subject: 'A 1.pdf',
        html: '<p>Hi</p>',
        attachments: [
          {
            filename: 'A 1.pdf',
            content_type: 'application/pdf',
            content: Buffer.from(delivery.bytes).toString('base64'),
          },
        ],
      },
    ]);
    expect(rig.requests[0].headers['idempotency-key']).toBe(effectKey);
  });

  test('is sent at two a second unless the config says otherwise', async () => {
    const delivery = await Rehearsal.of(await closing(resendRig()));
    expect(delivery.destination.ratePerSecond).toBe(2);
    await delivery.reconfigure({ rate: 10 });
    expect(delivery.destination.ratePerSecond).toBe(10);
  });

  test.each<[number, string, string, string?]>([
    [409, 'concurrent_idempotent_requests', 'unknown'],
    [409, 'invalid_idempotent_request', 'unknown'],
    [500, 'application_error', 'unknown'],
    [429, 'rate_limit_exceeded', 'transient'],
    [429, 'daily_quota_exceeded', 'credentials'],
    [422, 'invalid_from_address', 'credentials'],
    [422, 'invalid_region', 'credentials'],
    [422, 'a_name_of_next_year', 'credentials'],
    [451, 'security_error', 'credentials'],
    [404, 'not_found', 'credentials'],
    [422, 'validation_error', 'credentials', 'Invalid `from` field. It holds non-ASCII characters.'],
    [422, 'validation_error', 'refused', 'Invalid `to` field.'],
    [422, 'invalid_attachment', 'refused'],
    [400, 'validation_error', 'refused'],
    [400, 'validation_error', 'credentials', 'API key is invalid'],
    [403, 'validation_error', 'credentials', 'The domain is not verified'],
  ])('takes %i %s for %s', async (...[status, name, meaning, message]) => {
    const rig = await closing(resendRig());
    rig.script.push(resendError(status, name, message));
    const trial = new Trial((await Rehearsal.of(rig)).destination, rig.params);
    const outcome: any = await trial.send(trial.request(samplePdf()));
    expect(outcome.kind ?? outcome.status).toBe(meaning);
  });
});
