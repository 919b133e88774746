// An invoice as EN 16931 states it: net throughout, with no negative price. Both syntaxes are written from this.
import type Decimal from 'decimal.js';
import { minorUnits } from '../locales';
import { findBillingMode, isFrench, listFrenchNotes, withFrenchIdentifiers } from './france';
import { normalizeIdentifier } from './identifiers';
import { type Format, findUnitCode, type Invoice, type Item, type Labels, type Party } from './model';
import { describePayment } from './payment';
import { type StatedPayment, statePayment } from './stated-payment';
import {
  addUp,
  countPriced,
  Exact,
  LINE_TOLERANCE,
  type Line,
  type Tax,
  type TaxCategory,
  type Totals,
} from './totals';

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
  O: ['outsideScope', 'VATEX-EU-O'],
};
/** Of UNTDID 1001 and 5189. */
const TYPE_CODES = { invoice: '380', 'credit-note': '381', 'corrected-invoice': '384' };
export const DISCOUNT_CODE = '95';
/** Enough that a price which is worked out from a line gives that line back. */
const PRICE_PLACES = 20;
/** BR-FR-DEC-03 allows no more. */
const FRENCH_PRICE_PLACES = 6;

/** The reason is that of an exemption. */
export type StatedTax = Tax & { reason?: string; reasonCode?: string };

export interface StatedLine extends Tax {
  name?: string;
  articleNumber?: string;
  period?: Invoice['period'];
  quantity: string;
  unitCode?: string;
  price: string;
  priceQuantity?: string;
  discount?: { amount: string; percent?: string; base?: string };
  net: string;
}

export interface StatedParty extends Party {
  /** The address's lines, of which there may be three. */
  lines: (string | undefined)[];
  establishment?: Party['registration'];
}

export interface Statement extends Omit<Invoice, 'adjustments' | 'notes'>, StatedPayment {
  specification: string;
  process?: string;
  typeCode: string;
  notes: { code?: string; text?: string }[];
  seller: StatedParty;
  customer: StatedParty;
  /** Where the goods went, which an intra-community supply must say. */
  deliverTo?: StatedParty;
  taxRepresentative?: StatedParty;
  lines: StatedLine[];
  adjustments: (Tax & { isCharge: boolean; reason?: string; amount: string })[];
  taxes: (Totals['taxes'][number] & StatedTax)[];
  /** A sum that there is no need to state is missing. */
  totals: Partial<Totals> & { lineSum: string; allowances?: string; charges?: string };
}

/** BR-O-5 to BR-O-7: what is outside the scope has no rate. */
const stateTax = ({ category, rate }: Tax): Tax => ({ category, rate: category === 'O' ? undefined : rate });

function stateLine(invoice: Invoice, format: Format, item: Item, line: Line): StatedLine {
  const places = minorUnits(invoice.currency) ?? 0;
  const { rate = '0', net } = line;
  const withoutTax = (value: string): Decimal =>
    new Exact(value).times(100).div(new Exact(invoice.pricesIncludeTax ? rate : 0).plus(100));
  const discount = withoutTax(line.discount).toDP(places);
  const undiscounted = discount.plus(net);
  const quantity = new Exact(item.quantity);
  const priced = quantity.div(countPriced(item));
  const gapAt = (price: Decimal): Decimal => price.times(priced).minus(undiscounted).abs();
  let price = withoutTax(item.unitPrice);
  const isOff = format === 'peppol' && gapAt(price).gt(LINE_TOLERANCE);
  if (invoice.pricesIncludeTax || isOff) {
    const exact = quantity.isZero() ? price : undiscounted.div(priced);
    let digits = 2;
    const limit = isFrench(invoice, format) ? FRENCH_PRICE_PLACES : PRICE_PLACES;
    // A net price that is not the data's own gets no more digits than it needs.
    while (digits < limit && gapAt(exact.toDP(digits)).gt(LINE_TOLERANCE / 4)) digits++;
    price = exact.toDP(digits);
  }
  // With either of those, the percentage may miss the amount by more than the rules allow.
  const showsPercent = Number(item.discount) > 0 && !invoice.pricesIncludeTax && places === 2;
  return {
    name: item.description,
    articleNumber: item.articleNumber,
    period: item.period,
    // BR-27: a price cannot be negative, and a quantity can.
    quantity: (price.lt(0) ? quantity.neg() : quantity).toFixed(),
    unitCode: findUnitCode(item),
    price: price.abs().toFixed(Math.max(places, price.dp())),
    priceQuantity: item.priceQuantity && countPriced(item),
    discount: discount.isZero()
      ? undefined
      : {
          amount: discount.toFixed(places),
          ...(showsPercent && { percent: item.discount, base: line.undiscounted }),
        },
    ...stateTax(line),
    net,
  };
}

function stateParty(party: Party, format: Format): StatedParty {
  const [first, second, ...rest] = party.address;
  const byMail = format === 'xrechnung' && party.email ? { scheme: 'EM', id: party.email } : undefined;
  return {
    ...party,
    lines: [first, second, rest.join(', ') || undefined],
    registration: normalizeIdentifier(party.registration),
    endpoint: normalizeIdentifier(party.endpoint) ?? byMail,
  };
}

export function stateInvoice(invoice: Invoice, format: Format, totals: Totals, labels: Labels): Statement {
  const { reference, buyerReference, deliverTo, taxRepresentative, notes, type } = invoice;
  const places = minorUnits(invoice.currency);
  const sum = (amounts: string[]): string | undefined =>
    amounts.length ? addUp(amounts).toFixed(places) : undefined;
  const adjustments = totals.adjustments.map(({ net, ...taxed }, index) => ({
    isCharge: !net.startsWith('-'),
    reason: invoice.adjustments[index]?.reason,
    amount: net.replace('-', ''),
    ...stateTax(taxed),
  }));
  const those = (areCharges: boolean): string[] =>
    adjustments.filter(({ isCharge }) => isCharge === areCharges).map(({ amount }) => amount);
  const has = (wanted: TaxCategory): boolean => totals.taxes.some(({ category }) => category === wanted);
  const isInFrance = isFrench(invoice, format);
  function stateTrader(party: Party): StatedParty {
    const stated = stateParty(party, format);
    // BR-O-2: what is outside the scope names no VAT number.
    return {
      ...(isInFrance ? withFrenchIdentifiers(stated) : stated),
      ...(has('O') && { taxId: undefined }),
    };
  }
  const customer = stateTrader(invoice.customer);
  const words = describePayment(invoice, totals.due, labels);
  // Nothing says that a reference is an order's number, so it is the buyer's reference, or else a note.
  const noted = buyerReference && reference && `${labels.reference ?? 'Reference'}: ${reference}`;
  return {
    ...invoice,
    ...statePayment(invoice, format, totals.due, words, labels),
    specification: SPECIFICATIONS[format],
    process: format !== 'factur-x' ? BILLING_PROCESS : isInFrance ? findBillingMode(invoice) : undefined,
    typeCode: TYPE_CODES[type],
    buyerReference: buyerReference ?? reference,
    notes: [
      { text: [noted, notes].filter(Boolean).join('\n') },
      ...(isInFrance ? listFrenchNotes(words, labels) : []),
    ],
    seller: stateTrader(invoice.seller),
    customer: { ...customer, taxNumber: undefined },
    deliverTo: deliverTo ? stateParty(deliverTo, format) : has('K') ? customer : undefined,
    taxRepresentative: taxRepresentative && stateParty(taxRepresentative, format),
    lines: invoice.items.map((item, index) => stateLine(invoice, format, item, totals.lines[index] as Line)),
    adjustments,
    taxes: totals.taxes.map((tax) => {
      const { exemptionReason, exemptionCode } = invoice;
      if (tax.category === 'E') return { ...tax, reasonCode: exemptionCode, reason: exemptionReason };
      const [label = '', reasonCode] = EXEMPTIONS[tax.category] ?? [];
      return { ...tax, reasonCode, reason: (tax.category === 'O' && exemptionReason) || labels[label] };
    }),
    totals: {
      ...totals,
      lineSum: sum(totals.lines.map(({ net }) => net)) ?? '0',
      allowances: sum(those(false)),
      charges: sum(those(true)),
      prepaid: Number(totals.prepaid) ? totals.prepaid : undefined,
      rounding: Number(totals.rounding) ? totals.rounding : undefined,
    },
  };
}
