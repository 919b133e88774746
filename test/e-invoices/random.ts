// Seeded invoices that every format should take, across countries, means of payment, currencies and roundings.

import Big from 'big.js';
import fc from 'fast-check';
import { computeTotals } from '../../documents/invoice/totals';
import schema from '../../documents/templates/invoice/schema.json';

const maybe = (value) => fc.option(value, { nil: undefined, freq: 2 });
const seldom = (value) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, { arbitrary: value, weight: 1 });
const decimal = (min, max, places) =>
  fc
    .tuple(fc.integer({ min, max }), fc.nat(places))
    .map(([n, shift]) => new Big(n).div(10 ** shift).toFixed());
const text = fc.constantFrom(
  'Repair',
  'Müller & Söhne <KG>',
  '"Quoted" \'twice\' ]]>',
  'Two\nlines',
  'Łódź – Σ',
  '0',
);
const line = text.map((value) => value.replace('\n', ' '));
const day = fc.integer({ min: 10, max: 28 }).map((number) => `2026-11-${number}`);

const taxed = fc.oneof(
  {
    arbitrary: fc.record({
      taxRate: fc.constantFrom('19', '19.0', '7', '5.5', '2.1', '21%', '8.875', '27', '0.9%'),
    }),
    weight: 4,
  },
  { arbitrary: fc.constant({ taxRate: '0', taxCategory: 'Z' }), weight: 1 },
  { arbitrary: fc.record({ taxCategory: fc.constantFrom('Z', 'E', 'AE', 'K', 'G') }), weight: 2 },
);
const withTax = (fields) => fc.tuple(fc.record(fields), taxed).map(([own, tax]) => ({ ...own, ...tax }));

const item = withTax({
  description: text,
  quantity: fc.oneof(decimal(1, 40, 0), decimal(-999, 99_999, 3)),
  unitCode: maybe(fc.constantFrom(...schema.properties.items.items.properties.unitCode.enum)),
  unitPrice: fc.oneof(
    decimal(1, 99_999, 2),
    decimal(-99_999, 9_999_999, 6),
    fc.constantFrom('0', '0.005', '99.99'),
  ),
  discount: seldom(fc.constantFrom('10', '2.5%', '33.333', '100')),
  priceQuantity: seldom(fc.constantFrom('100', '366', '0.5')),
  articleNumber: seldom(line),
  period: seldom(fc.constant({ start: '2026-11-02', end: '2026-11-09' })),
});
/** These two fields must fit the line's own figures. */
const amendedItem = fc.tuple(item, fc.nat(9)).map(([one, kind]: any[]) => {
  const whole = new Big(one.quantity).times(one.unitPrice).div(one.priceQuantity ?? 1);
  if (kind === 0 && whole.gt(2)) return { ...one, discount: undefined, allowance: '1' };
  return kind === 1
    ? { ...one, quantity: '3', unitPrice: '33.33', priceQuantity: undefined, roundedAmount: '100' }
    : one;
});

const registered = (scheme, id) => ({ registration: { scheme, id }, endpoint: { scheme, id } });
/** Their identifiers have the right check digits, are written as people write them, and belong to nobody. */
const PARTIES = [
  { country: 'DE', taxId: 'DE123456789', endpoint: { scheme: '9930', id: 'DE123456789' } },
  {
    country: 'DE',
    taxId: 'DE 987 654 321',
    registration: { id: 'HRB 1234' },
    endpoint: { scheme: '0204', id: '04011000-12345-03' },
  },
  { country: 'FR', taxId: 'FR32123456789', endpoint: { scheme: '0225', id: '123456789' } },
  { country: 'FR', taxId: 'FR32123456789', ...registered('0009', '123 456 789 00012') },
  { country: 'BE', taxId: 'BE0123456749', ...registered('0208', '0123.456.749') },
  { country: 'BE', taxId: 'BE 0123.456.749', endpoint: { scheme: '0208', id: 'BE0123456749' } },
  { country: 'NL', taxId: 'NL123456782B01', ...registered('0106', '1234 5678') },
  { country: 'NL', taxId: 'NL123456782B01', endpoint: { scheme: '9944', id: 'NL123456782B01' } },
  { country: 'DK', taxId: 'DK12345674', ...registered('0184', '12 34 56 74') },
  { country: 'DK', taxId: 'DK12345674', ...registered('0184', 'DK12345674') },
  { country: 'AT', taxId: 'ATU12345678', endpoint: { scheme: '0088', id: '4000001000005' } },
  { country: 'SE', taxId: 'SE123456789701', ...registered('0007', '123456-7897') },
  { country: 'NO', taxId: 'NO123456785MVA', ...registered('0192', '123 456 785') },
  { country: 'IT', taxId: 'IT12345678903', endpoint: { scheme: '0211', id: 'IT12345678903' } },
  { country: 'IS', taxId: 'IS123456', ...registered('0196', '1234567890') },
];
const place = {
  name: line,
  address: fc.array(line, { minLength: 1, maxLength: 4 }),
  postcode: fc.constant('10115'),
  city: line,
};
const partyAmong = (known) =>
  fc
    .tuple(
      fc.constantFrom<object>(...known),
      fc.record({
        ...place,
        contact: line,
        phone: fc.constant('+49 30 1234567'),
        email: fc.constant('billing@example.com'),
      }),
    )
    .map(([identifiers, own]) => ({ ...identifiers, ...own }));
/** Most national rules hold only within one country, so two in three invoices stay there. */
const parties = partyAmong(PARTIES).chain((seller: any) => {
  const neighbour = partyAmong(PARTIES.filter(({ country }) => country === seller.country));
  return fc.record({
    seller: fc.constant(seller),
    customer: fc.oneof(neighbour, neighbour, partyAmong(PARTIES)),
  });
});

const account = (iban, ...references) =>
  fc.record({
    bank: fc.record({
      iban: fc.constant(iban),
      bic: maybe(fc.constant('BYLADEM1001')),
      holder: seldom(line),
    }),
    paymentReference: fc.constantFrom(...references),
  });
const RF = 'RF18 5390 0754 7034';
const accounts = fc.oneof(
  account('DE02120300000000202051', undefined, RF),
  account('BE68539007547034', undefined, '+++090/9337/55493+++'),
  account('CH93 0076 2011 6238 5295 7', undefined, RF),
  account('CH4431999123000889012', '21 00000 00003 13947 14300 09017'),
  account('BR1800360305000010009795493C1', undefined),
);
const mandate = { id: 'M-2026-7', creditorId: 'DE98ZZZ09999999999', iban: 'DE89370400440532013000' };
const means = fc.constantFrom<object>(
  {},
  {},
  { paymentMeans: 'transfer' },
  { paymentMeans: 'direct-debit', mandate },
  { paymentMeans: 'card' },
  { paymentMeans: 'card', cardLastDigits: '4242' },
  { paymentMeans: 'cash' },
  { paymentMeans: 'paid', prepaid: undefined },
);

const invoice = fc.record({
  type: fc.constantFrom('invoice', 'invoice', 'credit-note', 'corrected-invoice'),
  number: fc.constantFrom('RE-2026-1042', '7', 'A/B & <1>'),
  date: fc.constant('2026-12-01'),
  dueDate: fc.constantFrom('2026-12-31', '2026-12-31', '2026-11-30', undefined),
  deliveryDate: day,
  period: maybe(day.map((end) => ({ start: '2026-11-01', end }))),
  precedingInvoice: seldom(fc.record({ number: fc.constant('RE-2026-0999'), date: maybe(day) })),
  locale: fc.constantFrom('de', 'fr', 'en', 'nl-BE'),
  currency: fc.constantFrom('EUR', 'EUR', 'EUR', 'CHF', 'DKK', 'USD', 'JPY', 'ISK'),
  buyerReference: fc.constant('04011000-12345-03'),
  orderReference: maybe(line),
  reference: seldom(line),
  deliverTo: seldom(fc.record({ ...place, country: fc.constant('AT') })),
  taxRepresentative: seldom(
    fc.record({ ...place, country: fc.constant('AT'), taxId: fc.constant('ATU12345678') }),
  ),
  supply: fc.constantFrom('goods', 'services', 'both'),
  taxCurrency: seldom(fc.record({ currency: fc.constantFrom('GBP', 'KRW'), rate: decimal(1, 99_999, 6) })),
  roundingAmount: seldom(decimal(-4, 4, 2)),
  exemption: fc.constantFrom({ exemptionReason: '§ 4 Nr. 21 UStG' }, { exemptionCode: 'VATEX-EU-132-1I' }),
  isOutsideScope: fc.nat(14).map((number) => number === 0),
  items: fc.array(amendedItem, { minLength: 1, maxLength: 12 }),
  adjustments: maybe(fc.array(withTax({ reason: line, amount: decimal(-9999, 9999, 3) }), { maxLength: 3 })),
  pricesIncludeTax: maybe(fc.boolean()),
  prepaid: seldom(decimal(0, 99_999, 2)),
  payment: maybe(fc.constantFrom('Within 30 days.', '#SKONTO#TAGE=14#PROZENT=2.00#')),
  notes: seldom(text),
});

const PRECEDING = { number: 'RE-2026-0999', date: '2026-11-02' };

/** Changes what the invoice's type or its countries would not allow. */
function mend({ exemption, isOutsideScope, ...data }: any, format: string) {
  const { seller, customer, type } = data;
  const isWithin = (country) => seller.country === country && customer.country === country;
  const parts = [...data.items, ...(data.adjustments ?? [])];
  const keepRates = (allowed: string[]) => {
    for (const [index, part] of parts.entries())
      if (!part.taxCategory) part.taxRate = allowed[index % allowed.length];
  };
  if (type === 'corrected-invoice' && format === 'peppol' && !isWithin('DE')) data.type = 'invoice';
  if (type === 'corrected-invoice' || (type === 'credit-note' && ['NL', 'FR'].includes(seller.country)))
    data.precedingInvoice = PRECEDING;
  if (type === 'credit-note' && ['NL', 'DK'].includes(seller.country))
    Object.assign(data, { prepaid: undefined, roundingAmount: undefined });
  if ((type !== 'credit-note' && !data.payment) || data.paymentMeans === 'paid')
    data.dueDate ??= '2026-12-01';
  if (isWithin('NL') && data.paymentMeans === 'cash') data.paymentMeans = undefined;
  if (isWithin('DK')) data.bank.bic = 'DABADKKK';
  if (seller.country === 'SE') keepRates(['25', '12', '6%']);
  if (isWithin('FR')) {
    keepRates(['20', '5.5', '10%', '0.9%']);
    data.number = 'FA-2026/17';
    if (format === 'factur-x' && data.paymentMeans === 'paid') data.roundingAmount = undefined;
    if (data.currency !== 'EUR') data.taxCurrency = { currency: 'EUR', rate: '0.9234' };
  }
  if (isOutsideScope && seller.registration) {
    for (const part of parts) Object.assign(part, { taxRate: undefined, taxCategory: 'O' });
    data.taxRepresentative = undefined;
  }
  return parts.some(({ taxCategory }) => taxCategory === 'E') ? { ...data, ...exemption } : data;
}

/** With a `format`, some have what only that format allows. Otherwise each is valid in all. */
export function randomInvoices(count: number, seed: number, format = 'peppol'): any[] {
  const sound = fc
    .tuple(invoice, parties, accounts, means)
    .map((groups) => mend(JSON.parse(JSON.stringify(Object.assign({}, ...groups))), format))
    // A credit note cannot be for less than nothing.
    .filter((data) => data.type !== 'credit-note' || Number(computeTotals(data)!.total) >= 0);
  return JSON.parse(JSON.stringify(fc.sample(sound, { numRuns: count, seed, unbiased: true })));
}
