import { stringify } from 'yaml';
import { at, batchOf, workbookOf } from '../support/batch-reading';
import { sampleOf } from '../support/documents';

const specOf = (template, data, key = '{id}') =>
  stringify({ subject: 'acme', key, document: { template, data }, deliveries: [{ destination: 'a' }] });
const LETTER = specOf('letter', { title: 'Notice', body: '[{a}]' });
const INVOICE = specOf('invoice', {
  ...sampleOf('invoice'),
  items: [{ description: 'Work', quantity: '{a}', unitPrice: '1' }],
});

const text = (words) => `<c t="inlineStr"><is><t>${words}</t></is></c>`;
const number = (value) => `<c s="1"><v>${value}</v></c>`;
const HEADER = `<row>${text('id')}${text('a')}</row>`;
/** No row or cell says where it is, unless the test does. */
const rowsOf = (...cells) =>
  HEADER + cells.map((cell, id) => `<row><c><v>${id}</v></c>${cell}</row>`).join('');
const read = (rows, { spec = LETTER, locale = undefined, ...parts }: any = {}) =>
  batchOf(workbookOf(rows, parts), { name: 'a.xlsx', spec, locale });
const bodies = ({ commands }) => commands.map(({ document }) => document.data.body);

it.each(['hidden="1"', 'hidden="true"', 'ht="0"'])('refuses a row with %s', async (attribute) => {
  const rows = `${HEADER}<row hidden="false">${text(1)}${text('x')}</row><row ${attribute}>${text(2)}${text('y')}</row>`;
  expect((await read(rows)).problems).toEqual([at(3, undefined, 'is hidden')]);
});

it.each(['[h]:mm', 'h:mm', 'mm:ss', '[m]', 20, 46])(
  'refuses a quantity in the time format %s',
  async (format) => {
    const { problems } = await read(rowsOf(number(0.3125)), { spec: INVOICE, formats: [format] });
    expect(problems).toEqual([at(2, 'a', 'write 7:30 as 7.5')]);
  },
);

it('refuses the 0 of a formula that its writer left to be calculated, and takes a calculated one', async () => {
  const rows = rowsOf('<c><f>1-1</f><v>0</v></c>', '<c><f>1+1</f><v>2</v></c>', '<c><v>0</v></c>');
  const { problems } = await read(rows, { settings: '<calcPr fullCalcOnLoad="1"/>' });
  expect(problems).toEqual([at(2, 'a', 'recalculate it')]);
  expect(bodies(await read(rows))).toEqual(['[0]', '[2]', '[0]']);
});

it('advises rounding a result with more places than a document holds', async () => {
  const { problems } = await read(rowsOf(number(0.99 / 1.19)), { spec: INVOICE, formats: ['0.00'] });
  expect(problems).toEqual([
    at(2, 'a', 'is 0.831932773109244, which has more than 6 decimal places; round it'),
  ]);
});

it.each<any>([
  [1250, '#,##0 "€"', '1,250 €', '1.250 €'],
  [1234.5, 0, '1234.5', '1234,5'],
  [46357, 'dd\\.mm\\.yyyy', '2026-12-01', '01.12.2026'],
  [46357, 'dd/mm/yyyy', '2026-12-01', '01.12.2026'],
  [46357, 14, '2026-12-01', '01.12.2026'],
  [46357, 31, '2026-12-01', '01.12.2026'],
  [46082, 'mmmm yyyy', 'March 2026', 'März 2026'],
])('writes %d in the format %s as %s in a key, and in German as %s', async (value, format, plain, german) => {
  const options = {
    spec: specOf('letter', { title: 'Notice', body: '[{a}]' }, '{id} {a}'),
    formats: [format],
  };
  const rows = rowsOf(number(value));
  const [unaided, localised] = [await read(rows, options), await read(rows, { ...options, locale: 'de' })];
  expect([bodies(unaided), bodies(localised)]).toEqual([[`[${plain}]`], [`[${german}]`]]);
  expect([unaided.commands[0].key, localised.commands[0].key]).toEqual([`0 ${plain}`, `0 ${plain}`]);
});

it.each([
  ['es', '12.345,50'],
  ['es-PE', '12,345.50'],
])('writes a number with the marks of %s', async (locale, expected) => {
  expect(bodies(await read(rowsOf(number(12345.5)), { formats: [4], locale }))).toEqual([`[${expected}]`]);
});

it('keeps a bare date or number that is a whole value of the data, which a template may parse', async () => {
  const rows = rowsOf(number(46357), '<c><v>1.5</v></c>', '<c s="2"><v>1250</v></c>');
  const spec = specOf('letter', { title: 'Notice', body: '{a}' });
  expect(bodies(await read(rows, { spec, formats: [14, '#,##0 "€"'], locale: 'de' }))).toEqual([
    '2026-12-01',
    '1.5',
    '1.250 €',
  ]);
});

it('reads dates that count from 1904, or are written in ISO 8601', async () => {
  const rows = rowsOf(number(44895), '<c s="1" t="d"><v>2026-12-01T00:00:00</v></c>');
  const settings = '<workbookPr date1904="true"/>';
  expect(bodies(await read(rows, { formats: [14], settings }))).toEqual(['[2026-12-01]', '[2026-12-01]']);
});

it('reads text in every form, under any namespace prefix', async () => {
  const strings =
    '<si><t>a</t><r><t>b</t></r><rPh><t>sound</t></rPh></si><si><t>c_x000D_\r\nd &amp; e</t></si>';
  const rows = rowsOf('<c t="s"><v>0</v></c>', '<c t="s"><v>1</v></c>', text('<![CDATA[<f>]]>'));
  const change = (xml) => xml.replace(/<(\/?)(?!f>)(?=[a-z])/g, '<$1x:');
  expect(bodies(await read(rows, { strings, change }))).toEqual(['[ab]', '[c\nd & e]', '[<f>]']);
});

it('refuses a workbook that is cut short or refers to a text that it lacks', async () => {
  await expect(read(rowsOf('<c t="s"><v>7</v></c>'))).rejects.toThrow('cannot be read as XLSX');
  const change = (xml) => xml.replace('</sheetData></worksheet>', '');
  await expect(read(rowsOf(text('x')), { change })).rejects.toThrow('cannot be read as XLSX');
});

it('keeps no room for the columns between its cells', async () => {
  const rows = `${HEADER}${'<row><c r="XFD"><v>1</v></c></row>'.repeat(20_000)}`;
  expect((await read(rows)).problems).toHaveLength(20_000);
});

it('refuses a small workbook that unpacks to too much', async () => {
  const bytes = workbookOf(rowsOf(text('x')));
  // The size that the archive's directory gives for its last part, the sheet.
  bytes.writeUInt32LE(2 ** 30, bytes.lastIndexOf('PK\x01\x02') + 24);
  await expect(batchOf(bytes, { name: 'a.xlsx', spec: LETTER })).rejects.toThrow('limit of 200 MB');

  const repeated = rowsOf(...Array(4000).fill('<c t="s"><v>0</v></c>'));
  const strings = `<si><t>${'x'.repeat(30_000)}</t></si>`;
  await expect(read(repeated, { strings })).rejects.toThrow('limit of 100 MB of text');
});
