import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import {
  type Browser,
  type BrowserContext,
  chromium,
  type Locator,
  type Page,
  type Request,
} from 'playwright-core';
import { loadConfig } from '../../config/config';
import { workflowIdOf } from '../../protocol/identity';
import { openGateway, TOKENS, useGateway } from './gateway';
import { openSealed } from './sealed-records';
import { collect, eventually, gate } from './waiting';
import type { createWorld, World } from './world';

const BROWSERS = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
/** It leads to loopback, and the browser takes it for another machine. */
export const REMOTE_HOST = 'z29c.test';
const FLAGS = [
  `--host-resolver-rules=MAP ${REMOTE_HOST} 127.0.0.1`,
  '--no-proxy-server',
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
];
const PATIENCE_MS = 45_000;

function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const candidates = folders.flatMap((folder) => BROWSERS.map((name) => join(folder, name)));
  const path = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!path) throw new Error('The browser tests need Chromium: put it on PATH, or name it in CHROMIUM.');
  return path;
}

/** Runs in each page. It notes what a screen reader would say, and what the content policy refuses. */
const LISTENER = `
  window.spoken = [];
  new MutationObserver((changes) => {
    for (const { target, addedNodes } of changes) {
      const element = target.nodeType === Node.TEXT_NODE ? target.parentElement : target;
      if (!element?.closest?.('[aria-live]')) continue;
      for (const node of target === element ? addedNodes : [target]) spoken.push(node.textContent);
    }
  }).observe(document, { childList: true, characterData: true, subtree: true });
  addEventListener('securitypolicyviolation', ({ violatedDirective, blockedURI }) =>
    reportError(new Error('The content policy refused ' + violatedDirective + ' ' + blockedURI)));
`;

/** The real stack and a browser, for a file's tests. An uncaught error in any page fails its test. */
export function useBrowser(configure?: Parameters<typeof createWorld>[0]) {
  const { world, gateway } = useGateway(configure);
  const errors: string[] = [];
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS });
  });
  afterEach(async () => {
    for (const context of browser.contexts()) {
      await context.unrouteAll({ behavior: 'ignoreErrors' });
      await context.close();
    }
    expect(errors.splice(0)).toEqual([]);
  });
  afterAll(() => browser?.close());

  /** A new browser profile, as on another device, which follows a link that signs it in. */
  async function visit(path = '/', as: string | null = 'both', timezoneId = 'UTC') {
    const context = await browser.newContext({
      baseURL: gateway.url,
      locale: 'en-GB',
      timezoneId,
      reducedMotion: 'reduce',
      viewport: { width: 1280, height: 860 },
    });
    context.setDefaultTimeout(PATIENCE_MS);
    context.on('weberror', (error) => errors.push(String(error.error())));
    await context.addInitScript(LISTENER);
    const page = await context.newPage();
    await page.goto(as ? `${path}#token=${TOKENS[as]}` : path);
    await page.locator('h1').waitFor();
    return page;
  }

  /** Marks this moment. The function that it returns checks that one intent was recorded since, with one effect. */
  function countFromNow() {
    const since = new Date().toISOString();
    const before = world.sandbox.effects().length;
    return async (key: string) => {
      const workflowId = workflowIdOf(world.subject, key);
      await eventually(async () => (await gateway.call(`GET /v1/operations/${key}`)).status === 200);
      await world.wait(workflowId, 'delivered');
      const query = `Z29cSubject = '${world.subject}' AND StartTime >= '${since}'`;
      const runs = await eventually(async () => {
        const listed = await collect(world.temporal.workflow.list({ query }));
        return listed.length > 0 && listed;
      });
      expect(runs.map((run) => run.workflowId)).toEqual([workflowId]);
      expect(world.sandbox.effects()).toHaveLength(before + 1);
    };
  }
  return { world, gateway, visit, countFromNow, errors };
}

/** It has the world's store and Temporal, and another index, which no worker writes. */
export function gatewayWithIndex(world: World, index: object) {
  const file = world.file('other.yaml', `${readFileSync(world.configFile)}index: ${JSON.stringify(index)}\n`);
  return openGateway(world, { config: loadConfig(file) });
}

export const heading = (page: Page, name: string | RegExp) =>
  page.getByRole('heading', { level: 1, name }).waitFor();
export const button = (within: Pick<Page, 'getByRole'>, name: string) =>
  within.getByRole('button', { name, exact: true });
export const spoken = (page: Page) => page.evaluate<string[]>('spoken');
export const focused = (page: Page) =>
  page.evaluate<string>(
    `((e) => e.tagName + ' ' + (e.ariaLabel ?? e.innerText.split('\\n')[0]))(document.activeElement)`,
  );
export const atDelivery = (page: Page) => page.getByRole('list', { name: 'Milestones' }).waitFor();

export async function keyInAddress(page: Page) {
  await page.waitForURL(/\/operations\//);
  return page.url().split('/operations/')[1];
}

/** `opaque` drops no repeats, so a second workflow would show as a second effect. */
export async function fillLetter(page: Page, destination = 'opaque') {
  await page.getByLabel('Make it from').selectOption('letter');
  await page.getByLabel('Title').fill('Renewal notice');
  await page.getByLabel('Body').fill('Dear customer');
  await page.getByRole('checkbox', { name: destination, exact: true }).check();
}

const useStore = (page: Page, store: string, use: string) =>
  page.evaluate<any>(`new Promise((resolve, reject) => {
    const opening = indexedDB.open('z29c');
    opening.onsuccess = () => {
      const transaction = opening.result.transaction('${store}', 'readwrite');
      const request = transaction.objectStore('${store}').${use};
      transaction.oncomplete = () => resolve(request.result);
      transaction.onerror = () => reject(transaction.error);
    };
  })`);

/**
 * Runs `use` on an object store of the app's database, and returns the result of the request that it makes. The
 * signed-in person's records come unsealed.
 */
export async function inStore(page: Page, store: string, use: string): Promise<any> {
  const result = await useStore(page, store, use);
  if (![result].flat().some((record) => record?.sealed)) return result;
  const { browser } = await (await page.request.get(new URL('/v1/session', page.url()).href)).json();
  const unseal = (record) => (record?.sealed && browser && openSealed(record, browser.storageKey)) || record;
  return Array.isArray(result) ? result.map(unseal) : unseal(result);
}

export const SUBMISSIONS = '**/v1/deliveries';
export const LOOK_UPS = '**/v1/operations/*';
export const ACTIONS = '**/v1/deliveries/*/actions';

/**
 * Breaks the requests that match, until `mend`. With `reply`, the gateway answers each in full before the
 * browser loses it, and `seen` holds those answers. With `request`, the gateway gets nothing.
 */
export async function lose(
  context: BrowserContext,
  what: 'reply' | 'request',
  url: string,
  times = Number.POSITIVE_INFINITY,
) {
  const seen: { key: string; body: string | null; status?: string }[] = [];
  let left = times;
  await context.route(url, async (route) => {
    if (left-- <= 0) return route.fallback();
    const request = route.request();
    const answer = what === 'reply' ? await (await route.fetch()).json() : undefined;
    seen.push({
      key: request.headers()['idempotency-key'],
      body: request.postData(),
      status: answer?.status,
    });
    await route.abort('connectionreset');
  });
  const mend = () => {
    left = 0;
  };
  return { seen, mend, fired: (count = 1) => eventually(() => seen.length >= count) };
}

/** Keeps matching requests from leaving the browser until the gate opens. */
export async function hold(context: BrowserContext, url: string) {
  const held = gate();
  await context.route(url, (route) => held.pass().then(() => route.fallback()));
  return held;
}

/** The POSTs that the browser makes from now on, to a path that ends so. */
export function posts(context: BrowserContext, ending: string) {
  const made: Request[] = [];
  context.on('request', (request) => {
    if (request.method() === 'POST' && request.url().endsWith(ending)) made.push(request);
  });
  return made;
}

const AXE = readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8');

export async function violations(page: Page) {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(AXE);
  const found = await page.evaluate<any[]>(
    `axe.run({ resultTypes: ['violations'], preload: false, rules: { 'target-size': { enabled: true } } }).then((result) => result.violations)`,
  );
  return found.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );
}

const DESKTOP = { width: 1280, height: 860 };
const VIEWS = [
  ['phone', 'light', { width: 360, height: 740 }],
  ['dark', 'dark', DESKTOP],
  ['light', 'light', DESKTOP],
] as const;

/** In each view, axe finds nothing and nothing is wider than the screen. SCREENSHOTS=folder saves the pictures. */
export async function inspect(page: Page, name: string) {
  await eventually(async () => !(await page.getByText('Loading…').count()));
  for (const [view, colorScheme, size] of VIEWS) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const folder = process.env.SCREENSHOTS;
    if (folder)
      await page.screenshot({
        path: join(folder, `${name}-${view}.png`),
        fullPage: !name.includes('dialog'),
      });
    const width = await page.evaluate('document.documentElement.scrollWidth');
    expect({ name, view, width, violations: await violations(page) }).toEqual({
      name,
      view,
      width: size.width,
      violations: [],
    });
  }
}

export const searchBox = (page: Page) => page.getByRole('searchbox', { name: 'Search', exact: true });
export const rows = (page: Page) => page.getByRole('list', { name: 'Deliveries' }).getByRole('listitem');

export async function search(page: Page, text: string) {
  await searchBox(page).fill(text);
  await page.keyboard.press('Enter');
}

/** Waits until the list's rows have exactly these titles, in this order. */
export async function expectTitles(page: Page, titles: string[]) {
  const shown = () => rows(page).locator('.name').getByRole('link').allInnerTexts();
  await eventually(async () => isDeepStrictEqual(await shown(), titles), PATIENCE_MS).catch(async () =>
    expect(await shown()).toEqual(titles),
  );
}

/** Presses Tab until the target has focus. */
export async function tabTo(target: Locator) {
  await target.waitFor();
  for (let presses = 0; !(await target.evaluate((each) => each.matches(':focus'))); presses++) {
    expect(presses).toBeLessThan(60);
    await target.page().keyboard.press('Tab');
  }
}

/** Submits the form, and returns the workflow ID of its delivery. */
export async function submitForm(page: Page) {
  await button(page, 'Submit').click();
  await atDelivery(page);
  return page.url().split('/').at(-1)!;
}
