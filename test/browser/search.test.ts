import { readFileSync } from 'node:fs';
import { unzipSync } from 'fflate';
import type { Page } from 'playwright-core';
import { digestOfBytes } from '../../protocol/identity';
import type { Status } from '../../protocol/status';
import {
  atDelivery,
  button,
  expectTitles,
  fillLetter,
  gatewayWithIndex,
  heading,
  inspect,
  keyInAddress,
  LOOK_UPS,
  lose,
  rows,
  SUBMISSIONS,
  search,
  searchBox,
  spoken,
  useBrowser,
} from '../support/browser';
import { invoiceCommand } from '../support/invoices';
import { smtpRig } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig();
});
afterAll(() => relay.close());

const { world, gateway, visit } = useBrowser((config) => {
  config.destinations.mail = relay.settings;
  config.destinations.archive = config.destinations.opaque;
});

const mailTo = (address: string) => ({ destination: 'mail', params: { ...relay.params, to: [address] } });
const HEBREW = `חברת הדוגמה בע״מ ${'ושותפיה '.repeat(30)}`.trim();
const ODD = `O'Neil & "Sons" (50%) <b>OR</b> co_*`;
/** A random key could hold a number that is searched for. */
const KEYS = ['alpha', 'bravo', 'charlie', 'delta', 'echo'];
const sent: Record<string, Status> = {};

beforeAll(async () => {
  const huge = {
    items: [{ description: 'A moon', unitPrice: '999999999999.99', quantity: '99999' }],
    taxRate: '0',
  };
  for (const [number, customer, more] of [
    [
      '2026-1042',
      'Müller & Söhne GmbH',
      { to: [mailTo('buchhaltung@mueller.example')], metadata: { batch: 'december' } },
    ],
    ['2026-1043', 'Łódź Próba', { filename: 'Faktura grudzień.pdf' }],
    ['2026-1044', ODD, { to: 'opaque:lose-reply' }],
    ['2026-1045', 'Refused Ltd', { to: [mailTo('550@example.com'), 'archive'] }],
    ['2026-1046', HEBREW, { data: huge, filename: `${'W'.repeat(200)}.pdf` }],
  ] as const)
    sent[number.slice(-4)] = await world.deliver(
      invoiceCommand(world, number, customer, { key: KEYS[Object.keys(sent).length], ...more }),
    );
});

const invoices = (...numbers: number[]) => numbers.map((number) => `Invoice 2026-${number}`);
const ALL = invoices(1046, 1045, 1044, 1043, 1042);
const noMatch = (page: Page) => page.getByRole('main').getByText('No match for');
const textOf = async (page: Page) => (await rows(page).innerText()).replace(/\s+/g, ' ');

async function find(page: Page, text: string, ...numbers: number[]) {
  await search(page, text);
  const news = numbers.length ? `${numbers.length} match${numbers.length > 1 ? 'es' : ''}` : 'No match';
  await eventually(async () => (await spoken(page)).includes(`${news} for “${text}”.`), 20_000).catch(
    async () => expect((await spoken(page)).at(-1)).toBe(`${news} for “${text}”.`),
  );
  await expectTitles(page, invoices(...numbers));
}

test('one box finds a delivery by whatever the caller has at hand, in any case and without accents', async () => {
  const page = await visit();
  await expectTitles(page, ALL);
  await inspect(page, 'search-all');
  await find(page, '1042', 1042);
  expect(await textOf(page)).toContain(
    'Müller & Söhne GmbH buchhaltung@mueller.example €1,476.13 1 Dec 2026 Delivered',
  );
  await find(page, '2026-104', 1046, 1045, 1044, 1043, 1042);
  for (const text of ['MULLER', 'söhne', 'Buchhaltung@Mueller.example']) await find(page, text, 1042);
  const { key, workflowId, steps } = sent[1043];
  for (const text of [
    'lodz proba',
    'grudzien',
    key,
    workflowId,
    steps[0].effectKey,
    steps[0].receipt!.reference!,
  ])
    await find(page, text, 1043);
  expect(await textOf(page)).toContain('Faktura grudzień.pdf');
  await find(page, 'הדוגמה', 1046);
  // A number would lose the cent.
  expect(await textOf(page)).toContain('€99,998,999,999,999,000.01');

  await rows(page).getByRole('link').click();
  await heading(page, 'Invoice 2026-1046');
  await inspect(page, 'search-long-delivery');
  await page.goBack();
  await page.reload();
  await expectTitles(page, invoices(1046));
  expect(await searchBox(page).inputValue()).toBe('הדוגמה');
  await searchBox(page).fill('');
  await expectTitles(page, ALL);
});

test('what is typed is never query syntax or markup', async () => {
  const page = await visit();
  await find(page, ODD, 1044);
  expect(await textOf(page)).toContain(ODD);
  for (const text of [
    '1042 OR 1043',
    'Müller NOT Łódź',
    '%',
    '*',
    '"',
    '_',
    "'; drop table x --",
    'a&state=x#',
    '..',
    '<img src=x>',
  ])
    await find(page, text);
  expect(await noMatch(page).innerText()).toBe('No match for “<img src=x>”');
  expect(await page.getByRole('main').locator('img, b').count()).toBe(0);
});

test('a second subject finds nothing of the first', async () => {
  const page = await visit('/', 'stranger');
  const { key, workflowId, steps } = sent[1043];
  for (const text of ['1043', 'Łódź', key, workflowId, steps[0].effectKey]) await find(page, text);
  await page.getByRole('link', { name: 'Needs attention', exact: true }).click();
  await page.getByText('Nothing needs attention').waitFor();
});

test('a search that its filters leave empty offers to drop them, and keeps the outbox in sight', async () => {
  const page = await visit('/send');
  await lose(page.context(), 'request', SUBMISSIONS);
  await lose(page.context(), 'request', LOOK_UPS);
  await fillLetter(page);
  await button(page, 'Submit').click();
  await keyInAddress(page);
  await page.goto('/?batch=december');
  await expectTitles(page, invoices(1042));
  await search(page, '1043');
  await page.getByText('No match for “1043” with these filters').waitFor();
  await page.getByText('It may have been sent all the same').waitFor();
  await page
    .getByRole('region', { name: /outbox/ })
    .getByRole('link', { name: 'Renewal notice' })
    .waitFor();
  await inspect(page, 'search-no-match');
  await page.getByRole('link', { name: 'Search without the filters' }).click();
  await expectTitles(page, invoices(1043));
  expect(new URL(page.url()).search).toBe('?q=1043');
});

test('dates are the days of the person who asks', async () => {
  const at = Date.parse(sent[1042].recordedAt);
  const dayIn = (hours: number) => new Date(at + hours * 3_600_000).toISOString().slice(0, 10);
  // These zones are 25 hours apart, so it is never the same day in both.
  for (const [zone, own, other] of [
    ['Pacific/Kiritimati', dayIn(14), dayIn(-11)],
    ['Pacific/Pago_Pago', dayIn(-11), dayIn(14)],
  ]) {
    const page = await visit('/?q=1042', 'both', zone);
    for (const [day, titles] of [
      [other, []],
      [own, invoices(1042)],
    ] as const) {
      await page.getByLabel('Recorded from').fill(day);
      await page.getByLabel('Recorded until').fill(day);
      expect(new URL(page.url()).search).toBe(`?q=1042&from=${day}&to=${day}`);
      await (titles.length ? rows(page) : noMatch(page)).waitFor();
      await expectTitles(page, [...titles]);
    }
  }
  const backwards = await visit('/?from=2026-12-02&to=2026-12-01');
  await backwards.getByText('must not lie before the start of the period').waitFor();
  await inspect(backwards, 'search-backwards');
  const page = await visit('/?from=2026-02-31');
  await page.getByText('must be a date such as').waitFor();
  await page.getByRole('link', { name: 'Show all deliveries' }).click();
  await page.getByLabel('Recorded from').pressSequentially('01012020');
  await page.waitForURL(/\?from=2020-01-01$/);
  await page.goBack();
  expect(new URL(page.url()).search).toBe('');
});

test('Needs attention has a refused mail whose archive copy went, and says what is wrong', async () => {
  expect(sent[1045].state).toBe('partly-delivered');
  expect(world.effects(sent[1045].workflowId, 'archive')).toHaveLength(1);
  const page = await visit();
  await page.getByRole('link', { name: 'Needs attention 2 to do' }).click();
  await expectTitles(page, invoices(1045, 1044));
  const [refused, unknown] = await rows(page).allInnerTexts();
  expect(refused).toMatch(/550@example\.com[\s\S]*To mail: Failed\. The destination refused/);
  expect(refused).not.toContain('To archive');
  expect(unknown).toContain('To opaque: Outcome unknown.');
  await inspect(page, 'search-attention');
});

describe('a gateway', () => {
  async function withIndex(index: object, use: (page: Page) => Promise<void>) {
    const other = await gatewayWithIndex(world, index);
    const page = await visit(`${other.url}/`);
    try {
      await use(page);
      expect(await noMatch(page).count()).toBe(0);
      for (const text of [sent[1043].key, sent[1042].workflowId]) {
        await search(page, text);
        await rows(page)
          .filter({ hasText: text === sent[1043].key ? text : sent[1042].key })
          .waitFor();
        expect(await rows(page).count()).toBe(1);
      }
      await rows(page).getByRole('link').click();
      await atDelivery(page);
    } finally {
      await page.close();
      await other.stop();
    }
  }

  test('with no index says what to configure, and finds by key and workflow ID', () =>
    withIndex({ type: 'none' }, async (page) => {
      await eventually(async () => (await rows(page).count()) === ALL.length);
      await search(page, '1042');
      await page.getByText('Add "index" to the config').waitFor();
      expect(await page.getByText(/^(Export|Needs attention|Recorded from)/).count()).toBe(0);
      await inspect(page, 'search-no-index');
    }));

  test('whose index is not built yet says so, in a search and in an export', () =>
    withIndex({ type: 'sqlite', path: 'unbuilt.sqlite' }, async (page) => {
      await page.getByRole('main').getByText('The index is still being built').waitFor();
      await search(page, '1042');
      await page.getByRole('main').getByText('The index is still being built').waitFor();
      await inspect(page, 'search-indexing');
      const downloads: unknown[] = [];
      page.on('download', (download) => downloads.push(download));
      await button(page, 'Export').click();
      await button(page, 'Download').click();
      await page.getByRole('alert').getByText('still being built').waitFor();
      await inspect(page, 'dialog-export-refused');
      expect(downloads).toEqual([]);
      await button(page, 'Go back').click();
    }));

  test('whose index is away says that it could not search', () =>
    withIndex({ type: 'sqlite', path: `${world.file('not-a-folder', '')}/index.sqlite` }, async (page) => {
      await page.getByRole('main').getByText('The list could not be read').waitFor();
      await search(page, '1042');
      await page.getByRole('main').getByText('The search could not be made').waitFor();
      await inspect(page, 'search-away');
    }));
});

test('an export covers last month, or the days of the list', async () => {
  async function download(page: Page) {
    const [saved] = await Promise.all([page.waitForEvent('download'), button(page, 'Download').click()]);
    return {
      name: saved.suggestedFilename(),
      url: new URL(saved.url()),
      bytes: readFileSync(await saved.path()),
    };
  }
  const page = await visit('/', 'both', 'Asia/Kolkata');
  await button(page, 'Export').click();
  await inspect(page, 'dialog-export');
  const [asked] = await Promise.all([page.waitForRequest(/exports/), button(page, 'Download').click()]);
  await page.getByRole('alert').getByText('No delivery was recorded on these days').waitFor();
  await button(page, 'Go back').click();
  const none = {
    url: new URL(asked.url()),
    disposition: (await asked.response())!.headers()['content-disposition'],
  };
  const local = (at: number) => new Date(at + 5.5 * 3_600_000);
  const now = local(Date.now());
  const dayOf = (months: number, day: number) =>
    new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + months, day)).toISOString().slice(0, 10);
  expect(none.disposition).toContain(`deliveries-${dayOf(-1, 1)}-to-${dayOf(0, 0)}.csv`);
  expect(none.url.origin + none.url.pathname).toBe(`${gateway.url}/v1/exports/deliveries.csv`);
  expect(Object.fromEntries(none.url.searchParams)).toEqual({
    from: `${dayOf(-1, 1)}T00:00:00+05:30`,
    to: `${dayOf(0, 1)}T00:00:00+05:30`,
  });

  const day = local(Date.parse(sent[1042].recordedAt)).toISOString().slice(0, 10);
  await page.getByLabel('Recorded from').fill(day);
  await button(page, 'Export').click();
  expect(await page.getByLabel('First day').inputValue()).toBe(day);
  const table = await download(page);
  expect(table.name).toMatch(/\.csv$/);
  for (const { key } of Object.values(sent)) expect(table.bytes.toString()).toContain(key);
  expect(table.bytes.toString()).toContain('buchhaltung@mueller.example');

  await button(page, 'Export').click();
  await page.getByRole('radio', { name: /ZIP/ }).check();
  const archive = await download(page);
  expect(archive.name).toMatch(/\.zip$/);
  expect(Object.values(unzipSync(archive.bytes)).map((bytes) => digestOfBytes(bytes))).toEqual(
    expect.arrayContaining(Object.values(sent).map(({ artifact }) => artifact!.digest)),
  );
});
