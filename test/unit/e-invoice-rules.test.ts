// What the networks' own rules want. test/e-invoices/validate.ts runs those rules; these tests keep what it found.
import { computeTotals } from '../../documents/invoice/totals';
import { FORMATS } from '../e-invoices/golden';
import { randomInvoices } from '../e-invoices/random';
import { invoiceWith, refusalsOf, xmlFor } from '../e-invoices/variants';
import { bytesOf, openDocuments } from '../support/documents';
import { readPdf } from '../support/pdf';

const documents = openDocuments();
const one = (fields) => ({
  items: [{ description: 'Work', unitPrice: '100', ...fields }],
  adjustments: undefined,
  prepaid: undefined,
});
const identified = (country, taxId, scheme, id) => ({
  country,
  taxId,
  endpoint: { scheme, id },
  registration: { scheme, id },
});
const BE = identified('BE', 'BE0123456749', '0208', '0123456749');
const NL = identified('NL', 'NL123456782B01', '0106', '12345678');
const DK = identified('DK', 'DK12345674', '0184', '12345674');
const SE = identified('SE', 'SE123456789701', '0007', '1234567897');
const FR = { country: 'FR', taxId: 'FR32123456789', endpoint: undefined };
const peppol = (party, changes = {}) => ({ format: 'peppol', seller: party, customer: party, ...changes });
const french = (changes = {}) => ({
  format: 'factur-x',
  seller: FR,
  customer: FR,
  supply: 'services',
  ...one({ taxRate: '20' }),
  ...changes,
});
const precedingInvoice = { number: 'RE-7' };

function acceptedXml(changes) {
  const data = invoiceWith(changes);
  expect(refusalsOf(data)).toEqual({});
  return xmlFor(data)
    .replace(/>\s+</g, '><')
    .replace(/(<\/?)\w+:/g, '$1');
}

it.each(['pdf', ...FORMATS])('takes the random invoices as %s', (format) => {
  for (const data of randomInvoices(150, 4, format)) expect(refusalsOf({ ...data, format })).toEqual({});
});

it.each<any>([
  [
    { format: 'factur-x', ...one({ taxRate: '0' }) },
    'items[0].taxCategory',
    'give Z for the zero rate, E for',
  ],
  [{ format: 'peppol', ...one({}), taxRate: '0' }, 'taxCategory', 'give Z'],
  [{ type: 'corrected-invoice' }, 'precedingInvoice.number', 'replaces'],
  [{ taxCurrency: { currency: 'EUR', rate: '1' } }, 'taxCurrency.currency', 'another currency'],
  [{ taxCurrency: { currency: 'PLN', rate: '0' } }, 'taxCurrency.rate', 'above 0'],
  [
    { format: 'peppol', taxCurrency: { currency: 'KWD', rate: '0.3' } },
    'taxCurrency.currency',
    'two decimals',
  ],
  [{ roundingAmount: '-20' }, 'roundingAmount', 'adjustment'],
  [one({ roundedAmount: '100.03' }), 'items[0].roundedAmount', 'within 0.02'],
  [one({ priceQuantity: '0' }), 'items[0].priceQuantity', 'above 0'],
  [one({ allowance: '-5' }), 'items[0].allowance', 'no minus sign'],
  [one({ allowance: '5', discount: '5' }), 'items[0].allowance', 'one of the two'],
  [{ ...one({ taxRate: '0' }), exemptionCode: 'VATEX-EU-132' }, 'taxCategory', 'give E'],
  [
    { format: 'peppol', ...one({ taxRate: '19', period: { start: '2026-10-01', end: '2026-11-02' } }) },
    'items[0].period',
    'within',
  ],
  [{ format: 'xrechnung', deliverTo: { country: 'DE', city: 'Ulm' } }, 'deliverTo.postcode', 'XRechnung'],
  [
    {
      format: 'peppol',
      seller: { taxNumber: '12/345' },
      ...one({ taxCategory: 'O' }),
      adjustments: [{ reason: 'A', amount: '1', taxRate: '19' }],
    },
    'adjustments[0].taxCategory',
    'two invoices',
  ],
  ...[
    ['0208', '0123456748'],
    ['0088', '4000001000004'],
    ['0192', '123456784'],
    ['0007', '1234567890'],
    ['0151', '51824753557'],
    ['0184', '1234567'],
  ].map(([scheme, id]) => [
    { format: 'peppol', customer: { endpoint: { scheme, id } } },
    'customer.endpoint.id',
    `scheme ${scheme}`,
  ]),
  [peppol(BE, { type: 'corrected-invoice', precedingInvoice }), 'type', 'only within Germany'],
  [peppol(NL, { type: 'credit-note' }), 'precedingInvoice.number', 'Netherlands'],
  [peppol(NL, { bank: undefined }), 'bank.iban', 'Netherlands'],
  [peppol(NL, { paymentMeans: 'cash' }), 'paymentMeans', 'Netherlands'],
  [peppol(NL, { customer: { ...NL, address: [] } }), 'customer.address', 'Netherlands'],
  [peppol(NL, { seller: { ...NL, registration: { id: '12345678' } } }), 'seller.registration.scheme', 'KVK'],
  [peppol(DK, { seller: { ...DK, registration: undefined } }), 'seller.registration', 'Denmark'],
  [peppol(DK, { currency: 'DKK', bank: { iban: 'DK5000400440116243' } }), 'bank.bic', 'Denmark'],
  [peppol(SE, one({ taxRate: '19' })), 'items[0].taxRate', 'Sweden'],
  [peppol(BE, { seller: { country: 'NO', taxId: 'NO123456785' } }), 'seller.taxId', 'Norway'],
  [
    peppol(BE, { seller: { country: 'IT', taxId: 'IT12345678903', city: undefined } }),
    'seller.city',
    'Italy',
  ],
  [peppol(BE, { seller: { country: 'IS', taxId: 'IS123456' } }), 'seller.registration', 'Iceland'],
  [peppol(BE, { seller: { country: 'GR', taxId: 'EL123456783' } }), 'format', 'Greece'],
  [
    peppol(BE, {
      seller: { country: 'GR', taxId: undefined, taxNumber: '123456783' },
      taxRepresentative: { name: 'Vertreter', country: 'AT', taxId: 'ATU12345678' },
    }),
    'format',
    'Greece',
  ],
  [french({ paymentMeans: 'paid', roundingAmount: '0.04' }), 'roundingAmount', 'paid invoice'],
  [french({ supply: undefined }), 'supply', '"goods", "services" or "both"'],
  [french({ customer: { ...FR, taxId: undefined } }), 'customer.registration', 'SIREN'],
  [french({ number: 'F 1' }), 'number', 'France'],
  [french({ currency: 'USD' }), 'taxCurrency', 'euros'],
  [french({ type: 'credit-note', precedingInvoice }), 'precedingInvoice.date', 'France'],
  [french(one({ taxRate: '19' })), 'items[0].taxRate', 'French rate'],
  [french(one({ taxRate: '20', quantity: '0.33333' })), 'items[0].quantity', '4 decimals'],
])('refuses in a new command what would be rejected or misread (%#)', (changes, field, words) => {
  expect(refusalsOf(invoiceWith(changes))).toEqual({ [field]: expect.stringContaining(words) });
});

it.each(FORMATS)('invents no order from a reference in %s', (format) => {
  const changes = { format, reference: 'Project X', orderReference: undefined };
  expect(acceptedXml(changes)).toContain('Referenz: Project X');
  expect(acceptedXml(changes)).not.toMatch(/OrderReference/);
  if (format === 'xrechnung') return;
  const abroad = acceptedXml({ ...changes, buyerReference: undefined, customer: BE });
  expect(abroad).toContain('<BuyerReference>Project X<');
  expect(abroad).not.toMatch(/OrderReference/);
});

it.each(FORMATS)('takes a credit note with no due date as %s', (format) => {
  expect(acceptedXml({ format, type: 'credit-note', dueDate: undefined })).toContain('TypeCode>381<');
});

it.each([
  ['0208', '0123.456.749', '0123456749'],
  ['0208', 'BE0123456749', '0123456749'],
  ['0151', '51 824 753 556', '51824753556'],
  ['0192', 'NO 123 456 785 MVA', '123456785'],
])('writes the number %s %s as the network takes it', (scheme, id, written) => {
  const xml = acceptedXml({ format: 'peppol', customer: identified('BE', BE.taxId, scheme, id) });
  for (const name of ['EndpointID', 'CompanyID'])
    expect(xml).toContain(`<${name} schemeID="${scheme}">${written}<`);
});

it('names only the means of payment that the Dutch and Danish rules allow', () => {
  const credit = acceptedXml(peppol(NL, { type: 'credit-note', precedingInvoice }));
  expect(credit).not.toContain('PaymentMeans');
  expect(credit).toContain('<PaymentTerms><Note>Fällig am: 2026-12-31<');
  expect(acceptedXml(peppol(DK, { currency: 'DKK' }))).toContain('<PaymentMeansCode>31<');
  expect(acceptedXml(peppol(BE, { customer: { country: 'GR', taxId: 'EL123456783' } }))).toContain(
    '<PaymentMeansCode>58<',
  );
});

it("gives France's platforms their notes, the billing mode and both SIRENs, on the page too", async () => {
  const customer = { ...FR, taxId: undefined, registration: { scheme: '0009', id: '987 654 321 00012' } };
  const changes = french({ customer, labels: { latePenalty: 'Pénalités : 15 % par an.' } });
  const xml = acceptedXml(changes);
  for (const part of [
    '<BusinessProcessSpecifiedDocumentContextParameter><ID>S1<',
    'Pénalités : 15 % par an.</Content><SubjectCode>PMD<',
    '40 €.</Content><SubjectCode>PMT<',
    'sauf mention contraire.</Content><SubjectCode>AAB<',
    '<ID schemeID="0002">123456789<',
    '<ID schemeID="0002">987654321<',
    '<GlobalID schemeID="0009">98765432100012<',
    '<URIID schemeID="0225">987654321<',
  ])
    expect(xml).toContain(part);
  const { text } = readPdf(await bytesOf(documents, 'invoice', invoiceWith(changes)));
  expect(text).toMatch(/123456789.*987654321.*prestation de services.*15 % par an.*40 €.*escompte/s);
  expect(acceptedXml(french({ supply: 'goods', paymentMeans: 'paid' }))).toContain('<ID>B2<');
  expect(acceptedXml(french({ locale: 'fr', payment: '#SKONTO#TAGE=8#PROZENT=1.00#' }))).toMatch(
    /sous 8 jours.<\/Content><SubjectCode>AAB/,
  );
  expect(acceptedXml(french({ dueDate: '2026-11-01' }))).not.toContain('DueDateDateTime');
  expect(acceptedXml({ format: 'factur-x', customer: FR })).not.toContain('SubjectCode');
});

it.each<any>([
  [
    { quantity: '31', unitPrice: '386.52', priceQuantity: '366' },
    '32.74',
    /<BaseQuantity unitCode="C62">366</,
  ],
  [
    { quantity: '245', unitPrice: '0.1973', roundedAmount: '48.33' },
    '48.33',
    /<LineExtensionAmount[^>]*>48.33</,
  ],
  [{ allowance: '12.5' }, '87.50', /ReasonCode><Amount currencyID="EUR">12.50<\/Amount><\/AllowanceCharge>/],
  [
    { articleNumber: 'A-17', period: { start: '2026-11-02', end: '2026-11-03' } },
    '100.00',
    /<StartDate>2026-11-02<.*<ID>A-17</,
  ],
])('bills a line with %j', (fields, net, pattern) => {
  const changes = { format: 'peppol', ...one({ taxRate: '19', ...fields }) };
  expect(computeTotals(invoiceWith(changes))?.net).toBe(net);
  expect(acceptedXml(changes)).toMatch(pattern);
});

it('names no VAT number and no rate for what is outside the scope of VAT', () => {
  const xml = acceptedXml({
    format: 'peppol',
    seller: { taxNumber: '12/345' },
    ...one({ taxCategory: 'O' }),
  });
  expect(xml).toContain('<ClassifiedTaxCategory><ID>O</ID><TaxScheme>');
  expect(xml).not.toContain('<CompanyID>DE123456789');
});
