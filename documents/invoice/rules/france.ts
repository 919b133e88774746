// The rules of AFNOR XP Z12-012 that data can break, and for which France's platforms reject an invoice.
import { findSiren } from '../france';
import type { Invoice } from '../model';
import { Exact } from '../totals';
import { checkAllowedRates, type Demand, type Path, ROLES } from './demand';
import { checkIdentifiers } from './peppol';

const WHERE = 'for Factur-X within France';
const NEEDED = `is needed ${WHERE}`;
/** BR-FR-16 */
const RATES = '0 0.9 1.05 1.75 2.1 5.5 7 8.5 9.2 9.6 10 13 19.6 20 20.6'.split(' ');
/** BR-FR-DEC-02 */
const QUANTITY_PLACES = 4;

/** BR-FR-01, BR-FR-02, BR-FR-23 and BR-FR-25. */
function checkCharacters(text: string | undefined, limit: number, path: Path, demand: Demand): void {
  demand(
    !text || (text.length <= limit && /^[\w+/-]+$/.test(text)),
    path,
    `must be at most ${limit} letters, digits and the signs + - _ / ${WHERE}`,
  );
}

export function checkFrench(invoice: Invoice, demand: Demand): void {
  const { type, precedingInvoice, currency, taxCurrency } = invoice;
  checkIdentifiers(invoice, demand);
  for (const role of ROLES) {
    const other = role === 'customer' ? '. A consumer gets the format pdf' : '';
    demand(
      findSiren(invoice[role]),
      [role, 'registration'],
      `${NEEDED}, unless there is a French taxId; give the SIREN as its id, with the scheme 0002${other}`,
    );
    const { scheme, id } = invoice[role].endpoint ?? {};
    if (scheme === '0225') checkCharacters(id, 125, [role, 'endpoint', 'id'], demand);
  }
  demand(invoice.supply, ['supply'], `${NEEDED}; give "goods", "services" or "both"`);
  checkCharacters(invoice.number, 35, ['number'], demand);
  checkCharacters(precedingInvoice?.number, 35, ['precedingInvoice', 'number'], demand);
  // BR-FR-CO-05, BR-FR-CO-09 and BR-FR-CO-12
  for (const field of type === 'credit-note' ? (['number', 'date'] as const) : [])
    demand(precedingInvoice?.[field], ['precedingInvoice', field], `${NEEDED} in a credit note`);
  demand(
    invoice.paymentMeans !== 'paid' || invoice.dueDate,
    ['dueDate'],
    `${NEEDED}; give the day on which it was paid`,
  );
  demand(
    invoice.paymentMeans !== 'paid' || !Number(invoice.roundingAmount ?? 0),
    ['roundingAmount'],
    `cannot be part of a paid invoice ${WHERE}, where what was paid must be the total; remove it`,
  );
  demand(
    currency === 'EUR' || taxCurrency?.currency === 'EUR',
    ['taxCurrency'],
    `${NEEDED}, where the tax is stated in euros; give the currency EUR and the rate`,
  );
  checkAllowedRates(invoice, RATES, demand, `must be a French rate ${WHERE}, such as 20, 10, 5.5 or 2.1`);
  for (const [index, item] of invoice.items.entries())
    for (const field of ['quantity', 'priceQuantity'] as const)
      demand(
        new Exact(item[field] ?? 1).dp() <= QUANTITY_PLACES,
        ['items', index, field],
        `must have at most ${QUANTITY_PLACES} decimals ${WHERE}`,
      );
}
