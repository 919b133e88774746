// How an invoice is paid. The PDF, the QR code, the mail and the XML all ask here, so that they cannot disagree.
import { formatMoney, formatPercent } from '../formats';
import { type LocaleFormats, localeFormats } from '../locales';
import type { Invoice, Labels } from './model';
import { readPaymentReference } from './payment-reference';

/** XRechnung's code for a cash discount, with any number of decimals, and also where other words share its line. */
const CASH_DISCOUNT =
  /#SKONTO#TAGE=(\d+)#PROZENT=(\d+(?:\.\d+)?)(?:#BASISBETRAG=(-?\d+(?:\.\d+)?))?(?:#(?!BASISBETRAG)|$)/gm;
const INSTRUCTIONS = { 'direct-debit': 'byDirectDebit', card: 'byCard', cash: 'inCash', paid: 'paid' };

/** Nothing if the customer is not told how to pay, as when nothing is due. */
export function findMeans(invoice: Invoice, due: string): Invoice['paymentMeans'] {
  const { paymentMeans, bank, paymentReference, type } = invoice;
  if (paymentMeans === 'paid') return paymentMeans;
  if (type === 'credit-note' || Number(due) < 0) return undefined;
  // These two can also say how it was paid.
  if (paymentMeans === 'card' || paymentMeans === 'cash') return paymentMeans;
  if (!Number(due)) return undefined;
  return paymentMeans ?? (bank || paymentReference ? 'transfer' : undefined);
}

/** The data's `payment`. What is paid is offered no cash discount, which often comes from the defaults. */
export const findTerms = ({ payment, paymentMeans }: Invoice): string | undefined =>
  paymentMeans === 'paid' ? payment?.replace(CASH_DISCOUNT, '').trim() || undefined : payment;

export interface PaymentWords {
  /** A sentence, for any means but a transfer. */
  instruction?: string;
  details: { label: string; value: string }[];
  /** The data's `payment`, with each cash discount as a sentence. */
  terms?: string;
  cashDiscounts: string[];
}

function listDetails(invoice: Invoice, due: string, labels: Labels): (string | undefined)[][] {
  const { bank, mandate, cardLastDigits } = invoice;
  switch (findMeans(invoice, due)) {
    case 'transfer':
      return [
        [labels.accountHolder, bank?.holder],
        ['IBAN', bank?.iban],
        ['BIC', bank?.bic],
        [labels.paymentReference, readPaymentReference(invoice)?.printed],
      ];
    case 'direct-debit':
      return [
        [labels.mandate, mandate?.id],
        [labels.creditorId, mandate?.creditorId],
        [labels.debitedAccount, mandate?.iban && `…${mandate.iban.slice(-4)}`],
      ];
    case 'card':
      return [[labels.card, cardLastDigits && `…${cardLastDigits}`]];
    default:
      return [];
  }
}

export function describePayment(invoice: Invoice, due: string, labels: Labels): PaymentWords {
  const cashDiscounts: string[] = [];
  const terms = findTerms(invoice)?.replace(
    CASH_DISCOUNT,
    (code, days: string, rate: string, base?: string) => {
      const formats = localeFormats(invoice.locale ?? 'en') ?? (localeFormats('en') as LocaleFormats);
      const sentence = (base ? labels.cashDiscountOn : labels.cashDiscount)
        ?.replace('{days}', days)
        .replace('{rate}', formatPercent(rate, formats))
        .replace('{base}', () => formatMoney(base ?? '0', invoice.currency, formats));
      if (sentence) cashDiscounts.push(sentence);
      return sentence ?? code;
    },
  );
  const means = findMeans(invoice, due);
  return {
    instruction: means && means !== 'transfer' ? labels[INSTRUCTIONS[means]] : undefined,
    details: listDetails(invoice, due, labels).flatMap(([label, value]) =>
      label && value ? { label, value } : [],
    ),
    terms,
    cashDiscounts,
  };
}
