import { stringify } from 'yaml';
import { Config } from '../../config/config';
import { formatDate, formatMoney, formatNumber } from '../../documents/formats';
import { localeFormats } from '../../documents/locales';
import { at, batchOf } from '../support/batch-reading';
import { bytesOf, folderWith, openDocuments, sampleOf, templateFiles } from '../support/documents';
import { readPdf } from '../support/pdf';

const config = new Config({ destinations: { mail: { type: 'smtp' }, api: { type: 'http' } } });
const LETTER = { template: 'letter', data: { title: 'Notice', body: 'Hello' } };
const specOf = (params, more = {}, destination = 'mail') =>
  stringify({
    subject: 'acme',
    key: '{id}',
    document: LETTER,
    deliveries: [{ destination, params: { to: 'a@example.com', ...params } }],
    ...more,
  });
const sheetOf = (...cells) =>
  `id,a\n${cells.map((cell, id) => `${id},"${cell.replaceAll('"', '""')}"\n`).join('')}`;
const paramsOf = ({ commands }) => commands.map(({ deliveries }) => deliveries[0].params);

it.each([
  ['<p>{a}</p>', 'Smith & Sons <Accounts>', '<p>Smith &amp; Sons &lt;Accounts&gt;</p>'],
  ['<p>{a}</p>', 'Cut&copy', '<p>Cut&amp;copy</p>'],
  ['<p>{a}</p>', `O'Brien & "R&D"`, `<p>O'Brien & "R&D"</p>`],
  ['<a title="a>b {a}">', '" id="x', '<a title="a>b &quot; id=&quot;x">'],
  ["<a title='{a}'>", "O'Brien", "<a title='O&#39;Brien'>"],
  ['<a title={a}>', 'a id=x', '<a title=a&#32;id=x>'],
  ['<p>{a|html}</p>', 'a<br>b', '<p>a<br>b</p>'],
  ['{a}', '<p>Hello</p>', '<p>Hello</p>'],
])('writes the HTML %s with the cell %s', async (html, cell, expected) => {
  const batch = await batchOf(sheetOf(cell), { spec: specOf({ html, text: '{a}' }) });
  expect(paramsOf(batch)).toMatchObject([{ html: expected, text: cell }]);
  expect(batch.warnings).toEqual([]);
});

it('warns when it escapes what looks like HTML', async () => {
  const { warnings } = await batchOf(sheetOf('a<br>b'), { spec: specOf({ html: '<p>{a}</p>' }) });
  expect(warnings).toEqual([at(2, 'a', 'write {a|html}')]);
});

describe('a cell of addresses', () => {
  const [ana, ben] = ['Lima, Ana <ana@example.com>', 'ben@example.com'];

  it('makes a recipient of each', async () => {
    const sheet = sheetOf(ana, `${ana}; ${ben};`, `${ben}, "B; C" <c@example.com>`);
    const batch = await batchOf(sheet, { spec: specOf({ to: '{a}', cc: ['{a}', ben] }), config });
    expect(batch.problems).toEqual([]);
    expect(paramsOf(batch)).toEqual([
      { to: ana, cc: [ana, ben] },
      { to: [ana, ben], cc: [ana, ben, ben] },
      { to: [ben, '"B; C" <c@example.com>'], cc: [ben, '"B; C" <c@example.com>', ben] },
    ]);
  });

  it.each([['{a}'], [['{a}']]])('is named when one is wrong, under to: %j', async (to) => {
    const { problems } = await batchOf(sheetOf('ana@', `${ben}; ana`), { spec: specOf({ to }), config });
    expect(problems).toEqual([at(2, 'a', 'must be one e-mail address'), at(3, 'a', 'to[1]')]);
  });

  it('is not split beside other text, or for a destination that is not mail', async () => {
    const sheet = sheetOf(`${ben}; ${ben}`);
    const named = await batchOf(sheet, { spec: specOf({ to: '{a} <ana@example.com>' }), config });
    expect(named.problems).toEqual([at(2, 'a', 'more than one address')]);
    const posted = await batchOf(sheet, { spec: specOf({ to: '{a}' }, {}, 'api'), config });
    expect(paramsOf(posted)).toEqual([{ to: `${ben}; ${ben}` }]);
  });
});

it('keeps the guard of a cell in its key, where dropping it would send the document again', async () => {
  const read = (more = {}) => batchOf('id\n="00123"\n', { spec: specOf({ text: 'No. {id}' }, more) });
  const kept = await read();
  expect([kept.commands[0].key, paramsOf(kept)[0].text]).toEqual(['="00123"', 'No. 00123']);
  expect(kept.warnings).toEqual([at(2, 'id', 'add id to $patterns')]);
  expect(await read({ $patterns: { id: '\\d+' } })).toMatchObject({
    commands: [{ key: '00123' }],
    warnings: [],
  });
});

const invoiceOf = (changes) => ({ template: 'invoice', data: { ...sampleOf('invoice'), ...changes } });

describe('a date or an amount for the reader', () => {
  it("follows the document's locale and currency, while the key and the data keep their spelling", async () => {
    const spec = specOf(
      { text: '{total|money} by {due|date} ({due}, {total | number}){paid?|date}' },
      { key: '{due} {total}', document: invoiceOf({ dueDate: '{due}', locale: '{language}' }) },
    );
    const batch = await batchOf('due,total,language,paid\n21.12.2026,1234.5,de,\n2026-03-05,-7,en-US,\n', {
      spec,
    });
    expect(batch.commands.map(({ key, document }) => [key, document.data.dueDate])).toEqual([
      ['2026-12-21 1234.5', '2026-12-21'],
      ['2026-03-05 -7', '2026-03-05'],
    ]);
    expect(paramsOf(batch).map(({ text }) => text)).toEqual([
      '1.234,50\u00a0€ by 21. Dezember 2026 (2026-12-21, 1.234,5)',
      '-€7.00 by March 5, 2026 (2026-03-05, -7)',
    ]);
  });

  it('follows $locale and $currency, and names a cell that is no amount', async () => {
    const spec = specOf({ text: '{a|money}' }, { $locale: 'en-GB', $currency: 'CHF' });
    const batch = await batchOf(sheetOf('12', 'twelve'), { spec });
    expect(paramsOf(batch)[0].text).toBe('CHF\u00a012.00');
    expect(batch.problems).toEqual([at(3, 'a', 'is not a number')]);
  });

  it.each<any>([
    [{ text: '{a|money}' }, {}, '$currency: must be a code'],
    [{}, { key: '{a|date}' }, 'key: has one spelling'],
    [{}, { document: invoiceOf({ date: '{a|date}' }) }, 'document.data.date: has one spelling'],
    [{ text: '{a|date}' }, { $locale: 'german' }, '$locale: must be a language tag'],
  ])('is refused in a spec that cannot have it (%#)', async (params, more, cause) => {
    await expect(batchOf(sheetOf('1'), { spec: specOf(params, more) })).rejects.toThrow(cause);
  });

  it('is what a template prints', async () => {
    const cases = [
      'en',
      'en-IN',
      'de',
      'de-CH',
      'es',
      'fr',
      'nl',
      'pt-BR',
      'ar-EG',
      'ja',
      'zh-Hant-HK',
    ].flatMap((tag) =>
      [
        ['-12345678.5', 'EUR'],
        ['1234', 'JPY'],
        ['0.12345', 'CHF'],
      ].map(([amount, currency]) => {
        const locale = localeFormats(tag)!;
        const ours = [
          formatMoney(amount, currency, locale),
          formatNumber(amount, locale),
          formatDate('2026-03-05', locale),
        ];
        return { tag, amount, currency, ours };
      }),
    );
    const source = `#import "/z29c/lib.typ": *
      #set document(title: "Formats")
      #for (tag, amount, currency, ours) in data.cases {
        let (money, number, date) = formats(tag)
        assert.eq((money(amount, currency), number(amount), date("2026-03-05")), ours)
      }
      #data.cases.len() agree`;
    const documents = openDocuments({ templates: folderWith(templateFiles('formats', source)) });
    expect(readPdf(await bytesOf(documents, 'formats', { cases })).text).toContain('33 agree');
  });
});

describe('the lines of an invoice', () => {
  const items = { $rows: { description: 'Work', unitPrice: '{price}', taxRate: '{vat?}' } };
  const spec = specOf(
    {},
    { document: invoiceOf({ date: '{date}', notes: '{notes}', taxRate: undefined, items }) },
  );
  const sheet = (...rows) => ['id,date,notes,price,vat', ...rows].join('\n');

  it("may leave the invoice's own fields to the first", async () => {
    const blank = await batchOf(sheet('1,2026-12-01,Thanks,10,20', '1,,,5,20'), { spec });
    expect(blank).toEqual(
      await batchOf(sheet('1,2026-12-01,Thanks,10,20', '1,2026-12-01,Thanks,5,20'), { spec }),
    );
    expect(blank.commands[0].document.data.items).toHaveLength(2);
  });

  it('must each have their own fields, and the first those of the invoice', async () => {
    const { problems } = await batchOf(sheet('1,,,10,20', '1,2026-12-01,,,20', ',,,15,'), { spec });
    expect(problems.map(({ row, column }) => `${row} ${column}`)).toEqual(['2 date', '3 price', '4 id']);
  });

  it('are refused for a rate that may be a fraction, unless it has its sign', async () => {
    const { problems } = await batchOf(sheet('1,2026-12-01,,100,0.23', '1,,,200,0.23%'), { spec });
    expect(problems).toEqual([at(2, 'vat', 'write it with its sign')]);
  });
});
