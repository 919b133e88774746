import { Rehearsal } from '../../testing';
import { MAILBOX_USER, oauthRig } from '../support/stand-ins/oauth';
import { postmarkRig } from '../support/stand-ins/postmark';
import { useClosing } from '../support/stand-ins/serving';
import { smtpError, smtpRig } from '../support/stand-ins/smtp';

const closing = useClosing();

describe('OAuth', () => {
  async function start(more: object = {}) {
    const oauth = await closing(oauthRig());
    const relay = await closing(
      smtpRig({
        authMethods: ['XOAUTH2'],
        onAuth: ({ username, accessToken }, _, done) =>
          oauth.isGood(accessToken)
            ? done(null, { user: username })
            : done(smtpError(535, `Bad token ${accessToken}`)),
      }),
    );
    const settings = {
      ...relay.settings,
      user: MAILBOX_USER,
      password: undefined,
      oauth: { ...oauth.settings, ...more },
    };
    return { oauth, relay, delivery: await Rehearsal.of({ ...relay, settings }) };
  }

  test.each([
    ['the server is down', {}, 'HTTP 503'],
    ['the secret is wrong', { clientSecret: 'an-old-secret' }, 'invalid_grant: Not [secret]'],
    ['the refresh token is wrong', { refreshToken: 'an-old-token' }, 'invalid_grant: Not [secret]'],
  ])('a step is blocked when %s', async (_, more, words) => {
    const { oauth, relay, delivery } = await start(more);
    oauth.state.isDown = words.includes('503');
    expect(await delivery.run()).toMatchObject({
      state: 'blocked',
      reason: { detail: expect.stringContaining(words) },
    });
    expect(relay.messages).toEqual([]);
  });

  test('a revoked token is replaced through the newest refresh token, and is in no record', async () => {
    const { oauth, relay, delivery } = await start({ refreshToken: 'first-refresh-token' });
    const { checks } = delivery.destination.adapter;
    for (const _ of [1, 2]) await checks!['sign-in']({ signal: AbortSignal.timeout(30_000) });
    expect(oauth.state.tokens).toHaveLength(1);
    oauth.state.revoked.add(oauth.state.tokens[0]);
    const view = await delivery.run();
    expect(view).toMatchObject({
      state: 'blocked',
      reason: { detail: expect.stringContaining('Bad token [secret]') },
    });
    delivery.skip(1000);
    expect((await delivery.run()).state).toBe('delivered');
    expect([oauth.state.tokens.length, relay.messages.length]).toEqual([2, 1]);
  });
});

describe('postmark', () => {
  test.each([
    [422, 405, 'Not allowed to send', 'blocked'],
    [422, 400, 'Sender signature not found', 'blocked'],
    [422, 300, "Invalid 'From' address", 'blocked'],
    [422, 406, 'Found inactive addresses: ana@example.com.', 'failed'],
    [503, 100, 'Maintenance', 'delivered'],
    [500, 0, 'Oops', 'outcome-unknown'],
  ])('after HTTP %i with the code %i, "%s", the step is %s', async (status, ErrorCode, Message, state) => {
    const rig = await closing(postmarkRig());
    rig.script.push([status, { ErrorCode, Message }]);
    expect((await (await Rehearsal.of(rig)).run()).state).toBe(state);
  });

  test('a recipient that it no longer sends to is named in the receipt', async () => {
    const rig = await closing(postmarkRig());
    const Message =
      'Message OK, but will not deliver to these inactive addresses: bo@example.com. Inactive recipients have bounced.';
    rig.script.push([200, { ErrorCode: 0, Message, MessageID: 'id-1' }]);
    expect((await (await Rehearsal.of(rig)).run()).receipt).toMatchObject({
      partial: true,
      details: { refused: [{ address: 'bo@example.com' }] },
    });
  });
});
