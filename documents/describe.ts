import Decimal from 'decimal.js';
import { z } from 'zod';
import type { Command } from '../protocol/command';
import { type Description, documentFacts, markedValues, shortText } from '../protocol/document-facts';
import { Catalogue } from './catalogue';
import { minorUnits } from './locales';

/** A rebuild describes thousands a second, and need not look at the folder for each. */
const TEMPLATE_MAX_AGE_MS = 1000;
/** Of further fields to search, such as one in each line of a long invoice. */
const MAX_TEXTS = 100;

/** Typst's decimals round a half away from zero, and these never run out of digits before Typst's do. */
const Exact = Decimal.clone({ precision: 60, rounding: Decimal.ROUND_HALF_UP });
const decimal = z
  .union([z.string(), z.number()])
  .transform(String)
  .pipe(z.string().regex(/^-?\d{1,15}(\.\d{1,6})?$/));
const invoiceSchema = z.object({
  taxRate: decimal.optional(),
  lines: z.array(
    z.object({ quantity: decimal.default('1'), unitPrice: decimal, taxRate: decimal.optional() }),
  ),
});

/** As templates/invoice/totals.typ: each line is rounded, then tax once for each rate. A test holds the two together. */
function invoiceTotal(lines: unknown, taxRate: unknown, currency = ''): string | undefined {
  const [invoice, places] = [invoiceSchema.safeParse({ lines, taxRate }).data, minorUnits(currency)];
  if (!invoice || places === undefined) return undefined;
  const bases = new Map<string, Decimal>();
  for (const { quantity, unitPrice, taxRate = invoice.taxRate ?? '0' } of invoice.lines) {
    const rate = new Exact(taxRate).toString();
    bases.set(
      rate,
      new Exact(quantity)
        .times(unitPrice)
        .toDP(places)
        .plus(bases.get(rate) ?? 0),
    );
  }
  return [...bases]
    .reduce((sum, [rate, base]) => sum.plus(base).plus(base.times(rate).div(100).toDP(places)), new Exact(0))
    .toFixed(places);
}

/** Says what a command's document is, by today's template. It never fails: the data may be invalid, or the template gone. */
export function createDescriber(templates?: string): (document: Command['document']) => Description {
  const catalogue = new Catalogue(templates);
  return ({ template, data }) => {
    if (!template) return { facts: {}, texts: [] };
    const schema = catalogue.find(template, TEMPLATE_MAX_AGE_MS).template?.schema ?? {};
    const values = markedValues(schema, data);
    const facts = documentFacts(schema, data);
    const [, lines] = values.find(([role]) => role === 'invoice-lines') ?? [];
    if (lines) facts.amount ??= invoiceTotal(lines, data?.taxRate, facts.currency);
    const texts = values.flatMap(([role, value]) => (role === 'search' && shortText(value)) || []);
    return { facts, texts: [...new Set(texts)].slice(0, MAX_TEXTS) };
  };
}
