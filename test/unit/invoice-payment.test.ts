import { invoiceSchema } from '../../documents/invoice/model';
import { describePayment } from '../../documents/invoice/payment';
import labels from '../../documents/templates/invoice/labels.json';
import { invoiceWith, refusalsOf, xmlFor } from '../e-invoices/variants';

const RF = 'RF18539007547034';
const QR_IBAN = 'CH4431999123000889012';
const QR_REFERENCE = '210000000003139471430009017';
const mandate = { id: 'M-2026-7', creditorId: 'DE98ZZZ09999999999', iban: 'DE89370400440532013000' };

it.each([
  ['CH4431999123000889012', '21 00000 00003 13947 14300 09017'],
  ['DE02120300000000202051', 'RF712348231'],
  ['DE02120300000000202051', '+++090/9337/55493+++'],
  ['FI2112345600000785', '12345 61'],
  ['EE382200221020145685', '1234561'],
  ['NL91ABNA0417164300', '5000 0567 8901 2345'],
  ['NO9386011117947', '123456782'],
  ['SE4550000000058398257466', '79927398713'],
])('checks the digits of a reference for %s: %s', (iban, paymentReference) => {
  expect(refusalsOf(invoiceWith({ bank: { iban }, paymentReference }))).toEqual({});
  const slip = paymentReference.replace(/\d(?=\D*$)/, (digit) => String((Number(digit) + 1) % 10));
  expect(refusalsOf(invoiceWith({ bank: { iban }, paymentReference: slip }))).toEqual({
    paymentReference: expect.stringContaining('check digits'),
  });
});

it.each<any>([
  [{ bank: { iban: QR_IBAN } }, 'bank.iban', 'QR-IBAN, which takes only transfers with a QR reference'],
  [{ bank: { iban: QR_IBAN }, paymentReference: RF }, 'paymentReference', '27 digits'],
  [
    { bank: { iban: 'CH9300762011623852957' }, paymentReference: QR_REFERENCE },
    'paymentReference',
    'ISO 11649',
  ],
  [{ paymentReference: 'Invoice 1042' }, 'paymentReference', 'other words belong in "payment"'],
  [{ mandate }, 'paymentMeans', '"direct-debit"'],
  [{ paymentMeans: 'direct-debit' }, 'mandate.id', 'direct debit'],
  [
    { paymentMeans: 'direct-debit', mandate: { ...mandate, creditorId: 'DE97ZZZ09999999999' } },
    'mandate.creditorId',
    'check digits',
  ],
  [
    { paymentMeans: 'direct-debit', mandate: { ...mandate, iban: undefined }, format: 'xrechnung' },
    'mandate.iban',
    'XRechnung',
  ],
  [{ paymentMeans: 'paid' }, 'prepaid', 'remove one of the two'],
  [{ paymentMeans: 'transfer', bank: undefined }, 'bank.iban', 'for a transfer'],
])('refuses an invoice with %j', (changes, field, words) => {
  expect(refusalsOf(invoiceWith(changes))).toEqual({ [field]: expect.stringContaining(words) });
});

const CODE = '#SKONTO#TAGE=14#PROZENT=2.00#';
const termsOf = (data) => describePayment(invoiceSchema.parse(data), '1', labels.en).terms;

it.each([
  [`Net 30. ${CODE} Thanks.`, 'Net 30. 2% discount if paid within 14 days. Thanks.'],
  ['#SKONTO#TAGE=14#PROZENT=2', '2% discount if paid within 14 days.'],
  // A sentence would have to guess the base, or leave it out.
  [`${CODE}BASISBETRAG=1.234,50#`, `${CODE}BASISBETRAG=1.234,50#`],
])('reads the terms %j', (payment, terms) => {
  expect(termsOf(invoiceWith({ locale: 'en', payment }))).toBe(terms);
});

it('offers no cash discount on what is paid', () => {
  const payment = `Danke.\n${CODE}`;
  const data = invoiceWith({ format: 'xrechnung', paymentMeans: 'paid', prepaid: undefined, payment });
  expect(termsOf(data)).toBe('Danke.');
  expect(xmlFor(data)).not.toMatch(/skonto/i);
});
