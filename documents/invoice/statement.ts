// An invoice as EN 16931 states it: net throughout, with no negative price. Both syntaxes are written from this.
import type Decimal from 'decimal.js';
import { isSEPACountry } from 'ibantools';
import { minorUnits } from '../locales';
import { type Format, type Invoice, type Party, unitCodeOf } from './model';
import { Exact, type Line, sumOf, type Tax, type TaxCategory, type Totals } from './totals';

const SPECIFICATIONS: Record<Format, string> = {
  'factur-x': 'urn:cen.eu:en16931:2017',
  xrechnung: 'urn:cen.eu:en16931:2017#compliant#urn:xeinkauf.de:kosit:xrechnung_3.0',
  peppol: 'urn:cen.eu:en16931:2017#compliant#urn:fdc:peppol.eu:2017:poacc:billing:3.0',
};
const BILLING_PROCESS = 'urn:fdc:peppol.eu:2017:poacc:billing:01:1.0';
/** The label that gives a category's wording, and its code. */
const EXEMPTIONS: Partial<Record<TaxCategory, [label: string, code: string]>> = {
  AE: ['reverseCharge', 'VATEX-EU-AE'],
  K: ['intraCommunity', 'VATEX-EU-IC'],
  G: ['export', 'VATEX-EU-G'],
};
/** Of UNTDID 1001, 4461 and 5189. */
const TYPE_CODES = { invoice: '380', 'credit-note': '381' };
const MEANS = { undefined: '1', transfer: '30', sepaTransfer: '58' };
export const DISCOUNT_CODE = '95';
/** Peppol lets a line differ from its price times its quantity by this much. */
const LINE_TOLERANCE = 0.02;
/** Enough that a price which is worked out from a line gives that line back. */
const PRICE_PLACES = 20;

export interface StatedLine extends Tax {
  name?: string;
  quantity: string;
  unitCode?: string;
  price: string;
  discount?: { amount: string; percent?: string; base?: string };
  net: string;
}

export interface StatedParty extends Party {
  /** The address's lines, of which there may be three. */
  lines: (string | undefined)[];
}

export interface Statement extends Omit<Invoice, 'seller' | 'customer' | 'adjustments'> {
  specification: string;
  process?: string;
  typeCode: string;
  note?: string;
  seller: StatedParty;
  customer: StatedParty;
  /** Where the goods went, which an intra-community supply must say. */
  deliveredTo?: StatedParty;
  meansCode?: string;
  lines: StatedLine[];
  adjustments: (Tax & { isCharge: boolean; reason?: string; amount: string })[];
  taxes: (Totals['taxes'][number] & { reason?: string; reasonCode?: string })[];
  totals: Totals & { lineSum: string; allowances?: string; charges?: string };
}

function statedLine(
  invoice: Invoice,
  format: Format,
  item: Invoice['items'][number],
  line: Line,
): StatedLine {
  const places = minorUnits(invoice.currency) ?? 0;
  const { rate = '0', category, net } = line;
  const withoutTax = (value: string): Decimal =>
    new Exact(value).times(100).div(new Exact(invoice.pricesIncludeTax ? rate : 0).plus(100));
  const discount = withoutTax(line.discount).toDP(places);
  const undiscounted = discount.plus(net);
  const quantity = new Exact(item.quantity);
  // A net price that is not the data's own gets no more digits than it needs.
  const fits = (price: Decimal): boolean =>
    price
      .times(quantity)
      .minus(undiscounted)
      .abs()
      .lte(LINE_TOLERANCE / 4);
  let price = withoutTax(item.unitPrice);
  const isOff = format === 'peppol' && price.times(quantity).minus(undiscounted).abs().gt(LINE_TOLERANCE);
  if (invoice.pricesIncludeTax || isOff) {
    const exact = quantity.isZero() ? price : undiscounted.div(quantity);
    let digits = 2;
    while (digits < PRICE_PLACES && !fits(exact.toDP(digits))) digits++;
    price = exact.toDP(digits);
  }
  // With either of those, the percentage may miss the amount by more than the rules allow.
  const showsPercent = !invoice.pricesIncludeTax && places === 2;
  return {
    name: item.description,
    // BR-27: a price cannot be negative, and a quantity can.
    quantity: (price.lt(0) ? quantity.neg() : quantity).toFixed(),
    unitCode: unitCodeOf(item),
    price: price.abs().toFixed(Math.max(places, price.dp())),
    discount: discount.isZero()
      ? undefined
      : {
          amount: discount.toFixed(places),
          ...(showsPercent && { percent: item.discount, base: line.undiscounted }),
        },
    rate,
    category,
    net,
  };
}

function statedParty(party: Party, format: Format): StatedParty {
  const [first, second, ...rest] = party.address;
  const byMail = format === 'xrechnung' && party.email ? { scheme: 'EM', id: party.email } : undefined;
  return {
    ...party,
    lines: [first, second, rest.join(', ') || undefined],
    endpoint: party.endpoint ?? byMail,
  };
}

/** Nothing is paid into the seller's account on a credit note. The German rules want a means of payment all the same. */
function meansOf({ bank, type, currency, dueDate }: Invoice, format: Format): string | undefined {
  if (!bank || type === 'credit-note') return format !== 'factur-x' || dueDate ? MEANS.undefined : undefined;
  return currency === 'EUR' && isSEPACountry(bank.iban.slice(0, 2)) ? MEANS.sepaTransfer : MEANS.transfer;
}

/** `labels`: the template's words, in the invoice's language. */
export function statementOf(
  invoice: Invoice,
  format: Format,
  totals: Totals,
  labels: Record<string, string | undefined>,
): Statement {
  const { reference, orderReference, notes, payment, type } = invoice;
  const places = minorUnits(invoice.currency);
  const sum = (amounts: string[]): string | undefined =>
    amounts.length ? sumOf(amounts).toFixed(places) : undefined;
  const adjustments = totals.adjustments.map(({ net, rate, category }, index) => ({
    isCharge: !net.startsWith('-'),
    reason: invoice.adjustments[index]?.reason,
    amount: net.replace('-', ''),
    rate,
    category,
  }));
  const those = (areCharges: boolean): string[] =>
    adjustments.filter(({ isCharge }) => isCharge === areCharges).map(({ amount }) => amount);
  const customer = statedParty(invoice.customer, format);
  return {
    ...invoice,
    specification: SPECIFICATIONS[format],
    process: format === 'factur-x' ? undefined : BILLING_PROCESS,
    typeCode: TYPE_CODES[type],
    orderReference: orderReference ?? reference,
    note:
      [orderReference && reference && `${labels.reference ?? 'Reference'}: ${reference}`, notes]
        .filter(Boolean)
        .join('\n') || undefined,
    // BR-DE-18: a cash discount's line must have its end.
    payment: payment && /^\s*#SKONTO/m.test(payment) ? `${payment}\n` : payment,
    seller: statedParty(invoice.seller, format),
    customer,
    deliveredTo: totals.taxes.some(({ category }) => category === 'K') ? customer : undefined,
    bank: type === 'credit-note' ? undefined : invoice.bank,
    meansCode: meansOf(invoice, format),
    lines: invoice.items.map((item, index) => statedLine(invoice, format, item, totals.lines[index] as Line)),
    adjustments,
    taxes: totals.taxes.map((tax) => {
      const [label = '', reasonCode] = EXEMPTIONS[tax.category] ?? [];
      return { ...tax, reasonCode, reason: tax.category === 'E' ? invoice.exemptionReason : labels[label] };
    }),
    totals: {
      ...totals,
      lineSum: sum(totals.lines.map(({ net }) => net)) ?? '0',
      allowances: sum(those(false)),
      charges: sum(those(true)),
    },
  };
}
