import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { checkRows, chooseSheet, decide, stateIs } from '../support/batch-pages';
import { button, expectTitles, inspect, rows, search, submitForm, useBrowser } from '../support/browser';
import { zipOf } from '../support/own-files';
import { smtpRig } from '../support/stand-ins/smtp';

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig();
});
afterAll(() => relay.close());
const { world, visit } = useBrowser((config) => {
  config.destinations = { mail: relay.settings };
});
beforeEach(() => relay.messages.splice(0));

/** A reader rebuilds the table of objects that it lacks. */
function pdfShowing(text: string) {
  const content = `BT /F 24 Tf 60 760 Td (${text}) Tj ET`;
  const objects = [
    '<</Type/Catalog/Pages 2 0 R>>',
    '<</Type/Pages/Kids[3 0 R]/Count 1>>',
    '<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>',
    `<</Length ${content.length}>>stream\n${content}\nendstream`,
    '<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>',
  ].map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`);
  return Buffer.from(`%PDF-1.4\n${objects.join('')}trailer<</Root 1 0 R>>\n%%EOF\n`);
}

const says = (page: Page, text: string | RegExp) => page.getByRole('main').getByText(text).first().waitFor();
const shows = (page: Page, text: string) =>
  page.locator('.pdf').getByText(text).waitFor({ state: 'attached' });
const mailFrame = (page: Page) => page.frameLocator('iframe[title="The message"]');
const tickMail = (page: Page) => page.getByRole('checkbox', { name: 'mail', exact: true }).check();
const mailed = () =>
  relay.messages
    .map(({ recipients, subject, attachments: [{ filename, content }] }) =>
      [recipients, subject, filename, /\((.*)\) Tj/.exec(String(Buffer.from(content)))?.[1]].join(' | '),
    )
    .sort();

test('a described upload is mailed with a message, found, copied, and asked about the second time', async () => {
  async function fill(page: Page, text: string) {
    await page.getByLabel('Make it from').selectOption({ label: 'A file of my own' });
    const file = { name: 'scan.pdf', mimeType: 'application/pdf', buffer: pdfShowing(text) };
    await page.getByLabel('Your file').setInputFiles(file);
    await shows(page, text);
    await page.getByLabel('Number').fill('77');
    await tickMail(page);
    await page.getByRole('textbox', { name: 'To', exact: true }).fill('ana@example.com');
  }
  const page = await visit('/send');
  await fill(page, 'First');
  await page.getByLabel('Customer').fill('Müller & Söhne');
  await page.getByLabel('Amount').fill('1.234,50');
  await button(page, 'Submit').click();
  await says(page, 'Title is needed with a number');
  await says(page, 'Currency is needed with an amount');
  await page.getByLabel('Title').fill('Rechnung');
  await page.getByLabel('Currency').fill('EUR');
  await page.getByLabel('Language').fill('de');
  await mailFrame(page).getByText('1.234,50').waitFor();
  await page.getByText('More about the mail').click();
  await page.getByLabel('Headers').fill('{"X-Account": "42"}');
  await inspect(page, 'form-own-file');
  const workflowId = await submitForm(page);
  await world.wait(workflowId, 'delivered');

  const colleague = await visit('/send', 'sender');
  await fill(colleague, 'Second');
  await colleague.getByLabel('Title').fill('Rechnung');
  await button(colleague, 'Submit').click();
  await colleague.getByRole('link', { name: 'See the earlier delivery' }).waitFor();
  await says(colleague, 'Nothing is sent until you correct this');

  await colleague.goto('/');
  await search(colleague, 'muller');
  await expectTitles(colleague, ['Rechnung 77']);
  await rows(colleague).getByText('€1,234.50').waitFor();
  await colleague.getByRole('link', { name: 'Rechnung 77' }).click();
  await button(colleague, 'Send a copy').click();
  await colleague.getByRole('textbox', { name: 'To', exact: true }).fill('bo@example.com');
  await mailFrame(colleague).getByText('1.234,50').waitFor();
  await world.wait(await submitForm(colleague), 'delivered');
  expect(mailed()).toEqual([
    'ana@example.com | Rechnung 77 | scan.pdf | First',
    'bo@example.com | Rechnung 77 | scan.pdf | First',
  ]);
  for (const { raw } of relay.messages) expect(raw).toContain('X-Account: 42');
});

test('a month of PDFs goes from a ZIP once it is whole and approved, and the next month needs no matching', async () => {
  const sheet = (...lines: string[]) =>
    Buffer.from(['Rechnungsnummer;Datum;Kunde;Netto;Brutto (EUR);E-Mail', ...lines].join('\r\n'));
  const pdfs = (...numbers: string[]) =>
    zipOf(Object.fromEntries(numbers.map((each) => [`Export/RE_${each}.pdf`, pdfShowing(`PDF ${each}`)])));
  const page = await visit('/batches/new', 'sender');
  const chooseZip = (buffer: Buffer) =>
    page
      .getByLabel('ZIP of your own PDFs')
      .setInputFiles({ name: 'pdfs.zip', mimeType: 'application/zip', buffer });

  await chooseSheet(
    page,
    'Mai.csv',
    sheet(
      '1001;31.05.2026;Müller;1.000,00;1.190,00;mueller@example.com',
      '1002;31.05.2026;Weiß;100,00;119,00;weiss(at)example.com',
      '1003;31.05.2026;Öztürk;10,00;11,90;oe@example.com',
    ),
  );
  await chooseZip(readFileSync(join(__dirname, '../fixtures/zips/info-zip-password.zip')));
  await says(page, /The ZIP holds .* which is encrypted; make the ZIP again with no password/);
  await chooseZip(pdfs('1001', '1002', '1030'));
  await tickMail(page);
  await checkRows(page);
  await page.getByRole('list', { name: 'Missing files' }).getByText('RE_1003.pdf').waitFor();
  await page.getByRole('list', { name: 'Unused files' }).getByText('Export/RE_1030.pdf').waitFor();
  await page.getByLabel('New value for row 3, E-Mail').fill('weiss@example.com');
  await inspect(page, 'batch-zip-unmatched');

  await chooseZip(pdfs('1001', '1002', '1003'));
  await says(page, 'pdfs.zip holds 3 files.');
  await checkRows(page);
  await says(page, '€1,320.90');
  await page.getByRole('button', { name: /Rechnung 1002/ }).click();
  await shows(page, 'PDF 1002');
  await mailFrame(page).getByText('119,00').waitFor();
  await inspect(page, 'batch-zip-checked');
  await page.getByLabel('Hold it for approval').check();
  await button(page, 'Submit for approval: 3 documents').click();
  await stateIs(page, 'Needs approval');

  const approver = await visit(page.url().replace(/^.*?\/batches/, '/batches'), 'approver');
  await approver.getByRole('button', { name: /Rechnung 1003/ }).click();
  await shows(approver, 'PDF 1003');
  await says(approver, 'Öztürk · €11.90 · 31 May 2026');
  await inspect(approver, 'batch-zip-held');
  expect(mailed()).toEqual([]);
  await decide(approver, 'Approve');
  await stateIs(approver, 'Ended');

  await page.goto('/batches/new');
  await chooseSheet(page, 'Juni.csv', sheet('1004;30.06.2026;Müller;1,00;1,19;mueller@example.com'));
  await says(page, 'These rows need their PDFs');
  await chooseZip(pdfs('1004'));
  await says(page, 'pdfs.zip holds 1 file.');
  await checkRows(page);
  await button(page, 'Send 1 document').click();
  await stateIs(page, 'Ended');
  expect(mailed()).toEqual([
    'mueller@example.com | Rechnung 1001 | RE_1001.pdf | PDF 1001',
    'mueller@example.com | Rechnung 1004 | RE_1004.pdf | PDF 1004',
    'oe@example.com | Rechnung 1003 | RE_1003.pdf | PDF 1003',
    'weiss@example.com | Rechnung 1002 | RE_1002.pdf | PDF 1002',
  ]);
});
