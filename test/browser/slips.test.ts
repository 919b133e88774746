// What a clerk types or uploads is billed as it was meant, or not at all.
import type { Page } from 'playwright-core';
import { readEvidence } from '../../store/evidence';
import { checkRows, chooseSheet, germanSheet, setText, stateIs } from '../support/batch-pages';
import {
  button,
  focused,
  heading,
  inStore,
  inspect,
  posts,
  submitForm,
  useBrowser,
} from '../support/browser';
import { sampleOf } from '../support/documents';
import { readPdf } from '../support/pdf';
import { smtpRig } from '../support/stand-ins/smtp';
import { idOf } from '../support/world';

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig();
});
afterAll(() => relay.close());
const { world, gateway, visit } = useBrowser((config, _, subject) => {
  config.destinations.mail = relay.settings;
  config.defaults = { [subject]: { invoice: { seller: { name: 'Werkstatt' }, currency: 'EUR' } } };
});

const tick = (page: Page, name: string) => page.getByRole('checkbox', { name, exact: true }).check();
const unfold = (page: Page, name: string) => page.locator('summary').getByText(name, { exact: true }).click();
const field = (page: Page, path: string) => page.locator(`[id="field-document.data.${path}"]`);
async function type(page: Page, values: Record<string, string>) {
  for (const [path, value] of Object.entries(values)) await field(page, path).fill(value);
}
const amountOf = async (key: string) => {
  const workflowId = idOf({ subject: world.subject, key });
  const { status, bytes } = await gateway.call(`GET /v1/deliveries/${workflowId}/document`);
  return status === 200
    ? readPdf(bytes)
        .text.match(/[\d.,]+\d\d(?=\s?€|$)/gm)
        ?.at(-1)
    : undefined;
};
const csv = (...rows: string[]) => Buffer.from(rows.join('\n'));

test('a German invoice: the form asks about 1.200, stops at slips, and names and words the mail in German', async () => {
  const page = await visit('/send');
  const sent = posts(page.context(), '/v1/deliveries');
  await field(page, 'number').waitFor();
  const shown = await page
    .locator('[id^="field-document.data."]')
    .evaluateAll((all) => all.map(({ id }) => id.split(/[.[]/)[2]));
  expect([...new Set(shown)]).toEqual(['number', 'date', 'currency', 'seller', 'customer', 'items']);
  await inspect(page, 'form-six-fields');

  for (const section of ['Language and format', 'Tax', 'Payment']) await unfold(page, section);
  await type(page, {
    number: 'RE-1',
    date: '2026-12-01',
    dueDate: '2026-01-12',
    locale: 'de',
    taxRate: '0,19',
  });
  await type(page, { 'customer.name': 'Müller', 'items[0].description': 'War\x1btung' });
  await type(page, { 'items[0].quantity': '1,5', 'items[0].unitPrice': '1.200' });
  await tick(page, 'mail');
  await page.getByRole('textbox', { name: 'To', exact: true }).fill('mueller@example.com');
  await button(page, 'Submit').click();
  const mistakes = page.getByRole('region', { name: 'What must be corrected' });
  await mistakes.getByText('Unit price is “1.200”, which can mean 1200 or 1 point 2').waitFor();
  await mistakes.getByText('"0.19%"').waitFor();
  await inspect(page, 'form-question');
  await button(page, 'It is 1200').click();
  await type(page, { taxRate: '19 %' });
  await mistakes.waitFor({ state: 'detached' });

  await button(page, 'Add a row to Items').click();
  await type(page, { 'items[1].description': 'Anfahrt', 'items[1].unitPrice': '45,50' });
  const slips = page.getByRole('region', { name: 'Likely slips' });
  await slips.getByText('Invoice RE-1 has no quantity in line 2').waitFor();
  await button(page, 'Submit').click();
  expect(await focused(page)).toBe('SECTION Likely slips');
  await inspect(page, 'form-stops');
  await slips.getByRole('checkbox', { name: /empty quantity/ }).check();
  const early = slips.getByRole('checkbox', { name: /due date/ });
  await early.check();
  // The tick was for another date.
  await type(page, { dueDate: '2026-01-13' });
  expect(await early.isChecked()).toBe(false);
  await button(page, 'Submit').click();
  await slips.getByRole('button', { name: /is due on 2026-01-13/ }).click();
  expect(await page.locator(':focus').inputValue()).toBe('2026-01-13');
  expect([sent, await inStore(page, 'outbox', 'count()')]).toEqual([[], 0]);
  await type(page, { dueDate: '2027-01-13' });
  await page.getByRole('region', { name: 'Preview of the mail' }).getByText('Rechnung RE-1 von').waitFor();

  await world.wait(await submitForm(page), 'delivered');
  const [{ subject, text, attachments }] = relay.messages;
  expect([subject, attachments[0].filename]).toEqual(['Rechnung RE-1 von Werkstatt', 'Rechnung RE-1.pdf']);
  expect(text).toContain('2.196,15');
  expect(readPdf(Buffer.from(attachments[0].content)).text).toMatch(/Wartung.*1\.200,00.*2\.196,15/s);
  await page.locator('summary').getByText('The message').click();
  await page.getByText('Rechnung RE-1 von Werkstatt').waitFor();
});

test('a corrected invoice that is collected by direct debit asks for what it needs', async () => {
  const page = await visit('/send');
  await button(page, 'Fill in the sample').click();
  await unfold(page, 'Credit note or correction');
  await field(page, 'type').selectOption({ label: 'Corrected invoice' });
  await field(page, 'paymentMeans').selectOption({ label: 'Direct debit' });
  const mandate = { id: 'M-7', creditorId: 'DE98ZZZ09999999999', iban: 'DE02120300000000202051' };
  await type(page, { 'precedingInvoice.number': 'INV-1041', payment: '' });
  for (const [name, value] of Object.entries(mandate)) await field(page, `mandate.${name}`).fill(value);
  await unfold(page, 'Tax in a second currency');
  await type(page, { 'taxCurrency.currency': 'PLN', 'taxCurrency.rate': '4,25' });
  await tick(page, 'opaque');
  await page.getByText(/M-7/).first().waitFor({ state: 'attached' });
  await inspect(page, 'form-direct-debit');
  const workflowId = await submitForm(page);
  await world.wait(workflowId, 'delivered');
  expect((await readEvidence(world.store, workflowId))!.command.document).toMatchObject({
    filename: `Corrected invoice ${sampleOf('invoice').number}.pdf`,
    data: { type: 'corrected-invoice', paymentMeans: 'direct-debit', mandate, taxCurrency: { rate: '4.25' } },
  });
});

test('New batch takes a discount, lists what it does not use, and stops at each kind of slip', async () => {
  const page = await visit('/batches/new');
  await chooseSheet(
    page,
    'slips.csv',
    csv(
      'Invoice No,Date,Due,Customer,Description,Qty,Price,Discount %,VAT,Shipping,Sales rep',
      'A-1,2026-12-01,2026-12-31,Ana,Work,1,1000,20,19,5,Bo',
      'A-2,2026-12-01,2026-12-31,Ben,Work,1,100,,19,,Bo',
      'A-2,2026-12-01,2026-12-31,Ben,Parts,1,ten,,19,,Bo',
      'A-3,2026-12-01,2026-11-30,Cy,Work,1,100,,19,,Bo',
      'A-4,2026-12-01,2026-12-31,Dee,Work,2,100,,19,,Bo',
      'A-4,2026-12-01,2026-12-31,Dee,Work,2,100,,19,,Bo',
    ),
  );
  await tick(page, 'opaque');
  await checkRows(page);
  await tick(page, 'Leave row 4 out');
  await tick(page, 'Send its document without row 4');
  await checkRows(page);
  await button(page, 'Send 4 documents').waitFor();
  await page.getByRole('button', { name: 'Undo for Row 4' }).click();
  await checkRows(page);
  await tick(page, 'Leave row 4 out');
  await checkRows(page);

  await page.getByText('Row 4: left out, with its whole document').waitFor();
  await page.getByText('Shipping · Sales rep').waitFor();
  await page.getByText('Invoice A-3 is due on 2026-11-30').waitFor();
  await inspect(page, 'batch-stops');
  const added = posts(page.context(), '/v1/batches');
  await button(page, 'Send 3 documents').click({ force: true });
  await tick(page, 'Send it with that due date');
  await button(page, 'Send 3 documents').click({ force: true });
  expect(added).toEqual([]);
  await tick(page, 'Leave row 7 out');
  await checkRows(page);
  await page.getByText('€1,309.00').waitFor();
  await button(page, 'Send 3 documents').click();
  await heading(page, 'slips.csv');
  await stateIs(page, 'Ended');
  const amounts = [];
  for (const number of [1, 2, 3, 4]) amounts.push(await amountOf(`invoice-A-${number}`));
  expect(amounts).toEqual(['952.00', undefined, '119.00', '238.00']);
});

test('New batch asks once for the encoding, never applies it to UTF-8, and names files in their language', async () => {
  const page = await visit('/batches/new');
  const encoding = page.getByLabel('Text encoding');
  await chooseSheet(page, 'Dezember.csv', germanSheet());
  await encoding.waitFor();
  expect(await page.getByText('could not be read').count()).toBe(0);
  await inspect(page, 'batch-encoding');
  await encoding.selectOption('windows-1252');
  await page.getByText('Check that this reads right: Müller & Söhne GmbH').waitFor();

  await page.reload();
  await chooseSheet(page, 'Januar.csv', Buffer.from(germanSheet().toString('latin1')));
  await page.getByText('Müller & Söhne GmbH').first().waitFor();
  expect(await encoding.count()).toBe(0);
  await chooseSheet(page, 'Februar.csv', germanSheet());
  await page.getByText('Check that this reads right: Müller & Söhne GmbH').waitFor();
  expect(await encoding.inputValue()).toBe('windows-1252');

  await setText(page, 'Locale', 'de');
  expect(await page.getByLabel('File name').inputValue()).toBe('Rechnung {Rechnungsnummer}.pdf');
  await setText(page, 'Items › Unit price', '1.200');
  await tick(page, 'opaque');
  await checkRows(page);
  await page.getByText('Set these first: Items › Unit price').waitFor();
  await button(page, 'It is 1200').click();
  await checkRows(page);
  await page.getByRole('button', { name: /Invoice RE-1003.*€1,284\.00/ }).waitFor();
});
