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

test('a fix has no fallback once someone has the mail, and none is offered once a fix has gone by post', async () => {
  const mailTo = (...to: string[]) =>
    world.command([
      { destination: 'mail', params: { to, subject: 'Renewal' } },
      { destination: 'post', fallbackFor: 'mail' },
    ]);
  const partial = await world.deliver(mailTo('cy@example.com', '550@example.com'));
  const page = await visit(`/deliveries/${partial.workflowId}/fix`);
  async function fixTo(address: string, note: string) {
    await page.getByLabel('New address').fill(address);
    await says(page, note);
    await button(page, 'Send').click();
    await atDelivery(page);
    return world.wait(page.url().split('/').at(-1)!, 'delivered');
  }
  const second = await fixTo('bo@example.com', 'It then no longer goes by post');
  expect([second.steps.length, letters(partial.workflowId)]).toEqual([1, 0]);

  const command = mailTo('550@example.com');
  world.fault(command, 'post', { commit: false, reply: { status: 422 } });
  const failed = await world.deliver(command);
  await page.goto(`/deliveries/${failed.workflowId}/fix`);
  const posted = await fixTo('550@example.org', 'If it fails again, it goes by post.');
  await page.goto(`/deliveries/${failed.workflowId}/fix`);
  await says(page, 'It has been corrected already');
  expect(await page.getByLabel('New address').count()).toBe(0);
  expect([letters(failed.workflowId), letters(posted.workflowId)]).toEqual([0, 1]);
  expect(recipients()).toEqual(['cy@example.com', 'bo@example.com']);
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
