// How an invoice is paid, as EN 16931 states it. The XML names only the account, card or mandate of its one means.
import { isFrench } from './france';
import { type Format, type Invoice, isWithin, type Labels } from './model';
import { findMeans, findTerms, type PaymentWords } from './payment';
import { isSepaTransfer } from './payment-code';
import { readPaymentReference } from './payment-reference';

/** Of UNTDID 4461. */
const CODES = {
  undefined: '1',
  cash: '10',
  transfer: '30',
  danishTransfer: '31',
  card: '48',
  debit: '49',
  sepaTransfer: '58',
  sepaDebit: '59',
};
/** The German rules want a card's number, which may be masked. */
const MASKED_CARD = '****';

export interface StatedPayment extends Pick<Invoice, 'bank' | 'mandate' | 'dueDate'> {
  meansCode?: string;
  remittance?: string;
  card?: string;
  terms?: string;
}

function findMeansCode(invoice: Invoice, format: Format, due: string): string | undefined {
  const means = findMeans(invoice, due);
  const isPeppolWithin = (country: string): boolean => format === 'peppol' && isWithin(invoice, country);
  if (means === 'transfer' && invoice.bank) {
    if (isSepaTransfer(invoice)) return CODES.sepaTransfer;
    // DK-R-005
    return isPeppolWithin('DK') ? CODES.danishTransfer : CODES.transfer;
  }
  if (means === 'direct-debit') return invoice.currency === 'EUR' ? CODES.sepaDebit : CODES.debit;
  if (means === 'card') return CODES.card;
  // NL-R-008 allows neither of the codes below, where the German rules want one even if nothing is to be paid.
  if (isPeppolWithin('NL')) return undefined;
  if (means === 'cash') return CODES.cash;
  return format !== 'factur-x' || invoice.dueDate ? CODES.undefined : undefined;
}

export function statePayment(
  invoice: Invoice,
  format: Format,
  due: string,
  words: PaymentWords,
  labels: Labels,
): StatedPayment {
  const { bank, dueDate, date, type } = invoice;
  const payment = findTerms(invoice);
  const means = findMeans(invoice, due);
  const meansCode = findMeansCode(invoice, format, due);
  // UBL keeps a credit note's due date in the means, and BR-FR-CO-07 takes none before the date of an unpaid invoice.
  const isDueDateInWords =
    dueDate &&
    ((format === 'peppol' && type === 'credit-note' && !meansCode) ||
      (isFrench(invoice, format) && means !== 'paid' && dueDate < date));
  // Only German software reads a cash discount's code, and BR-DE-18 wants the end of its line.
  const readsCode = format === 'xrechnung' || invoice.customer.country === 'DE';
  const ownTerms = readsCode && /^\s*#SKONTO/m.test(payment ?? '') ? `${payment}\n` : words.terms;
  const reference = readPaymentReference(invoice)?.compact;
  return {
    meansCode,
    bank: means === 'transfer' ? bank : undefined,
    remittance: means === 'transfer' && meansCode ? (reference ?? (bank && invoice.number)) : undefined,
    mandate: means === 'direct-debit' ? invoice.mandate : undefined,
    card: means === 'card' ? (invoice.cardLastDigits ?? MASKED_CARD) : undefined,
    dueDate: isDueDateInWords ? undefined : dueDate,
    terms: [words.instruction, isDueDateInWords && `${labels.dueDate ?? 'Due date'}: ${dueDate}`, ownTerms]
      .filter(Boolean)
      .join('\n'),
  };
}
