import { commandDigest, parseCommand } from '../../protocol/command';
import { DAY } from '../../protocol/duration';
import { problemsOf } from '../../protocol/problems';
import { deliverySummary, stepSummary } from '../../protocol/words/summary';
import { acceptRestore } from '../../store/accept-restore';
import { controlBatch, readBatchLog } from '../../store/batch-log';
import { ANA, ARCHIVE, BO, CY, fallbackRig, GONE, mail, post, REFUSED } from '../support/fallback-rig';
import { collect } from '../support/waiting';

let rig: ReturnType<typeof fallbackRig>;
beforeEach(() => {
  rig = fallbackRig();
});

describe('a command', () => {
  const command = (deliveries) => ({
    subject: 's',
    key: 'k',
    document: { template: 'letter', data: {} },
    deliveries,
  });

  // biome-ignore format: a table
  test.each([
    [[mail(), post({ fallbackFor: 'fax' })], 'deliveries[1].fallbackFor', 'is not a delivery of this command'],
    [[post({ fallbackFor: 'post' })], 'deliveries[0].fallbackFor', 'this same delivery'],
    [[{ ...mail(), fallbackFor: 'post' }, post()], 'deliveries', '"fallbackFor" makes a cycle among mail, post'],
    [[mail(), post({ after: ['archive'] }), { ...ARCHIVE, after: ['mail'] }], 'deliveries', 'cycle among post, archive'],
    [[mail(), post(), post({ id: 'fax' })], 'deliveries[2].fallbackFor', 'already has the fallback "post"'],
    [[mail(), post({ after: ['mail'] })], 'deliveries[1].after', 'goes only if that does not'],
    [[mail(), post(), { ...ARCHIVE, after: ['post'] }], 'deliveries[2].after', 'name "mail"'],
    [[{ ...mail(), fallbackWithin: '1d' }], 'deliveries[0].fallbackWithin', 'no use without'],
    [[mail(), post({ fallbackWithin: '7' })], 'deliveries[1].fallbackWithin', 'with its unit'],
    [[mail(), post({ fallbackWithin: '0s' })], 'deliveries[1].fallbackWithin', 'longer than zero'],
  ])('is refused: %j', (deliveries, field, words) => {
    expect(problemsOf(() => parseCommand(command(deliveries)))).toEqual([{ field, message: expect.stringContaining(words) }]);
  });

  test('is the same however its window is spelt, and another with another window', () => {
    const digests = [undefined, '7d', '168h', '6d'].map((fallbackWithin) =>
      commandDigest(parseCommand(command([mail(), post({ fallbackWithin })]))),
    );
    expect(digests.map((digest) => digest === digests[0])).toEqual([true, true, true, false]);
  });
});

const partial = (address) => ({
  status: 'accepted',
  partial: true,
  details: { refused: [{ address, reply: GONE }] },
});

// biome-ignore format: a table
test.each([
  ['silence', {}, [], 'delivered: delivered standby'],
  ['a refusal', { answer: 'refuse' }, [], 'delivered: failed delivered'],
  ['a lost reply', { answer: 'lose' }, [], 'needs-review: outcome-unknown standby → review'],
  ['a lost reply, and a bounce', { answer: 'lose' }, [{}], 'delivered: bounced delivered'],
  ['a delay', {}, [{ status: 'deferred' }], 'delivered: delivered standby'],
  ['a bounce for all of to', { to: [ANA, BO] }, [{ recipient: BO }, { recipient: 'Ana@Example.com' }], 'delivered: bounced delivered'],
  ['a bounce for some of to', { to: [ANA, BO] }, [{ recipient: BO }], 'partly-delivered: delivered standby → send-again'],
  ['a bounce for cc', { cc: BO }, [{ recipient: BO }], 'partly-delivered: delivered standby → send-again'],
  ['a bounce for to, and not for cc', { cc: BO }, [{ recipient: ANA }], 'delivered: delivered delivered'],
  ['a refusal of to, and not of cc', { cc: BO, answer: partial(ANA) }, [], 'delivered: delivered delivered'],
  ['a refusal of one, and a bounce for the other', { to: [ANA, BO], answer: partial(ANA) }, [{ recipient: BO }], 'delivered: bounced delivered'],
  ['a bounce for nobody, of two', { cc: BO }, [{}], 'partly-delivered: delivered standby → check-bounce'],
  ['a bounce for a member of a list', {}, [{ recipient: CY }], 'partly-delivered: delivered standby → check-bounce'],
  ['an unconfirmed bounce', {}, [{ unsigned: {} }], 'delivered: delivered standby → check-bounce'],
  ['a bounce for someone who complained', {}, [{ status: 'complained', recipient: ANA }, { recipient: ANA }], 'bounced: bounced standby → send-again'],
])('after %s', async (_, params, reports, expected) => {
  const delivery = await rig.start([mail(params), post()]);
  for (const report of reports) await delivery.report('mail', report);
  await delivery.work();
  expect(await delivery.says()).toBe(expected);
  expect(rig.sent).toEqual(expected.includes('standby') ? ['mail'] : ['mail', 'post']);
});

test('fallbacks take turns, a step after them waits for the one that arrives, and the words say which', async () => {
  const delivery = await rig.start([
    { ...ARCHIVE, after: ['peppol'] },
    post(),
    { ...mail({ answer: 'refuse' }), fallbackFor: 'peppol' },
    { destination: 'peppol', ...REFUSED },
  ]);
  expect(rig.sent).toEqual(['peppol', 'mail', 'post', 'archive']);
  expect(await delivery.says()).toBe('delivered: delivered delivered failed failed');
  const status = await delivery.status();
  expect([deliverySummary(status).text, stepSummary(status.steps[2]).text]).toEqual([
    'It went by post, because mail failed.',
    'Nothing arrived. It is the fallback, used because peppol failed.',
  ]);
});

test('when every way fails, what comes after is skipped, and one correction mends all', async () => {
  const delivery = await rig.start([
    mail({ answer: 'refuse' }),
    post(REFUSED),
    { ...ARCHIVE, after: ['mail'] },
  ]);
  expect(await delivery.says()).toBe('failed: failed failed skipped → correct');
  const correction = await rig.start([mail(), post(), ARCHIVE], { corrects: delivery.workflowId });
  expect(await delivery.says([{ status: await correction.status(), isCorrection: true }])).toBe(
    'failed: failed failed skipped',
  );
});

test('a bounce counts until fallbackWithin after the send, however late that was', async () => {
  const notBefore = new Date(Date.now() + 30 * DAY).toISOString();
  const [timely, late] = [
    await rig.start([mail(), post()], { notBefore }),
    await rig.start([mail(), post({ fallbackWithin: '5d' })], { notBefore }),
  ];
  rig.skippedMs = 30 * DAY + 1;
  await Promise.all([timely.work(), late.work()]);
  rig.skippedMs += 6 * DAY;
  expect(await (await timely.bounce()).says()).toBe('delivered: bounced delivered');
  expect(await (await late.bounce()).says()).toBe('bounced: bounced skipped → send-again');
  expect((await late.status()).steps[1].reasonCode).toBe('fallback-expired');
  // Its time on standby is no delay of its destination's.
  expect((await timely.status()).steps[1].heldMs).toBeGreaterThan(35 * DAY);
});

test('a deadline leaves a delivered delivery alone, and stops its fallback', async () => {
  const delivery = await rig.start([mail(), post()], { deadline: new Date(Date.now() + DAY).toISOString() });
  rig.skippedMs = 2 * DAY;
  expect(await delivery.says()).toBe('delivered: delivered standby');
  expect(await (await delivery.bounce()).says()).toBe('bounced: bounced failed → send-again');
  expect(rig.sent).toEqual(['mail']);
});

test("a batch's pause holds a fallback back, and its cancellation ends it, only once its turn has come", async () => {
  const delivery = await rig.start([mail(), post()], { metadata: { batch: 'run' } });
  const steer = async (action) =>
    controlBatch(
      await readBatchLog(rig.store, { subject: 's', name: 'run' }),
      { action, key: action, author: 'Ben' },
      action,
      Date.now() + 1,
    );
  await steer('pause');
  expect(await delivery.says()).toBe('delivered: delivered standby');
  expect((await (await delivery.bounce()).status()).steps[1]).toMatchObject({
    state: 'waiting',
    hold: 'paused',
  });
  await steer('cancel');
  expect(await (await delivery.work()).says()).toBe('bounced: bounced cancelled → send-again');
  expect(rig.sent).toEqual(['mail']);
});

test('a fallback asks for approval only in its turn, and not again if the whole delivery has it', async () => {
  const own = await rig.start([mail(), post({ destination: 'checked' })]);
  expect((await own.status()).steps[1].hold).toBeUndefined();
  expect((await (await own.bounce()).status()).steps[1].hold).toBe('approval');
  expect([await own.says(), rig.sent]).toEqual(['delivering: bounced waiting', ['mail']]);
  await own.act('approve');
  expect(await (await own.work()).says()).toBe('delivered: bounced delivered');

  const whole = await rig.start([mail(), post()], { approval: true });
  await whole.act('approve');
  await whole.work();
  expect(await (await whole.bounce()).says()).toBe('delivered: bounced delivered');
});

// biome-ignore format: a table
test.each([
  ['cancel', undefined, 'partly-delivered: bounced cancelled delivered → send-again'],
  ['cancel', 'post', 'partly-delivered: bounced cancelled delivered → send-again'],
  ['withdraw', 'archive', 'withdrawn: bounced skipped withdrawn → send-again'],
])('after "%s" of %s, a bounce releases nothing', async (action, step, expected) => {
  const delivery = await rig.start([mail(), post(), ARCHIVE]);
  await delivery.act(action, step);
  await delivery.bounce();
  expect([await delivery.says(), rig.sent]).toEqual([expected, ['mail', 'archive']]);
});

test('a step that was cancelled while in doubt has no fallback, even if it bounces', async () => {
  const delivery = await rig.start([mail({ answer: 'lose' }), post()]);
  await delivery.act('cancel', 'mail');
  expect([await (await delivery.bounce()).says(), rig.sent]).toEqual([
    'bounced: bounced skipped → send-again',
    ['mail'],
  ]);
});

// biome-ignore format: a table
test.each([
  ['another document', [mail()], 'new', 'skipped'],
  ['another document, only to the archive', [ARCHIVE], 'new', 'skipped'],
  ['the same document, by mail', [mail({ to: BO })], '', 'skipped'],
  ['the same document, another way', [{ destination: 'fax' }], '', 'skipped'],
  ['the same document, only to the archive', [ARCHIVE], '', 'delivered'],
])('after a correction with %s', async (_, deliveries, text, state) => {
  const delivery = await rig.start([mail(), post(), { ...ARCHIVE, ...REFUSED }]);
  await rig.start(deliveries, { corrects: delivery.workflowId, text });
  expect((await (await delivery.bounce()).status()).steps[1].state).toBe(state);
  expect(rig.sent.includes('post')).toBe(state === 'delivered');
});

test('a correction that a restored store has lost still stops the fallback', async () => {
  const delivery = await rig.start([mail(), post()]);
  const listKeys = () => collect<string>(rig.store.list(''));
  const backup = await listKeys();
  const correction = await rig.start([mail({ to: BO })], { corrects: delivery.workflowId, text: 'new' });
  const { command, snapshot } = await correction.load();
  for (const key of await listKeys()) if (!backup.includes(key)) await rig.store.delete(key);
  const runs: any = {
    deliveries: async () =>
      new Map([[correction.workflowId, [{ snapshot: { ...snapshot, storeId: 'store' } }]]]),
    batches: async () => [],
    argument: async () => command,
    refresh() {},
  };
  const registry = { latest: async () => ({ key: 'checkpoints/lost', replace: async () => true }) };
  expect(await acceptRestore(rig.store, registry, runs, rig.deps.clock)).toMatchObject({ deliveries: 1 });
  expect([await (await delivery.bounce()).says(), rig.sent]).toEqual([
    'bounced: bounced skipped → send-again',
    ['mail', 'mail'],
  ]);
});

describe('a reviewer', () => {
  const inReview = () => rig.start([mail({ answer: 'lose' }), post()]);

  test('who waives a step releases its fallback only by saying so', async () => {
    const [skipped, run] = [await inReview(), await inReview()];
    await skipped.act('waive', 'mail');
    await run.act('waive', 'mail', { dependants: 'run' });
    expect(await (await skipped.work()).says()).toBe('unresolved: waived skipped');
    expect(await (await run.work()).says()).toBe('delivered: waived delivered');
    expect(deliverySummary(await run.status()).kind).toBe('possibly-duplicated');

    await run.report('mail', { status: 'delivered' });
    expect(await run.says()).toBe('duplicated: delivered delivered → remove-copy');
    await run.act('dismiss', 'post');
    expect(await run.says()).toBe('duplicated: delivered delivered');
  });

  test('is overtaken by a receipt that is stored just before the claim of the fallback', async () => {
    const delivery = await inReview();
    await delivery.act('waive', 'mail', { dependants: 'run' });
    const put = rig.store.putIfAbsent.bind(rig.store);
    jest.spyOn(rig.store, 'putIfAbsent').mockImplementation(async (key, bytes) => {
      if (/post-.*send\.0+\.json/.test(key)) await delivery.report('mail', { status: 'accepted' });
      return put(key, bytes);
    });
    await delivery.work();
    expect([await delivery.says(), rig.sent]).toEqual(['delivered: delivered standby', ['mail']]);
    expect((await delivery.status()).steps[1].attempts).toBe(1);
    rig.skippedMs = 1000;
    expect(await (await delivery.bounce()).says()).toBe('delivered: bounced delivered');
  });

  test('who saw one of two sends does not make a success of its bounce, nor release the fallback', async () => {
    const delivery = await rig.start([mail({ answer: 'lose' }), post()]);
    await delivery.act('authorize-duplicate', 'mail');
    const { artifact, steps } = await (await delivery.work()).status();
    const seen = {
      artifactDigest: artifact?.digest,
      stepRevision: steps[0].revision,
      evidence: 'Log',
      reason: 'Time',
    };
    await delivery.act('attach-receipt', 'mail', seen);
    expect(await (await delivery.bounce()).says()).toBe('bounced: bounced standby → send-again');
    expect([(await delivery.status()).steps[0].keysInDoubt?.length, rig.sent]).toEqual([1, ['mail', 'mail']]);
  });

  test('who has it sent again leaves the fallback standing by until both sends have bounced', async () => {
    const delivery = await inReview();
    await delivery.act('authorize-duplicate', 'mail');
    await delivery.work();
    await delivery.report('mail', {}, 2);
    await delivery.work();
    expect(rig.sent).toEqual(['mail', 'mail']);
    await delivery.bounce();
    expect(rig.sent).toEqual(['mail', 'mail', 'post']);
  });
});
