// What an invoice's figures require, in any format.
import { findUnitCode, type Invoice, type Item } from '../model';
import {
  Exact,
  type Figures,
  findTax,
  LINE_TOLERANCE,
  multiplyLine,
  type Taxed,
  type Totals,
} from '../totals';
import { CATEGORY_NAMES, type Demand, listCategories, listParts, type Path } from './demand';

/** It has no tax, and nothing says why. */
export const isUntaxed = (part: Taxed, invoice: Taxed): boolean =>
  !(part.taxCategory ?? invoice.taxCategory) && !Number(findTax(part, invoice).rate ?? 0);

/** No data that has only the fields of 0.1.0 can break one. */
export function checkFigures(invoice: Invoice, demand: Demand): void {
  for (const [path, part] of listParts(invoice)) {
    const stated = part.taxCategory ?? invoice.taxCategory;
    const { rate } = findTax(part, invoice);
    if (stated === 'S')
      demand(
        Number(rate),
        [...path, 'taxRate'],
        'must be above 0 for the standard rate; give it, or choose another taxCategory',
      );
    else if (stated)
      demand(
        !Number(part.taxRate ?? 0),
        [...path, 'taxRate'],
        `must be 0 for ${CATEGORY_NAMES[stated]}; remove it, or give this one the taxCategory S`,
      );
  }
  const { period, adjustments, exemptionReason } = invoice;
  const categories = listCategories(invoice);
  const itemTaxes = invoice.items.map((item) => JSON.stringify(findTax(item, invoice)));
  for (const [index, each] of adjustments.entries())
    demand(
      (each.taxRate ?? each.taxCategory) || itemTaxes.includes(JSON.stringify(findTax(each, invoice))),
      ['adjustments', index, 'taxRate'],
      'is needed, since the items have rates of their own; give the one that applies, or a taxCategory',
    );
  demand(
    !exemptionReason || categories.has('E') || !invoice.items.some((item) => isUntaxed(item, invoice)),
    ['taxCategory'],
    'is needed with an exemptionReason; give E for an exemption, or Z for the zero rate',
  );
  for (const [index, { unit, unitCode }] of invoice.items.entries())
    demand(
      !unit || !unitCode || (findUnitCode({ unit }) ?? unitCode) === unitCode,
      ['items', index, 'unitCode'],
      'is another unit than "unit"; correct one of them',
    );
  demand(
    !categories.has('E') || exemptionReason || invoice.exemptionCode,
    ['exemptionReason'],
    'is needed for an exemption; name the law that it rests on',
  );
  demand(!period || period.start <= period.end, ['period', 'end'], 'is before the start; correct it');
}

/** A wrong sign would turn the money round. */
export function checkSigns({ type, prepaid = '0' }: Invoice, total: string, demand: Demand): void {
  demand(Number(prepaid) >= 0 || Number(total) < 0, ['prepaid'], 'must be what was paid, with no minus sign');
  demand(
    type !== 'credit-note' || Number(total) >= 0,
    ['items'],
    'must not add up to less than 0 in a credit note; state what is given back as positive amounts',
  );
}

/** Each line and adjustment must leave no doubt about its rate. */
export function checkRates(invoice: Figures, demand: Demand): void {
  const describeTax = (part: Taxed): string => JSON.stringify(findTax(part, invoice));
  const statesRate = ({ taxRate, taxCategory = 'S' }: Taxed): boolean =>
    Boolean(taxRate) || taxCategory !== 'S';
  const isTaxed = listParts(invoice).some(([, part]) => findTax(part, invoice).rate);
  const charged = invoice.items.filter(
    ({ quantity, unitPrice }) => Number(quantity) * Number(unitPrice) >= 0,
  );
  const chargedTaxes = new Set(charged.map(describeTax));
  for (const [index, item] of invoice.items.entries()) {
    const path = ['items', index, 'taxRate'];
    demand(
      !isTaxed || findTax(item, invoice).rate,
      path,
      'is needed, since other lines have a rate; give the one that applies, or 0 if there is no tax',
    );
    demand(
      statesRate(item) || !charged.length || chargedTaxes.has(describeTax(item)),
      path,
      "is needed for a negative line, since nothing is charged at the invoice's rate; give the one that applies",
    );
  }
  const hasOneRate = new Set(invoice.items.map(describeTax)).size === 1;
  for (const [index, each] of (invoice.adjustments ?? []).entries())
    demand(
      hasOneRate || statesRate(each),
      ['adjustments', index, 'taxRate'],
      'is needed, since the items have several rates; give the one that applies, or split the amount into one adjustment for each rate',
    );
}

/** Cash is rounded to at most five of a currency's units, as forints are. */
const MAX_ROUNDING = 5;

function checkLine(item: Item, undiscounted: string, at: Path, demand: Demand): void {
  const { priceQuantity = '1', roundedAmount, allowance = '0', period } = item;
  demand(
    Number(priceQuantity) > 0,
    [...at, 'priceQuantity'],
    'must be above 0; give how many units the price is for',
  );
  demand(
    !roundedAmount ||
      (new Exact(undiscounted).eq(roundedAmount) &&
        multiplyLine(item).minus(roundedAmount).abs().lte(LINE_TOLERANCE)),
    [...at, 'roundedAmount'],
    `must be the quantity times the price, before any discount, to within ${LINE_TOLERANCE} and with the currency's digits`,
  );
  demand(
    !Number(allowance) || !Number(item.discount ?? 0),
    [...at, 'allowance'],
    'cannot stand beside a discount; give one of the two',
  );
  demand(
    !Number(allowance) || (Number(allowance) > 0 && Number(allowance) <= Number(undiscounted)),
    [...at, 'allowance'],
    "must be what is taken off the line, with no minus sign and at most the line's amount",
  );
  demand(!period || period.start <= period.end, [...at, 'period', 'end'], 'is before the start; correct it');
}

/** The fields that change a line, the tax or what is due after the usual arithmetic. */
export function checkAmendments(invoice: Invoice, totals: Totals, demand: Demand): void {
  const { roundingAmount = '0', taxCurrency, type, precedingInvoice } = invoice;
  for (const [index, item] of invoice.items.entries())
    checkLine(item, totals.lines[index]?.undiscounted ?? '0', ['items', index], demand);
  demand(
    Math.abs(Number(roundingAmount)) < MAX_ROUNDING,
    ['roundingAmount'],
    `must be what rounding adds to the amount due, and less than ${MAX_ROUNDING}; anything else is an adjustment`,
  );
  demand(
    type !== 'corrected-invoice' || precedingInvoice?.number,
    ['precedingInvoice', 'number'],
    'is needed for a corrected invoice; give the number of the one that it replaces',
  );
  demand(
    !invoice.exemptionCode ||
      listCategories(invoice).has('E') ||
      listParts(invoice).every(([, part]) => !isUntaxed(part, invoice)),
    ['taxCategory'],
    'is needed with an exemptionCode; give E for an exemption, or Z for the zero rate',
  );
  if (!taxCurrency) return;
  demand(
    totals.convertedTax && taxCurrency.currency !== invoice.currency,
    ['taxCurrency', 'currency'],
    "must be the ISO 4217 code of another currency than the invoice's; otherwise remove taxCurrency",
  );
  demand(
    Number(taxCurrency.rate) > 0,
    ['taxCurrency', 'rate'],
    "must be above 0; give what one unit of the invoice's currency is worth in this one",
  );
}
