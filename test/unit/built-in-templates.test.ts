import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NodeCompiler } from '@myriaddreamin/typst-ts-node-compiler';
import { bytesOf, JAPANESE_FONTS, lines, openDocuments, sampleOf } from '../support/documents';
import { readPdf } from '../support/pdf';
import { ROOT } from '../support/processes';

const documents = openDocuments();
const invoice = sampleOf('invoice');
const printed = async (changes) => readPdf(await bytesOf(documents, 'invoice', { ...invoice, ...changes }));
const count = (text, part) => text.split(part).length - 1;

/** The value of a Typst expression, with the library in scope. */
const evaluate = (() => {
  const workspace = join(ROOT, 'documents/templates');
  const compiler = NodeCompiler.create({ workspace });
  for (const file of ['formats.typ', 'locales.jsonl']) {
    compiler.mapShadow(join(workspace, 'z29c', file), readFileSync(join(workspace, '_library', file)));
  }
  return (expression) => {
    const mainFileContent = `#import "/z29c/formats.typ": *\n#metadata(${expression}) <value>`;
    return compiler.query({ mainFileContent }, { selector: '<value>', field: 'value' })[0];
  };
})();

describe('the invoice', () => {
  it('is a tagged PDF/A with its lines, tax and total', async () => {
    const bytes = await bytesOf(documents, 'invoice', invoice);
    const raw = Buffer.from(bytes).toString('latin1');
    expect(raw).toContain('<pdfaid:part>2</pdfaid:part><pdfaid:conformance>A</pdfaid:conformance>');
    expect(raw).toContain('/S /TH');
    const { text } = readPdf(bytes);
    expect(text).toContain('Bench repair 3 €416.70 €1,250.10');
    expect(text).toContain('Subtotal €1,230.11\nTax 20% €246.02\nTotal €1,476.13');
    expect(text).toContain('1 December 2026');
  });

  it('needs only a number, a date, a currency, two names and an item', async () => {
    const { number, date, currency } = invoice;
    const items = [{ description: 'Repair', unitPrice: 19.9 }];
    const data = { number, date, currency, seller: { name: 'A' }, customer: { name: 'B' }, items };
    const { text } = readPdf(await bytesOf(documents, 'invoice', data));
    expect(text).toContain('Repair 1 €19.90 €19.90\nTotal €19.90');
  });

  it('gives the same bytes for JSON numbers as for their text', async () => {
    const withPrices = (...prices) => ({
      ...invoice,
      items: prices.map((unitPrice) => ({ description: 'A', unitPrice })),
    });
    expect(await bytesOf(documents, 'invoice', withPrices(416.7, -19.99, 0.000001, 999999999999999))).toEqual(
      await bytesOf(documents, 'invoice', withPrices('416.70', '-19.99', '0.000001', '999999999999999')),
    );
  });

  it('shows each tax rate with its base, in words that can be replaced', async () => {
    const items = [
      { description: 'Book', unitPrice: '1.005', taxRate: '7' },
      { description: 'Pen', unitPrice: '10' },
    ];
    const { text } = await printed({ items, labels: { tax: 'VAT' } });
    expect(text).toContain('Book 1 €1.005 7% €1.01');
    expect(text).toContain('VAT 7% × €1.01 €0.07\nVAT 20% × €10.00 €2.00\nTotal €13.08');
  });

  it('prints 1,000 lines and the total once each, with the header and a number on every page', async () => {
    const { text, pages } = await printed({ items: lines(1000) });
    expect(text.match(/Item-\d+-end/g)).toEqual(lines(1000).map(({ description }) => description));
    expect(count(text, 'Total €1,212.00')).toBe(1);
    pages.forEach((page, index) => {
      if (page.text.includes('Item-')) expect(page.text).toContain('Description Quantity Unit price Amount');
      expect(page.text).toContain(`${index + 1} / ${pages.length}`);
    });
  });

  it('keeps a 300-character word, a cell three pages long and a huge amount inside the margins', async () => {
    const { text, pages } = await printed({
      customer: { name: 'Z'.repeat(300) },
      items: [
        { description: 'Ж'.repeat(300), quantity: '123456.123456', unitPrice: '123456789012.123456' },
        { description: 'lengthy '.repeat(1500), unitPrice: '1' },
      ],
    });
    expect(pages.length).toBeGreaterThan(3);
    expect([count(text, 'Z'), count(text, 'Ж'), count(text, 'lengthy'), count(text, 'Total')]).toEqual([
      300, 300, 1500, 1,
    ]);
    for (const page of pages) expect(page.rightmost).toBeLessThan(page.width - 55);
  });

  it('prints Polish, Greek, Cyrillic, Arabic and Hebrew names as installed', async () => {
    const address = ['Σωκράτης Παπαδόπουλος', 'Пётр Їжак', 'محمد', 'דוגמה'];
    const { text } = await printed({ customer: { name: 'Łódź Próba', address } });
    for (const name of ['Łódź Próba', ...address]) expect(text).toContain(name);
  });

  it('prints the minus sign of Swedish and the narrow space of French', async () => {
    expect((await printed({ locale: 'sv-SE', currency: 'SEK' })).text).toMatch(/−19,99\skr/);
    expect((await printed({ locale: 'fr-FR' })).text).toMatch(/Total 1\s?476,13\s€/);
  });

  it.each(
    Object.keys(require('../../documents/templates/invoice/labels.json')).filter(
      (language) => language !== 'ja',
    ),
  )('has a glyph for every label and format of %s', async (locale) => {
    expect((await documents.render('invoice', { ...invoice, locale })).status).toBe('rendered');
  });

  it('prints Japanese once a font is added to the config', async () => {
    const data = { ...invoice, locale: 'ja', currency: 'JPY', customer: { name: '株式会社サンプル' } };
    expect(await documents.render('invoice', data)).toMatchObject({ cause: 'missing-glyph' });
    const { text } = readPdf(await bytesOf(openDocuments({ fonts: [JAPANESE_FONTS] }), 'invoice', data));
    expect(text).toContain('株式会社サンプル');
    expect(text).toContain('請求書');
  });
});

describe('formats', () => {
  it.each([
    ['en', '1234567.5', 'USD', '$1,234,567.50'],
    ['en-IN', '1234567.5', 'INR', '₹12,34,567.50'],
    ['en', '1234', 'JPY', '¥1,234'],
    ['en', '-1.5', 'KWD', '-KWD\u00a01.500'],
    ['en', '1', 'IQD', 'IQD\u00a01.000'],
    ['de-DE', '-1234.5', 'EUR', '-1.234,50\u00a0€'],
    ['de-CH', '1234.5', 'CHF', "CHF\u00a01'234.50"],
    ['de-ZZ', '1234.5', 'EUR', '1.234,50\u00a0€'],
    ['fr', '1234.5', 'EUR', '1\u202f234,50\u00a0€'],
    ['sv', '-1234.5', 'SEK', '\u22121\u00a0234,50\u00a0kr'],
    ['pl', '1234.5', 'PLN', '1234,50\u00a0zł'],
    ['pl', '12345', 'PLN', '12\u00a0345,00\u00a0zł'],
    ['ar-EG', '1234.5', 'EUR', '\u200f١٬٢٣٤٫٥٠\u00a0€'],
    ['en', '-0.00', 'EUR', '€0.00'],
  ])('write %s %s %s as %s', (locale, value, currency, expected) => {
    expect(evaluate(`(formats("${locale}").money)("${value}", "${currency}")`)).toBe(expected);
  });

  it.each([
    ['en', 'March 5, 2026'],
    ['en-GB', '5 March 2026'],
    ['de', '5. März 2026'],
    ['pl', '5 marca 2026'],
    ['ja', '2026年3月5日'],
    ['ar-EG', '٥ مارس ٢٠٢٦'],
  ])('write a date in %s as %s', (locale, expected) => {
    expect(evaluate(`(formats("${locale}").date)("2026-03-05")`)).toBe(expected);
  });
});

describe('the letter', () => {
  it('prints markup as it was typed', async () => {
    const body = 'Text such as #panic("x"), *stars*, $5 and <b>tags</b> prints as typed.';
    const data = { title: '= Notice', recipient: 'Example Customer', body: `One.\r\n\r\n${body}` };
    expect(readPdf(await bytesOf(documents, 'letter', data)).text).toContain(`= Notice\nOne.\n${body}`);
  });

  it("takes the paper of the locale's region", async () => {
    const widthIn = async (locale) =>
      readPdf(await bytesOf(documents, 'letter', { ...sampleOf('letter'), locale })).pages[0].width;
    expect([await widthIn('en-US'), Math.round(await widthIn('en-GB'))]).toEqual([612, 595]);
  });

  it('renders with every optional text empty or blank', async () => {
    const data = {
      title: ' ',
      body: '\n',
      recipient: '\n',
      sender: { name: ' ', address: [''] },
      signature: '\n',
    };
    expect((await documents.render('letter', data)).status).toBe('rendered');
  });
});

describe('data that does not fit', () => {
  const item = (changes) => ({ items: [{ description: 'A', unitPrice: '1', ...changes }] });

  it.each([
    [{ number: 1042 }, 'number', 'put it in quotes'],
    [{ date: '2026-02-30' }, 'date', 'YYYY-MM-DD'],
    [{ currency: 'eur' }, 'currency', 'ISO 4217'],
    [{ locale: 'en_GB' }, 'locale', 'such as en-GB'],
    [{ seller: {} }, 'seller.name', 'is required'],
    [{ notes: null }, 'notes', 'leave the field out'],
    [{ taxrate: '20' }, 'taxrate', 'taxRate'],
    [{ taxRate: '120' }, 'taxRate', 'from 0 to 100'],
    [{ items: [] }, 'items', 'must not be empty'],
    [{ items: lines(10_001) }, 'items', 'the limit is 10000'],
    [item({ unitPrice: '1.234,50' }), 'items[0].unitPrice', 'a point, no grouping'],
    [item({ unitPrice: 0.1 + 0.2 }), 'items[0].unitPrice', 'send it as text'],
    [item({ quantity: 12345678901.123457 }), 'items[0].quantity', 'send it as text'],
  ])('is refused with its field and a remedy (%#)', async (changes, field, remedy) => {
    const problems = [{ field: `document.data.${field}`, message: expect.stringContaining(remedy) }];
    expect(await documents.check('invoice', { ...invoice, ...changes })).toEqual(problems);
    expect(await documents.render('invoice', { ...invoice, ...changes })).toEqual({
      status: 'invalid-data',
      // A subject's defaults can supply what is missing.
      mayFitElsewhere: remedy === 'is required',
      problems,
    });
  });
});
