// The standard cases of KoSIT's XRechnung test suite, read from their UBL files into the built-in invoice's fields.
// No total is copied: only quantities, prices, rates and amounts that the invoice itself would be given.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Big from 'big.js';
import sax from 'sax';

interface Element {
  name: string;
  attributes: Record<string, unknown>;
  text: string;
  children: Element[];
}

/** The root element, with no prefixes in the names. */
function parse(xml: string): Element {
  const open: Element[] = [{ name: '', attributes: {}, text: '', children: [] }];
  const parser = sax.parser(true);
  parser.onopentag = ({ name, attributes }) => {
    const element = { name: name.replace(/.*:/, ''), attributes, text: '', children: [] };
    open.at(-1)!.children.push(element);
    open.push(element);
  };
  parser.ontext = (content) => {
    open.at(-1)!.text += content;
  };
  parser.onclosetag = () => open.pop();
  parser.write(xml).close();
  return open[0].children[0];
}

const all = (node: Element | undefined, path: string): Element[] =>
  path
    .split('/')
    .reduce(
      (nodes, name) => nodes.flatMap(({ children }) => children.filter((each) => each.name === name)),
      node ? [node] : [],
    );
const one = (node, path): Element => all(node, path)[0];
const text = (node, path): string | undefined => one(node, path)?.text.trim() || undefined;
const plain = (decimal = '0') => new Big(decimal).toFixed();

/** A code that has no name here is passed on as it is, and refused. */
const TYPES = { 380: 'invoice', 381: 'credit-note', 384: 'corrected-invoice' };
const MEANS = { 30: 'transfer', 42: 'transfer', 58: 'transfer', 48: 'card', 59: 'direct-debit' };

const place = (node) => ({
  address: ['StreetName', 'AdditionalStreetName', 'AddressLine/Line'].flatMap(
    (path) => text(node, path) ?? [],
  ),
  postcode: text(node, 'PostalZone'),
  city: text(node, 'CityName'),
  country: text(node, 'Country/IdentificationCode'),
});
const taxNumber = (node, isVat) =>
  text(
    all(node, 'PartyTaxScheme').find((each) => (text(each, 'TaxScheme/ID') === 'VAT') === isVat),
    'CompanyID',
  );

function party(node) {
  const registered = text(node, 'PartyLegalEntity/CompanyID');
  return {
    name: text(node, 'PartyLegalEntity/RegistrationName'),
    ...place(one(node, 'PostalAddress')),
    taxId: taxNumber(node, true),
    registration: registered && { id: registered },
    endpoint: { scheme: one(node, 'EndpointID').attributes.schemeID, id: text(node, 'EndpointID') },
    contact: text(node, 'Contact/Name'),
    phone: text(node, 'Contact/Telephone'),
    email: text(node, 'Contact/ElectronicMail'),
  };
}

const period = (node) =>
  text(node, 'InvoicePeriod/StartDate') &&
  text(node, 'InvoicePeriod/EndDate') && {
    start: text(node, 'InvoicePeriod/StartDate'),
    end: text(node, 'InvoicePeriod/EndDate'),
  };
const tax = (node) => ({ taxCategory: text(node, 'ID'), taxRate: text(node, 'Percent') });
const signed = (node) =>
  new Big(text(node, 'Amount')!).times(text(node, 'ChargeIndicator') === 'true' ? 1 : -1);

function item(node) {
  const quantity = plain(text(node, 'InvoicedQuantity'));
  let [price, per] = [
    new Big(text(node, 'Price/PriceAmount')!),
    new Big(text(node, 'Price/BaseQuantity') ?? 1),
  ];
  // A price of more than six decimals is the same as one for a thousand units.
  if (!price.round(6).eq(price)) [price, per] = [price.times(1000), per.times(1000)];
  const change = all(node, 'AllowanceCharge').reduce((sum, each) => sum.plus(signed(each)), new Big(0));
  const stated = new Big(text(node, 'LineExtensionAmount')!).minus(change);
  return {
    description: text(node, 'Item/Name'),
    articleNumber: text(node, 'Item/SellersItemIdentification/ID'),
    period: period(node),
    quantity,
    unitCode: one(node, 'InvoicedQuantity').attributes.unitCode,
    unitPrice: price.toFixed(),
    priceQuantity: per.eq(1) ? undefined : per.toFixed(),
    // Only where the case rounds its line another way, which the invoice allows within two cents.
    roundedAmount: price.times(quantity).div(per).round(2).eq(stated) ? undefined : stated.toFixed(),
    allowance: change.eq(0) ? undefined : change.neg().toFixed(),
    ...tax(one(node, 'Item/ClassifiedTaxCategory')),
  };
}

function invoice(root) {
  const [seller, customer] = ['Supplier', 'Customer'].map((role) =>
    one(root, `Accounting${role}Party/Party`),
  );
  const means = one(root, 'PaymentMeans');
  const [type, meansCode] = [text(root, 'InvoiceTypeCode')!, text(means, 'PaymentMeansCode')!];
  const [representative, delivery] = [one(root, 'TaxRepresentativeParty'), one(root, 'Delivery')];
  const destination = one(delivery, 'DeliveryLocation/Address');
  const iban = text(means, 'PayeeFinancialAccount/ID');
  const preceding = text(root, 'BillingReference/InvoiceDocumentReference/ID');
  const creditor = all(seller, 'PartyIdentification/ID').find((id) => id.attributes.schemeID === 'SEPA');
  return {
    type: TYPES[type] ?? type,
    number: text(root, 'ID'),
    date: text(root, 'IssueDate'),
    dueDate: text(root, 'DueDate'),
    period: period(root),
    deliveryDate: text(delivery, 'ActualDeliveryDate'),
    currency: text(root, 'DocumentCurrencyCode'),
    locale: 'de',
    buyerReference: text(root, 'BuyerReference'),
    orderReference: text(root, 'OrderReference/ID'),
    precedingInvoice: preceding && { number: preceding },
    seller: { ...party(seller), taxNumber: taxNumber(seller, false) },
    customer: party(customer),
    deliverTo: destination && {
      name: text(delivery, 'DeliveryParty/PartyName/Name'),
      ...place(destination),
    },
    taxRepresentative: representative && {
      name: text(representative, 'PartyName/Name'),
      taxId: taxNumber(representative, true),
      ...place(one(representative, 'PostalAddress')),
    },
    paymentMeans: MEANS[meansCode] ?? meansCode,
    bank: iban && { iban, holder: text(means, 'PayeeFinancialAccount/Name') },
    mandate: one(means, 'PaymentMandate') && {
      id: text(means, 'PaymentMandate/ID'),
      iban: text(means, 'PaymentMandate/PayerFinancialAccount/ID'),
      creditorId: creditor?.text,
    },
    cardLastDigits: text(means, 'CardAccount/PrimaryAccountNumberID')?.slice(-4),
    payment: text(root, 'PaymentTerms/Note'),
    items: all(root, 'InvoiceLine').map(item),
    adjustments: all(root, 'AllowanceCharge').map((each) => ({
      reason: text(each, 'AllowanceChargeReason') ?? text(each, 'AllowanceChargeReasonCode'),
      amount: signed(each).toFixed(),
      ...tax(one(each, 'TaxCategory')),
    })),
    exemptionReason: text(root, 'TaxTotal/TaxSubtotal/TaxCategory/TaxExemptionReason'),
    exemptionCode: all(root, 'TaxTotal/TaxSubtotal/TaxCategory')
      .filter((each) => text(each, 'ID') === 'E')
      .map((each) => text(each, 'TaxExemptionReasonCode'))[0],
    prepaid: text(root, 'LegalMonetaryTotal/PrepaidAmount'),
    roundingAmount: text(root, 'LegalMonetaryTotal/PayableRoundingAmount'),
  };
}

/** The sum of the lines, the net, the tax, the total and what is due, of a file in CII. */
export function totalsIn(xml: string): string[] {
  const [sums] = all(
    parse(xml),
    'SupplyChainTradeTransaction/ApplicableHeaderTradeSettlement/SpecifiedTradeSettlementHeaderMonetarySummation',
  );
  return ['LineTotal', 'TaxBasisTotal', 'TaxTotal', 'GrandTotal', 'DuePayable'].map((name) =>
    plain(text(sums, `${name}Amount`)),
  );
}

export function readStandardCases(checkout: string) {
  const folder = join(checkout, 'src/test/business-cases/standard');
  return readdirSync(folder)
    .filter((file) => file.endsWith('_ubl.xml'))
    .map((file) => {
      const root = parse(readFileSync(join(folder, file), 'utf8'));
      const sum = (name) => text(root, `LegalMonetaryTotal/${name}Amount`);
      const taxTotal = all(root, 'TaxTotal').find((each) => one(each, 'TaxSubtotal'));
      const published = [
        sum('LineExtension'),
        sum('TaxExclusive'),
        text(taxTotal, 'TaxAmount'),
        sum('TaxInclusive'),
        sum('Payable'),
      ];
      return {
        name: file.split('-')[0],
        data: JSON.parse(JSON.stringify(invoice(root))),
        published: published.map((each) => plain(each)),
      };
    });
}
