// Seeded invoices that every format should take, across categories, currencies and roundings.

import Big from 'big.js';
import fc from 'fast-check';
import { totalsOf } from '../../documents/invoice/totals';
import schema from '../../templates/invoice/schema.json';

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
    arbitrary: fc.record({ taxRate: fc.constantFrom('19', '19.0', '7', '5.5', '2.1', '21', '8.875', '27') }),
    weight: 4,
  },
  { arbitrary: fc.constant({ taxRate: '0' }), weight: 1 },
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
  discount: seldom(fc.constantFrom('10', '2.5', '33.333', '100')),
});

/** Their identifiers have the right check digits, and belong to nobody. */
const PARTIES = [
  { country: 'DE', taxId: 'DE123456789', endpoint: { scheme: '9930', id: 'DE123456789' } },
  { country: 'DE', taxId: 'DE 987 654 321', endpoint: { scheme: '0204', id: '04011000-12345-03' } },
  { country: 'FR', taxId: 'FR32123456789', endpoint: { scheme: '9957', id: 'FR32123456789' } },
  { country: 'BE', taxId: 'BE0123456749', endpoint: { scheme: '0208', id: '0123456749' } },
  { country: 'AT', taxId: 'ATU12345678', endpoint: { scheme: '0088', id: '4000001000005' } },
];
const party = fc
  .tuple(
    fc.constantFrom(...PARTIES),
    fc.record({
      name: line,
      address: fc.array(line, { maxLength: 4 }),
      postcode: fc.constant('10115'),
      city: line,
      contact: line,
      phone: fc.constant('+49 30 1234567'),
      email: fc.constant('billing@example.com'),
      registration: seldom(fc.constant({ id: 'HRB 1234' })),
    }),
  )
  .map(([known, own]) => ({ ...known, ...own }));

const invoice = fc.record({
  type: fc.constantFrom('invoice', 'invoice', 'credit-note'),
  number: fc.constantFrom('RE-2026-1042', '7', 'A/B & <1>'),
  date: fc.constant('2026-12-01'),
  dueDate: fc.constant('2026-12-31'),
  deliveryDate: day,
  period: maybe(day.map((end) => ({ start: '2026-11-01', end }))),
  precedingInvoice: seldom(fc.record({ number: fc.constant('RE-2026-0999'), date: maybe(day) })),
  locale: fc.constantFrom('de', 'fr', 'en', 'nl-BE'),
  currency: fc.constantFrom('EUR', 'EUR', 'EUR', 'CHF', 'USD', 'JPY', 'ISK'),
  buyerReference: fc.constant('04011000-12345-03'),
  orderReference: maybe(line),
  reference: seldom(line),
  seller: party,
  customer: party,
  bank: fc.record({
    iban: fc.constantFrom(
      'DE02120300000000202051',
      'CH93 0076 2011 6238 5295 7',
      'BR1800360305000010009795493C1',
    ),
    bic: maybe(fc.constant('BYLADEM1001')),
    holder: seldom(line),
  }),
  items: fc.array(item, { minLength: 1, maxLength: 12 }),
  adjustments: maybe(fc.array(withTax({ reason: line, amount: decimal(-9999, 9999, 3) }), { maxLength: 3 })),
  pricesIncludeTax: maybe(fc.boolean()),
  prepaid: seldom(decimal(0, 99_999, 2)),
  payment: maybe(fc.constantFrom('Within 30 days.', '#SKONTO#TAGE=14#PROZENT=2.00#')),
  notes: seldom(text),
});

/** A credit note cannot be for less than nothing. */
const sound = invoice
  .filter((data) => data.type === 'invoice' || Number(totalsOf(data)!.total) >= 0)
  .map((data) => {
    const isExempt = [...data.items, ...(data.adjustments ?? [])].some(
      ({ taxCategory }) => taxCategory === 'E',
    );
    return isExempt ? { ...data, exemptionReason: '§ 4 Nr. 21 UStG' } : data;
  });

export const randomInvoices = (count: number, seed: number): any[] =>
  JSON.parse(JSON.stringify(fc.sample(sound, { numRuns: count, seed, unbiased: true })));
