import type { Page } from 'playwright-core';
import { devDestinations } from '../../apps/testkit/sandbox/config';
import { MAIL_PASSWORD, SANDBOX_MAIL } from '../../apps/testkit/sandbox/mail';
import { digestOfBytes, retryKey } from '../../protocol/identity';
import { readEvidence } from '../../store/evidence';
import {
  atDelivery,
  button,
  fillLetter,
  heading,
  hold,
  inspect,
  lose,
  posts,
  SUBMISSIONS,
  submitForm,
  useBrowser,
} from '../support/browser';
import { invoiceCommand } from '../support/invoices';
import { smtpError, smtpRig } from '../support/stand-ins/smtp';

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig({
    onRcptTo({ address }, _session, done) {
      const code = Number.parseInt(address, 10);
      done(code ? smtpError(code, 'No such user') : undefined);
    },
  });
});
afterAll(() => relay.close());
const { world, gateway, visit } = useBrowser((config, sandbox) => {
  config.destinations.mail = relay.settings;
  config.destinations.provider = {
    ...devDestinations(sandbox.url)[SANDBOX_MAIL],
    events: { secret: MAIL_PASSWORD, wait: '0s' },
  };
});
beforeEach(() => relay.messages.splice(0));

const mail = (params: object, destination = 'mail') => ({
  destination,
  params: { subject: 'Your invoice', ...params },
});
const says = (page: Page, text: string | RegExp) => page.getByRole('main').getByText(text).first().waitFor();
const address = (page: Page, of = '') => page.getByLabel(`New address${of && ` for ${of}`}`);
const recipients = () => relay.messages.map((message) => message.recipients);
const readCommand = async (workflowId: string) => (await readEvidence(world.store, workflowId))!.command;

async function sendFix(page: Page) {
  await button(page, 'Send').dblclick();
  await atDelivery(page);
  return page.url().split('/').at(-1)!;
}

describe('fixing an address', () => {
  test('only those who were missed get the mail, and once, although two clerks send at the same moment', async () => {
    const to = [mail({ to: ['cy@example.com', 'Bo <550@example.com>'], bcc: ['551@example.com'] }), 'opaque'];
    const { workflowId, artifact } = await world.deliver(invoiceCommand(world, '1', 'Bo', { to }));
    const path = `/deliveries/${workflowId}/fix`;
    const [ana, billing] = [await visit(path), await visit(path, 'sender')];
    await says(ana, 'It did not reach 550@example.com. The mailbox does not exist.');
    await says(ana, '551 No such user');
    await button(ana, 'Send').click();
    await says(ana, 'This is the address that failed.');
    await inspect(ana, 'fix-two-addresses');
    await address(ana, '551@example.com').fill('');
    for (const [typed, error] of [
      ['Cy <CY@example.com>', 'This address has the mail already'],
      ['551@example.com', 'This address has failed too.'],
      ['bo@example', 'This is not one e-mail address'],
      ['', 'Type the new address.'],
    ]) {
      await address(ana, '550@example.com').fill(typed);
      await button(ana, 'Send').click();
      await says(ana, error);
    }
    await address(ana, '550@example.com').fill('bo@example.com');
    await address(ana, '551@example.com').fill('di@example.com');
    expect(await ana.locator('[aria-invalid]').count()).toBe(0);

    await address(billing, '550@example.com').fill('other@example.com');
    await address(billing, '551@example.com').fill('');
    const late = await hold(billing.context(), SUBMISSIONS);
    await button(billing, 'Send').click();
    await late.reached;
    await ana.reload();
    const reply = await lose(ana.context(), 'reply', SUBMISSIONS, 1);
    const fix = await world.wait(await sendFix(ana), 'delivered');
    expect(reply.seen).toMatchObject([{ status: 'accepted' }]);
    late.open();
    await heading(billing, 'The address was fixed meanwhile');
    await inspect(billing, 'fix-overtaken');
    await billing.getByRole('link', { name: 'Back to the address' }).click();
    await says(billing, 'It has been corrected already');
    expect(await address(billing).count()).toBe(0);
    await inspect(billing, 'fix-done-already');
    await button(billing, 'Send another correction').click();
    await address(billing, '550@example.com').fill('di@example.com');
    await button(billing, 'Send').click();
    await says(billing, 'This address has the mail already');

    expect(fix).toMatchObject({ corrects: workflowId, steps: [{ id: 'mail' }] });
    expect(recipients()).toEqual([['cy@example.com'], ['bo@example.com', 'di@example.com']]);
    expect(relay.messages[1].raw).not.toContain('di@example.com');
    expect(digestOfBytes(Buffer.from(relay.messages[1].attachments[0].content))).toBe(artifact!.digest);
  });

  test('what was skipped goes with it after a new approval, and a fix that fails is fixed in turn', async () => {
    const to = [mail({ to: '550@example.com' }), { destination: 'opaque', after: ['mail'] }];
    async function approve(workflowId: string, until: string) {
      const held = await world.wait(workflowId, ({ steps }) => steps[0].hold === 'approval');
      expect(recipients()).toEqual([]);
      await world.act(held, 'approve');
      await world.wait(workflowId, until);
      return workflowId;
    }
    const first = await approve(
      await world.submit(invoiceCommand(world, '2', 'Bo', { to, approval: true })),
      'failed',
    );
    const page = await visit(`/deliveries/${first}/fix`);
    await says(page, /It had not gone to opaque either.*It waits for approval again/);
    await inspect(page, 'fix-one-address');
    await address(page).fill('553@example.com');
    const second = await approve(await sendFix(page), 'failed');

    await page.goto(`/deliveries/${second}/fix`);
    await address(page).fill('550@example.com');
    await button(page, 'Send').click();
    await says(page, 'This address has failed too.');
    await address(page).fill('bo@example.com');
    const third = await approve(await sendFix(page), 'delivered');
    expect(recipients()).toEqual([['bo@example.com']]);
    expect([first, second, third].map((id) => world.effects(id, 'opaque').length)).toEqual([0, 0, 1]);
    await page.goto(`/deliveries/${first}/fix`);
    await says(page, 'It has been corrected already');
    await page.goto(`/deliveries/${third}/fix`);
    await says(page, 'There is no address to fix');
  });

  test('a full mailbox may be tried again, and a bounce that comes after a fix is still offered', async () => {
    const to = [mail({ to: ['full@example.com', 'gone@example.com'] }, 'provider')];
    const { workflowId, steps } = await world.deliver(invoiceCommand(world, '3', 'Bo', { to }));
    const bounce = (Email: string, Details: string) =>
      gateway.call('POST /v1/events/provider', {
        as: null,
        headers: { authorization: `Basic ${btoa(`x:${MAIL_PASSWORD}`)}` },
        body: {
          RecordType: 'Bounce',
          Type: 'HardBounce',
          Email,
          Details,
          Metadata: { z29c: steps[0].effectKey },
        },
      });
    await bounce('full@example.com', '552 5.2.2 <b>Full</b>');
    const page = await visit(`/deliveries/${workflowId}/fix`);
    await says(page, 'It did not reach full@example.com. The mailbox is full.');
    await says(page, 'It goes to the same address again.');
    await heading(page, 'Send it again');
    await inspect(page, 'fix-same-address');
    const again = await world.wait(await sendFix(page), 'delivered');
    expect((await readCommand(again.workflowId)).deliveries[0].params.to).toEqual(['full@example.com']);

    await bounce('gone@example.com', '550 5.1.1 No');
    await page.goto(`/deliveries/${workflowId}/fix`);
    await says(page, 'It did not reach gone@example.com. The mailbox does not exist.');
    await address(page).fill('new@example.com');
    const last = await world.wait(await sendFix(page), 'delivered');
    expect((await readCommand(last.workflowId)).deliveries[0].params.to).toEqual(['new@example.com']);
  });

  test('Send looks again, and finds a batch’s retry that the page had not seen', async () => {
    const command = invoiceCommand(world, '4', 'Bo', {
      to: [mail({ to: '550@example.com' })],
      metadata: { batch: 'May' },
    });
    const { workflowId } = await world.deliver(command);
    const page = await visit(`/deliveries/${workflowId}/fix`);
    await address(page).fill('other@example.com');
    // A hidden tab does not poll.
    await page.evaluate(`Object.defineProperty(document, 'visibilityState', { value: 'hidden' })`);
    const deliveries = [mail({ to: 'bo@example.com' })];
    await world.deliver({ ...command, key: retryKey(command.key, 1), corrects: workflowId, deliveries });
    await button(page, 'Send').click();
    await says(page, 'Its batch has sent it again already');
    await says(page, 'Nothing was sent from here');
    await inspect(page, 'fix-retried');
    expect(recipients()).toEqual([['bo@example.com']]);
  });
});

test('a correction keeps the time and cancels the original, and a copy keeps the time and is warned of', async () => {
  // In Berlin the clocks show this time twice.
  const notBefore = '2090-10-29T00:30:15.000Z';
  const wrong = await world.submit(
    invoiceCommand(world, '5', 'Bo', { to: [mail({ to: 'bo@example.com' })], notBefore }),
  );
  await world.wait(wrong, ({ steps }) => steps[0].hold === 'scheduled');
  const page = await visit(`/deliveries/${wrong}`, 'sender', 'Europe/Berlin');
  await button(page, 'Create corrected request').click();
  await says(page, 'Submit cancels it');
  await page.getByLabel('Invoice number').fill('5-A');
  await inspect(page, 'form-correcting-scheduled');
  const right = await submitForm(page);
  await world.wait(wrong, 'cancelled');
  expect(await world.wait(right, ({ steps }) => steps[0].hold === 'scheduled')).toMatchObject({ notBefore });

  await page.goto(`/deliveries/${wrong}`);
  await button(page, 'Send a copy').click();
  await says(page, 'Invoice 5 has been corrected');
  await says(page, 'That is 2090-10-29 00:30 UTC');
  await inspect(page, 'form-copy-of-corrected');
  expect(recipients()).toEqual([]);

  const sent = await world.deliver(invoiceCommand(world, '6', 'Bo'));
  await world.act(sent, 'withdraw', { step: 'keyed' });
  await page.goto(`/deliveries/${sent.workflowId}`);
  await button(page, 'Send a copy').click();
  await says(page, 'Invoice 6 was withdrawn');
});

test('a correction keeps a time that only its batch has', async () => {
  const metadata = { batch: 'June' };
  const wrong = await world.submit(world.command('opaque', { metadata, notBefore: '2090-06-01T00:00:00Z' }));
  await world.wait(wrong, ({ steps }) => steps[0].hold === 'scheduled');
  const notBefore = '2090-07-01T09:00:00.000Z';
  const body = { action: 'schedule', notBefore };
  await gateway.call('POST /v1/batches/June/actions', { key: 'later', body });
  await world.wait(wrong, ({ steps }) => steps[0].nextAttemptAt === notBefore);
  const page = await visit(`/deliveries/${wrong}`);
  await button(page, 'Create corrected request').click();
  await says(page, /It does not go before 1 Jul 2090/);
  expect(await world.client.status(await submitForm(page))).toMatchObject({ notBefore });
  await world.wait(wrong, 'cancelled');
});

test('each chosen file is attached or stops Submit, also after a reload during its upload', async () => {
  const file = (name: string, text = name) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
  const page = await visit('/send');
  const sent = posts(page.context(), '/v1/deliveries');
  const attach = (...files: ReturnType<typeof file>[]) =>
    page.getByLabel('Attach files').setInputFiles(files);
  await fillLetter(page, 'mail');
  await page.getByRole('textbox', { name: 'To', exact: true }).fill('bo@example.com');
  await attach(file('a.txt'), file('broken.pdf'), file('c.txt'));
  await says(page, 'It is not attached. This is not a PDF');
  await button(page, 'Submit').click();
  await says(page, 'Attachments 2 lacks its file “broken.pdf”');
  await inspect(page, 'form-failed-upload');
  await button(page, 'Remove attachment 2').click();

  const upload = await hold(page.context(), '**/v1/uploads');
  await attach(file('d.txt'));
  await upload.reached;
  await button(page, 'Submit').click({ force: true });
  await page.reload();
  upload.open();
  await says(page, 'Its upload was cut off.');
  await button(page, 'Submit').click();
  await says(page, 'Attachments 3 lacks its file “d.txt”');
  expect(sent).toEqual([]);
  await attach(file('d.txt'));
  await world.wait(await submitForm(page), 'delivered');
  expect(relay.messages[0].attachments.slice(1).map(({ filename }) => filename)).toEqual([
    'a.txt',
    'c.txt',
    'd.txt',
  ]);
});

test('a removed refusal is a draft again, an error goes with its value, and an old preview says so', async () => {
  const page = await visit('/send');
  const sent = posts(page.context(), '/v1/deliveries');
  await fillLetter(page);
  await page.getByText('Extra fields').click();
  await page.getByLabel('Fields').fill('{"account": [1]}');
  await button(page, 'Submit').click();
  await page.getByRole('link', { name: 'Correct the form' }).click();
  const summary = page.getByRole('region', { name: 'What must be corrected' });
  const preview = page.getByRole('region', { name: 'Preview' });
  await preview.getByRole('img').waitFor();

  const rendering = await hold(page.context(), '**/v1/previews');
  await page.getByLabel('Title').fill('Second notice');
  await rendering.reached;
  await preview.getByText('Out of date').waitFor();
  await inspect(page, 'form-old-preview');
  rendering.open();
  await preview.getByText('Out of date').waitFor({ state: 'detached' });
  await preview.getByText('Second notice').waitFor({ state: 'attached' });
  await summary.getByText('opaque › Account must be text').waitFor();
  await page.getByLabel('Fields').fill('{"account": 1}');
  await summary.waitFor({ state: 'detached' });

  await page.goBack();
  await button(page, 'Remove from the outbox').click();
  await page.getByRole('link', { name: 'New request' }).first().click();
  await page.getByRole('region', { name: 'Your drafts' }).getByRole('link').click();
  await page.getByText('Extra fields').waitFor();
  const workflowId = await submitForm(page);
  await world.wait(workflowId, 'delivered');
  expect(await readCommand(workflowId)).toMatchObject({
    key: sent[0].headers()['idempotency-key'],
    document: { data: { title: 'Second notice' } },
  });
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});
