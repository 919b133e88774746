// What EN 16931 and each format require of every e-invoice. A rule's source is named beside it.
import { countrySpecs } from 'ibantools';
import { minorUnits } from '../../locales';
import { FORMAT_NAMES, type Format, findUnitCode, type Invoice, isWithin } from '../model';
import { findMeans } from '../payment';
import { findTax } from '../totals';
import { CATEGORY_NAMES, checkTown, type Demand, listCategories, listParts, ROLES } from './demand';
import { isUntaxed } from './figures';

/** Our table still prints these, and EN 16931's code list does not have them. */
const UNLISTED_CURRENCIES = ['ANG', 'BGN', 'CUC', 'HRK', 'SLL', 'STN', 'ZWL'];
/** Greece and Northern Ireland have VAT prefixes of their own. */
const VAT_PREFIXES = ['EL', 'XI'];
const CASH_DISCOUNT = /^#SKONTO#TAGE=\d+#PROZENT=\d+\.\d\d(#BASISBETRAG=-?\d+\.\d\d)?#$/;

const isListed = (currency: string): boolean =>
  (minorUnits(currency) ?? 0) <= 2 && !UNLISTED_CURRENCIES.includes(currency);
const UNLISTED =
  'cannot be used in an e-invoice, which allows only current currencies with at most two decimals';

const isCountry = (code = ''): boolean => Object.hasOwn(countrySpecs, code) && code !== 'XK';

/** BR-CO-9 */
const isVatNumber = (taxId: string): boolean =>
  isCountry(taxId.slice(0, 2)) || VAT_PREFIXES.includes(taxId.slice(0, 2));
const VAT_ADVICE = 'must be a VAT number that begins with its country, such as DE123456789';

function checkCountry(country: string | undefined, role: string, demand: Demand, needed: string): void {
  demand(
    isCountry(country),
    [role, 'country'],
    country ? 'must be an ISO 3166 code such as DE or FR' : `${needed}; give its code, such as DE`,
  );
}

function checkParties(invoice: Invoice, demand: Demand, needed: string): void {
  for (const role of ROLES) {
    const { name, country, taxId, registration, endpoint } = invoice[role];
    demand(name, [role, 'name'], needed);
    checkCountry(country, role, demand, needed);
    const other = role === 'seller' ? ', or be given as taxNumber if it is a national one' : '';
    demand(!taxId || isVatNumber(taxId), [role, 'taxId'], VAT_ADVICE + other);
    for (const [field, given] of Object.entries({ registration, endpoint }))
      demand(!given || given.id, [role, field, 'id'], 'must not be blank');
  }
}

/** BR-S-2, BR-AE-2, BR-IC-2, BR-IC-11, BR-G-2 and their like. */
function checkCategories(invoice: Invoice, demand: Demand, needed: string): void {
  const { seller, customer } = invoice;
  const categories = listCategories(invoice);
  const crossesBorder = (['K', 'G'] as const).find((category) => categories.has(category));
  if (categories.has('O'))
    demand(
      seller.taxNumber ?? seller.registration,
      ['seller', 'taxNumber'],
      `${needed} with ${CATEGORY_NAMES.O}, unless there is a registration`,
    );
  else if (crossesBorder)
    demand(seller.taxId, ['seller', 'taxId'], `${needed} with ${CATEGORY_NAMES[crossesBorder]}`);
  else
    demand(
      seller.taxId ?? seller.taxNumber,
      ['seller', 'taxId'],
      `${needed}; with no VAT number, give taxNumber`,
    );
  const shiftsTax = (['K', 'AE'] as const).find((category) => categories.has(category));
  if (shiftsTax) demand(customer.taxId, ['customer', 'taxId'], `${needed} with ${CATEGORY_NAMES[shiftsTax]}`);
  if (categories.has('K'))
    demand(
      invoice.deliveryDate ?? invoice.period,
      ['deliveryDate'],
      `${needed} with ${CATEGORY_NAMES.K}, unless there is a period`,
    );
}

/** An invoice that names no means is taken to be paid by transfer. */
const awaitsTransfer = (invoice: Invoice, due: string): boolean =>
  invoice.type !== 'credit-note' && Number(due) > 0 && (findMeans(invoice, due) ?? 'transfer') === 'transfer';

/** EN 16931's own. */
function checkStandard(invoice: Invoice, due: string, demand: Demand, needed: string): void {
  const { currency, precedingInvoice } = invoice;
  demand(invoice.number, ['number'], needed);
  demand(isListed(currency), ['currency'], UNLISTED);
  checkParties(invoice, demand, needed);
  checkCategories(invoice, demand, needed);
  // BR-CO-25
  demand(
    !awaitsTransfer(invoice, due) || invoice.dueDate || invoice.payment,
    ['dueDate'],
    `${needed}, unless "payment" states the terms`,
  );
  demand(!precedingInvoice || precedingInvoice.number, ['precedingInvoice', 'number'], needed);
  for (const [index, item] of invoice.items.entries()) {
    demand(item.description, ['items', index, 'description'], needed);
    demand(
      findUnitCode(item),
      ['items', index, 'unitCode'],
      `${needed} where a unit is in words; give a code such as HUR for hours, or C62 for pieces`,
    );
  }
  for (const [index, { reason }] of invoice.adjustments.entries())
    demand(reason, ['adjustments', index, 'reason'], needed);
  for (const [path, part] of listParts(invoice))
    demand(
      findTax(part, invoice).rate,
      [...path, 'taxRate'],
      `${needed}; give a rate or a taxCategory, here or for the whole invoice`,
    );
}

/** XRechnung's BR-DE rules, which Peppol applies between two German parties. */
function checkGerman(invoice: Invoice, due: string, demand: Demand, needed: string): void {
  demand(invoice.buyerReference, ['buyerReference'], `${needed}; a public body gives it as its Leitweg-ID`);
  demand(invoice.bank || !awaitsTransfer(invoice, due), ['bank', 'iban'], needed);
  for (const field of ['contact', 'phone', 'email'] as const)
    demand(invoice.seller[field], ['seller', field], needed);
  // BR-DE-27 and BR-DE-28
  const { phone = '', email = '' } = invoice.seller;
  demand(/(\d\D*){3}/.test(phone), ['seller', 'phone'], 'must be a telephone number');
  demand(/^[^\s@<>]+@[^\s@<>]+$/.test(email), ['seller', 'email'], 'must be an address alone, with no name');
  for (const role of ROLES) checkTown(invoice[role], role, demand, needed);
  const marked = invoice.payment
    ?.split(/\r?\n/)
    .map((line) => line.trim())
    .filter((line) => line.startsWith('#'));
  demand(
    marked?.every((line) => CASH_DISCOUNT.test(line)) ?? true,
    ['payment'],
    'may begin a line with # only for a cash discount, as in #SKONTO#TAGE=14#PROZENT=2.00#',
  );
}

export function checkFormat(format: Format, invoice: Invoice, due: string, demand: Demand): void {
  const needed = `is needed for ${FORMAT_NAMES[format]}`;
  checkStandard(invoice, due, demand, needed);
  if (format === 'xrechnung') {
    checkGerman(invoice, due, demand, needed);
    demand(
      invoice.customer.endpoint ?? invoice.customer.email,
      ['customer', 'email'],
      `${needed}, unless there is an endpoint`,
    );
  }
  if (format !== 'peppol') return;
  for (const role of ROLES) {
    const { scheme = 'EM' } = invoice[role].endpoint ?? {};
    demand(
      scheme !== 'EM',
      [role, 'endpoint'],
      `${needed}; give the scheme and the id of its Peppol address`,
    );
  }
  if (isWithin(invoice, 'DE')) checkGerman(invoice, due, demand, `${needed} within Germany`);
  else
    demand(
      invoice.buyerReference ?? invoice.orderReference ?? invoice.reference,
      ['buyerReference'],
      `${needed}, unless there is an orderReference`,
    );
}

/** BR-O-11 to BR-O-14. A rate of 0 can mean any of six categories, and each makes another claim in law. */
function checkUntaxed(invoice: Invoice, demand: Demand, needed: string): void {
  const isOutside = listCategories(invoice).has('O');
  for (const [path, part] of listParts(invoice)) {
    demand(
      !isUntaxed(part, invoice),
      part.taxRate ? [...path, 'taxCategory'] : ['taxCategory'],
      `${needed} with a rate of 0; give Z for the zero rate, E for an exemption, AE for reverse charge, K for an intra-community supply, G for an export, or O for what is outside the scope of VAT`,
    );
    demand(
      !isOutside || findTax(part, invoice).category === 'O',
      [...path, 'taxCategory'],
      `must be O, since an e-invoice cannot mix ${CATEGORY_NAMES.O} with other lines; make two invoices`,
    );
  }
  demand(
    !isOutside || !invoice.taxRepresentative,
    ['taxRepresentative'],
    `cannot be named with ${CATEGORY_NAMES.O}`,
  );
}

/** What a format refuses in a new command. */
export function checkFormatDetails(format: Format, invoice: Invoice, due: string, demand: Demand): void {
  const needed = `is needed for ${FORMAT_NAMES[format]}`;
  const { deliverTo, taxRepresentative, taxCurrency, mandate, period } = invoice;
  checkUntaxed(invoice, demand, needed);
  demand(!taxCurrency || isListed(taxCurrency.currency), ['taxCurrency', 'currency'], UNLISTED);
  if (deliverTo) checkCountry(deliverTo.country, 'deliverTo', demand, needed);
  if (taxRepresentative) {
    demand(taxRepresentative.name, ['taxRepresentative', 'name'], needed);
    checkCountry(taxRepresentative.country, 'taxRepresentative', demand, needed);
    demand(isVatNumber(taxRepresentative.taxId ?? ''), ['taxRepresentative', 'taxId'], VAT_ADVICE);
  }
  if (format === 'factur-x') return;
  // PEPPOL-EN16931-R110 and R111, which XRechnung has too
  for (const [index, { period: own }] of invoice.items.entries())
    demand(
      !own || !period || (own.start >= period.start && own.end <= period.end),
      ['items', index, 'period'],
      `must lie within the invoice's period for ${FORMAT_NAMES[format]}`,
    );
  if (format === 'peppol' && !isWithin(invoice, 'DE')) return;
  // BR-DE-10, BR-DE-11, BR-DE-30 and BR-DE-31
  if (deliverTo) checkTown(deliverTo, 'deliverTo', demand, needed);
  if (findMeans(invoice, due) === 'direct-debit')
    for (const field of ['creditorId', 'iban'] as const)
      demand(mandate?.[field], ['mandate', field], `${needed} with a direct debit`);
}
