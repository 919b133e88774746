// What a customer is told about paying. It needs Poppler and ZBar, so `npm test` leaves it out.
import { execFileSync, spawnSync } from 'node:child_process';
import { invoiceWith, refusalsOf, xmlFor } from '../e-invoices/variants';
import { bytesOf, folderWith, openDocuments } from '../support/documents';

const documents = openDocuments();
const RF = 'RF18539007547034';
const QR_IBAN = 'CH4431999123000889012';
const QR_REFERENCE = '210000000003139471430009017';
const mandate = { id: 'M-2026-7', creditorId: 'DE98ZZZ09999999999', iban: 'DE89370400440532013000' };

/** All that the customer gets, with the QR code as a reader finds it on the first page's picture. */
async function received(changes) {
  const data = invoiceWith({ locale: 'en', ...changes });
  expect(refusalsOf(data)).toEqual({});
  const cwd = folderWith({ 'a.pdf': await bytesOf(documents, 'invoice', data) });
  execFileSync('pdftoppm', ['-r', '130', '-gray', '-singlefile', 'a.pdf', 'page'], { cwd });
  const scan = spawnSync('zbarimg', ['-q', '--raw', '--nodbus', '-Sdisable', '-Sqrcode.enable', 'page.pgm'], {
    cwd,
    encoding: 'utf8',
  });
  // It exits with 4 when the picture has no code.
  expect([0, 4]).toContain(scan.status);
  const { message }: any = await documents.message('invoice', data, 'default');
  const page = execFileSync('pdftotext', ['-layout', 'a.pdf', '-'], { cwd, encoding: 'utf8' });
  return {
    code: scan.stdout.trim() || undefined,
    words: [page, message.text, message.html].map((text) => text.replace(/\s+/g, ' ')),
    xmls: ['xrechnung', 'peppol'].map((format) => xmlFor({ ...data, format })),
    subject: message.subject,
  };
}
const meansIn = (xml) => /PaymentMeans>\s*<\w+:\w+>(\d+)</.exec(xml)?.[1];
const dueIn = (xml) => /PayableAmount[^>]*>([^<]+)/.exec(xml)?.[1];

it.each<any>([
  [
    { paymentMeans: 'direct-debit', mandate },
    '59',
    '603.01',
    /M-2026-7.*DE98ZZZ09999999999.*…3000/,
    'collected by direct debit',
  ],
  [{ paymentMeans: 'card', cardLastDigits: '4242' }, '48', '603.01', /…4242/, 'by card'],
  [{ paymentMeans: 'cash' }, '10', '603.01', /603.01/, 'in cash'],
  [{ paymentMeans: 'paid', prepaid: undefined }, '1', '0.00', /Amount due.*€0.00/, 'Nothing is due'],
  [{ prepaid: '703.01' }, '1', '0.00', /Amount due.*€0.00/, 'Already paid'],
  [{ prepaid: '803.01', paymentMeans: 'direct-debit', mandate }, '1', '-100.00', /-€100.00/, 'Already paid'],
  [{ type: 'credit-note', paymentReference: RF }, '1', '603.01', /603.01/, 'Credit note'],
])('asks for no transfer of an invoice with %j', async (changes, means, due, details, sentence) => {
  const { code, words, xmls } = await received(changes);
  expect(code).toBeUndefined();
  for (const text of words)
    expect([text, text]).toEqual([expect.stringMatching(details), expect.stringContaining(sentence)]);
  for (const text of [...words, ...xmls]) expect(text).not.toMatch(/DE02|BYLADEM|RF18/);
  expect(xmls.map((xml) => [meansIn(xml), dueIn(xml)])).toEqual([
    [means, due],
    [means, due],
  ]);
  for (const xml of xmls)
    for (const part of Object.values(mandate)) expect(xml.includes(`>${part}<`)).toBe(means === '59');
});

it.each([
  ['DE02120300000000202051', 'rf18 5390 0754 7034', RF, 'RF18 5390 0754 7034'],
  ['BE68539007547034', '***090/9337/55493***', '090933755493', '+++090/9337/55493+++'],
])(
  'puts a structured reference wherever a transfer to %s is asked for',
  async (iban, paymentReference, compact, printed) => {
    const { code, words, xmls } = await received({ bank: { iban }, paymentReference });
    expect(code).toBe(`BCD\n002\n1\nSCT\n\nBeispiel Werkstatt GmbH\n${iban}\nEUR603.01\n\n${compact}`);
    for (const text of words) expect(text).toContain(printed);
    for (const xml of xmls)
      expect([meansIn(xml), /Payment(?:Reference|ID)>([^<]+)/.exec(xml)?.[1]]).toEqual(['58', compact]);
  },
);

it.each<any>([
  [{ bank: { iban: 'CH9300762011623852957' } }, false],
  [{ bank: { iban: 'GB29NWBK60161331926819' } }, false],
  [{ bank: { iban: 'DE02120300000000202051' }, customer: { country: 'CH' } }, false],
  [{ bank: { iban: QR_IBAN, bic: 'POFICHBEXXX' }, paymentReference: QR_REFERENCE }, false],
  [{ bank: { iban: 'GB29NWBK60161331926819', bic: 'NWBKGB2L' } }, true],
])('prints only a QR code that a bank takes, with %j', async (changes, hasCode) => {
  const { code, words } = await received(changes);
  expect(code).toEqual(
    hasCode ? expect.stringMatching(/\nNWBKGB2L\n.*\nEUR603.01\n\n\nRE-2026-1042$/s) : undefined,
  );
  for (const text of words) expect(text.replaceAll(' ', '')).toContain(changes.bank.iban);
});

it('says a cash discount in words, and keeps its code for German software', async () => {
  const payment =
    'Net 30.\r\n#SKONTO#TAGE=14#PROZENT=2.00#\r\n#SKONTO#TAGE=7#PROZENT=3.50#BASISBETRAG=540.00#';
  const { words, xmls } = await received({ payment });
  for (const text of words) {
    expect(text).toMatch(
      /2% discount if paid within 14 days\..* 3.5% discount on €540.00 if paid within 7 days\./,
    );
    expect(text).not.toContain('SKONTO');
  }
  for (const xml of xmls) expect(xml).toContain('BASISBETRAG=540.00#\n<');
  const abroad = xmlFor(
    invoiceWith({ format: 'peppol', locale: 'nl', payment, customer: { country: 'NL' } }),
  );
  expect(abroad).toContain('2% korting bij betaling binnen 14 dagen.');
});

it('tells the customer that a corrected invoice replaces the first', async () => {
  const { words, xmls, subject } = await received({
    type: 'corrected-invoice',
    precedingInvoice: { number: 'RE-7' },
  });
  expect(subject).toMatch(/^Corrected invoice RE-2026-1042/);
  for (const text of words) expect(text).toMatch(/corrected invoice.*replaces invoice RE-7/i);
  for (const xml of xmls) expect(xml).toMatch(/TypeCode>384<.*>RE-7</s);
});

it('states the tax in a second currency, and rounds what is due', async () => {
  const { words, xmls } = await received({
    currency: 'USD',
    taxCurrency: { currency: 'EUR', rate: '0.9234' },
    roundingAmount: '-0.01',
  });
  expect(words[0]).toMatch(/1 USD = 0.9234 EUR\) €99.00/);
  for (const text of words) expect(text).toMatch(/Rounding.*-\$0.01.*Amount due.*\$603.00/);
  for (const xml of xmls) {
    expect(xml).toMatch(/TaxCurrencyCode>EUR<.*currencyID="EUR">99.00</s);
    expect(dueIn(xml)).toBe('603.00');
  }
});
