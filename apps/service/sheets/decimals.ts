import Decimal from 'decimal.js';
import type { LocaleFormats } from '../../../documents/locales';
import { CellProblem, type Notation, plainFigures, SAY_NOTATION } from './cell';

/** Groups of three, or India's groups of two before the last. */
const GROUPED = /^[1-9]\d{0,2}(?:([., '])\d{3})(?:\1\d{3})*$|^[1-9]\d?,(?:\d\d,)+\d{3}$/;
/** How a spreadsheet writes a number that it has cut short. */
export const SPREADSHEET_EXPONENT = /^-?\d(?:[.,](\d+))?E\+(\d{2,3})$/;
/** In "12,-" the dash stands for no cents, and is no minus. */
export const NO_CENTS = /(?<=\d[.,]) ?[-–—]{1,2}$/;
const POINTS = ['.', ','];

export const ROUNDED =
  "is a spreadsheet's rounded form of a longer number, and digits are lost; format the column as text or as a plain number, and enter or export it again";

interface Figures {
  /** Accounts write a negative amount as (5) or 5- too. */
  isNegative: boolean;
  /** With their marks. Empty if the text is not a number. */
  digits: string;
  exponent: string;
}

function splitFigures(text: string): Figures {
  const plain = plainFigures(text).replace(NO_CENTS, '00');
  const [, ...negative] = /^[-–](.+)$|^\((.+)\)$|^(.+)-$/.exec(plain) ?? [];
  const figures = (negative.find(Boolean) ?? plain.replace(/^\+/, '')).trim();
  const [, digits = '', exponent = ''] = /^([\d.,' ]*\d[.,]?)(e[+-]?\d{1,2})?$/i.exec(figures) ?? [];
  return { isNegative: negative.length > 0, digits, exponent };
}

/** The number, if the figures can be read with that decimal mark. */
function readWith({ isNegative, digits, exponent }: Figures, point: string): Decimal | undefined {
  const [whole = '', fraction = '', ...more] = digits.split(point);
  const fits =
    !more.length && /^\d*$/.test(fraction) && (/^\d*$/.test(whole) || (!exponent && GROUPED.test(whole)));
  return fits && digits
    ? new Decimal(`${isNegative ? '-' : ''}${whole.replace(/\D/g, '') || 0}.${fraction || 0}${exponent}`)
    : undefined;
}

/** The decimal mark, if the text can be read with only one: `1.234,50` can, and `1.234` cannot. */
export function detectPoint(text: string): string | undefined {
  const figures = splitFigures(text);
  const [point, other] = POINTS.filter((each) => readWith(figures, each));
  return other ? undefined : point;
}

function readByLocale(figures: Figures, { number, money }: LocaleFormats): Decimal | CellProblem {
  const [point, group] = [plainFigures(number.point), plainFigures(number.group)];
  const other = point === '.' ? ',' : '.';
  // In French, 1.234 is neither the locale's thousand nor its decimal. In Austria it is a thousand, as money.
  const isForeign =
    ![group, money.group].includes(other) && figures.digits.includes(other) && readWith(figures, other);
  return (
    (!isForeign && readWith(figures, point)) ||
    new CellProblem(
      `is not a number as this file writes them, such as 1${group}234${point}50; correct it, or ${SAY_NOTATION}`,
      'see --locale',
    )
  );
}

/** A number with a spreadsheet's exponent must still show its digits down to `places`. */
export function readDecimal(
  text: string,
  places: number,
  { locale, point }: Notation,
): Decimal | CellProblem {
  const figures = splitFigures(text);
  const [, shown = '', power] = SPREADSHEET_EXPONENT.exec(figures.digits + figures.exponent) ?? [];
  if (power && shown.length - Number(power) < places) return new CellProblem(ROUNDED);
  if (!figures.digits)
    return new CellProblem('is not a number; leave only its digits, with no unit or words');
  if (locale) return readByLocale(figures, locale);

  const [first, second] = POINTS.flatMap((each) => readWith(figures, each) ?? []);
  if (!first)
    return new CellProblem('is not a number, since its marks are out of place; write it as 1234.50');
  if (!second || first.eq(second)) return first;
  const agreed = point?.();
  return (
    (agreed && readWith(figures, agreed)) ||
    new CellProblem(
      `could be ${first.toFixed()} or ${second.toFixed()}; write the one that is meant, or ${SAY_NOTATION}`,
      'pass --locale, such as de for 1.234,50 or en for 1,234.50',
    )
  );
}
