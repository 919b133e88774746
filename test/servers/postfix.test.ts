import pMap from 'p-map';
import { formatToken } from '../../destinations/mailbox/token';
import { readReportKey } from '../../store/report-keys';
import { deliveryReport } from '../support/mailed-reports';
import { answersDot } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';
import { contracts, createWorld, statesOf, type World } from '../support/world';
import { postfixRig } from './postfix';

let rig: Awaited<ReturnType<typeof postfixRig>>;
let world: World;
beforeEach(async () => {
  rig = await postfixRig();
});
afterEach(async () => {
  await world.temporal.schedule
    .getHandle(`${world.env.Z29C_TASK_QUEUE}-mailbox-mail`)
    .delete()
    .catch(() => {});
  await world.close();
  await rig.close();
});

async function configure(mailbox: object = {}, more: object = {}) {
  world = await createWorld((config) => {
    config.destinations = {
      mail: { ...rig.settings, mailbox: { ...rig.settings.mailbox, ...mailbox }, ...more },
    };
  });
}
const mailTo = (to) => world.command([{ destination: 'mail', params: { to } }]);
const append = (folder, text) =>
  rig.inMailbox((client) => client.append(folder, text.replaceAll('\n', '\r\n')));

/** The relay takes the mail, says nothing of it, and its reply is lost. */
async function inReview() {
  const lost = rig.proxy.loseReply(answersDot);
  const { workflowId, steps } = await world.deliver(mailTo('ana@example.com'));
  expect([lost(), steps[0].state]).toEqual([true, 'outcome-unknown']);
  const { effectKey } = steps[0];
  const { secret } = (await readReportKey(world.store, effectKey))!;
  const report = (returned = secret) =>
    deliveryReport(
      `Message-ID: <${effectKey}@example.com>\nX-Z29C-Token: ${formatToken(effectKey, returned)}\n`,
      { 'ana@example.com': 'failed' },
    );
  return { workflowId, effectKey, report };
}
const SILENT = { successReports: false, wait: '0s' };
const SETTLED_AT_ONCE = { contract: { lookup: { settle: '0s' } } };

test('of 200 mails whose replies are all cut, each arrives once and none needs a person', async () => {
  await configure();
  await world.startWorker();
  const addresses = Array.from({ length: 210 }, (_, index) =>
    index < 200 ? 'ana@example.com' : `gone-${index}@example.com`,
  );
  const cuts = addresses.map(() => rig.proxy.loseReply(answersDot));
  const workflowIds = await pMap(addresses, (to) => world.submit(mailTo(to)), { concurrency: 8 });
  const statuses = await pMap(
    workflowIds,
    (workflowId) => world.wait(workflowId, ({ state }) => state === 'delivered' || state === 'bounced'),
    {
      concurrency: 4,
    },
  );

  expect(cuts.filter((fired) => fired())).toHaveLength(210);
  const arrived = rig.mailsOf('ana').map((mail) => /^Message-ID: <(\w+)@/im.exec(mail)![1]);
  expect(arrived.sort()).toEqual(
    statuses
      .slice(0, 200)
      .map(({ steps }) => steps[0].effectKey)
      .sort(),
  );
  for (const [index, { workflowId, steps }] of statuses.entries()) {
    const status = index < 200 ? 'delivered' : 'bounced';
    expect(steps[0]).toMatchObject({
      state: status,
      attempts: 1,
      resolvedBy: 'report',
      reports: [{ status, recipient: addresses[index] }],
    });
    expect((await world.journal(workflowId, 'mail')).map(({ type }) => type)).not.toContain('review');
  }
  expect((await world.cli('status', workflowIds[200])).stdout).toContain(
    'gone-200@example.com: The mailbox does not exist.',
  );
  const flags = await rig.inMailbox(async (client) => {
    await client.mailboxOpen('INBOX', { readOnly: true });
    return (await client.fetchAll('1:*', { flags: true })).map((mail) => [...mail.flags!].join());
  });
  expect(flags).toEqual(Array(210).fill('\\Recent'));
  expect(rig.oauth.state.tokens).toHaveLength(1);
  expect(JSON.stringify(world.logs)).not.toContain(rig.oauth.state.tokens[0]);
});

test('of 200 mails with a fallback, each reaches the mailbox or the fallback, and none needs a person', async () => {
  await configure();
  world.configure(({ destinations }, { url }) =>
    Object.assign(destinations, { post: contracts(url).opaque }),
  );
  await world.startWorker();
  rig.actions.set('refused@example.com', '550 5.1.1 No such user').set('late@example.com', 'HOLD');
  const start = (names: string[]) =>
    pMap(
      Array.from({ length: 100 }, (_, index) => names[index % names.length]),
      async (name) => {
        const mail = { destination: 'mail', params: { to: `${name}@example.com` } };
        const workflowId = await world.submit(
          world.command([mail, { destination: 'post', fallbackFor: 'mail' }]),
        );
        await world.wait(workflowId, 'delivered');
        return { name, workflowId };
      },
      { concurrency: 20 },
    );
  const cuts = Array.from({ length: 100 }, () => rig.proxy.loseReply(answersDot));
  const mails = await start(['ana', 'ana', 'gone', 'gone']);
  expect(cuts.filter((fired) => fired())).toHaveLength(100);
  mails.push(...(await start(['ana', 'gone', 'refused', 'late'])));

  for (const { workflowId } of mails.filter(({ name }) => name === 'late')) {
    await world.closed(workflowId);
    expect(statesOf((await world.client.status(workflowId))!)).toEqual({
      mail: 'delivered',
      post: 'standby',
    });
  }
  rig.releaseHeld();

  const STATES = { ana: 'delivered', refused: 'failed', gone: 'bounced', late: 'bounced' };
  const ends = await pMap(
    mails,
    async ({ name, workflowId }) => {
      const status = await world.wait(
        workflowId,
        ({ state, steps }) => state === 'delivered' && (name === 'ana' ? steps[0].reports : steps[1].receipt),
      );
      expect(statesOf(status)).toEqual({
        mail: STATES[name],
        post: name === 'ana' ? 'standby' : 'delivered',
      });
      for (const step of ['mail', 'post'])
        expect((await world.journal(workflowId, step)).map(({ type }) => type)).not.toContain('review');
      return status;
    },
    { concurrency: 4 },
  );
  const inMailbox = rig.mailsOf('ana').map((mail) => /^Message-ID: <(\w+)@/im.exec(mail)![1]);
  const copies = ends.map(
    ({ workflowId, steps }) =>
      inMailbox.filter((key) => key === steps[0].effectKey).length + world.effects(workflowId, 'post').length,
  );
  expect(copies).toEqual(Array(200).fill(1));
  expect([inMailbox.length, world.sandbox.effects().length]).toEqual([75, 125]);
  expect((await world.cli('search', '--attention', '--json')).json).toEqual([]);
}, 240_000);

test('with a password, a mail to two shows the result of each', async () => {
  await configure({}, { oauth: undefined, password: rig.password });
  await world.startWorker();
  const workflowId = await world.submit(mailTo(['Ana <Ana@example.com>', 'gone@example.com']));
  const { state, steps } = await world.wait(workflowId, ({ steps }) => steps[0].reports?.length === 2);
  expect([state, steps[0].receipt?.via]).toEqual(['partly-delivered', 'response']);
  expect(steps[0].reports!.map(({ recipient, status }) => `${recipient} ${status}`).sort()).toEqual([
    'Ana@example.com delivered',
    'gone@example.com bounced',
  ]);
});

test('a greylisted recipient gets the mail, and nobody gets two, through a kill and a lost reply', async () => {
  await configure({}, { retry: { initial: '200ms', max: '1m' } });
  const worker = await world.spawnWorker();
  rig.greylisted.add('bo@example.com');
  const workflowId = await world.submit(mailTo(['ana@example.com', 'bo@example.com']));
  const waiting = await world.wait(
    workflowId,
    ({ steps }) => steps[0].receipt || steps[0].reason?.includes('450'),
  );
  expect([waiting.steps[0].state, rig.mailsOf('ana')]).toEqual(['waiting', []]);

  await worker.kill();
  rig.greylisted.clear();
  const lost = rig.proxy.loseReply(answersDot);
  await world.startWorker();
  const { state } = await world.wait(workflowId, ({ steps }) => steps[0].reports?.length === 2);
  expect([state, lost(), rig.mailsOf('ana').length, rig.mailsOf('bo').length]).toEqual([
    'delivered',
    true,
    1,
    1,
  ]);
});

test('a recipient who is deferred for ever is left out, and a lost reply does not hide that', async () => {
  await configure();
  await world.startWorker();
  rig.greylisted.add('bo@example.com');
  const lost = rig.proxy.loseReply(answersDot);
  const { state, steps } = await world.deliver(mailTo(['ana@example.com', 'bo@example.com']));
  expect([state, lost(), rig.mailsOf('ana').length, rig.mailsOf('bo').length]).toEqual([
    'partly-delivered',
    true,
    1,
    0,
  ]);
  expect(steps[0].receipt).toMatchObject({
    reported: true,
    details: { refused: [{ address: 'bo@example.com', reply: expect.stringContaining('Greylisted') }] },
  });
});

test('a forged report is a lead and settles nothing, and a copy in Sent does', async () => {
  await configure(SILENT, SETTLED_AT_ONCE);
  await world.startWorker();
  const { workflowId, effectKey, report } = await inReview();
  await append('INBOX', report('0'.repeat(24)));
  const led = await world.wait(workflowId, ({ steps }) => steps[0].leads);
  expect(led.steps[0]).toMatchObject({
    state: 'outcome-unknown',
    listening: true,
    leads: [{ status: 'bounced' }],
  });
  expect([led.steps[0].receipt, led.steps[0].reports]).toEqual([undefined, undefined]);

  await append('Sent', rig.mailsOf('ana')[0]);
  await world.act(led, 'check-status');
  expect((await world.wait(workflowId, 'delivered')).steps[0].receipt).toMatchObject({
    via: 'lookup',
    reference: `<${effectKey}@example.com>`,
  });
});

test('a copy in Sent is found after the server has given it another Message-ID', async () => {
  await configure(SILENT, SETTLED_AT_ONCE);
  await world.startWorker();
  const { workflowId } = await inReview();
  const asFiled = 'Message-ID: <AB12@outlook.example>\nX-Microsoft-Original-Message-ID:';
  await append('Sent', rig.mailsOf('ana')[0].replace(/^Message-ID:/im, asFiled));
  await world.act((await world.client.status(workflowId))!, 'check-status');
  expect((await world.wait(workflowId, 'delivered')).steps[0].receipt?.via).toBe('lookup');
});

test('no report is lost when the reading is cut, its worker dies, or the folder is renumbered', async () => {
  await rig.inMailbox((client) => client.mailboxCreate('Reports'));
  await configure({ ...SILENT, reports: 'Reports' }, SETTLED_AT_ONCE);
  const worker = await world.spawnWorker();
  const [first, second] = [await inReview(), await inReview()];
  for (const subject of ['One', 'Two']) await append('Reports', `Subject: ${subject}\n\nHello\n`);
  const died = rig.imap.proxy.cutOnce(async ({ from, text }) => {
    if (from !== 'server' || !text.includes(first.effectKey)) return undefined;
    await worker.kill();
    return 'before';
  });
  await append('Reports', first.report());
  await eventually(died);
  const cut = rig.imap.proxy.loseReply(({ text }) => text.includes(first.effectKey));
  await world.startWorker();
  await world.wait(first.workflowId, 'bounced');
  expect(cut()).toBe(true);

  await rig.renumber('Reports');
  await append('Reports', second.report());
  await append('Reports', first.report());
  await world.wait(second.workflowId, 'bounced');
  expect((await world.client.status(first.workflowId))?.steps[0].reports).toHaveLength(1);
});

test('doctor and check-destination try the sign-in and the mailbox', async () => {
  await configure({ sent: 'Sent Items' });
  const checks = async () =>
    (await world.cli('doctor', '--json')).json.checks.filter(({ name }) => name.startsWith('mail: '));
  expect(await checks()).toMatchObject([
    { name: 'mail: sign-in', status: 'ok', found: 'signed in as billing@example.com, with OAuth' },
    {
      name: 'mail: mailbox',
      status: 'failed',
      found: expect.stringMatching(/no folder "Sent Items"; use one of: .*Sent/),
    },
  ]);
  world.configure(({ destinations }) =>
    Object.assign(destinations.mail, { mailbox: { ...rig.settings.mailbox, sent: undefined } }),
  );
  const { code, json } = await world.cli(
    'check-destination',
    'mail',
    '--params',
    '{"to": "ana@example.com"}',
    '--yes',
    '--json',
  );
  expect([code, json.checks.slice(0, 3).map(({ check, result }) => `${check} ${result}`)]).toEqual([
    0,
    ['sign-in held', 'mailbox held', 'send held'],
  ]);
  rig.oauth.state.isDown = true;
  expect((await checks()).map(({ found }) => found)).toEqual(
    Array(2).fill(expect.stringContaining('no OAuth token could be had')),
  );
});

test('a refresh token that doctor has spent is not tried again by a worker', async () => {
  await configure({}, { oauth: { ...rig.settings.oauth, refreshToken: rig.oauth.state.refreshToken } });
  const { checks } = (await world.cli('doctor', '--json')).json;
  expect(checks.filter(({ name }) => name.startsWith('mail: '))).toMatchObject([
    { status: 'ok', found: 'signed in as billing@example.com, with OAuth' },
    { status: 'ok', found: 'signed in as billing@example.com; INBOX holds 0, Sent holds 0' },
  ]);
  rig.oauth.state.revoked.add(rig.oauth.state.tokens[0]);
  await world.startWorker();
  await world.wait(await world.submit(mailTo('ana@example.com')), ({ steps }) => steps[0].reports);
  expect([rig.oauth.state.tokens.length, rig.oauth.state.refusals]).toEqual([2, 0]);
});
