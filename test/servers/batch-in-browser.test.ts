// A billing team's month end, from a spreadsheet to the mails in a real relay.
import { readFileSync } from 'node:fs';
import {
  checkRows,
  chooseSheet,
  decide,
  germanSheet,
  mapGermanSheet,
  setText,
  stateIs,
} from '../support/batch-pages';
import { button, heading, inspect, lose, useBrowser } from '../support/browser';
import { readPdf } from '../support/pdf';
import { mailpitRig } from './mailpit';

let relay: Awaited<ReturnType<typeof mailpitRig>>;
beforeAll(async () => {
  relay = await mailpitRig();
});
afterAll(() => relay.close());
const { world, visit } = useBrowser((config) => {
  config.destinations = { mail: relay.settings };
});

test('a German sheet is matched, mended, approved by a second person, and mailed once', async () => {
  const page = await visit('/batches', 'boss', 'Europe/Berlin');
  await page.getByRole('link', { name: 'New batch' }).click();
  await mapGermanSheet(page, 'Dezember.csv', germanSheet());
  await page.getByRole('checkbox', { name: 'mail', exact: true }).check();
  await setText(page, 'Subject', 'Rechnung {Rechnungsnummer}');
  await setText(page, 'Message', 'Guten Tag {Kunde}, anbei Ihre Rechnung.');
  await checkRows(page);
  await page.getByRole('list', { name: 'Problems' }).getByText('Row 5, E-Mail').first().waitFor();
  await inspect(page, 'batch-problems');
  await page.getByLabel('New value for row 5, E-Mail').fill('joerg@example.com');
  await checkRows(page);
  // 2,545.50 and 120.00 at 19%, and 300.00 at 7%.
  await page.getByText('€3,492.95').waitFor();
  await page.getByRole('button', { name: /Invoice RE-1002/ }).click();
  await page.getByText('Guten Tag Bäckerei Weiß, anbei').waitFor();
  await page.getByText(/80331 München/).waitFor({ state: 'attached' });
  await page.getByRole('checkbox', { name: 'Hold it for approval' }).check();
  await inspect(page, 'batch-checked');
  const [saved] = await Promise.all([page.waitForEvent('download'), button(page, 'Save as a spec').click()]);

  const lost = await lose(page.context(), 'reply', '**/v1/batches', 1);
  await button(page, 'Submit for approval: 3 documents').click();
  await heading(page, 'Dezember.csv');
  expect(lost.seen).toHaveLength(1);
  await page.getByText('You added these rows, so another person must approve them.').waitFor();
  expect(await relay.listed()).toEqual([]);

  const approver = await visit('/batches', 'approver');
  await approver.getByText('Needs approval').waitFor();
  await inspect(approver, 'batches');
  await approver.getByRole('link', { name: 'Dezember.csv' }).click();
  await approver.getByText(/Anfahrt; pauschal/).waitFor({ state: 'attached' });
  await inspect(approver, 'batch-held');
  await decide(approver, 'Approve');
  await stateIs(page, 'Ended');
  await page.getByText('Approved by Dee').waitFor();
  expect(await page.getByText(/^Added by Eli/).count()).toBe(1);

  const mails = (await relay.messages()).sort((a, b) => a.subject!.localeCompare(b.subject!));
  expect(
    mails.map(({ to, subject, attachments }) => [to![0].address, subject, attachments[0].filename]),
  ).toEqual([
    ['mueller@example.com', 'Rechnung RE-1001', 'Invoice RE-1001.pdf'],
    ['weiss@example.com', 'Rechnung RE-1002', 'Invoice RE-1002.pdf'],
    ['joerg@example.com', 'Rechnung RE-1003', 'Invoice RE-1003.pdf'],
  ]);
  expect(readPdf(Buffer.from(mails[0].attachments[0].content as ArrayBuffer)).text).toMatch(
    /Müller & Söhne GmbH.*01067 Dresden.*3,029\.15/s,
  );

  // The saved spec makes the same commands on the command line, and the next upload needs no matching.
  const mended = Buffer.from(germanSheet().toString('latin1').replace('(at)', '@'), 'latin1');
  const spec = world.file('saved.yaml', readFileSync(await saved.path()));
  const { json } = await world.cli('batch', world.file('again.csv', mended), '--spec', spec, '--json');
  expect(json).toMatchObject({ new: 0, alreadyRecorded: 3, conflicts: 0 });
  await page.goto('/batches/new');
  await chooseSheet(page, 'Dezember.csv', mended);
  await checkRows(page);
  await page.getByText('There is nothing new to send').waitFor();
  expect(await relay.listed()).toHaveLength(3);
});
