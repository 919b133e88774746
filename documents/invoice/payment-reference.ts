// Structured references, by which a bank matches a transfer to its invoice.
import { isQRIBAN } from 'ibantools';
import { fitsDutchMod11, fitsLuhn, fitsMod11, fitsMod97, fitsSwissMod10, fitsWeights } from './check-digits';
import type { Invoice } from './model';

interface Kind {
  name: string;
  pattern: RegExp;
  fits(compact: string): boolean;
  print?(compact: string): string;
}

const CREDITOR_REFERENCE: Kind = {
  name: 'an ISO 11649 reference such as RF18 5390 0754 7034',
  pattern: /^RF\d\d[A-Z\d]{1,21}$/,
  fits: fitsMod97,
  print: (compact) => compact.replace(/.{4}(?!$)/g, '$& '),
};
const QR_REFERENCE: Kind = {
  name: 'a QR reference of 27 digits, since the account is a QR-IBAN',
  pattern: /^\d{27}$/,
  fits: fitsSwissMod10,
  print: (compact) => compact.replace(/\d(?=(\d{5})+$)/g, '$& '),
};
const BELGIAN: Kind = {
  name: 'a Belgian one such as +++090/9337/55493+++',
  pattern: /^\d{12}$/,
  fits: (digits) => (Number(digits.slice(0, 10)) % 97 || 97) === Number(digits.slice(10)),
  print: (digits) => digits.replace(/(...)(....)(.....)/, '+++$1/$2/$3+++'),
};
const fitsFinnish = (digits: string): boolean => fitsWeights(digits, [7, 3, 1], 10);

/** Digits alone mean something only in the country of the account. */
const NATIONAL: Record<string, Kind> = {
  BE: BELGIAN,
  EE: { name: 'an Estonian reference number', pattern: /^\d{2,20}$/, fits: fitsFinnish },
  FI: { name: 'a Finnish reference number', pattern: /^\d{4,20}$/, fits: fitsFinnish },
  NL: { name: 'a Dutch one of 16 digits', pattern: /^\d{16}$/, fits: fitsDutchMod11 },
  NO: {
    name: 'a Norwegian KID',
    pattern: /^\d{2,25}$/,
    fits: (digits) => fitsLuhn(digits) || fitsMod11(digits),
  },
  SE: { name: 'a Swedish OCR number', pattern: /^\d{2,25}$/, fits: fitsLuhn },
};

export interface PaymentReference {
  /** For programs. */
  compact: string;
  printed: string;
}

function listKinds({ bank, seller, paymentReference = '' }: Invoice): Kind[] {
  if (bank && isQRIBAN(bank.iban)) return [QR_REFERENCE];
  // Its marks name a Belgian reference, also where the account is abroad.
  const country = /^[+*]{3}/.test(paymentReference) ? 'BE' : (bank?.iban.slice(0, 2) ?? seller.country);
  return [CREDITOR_REFERENCE, NATIONAL[country ?? ''] ?? []].flat();
}

/** Nothing unless its check digits are right, and the account can take it. */
export function readPaymentReference(invoice: Invoice): PaymentReference | undefined {
  const compact = invoice.paymentReference?.replace(/[\s+*/]/g, '').toUpperCase() ?? '';
  const kind = listKinds(invoice).find(({ pattern, fits }) => pattern.test(compact) && fits(compact));
  return kind && { compact, printed: kind.print?.(compact) ?? compact };
}

export const describeReferenceKinds = (invoice: Invoice): string =>
  listKinds(invoice)
    .map(({ name }) => name)
    .join(', or ');
