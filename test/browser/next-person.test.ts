// Two people at one browser. company-sign-in.test.ts has those who sign in at a provider.
import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { samplePdf } from '../../apps/testkit/rehearsal';
import { Config } from '../../config/config';
import { HOUR } from '../../protocol/duration';
import { digestOfBytes } from '../../protocol/identity';
import {
  atDelivery,
  button,
  fillLetter,
  heading,
  inStore,
  inspect,
  keyInAddress,
  lose,
  posts,
  REMOTE_HOST,
  SUBMISSIONS,
  search,
  searchBox,
  useBrowser,
} from '../support/browser';
import { openGateway, TOKENS } from '../support/gateway';
import { freePort } from '../support/ports';
import { findTraces } from '../support/traces';
import { eventually, gate } from '../support/waiting';

const { world, gateway, visit, countFromNow } = useBrowser();

async function signIn(page, token) {
  await page.getByLabel('Access token').fill(token);
  await page.keyboard.press('Enter');
  await button(page, 'Sign out').waitFor();
}
async function signOut(page) {
  await button(page, 'Sign out').click();
  await heading(page, 'Sign in to continue');
}
const go = (page, name) => page.getByRole('navigation').getByRole('link', { name }).click();

/** Leaves a letter in the outbox, whose submissions are lost until `mend`. */
async function leavePending(page, title) {
  await fillLetter(page);
  await page.getByLabel('Title').fill(title);
  const lost = await lose(page.context(), 'request', SUBMISSIONS);
  await button(page, 'Submit').click();
  const key = await keyInAddress(page);
  await lost.fired();
  return { key, mend: lost.mend };
}

async function chooseFile(page, name) {
  await page.getByLabel('Make it from').selectOption('');
  await page
    .locator('input[type=file]')
    .first()
    .setInputFiles({ name, buffer: samplePdf(), mimeType: 'application/pdf' });
}

async function chooseSheet(page) {
  await go(page, 'Batches');
  await page.getByRole('link', { name: 'New batch' }).first().click();
  const buffer = Buffer.from('Invoice number,Customer,Wombat\n1,Ana,2\n');
  await page
    .locator('input[type=file]')
    .first()
    .setInputFiles({ name: 'a.csv', buffer, mimeType: 'text/csv' });
  return page.getByRole('checkbox', { name: 'opaque', exact: true });
}

test('after a sign-out, the next person finds nothing in any tab, under Back or in storage, and the first gets it all back', async () => {
  const page = await visit('/send');
  const context = page.context();
  const sentOnce = countFromNow();
  const { key, mend } = await leavePending(page, 'Aardvark');
  await (await chooseSheet(page)).check();
  await go(page, 'New request');
  await chooseFile(page, 'Badger.pdf');
  await page.getByText('Uploaded. It goes nowhere').waitFor();
  await go(page, 'Deliveries');
  await search(page, 'Capybara');
  await search(page, 'Dingo');
  const tab = await context.newPage();
  await tab.goto('/?q=Echidna');
  await searchBox(tab).waitFor();
  // So that only the browser can tell it of the sign-out.
  await tab.route('**/v1/**', (route) => route.abort());
  const words = [
    'Aardvark',
    'Wombat',
    'Badger',
    'Capybara',
    'Dingo',
    'Echidna',
    '%PDF',
    digestOfBytes(samplePdf()),
  ];
  expect(await findTraces(page, words)).toEqual(
    expect.arrayContaining(['Badger in page', 'Dingo in address']),
  );

  await signOut(page);
  expect(await findTraces(page, words)).toEqual([]);
  await heading(tab, 'Sign in to continue');
  expect(await findTraces(tab, words)).toEqual([]);
  await tab.close();
  mend();
  const sent = posts(context, '/v1/deliveries');
  await signIn(page, TOKENS.sender);
  for (let entry = 0; entry < 6; entry++) {
    await heading(page, 'Deliveries');
    expect([new URL(page.url()).pathname, await findTraces(page, words)]).toEqual(['/', []]);
    await page.goBack();
  }
  await signOut(page);
  expect(sent).toEqual([]);

  await signIn(page, TOKENS.both);
  await sentOnce(key);
  for (let entry = 0; entry < 6; entry++) await page.goForward();
  await eventually(async () => (await searchBox(page).inputValue()) === 'Dingo');
  await go(page, 'New request');
  await page.getByRole('link', { name: /Badger/ }).click();
  await page.getByRole('img', { name: 'Page 1 of 1' }).waitFor();
  expect(await (await chooseSheet(page)).isChecked()).toBe(true);
});

test('a sign-out with no network clears the page, and its session never opens the app again', async () => {
  const page = await visit('/?q=Jackal');
  const context = page.context();
  const [{ name, value }] = await context.cookies();
  const byCopy = async () =>
    (await gateway.call('GET /v1/session', { as: null, headers: { cookie: `${name}=${value}` } })).status;
  await context.setOffline(true);
  await button(page, 'Sign out').click();
  await page.getByText('the gateway has yet to confirm it').waitFor({ timeout: 9000 });
  expect(await findTraces(page, ['Jackal'])).toEqual([]);
  await inspect(page, 'sign-out-unconfirmed');
  await page.close();
  expect(await byCopy()).toBe(200);

  await context.setOffline(false);
  const next = await context.newPage();
  await next.goto('/');
  await heading(next, 'Sign in to continue');
  expect(await byCopy()).toBe(401);
  await signIn(next, TOKENS.both);
});

test('an upload that ends after the sign-out is neither announced nor kept for the next person', async () => {
  const page = await visit('/send');
  const reply = gate();
  await page.route('**/v1/uploads', async (route) => {
    const response = await route.fetch();
    await reply.pass();
    await route.fulfill({ response });
  });
  await chooseFile(page, 'Ferret.pdf');
  await reply.reached;
  await signOut(page);
  const finished = page.waitForEvent('requestfinished', (request) => request.url().endsWith('/uploads'));
  reply.open();
  await finished;
  await page.waitForTimeout(300);
  expect(await findTraces(page, ['Ferret', '%PDF'])).toEqual([]);
});

test('a page that cannot reach the gateway is cleared when its session ends, and one that is kept for Back at once', async () => {
  const [page, kept] = [await visit('/?q=Gecko'), await visit('/?q=Gecko')];
  await page.context().setOffline(true);
  await page.clock.setSystemTime(Date.now() + 13 * HOUR);
  await page.getByText('Your session has ended.').waitFor({ timeout: 5000 });
  expect(await findTraces(page, ['Gecko'])).toEqual([]);

  // A browser under test keeps no pages, so it is told that it does.
  await kept.evaluate(`dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))`);
  await searchBox(kept).waitFor({ state: 'detached' });
  await kept.evaluate(`dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))`);
  expect(await searchBox(kept).inputValue()).toBe('Gecko');
});

test('the browser is told not to offer what was typed to anyone again', async () => {
  const page = await visit('/send');
  const offered = page.locator(
    ':is(input:not([type=checkbox], [type=radio], [type=file]), textarea):not([autocomplete=off])',
  );
  await page.getByLabel('Invoice number').waitFor();
  expect(await offered.count()).toBe(0);
  await go(page, 'Deliveries');
  await searchBox(page).waitFor();
  expect(await offered.count()).toBe(0);
});

describe('at an address of another machine with no TLS', () => {
  let port: number;
  let remote: Awaited<ReturnType<typeof openGateway>> | undefined;
  beforeAll(async () => {
    port = await freePort();
  });
  afterAll(() => remote?.stop());
  const origin = () => `http://${REMOTE_HOST}:${port}`;

  async function restart(token, name, settings: object = { publicUrl: origin(), insecure: true }) {
    await remote?.stop();
    const access = [{ token, name, subject: world.subject, roles: ['sender'] }];
    const content = { ...parse(readFileSync(world.configFile, 'utf8')), access, gateway: settings };
    remote = await openGateway(world, { port, config: new Config(content, world) });
  }

  test('a sign-in is refused in words, unless the operator has allowed it', async () => {
    const token = randomUUID();
    await restart(token, 'Flo', {});
    const page = await visit(origin(), null);
    await page.getByLabel('Access token').fill(token);
    await page.keyboard.press('Enter');
    await page
      .getByRole('main')
      .getByText(`gateway: { publicUrl: "${origin()}", insecure: true }`)
      .waitFor({ timeout: 5000 });
    expect(await page.context().cookies()).toEqual([]);
    await inspect(page, 'sign-in-in-clear');
  });

  test('a sealed request outlasts a restart, a new name and a new token', async () => {
    const [first, second] = [randomUUID(), randomUUID()];
    await restart(first, 'Gus');
    const page = await visit(`${origin()}/send`, null);
    expect(await page.evaluate('isSecureContext')).toBe(false);
    await signIn(page, first);
    const sentOnce = countFromNow();
    const { key, mend } = await leavePending(page, 'Heron');
    await signOut(page);
    expect(await findTraces(page, ['Heron'])).toEqual([]);
    await restart(first, 'Gus Newname');
    await restart(second, 'Gus Newname');
    mend();
    await signIn(page, second);
    await atDelivery(page);
    await sentOnce(key);
  });

  test('a request whose secret the store has lost is not sent, and its owner is told', async () => {
    const token = randomUUID();
    await restart(token, 'Hal');
    const page = await visit(`${origin()}/send`, null);
    await signIn(page, token);
    const { mend } = await leavePending(page, 'Ibis');
    await signOut(page);
    rmSync(join(world.directory, 'store', 'gateway-secret.json'));
    await restart(token, 'Hal');
    mend();
    const sent = posts(page.context(), '/v1/deliveries');
    await signIn(page, token);
    await page.getByText('1 item in your outbox cannot be opened').waitFor();
    await inspect(page, 'outbox-lost');
    await button(page, 'Discard them').click();
    await eventually(async () => !(await inStore(page, 'outbox', 'count()')));
    expect(sent).toEqual([]);
  });
});
