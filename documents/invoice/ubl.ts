// The syntax of Peppol: OASIS UBL 2.1. Its schemas fix the order of elements, and a credit note has names of its own.
import {
  DISCOUNT_CODE,
  type StatedLine,
  type StatedParty,
  type StatedTax,
  type Statement,
} from './statement';
import { formatXml, schemed, type Tree } from './xml';

const NAMESPACE = 'urn:oasis:names:specification:ubl:schema:xsd';

type Money = (amount: string | undefined) => Tree;

const tax = ({ category, rate, reason, reasonCode }: StatedTax): Tree => ({
  'cbc:ID': category,
  'cbc:Percent': rate,
  'cbc:TaxExemptionReasonCode': reasonCode,
  'cbc:TaxExemptionReason': reason,
  'cac:TaxScheme': { 'cbc:ID': 'VAT' },
});

const address = ({ lines, city, postcode, country }: StatedParty): Tree => ({
  'cbc:StreetName': lines[0],
  'cbc:AdditionalStreetName': lines[1],
  'cbc:CityName': city,
  'cbc:PostalZone': postcode,
  'cac:AddressLine': { 'cbc:Line': lines[2] },
  'cac:Country': { 'cbc:IdentificationCode': country },
});

const span = (period: Statement['period']): Tree => ({
  'cbc:StartDate': period?.start,
  'cbc:EndDate': period?.end,
});

const taxSchemes = ({ taxId, taxNumber }: StatedParty): Tree[] =>
  Object.entries({ VAT: taxId, FC: taxNumber }).flatMap(([scheme, id]) =>
    id ? { 'cbc:CompanyID': id, 'cac:TaxScheme': { 'cbc:ID': scheme } } : [],
  );

const party = (one: StatedParty, creditorId?: string): Tree => ({
  'cac:Party': {
    'cbc:EndpointID': schemed(one.endpoint),
    // BR-CO-26: a seller with no VAT number needs some other identifier.
    'cac:PartyIdentification': [
      { 'cbc:ID': !one.taxId && !one.registration && one.taxNumber },
      { 'cbc:ID': schemed({ scheme: 'SEPA', id: creditorId }) },
    ],
    'cac:PostalAddress': address(one),
    'cac:PartyTaxScheme': taxSchemes(one),
    'cac:PartyLegalEntity': { 'cbc:RegistrationName': one.name, 'cbc:CompanyID': schemed(one.registration) },
    'cac:Contact': { 'cbc:Name': one.contact, 'cbc:Telephone': one.phone, 'cbc:ElectronicMail': one.email },
  },
});

const line = ({ discount, ...one }: StatedLine, index: number, money: Money, quantityName: string): Tree => ({
  'cbc:ID': String(index + 1),
  [quantityName]: { '@unitCode': one.unitCode, '#text': one.quantity },
  'cbc:LineExtensionAmount': money(one.net),
  'cac:InvoicePeriod': span(one.period),
  'cac:AllowanceCharge': discount && {
    'cbc:ChargeIndicator': 'false',
    'cbc:AllowanceChargeReasonCode': DISCOUNT_CODE,
    'cbc:MultiplierFactorNumeric': discount.percent,
    'cbc:Amount': money(discount.amount),
    'cbc:BaseAmount': money(discount.base),
  },
  'cac:Item': {
    'cbc:Name': one.name,
    'cac:SellersItemIdentification': { 'cbc:ID': one.articleNumber },
    'cac:ClassifiedTaxCategory': tax(one),
  },
  'cac:Price': {
    'cbc:PriceAmount': money(one.price),
    'cbc:BaseQuantity': { '@unitCode': one.unitCode, '#text': one.priceQuantity },
  },
});

export function formatUbl(invoice: Statement): string {
  const { bank, mandate, taxCurrency, taxRepresentative, totals, precedingInvoice, deliverTo } = invoice;
  const isCredit = invoice.type === 'credit-note';
  const [root, quantityName] = isCredit
    ? ['CreditNote', 'cbc:CreditedQuantity']
    : ['Invoice', 'cbc:InvoicedQuantity'];
  const money: Money = (amount) => ({ '@currencyID': invoice.currency, '#text': amount });
  return formatXml({
    [root]: {
      '@xmlns': `${NAMESPACE}:${root}-2`,
      '@xmlns:cac': `${NAMESPACE}:CommonAggregateComponents-2`,
      '@xmlns:cbc': `${NAMESPACE}:CommonBasicComponents-2`,
      'cbc:CustomizationID': invoice.specification,
      'cbc:ProfileID': invoice.process,
      'cbc:ID': invoice.number,
      'cbc:IssueDate': invoice.date,
      'cbc:DueDate': !isCredit && invoice.dueDate,
      [`cbc:${root}TypeCode`]: invoice.typeCode,
      'cbc:Note': invoice.notes.map(({ text }) => ({ '#text': text })),
      'cbc:DocumentCurrencyCode': invoice.currency,
      'cbc:TaxCurrencyCode': taxCurrency?.currency,
      'cbc:BuyerReference': invoice.buyerReference,
      'cac:InvoicePeriod': span(invoice.period),
      'cac:OrderReference': { 'cbc:ID': invoice.orderReference },
      'cac:BillingReference': {
        'cac:InvoiceDocumentReference': {
          'cbc:ID': precedingInvoice?.number,
          'cbc:IssueDate': precedingInvoice?.date,
        },
      },
      'cac:AccountingSupplierParty': party(invoice.seller, mandate?.creditorId),
      'cac:AccountingCustomerParty': party(invoice.customer),
      'cac:TaxRepresentativeParty': taxRepresentative && {
        'cac:PartyName': { 'cbc:Name': taxRepresentative.name },
        'cac:PostalAddress': address(taxRepresentative),
        'cac:PartyTaxScheme': taxSchemes(taxRepresentative),
      },
      'cac:Delivery': {
        'cbc:ActualDeliveryDate': invoice.deliveryDate,
        'cac:DeliveryLocation': { 'cac:Address': deliverTo && address(deliverTo) },
        'cac:DeliveryParty': { 'cac:PartyName': { 'cbc:Name': deliverTo?.name } },
      },
      'cac:PaymentMeans': {
        'cbc:PaymentMeansCode': invoice.meansCode,
        'cbc:PaymentDueDate': isCredit && invoice.dueDate,
        'cbc:PaymentID': invoice.remittance,
        // UBL requires a network, which EN 16931 does not have.
        'cac:CardAccount': invoice.card && {
          'cbc:PrimaryAccountNumberID': invoice.card,
          'cbc:NetworkID': 'NA',
        },
        'cac:PayeeFinancialAccount': {
          'cbc:ID': bank?.iban,
          'cbc:Name': bank?.holder,
          'cac:FinancialInstitutionBranch': { 'cbc:ID': bank?.bic },
        },
        'cac:PaymentMandate': {
          'cbc:ID': mandate?.id,
          'cac:PayerFinancialAccount': { 'cbc:ID': mandate?.iban },
        },
      },
      'cac:PaymentTerms': { 'cbc:Note': invoice.terms },
      'cac:AllowanceCharge': invoice.adjustments.map(({ isCharge, reason, amount, ...taxed }) => ({
        'cbc:ChargeIndicator': String(isCharge),
        'cbc:AllowanceChargeReason': reason,
        'cbc:Amount': money(amount),
        'cac:TaxCategory': tax(taxed),
      })),
      'cac:TaxTotal': [
        {
          'cbc:TaxAmount': money(totals.tax),
          'cac:TaxSubtotal': invoice.taxes.map((each) => ({
            'cbc:TaxableAmount': money(each.base),
            'cbc:TaxAmount': money(each.amount),
            'cac:TaxCategory': tax(each),
          })),
        },
        { 'cbc:TaxAmount': { '@currencyID': taxCurrency?.currency, '#text': totals.convertedTax } },
      ],
      'cac:LegalMonetaryTotal': {
        'cbc:LineExtensionAmount': money(totals.lineSum),
        'cbc:TaxExclusiveAmount': money(totals.net),
        'cbc:TaxInclusiveAmount': money(totals.total),
        'cbc:AllowanceTotalAmount': money(totals.allowances),
        'cbc:ChargeTotalAmount': money(totals.charges),
        'cbc:PrepaidAmount': money(totals.prepaid),
        'cbc:PayableRoundingAmount': money(totals.rounding),
        'cbc:PayableAmount': money(totals.due),
      },
      [`cac:${root}Line`]: invoice.lines.map((one, index) => line(one, index, money, quantityName)),
    },
  });
}
