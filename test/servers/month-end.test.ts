// A clerk's two month ends under one file name, with approval, real bounces and a corrected file.
import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { checkRows, chooseSheet, decide, setText, stateIs } from '../support/batch-pages';
import { button, heading, inspect, rows, useBrowser } from '../support/browser';
import { eventually } from '../support/waiting';
import { postfixRig } from './postfix';

let rig: Awaited<ReturnType<typeof postfixRig>>;
beforeAll(async () => {
  rig = await postfixRig();
});
afterAll(async () => {
  await world.temporal.schedule.getHandle(`${world.env.Z29C_TASK_QUEUE}-mailbox-mail`).delete();
  await rig.close();
});
const { world, visit } = useBrowser((config) => {
  config.destinations = { mail: rig.settings };
});

const sheet = (date, ...invoices) =>
  Buffer.from(
    [
      'Invoice number,Invoice date,Customer,E-mail,Description,Unit price',
      ...invoices.map(
        ([number, customer, to, price]) =>
          `${number},${date},${customer},${to.replace(/\w+/g, '$&@example.com')},Work,${price}`,
      ),
    ].join('\r\n'),
  );
const december = (second, third) =>
  sheet(
    '2026-12-31',
    ['00101', 'Alder', 'ana', 100],
    ['00102', 'Birch', second, 200],
    ['00103', 'Cedar', third, 300],
  );

const figure = (page, name, value) =>
  page
    .locator('.tally > div')
    .filter({ hasText: new RegExp(`^${name}${value}$`) })
    .waitFor();
const attention = (page) => page.getByRole('link', { name: /^Needs attention/ }).first();

async function approve(run) {
  const approver = await visit(`/batches/show?name=invoices.csv&run=${run}`, 'approver');
  await decide(approver, 'Approve');
  await approver.context().close();
}

async function readReport(page, run) {
  await page.goto(`/batches/show?name=invoices.csv&run=${run}`);
  const [saved] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Report' }).click(),
  ]);
  expect(saved.suggestedFilename()).toMatch(new RegExp(`^invoices-report-.*-run-${run}.csv$`));
  return parse<any>(readFileSync(await saved.path()), { columns: true, bom: true });
}

test('two months end with two right reports, each invoice once, and nothing left to do', async () => {
  const page = await visit('/batches/new');
  await chooseSheet(page, 'invoices.csv', december('gone', 'ana;left'));
  await setText(page, 'Currency', 'EUR');
  await setText(page, 'Seller › Name', 'Example Workshop');
  await page.getByRole('checkbox', { name: 'mail', exact: true }).check();
  await checkRows(page);
  await page.getByRole('checkbox', { name: 'Hold it for approval' }).check();
  const broken = { name: 'terms.pdf', mimeType: 'application/pdf', buffer: Buffer.from('no PDF') };
  await page.getByLabel('Attach files to every mail').setInputFiles(broken);
  await button(page, 'Remove terms.pdf').waitFor();
  expect(await button(page, 'Submit for approval: 3 documents').isDisabled()).toBe(true);
  await button(page, 'Remove terms.pdf').click();
  await button(page, 'Submit for approval: 3 documents').click();
  await stateIs(page, 'Needs approval');

  // The same rows under the name that a browser gives a second download, and a new one that must say that it waits.
  await page.goto('/batches/new');
  await chooseSheet(page, 'invoices (1).csv', december('gone', 'ana;left'));
  await checkRows(page);
  await page.getByText('It waits in run 1 of invoices.csv').first().waitFor();
  await page.getByText('There is nothing new to send').waitFor();
  await chooseSheet(page, 'invoices (1).csv', sheet('2026-12-31', ['00104', 'Dogwood', 'bo', 1]));
  await checkRows(page);
  await page.getByText('An earlier run of this name is held for approval').waitFor();
  await button(page, 'Submit for approval: 1 document').waitFor();
  expect(rig.mailsOf('ana')).toEqual([]);

  await page.goto('/batches/show?name=invoices.csv');
  await approve(1);
  await figure(page, 'Ended another way', 2);
  await eventually(
    async () => (await rows(page).count()) === 2 && /2/.test(await attention(page).innerText()),
  );
  await inspect(page, 'run-with-bounces');

  await page.getByRole('link', { name: 'Upload the corrected file' }).click();
  await chooseSheet(page, 'invoices (2).csv', december('bo', 'ana;bo'));
  const again = page.getByRole('list', { name: 'What goes again' }).getByRole('listitem');
  await again.first().waitFor();
  expect(await again.allInnerTexts()).toEqual([
    'Invoice 00102 to bo@example.com, in place of gone@example.com',
    'Invoice 00103 to bo@example.com, in place of left@example.com',
  ]);
  await inspect(page, 'run-mending');
  await button(page, 'Submit for approval: 2 documents').click();
  await page.getByText(/It mends run 1/).waitFor();
  await approve(2);
  await figure(page, 'Delivered', 2);

  // January has a number that has lost its zeros, and an address that is known to be dead.
  await page.goto('/batches/new');
  await chooseSheet(
    page,
    'invoices.csv',
    sheet('2027-01-31', ['101', 'Alder', 'ana', 110], ['00202', 'Birch', 'gone', 220]),
  );
  await checkRows(page);
  await page.getByText(/Invoice 101.*Invoice 00101/).waitFor();
  await page
    .getByText(/Invoice 00202.*gone@example.com/)
    .first()
    .waitFor();
  await chooseSheet(
    page,
    'invoices.csv',
    sheet('2027-01-31', ['00201', 'Alder', 'ana', 110], ['00202', 'Birch', 'bo', 220]),
  );
  await checkRows(page);
  await page.getByRole('checkbox', { name: 'Hold it for approval' }).check();
  await button(page, 'Submit for approval: 2 documents').click();
  await heading(page, 'invoices.csv');
  await approve(3);
  await figure(page, 'Delivered', 2);
  await page.getByRole('link', { name: 'See its deliveries' }).click();
  await eventually(async () => (await rows(page).count()) === 2);
  expect((await rows(page).allInnerTexts()).join()).not.toContain('0010');

  const brief = (lines) =>
    lines.map(({ number, customer, addresses, amount, outcome }) => [
      number,
      customer,
      addresses,
      amount,
      outcome,
    ]);
  const first = await readReport(page, 1);
  expect(brief(first)).toEqual([
    ['00101', 'Alder', 'ana@example.com', '100.00', 'Delivered'],
    ['00102', 'Birch', 'gone@example.com', '200.00', 'Sent later'],
    ['00103', 'Cedar', 'ana@example.com, left@example.com', '300.00', 'Sent later'],
  ]);
  expect(first[1].note).toMatch(
    /^gone@example.com: The mailbox does not exist. Sent on .* to bo@example.com, in run 2 of invoices.csv.$/,
  );
  await figure(page, 'Sent later', 2);
  await inspect(page, 'run-mended');
  expect(brief(await readReport(page, 3))).toEqual([
    ['00201', 'Alder', 'ana@example.com', '110.00', 'Delivered'],
    ['00202', 'Birch', 'bo@example.com', '220.00', 'Delivered'],
  ]);
  const numbersOf = (user) =>
    rig
      .mailsOf(user)
      .map((mail) => /^Subject: .*?(\d+)/m.exec(mail)![1])
      .sort();
  expect([numbersOf('ana'), numbersOf('bo')]).toEqual([
    ['00101', '00103', '00201'],
    ['00102', '00103', '00202'],
  ]);

  await page.goto('/batches');
  await page.getByRole('link', { name: 'invoices.csv, run 1' }).waitFor();
  await inspect(page, 'runs');
  await attention(page).click();
  await page.getByText('Nothing needs attention').waitFor();
});
