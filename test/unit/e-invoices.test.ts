import { readFileSync } from 'node:fs';
import Big from 'big.js';
import { createDescriber } from '../../documents/describe';
import { computeTotals } from '../../documents/invoice/totals';
import { FORMATS, GOLDEN_NAMES, goldenData, goldenFile, xmlsOf } from '../e-invoices/golden';
import { randomInvoices } from '../e-invoices/random';
import { bytesOf, folderWith, openDocuments, sampleOf, templateFiles } from '../support/documents';
import { attachmentsOf, readPdf } from '../support/pdf';

const documents = openDocuments();
const [invoice, credit] = GOLDEN_NAMES.map(goldenData);
const printed = async (data) =>
  readPdf(await bytesOf(documents, 'invoice', data)).text.replace(/\u00a0/g, ' ');
const valueIn = (xml, name) => new RegExp(`:${name}\\b[^>]*>([^<]+)`).exec(xml)?.[1];

describe('the totals', () => {
  const Precise = Big();
  Precise.DP = 40;
  const sum = (amounts) => amounts.reduce((all, amount) => all.plus(amount), Precise(0));

  /** By the rules of the docs, in another library and with none of the product's code. */
  function expected({
    currency,
    items,
    adjustments = [],
    pricesIncludeTax,
    prepaid = 0,
    roundingAmount = 0,
    paymentMeans,
  }) {
    const round = (value) => Precise(value).round({ JPY: 0, ISK: 0, KWD: 3 }[currency] ?? 2, Big.roundHalfUp);
    const percent = (rate = '0') => Number.parseFloat(rate);
    const groups = new Map();
    for (const part of [...items, ...adjustments]) {
      const { amount, roundedAmount, quantity, unitPrice, priceQuantity = 1, allowance = 0 } = part;
      const whole = round(amount ?? roundedAmount ?? Precise(quantity).times(unitPrice).div(priceQuantity));
      const discount = round(whole.times(percent(part.discount)).div(100)).plus(allowance);
      const key = `${percent(part.taxRate)} ${part.taxCategory ?? 'S'}`;
      groups.set(key, whole.minus(discount).plus(groups.get(key) ?? 0));
    }
    const tax = sum(
      [...groups].map(([key, amount]) => {
        const rate = Precise(key.split(' ')[0]);
        return pricesIncludeTax
          ? amount.minus(round(amount.times(100).div(rate.plus(100))))
          : round(amount.times(rate).div(100));
      }),
    );
    const total = sum([...groups.values()]).plus(pricesIncludeTax ? 0 : tax);
    const due = paymentMeans === 'paid' ? 0 : total.plus(round(roundingAmount)).minus(round(prepaid));
    return [total.minus(tax), tax, total, due].map(Number);
  }

  it('are those of an independent library, in the index too', () => {
    const cases = randomInvoices(900, 2).map((data, index) =>
      index % 9 || data.type === 'credit-note' ? data : { ...data, currency: 'KWD' },
    );
    const actual = cases.map((data) => computeTotals(data)!);
    expect(actual.map(({ net, tax, total, due }) => [net, tax, total, due].map(Number))).toEqual(
      cases.map(expected),
    );
    const describeDocument = createDescriber();
    expect(cases.map((data) => describeDocument({ template: 'invoice', data }).facts.amount)).toEqual(
      actual.map(({ total }, index) =>
        cases[index].type === 'credit-note' && Number(total) ? `-${total}` : total,
      ),
    );
  });

  it('are those of an independent library in both syntaxes', async () => {
    const cases = randomInvoices(25, 3);
    for (const [format, names] of Object.entries({
      xrechnung: ['TaxBasisTotalAmount', 'TaxTotalAmount', 'GrandTotalAmount', 'DuePayableAmount'],
      peppol: ['TaxExclusiveAmount', 'TaxAmount', 'TaxInclusiveAmount', 'PayableAmount'],
    })) {
      const xmls = await xmlsOf(documents, format, cases);
      expect(xmls.map((xml) => names.map((name) => Number(valueIn(xml, name))))).toEqual(cases.map(expected));
    }
  });

  it('can be 99.99 with the tax in it', async () => {
    const items = [{ description: 'Plan', unitPrice: '99.99', taxRate: '20' }];
    expect(await printed({ ...sampleOf('invoice'), items, pricesIncludeTax: true })).toMatch(
      /Total €99.99\n.* 20% × €83.33 €16.66/,
    );
  });

  it('are in the mail as in the PDF', async () => {
    const result: any = await documents.message('invoice', invoice, 'default');
    for (const words of [result.message.text, result.message.html, await printed(invoice)])
      expect(words).toMatch(/Gesamtbetrag.*703,01.*Zu zahlen.*603,01/s);
  });
});

describe('on paper', () => {
  it('has the discount, the charge, the period, the account and the payment code', async () => {
    const text = await printed(invoice);
    for (const part of [
      'Reparatur 7,5 h 80,00 € 10 % 19 % 540,00 €',
      'Summe der Positionen 589,90 €\nVersand (19 %) 5,90 €\nNettobetrag 595,80 €',
      'Leistungszeitraum 1. November 2026',
      'IBAN DE02 1203 0000 0000 2020 51',
      'Scannen und zahlen',
    ])
      expect(text).toContain(part);
  });

  it('asks nobody to pay a credit note, a settled invoice or one in francs by a SEPA code', async () => {
    for (const changes of [{ type: 'credit-note' }, { prepaid: '703.01' }, { currency: 'CHF' }])
      expect(await printed({ ...invoice, ...changes })).not.toContain('Scannen');
  });

  it('names the invoice that a credit note is for', async () => {
    const text = await printed({ ...credit, labels: { invoice: 'Facture TTC' } });
    expect(text).toMatch(/Avoir.*RE-2026-1042/s);
    expect(text).not.toContain('TTC');
  });

  it.each([
    ['AE', 'Steuerschuldnerschaft des Leistungsempfängers'],
    ['K', 'innergemeinschaftliche Lieferung'],
    ['G', 'Ausfuhrlieferung'],
    ['E', '§ 19 UStG'],
  ])('has the wording of the category %s', async (taxCategory, wording) => {
    const items = [{ description: 'Work', unitPrice: '100' }];
    const data = { ...invoice, items, adjustments: [], taxCategory, exemptionReason: '§ 19 UStG' };
    expect(await printed(data)).toContain(wording);
  });

  it("shows a logo, and never the last document's", async () => {
    const svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle r="9"/></svg>';
    const before = await bytesOf(documents, 'invoice', invoice);
    const logo = `data:image/svg+xml;base64,${btoa(svg)}`;
    expect(await bytesOf(documents, 'invoice', { ...invoice, logo })).not.toEqual(before);
    expect(await bytesOf(documents, 'invoice', invoice)).toEqual(before);
  });
});

describe('as data', () => {
  it.each(FORMATS)('%s is the file that the official rules accepted', async (format) => {
    expect(await xmlsOf(documents, format, [invoice, credit])).toEqual(
      GOLDEN_NAMES.map((name) => readFileSync(goldenFile(`${name}.${format}.xml`), 'utf8')),
    );
  });

  it('Factur-X is a PDF/A-3 that names its one attachment, and is the same bytes from another renderer', async () => {
    const data = { ...invoice, format: 'factur-x' };
    const bytes = await bytesOf(documents, 'invoice', data);
    const raw = Buffer.from(bytes).toString('latin1');
    const metadata = raw.slice(raw.lastIndexOf('<x:xmpmeta'));
    for (const part of [
      '<pdfaid:part>3</pdfaid:part><pdfaid:conformance>A</pdfaid:conformance>',
      '<fx:DocumentType>INVOICE<',
      '<fx:DocumentFileName>factur-x.xml<',
      '<fx:Version>1.0<',
      '<fx:ConformanceLevel>EN 16931<',
    ])
      expect(metadata).toContain(part);
    expect(raw).toMatch(/\/AFRelationship \/Alternative/);
    expect(attachmentsOf([bytes, await bytesOf(documents, 'invoice', invoice)]).map(Object.keys)).toEqual([
      ['factur-x.xml'],
      [],
    ]);
    expect(await bytesOf(openDocuments(), 'invoice', data)).toEqual(bytes);
  });

  it("a user's own template gets the totals, and the XML with no word of its own", async () => {
    const source = `#import "/z29c/lib.typ": *\n#import "/z29c/invoice.typ": totals
      #show: business-page.with(title: data.number, date: data.date)\nPay #totals.due`;
    const properties = { items: { 'x-index': 'invoice-lines' }, currency: { 'x-index': 'currency' } };
    const own = openDocuments({
      templates: folderWith(templateFiles('own', source, { type: 'object', properties })),
    });
    expect(readPdf(await bytesOf(own, 'own', invoice)).text).toContain('Pay 603.01');
    expect(await xmlsOf(own, 'factur-x', [invoice], 'own')).toEqual(
      await xmlsOf(documents, 'factur-x', [invoice]),
    );
    for (const [field, changes] of Object.entries({
      currency: { currency: 'eur' },
      prepaid: { prepaid: '100,00' },
      'bank.iban': { bank: { iban: 'DE00123' } },
    }))
      expect(await own.check('own', { ...invoice, format: 'factur-x', ...changes })).toMatchObject([
        { field: `document.data.${field}` },
      ]);
  });
});

describe('what is refused before it is recorded', () => {
  const party = (role, changes) => ({ [role]: { ...invoice[role], ...changes } });
  const item = (changes) => ({ items: [{ description: 'A', unitPrice: '1', taxRate: '19', ...changes }] });

  it.each([
    ['xrechnung', party('customer', { country: undefined }), 'customer.country', 'is needed for XRechnung'],
    ['xrechnung', party('seller', { phone: undefined }), 'seller.phone', 'is needed for XRechnung'],
    ['xrechnung', { buyerReference: undefined }, 'buyerReference', 'Leitweg-ID'],
    ['xrechnung', { bank: undefined }, 'bank.iban', 'is needed for XRechnung'],
    ['peppol', party('customer', { endpoint: undefined }), 'customer.endpoint', 'Peppol address'],
    ['factur-x', party('customer', { country: 'UK' }), 'customer.country', 'ISO 3166'],
    ['factur-x', party('seller', { taxId: '12/345/67890' }), 'seller.taxId', 'taxNumber'],
    ['factur-x', party('seller', { name: '\u0001' }), 'seller.name', 'must not be empty'],
    ['factur-x', item({ taxRate: undefined }), 'items[0].taxRate', 'is needed for Factur-X'],
    ['factur-x', item({ unit: 'Stunden' }), 'items[0].unitCode', 'HUR'],
    ['factur-x', item({ taxRate: '0', taxCategory: 'AE' }), 'customer.taxId', 'reverse charge'],
    ['factur-x', { currency: 'KWD' }, 'currency', 'two decimals'],
    ['factur-x', { dueDate: undefined }, 'dueDate', 'is needed for Factur-X'],
    ['pdf', { bank: { iban: 'DE02120300000000202015' } }, 'bank.iban', 'IBAN'],
    ['pdf', item({ taxCategory: 'AE' }), 'items[0].taxRate', 'must be 0'],
    ['pdf', item({ taxRate: '0', taxCategory: 'E' }), 'exemptionReason', 'name the law'],
    ['pdf', { period: { start: '2026-11-30', end: '2026-11-01' } }, 'period.end', 'before the start'],
    ['pdf', { ...item({ taxRate: '0' }), exemptionReason: '§ 19 UStG' }, 'taxCategory', 'give E'],
    [
      'pdf',
      { taxRate: '21', adjustments: [{ reason: 'A', amount: '-1' }] },
      'adjustments[0].taxRate',
      'of their own',
    ],
    ['pdf', { prepaid: '-100' }, 'prepaid', 'no minus sign'],
    ['pdf', { ...item({ unitPrice: '-100' }), type: 'credit-note' }, 'items', 'positive amounts'],
    ['pdf', item({ unit: 'h', unitCode: 'C62' }), 'items[0].unitCode', 'another unit'],
    ['xrechnung', party('seller', { phone: 'n/a' }), 'seller.phone', 'telephone number'],
    ['xrechnung', party('seller', { email: 'R <r@example.com>' }), 'seller.email', 'address alone'],
    ['pdf', { logo: `data:image/png;base64,${btoa('\x89PNG cut short')}` }, 'logo', 'whole PNG'],
    ['pdf', { logo: './logo.png' }, 'logo', 'PNG'],
  ])('%s (%#)', async (format, changes, field, words) => {
    const data = JSON.parse(JSON.stringify({ ...invoice, format, ...changes }));
    expect(await documents.check('invoice', data)).toEqual([
      { field: `document.data.${field}`, message: expect.stringContaining(words) },
    ]);
  });
});
