import Decimal from 'decimal.js';
import type { LocaleFormats } from '../documents/locales';
import { CellProblem, plainFigures } from './cell';

/** Groups of three, or India's groups of two before the last. */
const GROUPED = /^[1-9]\d{0,2}(?:([., '])\d{3})(?:\1\d{3})*$|^[1-9]\d?(,)(?:\d\d,)+\d{3}$/;
/** A thousand and more in half the world, and a little over one in the rest. */
const EITHER_WAY = /^[1-9]\d{0,2}\.\d{3}$/;
/** How a spreadsheet writes a number that it has cut short. */
export const SPREADSHEET_EXPONENT = /^-?\d(?:[.,](\d+))?E\+(\d{2,3})$/;

export const ROUNDED =
  "is a spreadsheet's rounded form of a longer number, and digits are lost; format the column as text or as a plain number, and enter or export it again";

/** Accounts write a negative amount as (5) or 5- too. */
function signOf(text: string): [sign: string, figures: string] {
  const negative = /^- ?(.+)$|^\((.+)\)$|^(.+)-$/.exec(text);
  return negative ? ['-', negative[1] ?? negative[2] ?? negative[3] ?? ''] : ['', text.replace(/^\+/, '')];
}

/**
 * With no locale, only a decimal point is read, and only where it cannot be a thousands separator.
 * A number with a spreadsheet's exponent must still show its digits down to `places`.
 */
export function readDecimal(text: string, places: number, locale?: LocaleFormats): Decimal | CellProblem {
  const [sign, figures] = signOf(plainFigures(text));
  const [, shown = '', power] = SPREADSHEET_EXPONENT.exec(figures) ?? [];
  if (power && shown.length - Number(power) < places) return new CellProblem(ROUNDED);
  const [, digits = '', exponent = ''] = /^([\d.,' ]*\d[.,]?)(e[+-]?\d{1,2})?$/i.exec(figures) ?? [];
  if (!digits)
    return new CellProblem('is not a number; leave only its digits, with no currency sign, unit or words');

  const point = locale ? plainFigures(locale.number.point) : '.';
  const [whole = '', fraction = '', ...more] = digits.split(point);
  const grouped = GROUPED.exec(whole);
  const group = grouped?.[1] ?? grouped?.[2];
  const isKnownGroup =
    group === ' ' || group === "'" || (locale && group === plainFigures(locale.number.group));
  const fits = !more.length && /^\d*$/.test(fraction) && (/^\d*$/.test(whole) || isKnownGroup);
  if (fits && (locale || exponent || !EITHER_WAY.test(digits))) {
    return new Decimal(`${sign}${whole.replace(/\D/g, '') || 0}.${fraction || 0}${exponent}`);
  }
  return new CellProblem(
    locale
      ? `is not a number as --locale writes them, such as 1${plainFigures(locale.number.group)}234${point}50; correct the cell or the locale`
      : 'depends on which mark is the decimal one; pass --locale, such as de for 1.234,50 or en for 1,234.50',
  );
}
