import type { Page } from 'playwright-core';
import { readEvidence } from '../../store/evidence';
import {
  ACTIONS,
  atDelivery,
  button,
  expectTitles,
  focused,
  heading,
  inStore,
  lose,
  posts,
  rows,
  search,
  spoken,
  useBrowser,
} from '../support/browser';
import { prepare, region, SEND_AGAIN, toasts } from '../support/reviewing';
import { eventually, gate } from '../support/waiting';
import { LETTER } from '../support/world';

const { world, visit } = useBrowser((config) => {
  config.destinations.stuck = {
    ...config.destinations.opaque,
    retry: { attempts: 1, initial: '1h', max: '1h' },
  };
});

const actionsOn = async ({ workflowId }) => (await readEvidence(world.store, workflowId))!.actions;

async function inReview(command = world.command('opaque:lose-reply'), as = 'both') {
  const status = await world.deliver(command);
  const page = await visit(`/deliveries/${status.workflowId}`, as);
  await region(page).getByText('It can neither drop a repeat nor be asked').waitFor();
  return { status, page, effects: () => world.effects(status.workflowId, 'opaque') };
}

/** Waits until the page has read the delivery's status this many more times. */
async function polls(page: Page, count: number) {
  for (let seen = 0; seen < count; seen++) await page.waitForResponse(/\/v1\/deliveries\/delivery-\w+$/);
}

test('an unknown step has one named region, with what a reviewer needs and why an action is refused', async () => {
  const { status, page } = await inReview(undefined, 'sender');
  await region(page).getByText('No clear reply came').waitFor();
  expect(await region(page).getByRole('heading').allInnerTexts()).toEqual([
    'Original intent',
    'Latest evidence',
    'What to search for at the destination',
    'Actions',
  ]);
  expect(await region(page).innerText()).toContain(status.steps[0].effectKey);
  const needsRole = 'This needs a token with the role reviewer.';
  for (const [name, description] of [
    ['Check status', status.steps[0].actions[0].reason],
    ['Retry delivery safely', status.steps[0].actions[1].reason],
    ['Attach verified evidence', needsRole],
    [SEND_AGAIN, needsRole],
    ['Close without knowing', needsRole],
  ]) {
    const refused = region(page).getByRole('button', { name, disabled: true });
    const note = page.locator(`[id="${await refused.getAttribute('aria-describedby')}"]`);
    expect(await note.innerText()).toBe(description);
  }
  expect(await page.getByRole('button', { name: /^Retry$|successful/i }).count()).toBe(0);
});

test('a decision to send again whose reply is lost, double-clicked and refreshed, sends once', async () => {
  const command = world.command('opaque');
  world.fault(command, 'opaque', { commit: false, reply: 'lose' });
  const { status, page, effects } = await inReview(command);
  expect(effects()).toEqual([]);
  const replies = await lose(page.context(), 'reply', ACTIONS);
  const confirm = await prepare(page, SEND_AGAIN, {});
  await confirm.click();
  await page.getByText('This is required.').waitFor();
  await page.keyboard.type('They may get two');
  await confirm.evaluate((each: any) => [each.click(), each.click()]);
  await replies.fired(2);
  expect((await spoken(page)).filter((text) => text.startsWith('Checking whether'))).toHaveLength(1);
  await page.reload();
  await toasts(page).getByText('Checking whether your action was recorded…').waitFor();
  replies.mend();
  await toasts(page).getByText('Applied').waitFor();

  await world.wait(status.workflowId, 'delivered');
  await page.getByText('Delivered, possibly twice').first().waitFor();
  const [{ key }] = replies.seen;
  expect(replies.seen.slice(0, 2)).toMatchObject([
    { key, status: 'applied' },
    { key, status: 'already-applied' },
  ]);
  expect(await actionsOn(status)).toMatchObject([
    { action: { key, author: 'Ana', residualRisk: 'They may get two' } },
  ]);
  expect(effects()).toHaveLength(1);
});

test('attached evidence looks manual, sends nothing, and leaves focus on its step', async () => {
  const { page, effects } = await inReview();
  await button(page, 'Close without knowing').click();
  await page.keyboard.press('Escape');
  expect(await focused(page)).toBe('BUTTON Close without knowing');

  const answers = { Evidence: 'In the portal', Reason: 'Same key', Reference: effects()[0].reference };
  await (await prepare(page, 'Attach verified evidence', answers)).click();
  await toasts(page).getByText('Applied').waitFor();
  await page.getByRole('heading', { name: 'Manual receipt' }).waitFor();
  expect(await page.getByRole('region', { name: 'To opaque' }).innerText()).toMatch(
    /Resolved manually.*A reviewer’s word.*Ana/s,
  );
  expect(await focused(page)).toBe('SECTION To opaque');
  expect(effects()).toHaveLength(1);
});

test('a decision made offline is refused, with the reason, when another reviewer was first', async () => {
  const { status, page, effects } = await inReview();
  await page.context().setOffline(true);
  await (await prepare(page, SEND_AGAIN, { 'Residual risk': 'Two copies' })).click();
  await toasts(page).getByText('In your outbox until the network is back').waitFor();
  expect(await button(page, SEND_AGAIN).isDisabled()).toBe(true);

  const other = await visit(`/deliveries/${status.workflowId}`, 'reviewer');
  await (await prepare(other, 'Close without knowing', { 'Residual risk': 'It may be missing' })).click();
  await toasts(other).getByText('Applied').waitFor();
  await page.context().setOffline(false);
  await toasts(page).getByText('Ben chose “Close without knowing”').waitFor();
  await toasts(page).getByText('Not applied').waitFor();
  await button(page, 'Close').click();
  await toasts(page).waitFor({ state: 'detached' });
  expect(await inStore(page, 'outbox', 'getAll()')).toEqual([]);
  expect(effects()).toHaveLength(1);
});

test('a dialog does not decide on a step that has changed behind it', async () => {
  const { status, page, effects } = await inReview(world.command('opaque:lose-request*'));
  const sent = posts(page.context(), '/actions');
  const confirm = await prepare(page, SEND_AGAIN, { 'Residual risk': 'Two copies' });
  await page.context().setOffline(true);
  await world.act(status, 'authorize-duplicate');
  await world.wait(
    status.workflowId,
    ({ state, steps }) => state === 'needs-review' && steps[0].attempts === 2,
  );
  await page.context().setOffline(false);
  await page.getByRole('alert').getByText('This has changed since you opened it').waitFor();
  await confirm.click({ force: true });
  await button(page, 'Go back').click();
  await polls(page, 1);
  expect(sent).toEqual([]);
  expect(effects()).toEqual([]);
});

test('the page follows a delivery live, speaks each change once, and never takes focus', async () => {
  const command = world.command('opaque');
  const reply = gate();
  world.fault(command, 'opaque', { after: reply.pass });
  const workflowId = await world.submit(command);
  await world.wait(workflowId, 'delivering');
  const page = await visit(`/deliveries/${workflowId}`);
  await page.getByRole('link', { name: 'Open in Temporal' }).focus();
  await polls(page, 3);
  expect(await spoken(page)).toEqual([]);
  reply.open();
  await page.getByRole('heading', { name: 'Receipt' }).waitFor();
  await polls(page, 1);
  expect(await spoken(page)).toEqual(['Delivered. Every destination has the document.']);
  expect(await focused(page)).toBe('A Open in Temporal');
  expect(await page.locator(':focus').getAttribute('href')).toBe(
    `${process.env.TEST_TEMPORAL_UI}/namespaces/default/workflows/${workflowId}`,
  );
});

test('the queue is oldest first, filters, and gives each step of a bulk decision its own key', async () => {
  const statuses: any[] = [];
  for (const batch of ['march', 'march', 'april', 'march'])
    statuses.push(await world.deliver(world.command('opaque:lose-reply', { metadata: { batch } })));
  const [first, second, other, third] = statuses;
  const page = await visit('/review');
  await page.getByLabel('Batch').fill('march');
  await page.keyboard.press('Enter');
  await page.getByText('3 waiting', { exact: true }).last().waitFor();
  const rows = await page.getByRole('main').getByRole('listitem').allInnerTexts();
  expect(rows).toEqual([first, second, third].map(({ key }) => expect.stringContaining(key)));

  await page.getByLabel('Select all on this page').check();
  await page.getByLabel(`Select ${second.key}`).uncheck();
  await (await prepare(page, 'Close without knowing', { 'Residual risk': 'Sent by post too' })).click();
  await page.getByRole('main').getByText('1 waiting', { exact: true }).waitFor();
  await eventually(async () => (await spoken(page)).length);
  expect(await spoken(page)).toEqual(['Applied: Close without knowing, 2 steps.']);
  const actions = await Promise.all([first, third, second, other].map(actionsOn));
  expect(actions).toMatchObject([[{ status: 'applied' }], [{ status: 'applied' }], [], []]);
  expect(actions[0][0].action.key).not.toBe(actions[1][0].action.key);
});

test('a blocked step is resumed by a double click, then withdrawn, each once', async () => {
  const status = await world.deliver(world.command(['stuck:401', 'keyed']));
  const page = await visit(`/deliveries/${status.workflowId}`);
  await button(page, 'Resume delivery').dblclick();
  await world.wait(status.workflowId, 'delivered');
  const keyed = page.getByRole('region', { name: 'To keyed' });
  await button(keyed, 'Request withdrawal').click();
  await page.getByText('Only until it is printed.').waitFor();
  await button(page.getByRole('dialog'), 'Request withdrawal').click();
  await keyed.getByText('Receipt of the withdrawal').waitFor();
  expect((await actionsOn(status)).map(({ action }) => action.action)).toEqual(['resume', 'withdraw']);
  expect(world.effects(status.workflowId, 'stuck')).toHaveLength(1);
});

test("users' text stays text, and any key can be found", async () => {
  const markup = '<img src=x onerror="reportError(1)">';
  const key = `a/b%2F?c#ü ${markup}`;
  const document = { template: 'letter', data: { ...LETTER, title: markup } };
  const status = await world.deliver(
    world.command('opaque:lose-reply', { key, document, metadata: { batch: markup } }),
  );
  await world.act(status, 'waive', { author: markup, residualRisk: markup });
  const page = await visit();
  await search(page, key);
  await expectTitles(page, [markup]);
  expect(await page.getByRole('main').locator('img').count()).toBe(0);
  await rows(page).getByRole('link').click();
  await atDelivery(page);
  await page.getByRole('region', { name: 'Decisions' }).getByText(`Risk accepted: ${markup}`).waitFor();
  expect(await page.getByRole('main').locator('img').count()).toBe(0);
  await page.getByRole('link', { name: markup }).click();
  await heading(page, markup);
  await page.getByRole('link', { name: 'See its deliveries' }).click();
  await heading(page, 'Deliveries');
  await page.getByText(key, { exact: true }).waitFor();
  expect(await page.getByRole('main').getByRole('listitem').count()).toBe(1);
});

test("the sandbox shows what the destination holds, and the figures count the subject's own deliveries", async () => {
  const page = await visit('/sandbox', 'stranger');
  const before = world.sandbox.effects().length;
  for (const [destination, fault, copies, state] of [
    ['keyed', 'lose-reply', '1 copy', 'Delivered'],
    ['opaque', 'lose-request', '0 copies', 'Needs review'],
  ]) {
    await page.getByRole('radio', { name: destination }).check();
    await page.getByLabel('Fault').selectOption(fault);
    await button(page, 'Send a new test letter').dblclick();
    await page.getByRole('region', { name: 'What Z29C knows' }).getByText(state, { exact: true }).waitFor();
    await page.getByText(copies).waitFor();
  }
  expect(world.sandbox.effects()).toHaveLength(before + 1);

  const expected =
    /Deliveries 2 .* Deliveries in review 1 .* Needs review 1 Delivered 1 .* Still in review 1 A safe repeat 1 .* 1 attempt 1 2 attempts 1 .* New intents 2 /;
  // Temporal's lists lag a moment behind.
  await eventually(async () => {
    await page.goto('/figures');
    await page.getByText('For operators').click();
    return expected.test((await page.getByRole('main').innerText()).replace(/\s+/g, ' '));
  });
});
