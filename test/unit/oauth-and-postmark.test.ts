import { Rehearsal, samplePdf } from '../../apps/testkit';
import { DAY, HOUR } from '../../protocol/duration';
import { MAILBOX_USER, oauthRig } from '../support/stand-ins/oauth';
import { postmarkRig, postmarkTime } from '../support/stand-ins/postmark';
import { useClosing } from '../support/stand-ins/serving';
import { smtpError, smtpRig } from '../support/stand-ins/smtp';
import { collect } from '../support/waiting';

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
    return { oauth, relay, settings, delivery: await Rehearsal.of({ ...relay, settings }) };
  }

  /** Opens the destination afresh on the same store, and returns how it signs in. */
  async function newWorker(delivery: Rehearsal) {
    await delivery.reconfigure({});
    const { checks } = delivery.destination.adapter;
    return () => checks!['sign-in']({ signal: AbortSignal.timeout(30_000) });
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

  test('the newest refresh token outlasts a restart, and workers that start together use it once', async () => {
    const { oauth, delivery } = await start({ refreshToken: 'first-refresh-token' });
    const signIn = await newWorker(delivery);
    await signIn();
    oauth.state.revoked.add(oauth.state.tokens[0]);
    const workers = [await newWorker(delivery), await newWorker(delivery), signIn];
    // Each first learns from the relay that the token is revoked.
    await Promise.allSettled(workers.map((each) => each()));
    await Promise.all(workers.map((each) => each()));
    expect([oauth.state.tokens.length, oauth.state.refusals]).toEqual([2, 0]);
    expect((await delivery.run()).state).toBe('delivered');

    const { store } = delivery as any;
    const stored = await Promise.all(
      (await collect<string>(store.list('sealed/'))).map((key) => store.get(key)),
    );
    expect(stored).toHaveLength(3);
    const text = Buffer.concat(stored).toString();
    const decoded = text.match(/[\w+/]{16,}/g)!.map((word) => Buffer.from(word, 'base64').toString());
    expect([text, ...decoded].join()).not.toMatch(/refresh|access-/);
  });

  test('a refresh token is not spent while the store is away, nor lost if it goes away just then', async () => {
    const { oauth, delivery } = await start({ refreshToken: 'first-refresh-token' });
    const signIn = await newWorker(delivery);
    const { store } = delivery as any;
    const put = store.putIfAbsent.bind(store);
    let isAway = () => true;
    store.putIfAbsent = (...write) => (isAway() ? Promise.reject(new Error('it is away')) : put(...write));
    await expect(signIn()).rejects.toThrow('it is away');
    expect(oauth.state.tokens).toEqual([]);
    let failures = 2;
    isAway = () => oauth.state.tokens.length > 0 && failures-- > 0;
    await signIn();
    await (await newWorker(delivery))();
    expect([failures < 0, oauth.state.tokens.length, oauth.state.refusals]).toEqual([true, 1, 0]);
  });

  test("a new refresh token in the config takes the stored one's place", async () => {
    const { oauth, settings, delivery } = await start({ refreshToken: 'first-refresh-token' });
    await (await newWorker(delivery))();
    oauth.state.refreshToken = 'after-a-new-consent';
    await delivery.reconfigure({ oauth: { ...settings.oauth, refreshToken: oauth.state.refreshToken } });
    expect([(await delivery.run()).state, oauth.state.tokens.length]).toEqual(['delivered', 2]);
  });
});

describe('postmark', () => {
  test.each([
    [422, 405, 'Not allowed to send', 'blocked'],
    [422, 400, 'Sender signature not found', 'blocked'],
    [422, 300, "Invalid 'From' address", 'blocked'],
    [422, 1236, 'Sending is not supported for this stream type', 'blocked'],
    [422, 9999, 'A code of next year', 'blocked'],
    [422, 300, "Error parsing 'ReplyTo': Illegal email address", 'blocked'],
    [422, 300, "Error parsing 'To': Illegal email address", 'failed'],
    [422, 411, 'Forbidden attachment type', 'failed'],
    [422, 406, 'Found inactive addresses: ana@example.com.', 'failed'],
    [503, 100, 'Maintenance', 'delivered'],
    [500, 0, 'Oops', 'outcome-unknown'],
  ])('after HTTP %i with the code %i, "%s", the step is %s', async (status, ErrorCode, Message, state) => {
    const rig = await closing(postmarkRig());
    rig.script.push([status, { ErrorCode, Message }]);
    expect((await (await Rehearsal.of(rig)).run()).state).toBe(state);
  });

  const toTwo = (rig) => Rehearsal.of({ ...rig, params: { to: ['ana@example.com', 'Bo@example.com'] } });
  const WITHOUT_BO = { partial: true, details: { refused: [{ address: 'Bo@example.com' }] } };

  test.each([
    [
      0,
      'Message OK, but will not deliver to these inactive addresses: bo@example.com. Inactive recipients have bounced.',
      WITHOUT_BO,
    ],
    [0, 'Message OK, but bo@example.com is suppressed', WITHOUT_BO],
    [406, 'Found inactive addresses: bo@example.com.', WITHOUT_BO],
    [
      0,
      'Message OK, but not for everyone',
      { partial: true, details: { reply: expect.stringContaining('everyone') } },
    ],
  ])('a success with the code %i and the words "%s" is partial', async (ErrorCode, Message, receipt) => {
    const rig = await closing(postmarkRig());
    rig.script.push([200, { ErrorCode, Message, MessageID: 'id-1' }]);
    expect((await (await toTwo(rig)).run()).receipt).toMatchObject(receipt);
  });

  test.each<[number, unknown]>([
    [200, '{"ErrorCode":0,"Message":"Message OK, b'],
    [422, { ErrorCode: 406, Message: 'Found inactive addresses: bo@example.com.' }],
  ])('HTTP %i with %j does not say who got the mail', async (...said) => {
    const rig = await closing(postmarkRig());
    rig.script.push(said);
    expect((await (await toTwo(rig)).run()).state).toBe('outcome-unknown');
  });

  test('a lost reply does not hide a recipient who was inactive before', async () => {
    const rig = await closing(postmarkRig());
    rig.suppressions.push(
      { EmailAddress: 'bo@example.com', CreatedAt: postmarkTime(Date.now() - DAY) },
      { EmailAddress: 'ana@example.com', CreatedAt: postmarkTime(Date.now() + HOUR) },
    );
    const lost = rig.loseReply();
    expect((await (await toTwo(rig)).run()).receipt).toMatchObject({ via: 'lookup', ...WITHOUT_BO });
    expect([lost(), rig.emails.length]).toEqual([true, 1]);
  });

  test('the test token, which sends nothing, is refused', async () => {
    const { settings, params } = await closing(postmarkRig());
    await expect(
      Rehearsal.of({ settings: { ...settings, serverToken: 'POSTMARK_API_TEST' }, params }),
    ).rejects.toThrow('serverToken: is the test token');
  });

  test.each([
    [7e6, 'delivered', ['claim', 'outcome']],
    [8e6, 'failed', ['miss', 'seal']],
  ])('a file of %i bytes ends %s, by its size once encoded', async (size, state, entries) => {
    const rig = await closing(postmarkRig());
    const delivery = await Rehearsal.of({ ...rig, bytes: Buffer.concat([samplePdf(), Buffer.alloc(size)]) });
    expect([(await delivery.run()).state, (await delivery.journal()).map(({ type }) => type)]).toEqual([
      state,
      entries,
    ]);
  });

  test('its list of bounces is read whole, beyond what one search gives, and then from where it was left', async () => {
    const rig = await closing(postmarkRig());
    const settings = { ...rig.settings, events: { secret: 'a-long-enough-password' } };
    const { mailbox } = (await Rehearsal.of({ ...rig, settings })).destination.adapter;
    const bounceAt = (ms, Tag) => ({
      Type: 'HardBounce',
      Tag,
      Email: 'bo@example.com',
      BouncedAt: postmarkTime(ms),
    });
    const start = Date.now() - DAY;
    for (let index = 0; index < 10_050; index++)
      rig.bounces.unshift(bounceAt(start + index * 1000, `key-${index}`));
    const keysIn = (pages) =>
      new Set(pages.flatMap(({ reports }) => reports.map(({ effectKey }) => effectKey)));
    const pages = await collect(mailbox!.read(undefined, new Date(start - DAY)));
    expect(keysIn(pages).size).toBe(10_050);
    rig.bounces.unshift(bounceAt(Date.now() - HOUR, 'listed-late'), {
      ...bounceAt(Date.now(), 'away'),
      Type: 'AutoResponder',
    });
    expect([...keysIn(await collect(mailbox!.read(pages.at(-1)!.place, new Date(0))))]).toEqual([
      'listed-late',
    ]);
  });
});
