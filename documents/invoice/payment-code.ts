// The QR code that fills in a SEPA transfer in a banking app, as EPC069-12 has it.
import { isQRIBAN, isSEPACountry } from 'ibantools';
import qrcode from 'qrcode-generator';
import type { Invoice } from './model';
import { findMeans } from './payment';
import { readPaymentReference } from './payment-reference';

const MAX_AMOUNT = 999_999_999.99;
const [MAX_NAME_CHARACTERS, MAX_TEXT_CHARACTERS] = [70, 140];
const MAX_BYTES = 331;
/** The white border that a reader needs, in modules. */
const QUIET_ZONE = 4;

/** Where either bank is outside the European Economic Area, the code must have the BIC. */
const EEA = 'AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IS IT LI LT LU LV MT NL NO PL PT RO SE SI SK'.split(
  ' ',
);

const needsBic = (country = ''): boolean => isSEPACountry(country) && !EEA.includes(country);

export const isSepaTransfer = ({ bank, currency }: Invoice): boolean =>
  bank !== undefined && currency === 'EUR' && isSEPACountry(bank.iban.slice(0, 2)) && !isQRIBAN(bank.iban);

const field = (text: string | undefined, limit: number): string =>
  [...(text ?? '').replace(/\s+/g, ' ')].slice(0, limit).join('');

/** As SVG. Nothing unless a transfer of euros is due, and a bank would take the code. */
export function drawPaymentCode(invoice: Invoice, due: string): string | undefined {
  const { bank, seller, customer, number } = invoice;
  const isPayable =
    findMeans(invoice, due) === 'transfer' && isSepaTransfer(invoice) && Number(due) <= MAX_AMOUNT;
  if (!bank || !isPayable) return undefined;
  if (!bank.bic && [bank.iban.slice(0, 2), customer.country].some(needsBic)) return undefined;
  const payee = [bank.bic ?? '', field(bank.holder ?? seller.name, MAX_NAME_CHARACTERS), bank.iban];
  const reference = readPaymentReference(invoice);
  // A code has a structured reference or a text, and never both.
  const remittance = reference ? [reference.compact] : ['', field(number, MAX_TEXT_CHARACTERS)];
  const bytes = Buffer.from(['BCD', '002', '1', 'SCT', ...payee, `EUR${due}`, '', ...remittance].join('\n'));
  if (bytes.length > MAX_BYTES) return undefined;
  const code = qrcode(0, 'M');
  // The library takes each character for one byte.
  code.addData(bytes.toString('latin1'));
  code.make();
  return code.createSvgTag({ cellSize: 1, margin: QUIET_ZONE, scalable: true });
}
