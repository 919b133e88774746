import { devDestinations } from '../../apps/testkit/sandbox/config';
import { MAIL_PASSWORD, SANDBOX_MAIL } from '../../apps/testkit/sandbox/mail';
import { digestOfBytes } from '../../protocol/identity';
import { checkRows, chooseSheet, germanSheet, stateIs } from '../support/batch-pages';
import { atDelivery, button, inspect, submitForm, useBrowser } from '../support/browser';
import { invoiceCommand } from '../support/invoices';
import { smtpRig } from '../support/stand-ins/smtp';

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig();
});
afterAll(() => relay.close());
const { world, gateway, visit } = useBrowser((config, sandbox, subject) => {
  const provider = {
    ...devDestinations(sandbox.url)[SANDBOX_MAIL],
    events: { secret: MAIL_PASSWORD, wait: '0s' },
  };
  config.destinations = { mail: relay.settings, provider, archive: { type: 'folder', path: 'archive' } };
  const invoice = { locale: 'de-DE', currency: 'EUR', seller: { name: 'Beispiel Werkstatt GmbH' } };
  config.defaults = { [subject]: { invoice } };
});
beforeEach(() => relay.messages.splice(0));

const HOURS = { name: 'Stunden März.csv', mimeType: 'text/csv', buffer: Buffer.from('Tag;Stunden\n1;7,5\n') };
const namesIn = ({ attachments }) => attachments.map(({ filename }) => filename);
const digestsIn = ({ attachments }) => attachments.map(({ content }) => digestOfBytes(Buffer.from(content)));
const mailFrame = (page) => page.frameLocator('iframe[title="The message"]');
const tick = (page, name) => page.getByRole('checkbox', { name, exact: true }).check();

test('the form fills in the defaults, shows the mail, sends it with its files, and then a copy', async () => {
  const page = await visit('/send');
  await page.getByLabel('Make it from').selectOption('invoice');
  const seller = page.getByRole('group', { name: 'Seller' }).getByLabel('Name');
  expect(await seller.inputValue()).toBe('Beispiel Werkstatt GmbH');
  await button(page, 'Fill in the sample').click();
  await page.getByLabel('Attach files').setInputFiles(HOURS);
  await page.getByText('Make an attachment').click();
  await button(page, 'Letter').click();
  const letter = page.getByRole('group', { name: 'Attachment 2' });
  await letter.getByLabel('Title').fill('Anschreiben');
  await letter.getByLabel('Body').fill('Vielen Dank.');
  await tick(page, 'mail');
  await page.getByRole('textbox', { name: /^To/ }).fill('ana@example.com');
  await page.getByLabel('Wording').selectOption('default');
  await mailFrame(page).getByText('1.476,13').waitFor();
  await tick(page, 'archive');
  await inspect(page, 'form-with-files');
  const workflowId = await submitForm(page);
  await world.wait(workflowId, 'delivered');
  expect(relay.messages).toMatchObject([{ subject: 'Rechnung INV-1042 von Beispiel Werkstatt GmbH' }]);
  expect(namesIn(relay.messages[0])).toEqual(['Rechnung INV-1042.pdf', HOURS.name, 'Anschreiben.pdf']);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: HOURS.name }).click(),
  ]);
  expect(download.suggestedFilename()).toBe(HOURS.name);
  await page.getByText('The message', { exact: true }).click();
  await inspect(page, 'delivery-with-files');

  const colleague = await visit(`/deliveries/${workflowId}`, 'sender');
  await button(colleague, 'Send a copy').click();
  await colleague.getByRole('textbox', { name: /^To/ }).fill('bo@example.com');
  await colleague.getByLabel('Wording').selectOption('reminder');
  await mailFrame(colleague).getByText('keinen Zahlungseingang').waitFor();
  await inspect(colleague, 'form-of-copy');
  await world.wait(await submitForm(colleague), 'delivered');
  await colleague.getByText('Copy of').waitFor();
  expect(relay.messages.map(({ recipients }) => recipients)).toEqual([
    ['ana@example.com'],
    ['bo@example.com'],
  ]);
  expect(digestsIn(relay.messages[1])).toEqual(digestsIn(relay.messages[0]));
  await page.reload();
  await page.getByRole('heading', { name: 'Copies' }).waitFor();

  const stranger = await visit('/send', 'stranger');
  await stranger.getByLabel('Make it from').selectOption('invoice');
  expect(await stranger.getByRole('group', { name: 'Seller' }).getByLabel('Name').inputValue()).toBe('');
});

test.each([
  ['was refused', ['550@example.com']],
  ['alone was refused, of two', ['cy@example.com', '550@example.com']],
])('an address that %s is fixed, and only that one gets the copy', async (_, to) => {
  const step = { destination: 'mail', params: { to, subject: 'Your invoice' } };
  const { workflowId, artifact } = await world.deliver(invoiceCommand(world, '7', 'Bo', { to: [step] }));
  relay.messages.splice(0);
  const page = await visit(`/deliveries/${workflowId}`);
  // The relay gives no cause, so the address is not called dead.
  await page.getByRole('link', { name: 'Send it again' }).click();
  const address = page.getByLabel('New address');
  expect(await address.inputValue()).toBe('550@example.com');
  await address.fill('bo@example.com');
  await button(page, 'Send').click();
  await atDelivery(page);
  expect(await world.wait(page.url().split('/').at(-1)!, 'delivered')).toMatchObject({
    copyOf: workflowId,
    corrects: workflowId,
  });
  expect(relay.messages).toMatchObject([{ recipients: ['bo@example.com'], subject: 'Your invoice' }]);
  expect(digestsIn(relay.messages[0])).toEqual([artifact!.digest]);
});

test("a batch needs no seller, attaches the terms to every mail, and shows each row's message", async () => {
  const page = await visit('/batches/new');
  await chooseSheet(page, 'Januar.csv', Buffer.from(germanSheet().toString('latin1').replace('(at)', '@')));
  await page.getByLabel('Attach files to every mail').setInputFiles({ ...HOURS, name: 'AGB.txt' });
  await button(page, 'Remove AGB.txt').waitFor();
  await tick(page, 'mail');
  await page.getByLabel('Wording').selectOption({ label: 'From the template: Default' });
  await checkRows(page);
  await page.getByRole('button', { name: /Invoice RE-1002/ }).click();
  await mailFrame(page).getByText('142,80').waitFor();
  await inspect(page, 'batch-with-message');
  await page.getByRole('button', { name: /3 documents/ }).click();
  await stateIs(page, 'Ended');
  expect(relay.messages.map(namesIn).sort()).toEqual(
    [1, 2, 3].map((row) => [`Rechnung RE-100${row}.pdf`, 'AGB.txt']),
  );
});

test('a review listens and closes itself, and its bounce needs attention and offers to fix the address', async () => {
  const step = { destination: 'provider', params: { to: ['late@example.com', 'bounce@example.com'] } };
  const { workflowId, steps } = await world.deliver(invoiceCommand(world, '8', 'Cy', { to: [step] }));
  const page = await visit(`/deliveries/${workflowId}`);
  await page.getByText('Z29C is still listening').waitFor();
  await inspect(page, 'review-listening');
  const headers = { authorization: `Basic ${btoa(`x:${MAIL_PASSWORD}`)}` };
  for (const event of [
    { RecordType: 'Delivery', Recipient: 'late@example.com' },
    { RecordType: 'Bounce', Type: 'HardBounce', Email: 'bounce@example.com', Details: '550 5.1.1 <b>No</b>' },
    { RecordType: 'Bounce', Type: 'HardBounce', Email: 'member@example.net', Details: '550 5.1.1 No' },
  ])
    await gateway.call('POST /v1/events/provider', {
      as: null,
      headers,
      body: { ...event, Metadata: { z29c: steps[0].effectKey } },
    });
  await page.getByText('bounce@example.com: The mailbox does not exist.').waitFor();
  await page.getByText('Someone may lack it, but the report does not show who.').waitFor();
  await page.getByText('late@example.com: It was delivered.').waitFor();
  await stateIs(page, 'Partly delivered');
  await inspect(page, 'delivery-bounced');

  await page.goto('/?attention=true');
  await page.getByText('To provider: bounce@example.com: The mailbox does not exist.').waitFor();
  await inspect(page, 'attention-bounced');
  await page.getByRole('link', { name: 'Invoice 8' }).click();
  await page.getByRole('link', { name: 'Fix the address' }).click();
  expect(await page.getByLabel('New address').inputValue()).toBe('bounce@example.com');
});
