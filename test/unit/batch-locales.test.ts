import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { batchOf, invoiceSpec } from '../support/batch-reading';
import { ROOT } from '../support/processes';

const TAGS = readFileSync(join(ROOT, 'documents/templates/_library/locales.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line)[0])
  .filter(
    (tag) => !['source', 'currencies'].includes(tag) && Intl.NumberFormat.supportedLocalesOf(tag).length,
  );

const SPEC = invoiceSpec({
  date: '{date}',
  currency: '{currency}',
  customer: { name: 'Customer', country: '{country}' },
  items: { $rows: { description: 'Work', quantity: '{quantity}', unitPrice: '{price}', taxRate: '{rate}' } },
  adjustments: [{ reason: 'Discount', amount: '-{discount?}', taxRate: '{rate}' }],
});
const HEADER = ['number', 'date', 'currency', 'country', 'quantity', 'price', 'rate', 'discount'];

/** Round thousands and three places are what can be misread. */
const amount = (places: number) =>
  fc
    .tuple(fc.integer({ min: 1, max: 999_999 }), fc.integer({ min: -places, max: 2 }))
    .map(([digits, power]) => Number(`${digits % 2 ? digits : digits % 10_000 || 1}e${power}`));

const invoices = fc.array(
  fc.record({
    date: fc.date({ min: new Date('2020-01-01'), max: new Date('2035-01-01'), noInvalidDate: true }),
    currency: fc.constantFrom('EUR', 'USD', 'GBP', 'CHF', 'JPY', 'INR', 'SEK', 'BRL', 'KWD'),
    country: fc.constantFrom('DE', 'AT', 'AU', 'US', 'GB', 'SI', 'SK', 'NE', 'NG', 'IE', 'IS', 'KR', 'CN'),
    quantity: amount(3),
    price: fc.tuple(amount(3), fc.boolean()).map(([value, isNegative]) => (isNegative ? -value : value)),
    rate: fc.constantFrom(5.5, 7, 8.875, 19, 21),
    discount: fc.option(amount(0)),
  }),
  { minLength: 1, maxLength: 3 },
);

const styles = fc.record({
  date: fc.constantFrom(
    { dateStyle: 'short' },
    { dateStyle: 'short', timeStyle: 'medium' },
    { dateStyle: 'long' },
  ),
  money: fc.constantFrom(undefined, 'symbol', 'code'),
  useGrouping: fc.boolean(),
  delimiter: fc.constantFrom(',', ';', '\t'),
});

/** With the whole year, as spreadsheets write it. */
function writeDate(tag, style, date) {
  const partsIn = (options) =>
    new Intl.DateTimeFormat(tag, { ...options, timeZone: 'UTC' }).formatToParts(date);
  const year = partsIn({ year: 'numeric' }).find(({ type }) => type === 'year');
  return partsIn(style)
    .map((part) => (part.type === 'year' ? year : part)?.value)
    .join('');
}

/** By Node's own ICU, which shares no code with the reader. */
function writeIn(tag, style, rows) {
  const figures = { useGrouping: style.useGrouping, minimumFractionDigits: 0, maximumFractionDigits: 3 };
  const money = (value, currency) =>
    value?.toLocaleString(tag, {
      ...figures,
      ...(style.money && { style: 'currency', currency, currencyDisplay: style.money }),
    });
  const cells = rows.map((row, index) => [
    index + 1,
    writeDate(tag, style.date, row.date),
    row.currency.toLowerCase(),
    new Intl.DisplayNames(tag, { type: 'region' }).of(row.country),
    row.quantity.toLocaleString(tag, figures),
    money(row.price, row.currency),
    (row.rate / 100).toLocaleString(tag, { ...figures, style: 'percent' }),
    money(row.discount, row.currency),
  ]);
  return stringify([HEADER, ...cells], { delimiter: style.delimiter });
}

const expectedOf = (rows) =>
  rows.map(({ date, currency, country, quantity, price, rate, discount }, index) => ({
    number: String(index + 1),
    date: date.toISOString().slice(0, 10),
    currency,
    seller: { name: 'Seller' },
    customer: { name: 'Customer', country },
    items: [
      {
        description: 'Work',
        quantity: String(quantity),
        unitPrice: price.toFixed(3).replace(/0$/, ''),
        taxRate: String(rate),
      },
    ],
    adjustments: discount ? [{ reason: 'Discount', amount: `-${discount}`, taxRate: String(rate) }] : [],
  }));

/** Whether it was taken. If so, it was read exactly. */
async function isTaken(tag, style, rows, locale) {
  const { commands, problems } = await batchOf(writeIn(tag, style, rows), { spec: SPEC, locale });
  if (!problems.length) expect(commands.map(({ document }) => document.data)).toEqual(expectedOf(rows));
  return problems;
}

const SHEETS_FOR_EACH_LOCALE = Number(process.env.LOCALE_SHEETS ?? 1);
const seed = Number(process.env.SEED ?? 29);

it('reads a sheet of any locale as it was meant or refuses it, with its locale or without', async () => {
  const taken = { stated: 0, unaided: 0 };
  for (const [index, tag] of TAGS.entries()) {
    await fc.assert(
      fc.asyncProperty(fc.constant(tag), styles, invoices, async (_, style, rows) => {
        taken.stated += Number(!(await isTaken(tag, style, rows, tag)).length);
        taken.unaided += Number(!(await isTaken(tag, style, rows, undefined)).length);
      }),
      { numRuns: SHEETS_FOR_EACH_LOCALE, seed: seed * TAGS.length + index, unbiased: true },
    );
  }
  // A reader that refused everything would pass so far.
  const sheets = TAGS.length * SHEETS_FOR_EACH_LOCALE;
  expect(taken.stated / sheets).toBeGreaterThan(0.7);
  expect(taken.unaided / sheets).toBeGreaterThan(0.15);
}, 600_000);

it('takes every sheet of the locales that are used most, given its locale', async () => {
  const usual = 'en-US en-GB en-IN de de-AT de-CH fr es it nl pl pt-BR sv da fi cs tr ru ja zh ko'.split(' ');
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...usual), styles, invoices, async (tag, style, rows) => {
      expect(await isTaken(tag, style, rows, tag)).toEqual([]);
    }),
    { numRuns: 150, seed },
  );
}, 600_000);
