// Amounts that carry their currency, such as $1,080.50 or 12,00 EUR.
import { currencySymbols } from '../../../documents/locales';
import { plainFigures } from './cell';

/** Words, figures, words. A point that follows a letter belongs to it, as in Rs.50. */
const AMOUNT = /^(\D*?)((?:(?<!\p{L})[.,])?\d(?:[\d.,' ]*\d)?[.,]?)(\D*)$/u;
const ARITHMETIC = /[-–—+()]/g;
/** No amount is longer, and the pattern above is slow on a text that is. */
const MAX_CHARACTERS = 60;

/** The number without the words on either side of it, and those words. */
export function splitSigns(text: string): { amount: string; signs: string[] } {
  const [, before = '', figures, after = ''] =
    (text.length <= MAX_CHARACTERS && AMOUNT.exec(plainFigures(text))) || [];
  const signs = [before, after].map((side) => side.replace(ARITHMETIC, '').trim()).filter(Boolean);
  const arithmetic = (side: string): string => side.match(ARITHMETIC)?.join('') ?? '';
  return signs.length
    ? { amount: arithmetic(before) + figures + arithmetic(after), signs }
    : { amount: text, signs };
}

const comparable = (sign: string): string => plainFigures(sign).replace(/[\s.]/g, '');
const known = new Map<string, Set<string>>();

/** Its code, or its symbol anywhere in the world: `$` is a sign of CAD, and `US$` is not. */
export function isSignOf(currency: string, sign: string): boolean {
  const symbols = known.get(currency) ?? new Set(currencySymbols(currency).map(comparable));
  known.set(currency, symbols);
  return sign.toUpperCase() === currency || symbols.has(comparable(sign));
}
