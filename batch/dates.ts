import { type LocaleFormats, localeFormats } from '../documents/locales';
import { CellProblem, plainFigures } from './cell';

/** Exports write a date as its midnight. Any other time might, in another zone, be another day. */
const MIDNIGHT = /[T ](?:0?0:00(?::00(?:\.0+)?)?Z?|12:00(?::00)? AM)$/;
const MIN_MONTH_LETTERS = 3;

function isoDate(year: number, month: number, day: number): string | undefined {
  const date = new Date(Date.UTC(year, month - 1, day));
  const exists =
    date.getUTCFullYear() === year && date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  return exists ? date.toISOString().slice(0, 10) : undefined;
}

/** From 1, for a name or its start, in the locale's language or else in English. */
function monthNamed(word: string, locale: LocaleFormats | undefined): number | undefined {
  if (word.length < MIN_MONTH_LETTERS) return undefined;
  for (const months of [locale?.months, localeFormats('en')?.months]) {
    const found = (months ?? []).flatMap((name, index) =>
      name.toLowerCase().split(' ').at(-1)?.startsWith(word.toLowerCase()) ? index + 1 : [],
    );
    if (found.length) return found.length === 1 ? found[0] : undefined;
  }
  return undefined;
}

const UNREAL = new CellProblem('is not a day of the calendar; correct it');
const SHORT_YEAR = new CellProblem('has a year of two digits; write all four, as in 2026-12-01');

/** YYYY-MM-DD. With no locale, day and month are told apart only where just one order gives a date. */
export function readDate(written: string, locale: LocaleFormats | undefined): string | CellProblem {
  const text = plainFigures(written).replace(MIDNIGHT, '');

  const yearFirst = /^(\d{4})(?:[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?|年(\d\d?)月(\d\d?)日)$/.exec(text);
  if (yearFirst) {
    const [year = 0, month = 0, day = 0] = yearFirst.slice(1).filter(Boolean).map(Number);
    return isoDate(year, month, day) ?? UNREAL;
  }

  const yearLast = /^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d\d|\d{4})\.?$/.exec(text);
  if (yearLast) {
    if (yearLast[3]?.length === 2) return SHORT_YEAR;
    const [first = 0, second = 0, year = 0] = yearLast.slice(1).map(Number);
    const [dayFirst, monthFirst] = [isoDate(year, second, first), isoDate(year, first, second)];
    if (!dayFirst && !monthFirst) return UNREAL;
    if (locale?.order === 'dmy' || locale?.order === 'mdy') {
      const [date, order] = locale.order === 'dmy' ? [dayFirst, 'day'] : [monthFirst, 'month'];
      return (
        date ??
        new CellProblem(`does not have the ${order} first, as --locale does; correct the cell or the locale`)
      );
    }
    if (!dayFirst || !monthFirst || dayFirst === monthFirst) return dayFirst ?? monthFirst ?? UNREAL;
    return new CellProblem(
      `could be ${dayFirst} or ${monthFirst}; pass --locale, such as en-GB for day first or en-US for month first`,
    );
  }

  const words = text.replace(/(?<=\d)(st|nd|rd|th|er)\b| de(?= )/g, '').split(/[ ,./-]+/);
  const [day = '', name = '', year = ''] = /^\d/.test(text) ? words : [words[1], words[0], words[2]];
  const month = words.length === 3 && /^\d\d?$/.test(day) ? monthNamed(name, locale) : undefined;
  if (month && /^\d\d$/.test(year)) return SHORT_YEAR;
  if (month && /^\d{4}$/.test(year)) return isoDate(Number(year), month, Number(day)) ?? UNREAL;

  if (/^\d{5}([.,]\d+)?$/.test(text)) {
    return new CellProblem(
      "looks like a spreadsheet's day number; format the column as a date and save again",
    );
  }
  if (/\d:\d\d/.test(text))
    return new CellProblem('has a time of day; leave only the date, as in 2026-12-01');
  return new CellProblem(
    'is not a date; write it as 2026-12-01, or pass --locale for the names of its months',
  );
}
