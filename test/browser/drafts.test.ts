// Nothing that was typed is lost, and nothing is sent but what the form shows.
import type { Page } from 'playwright-core';
import { samplePdf } from '../../apps/testkit';
import { workflowIdOf } from '../../protocol/identity';
import { readEvidence } from '../../store/evidence';
import {
  atDelivery,
  button,
  fillLetter,
  focused,
  heading,
  hold,
  inStore,
  posts,
  submitForm,
  useBrowser,
  violations,
} from '../support/browser';
import { TOKENS } from '../support/gateway';
import { eventually } from '../support/waiting';

const { world, visit, countFromNow } = useBrowser((config) => {
  config.destinations.mail = { type: 'smtp', url: 'smtp://127.0.0.1:1', from: 'billing@example.com' };
});

const PREVIEWS = '**/v1/previews';
const OTHER_SUBMITTED = 'Another tab submitted a different version of this form';
const main = (page: Page) => page.getByRole('main');
const drafts = (page: Page) => page.getByRole('region', { name: 'Your drafts' });
const newRequest = (page: Page) => page.getByRole('link', { name: 'New request', exact: true }).click();
const saved = (page: Page, text: string) =>
  eventually(async () => JSON.stringify(await inStore(page, 'forms', 'getAll()')).includes(text));

async function commandOf(workflowId: string) {
  await world.wait(workflowId, 'delivered');
  return (await readEvidence(world.store, workflowId))!.command;
}
const bodySentBy = async (page: Page) => (await commandOf(await submitForm(page))).document.data!.body;

/** A letter in two tabs. A frozen tab hears nothing from the other. */
async function twoTabs({ frozen = false } = {}) {
  const first = await visit('/send');
  await fillLetter(first);
  await saved(first, 'opaque');
  const second = await first.context().newPage();
  if (frozen) await second.addInitScript('window.BroadcastChannel = class { postMessage() {} }');
  await second.goto(first.url());
  await second.getByLabel('Body').waitFor();
  return { first, second, sent: posts(first.context(), '/v1/deliveries') };
}

test('a half-filled form is listed for its author alone, until it is submitted or discarded', async () => {
  const page = await visit('/send');
  await fillLetter(page);
  await newRequest(page);
  await drafts(page).getByText('Renewal notice').waitFor();
  await page.getByLabel('Invoice number').fill('INV-7');
  await saved(page, 'INV-7');

  for (const as of ['sender', 'stranger', 'both']) {
    await page.goto('/healthz');
    await page.goto(`/send#token=${TOKENS[as]}`);
    await page.getByLabel('Invoice number').waitFor();
    expect(await drafts(page).getByRole('listitem').count()).toBe(as === 'both' ? 2 : 0);
  }
  expect(await violations(page)).toEqual([]);
  await button(page, 'Discard Invoice').click();
  await button(page, 'Discard it').click();
  await drafts(page).getByText('INV-7').waitFor({ state: 'detached' });
  await drafts(page).getByRole('link', { name: 'Letter to opaque' }).click();
  expect(await bodySentBy(page)).toBe('Dear customer');
  await newRequest(page);
  await page.getByLabel('Invoice number').waitFor();
  expect(await drafts(page).count()).toBe(0);
});

test('a draft of release 0.1.0 is listed however old, and is sent whole', async () => {
  const page = await visit('/send');
  const { id: caller } = await (await page.request.get('/v1/session')).json();
  const draft = {
    document: { template: 'letter', data: { title: 'Old', body: 'From last year' }, filename: 'Old.pdf' },
    deliveries: [{ destination: 'opaque', params: { account: '42' } }],
  };
  const form = { v: 1, id: `${caller}/old`, caller, savedAt: '2025-01-01T00:00:00.000Z', draft };
  await page.getByLabel('Invoice number').waitFor();
  await inStore(page, 'forms', `put(${JSON.stringify(form)})`);
  await page.reload();
  await drafts(page).getByRole('link', { name: 'Old.pdf to opaque' }).click();
  expect(await commandOf(await submitForm(page))).toMatchObject(draft);
});

test('the sample asks before it replaces what was typed', async () => {
  const page = await visit('/send');
  const number = page.getByLabel('Invoice number');
  await number.fill('Mine');
  await button(page, 'Fill in the sample').click();
  expect(await number.inputValue()).toBe('Mine');
  expect(await focused(page)).toBe('BUTTON Keep what I typed');
  await page.keyboard.press('Enter');
  expect(await number.inputValue()).toBe('Mine');
  await button(page, 'Fill in the sample').click();
  await button(page, 'Replace it').click();
  expect(await number.inputValue()).toBe(require('../../documents/templates/invoice/sample.json').number);
});

test('a file name, another template and an unticked destination outlive a reload, and only what shows is sent', async () => {
  const page = await visit('/send');
  const mail = page.getByRole('checkbox', { name: 'mail', exact: true });
  const to = page.getByRole('textbox', { name: 'To', exact: true });
  await fillLetter(page);
  await mail.check();
  await to.fill('ana@example.com');
  await page.getByLabel('Message', { exact: true }).fill('Not for sending');
  await mail.uncheck();
  await page.getByLabel('Make it from').selectOption({ label: 'A file of my own' });
  await page.getByLabel('File name').fill('Contract.pdf');
  await page
    .getByLabel('Your file')
    .setInputFiles({ name: 'scan-001.pdf', buffer: Buffer.from(samplePdf()), mimeType: 'application/pdf' });
  await saved(page, 'sha256:');
  await page.reload();

  expect(await page.getByLabel('File name').inputValue()).toBe('Contract.pdf');
  await mail.check();
  expect(await to.inputValue()).toBe('ana@example.com');
  expect(await page.getByLabel('Message', { exact: true }).inputValue()).toBe('Not for sending');
  await mail.uncheck();
  await page.getByLabel('Make it from').selectOption('letter');
  const sent = posts(page.context(), '/v1/deliveries');
  await submitForm(page);
  expect(sent[0].postDataJSON()).toEqual({
    document: {
      template: 'letter',
      data: { title: 'Renewal notice', body: 'Dear customer' },
      filename: 'Contract.pdf',
    },
    deliveries: [{ destination: 'opaque', params: {} }],
    confirmedAt: expect.any(String),
  });
});

test('half-typed JSON outlives a reload, and is not sent from a field that is folded away', async () => {
  const page = await visit('/send');
  const sent = posts(page.context(), '/v1/deliveries');
  await fillLetter(page);
  await page.getByText('Extra fields').click();
  await page.getByLabel('Fields').fill('{"account": 4}');
  await page.getByLabel('Fields').fill('{"account": 42');
  await saved(page, ': 42');
  await page.reload();
  expect(await page.getByLabel('Fields').inputValue()).toBe('{"account": 42');
  await page.getByText('Extra fields').click();
  await page.getByLabel('Fields').waitFor({ state: 'detached' });
  await button(page, 'Submit').click();
  await page.getByText('opaque is not valid JSON').waitFor();
  expect(sent).toEqual([]);
});

test.each([
  ['the tab that changed it', 'second', 'first', ['Another letter', 'Dear customer']],
  ['the tab that did not', 'first', 'second', ['Dear customer', 'Another letter']],
])(
  'when a form is changed in one tab and submitted by %s, the other keeps its draft',
  async (_, one, other, bodies) => {
    const tabs = await twoTabs();
    await tabs.second.getByLabel('Body').fill('Another letter');
    await saved(tabs.second, 'Another letter');
    expect(await bodySentBy(tabs[one])).toBe(bodies[0]);
    await main(tabs[other]).getByText(OTHER_SUBMITTED).waitFor();
    await tabs[other].reload();
    await main(tabs[other]).getByText(OTHER_SUBMITTED).waitFor();
    expect(tabs.sent).toHaveLength(1);
    expect(await bodySentBy(tabs[other])).toBe(bodies[1]);
  },
);

test('a frozen tab whose form was submitted with another draft sends nothing at its first Submit', async () => {
  const { first, second, sent } = await twoTabs({ frozen: true });
  await first.getByLabel('Body').fill('Another letter');
  await submitForm(first);
  await button(second, 'Submit').click();
  await main(second).getByText(OTHER_SUBMITTED).waitFor();
  expect(sent).toHaveLength(1);
  expect(await bodySentBy(second)).toBe('Dear customer');
});

test('two tabs that type in one form come to have a draft each, and no key press is lost', async () => {
  const { first, second } = await twoTabs();
  await second.getByLabel('Body').fill('From the second');
  await saved(second, 'From the second');
  await first.getByLabel('Body').selectText();
  await first.keyboard.type('From the first', { delay: 20 });
  for (const tab of [first, second]) await main(tab).getByText('also changed in another tab').waitFor();
  await saved(first, 'From the first');
  expect(await inStore(first, 'forms', 'count()')).toBe(2);
  for (const tab of [first, second]) await tab.reload();
  expect(await first.getByLabel('Body').inputValue()).toBe('From the first');
  expect(await second.getByLabel('Body').inputValue()).toBe('From the second');
});

test('an unchanged second tab learns that its form was submitted, and keeps no copy', async () => {
  const { first, second } = await twoTabs();
  await submitForm(first);
  await heading(second, 'This form has already made a delivery');
  expect(await inStore(first, 'forms', 'count()')).toBe(1);
});

test('while Submit waits for a slow preview nothing can be changed, and a reload does not drop it', async () => {
  const page = await visit('/send');
  const previews = await hold(page.context(), PREVIEWS);
  const expectOne = countFromNow();
  await fillLetter(page);
  await button(page, 'Submit').click();
  expect(await page.getByLabel('Body').isEditable()).toBe(false);
  await page.getByText('Saved. Checking the document').waitFor();
  const [{ key, tries }] = await inStore(page, 'outbox', 'getAll()');
  expect(tries).toBe(0);
  await page.reload();
  previews.open();
  await page.getByRole('link', { name: /^See (the delivery|what became of it)/ }).click();
  await atDelivery(page);
  await expectOne(key);
  expect((await commandOf(workflowIdOf(world.subject, key))).document.data!.body).toBe('Dear customer');
});

test('a mistake that a slow preview finds unlocks the form, with nothing sent', async () => {
  const page = await visit('/send');
  const previews = await hold(page.context(), PREVIEWS);
  const sent = posts(page.context(), '/v1/deliveries');
  await fillLetter(page);
  await page.getByLabel('Locale').fill('not a locale');
  await button(page, 'Submit').click();
  await page.getByText('Saved. Checking the document').waitFor();
  previews.open();
  await page.getByRole('region', { name: 'What must be corrected' }).getByText('Locale').waitFor();
  await eventually(async () => (await focused(page)) === 'SECTION What must be corrected');
  expect(sent).toEqual([]);
  await page.getByLabel('Locale').fill('');
  expect(await bodySentBy(page)).toBe('Dear customer');
  expect(sent).toHaveLength(1);
});
