// Writes the number and date formats of this Node's ICU into documents/templates/_library, where they are committed.
// Documents read that table and never Intl, whose output changes between Node versions.
import { writeFileSync } from 'node:fs';

const letters = [...'abcdefghijklmnopqrstuvwxyz'];
const pairs = letters.flatMap((first) => letters.map((second) => first + second));
const currencies = Intl.supportedValuesOf('currency');
const isKnown = (tag) => new Intl.NumberFormat(tag).resolvedOptions().locale === tag;

/** ISO 4217 minor units other than 2. ICU gives the digits of everyday cash, which is not what invoices use. */
const MINOR_UNITS = {
  0: 'BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF',
  3: 'BHD IQD JOD KWD LYD OMR TND',
  4: 'CLF UYW',
};

const DIGIT_PARTS = ['integer', 'group', 'decimal', 'fraction'];
const partOf = (parts, type) => parts.find((part) => part.type === type)?.value;

/** `#` stands for the digits and `¤` for the currency. */
const patternOf = (parts) =>
  parts
    .map(({ type, value }) => (DIGIT_PARTS.includes(type) ? '#' : type === 'currency' ? '¤' : value))
    .join('')
    .replace(/#+/, '#');

function numberStyle(tag, options, scale = 1) {
  const format = new Intl.NumberFormat(tag, { minimumFractionDigits: 2, ...options });
  const parts = format.formatToParts(123456789.5 * scale);
  return {
    plus: patternOf(parts),
    minus: patternOf(format.formatToParts(-1)),
    point: partOf(parts, 'decimal'),
    group: partOf(parts, 'group') ?? '',
    // The size of every group but the last: 2 in India.
    size: [...(parts.filter(({ type }) => type === 'integer').at(-2)?.value ?? '000')].length,
    // The fewest digits that are grouped: 5 in Spanish and Polish.
    from: [4, 5, 6].find((n) => partOf(format.formatToParts(10 ** (n - 1) * scale), 'group')) ?? 7,
  };
}

function dateStyle(tag) {
  const options = { calendar: 'gregory', timeZone: 'UTC' };
  const long = new Intl.DateTimeFormat(tag, { ...options, year: 'numeric', month: 'long', day: 'numeric' });
  const short = new Intl.DateTimeFormat(tag, { ...options, dateStyle: 'short' });
  const partsIn = (month) => long.formatToParts(Date.UTC(2026, month, 5));
  const isField = ({ type }) => ['year', 'month', 'day'].includes(type);
  const field = ({ type, value }) => (type === 'day' && [...value].length > 1 ? '{dd}' : `{${type[0]}}`);
  const figures = ({ type, value }) =>
    type === 'year' ? 'yyyy' : type[0].repeat(Math.min([...value].length, 2));
  return {
    date: partsIn(0)
      .map((part) => (isField(part) ? field(part) : part.value))
      .join(''),
    shortDate: short
      .formatToParts(0)
      .map((part) => (isField(part) ? figures(part) : `"${part.value}"`))
      .join(''),
    months: Array.from({ length: 12 }, (_, month) => partOf(partsIn(month), 'month')),
    order: short
      .formatToParts(0)
      .filter(isField)
      .map(({ type }) => type[0])
      .join(''),
  };
}

function formatsOf(tag) {
  const symbolOf = (currency) =>
    partOf(new Intl.NumberFormat(tag, { style: 'currency', currency }).formatToParts(1), 'currency');
  return {
    rtl: new Intl.Locale(tag).textInfo.direction === 'rtl',
    digits: Array.from({ length: 10 }, (_, digit) => digit.toLocaleString(tag)).join(''),
    number: numberStyle(tag, {}),
    percent: numberStyle(tag, { style: 'percent' }, 0.01),
    money: numberStyle(tag, { style: 'currency', currency: 'GBP', currencyDisplay: 'narrowSymbol' }),
    ...dateStyle(tag),
    symbols: Object.fromEntries(currencies.map((code) => [code, symbolOf(code)])),
  };
}

const differences = (own, base) =>
  Object.fromEntries(
    Object.entries(own).filter(([key]) => JSON.stringify(own[key]) !== JSON.stringify(base[key])),
  );

const codes = Object.fromEntries(currencies.map((code) => [code, code]));
const variants = [...pairs.map((pair) => pair.toUpperCase()), '419', 'Hans', 'Hant', 'Latn', 'Cyrl'];
const lines = [...pairs, 'fil'].filter(isKnown).flatMap((language) => {
  const base = formatsOf(language);
  const regional = variants
    .map((variant) => `${language}-${variant}`)
    .filter(isKnown)
    .map((tag) => {
      const own = formatsOf(tag);
      return [tag, { ...differences(own, base), symbols: differences(own.symbols, base.symbols) }];
    });
  return [[language, { ...base, symbols: differences(base.symbols, codes) }], ...regional];
});

const minorUnitsOf = (code) =>
  Number(Object.keys(MINOR_UNITS).find((digits) => MINOR_UNITS[digits].includes(code)) ?? 2);
const allCodes = [
  ...new Set([...currencies, ...Object.values(MINOR_UNITS).join(' ').split(' '), 'VED']),
].sort();
lines.unshift(['currencies', Object.fromEntries(allCodes.map((code) => [code, minorUnitsOf(code)]))]);
lines.unshift([
  'source',
  `Unicode CLDR ${process.versions.cldr}, © Unicode, Inc., under the Unicode License v3`,
]);

writeFileSync(
  new URL('../documents/templates/_library/locales.jsonl', import.meta.url),
  lines.map((line) => `${JSON.stringify(line)}\n`).join(''),
);
