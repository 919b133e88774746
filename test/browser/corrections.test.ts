import type { Page } from 'playwright-core';
import { readEvidence } from '../../store/evidence';
import {
  atDelivery,
  button,
  heading,
  inspect,
  keyInAddress,
  LOOK_UPS,
  lose,
  posts,
  rows,
  SUBMISSIONS,
  submitForm,
  useBrowser,
} from '../support/browser';
import { invoiceCommand } from '../support/invoices';

const { world, visit } = useBrowser();

const filename = (page: Page) => page.getByLabel('File name');
const number = (page: Page) => page.getByLabel('Invoice number');
const warning = (page: Page, text: string) => page.getByRole('main').getByText(text, { exact: true });

/** Submits, and checks that the request and the destination have the name that the form showed. */
async function expectSentAs(page: Page, name: string) {
  expect(await filename(page).inputValue()).toBe(name);
  const workflowId = await submitForm(page);
  await world.wait(workflowId, 'delivered');
  expect((await readEvidence(world.store, workflowId))!.command.document.filename).toBe(name);
  expect(world.effects(workflowId, 'keyed')).toMatchObject([{ filename: name }]);
  return workflowId;
}

async function correct(page: Page, to: string) {
  await button(page, 'Create corrected request').click();
  await number(page).fill(to);
}

test('the file name follows the number until the person types their own', async () => {
  const page = await visit('/send');
  expect(await filename(page).inputValue()).toBe('Invoice.pdf');
  await button(page, 'Fill in the sample').click();
  await number(page).fill('1042');
  expect(await filename(page).inputValue()).toBe('Invoice 1042.pdf');

  await filename(page).fill('May/June');
  await number(page).fill('2026/1043');
  expect(await filename(page).inputValue()).toBe('May/June');
  await page.getByText('It arrives as “May-June.pdf”.').waitFor();
  await filename(page).fill('');
  await page.getByRole('checkbox', { name: 'keyed', exact: true }).check();
  await expectSentAs(page, 'Invoice 2026-1043.pdf');
  await heading(page, 'Invoice 2026/1043');
});

test('a correction has a name of its own, links both ways, and a second user is asked before another', async () => {
  const original = await world.deliver(
    invoiceCommand(world, '2001', 'Müller GmbH', { filename: 'Rechnung 2001.pdf' }),
  );
  const path = `/deliveries/${original.workflowId}`;
  const [ana, onlooker, billing] = [
    await visit(path),
    await visit(path, 'reviewer'),
    await visit(path, 'sender'),
  ];
  await correct(billing, '2001-B');
  // A hidden tab does not poll, so only the check at Submit can find the other correction.
  await billing.evaluate(`Object.defineProperty(document, 'visibilityState', { value: 'hidden' })`);

  await correct(ana, '2001-A');
  const first = await expectSentAs(ana, 'Invoice 2001-A.pdf');
  await ana.getByRole('link', { name: 'Invoice 2001', exact: true }).click();
  await heading(ana, /^Invoice 2001$/);
  for (const page of [ana, onlooker]) {
    await warning(page, 'This delivery already has a correction').waitFor();
    const entry = page.getByRole('list', { name: 'Corrections' });
    await entry.getByText('Delivered').waitFor();
    expect(await entry.getByRole('link', { name: 'Invoice 2001-A' }).getAttribute('href')).toContain(first);
  }
  await inspect(ana, 'corrected');

  const submissions = posts(billing.context(), '/v1/deliveries');
  expect(await warning(billing, 'The original already has a correction').count()).toBe(0);
  await button(billing, 'Submit').click();
  await billing.getByRole('dialog').getByRole('link', { name: 'Invoice 2001-A' }).waitFor();
  await inspect(billing, 'dialog-second-correction');
  await button(billing, 'Go back').click();
  await warning(billing, 'The original already has a correction').waitFor();
  await inspect(billing, 'form-second-correction');
  expect(submissions).toEqual([]);

  await button(billing, 'Submit').click();
  await button(billing, 'Send another correction').click();
  await atDelivery(billing);
  expect(submissions).toHaveLength(1);
  await warning(ana, 'This delivery already has 2 corrections').waitFor();
  await ana.goto('/?q=2001');
  await rows(ana).filter({ hasText: 'Rechnung 2001.pdf' }).getByText('Has a correction').waitFor();
});

test('with no answer a correction still reaches the outbox, where it counts as one', async () => {
  const { workflowId } = await world.deliver(invoiceCommand(world, '3001', 'Łódź Próba'));
  const page = await visit(`/deliveries/${workflowId}`);
  await correct(page, '3001-A');
  await lose(page.context(), 'request', SUBMISSIONS);
  await lose(page.context(), 'request', LOOK_UPS);
  const status = await lose(page.context(), 'request', `**/v1/deliveries/${workflowId}`);
  await button(page, 'Submit').click();
  await keyInAddress(page);
  await status.fired();
  status.mend();
  await page.goto(`/deliveries/${workflowId}`);
  await warning(page, 'This delivery already has a correction').waitFor();
  await page.getByRole('list', { name: 'Corrections' }).getByText('In this browser’s outbox').waitFor();
});
