// Two reviewers, each in a browser of their own, and one reviewer against their own outbox.
import type { Page } from 'playwright-core';
import { readEvidence } from '../../store/evidence';
import { ACTIONS, button, hold, inStore, spoken, useBrowser, violations } from '../support/browser';
import { CLOSE, decide, picture, prepare, region, SEND_AGAIN, toasts } from '../support/reviewing';
import { eventually } from '../support/waiting';

const { world, visit } = useBrowser();

const API_WORDS = /revision|authorize-duplicate|waive|new key/i;
const RISK = { 'Residual risk': 'They may get two' };
const riskIn = (page: Page) => page.getByRole('textbox', { name: 'Residual risk' }).inputValue();
const inReview = (more = {}) => world.deliver(world.command('opaque:lose-reply', more));
const pageOf = ({ workflowId }, as = 'both') => visit(`/deliveries/${workflowId}`, as);
const copiesOf = ({ workflowId }) => world.effects(workflowId, 'opaque').length;

/** Ben, in his own browser. */
async function closeAsBen(...statuses) {
  const page = await visit('/', 'reviewer');
  for (const { workflowId } of statuses) {
    await page.goto(`/deliveries/${workflowId}`);
    await decide(page, CLOSE, { 'Residual risk': 'It may be missing' });
    await world.wait(workflowId, 'unresolved');
  }
}

async function selectedQueue(batch: string) {
  const statuses: any[] = [];
  for (let count = 0; count < 3; count++) statuses.push(await inReview({ metadata: { batch } }));
  const page = await visit(`/review?batch=${batch}`);
  await page.getByRole('main').getByText('3 waiting', { exact: true }).waitFor();
  await page.getByLabel('Select all on this page').check();
  return { statuses, page };
}

test.each([
  [SEND_AGAIN, 'Residual risk'],
  ['Stop remaining work', 'Reason'],
])(
  'the dialog "%s" keeps its text when another reviewer is first, and says who chose what',
  async (label, field) => {
    const status = await inReview();
    const page = await pageOf(status);
    const confirm = await prepare(page, label, { [field]: 'Half a thought' });
    await closeAsBen(status);

    const dialog = page.getByRole('dialog');
    await dialog.getByRole('alert').getByText(`Ben chose “${CLOSE}”.`).waitFor();
    expect(await dialog.getByRole('textbox', { name: field }).inputValue()).toBe('Half a thought');
    expect(await dialog.getByRole('alert').innerText()).not.toMatch(API_WORDS);
    expect(await violations(page)).toEqual([]);
    await picture(page, `race-${field}`);
    await confirm.click({ force: true });
    await button(dialog, 'Go back').click();
    expect(await inStore(page, 'outbox', 'getAll()')).toEqual([]);
    expect(copiesOf(status)).toBe(1);
  },
);

test('a bulk dialog names the row that changed, and decides the others with the text that it has', async () => {
  const { statuses, page } = await selectedQueue('stale');
  const confirm = await prepare(page, SEND_AGAIN, RISK);
  await closeAsBen(statuses[1]);

  const alert = page.getByRole('dialog').getByRole('alert');
  await alert.getByText(`Ben chose “${CLOSE}”.`).waitFor();
  expect(await alert.getByRole('listitem').allInnerTexts()).toEqual([
    expect.stringContaining(statuses[1].key),
  ]);
  await picture(page, 'race-bulk');
  await confirm.click();
  await eventually(() => copiesOf(statuses[0]) === 2 && copiesOf(statuses[2]) === 2);
  expect(copiesOf(statuses[1])).toBe(1);
  expect((await readEvidence(world.store, statuses[2].workflowId))!.actions).toMatchObject([
    { status: 'applied', action: { residualRisk: 'They may get two' } },
  ]);
});

test('a bulk decision that comes too late has one toast, with each row and the text', async () => {
  const { statuses, page } = await selectedQueue('refused');
  const held = await hold(page.context(), ACTIONS);
  await decide(page, SEND_AGAIN, RISK);
  await closeAsBen(statuses[0]);
  // Ben sends the next again, which loses its reply too and so comes back to review.
  const again = world.sandbox.onRequest(({ method }) => (method === 'POST' ? { reply: 'lose' } : undefined));
  await decide(await pageOf(statuses[1], 'reviewer'), SEND_AGAIN, { 'Residual risk': 'Ben’s' });
  await world.wait(
    statuses[1].workflowId,
    ({ state, steps }) => state === 'needs-review' && steps[0].attempts === 2,
  );
  again();
  held.open();

  const refused = toasts(page).getByRole('listitem').filter({ hasText: 'Not applied' });
  await refused.getByText(`${SEND_AGAIN}: 2 steps`).waitFor();
  expect((await refused.getByRole('listitem').allInnerTexts()).sort()).toEqual(
    expect.arrayContaining([
      expect.stringMatching(`${statuses[0].key}[^]*Ben chose “${CLOSE}”`),
      expect.stringMatching(`${statuses[1].key}[^]*Ben chose “${SEND_AGAIN}”`),
    ]),
  );
  await refused.getByText('What you wrote').click();
  expect(await refused.innerText()).toContain('They may get two');
  expect(await refused.innerText()).not.toMatch(API_WORDS);
  expect(await violations(page)).toEqual([]);
  await picture(page, 'race-toast');

  await page.goto(`/deliveries/${statuses[1].workflowId}`);
  await page.getByRole('region', { name: 'Actions that were not applied' }).waitFor();
  await button(page, SEND_AGAIN).press('Enter');
  expect(await riskIn(page)).toBe('They may get two');
  expect(statuses.slice(0, 2).map(copiesOf)).toEqual([1, 2]);
});

test('a dialog that is left keeps its text, and a cancel dialog says what each button does', async () => {
  const page = await pageOf(await inReview());
  await prepare(page, CLOSE, RISK);
  await page.keyboard.press('Escape');
  await button(page, CLOSE).click();
  expect(await riskIn(page)).toBe('They may get two');
  await page.keyboard.press('Escape');

  const unknownTemplate = { document: { template: 'missing', data: {} } };
  await page.goto(
    `/deliveries/${(await world.deliver(world.command('opaque', unknownTemplate))).workflowId}`,
  );
  await page
    .getByRole('button', { name: /^Cancel/ })
    .first()
    .click();
  expect(await page.getByRole('dialog').getByRole('button').allInnerTexts()).toEqual([
    'Keep it going',
    'Cancel the delivery',
  ]);
});

test('offline, a step takes one decision, which can be taken back for another', async () => {
  const status = await inReview();
  const page = await pageOf(status);
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  const inTab = await prepare(tab, CLOSE, { 'Residual risk': 'It may be missing' });
  await region(page).getByText('No clear reply came').waitFor();
  await page.context().setOffline(true);
  await decide(page, SEND_AGAIN, RISK);
  await toasts(page).getByText('In your outbox until the network is back').waitFor();
  expect(await button(page, CLOSE).isDisabled()).toBe(true);
  await picture(page, 'race-offline');

  await inTab.click();
  await tab.getByRole('dialog').getByText(`“${SEND_AGAIN}” is in your outbox`).waitFor();
  await button(toasts(page), 'Take back').click();
  await toasts(page).waitFor({ state: 'detached' });
  expect(await spoken(page)).toContain('Taken back before it was sent.');
  await inTab.click();
  await page.context().setOffline(false);
  await world.wait(status.workflowId, 'unresolved');
  expect((await readEvidence(world.store, status.workflowId))!.actions).toMatchObject([
    { action: { action: 'waive', residualRisk: 'It may be missing' } },
  ]);
  expect(copiesOf(status)).toBe(1);
});
