// The QR code that fills in a SEPA transfer in a banking app, as EPC069-12 has it.
import { isSEPACountry } from 'ibantools';
import qrcode from 'qrcode-generator';
import type { Invoice } from './model';

const MAX_AMOUNT = 999_999_999.99;
const [MAX_NAME_CHARACTERS, MAX_TEXT_CHARACTERS] = [70, 140];
const MAX_BYTES = 331;
/** The white border that a reader needs, in modules. */
const QUIET_ZONE = 4;

const field = (text: string | undefined, limit: number): string =>
  [...(text ?? '').replace(/\s+/g, ' ')].slice(0, limit).join('');

/** As SVG. Nothing unless euros are to be paid into a SEPA account. */
export function paymentCodeOf(
  { bank, seller, number, currency, type }: Invoice,
  due: string,
): string | undefined {
  const isPayable = currency === 'EUR' && type === 'invoice' && Number(due) > 0 && Number(due) <= MAX_AMOUNT;
  if (!bank || !isPayable || !isSEPACountry(bank.iban.slice(0, 2))) return undefined;
  const payee = [bank.bic ?? '', field(bank.holder ?? seller.name, MAX_NAME_CHARACTERS), bank.iban];
  const bytes = Buffer.from(
    ['BCD', '002', '1', 'SCT', ...payee, `EUR${due}`, '', '', field(number, MAX_TEXT_CHARACTERS)].join('\n'),
  );
  if (bytes.length > MAX_BYTES) return undefined;
  const code = qrcode(0, 'M');
  // The library takes each character for one byte.
  code.addData(bytes.toString('latin1'));
  code.make();
  return code.createSvgTag({ cellSize: 1, margin: QUIET_ZONE, scalable: true });
}
