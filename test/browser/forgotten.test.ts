// A clerk's search, on a store written by 0.1.0 whose runs Temporal has deleted.
import { cpSync, mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { deleteRuns } from '../../client/delete-runs';
import { DirectoryStore } from '../../store/directory-store';
import { readEvidence } from '../../store/evidence';
import { button, expectTitles, heading, inspect, rows, search, useBrowser } from '../support/browser';
import { accessRules } from '../support/gateway';
import { invoiceCommand } from '../support/invoices';
import { CLOSE, decide } from '../support/reviewing';
import { eventually } from '../support/waiting';
import { readFixture, releaseFolder } from '../upgrade/releases';

const { deliveries } = readFixture('0.1.0', 'deliveries.json');
const idOf = (name: string): string => deliveries.find((each) => each.name === name).workflowId;
const store = mkdtempSync(join(process.env.TEST_SCRATCH!, 'released-store-'));
cpSync(join(releaseFolder('0.1.0'), 'store'), store, { recursive: true });

const { world, visit } = useBrowser((config) => {
  // The fixture grows older, and must never be due for erasure.
  config.store = { type: 'directory', path: store, retain: '30000d' };
  config.access = accessRules('acme');
});
const TEMPORAL = { name: 'Open in Temporal' };

test('what 0.1.0 delivered is found, read and acted on, and nothing is sent again', async () => {
  const workflowId = idOf('delivered');
  expect(await world.client.status(workflowId)).toBeUndefined();
  const page = await visit();
  await search(page, 'example customer');
  const intents = readdirSync(store, { recursive: true }).filter((name) => `${name}`.endsWith('intent.json'));
  await eventually(async () => (await rows(page).count()) === intents.length, 45_000);
  await inspect(page, 'forgotten-list');
  await search(page, 'keyed-0010');
  await expectTitles(page, ['Renewal notice']);
  expect(await rows(page).innerText()).toMatch(/Example Customer[\s\S]*1 Dec 2026[\s\S]*Delivered/);

  await rows(page).getByRole('link').click();
  await page.getByText('Every destination has the document.').first().waitFor();
  expect(page.url()).toContain(workflowId);
  await page.getByRole('img', { name: 'Page 1 of 1' }).waitFor();
  await page.getByRole('link', { name: 'Evidence' }).waitFor();
  expect(await page.getByRole('link', TEMPORAL).count()).toBe(0);
  await inspect(page, 'forgotten-delivery');

  await decide(page, 'Link a duplicate', { Reference: 'keyed-0099', Evidence: 'Listed twice in the portal' });
  await page.getByRole('heading', { name: 'Duplicate', exact: true }).waitFor();
  await page.getByRole('link', TEMPORAL).waitFor();
  expect((await readEvidence(new DirectoryStore(store), workflowId))!.actions).toMatchObject([
    { status: 'applied', action: { action: 'link-duplicate', author: 'Ana' } },
  ]);
  expect(world.sandbox.requests).toEqual([]);
});

test('a review that 0.1.0 left open needs attention, and can be closed', async () => {
  const page = await visit('/?attention=true');
  await search(page, 'in-review-after-signals');
  await expectTitles(page, ['Renewal notice']);
  expect(await rows(page).innerText()).toContain('To opaque: Outcome unknown.');
  await rows(page).getByRole('link', { name: 'Review it' }).click();
  await decide(page, CLOSE, { 'Residual risk': 'It is long past' });
  await page.getByText('A reviewer closed the review.').first().waitFor();
  await world.wait(idOf('in-review-after-signals'), 'unresolved');
  expect(world.sandbox.requests).toEqual([]);
});

test('the key of an erased delivery is not taken for an unused one', async () => {
  const page = await visit('/?q=erased');
  await rows(page).getByText('Erased', { exact: true }).waitFor();
});

test('an invoice whose run was deleted is found by its number, and withdrawn', async () => {
  const invoice = (number, customer) =>
    world.deliver(invoiceCommand(world, number, customer, { subject: 'acme', filename: 'Invoice.pdf' }));
  const statuses = await Promise.all([invoice('INV-1042', 'Müller GmbH'), invoice('INV-1043', 'Łódź Próba')]);
  await Promise.all(
    statuses.map(async ({ workflowId }) => {
      await world.closed(workflowId);
      await deleteRuns(world.client.temporal, workflowId);
    }),
  );
  const page = await visit();
  await search(page, 'INV-1042');
  await expectTitles(page, ['Invoice INV-1042']);
  await rows(page).getByRole('link').click();
  await heading(page, 'Invoice INV-1042');
  await page.getByText('Müller GmbH · €1,476.13 · 1 Dec 2026').waitFor();
  await button(page, 'Create corrected request').waitFor();
  expect(await page.getByRole('link', TEMPORAL).count()).toBe(0);

  await decide(page, 'Request withdrawal');
  await page.getByText('Receipt of the withdrawal').waitFor();
  await page.goBack();
  await eventually(async () => (await rows(page).allInnerTexts())[0]?.includes('Withdrawn'));
  expect(world.sandbox.requests.map(({ method }) => method)).toEqual(['POST', 'POST', 'DELETE']);
}, 240_000);
