// The syntax of Factur-X and XRechnung: UN/CEFACT's Cross Industry Invoice, D16B. Its schema fixes the order of elements.
import { DISCOUNT_CODE, type StatedLine, type StatedParty, type Statement } from './statement';
import type { Tax } from './totals';
import { EMPTY, formatXml, schemed, type Tree } from './xml';

const NAMESPACE = 'urn:un:unece:uncefact:data:standard';

const day = (date: string | undefined, prefix = 'udt'): Tree => ({
  [`${prefix}:DateTimeString`]: { '@format': '102', '#text': date?.replaceAll('-', '') },
});
const indicator = (isCharge: boolean): Tree => ({ 'udt:Indicator': String(isCharge) });
const tax = ({ category, rate }: Tax): Tree => ({
  'ram:TypeCode': 'VAT',
  'ram:CategoryCode': category,
  'ram:RateApplicablePercent': rate,
});

const span = (period: Statement['period']): Tree => ({
  'ram:StartDateTime': day(period?.start),
  'ram:EndDateTime': day(period?.end),
});

const address = ({ postcode, lines, city, country }: StatedParty): Tree => ({
  'ram:PostcodeCode': postcode,
  'ram:LineOne': lines[0],
  'ram:LineTwo': lines[1],
  'ram:LineThree': lines[2],
  'ram:CityName': city,
  'ram:CountryID': country,
});

const party = (one: StatedParty): Tree => ({
  // BR-CO-26: a seller with no VAT number needs some other identifier.
  'ram:ID': !one.taxId && !one.registration && one.taxNumber,
  'ram:GlobalID': schemed(one.establishment),
  'ram:Name': one.name,
  'ram:SpecifiedLegalOrganization': { 'ram:ID': schemed(one.registration) },
  'ram:DefinedTradeContact': {
    'ram:PersonName': one.contact,
    'ram:TelephoneUniversalCommunication': { 'ram:CompleteNumber': one.phone },
    'ram:EmailURIUniversalCommunication': { 'ram:URIID': one.email },
  },
  'ram:PostalTradeAddress': address(one),
  'ram:URIUniversalCommunication': { 'ram:URIID': schemed(one.endpoint) },
  'ram:SpecifiedTaxRegistration': [
    { 'ram:ID': schemed({ scheme: 'VA', id: one.taxId }) },
    { 'ram:ID': schemed({ scheme: 'FC', id: one.taxNumber }) },
  ],
});

const line = ({ discount, ...one }: StatedLine, index: number): Tree => ({
  'ram:AssociatedDocumentLineDocument': { 'ram:LineID': String(index + 1) },
  'ram:SpecifiedTradeProduct': { 'ram:SellerAssignedID': one.articleNumber, 'ram:Name': one.name },
  'ram:SpecifiedLineTradeAgreement': {
    'ram:NetPriceProductTradePrice': {
      'ram:ChargeAmount': one.price,
      'ram:BasisQuantity': { '@unitCode': one.unitCode, '#text': one.priceQuantity },
    },
  },
  'ram:SpecifiedLineTradeDelivery': {
    'ram:BilledQuantity': { '@unitCode': one.unitCode, '#text': one.quantity },
  },
  'ram:SpecifiedLineTradeSettlement': {
    'ram:ApplicableTradeTax': tax(one),
    'ram:BillingSpecifiedPeriod': span(one.period),
    'ram:SpecifiedTradeAllowanceCharge': discount && {
      'ram:ChargeIndicator': indicator(false),
      'ram:CalculationPercent': discount.percent,
      'ram:BasisAmount': discount.base,
      'ram:ActualAmount': discount.amount,
      'ram:ReasonCode': DISCOUNT_CODE,
    },
    'ram:SpecifiedTradeSettlementLineMonetarySummation': { 'ram:LineTotalAmount': one.net },
  },
});

function delivery({ deliverTo, deliveryDate }: Statement): Tree {
  if (!deliverTo && !deliveryDate) return EMPTY;
  return {
    'ram:ShipToTradeParty': deliverTo && {
      'ram:Name': deliverTo.name,
      'ram:PostalTradeAddress': address(deliverTo),
    },
    'ram:ActualDeliverySupplyChainEvent': { 'ram:OccurrenceDateTime': day(deliveryDate) },
  };
}

const settlement = ({ bank, mandate, taxCurrency, totals, ...invoice }: Statement): Tree => ({
  'ram:CreditorReferenceID': mandate?.creditorId,
  'ram:PaymentReference': invoice.remittance,
  'ram:TaxCurrencyCode': taxCurrency?.currency,
  'ram:InvoiceCurrencyCode': invoice.currency,
  'ram:SpecifiedTradeSettlementPaymentMeans': {
    'ram:TypeCode': invoice.meansCode,
    'ram:ApplicableTradeSettlementFinancialCard': { 'ram:ID': invoice.card },
    'ram:PayerPartyDebtorFinancialAccount': { 'ram:IBANID': mandate?.iban },
    'ram:PayeePartyCreditorFinancialAccount': { 'ram:IBANID': bank?.iban, 'ram:AccountName': bank?.holder },
    'ram:PayeeSpecifiedCreditorFinancialInstitution': { 'ram:BICID': bank?.bic },
  },
  'ram:ApplicableTradeTax': invoice.taxes.map((each) => ({
    'ram:CalculatedAmount': each.amount,
    'ram:TypeCode': 'VAT',
    'ram:ExemptionReason': each.reason,
    'ram:BasisAmount': each.base,
    'ram:CategoryCode': each.category,
    'ram:ExemptionReasonCode': each.reasonCode,
    'ram:RateApplicablePercent': each.rate,
  })),
  'ram:BillingSpecifiedPeriod': span(invoice.period),
  'ram:SpecifiedTradeAllowanceCharge': invoice.adjustments.map((each) => ({
    'ram:ChargeIndicator': indicator(each.isCharge),
    'ram:ActualAmount': each.amount,
    'ram:Reason': each.reason,
    'ram:CategoryTradeTax': tax(each),
  })),
  'ram:SpecifiedTradePaymentTerms': {
    'ram:Description': invoice.terms,
    'ram:DueDateDateTime': day(invoice.dueDate),
    'ram:DirectDebitMandateID': mandate?.id,
  },
  'ram:SpecifiedTradeSettlementHeaderMonetarySummation': {
    'ram:LineTotalAmount': totals.lineSum,
    'ram:ChargeTotalAmount': totals.charges,
    'ram:AllowanceTotalAmount': totals.allowances,
    'ram:TaxBasisTotalAmount': totals.net,
    'ram:TaxTotalAmount': [
      { '@currencyID': invoice.currency, '#text': totals.tax },
      { '@currencyID': taxCurrency?.currency, '#text': totals.convertedTax },
    ],
    'ram:RoundingAmount': totals.rounding,
    'ram:GrandTotalAmount': totals.total,
    'ram:TotalPrepaidAmount': totals.prepaid,
    'ram:DuePayableAmount': totals.due,
  },
  'ram:InvoiceReferencedDocument': {
    'ram:IssuerAssignedID': invoice.precedingInvoice?.number,
    'ram:FormattedIssueDateTime': day(invoice.precedingInvoice?.date, 'qdt'),
  },
});

export const formatCii = (invoice: Statement): string =>
  formatXml({
    'rsm:CrossIndustryInvoice': {
      '@xmlns:rsm': `${NAMESPACE}:CrossIndustryInvoice:100`,
      '@xmlns:ram': `${NAMESPACE}:ReusableAggregateBusinessInformationEntity:100`,
      '@xmlns:qdt': `${NAMESPACE}:QualifiedDataType:100`,
      '@xmlns:udt': `${NAMESPACE}:UnqualifiedDataType:100`,
      'rsm:ExchangedDocumentContext': {
        'ram:BusinessProcessSpecifiedDocumentContextParameter': { 'ram:ID': invoice.process },
        'ram:GuidelineSpecifiedDocumentContextParameter': { 'ram:ID': invoice.specification },
      },
      'rsm:ExchangedDocument': {
        'ram:ID': invoice.number,
        'ram:TypeCode': invoice.typeCode,
        'ram:IssueDateTime': day(invoice.date),
        'ram:IncludedNote': invoice.notes.map(({ code, text }) => ({
          'ram:Content': text,
          'ram:SubjectCode': code,
        })),
      },
      'rsm:SupplyChainTradeTransaction': {
        'ram:IncludedSupplyChainTradeLineItem': invoice.lines.map(line),
        'ram:ApplicableHeaderTradeAgreement': {
          'ram:BuyerReference': invoice.buyerReference,
          'ram:SellerTradeParty': party(invoice.seller),
          'ram:BuyerTradeParty': party(invoice.customer),
          'ram:SellerTaxRepresentativeTradeParty':
            invoice.taxRepresentative && party(invoice.taxRepresentative),
          'ram:BuyerOrderReferencedDocument': { 'ram:IssuerAssignedID': invoice.orderReference },
        },
        'ram:ApplicableHeaderTradeDelivery': delivery(invoice),
        'ram:ApplicableHeaderTradeSettlement': settlement(invoice),
      },
    },
  });
