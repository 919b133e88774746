import fc from 'fast-check';
import { CellProblem } from '../../apps/service/sheets/cell';
import { cellValue } from '../../apps/service/sheets/cell-values';
import { typeAt } from '../../apps/service/sheets/column-types';
import { localeFormats } from '../../documents/locales';

const TYPES = {
  price: { kind: 'decimal', places: 2 },
  quantity: { kind: 'decimal', places: 0 },
  rate: { kind: 'percent', places: 0 },
};
const read = (kind, cell, locale?) =>
  cellValue(cell, TYPES[kind] ?? { kind }, { locale: localeFormats(locale ?? '') });

it.each([
  ['text', ' 00123 ', '', '00123'],
  ['text', '1.234,50', 'de', '1.234,50'],
  ['text', 'Zoe\u0308\r\nRoad', '', 'Zoë\nRoad'],
  ['text', '#1 fan', '', '#1 fan'],
  ['text', '="00123"', '', '00123'],
  ['text', "'02138", '', '02138'],
  ['text', "'s-Hertogenbosch", '', "'s-Hertogenbosch"],
  ['text', "'90", '', "'90"],
  ['price', "'-19.99", '', '-19.99'],
  ['price', '416.7', '', '416.70'],
  ['price', '416.7000', '', '416.70'],
  ['price', '0.125', '', '0.125'],
  ['price', '1234.567', '', '1234.567'],
  ['price', '1\u00a0234.5', '', '1234.50'],
  ['price', '４１６．７', '', '416.70'],
  ['price', '\u221219.99', '', '-19.99'],
  ['price', '(19.99)', '', '-19.99'],
  ['price', '19,99-', 'de', '-19.99'],
  ['price', '4.1670E+02', '', '416.70'],
  ['price', '1.234,50', 'de', '1234.50'],
  ['price', '1.234', 'de', '1234.00'],
  ['price', '1.234', 'en', '1.234'],
  ['price', '1,234', 'en', '1234.00'],
  ['price', '12,34,567.5', 'en-IN', '1234567.50'],
  ['price', '1\u202f234,5', 'fr', '1234.50'],
  ['price', '1’234.50', 'de-CH', '1234.50'],
  ['price', '١٬٢٣٤٫٥', 'ar-EG', '1234.50'],
  ['price', '123456789012345.123456', '', '123456789012345.123456'],
  ['price', '1.234,50', '', '1234.50'],
  ['price', '1,234.50', '', '1234.50'],
  ['price', '1.234.567', '', '1234567.00'],
  ['price', '0,125', '', '0.125'],
  ['price', '1.234,50', 'fr', '1234.50'],
  ['price', '12,-', 'de', '12.00'],
  ['price', '1.250,–', '', '1250.00'],
  ['rate', '%18', 'tr', '18'],
  ['quantity', '3.0', '', '3'],
  ['rate', '7,7 %', 'de', '7.7'],
  ['number', '12.50', '', 12.5],
  ['boolean', 'FALSE', '', false],
  ['date', '2026/1/5', '', '2026-01-05'],
  ['date', '2026-12-21 00:00:00', '', '2026-12-21'],
  ['date', '2026-12-01 23:30:05 -0500', '', '2026-12-01'],
  ['date', '2026-12-21T23:00:00.123Z', '', '2026-12-21'],
  ['date', '2026-12-21T00:30+14:00[Pacific/Kiritimati]', '', '2026-12-21'],
  ['date', '12/21/2026, 11:59 PM PST', '', '2026-12-21'],
  ['date', 'Mon, 21 Dec 2026 23:00:00 GMT', '', '2026-12-21'],
  ['date', '20261221', '', '2026-12-21'],
  ['date', '21.12.2026', '', '2026-12-21'],
  ['date', '12/21/2026', '', '2026-12-21'],
  ['date', '05/05/2026', '', '2026-05-05'],
  ['date', '01/02/2026', 'en-GB', '2026-02-01'],
  ['date', '01/02/2026', 'en-US', '2026-01-02'],
  ['date', 'Dec 21st, 2026', '', '2026-12-21'],
  ['date', '5. März 2026', 'de', '2026-03-05'],
  ['date', '5 de marzo de 2026', 'es', '2026-03-05'],
  ['date', '2026年3月5日', '', '2026-03-05'],
])('reads the %s %j with locale "%s" as %j', (kind, cell, locale, expected) => {
  expect(read(kind, cell, locale)).toBe(expected);
});

it.each([
  ['text', '5,58E+12', '', 'digits are lost'],
  ['text', '#N/A', '', "spreadsheet's error"],
  ['text', '########', '', 'widen the column'],
  ['text', 'a\0', '', 'U+0000'],
  ['price', '1,23,4', '', 'marks are out of place'],
  ['price', '1.234', 'fr', 'correct it, or say how the file writes numbers'],
  ['price', '1,234', '', 'write the one that is meant'],
  ['price', '1.234', '', 'write the one that is meant'],
  ['price', '416.70', 'de', 'such as 1.234,50'],
  ['price', '416,70', 'en', 'such as 1,234.50'],
  ['price', '0.125', 'de', 'correct it, or say how the file writes numbers'],
  ['price', '4.17E+02', '', 'digits are lost'],
  ['quantity', '7:30', '', 'write 7:30 as 7.5'],
  ['price', '$5', '', 'is not a number'],
  ['price', '20%', '', 'is not a number'],
  ['price', '5²', '', 'is not a number'],
  ['price', '--5', '', 'is not a number'],
  ['number', '9007199254740993', '', 'more digits'],
  ['date', '01/02/2026', '', 'could be 2026-02-01 or 2026-01-02'],
  ['date', '01/02/2026', 'sv', 'could be'],
  ['date', '21/12/2026', 'en-US', 'month first'],
  ['date', '21/12/26', 'en-GB', 'two digits'],
  ['date', '2026-02-30', '', 'not a day'],
  ['date', '46377', '', 'day number'],
  ['date', '2026-12-21 25:00', '', 'is not a date'],
  ['date', '21/12/2569', 'th', 'another calendar'],
  ['date', '5 jui 2026', 'fr', 'is not a date'],
])('refuses the %s %j with locale "%s"', (kind, cell, locale, cause) => {
  expect(read(kind, cell, locale)).toBeInstanceOf(CellProblem);
  expect(read(kind, cell, locale)).toMatchObject({ message: expect.stringContaining(cause) });
});

it('reads an amount from any locale exactly with that locale, and never wrongly without it', () => {
  const locales = fc.constantFrom(
    'en',
    'en-IN',
    'de',
    'de-CH',
    'fr',
    'sv',
    'pl',
    'es',
    'pt-BR',
    'he',
    'ar-EG',
    'fa',
  );
  fc.assert(
    fc.property(locales, fc.integer({ min: -2e9, max: 2e9 }), fc.nat(4), (locale, units, places) => {
      const amount = units / 10 ** places;
      const cell = amount.toLocaleString(locale, { maximumFractionDigits: 4 });
      expect(read('quantity', cell, locale)).toBe(String(amount));
      const unaided = read('quantity', cell);
      if (!(unaided instanceof CellProblem)) expect(unaided).toBe(String(amount));
    }),
    { numRuns: 2000 },
  );
});

it("finds a field's type through references and alternatives", () => {
  const schema = {
    $defs: { money: { type: 'string', format: 'decimal', 'x-places': 3 }, loop: { $ref: '#/$defs/loop' } },
    properties: {
      parts: { items: { properties: { cost: { $ref: '#/$defs/money' } } } },
      due: { anyOf: [{ type: 'null' }, { type: 'string', format: 'date' }] },
      loop: { $ref: '#/$defs/loop' },
    },
  };
  expect([['parts', 0, 'cost'], ['due'], ['loop'], ['other']].map((path) => typeAt(schema, path))).toEqual([
    { kind: 'decimal', places: 3 },
    { kind: 'date' },
    { kind: 'text' },
    { kind: 'text' },
  ]);
});
