// The fields that an e-invoice is made of, as any template's data must hold them. docs/guides/invoices.md describes them.
import { isValidIBAN } from 'ibantools';
import { z } from 'zod';
import { closingFigures, decimal, ifValid, lineFigures, percent, TAX_CATEGORIES } from './totals';

export const FORMAT_NAMES = { 'factur-x': 'Factur-X', xrechnung: 'XRechnung', peppol: 'Peppol' } as const;
export type Format = keyof typeof FORMAT_NAMES;

/** Nothing for a plain PDF. */
export function readFormat(invoice: Record<string, unknown> | undefined): Format | undefined {
  const format = String(invoice?.format);
  return Object.hasOwn(FORMAT_NAMES, format) ? (format as Format) : undefined;
}

/** XML cannot hold these in any spelling. */
const NOT_XML = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
/** A text with nothing to read counts as missing. */
const text = z
  .string()
  .transform((value) => value.replace(NOT_XML, '').trim() || undefined)
  .optional();
const identifier = z.object({ scheme: text, id: text }).optional();
const compact = (code: string): string => code.replace(/\s/g, '').toUpperCase();
const iban = z
  .string()
  .transform(compact)
  .refine((digits) => isValidIBAN(digits), 'is not an IBAN; check its digits');
const period = z.object({ start: z.iso.date(), end: z.iso.date() });
const taxed = { taxRate: percent.optional(), taxCategory: z.enum(TAX_CATEGORIES).optional() };

const party = z.object({
  name: text,
  address: z
    .array(text)
    .default([])
    .transform((lines) => lines.filter((line) => line !== undefined)),
  postcode: text,
  city: text,
  country: text,
  taxId: text.transform((id) => id?.replace(/[\s.]/g, '').toUpperCase()),
  taxNumber: text,
  registration: identifier,
  contact: text,
  email: text,
  phone: text,
  endpoint: identifier,
});
export type Party = z.output<typeof party>;

export const invoiceSchema = z.object({
  ...taxed,
  ...closingFigures,
  type: z.enum(['invoice', 'credit-note', 'corrected-invoice']).default('invoice'),
  number: text,
  date: z.iso.date(),
  dueDate: z.iso.date().optional(),
  deliveryDate: z.iso.date().optional(),
  period: period.optional(),
  precedingInvoice: z.object({ number: text, date: z.iso.date().optional() }).optional(),
  currency: z.string(),
  locale: ifValid(z.string()),
  reference: text,
  buyerReference: text,
  orderReference: text,
  seller: party.prefault({}),
  customer: party.prefault({}),
  deliverTo: ifValid(party),
  taxRepresentative: ifValid(party),
  supply: ifValid(z.enum(['goods', 'services', 'both'])),
  bank: z.object({ iban, bic: text, holder: text }).optional(),
  mandate: ifValid(
    z.object({ id: text, creditorId: text.transform((id) => id && compact(id)), iban: iban.optional() }),
  ),
  cardLastDigits: ifValid(z.string().regex(/^\d{4}$/)),
  paymentReference: ifValid(text),
  items: z.array(
    z.object({
      ...taxed,
      description: text,
      articleNumber: ifValid(text),
      period: ifValid(period),
      ...lineFigures,
      unit: text,
      unitCode: text,
      discount: percent.optional(),
    }),
  ),
  adjustments: z.array(z.object({ ...taxed, reason: text, amount: decimal })).default([]),
  pricesIncludeTax: z.boolean().optional(),
  prepaid: decimal.optional(),
  exemptionReason: text,
  exemptionCode: ifValid(text),
  payment: text,
  notes: text,
});
export type Invoice = z.output<typeof invoiceSchema>;
export type Item = Invoice['items'][number];

/** The template's words, in the invoice's language. A user's own template may lack any of them. */
export type Labels = Record<string, string | undefined>;

export const isWithin = ({ seller, customer }: Invoice, country: string): boolean =>
  seller.country === country && customer.country === country;

/** Units of UN/ECE Recommendation 20 that have a symbol which any reader knows. A piece has none. */
export const UNIT_SYMBOLS: Record<string, string> = {
  C62: '',
  H87: '',
  XPP: '',
  SEC: 's',
  MIN: 'min',
  HUR: 'h',
  DAY: 'd',
  GRM: 'g',
  KGM: 'kg',
  TNE: 't',
  MMT: 'mm',
  CMT: 'cm',
  MTR: 'm',
  KMT: 'km',
  MTK: 'm²',
  MTQ: 'm³',
  MLT: 'ml',
  LTR: 'l',
  KWH: 'kWh',
  MWH: 'MWh',
  KWT: 'kW',
  E34: 'GB',
  P1: '%',
};

/** Nothing for a unit in words, which could mean anything. */
export const findUnitCode = ({ unitCode, unit = '' }: Partial<Item>): string | undefined =>
  unitCode ?? Object.keys(UNIT_SYMBOLS).find((code) => UNIT_SYMBOLS[code] === unit);
