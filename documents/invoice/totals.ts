// An invoice's arithmetic. The PDF, the XML, the mail and the index all take their figures from here.
import Decimal from 'decimal.js';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { firstText, markedValues } from '../../protocol/document-facts';
import { DECIMAL, withoutPercentSign } from '../data-schema';
import { minorUnits } from '../locales';

/** Halves round away from zero, as in Typst. The digits hold the product of any two decimals of the data. */
export const Exact = Decimal.clone({ precision: 60, rounding: Decimal.ROUND_HALF_UP });

/** Of UNTDID 5305: standard, zero, exempt, reverse charge, intra-community, export, and outside the scope. */
export const TAX_CATEGORIES = ['S', 'Z', 'E', 'AE', 'K', 'G', 'O'] as const;
export type TaxCategory = (typeof TAX_CATEGORIES)[number];

/** Peppol lets a line differ from its price times its quantity by this much. */
export const LINE_TOLERANCE = 0.02;

const written = z.union([z.string(), z.number()]).transform(String);
export const decimal = written.pipe(z.string().regex(DECIMAL));
export const percent = written.transform(withoutPercentSign).pipe(z.string().regex(DECIMAL));
/** An older template may have a field of one of the newer names, with a meaning of its own. */
export const ifValid = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const taxed = { taxRate: percent.optional(), taxCategory: ifValid(z.enum(TAX_CATEGORIES)) };
export const lineFigures = {
  quantity: decimal.default('1'),
  unitPrice: decimal,
  priceQuantity: ifValid(decimal),
  roundedAmount: ifValid(decimal),
  allowance: ifValid(decimal),
};
export const closingFigures = {
  paymentMeans: ifValid(z.enum(['transfer', 'direct-debit', 'card', 'cash', 'paid'])),
  roundingAmount: ifValid(decimal),
  taxCurrency: ifValid(z.object({ currency: z.string(), rate: decimal })),
};
export const figuresSchema = z.object({
  ...taxed,
  ...closingFigures,
  items: z.array(z.object({ ...taxed, ...lineFigures, discount: ifValid(percent) })),
  adjustments: ifValid(z.array(z.object({ ...taxed, amount: decimal }))),
  pricesIncludeTax: ifValid(z.boolean()),
  prepaid: ifValid(decimal),
});
export type Figures = z.output<typeof figuresSchema>;
export type Taxed = Pick<Figures, 'taxRate' | 'taxCategory'>;

/** Both are missing for something that is outside the tax. */
export interface Tax {
  rate?: string;
  category?: TaxCategory;
}

export interface Part extends Tax {
  /** As printed: with tax, if the prices include it. */
  amount: string;
  net: string;
}

export interface Line extends Part {
  /** These two are as printed, and `amount` is their difference. */
  undiscounted: string;
  discount: string;
}

export interface Totals {
  lines: Line[];
  adjustments: Part[];
  /** One for each category and rate, the lowest rate first. */
  taxes: (Required<Tax> & { base: string; amount: string })[];
  /** The lines, as printed. */
  subtotal: string;
  net: string;
  tax: string;
  total: string;
  prepaid: string;
  rounding: string;
  /** The total and the rounding, less what is paid. */
  due: string;
  /** The tax in the data's `taxCurrency`. */
  convertedTax?: string;
}

/** A part's own fields come before the invoice's. Every category but the standard one has the rate 0. */
export function findTax(own: Taxed, invoice: Taxed): Tax {
  const stated = own.taxCategory ?? invoice.taxCategory;
  const rate = stated && stated !== 'S' ? '0' : (own.taxRate ?? invoice.taxRate);
  if (rate === undefined) return {};
  return { rate: new Exact(rate).toFixed(), category: stated ?? (Number(rate) ? 'S' : 'Z') };
}

export const addUp = (amounts: Decimal.Value[]): Decimal =>
  amounts.reduce<Decimal>((sum, amount) => sum.plus(amount), new Exact(0));

type Item = Figures['items'][number];

/** How many units the price is for. */
export const countPriced = ({ priceQuantity = '1' }: Item): string =>
  Number(priceQuantity) > 0 ? priceQuantity : '1';

/** Not rounded. */
export const multiplyLine = (item: Item): Decimal =>
  new Exact(item.quantity).times(item.unitPrice).div(countPriced(item));

function convertTax(tax: Decimal, { taxCurrency }: Figures): string | undefined {
  const places = taxCurrency && minorUnits(taxCurrency.currency);
  return taxCurrency && places !== undefined
    ? tax.times(taxCurrency.rate).toDP(places).toFixed(places)
    : undefined;
}

/** Each line and each discount is rounded, and then the tax once for each rate, so the printed figures add up. */
function calculate(invoice: Figures, places: number): Totals {
  const fixed = (value: Decimal.Value): string => new Exact(value).toDP(places).toFixed(places);
  const groups = new Map<string, Required<Tax> & { sum: Decimal; base: Decimal }>();

  function post(own: Taxed, amount: string): Part {
    const { rate, category } = findTax(own, invoice);
    if (!rate || !category) return { amount, net: amount };
    const before = groups.get(`${rate} ${category}`);
    const sum = new Exact(amount).plus(before?.sum ?? 0);
    // Taken from the running sum, so that the parts' nets add up to the net of the whole.
    const base = invoice.pricesIncludeTax ? sum.times(100).div(new Exact(rate).plus(100)).toDP(places) : sum;
    groups.set(`${rate} ${category}`, { rate, category, sum, base });
    return { rate, category, amount, net: fixed(base.minus(before?.base ?? 0)) };
  }

  const lines = invoice.items.map((item): Line => {
    const undiscounted = fixed(item.roundedAmount ?? multiplyLine(item));
    const discount = fixed(
      Number(item.discount)
        ? new Exact(undiscounted).times(item.discount ?? 0).div(100)
        : (item.allowance ?? 0),
    );
    return { ...post(item, fixed(new Exact(undiscounted).minus(discount))), undiscounted, discount };
  });
  const adjustments = (invoice.adjustments ?? []).map((each) => post(each, fixed(each.amount)));
  const taxes = [...groups.values()]
    .sort(
      (a, b) =>
        Number(a.rate) - Number(b.rate) ||
        TAX_CATEGORIES.indexOf(a.category) - TAX_CATEGORIES.indexOf(b.category),
    )
    .map(({ rate, category, sum, base }) => ({
      rate,
      category,
      base: fixed(base),
      amount: fixed(invoice.pricesIncludeTax ? sum.minus(base) : base.times(rate).div(100)),
    }));
  const net = addUp([...lines, ...adjustments].map((part) => part.net));
  const tax = addUp(taxes.map(({ amount }) => amount));
  const rounding = fixed(invoice.roundingAmount ?? 0);
  const payable = net.plus(tax).plus(rounding);
  const prepaid = fixed(invoice.paymentMeans === 'paid' ? payable : (invoice.prepaid ?? 0));
  return {
    lines,
    adjustments,
    taxes,
    subtotal: fixed(addUp(lines.map(({ amount }) => amount))),
    net: fixed(net),
    tax: fixed(tax),
    total: fixed(net.plus(tax)),
    prepaid,
    rounding,
    due: fixed(payable.minus(prepaid)),
    convertedTax: convertTax(tax, invoice),
  };
}

/** The data as an invoice, if its schema marks lines with `x-index: invoice-lines`. They are then its `items`. */
export function findInvoice(
  schema: Record<string, unknown>,
  data: unknown,
): Record<string, unknown> | undefined {
  const values = markedValues(schema, data);
  const [, items] = values.find(([role]) => role === 'invoice-lines') ?? [];
  return items ? { ...(data as object), items, currency: firstText(values, 'currency') } : undefined;
}

/** The check, the mail and the index ask about one invoice within moments. There is room for a few hundred, by their text. */
const recent = new LRUCache<string, Totals>({ maxSize: 2 ** 19, sizeCalculation: (_, text) => text.length });

/** Nothing for data whose figures are not valid. */
export function computeTotals(invoice: Record<string, unknown> | undefined): Totals | undefined {
  if (!invoice) return undefined;
  const text = JSON.stringify(invoice);
  if (recent.has(text)) return recent.get(text);
  const figures = figuresSchema.safeParse(invoice).data;
  const places = minorUnits(String(invoice.currency));
  const totals = figures && places !== undefined ? calculate(figures, places) : undefined;
  recent.set(text, totals);
  return totals;
}

/** For lists and sums, in which a credit note counts against the invoices. */
export function computeBilled(invoice: Record<string, unknown> | undefined): {
  amount?: string;
  due?: string;
} {
  const totals = computeTotals(invoice);
  if (!totals) return {};
  const signed = (sum: string): string =>
    invoice?.type === 'credit-note' && Number(sum) ? `-${sum}`.replace('--', '') : sum;
  return { amount: signed(totals.total), ...(totals.due !== totals.total && { due: signed(totals.due) }) };
}
