// Visits every page in each of its states. With SCREENSHOTS=folder it also saves a picture of each.
import type { Page } from 'playwright-core';
import { Z29cClient } from '../../client/client';
import {
  ACTIONS,
  atDelivery,
  button,
  fillLetter,
  heading,
  hold,
  inStore,
  inspect,
  keyInAddress,
  LOOK_UPS,
  lose,
  SUBMISSIONS,
  useBrowser,
} from '../support/browser';
import { INVOICE, LETTER } from '../support/world';

const { world, visit } = useBrowser((config) => {
  delete config.destinations.both;
  config.destinations.stuck = {
    ...config.destinations.opaque,
    retry: { attempts: 1, initial: '1h', max: '1h' },
  };
  config.destinations.mail = { type: 'smtp', url: 'smtp://127.0.0.1:1', from: 'billing@example.com' };
});

let invoices = 1041;
function invoice(deliveries, more = {}) {
  const number = `INV-${++invoices}`;
  const document = { template: 'invoice', data: { ...INVOICE, number }, filename: `Invoice ${number}.pdf` };
  return world.command(deliveries, { key: number.toLowerCase(), document, ...more });
}

async function inspectDelivery(page: Page, { workflowId }, name: string, shows: string) {
  await page.goto(`/deliveries/${workflowId}`);
  await page.getByText(shows).first().waitFor();
  await inspect(page, `delivery-${name}`);
}

test('the pages of someone who has sent nothing, or is not signed in', async () => {
  const page = await visit('/', 'stranger');
  for (const [path, name, shows] of [
    ['/', 'list-empty', 'No deliveries yet'],
    ['/review', 'queue-empty', 'Nothing waits for review'],
    ['/figures', 'figures-empty', 'No receipt in this period'],
    ['/operations/unknown', 'operation-unknown', 'This page keeps looking'],
    ['/deliveries/unknown', 'delivery-missing', 'There is no such delivery'],
    ['/nowhere', 'no-page', 'There is no such page'],
  ]) {
    await page.goto(path);
    await page.getByText(shows).waitFor();
    await inspect(page, name);
  }
  await button(page, 'Sign out').click();
  await page.getByLabel('Access token').fill('wrong');
  await button(page, 'Sign in').click();
  await page.locator('[aria-invalid]').waitFor();
  await inspect(page, 'sign-in');
});

test('the form: empty, refused, filled in, and for an upload', async () => {
  const page = await visit('/send');
  await page.getByText('No preview yet').waitFor();
  await inspect(page, 'form-empty');
  await page.getByRole('checkbox', { name: 'mail' }).check();
  await button(page, 'Submit').click();
  await page.getByText('Correct this first').waitFor();
  await inspect(page, 'form-problems');

  await page.goto('/send');
  await button(page, 'Fill in the sample').click();
  await page.getByRole('checkbox', { name: 'keyed' }).check();
  await page.getByRole('checkbox', { name: 'mail' }).check();
  await page.getByRole('img', { name: 'Page 1 of 1' }).waitFor();
  await inspect(page, 'form-filled');
  await page.getByLabel('Make it from').selectOption({ label: 'A file of my own' });
  await page.getByText('Choose a file to see it here').waitFor();
  await inspect(page, 'form-upload');
});

test('a request that has no receipt yet', async () => {
  const page = await visit('/send');
  const context = page.context();
  await lose(context, 'request', SUBMISSIONS);
  const submission = await hold(context, SUBMISSIONS);
  await fillLetter(page);
  await button(page, 'Submit').click();
  const key = await keyInAddress(page);
  await inspect(page, 'operation-submitting');
  submission.open();
  await heading(page, /^Checking whether/);
  await inspect(page, 'operation-checking');
  await context.setOffline(true);
  await heading(page, 'Waiting for the network');
  await inspect(page, 'operation-offline');
  await page.goBack();
  await heading(page, /already been submitted/);
  await inspect(page, 'form-submitted');
  await context.setOffline(false);

  await lose(context, 'request', LOOK_UPS);
  const entry = await inStore(page, 'outbox', `get('${key}')`);
  const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString();
  const problems = [{ field: 'deliveries[0].destination', message: 'is not in the config' }];
  for (const [name, change, shows] of [
    ['near-expiry', { savedAt: inDays(-28), expiresAt: inDays(2) }, 'The key is about to expire'],
    [
      'expired',
      { savedAt: inDays(-31), expiresAt: inDays(-1), ending: { is: 'expired' } },
      'It may have been delivered',
    ],
    ['refused', { ending: { is: 'refused', problems } }, 'What is wrong'],
  ] as const) {
    await inStore(page, 'outbox', `put(${JSON.stringify({ ...entry, ...change, key: name })})`);
    await page.goto(`/operations/${name}`);
    await page.getByText(shows).waitFor();
    await inspect(page, `operation-${name}`);
  }
  await page.goto('/');
  await heading(page, 'Deliveries');
  await inspect(page, 'list-outbox');
  await context.clearCookies();
  await page.getByText('kept in the outbox').waitFor();
  await inspect(page, 'sign-in-again');
});

test('a delivery in review, its dialogs, and what each decision leaves', async () => {
  const status = await world.deliver(invoice(['keyed:lose-reply', 'lookup:lose-reply', 'opaque:lose-reply']));
  await world.wait(status.workflowId, ({ steps }) => steps.filter(({ receipt }) => receipt).length === 2);
  const page = await visit(`/deliveries/${status.workflowId}`);
  await page.getByText('No clear reply came').first().waitFor();
  await inspect(page, 'delivery-review');

  await button(page, 'Send again and accept a possible duplicate').click();
  await inspect(page, 'dialog-duplicate');
  await page.keyboard.press('Escape');
  await button(page, 'Attach verified evidence').click();
  await page.getByRole('textbox', { name: 'Evidence' }).fill('Listed in the partner’s portal');
  await page.keyboard.press('Tab');
  await button(page.getByRole('dialog'), 'Attach verified evidence').click();
  await inspect(page, 'dialog-evidence');
  const action = await lose(page.context(), 'request', ACTIONS);
  await page.getByRole('textbox', { name: 'Reason' }).fill('The effect key matches');
  await button(page.getByRole('dialog'), 'Attach verified evidence').click();
  await page.getByRole('complementary').getByText('Checking whether').waitFor();
  await inspect(page, 'delivery-action-pending');
  action.mend();
  await page.getByText('Manual receipt').waitFor();
  for (const history of await page.getByText('History:').all()) await history.click();
  await inspect(page, 'delivery-manual');
});

test('a delivery in each other open state', async () => {
  const page = await visit();
  const idle = world.command('opaque');
  const elsewhere = Z29cClient.fromEnvironment({}, { ...world.env, Z29C_TASK_QUEUE: 'no-worker' });
  await inspectDelivery(page, (await elsewhere.submit(idle)) as any, 'recorded', 'It waits for a worker');
  await elsewhere.close();

  const after = { id: 'copy', destination: 'keyed', after: ['stuck'] };
  const blocked = await world.deliver(invoice(['stuck:401*', after]));
  await inspectDelivery(page, blocked, 'blocked', 'An operator must mend the account');
  const glyph = { template: 'letter', data: { ...LETTER, body: '請求書' } };
  await inspectDelivery(
    page,
    await world.deliver(world.command('keyed', { document: glyph })),
    'stopped',
    'Resume preparation',
  );

  const interrupted = await world.deliver(invoice('stuck:401*'));
  await world.handle(interrupted.workflowId).terminate();
  await inspectDelivery(page, interrupted, 'interrupted', 'The run was interrupted');
});

test('a delivery in each settled state', async () => {
  const page = await visit();
  const after = async (deliveries, action, state, fields?) => {
    const status = await world.deliver(invoice(deliveries));
    await world.act(status, action, fields);
    return world.wait(status.workflowId, state);
  };
  const duplicate = { reference: 'keyed-0099', evidence: 'Listed twice in the portal' };
  const states = await Promise.all([
    world.deliver(invoice(['keyed', 'opaque:400'], { metadata: { batch: 'december' } })),
    after('opaque:lose-reply', 'waive', 'unresolved'),
    after('keyed', 'withdraw', 'withdrawn'),
    after('keyed', 'link-duplicate', ({ steps }) => steps[0].duplicates, duplicate),
    after('stuck:401*', 'cancel', 'cancelled'),
    world.deliver(invoice('keyed')),
  ]);
  await inspectDelivery(page, states[0], 'partly', 'The destination refused');
  await inspectDelivery(page, states[1], 'unresolved', 'Closed without knowing');
  await inspectDelivery(page, states[2], 'withdrawn', 'Receipt of the withdrawal');
  await inspectDelivery(page, states[3], 'duplicate', 'Delivered more than once');
  await inspectDelivery(page, states[4], 'cancelled', 'Cancelled before anything');
});

test('the list, the queue, the figures and the sandbox', async () => {
  await Promise.all([1, 2, 3].map(() => world.deliver(invoice('opaque:lose-reply'))));
  const page = await visit();
  await page.getByText('Needs review').last().waitFor();
  await inspect(page, 'list');

  await page.goto('/review');
  await page.getByText('3 waiting', { exact: true }).last().waitFor();
  await page
    .getByRole('checkbox', { name: /^Select inv/ })
    .first()
    .check();
  await page
    .getByRole('button', { name: /^Review inv/ })
    .first()
    .click();
  await page.getByText('No clear reply came').waitFor();
  await inspect(page, 'queue');
  await page.getByLabel('Select all on this page').check();
  await button(page.getByRole('group', { name: 'Decide for the selected' }), 'Close without knowing').click();
  const selected = page.getByRole('list', { name: 'The selected' }).getByRole('listitem');
  expect(await selected.allInnerTexts()).toEqual(
    Array(3).fill(
      expect.stringMatching(/^Invoice INV-\d+ .*\nŁódź Próba Sp. z o.o. · €1,476.13 · 1 Dec 2026$/),
    ),
  );
  await inspect(page, 'dialog-bulk');

  await page.goto('/figures');
  await page.getByText('The oldest began').waitFor();
  await inspect(page, 'figures');

  await page.goto('/sandbox');
  await button(page, 'Send a new test letter').click();
  await page.getByText('The destination accepted it').waitFor();
  await inspect(page, 'sandbox');
  await page.getByRole('link', { name: 'See the delivery' }).click();
  await atDelivery(page);
  await inspect(page, 'delivery-delivered');
});
