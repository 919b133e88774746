import { Config } from '../../config/config';
import { computeTotals } from '../../documents/invoice/totals';
import { at, batchOf, invoiceSpec, workbookOf } from '../support/batch-reading';
import { folderWith, openDocuments, templateFiles } from '../support/documents';

const sheetOf = (header, ...rows) =>
  [`number;${header}`, ...rows.map((row, index) => `${index + 1};${row}`)].join('\n');
/** Each row's data, once nothing is wrong with it. */
async function dataOf(content, data, options = {}) {
  const { commands, problems } = await batchOf(content, { spec: invoiceSpec(data), ...options });
  expect(problems).toEqual([]);
  return commands.map(({ document }) => document.data);
}
const problemsIn = async (content, data, options = {}) =>
  (await batchOf(content, { spec: invoiceSpec(data), ...options })).problems;
const PRICED = { items: [{ description: 'Work', unitPrice: '{a}' }] };
const pricesOf = async (cells, data = {}, options = {}) =>
  (await dataOf(sheetOf('a', ...cells), { ...PRICED, ...data }, options)).map(
    ({ items }) => items[0].unitPrice,
  );

describe('a cell inside a longer text', () => {
  const allowance = (amount) => ({ adjustments: [{ reason: 'Rabatt', amount }] });

  it.each([
    ['-{a}', '1.250;', 'de', '-1250'],
    ['-{a}', '1.250,50 €;', 'de', '-1250.50'],
    ['-{a}', '1,250.50;', undefined, '-1250.50'],
    ['-{a}', '12.5;', undefined, '-12.5'],
    ['-{a}', '12.500;', 'en', '-12.500'],
    [' {a}', '1.250;', 'de', '1250'],
    ['{a}.{b}', '1.250;05', 'de', '1250.05'],
    ['{a}{b}', '12;,50', 'de', '12.50'],
    ['-{a}', '.50;', undefined, '-0.50'],
    ['{b?}{a}', '1.250;-', 'de', '-1250'],
    ['{b?}{a}', '1.250;+', 'de', '1250'],
  ])('makes the decimal %s of %s in the locale %s', async (amount, row, locale, expected) => {
    const [{ adjustments }] = await dataOf(sheetOf('a;b', row), allowance(amount), { locale });
    expect(adjustments[0].amount).toBe(expected);
  });

  it('is refused where it has two readings, or two minus signs', async () => {
    expect(await problemsIn(sheetOf('a', '1.250', '-5'), allowance('-{a}'))).toEqual([
      at(2, 'a', 'could be 1.25 or 1250'),
      at(3, 'a', 'has a minus'),
    ]);
    await expect(problemsIn(sheetOf('a', '1'), allowance('-{a|number}'))).rejects.toThrow('remove |number');
  });

  it("takes a workbook's number, whatever its format shows", async () => {
    const text = (words) => `<c t="inlineStr"><is><t>${words}</t></is></c>`;
    const rows = `<row>${text('number')}${text('a')}</row><row>${text(1)}<c s="1"><v>1250.5</v></c></row>`;
    for (const format of ['0', '#,##0', '#,##0.0 "€"']) {
      const [data] = await dataOf(workbookOf(rows, { formats: [format] }), allowance('-{a}'), {
        name: 'a.xlsx',
        locale: 'de',
      });
      expect(data.adjustments[0].amount).toBe('-1250.5');
    }
  });

  it.each([
    ['{a}-{b}-01', '2026;3', '2026-03-01'],
    ['{a} {b}', '01.02.2026;23:30', '2026-02-01'],
    ['{a} {b} 2026', '5;March', '2026-03-05'],
  ])('makes the date %s of %s', async (date, row, expected) => {
    expect(await dataOf(sheetOf('a;b', row), { date }, { locale: 'de' })).toMatchObject([{ date: expected }]);
  });

  it("does not put the sheet's order of day and month on the spec's", async () => {
    const problems = await problemsIn(sheetOf('a;b', '1;2'), { date: '{a}/{b}/2026' }, { locale: 'en-US' });
    expect(problems).toEqual([at(2, 'a, b', 'must be a real date')]);
  });

  it("makes a number where a template's schema wants one", async () => {
    const schema = { type: 'object', properties: { change: { type: 'number' } } };
    const documents = openDocuments({ templates: folderWith(templateFiles('own', '', schema)) });
    const spec = invoiceSpec({}, { document: { template: 'own', data: { change: '-{a}' } } });
    const { commands } = await batchOf(sheetOf('a', '1.250,5'), { spec, documents });
    expect(commands[0].document.data).toEqual({ change: -1250.5 });
  });
});

describe('a cell with two readings', () => {
  it.each([
    [['1.234', '2,50'], '1234.00'],
    [['1.234', '2.50'], '1.234'],
    [['1,234', '€1,080.50'], '1234.00'],
    [['1,234', '1.000.000'], '1.234'],
  ])('follows the other cells of its column: %j', async (cells, expected) => {
    expect((await pricesOf(cells))[0]).toBe(expected);
  });

  it.each([[['1.234', '15', '1 000']], [['1.234', '2,50', '2.50']]])('is refused among %j', async (cells) => {
    expect(await problemsIn(sheetOf('a', ...cells), PRICED)).toEqual([at(2, 'a', 'could be 1.234 or 1234')]);
  });

  it('is a date in the order that its column agrees on, and not that of another column', async () => {
    const firstOf = async (...cells) => (await dataOf(sheetOf('a', ...cells), { date: '{a}' }))[0].date;
    expect(await firstOf('01/02/2026', '13/02/2026 10:00')).toBe('2026-02-01');
    expect(await firstOf('01/02/2026', '02/13/2026')).toBe('2026-01-02');
    const mixed = sheetOf('a;b', '01/02/2026;13/03/2026', '13/02/2026;13/03/2026', '02/13/2026;13/03/2026');
    expect(await problemsIn(mixed, { date: '{a}', dueDate: '{b}' })).toEqual([at(2, 'a', 'could be')]);
  });
});

describe('a currency sign', () => {
  it.each([
    [
      'USD',
      ['$1,080.50', '-$5', '($5.00)', '$ (5)', 'US$.50', '5 usd', '$5.00 USD'],
      '1080.5 -5 -5 -5 0.5 5 5',
    ],
    ['EUR', ['1.080,50 €', '€ -5', 'EUR5', '€ 12,-', '5-€'], '1080.5 -5 5 12 -5'],
    ['CAD', ['$5', 'CA$5'], '5 5'],
    ['DKK', ['5,50 kr.', 'kr 5'], '5.5 5'],
    ['PKR', ['Rs.50'], '50'],
  ])('of %s is taken off', async (currency, cells, expected) => {
    expect((await pricesOf(cells, { currency })).map(Number).join(' ')).toBe(expected);
  });

  it.each([
    ['EUR', '$5'],
    ['CAD', 'US$5'],
    ['USD', '$5 CAD'],
    ['EUR', '5k'],
    ['EUR', 'about 5'],
    ['EUR', '5%'],
  ])('is refused in an invoice in %s: %s', async (currency, cell) => {
    expect(await problemsIn(sheetOf('a', cell), { ...PRICED, currency })).toEqual([
      at(2, 'a', `no sign of the document's currency, ${currency}`),
    ]);
  });

  it("is checked against the currency in its invoice's first row, or in the defaults", async () => {
    const items = { $rows: { description: 'Work', unitPrice: '{a}' } };
    const sheet = 'number;a;b\n1;£1;gbp\n1;£2;\n2;€1;Eur\n2;£2;';
    expect(await problemsIn(sheet, { items, currency: '{b}' })).toEqual([at(5, 'a', 'currency, EUR')]);
    const config = new Config({
      destinations: { a: { type: 'http' } },
      defaults: { acme: { invoice: { currency: 'GBP' } } },
    });
    expect(await problemsIn(sheet, { items, currency: undefined }, { config })).toEqual([at(4, 'a', 'GBP')]);
  });

  it('is refused in a quantity or a rate, where it shows that columns were mixed up', async () => {
    const items = [{ description: 'Work', quantity: '{a}', unitPrice: '1', taxRate: '{b}' }];
    expect(await problemsIn(sheetOf('a;b', '€5;€5'), { items })).toEqual([
      at(2, 'a', 'is not a number'),
      at(2, 'b', 'is not a number'),
    ]);
  });
});

describe('a country', () => {
  const customer = { name: 'Customer', address: ['{a}'], country: '{a}' };

  it.each(
    Object.entries({
      US: ['United States', 'United States of America', 'USA', 'U.S.A.', 'us', 'États-Unis'],
      DE: ['Germany', 'DEUTSCHLAND', 'DEU', 'ドイツ'],
      AT: ['Österreich', 'Osterreich'],
      GB: ['United Kingdom', 'Great Britain'],
      NL: ['The Netherlands'],
      CZ: ['Czechia', 'Czech Republic'],
      BA: ['Bosnia & Herzegovina', 'Bosnia and Herzegovina'],
      HK: ['Hong Kong'],
      NE: ['Niger'],
    }),
  )('is %s by its names, which an address keeps', async (country, names) => {
    expect((await dataOf(sheetOf('a', ...names), { customer })).map((data) => data.customer)).toEqual(
      names.map((name) => ({ name: 'Customer', address: [name], country })),
    );
  });

  it('is refused by a name that is unknown, or is that of two', async () => {
    expect(await problemsIn(sheetOf('a', 'Atlantis', 'Congo', '-'), { customer })).toEqual([
      at(2, 'a', 'is not a country'),
      at(3, 'a', 'could be CG or CD'),
      at(4, 'a', 'is not a country'),
    ]);
  });
});

describe('an optional group', () => {
  const SHIPPING = { reason: 'Shipping', amount: '{a?}' };

  it.each<any>([
    [{ adjustments: [SHIPPING, { reason: 'Discount', amount: '-{b?}' }] }, { adjustments: [] }],
    [{ adjustments: [{ ...SHIPPING, taxRate: '{vat}' }], taxRate: '{vat}' }, { adjustments: [] }],
    [{ adjustments: { $rows: { reason: '{b}', amount: '{a?}' } } }, { adjustments: [] }],
    [{ period: { start: '{a?}', end: '{b?}' } }, { period: undefined }],
    [{ bank: { iban: '{a}', holder: 'Seller' } }, { bank: undefined }],
    [{ customer: { name: 'C', registration: { scheme: '0002', id: '{a}' } } }, { customer: { name: 'C' } }],
  ])('is left out where its cells are empty: %j', async (data, expected) => {
    const [found] = await dataOf(sheetOf('a;b;vat', ';;19'), data);
    expect(found).toEqual({ ...found, ...expected });
  });

  it.each<any>([
    [{ adjustments: [{ reason: '{vat}', amount: '{a?}' }] }],
    [{ period: { start: '{a?}', end: '{day?}' } }],
    [{ items: { $rows: { description: 'Work', quantity: '{vat}', unitPrice: '{a?}' } } }],
    [{ customer: { name: '{a}' } }],
    [{ adjustments: [{ reason: 'Shipping', amount: '{a}' }] }],
  ])('is refused where a filled cell would be lost, or it is not optional: %j', async (data) => {
    expect(await problemsIn(sheetOf('a;day;vat', ';2026-12-01;19'), data)).toEqual([at(2, 'a', 'is empty')]);
  });

  it('stays where the defaults complete it', async () => {
    const defaults = { acme: { invoice: { bank: { iban: 'DE89370400440532013000' } } } };
    const config = new Config({ destinations: { a: { type: 'http' } }, defaults });
    const [{ bank }] = await dataOf(
      sheetOf('a', ''),
      { bank: { iban: '{a}', holder: 'Branch' } },
      { config },
    );
    expect(bank).toEqual({ holder: 'Branch' });
  });
});

it("gives a cell the meaning that the spec lists, whatever the sheet's locale, and refuses any other", async () => {
  const spec = invoiceSpec({ taxRate: '{a}' }, { $values: { a: { Normal: 8.1, 'No VAT': 0 } } });
  const { commands, problems } = await batchOf(sheetOf('a', 'normal', 'No VAT', '8'), { spec, locale: 'de' });
  expect(commands.map(({ document }) => document.data.taxRate)).toEqual(['8.1', '0', undefined]);
  expect(problems).toEqual([at(4, 'a', '"8" is not one of "normal", "no vat"')]);
});

it("refuses an invoice that does not come to the sheet's own total", async () => {
  const spec = invoiceSpec({ taxRate: '19' }, { $total: '{a}' });
  const { problems } = await batchOf(sheetOf('a', '119', '€119.00', '107,00'), { spec });
  expect(problems).toEqual([at(4, 'a', 'is 107.00, but Invoice 3 comes to 119.00')]);
});

it("bills a German sheet's discount of 1.250 in full", async () => {
  const [data] = await dataOf(
    sheetOf('price;vat;discount', '12.000;19;1.250'),
    {
      items: [{ description: 'Umbau', unitPrice: '{price}', taxRate: '{vat}' }],
      adjustments: [{ reason: 'Rabatt', amount: '-{discount}', taxRate: '{vat}' }],
    },
    { locale: 'de' },
  );
  expect(computeTotals(data)?.total).toBe('12792.50');
});

describe('the key of a row that 0.2.0 read', () => {
  const keysOf = async (cell, data, options = {}) => {
    const spec = invoiceSpec(data, { key: '{number}/{a}' });
    const { commands, problems } = await batchOf(sheetOf('a', cell), { spec, ...options });
    return problems.length ? problems : commands.map(({ key }) => key);
  };

  it.each<any>([
    ['1.250', { adjustments: [{ reason: 'Rabatt', amount: '-{a}' }] }, '1/1.250'],
    ['2026-03', { date: '{a}-01', dueDate: '2027-01-01' }, '1/2026-03'],
    ['0,50%', { taxRate: '{a}' }, '1/0.5'],
    ['Germany', { customer: { name: 'C', address: ['{a}'] } }, '1/Germany'],
    ['usd', { notes: '{a}' }, '1/usd'],
    ['2026-12-01 23:30', { notes: '{a}' }, '1/2026-12-01 23:30'],
  ])('stays as it was for %s', async (cell, data, key) => {
    expect(await keysOf(cell, data, { locale: 'de' })).toEqual([key]);
  });

  it("keeps a country's name where the template takes a name or a code", async () => {
    const country = { type: 'string', anyOf: [{ pattern: '^[A-Z]{2}$' }, { minLength: 3 }] };
    const schema = { type: 'object', properties: { country } };
    const documents = openDocuments({ templates: folderWith(templateFiles('own', '', schema)) });
    const spec = invoiceSpec({}, { key: '{a}', document: { template: 'own', data: { country: '{a}' } } });
    expect((await batchOf('a\nGermany', { spec, documents })).commands).toMatchObject([{ key: 'Germany' }]);
  });

  it('is refused where it held "12,-" as -12', async () => {
    expect(await keysOf('12,-', PRICED, { locale: 'de' })).toEqual([at(2, 'a', 'could be a minus')]);
  });
});
