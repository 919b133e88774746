import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import {
  button,
  fillLetter,
  heading,
  inspect,
  keyInAddress,
  lose,
  posts,
  SUBMISSIONS,
  search,
  submitForm,
  useBrowser,
} from '../support/browser';
import { TOKENS } from '../support/gateway';
import { freePort } from '../support/ports';
import { CLI, ROOT } from '../support/processes';
import { findTraces } from '../support/traces';
import { eventually } from '../support/waiting';

const { world, visit, countFromNow } = useBrowser();
const clientSecret = randomUUID();
let url: string;
let issuer: string;
let settings: any;
let gateway: ReturnType<typeof world.spawn>;

/** A real process, since jest cannot load the OpenID library. */
async function restartGateway(changes = {}) {
  await gateway?.kill();
  const file = world.file(
    'company.yaml',
    `${readFileSync(world.configFile)}${stringify({ gateway: { ...settings, ...changes } })}`,
  );
  gateway = world.spawn([CLI, 'serve', '--port', new URL(url).port, '--config', file]);
  await gateway.prints('ready');
}

beforeAll(async () => {
  // Two sites, as in life, so that the browser withholds what SameSite says.
  [url, issuer] = [`http://127.0.0.1:${await freePort()}`, `http://localhost:${await freePort()}`];
  const { subject } = world;
  const rules = [
    { value: 'billing', subject, roles: ['sender', 'reviewer'] },
    { value: 'finance', subject, roles: ['approver'] },
    { claim: 'email', value: 'CY@example.org', subject: `other-${subject}`, roles: ['sender'] },
  ];
  settings = { publicUrl: url, oidc: { issuer, clientId: 'z29c', clientSecret, rules } };
  const provider = world.spawn([
    join(ROOT, 'test/support/oidc-provider.mjs'),
    issuer,
    `${url}/v1/oidc/callback`,
    clientSecret,
  ]);
  await Promise.all([provider.prints('ready'), restartGateway()]);
});

const companyLink = (page) => page.getByRole('link', { name: 'Sign in with your company account' });
async function signIn(page, who) {
  await companyLink(page).click();
  await page.getByLabel('Account', { exact: true }).fill(who);
  await page.keyboard.press('Enter');
}
async function visitAs(who, path = '/') {
  const page = await visit(url + path, null);
  await signIn(page, who);
  return page;
}
const sessionIn = (page) => page.evaluate(`fetch('/v1/session').then((reply) => reply.json())`);

test('a person comes back to their page with their roles, and another approves under their own name', async () => {
  const ana = await visit(`${url}/send`, null);
  await companyLink(ana).waitFor();
  await inspect(ana, 'company-sign-in');
  await signIn(ana, 'ana');
  await fillLetter(ana);
  expect(await sessionIn(ana)).toMatchObject({
    name: 'ana@example.com',
    subject: world.subject,
    roles: ['sender', 'reviewer', 'approver'],
  });
  await ana.getByLabel('Hold it for approval').check();
  const workflowId = await submitForm(ana);
  await world.wait(workflowId, ({ artifact }) => artifact);

  const dee = await visitAs('dee', `/deliveries/${workflowId}`);
  await dee.getByRole('button', { name: /^Approve/ }).click();
  await dee
    .getByRole('dialog')
    .getByRole('button', { name: /^Approve/ })
    .click();
  expect(await world.wait(workflowId, 'delivered')).toMatchObject({
    sender: 'ana@example.com',
    steps: [{ approval: { author: 'dee@example.com' } }],
  });

  const cy = await visitAs('cy');
  await heading(cy, 'Deliveries');
  expect(await cy.evaluate(`fetch('/v1/deliveries/${workflowId}').then((reply) => reply.status)`)).toBe(404);
  const headers = { authorization: `Bearer ${TOKENS.sender}` };
  expect((await fetch(`${url}/v1/deliveries/${workflowId}`, { headers })).status).toBe(200);
});

test('a sender cannot approve under a new address, and a namesake can', async () => {
  const ana = await visitAs('ana', '/send');
  await fillLetter(ana);
  await ana.getByLabel('Hold it for approval').check();
  const workflowId = await submitForm(ana);
  const { artifact } = await world.wait(workflowId, ({ steps }) => steps[0].hold);

  const renamed = await visitAs('ana married@example.com', `/deliveries/${workflowId}`);
  await button(renamed, 'Sign out').waitFor();
  const request = {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'idempotency-key': 'own',
      'z29c-caller': (await sessionIn(renamed)).id,
    },
    body: JSON.stringify({ action: 'approve', artifactDigest: artifact!.digest }),
  };
  const call = `fetch('/v1/deliveries/${workflowId}/actions', ${JSON.stringify(request)})`;
  expect(await renamed.evaluate(`${call}.then((reply) => reply.text())`)).toContain('another person');
  await renamed.getByText('You sent it, so another person must approve it.').waitFor();

  const namesake = await visitAs('namesake', `/deliveries/${workflowId}`);
  await namesake.getByRole('button', { name: /^Approve/ }).click();
  await namesake
    .getByRole('dialog')
    .getByRole('button', { name: /^Approve/ })
    .click();
  await world.wait(workflowId, 'delivered');
});

test.each([
  ['guest', 'Your account has no role'],
  ['unconfirmed', 'did not give a confirmed name'],
  ['pretender', 'has not confirmed your address'],
  ['crowded', 'more groups than'],
])('%s gets no session, is told why, and can try another account', async (who, words) => {
  const page = await visitAs(who);
  await page.getByText(words).waitFor();
  expect(await sessionIn(page)).toMatchObject({ status: 401 });
  await signIn(page, 'dee');
  await heading(page, 'Deliveries');
});

test('a person whose ID token says all that the rules ask needs no user info', async () => {
  const page = await visitAs('lean');
  await page.locator('h1').waitFor();
  expect(await sessionIn(page)).toMatchObject({ name: 'lean@example.com', roles: ['approver'] });
});

test('a provider that does not ask who it is signs nobody in, unless the operator trusts it', async () => {
  const page = await visitAs('ana');
  await page.getByRole('button', { name: /Sign out/ }).click();
  // Longer than the slack in the times of a token.
  await sleep(4000);
  const { location } = (await page.request.get(`${url}/v1/oidc/start`, { maxRedirects: 0 })).headers();
  await page.goto(location.replace(/&(prompt|max_age)=\w+/g, ''));
  await page.locator('h1').waitFor();
  expect(await sessionIn(page)).toMatchObject({ status: 401 });
  await page.getByText('did not ask who you are').waitFor();
  await gateway.prints('trustProviderSession: true');

  // With `max_age` the provider says when it last asked, which was before this sign-in.
  const again = (await page.request.get(`${url}/v1/oidc/start`, { maxRedirects: 0 })).headers().location;
  await page.goto(again.replace('&prompt=login', '').replace('max_age=0', 'max_age=3600'));
  await gateway.prints('from before this sign-in');
  expect(await sessionIn(page)).toMatchObject({ status: 401 });

  await restartGateway({ oidc: { ...settings.oidc, trustProviderSession: true } });
  await companyLink(page).click();
  await heading(page, 'Deliveries');
  await restartGateway();
});

test('signing out ends a copy of the cookie too, and the provider then asks who it is', async () => {
  const page = await visitAs('ana');
  await heading(page, 'Deliveries');
  const { value } = (await page.context().cookies()).find(({ name }) => name === 'z29c_session')!;
  const statusWith = async (cookie) =>
    (await fetch(`${url}/v1/session`, { headers: { cookie: `z29c_session=${cookie}` } })).status;
  const [content, signature] = value.split('.');
  const forged = Buffer.from(String(Buffer.from(content, 'base64url')).replace('ana@', 'dee@')).toString(
    'base64url',
  );
  expect([await statusWith(value), await statusWith(`${forged}.${signature}`)]).toEqual([200, 401]);
  await page.getByRole('button', { name: /Sign out/ }).click();
  await signIn(page, 'dee');
  await heading(page, 'Deliveries');
  expect([await statusWith(value), (await sessionIn(page)).name]).toEqual([401, 'dee@example.com']);
});

test('a wrong state, a code that was used, and an answer in another browser open no session', async () => {
  const page = await visit(url, null);
  const context = page.context();
  await companyLink(page).click();
  await page.getByLabel('Account', { exact: true }).fill('ana');
  const attempt = (await context.cookies()).filter(({ name }) => name.startsWith('z29c_sign_in'));
  const [callback] = await Promise.all([page.waitForRequest(/oidc\/callback/), page.keyboard.press('Enter')]);
  await heading(page, 'Deliveries');

  async function answer(address, cookies, words) {
    const other = await visit(url, null);
    await other.context().addCookies(cookies);
    await other.goto(address);
    await other.getByText(words).waitFor();
    expect(await sessionIn(other)).toMatchObject({ status: 401 });
  }
  await answer(callback.url().replace('state=', 'state=x'), attempt, 'began in another browser');
  await answer(callback.url(), [], 'began in another browser');
  await answer(callback.url(), attempt, 'did not go through');
  await gateway.prints('invalid_grant');
  expect(gateway.output.stdout).not.toContain(new URL(callback.url()).searchParams.get('code'));
});

test('it comes back to no other site', async () => {
  const page = await visit(url, null);
  for (const next of [`${issuer}/a`, `//${new URL(issuer).host}/a`, 'javascript:1']) {
    await page.goto(`${url}/v1/oidc/start?${new URLSearchParams({ next })}`);
    await page.getByLabel('Account', { exact: true }).fill('ana');
    await page.keyboard.press('Enter');
    await button(page, 'Sign out').waitFor();
    expect(new URL(page.url()).origin).toBe(url);
  }
});

test.each<[string, object | undefined, (page) => Promise<unknown>]>([
  [
    'a sign-out and a reload',
    undefined,
    async (page) => {
      await button(page, 'Sign out').click();
      await companyLink(page).waitFor();
      await page.reload();
    },
  ],
  [
    'an expiry while the page was away',
    undefined,
    async (page) => {
      await page.goto(`${url}/healthz`);
      await page.context().clearCookies({ name: 'z29c_session' });
      await page.goBack();
    },
  ],
  [
    'an expiry',
    { session: '12s' },
    async (page) => {
      const { value } = (await page.context().cookies()).find(({ name }) => name === 'z29c_session')!;
      await companyLink(page).waitFor();
      const headers = { cookie: `z29c_session=${value}` };
      await eventually(async () => (await fetch(`${url}/v1/session`, { headers })).status === 401);
      await restartGateway();
    },
  ],
])(
  "after %s the provider asks, the next person reaches nothing, and the first one's request arrives once",
  async (_, changes, leave) => {
    if (changes) await restartGateway(changes);
    const sentOnce = countFromNow();
    const page = await visitAs('ana', '/send');
    await fillLetter(page);
    // Its own, since colleagues do see what an earlier case has delivered.
    const title = randomUUID();
    await page.getByLabel('Title').fill(title);
    const lost = await lose(page.context(), 'request', SUBMISSIONS);
    await button(page, 'Submit').click();
    const key = await keyInAddress(page);
    await lost.fired();
    await page.getByRole('navigation').getByRole('link', { name: 'Deliveries' }).click();
    await search(page, 'Badger');

    await leave(page);
    await page.getByText('1 item kept in the outbox').waitFor();
    const words = [title, 'Badger'];
    const atSignIn = await findTraces(page, words);
    lost.mend();
    const sent = posts(page.context(), '/v1/deliveries');
    await companyLink(page).click();
    await page.locator('h1, [aria-label=Account]').waitFor();
    expect(new URL(page.url()).origin).toBe(issuer);
    // Of the same subject, and under the same name.
    await page.getByLabel('Account', { exact: true }).fill('namesake');
    await page.keyboard.press('Enter');
    await heading(page, 'Deliveries');
    expect([atSignIn, await findTraces(page, words), sent]).toEqual([[], [], []]);

    await button(page, 'Sign out').click();
    await signIn(page, 'ana married@example.com');
    await sentOnce(key);
    expect(new URL(page.url()).search).toBe('?q=Badger');
  },
);
