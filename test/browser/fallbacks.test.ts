import type { Page } from 'playwright-core';
import { workflowIdOf } from '../../protocol/identity';
import { checkRows, chooseSheet, stateIs } from '../support/batch-pages';
import { atDelivery, button, fillLetter, inspect, submitForm, useBrowser } from '../support/browser';
import { smtpRig } from '../support/stand-ins/smtp';

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig();
});
afterAll(() => relay.close());
const { world, visit } = useBrowser((config) => {
  const { opaque } = config.destinations;
  config.destinations = { mail: relay.settings, peppol: opaque, post: opaque, archive: opaque };
});
beforeEach(() => relay.messages.splice(0));

const says = (page: Page, text: string | RegExp) => page.getByRole('main').getByText(text).first().waitFor();
const box = (page: Page, name: string) => page.getByRole('checkbox', { name, exact: true });
const recipients = () => relay.messages.flatMap((message) => message.recipients);
const letters = (workflowId: string) => world.effects(workflowId, 'post').length;

async function chooseFallback(page: Page, step: string, fallback: string) {
  await page
    .getByRole('group', { name: `Delivery ${step}` })
    .getByText('If that fails, send by…')
    .click();
  await page.getByLabel(`Fallback for ${step}`).selectOption(fallback);
}

test('a refused mail goes by post and needs no fix, and its correction keeps the chain', async () => {
  const page = await visit('/send');
  await fillLetter(page, 'mail');
  const to = page.getByRole('textbox', { name: 'To', exact: true });
  await to.fill('550@example.com');
  await page.getByLabel('Subject').fill('Renewal');
  await chooseFallback(page, 'mail', 'post');
  await chooseFallback(page, 'post', 'peppol');
  await box(page, 'mail').uncheck();
  expect(await box(page, 'post').isChecked()).toBe(false);
  await box(page, 'mail').check();
  await says(page, 'It goes only if post fails or bounces.');
  await inspect(page, 'form-fallbacks');
  const first = await submitForm(page);
  await says(page, 'It went by post, because mail failed.');
  await says(page, 'The document went by post.');
  await inspect(page, 'delivery-by-fallback');
  expect(await page.getByRole('link', { name: /Send it again|Fix the address/ }).count()).toBe(0);

  const colleague = await visit(`/deliveries/${first}/fix`, 'sender');
  await says(colleague, 'It went by post instead.');

  await button(page, 'Create corrected request').click();
  await to.fill('ana@example.com');
  const second = await submitForm(page);
  await says(page, /It goes only if mail bounces by .*, your time/);
  await page
    .getByRole('region', { name: 'To post' })
    .getByRole('button', { name: 'Cancel this fallback' })
    .click();
  await button(page.getByRole('dialog'), 'Cancel this fallback').click();
  const { state } = await world.wait(second, ({ steps }) => steps[1].state === 'cancelled');
  expect([state, recipients(), letters(first), letters(second)]).toEqual([
    'delivered',
    ['ana@example.com'],
    1,
    0,
  ]);
  expect(world.effects(first, 'peppol')).toEqual([]);
});

test('a fix skips the way that failed before the mail, and keeps the one after it as a fallback', async () => {
  const { workflowId } = await world.deliver(
    world.command([
      'peppol:422',
      { destination: 'mail', fallbackFor: 'peppol', params: { to: '550@example.com', subject: 'Renewal' } },
      { destination: 'post', fallbackFor: 'mail', params: { fault: '422' } },
      { destination: 'archive', after: ['peppol'] },
    ]),
  );
  const page = await visit(`/deliveries/${workflowId}/fix`);
  await page.getByLabel('New address').fill('ana@example.com');
  await says(page, 'It had not gone to archive either, and now does. If it fails again, it goes by post.');
  await button(page, 'Send').click();
  await atDelivery(page);
  const fix = await world.wait(page.url().split('/').at(-1)!, 'delivered');
  expect(fix.steps).toMatchObject([
    { id: 'mail', state: 'delivered' },
    { id: 'post', state: 'standby', fallbackFor: 'mail' },
    { id: 'archive', state: 'delivered', after: ['mail'] },
  ]);
  expect([recipients(), letters(fix.workflowId)]).toEqual([['ana@example.com'], 0]);
});

test('a reviewer who cannot tell may release the fallback', async () => {
  const { workflowId } = await world.deliver(
    world.command(['peppol:lose-reply', { destination: 'post', fallbackFor: 'peppol' }]),
  );
  const page = await visit(`/deliveries/${workflowId}`);
  await button(page, 'Close without knowing').click();
  await page.getByLabel('Residual risk').fill('A second copy does no harm.');
  await page.getByLabel('Send it by post instead').check();
  expect(letters(workflowId)).toBe(0);
  await button(page.getByRole('dialog'), 'Close without knowing').click();
  await says(page, 'It is the fallback, used because peppol was closed without knowing.');
  await world.wait(workflowId, 'delivered');
  expect(letters(workflowId)).toBe(1);
});

test('in a batch, only the row whose mail is refused goes by post', async () => {
  const page = await visit('/batches/new');
  const rows = ['Title,Body,E-Mail', 'A,Dear Ana,ana@example.com', 'B,Dear Bo,550@example.com'];
  await chooseSheet(page, 'notices.csv', Buffer.from(rows.join('\n')));
  await page.getByLabel('Template').selectOption('letter');
  await page.getByRole('textbox', { name: 'Key' }).fill('notice-{Title}');
  await box(page, 'mail').check();
  await chooseFallback(page, 'mail', 'post');
  await checkRows(page);
  await page
    .getByRole('region', { name: /^Preview of A/ })
    .getByText('It goes only if mail fails')
    .waitFor();
  await inspect(page, 'batch-fallback');
  await button(page, 'Send 2 documents').click();
  await stateIs(page, 'Ended');
  const posted = ['A', 'B'].map((title) => letters(workflowIdOf(world.subject, `notice-${title}`)));
  expect([recipients(), posted]).toEqual([['ana@example.com'], [0, 1]]);
});
