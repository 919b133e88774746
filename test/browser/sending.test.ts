// Each test breaks something between the browser and the gateway, and ends with one workflow and one effect.
import { workflowIdOf } from '../../protocol/identity';
import {
  atDelivery,
  button,
  fillLetter,
  focused,
  heading,
  hold,
  inStore,
  keyInAddress,
  LOOK_UPS,
  lose,
  posts,
  SUBMISSIONS,
  spoken,
  useBrowser,
} from '../support/browser';
import { TOKENS } from '../support/gateway';
import { eventually } from '../support/waiting';

const { world, visit, countFromNow } = useBrowser();

const CHECKING = 'Checking whether your request was recorded…';
const addressOf = (key) => `/deliveries/${workflowIdOf(world.subject, key)}`;
const pathOf = (page) => new URL(page.url()).pathname;

async function filledForm() {
  const page = await visit('/send');
  await fillLetter(page);
  return {
    page,
    context: page.context(),
    expectOne: countFromNow(),
    sent: posts(page.context(), '/v1/deliveries'),
  };
}

/** The gateway commits the request and its reply is lost. Look-ups fail until they are mended. */
async function loseTheReply() {
  const form = await filledForm();
  const replies = await lose(form.context, 'reply', SUBMISSIONS);
  const lookUps = await lose(form.context, 'request', LOOK_UPS);
  await button(form.page, 'Submit').click();
  const key = await keyInAddress(form.page);
  await heading(form.page, CHECKING);
  expect(replies.seen).toMatchObject([{ key, status: 'accepted' }]);
  return { ...form, key, lookUps };
}

test('the key is saved with the command, and is in the address, before anything is sent', async () => {
  const { page, context, expectOne, sent } = await filledForm();
  expect(await inStore(page, 'outbox', 'getAll()')).toEqual([]);
  const submission = await hold(context, SUBMISSIONS);
  await button(page, 'Submit').click();
  await submission.reached;
  const key = await keyInAddress(page);
  expect(await inStore(page, 'outbox', 'getAll()')).toMatchObject([
    { v: 1, key, request: sent[0].postDataJSON() },
  ]);
  expect(await focused(page)).toBe('H1 Submitting your request…');
  expect(await page.getByText('Request recorded').count()).toBe(0);

  submission.open();
  await atDelivery(page);
  expect(pathOf(page)).toBe(addressOf(key));
  const kept = await Promise.all(['outbox', 'forms'].map((store) => inStore(page, store, 'getAll()')));
  expect(JSON.stringify(kept)).not.toContain('Dear customer');
  await expectOne(key);
});

test('a lost reply is looked up and spoken of once, and the receipt puts focus on the current milestone', async () => {
  const { page, key, lookUps, expectOne, sent } = await loseTheReply();
  await lookUps.fired(3);
  expect(await spoken(page)).toEqual([CHECKING]);
  expect(await focused(page)).toBe(`H1 ${CHECKING}`);
  expect(await page.getByText('Request recorded').count()).toBe(0);
  expect(await page.getByRole('main').getByRole('button').allInnerTexts()).toEqual(['']);

  await expectOne(key);
  lookUps.mend();
  await atDelivery(page);
  expect(await focused(page)).toBe('LI Delivered');
  expect(await spoken(page)).toEqual([CHECKING, 'Request recorded']);
  expect(sent).toHaveLength(1);
});

test('a receipt leaves focus alone once the person has moved it', async () => {
  const { page, key, lookUps, expectOne } = await loseTheReply();
  await page.getByRole('link', { name: 'Figures' }).focus();
  lookUps.mend();
  await atDelivery(page);
  expect(await focused(page)).toBe('A Figures');
  await expectOne(key);
});

test('a refresh after a lost reply finds the delivery', async () => {
  const { page, key, lookUps, expectOne, sent } = await loseTheReply();
  await page.reload();
  await heading(page, CHECKING);
  lookUps.mend();
  await atDelivery(page);
  expect(sent).toHaveLength(1);
  await expectOne(key);
});

test('Back shows that the form was submitted, then the delivery that it made, and never a second Submit', async () => {
  const { page, key, lookUps, expectOne } = await loseTheReply();
  await page.goBack();
  await heading(page, 'This form has already been submitted');
  lookUps.mend();
  await heading(page, 'This form has already made a delivery');
  await page.reload();
  expect(await page.getByRole('link', { name: 'See the delivery' }).getAttribute('href')).toBe(
    addressOf(key),
  );
  expect(await button(page, 'Submit').count()).toBe(0);
  await page.getByRole('link', { name: 'Start a new request' }).click();
  expect(await page.getByLabel('Invoice number').inputValue()).toBe('');
  await expectOne(key);
});

test('a double click whose reply is lost makes one key', async () => {
  const { page, context, expectOne, sent } = await filledForm();
  const replies = await lose(context, 'reply', SUBMISSIONS);
  // In one task, so that the second click comes before the page can react to the first.
  await button(page, 'Submit').evaluate((submit: any) => [submit.click(), submit.click()]);
  await atDelivery(page);
  expect(replies.seen).toMatchObject([{ status: 'accepted' }]);
  expect(sent).toHaveLength(1);
  await expectOne(replies.seen[0].key);
});

test('two tabs that confirm one form make one key', async () => {
  const { page, context, expectOne } = await filledForm();
  await eventually(async () => JSON.stringify(await inStore(page, 'forms', 'getAll()')).includes('opaque'));
  const twin = await context.newPage();
  // It stands for a tab that was frozen, and so heard nothing from the other.
  await twin.addInitScript('window.BroadcastChannel = class { postMessage() {} }');
  await twin.goto(page.url());
  expect(await twin.getByLabel('Body').inputValue()).toBe('Dear customer');
  const replies = await lose(context, 'reply', SUBMISSIONS);
  for (const tab of [page, twin]) {
    await button(tab, 'Submit').click();
    await atDelivery(tab);
  }
  expect(twin.url()).toBe(page.url());
  await expectOne(replies.seen[0].key);
});

test('going offline after a lost reply waits, then finds the delivery', async () => {
  const { page, context, key, lookUps, expectOne, sent } = await loseTheReply();
  await context.setOffline(true);
  lookUps.mend();
  await heading(page, 'Waiting for the network');
  await context.setOffline(false);
  await atDelivery(page);
  expect(sent).toHaveLength(1);
  await expectOne(key);
});

test('a request confirmed offline outlives its tab, and goes when the app is next open', async () => {
  const { page, context, expectOne } = await filledForm();
  await context.setOffline(true);
  await button(page, 'Submit').click();
  const key = await keyInAddress(page);
  await heading(page, 'Waiting for the network');
  await page.close();
  expect(await world.client.status(workflowIdOf(world.subject, key))).toBeUndefined();

  await context.setOffline(false);
  await (await context.newPage()).goto('/figures');
  await eventually(() => world.client.status(workflowIdOf(world.subject, key)));
  await expectOne(key);
});

test('another device finds the operation by its address, and the list shows it as one card', async () => {
  const { page, key, lookUps, expectOne } = await loseTheReply();
  const device = await visit(pathOf(page));
  await atDelivery(device);
  expect(pathOf(device)).toBe(addressOf(key));
  await expectOne(key);

  await page.getByRole('link', { name: /^Deliveries/ }).click();
  const cards = page.getByRole('listitem').filter({ hasText: key });
  await cards.getByText('Delivered', { exact: true }).waitFor();
  expect(await inStore(page, 'outbox', 'getAll()')).toMatchObject([{ kind: 'request' }]);
  expect(await cards.count()).toBe(1);
  lookUps.mend();
});

test('a request that never arrived is submitted again, byte for byte', async () => {
  const { page, context, expectOne, sent } = await filledForm();
  const lost = await lose(context, 'request', SUBMISSIONS, 2);
  await button(page, 'Submit').click();
  await atDelivery(page);
  const [{ key, body }] = lost.seen;
  expect(sent.map((request) => [request.headers()['idempotency-key'], request.postData()])).toEqual(
    Array(3).fill([key, body]),
  );
  await expectOne(key);
});

test("a proxy's own pages, with 200 or 404, are neither a receipt nor a refusal", async () => {
  const { page, context, expectOne, sent } = await filledForm();
  const html = { contentType: 'text/html', body: '<h1>Welcome to the hotel</h1>' };
  let lookUps = 0;
  await context.route(SUBMISSIONS, async (route) =>
    route.fulfill({ ...html, status: (await route.fetch()).status() }),
  );
  await context.route(LOOK_UPS, (route) =>
    ++lookUps <= 2 ? route.fulfill({ ...html, status: 404 }) : route.fallback(),
  );
  await button(page, 'Submit').click();
  await atDelivery(page);
  expect((await spoken(page)).slice(0, 2)).toEqual([CHECKING, 'Request recorded']);
  expect(sent).toHaveLength(1);
  await expectOne(sent[0].headers()['idempotency-key']);
});

test('an ended session keeps the outbox, which goes on for the same person and for nobody else', async () => {
  const { page, context, expectOne, sent } = await filledForm();
  const lost = await lose(context, 'request', SUBMISSIONS);
  await button(page, 'Submit').click();
  const key = await keyInAddress(page);
  await lost.fired();
  await context.clearCookies();
  await heading(page, 'Sign in to continue');
  await page.getByText('1 item kept in the outbox').waitFor();
  const signIn = async (as) => {
    await page.getByLabel('Access token').fill(TOKENS[as]);
    await page.keyboard.press('Enter');
  };
  const tries = sent.length;
  lost.mend();

  await signIn('stranger');
  await heading(page, 'Deliveries');
  await button(page, 'Sign out').click();
  await heading(page, 'Sign in to continue');
  expect(sent).toHaveLength(tries);
  await signIn('both');
  await atDelivery(page);
  await expectOne(key);
});
