// What a workbook's number means, and how it looks, under its number format.
import Decimal from 'decimal.js';
import {
  addLocale,
  format,
  getFormatDateInfo,
  getFormatInfo,
  getLocale,
  isPercentFormat,
  type LocaleData,
} from 'numfmt';
import type { LocaleFormats } from '../../../documents/locales';
import { type Cell, CellProblem, SPREADSHEET_DIGITS } from './cell';

/** Stands for the short date of whoever opens the workbook. */
const SHORT_DATE = 'm/d/yy';

/** The formats that a workbook names only by id (ECMA-376, part 1, 18.8.30). */
const BUILT_IN: [ids: number[], pattern: string][] = [
  [[1, 59], '0'],
  [[2, 60], '0.00'],
  [[3, 61], '#,##0'],
  [[4, 62], '#,##0.00'],
  [[5, 6], '"$"#,##0_);("$"#,##0)'],
  [[7, 8], '"$"#,##0.00_);("$"#,##0.00)'],
  [[9, 67], '0%'],
  [[10, 68], '0.00%'],
  [[11], '0.00E+00'],
  [[12, 69], '# ?/?'],
  [[13, 70], '# ??/??'],
  // From 27 on, these are the dates of East Asia and Thailand, whose look depends on the country.
  [[14, 26, 27, 28, 29, 30, 31, 34, 35, 36, 50, 51, 52, 53, 54, 55, 56, 57, 58, 71, 81], SHORT_DATE],
  [[15, 72], 'd-mmm-yy'],
  [[16, 73], 'd-mmm'],
  [[17, 74], 'mmm-yy'],
  [[18], 'h:mm AM/PM'],
  [[19], 'h:mm:ss AM/PM'],
  [[20, 32, 75], 'h:mm'],
  [[21, 23, 24, 25, 33, 76], 'h:mm:ss'],
  [[22, 77], `${SHORT_DATE} h:mm`],
  [[37, 38], '#,##0_);(#,##0)'],
  [[39, 40], '#,##0.00_);(#,##0.00)'],
  [[41], '_(* #,##0_);_(* \\(#,##0\\);_(* "-"_)'],
  [[42], '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_)'],
  [[43], '_(* #,##0.00_);_(* \\(#,##0.00\\);_(* "-"??_)'],
  [[44], '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_)'],
  [[45, 78], 'mm:ss'],
  [[46, 79], '[h]:mm:ss'],
  [[47, 80], 'mm:ss.0'],
  [[48], '##0.0E+0'],
];
const PATTERNS = new Map(BUILT_IN.flatMap(([ids, pattern]) => ids.map((id) => [id, pattern])));

/** In a date's pattern, a bare slash stands for the locale's separator. */
function localDatePattern(pattern: string, isBuiltIn: boolean, { shortDate }: LocaleFormats): string {
  if (isBuiltIn) return pattern.replace(SHORT_DATE, shortDate);
  const [separator = '/'] = /[./-]/.exec(shortDate) ?? [];
  return pattern.replace(/"[^"]*"|\\.|AM\/PM|A\/P|\//gi, (found) =>
    found === '/' ? `\\${separator}` : found,
  );
}

/** A tag for private use, so that no workbook's own pattern names it. */
const FORMATTER_TAG = 'qaa';
let formatterHolds: string | undefined;

/** The formatter knows fewer locales than documents do, and would write Peru's numbers as Spain's. */
function formatterLocale({ tag, number, months }: LocaleFormats): string {
  if (formatterHolds !== tag) {
    const mmmm = months as LocaleData['mmmm'];
    const names = getLocale(tag.replace(/-[A-Z][a-z]{3}/, '')) ?? { mmmm, mmm: mmmm };
    addLocale({ ...names, decimal: number.point, group: number.group }, FORMATTER_TAG);
    formatterHolds = tag;
  }
  return FORMATTER_TAG;
}

export function numberCell(
  value: number,
  numberFormat: string | number,
  dayOffset: number,
  locale?: LocaleFormats,
): Cell {
  if (Math.abs(value) >= 10 ** SPREADSHEET_DIGITS) {
    const message = `is a number of more than ${SPREADSHEET_DIGITS} digits, which a spreadsheet cuts short; format the column as text and enter it again`;
    return new CellProblem(message);
  }
  const isBuiltIn = typeof numberFormat === 'number';
  const pattern = (isBuiltIn ? PATTERNS.get(numberFormat) : numberFormat) || 'General';
  if (/^(General|@)$/i.test(pattern)) {
    const text = new Decimal(value).toSignificantDigits(SPREADSHEET_DIGITS).toFixed();
    return { kind: 'number', value, text, shown: locale && text.replace('.', locale.number.point) };
  }
  const { type, year, month, day, hours } = getFormatDateInfo(pattern);
  const isTime = type === 'time' || getFormatInfo(pattern).type === 'time';
  const isDate = !isTime && (year || month || day);
  const written = (as: string, by?: LocaleFormats): string =>
    format(as, value + (isDate ? dayOffset : 0), {
      throws: false,
      nbsp: false,
      locale: by && formatterLocale(by),
    });
  if (!isDate) {
    const kind = isTime ? 'time' : isPercentFormat(pattern) ? 'percent' : 'number';
    return { kind, value, text: written(pattern), shown: locale && written(pattern, locale) };
  }
  const date = written('yyyy-mm-dd');
  return {
    kind: 'date',
    value,
    date,
    // A whole date's pattern depends on the settings of whoever saved it, and a key must not.
    text: day && !hours ? date : written(pattern),
    shown: locale && written(localDatePattern(pattern, isBuiltIn, locale), locale),
  };
}
