// The built-in invoice's arithmetic, for any template whose schema marks its lines with `x-index: invoice-lines`.
import Decimal from 'decimal.js';
import { z } from 'zod';
import { documentFacts, markedValues } from '../../protocol/document-facts';
import { DECIMAL } from '../data-schema';
import { minorUnits } from '../locales';

/** Typst's decimals round a half away from zero, and these never run out of digits before Typst's do. */
const Exact = Decimal.clone({ precision: 60, rounding: Decimal.ROUND_HALF_UP });
const decimal = z.union([z.string(), z.number()]).transform(String).pipe(z.string().regex(DECIMAL));
const invoiceSchema = z.object({
  taxRate: decimal.optional(),
  lines: z.array(
    z.object({ quantity: decimal.default('1'), unitPrice: decimal, taxRate: decimal.optional() }),
  ),
});

export interface Totals {
  net: string;
  tax: string;
  total: string;
}

/** As templates/invoice/totals.typ: each line is rounded, then tax once for each rate. Nothing for data that has no lines. */
export function totalsOf(
  schema: Record<string, unknown>,
  data: Record<string, unknown> | undefined,
): Totals | undefined {
  const [, lines] = markedValues(schema, data).find(([role]) => role === 'invoice-lines') ?? [];
  const invoice = lines ? invoiceSchema.safeParse({ lines, taxRate: data?.taxRate }).data : undefined;
  const places = minorUnits(documentFacts(schema, data).currency ?? '');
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
  const net = Exact.sum(0, ...bases.values());
  const tax = Exact.sum(0, ...[...bases].map(([rate, base]) => base.times(rate).div(100).toDP(places)));
  return { net: net.toFixed(places), tax: tax.toFixed(places), total: net.plus(tax).toFixed(places) };
}
