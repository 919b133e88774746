import type { Page } from 'playwright-core';
import { button, expectTitles, inspect, rows, useBrowser } from '../support/browser';
import { EVENT_SECRET, signed } from '../support/events';
import { invoiceCommand } from '../support/invoices';
import { CLOSE, decide, toasts } from '../support/reviewing';

const { world, gateway, visit } = useBrowser(({ destinations }) => {
  destinations.mail = { ...destinations.opaque, events: { secret: EVENT_SECRET } };
  destinations.signed = { ...destinations.keyed, approval: 'required' };
});

const tab = (page: Page, count?: number) =>
  page
    .getByRole('banner')
    .getByRole('link', { name: `Needs attention${count ? ` ${count} to do` : ''}`, exact: true });
const row = (page: Page, number: number) => rows(page).filter({ hasText: `Invoice ${number}` });
const bounce = ({ steps }, recipient: string) =>
  gateway.call(
    'POST /v1/events/mail',
    signed({ effectKey: steps[0].effectKey, status: 'bounced', recipient, detail: '550 5.1.1' }),
  );

async function expectClearOfToasts(page: Page, last: ReturnType<typeof rows>) {
  await page.setViewportSize({ width: 360, height: 640 });
  await page.evaluate('scrollTo(0, document.documentElement.scrollHeight)');
  const [above, below] = [(await last.boundingBox())!, (await toasts(page).boundingBox())!];
  expect(above.y + above.height).toBeLessThanOrEqual(below.y);
  expect(Math.round(below.y + below.height)).toBe(640);
}

test('a clerk works the list down to nothing', async () => {
  const send = (number: number, to, more = {}) =>
    world.deliver(
      invoiceCommand(world, String(number), 'Müller GmbH', { to, key: `key-${number}`, ...more }),
    );
  const [bounced, kept, , unknown] = [
    await send(1, 'mail'),
    await send(2, 'keyed'),
    await send(3, 'keyed:422'),
    await send(4, ['opaque:lose-reply', 'signed']),
    await send(5, 'keyed:422'),
  ];
  await bounce(bounced, 'ana@example.com');
  world.sandbox.onRequest(({ method }) =>
    method === 'DELETE' ? { commit: false, reply: { status: 422 } } : undefined,
  );
  await world.act(kept, 'withdraw');
  await world.wait(unknown.workflowId, 'needs-review');

  const approver = await visit('/', 'approver');
  await approver.getByRole('link', { name: 'Needs approval 1' }).click();
  await expectTitles(approver, ['Invoice 4']);
  expect(await approver.getByRole('link', { name: 'Needs attention' }).count()).toBe(0);

  const page = await visit();
  await tab(page, 5).click();
  await row(page, 2).getByText('Withdrawal failed').first().waitFor();
  expect(await row(page, 2).innerText()).not.toContain('Delivered');
  expect(await row(page, 1).getByRole('link', { name: 'Fix the address' }).getAttribute('href')).toBe(
    `/deliveries/${bounced.workflowId}/fix`,
  );
  expect(await button(row(page, 4), 'Dismiss').count()).toBe(0);
  await page.getByLabel('Select all on this page').check();
  await inspect(page, 'attention');

  // A bounce that the clerk has not seen takes its row out of the decision.
  await button(page, 'Dismiss 4 deliveries').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('textbox', { name: 'Reason' }).fill('Settled by phone');
  await bounce(bounced, 'ben@example.com');
  await dialog.getByText('1 of these has changed').waitFor();
  await inspect(page, 'dialog-dismiss');
  await button(dialog, 'Dismiss').click();
  await expectTitles(page, ['Invoice 4', 'Invoice 1']);
  await tab(page, 2).waitFor();
  await expectClearOfToasts(page, rows(page).last());
  await page.getByRole('link', { name: /^Review \d/ }).click();
  await expectClearOfToasts(page, page.locator('.queue-row').last());

  await page.goto(`/deliveries/${bounced.workflowId}`);
  await page.getByText('It needs attention.').waitFor();
  await inspect(page, 'delivery-attention');
  await send(6, 'mail', { corrects: bounced.workflowId });
  await page.goto(`/deliveries/${kept.workflowId}`);
  await page.getByText(/^Dismissed by Ana.*Settled by phone$/).waitFor();
  await tab(page, 1).click();
  await row(page, 4).getByRole('link', { name: 'Review it' }).click();
  await decide(page, CLOSE, { 'Residual risk': 'None' });
  await tab(page).click();
  await page.getByText('Nothing needs attention').waitFor();
  await inspect(page, 'attention-empty');
});
