import { type LocaleFormats, localeFormats } from '../../../documents/locales';
import { CellProblem, type Notation, plainFigures, SAY_NOTATION } from './cell';

const CLOCK = String.raw`(?:[01]?\d|2[0-3])[:.][0-5]\d(?:[:.][0-6]\d(?:[.,]\d{1,9})?)?`;
const ZONE = String.raw`(?: ?\p{L}{1,5}\.?)?(?: ?[+-]\d\d?(?::?\d\d)?)?(?: ?[[(][\w /+-]{1,40}[\])])?`;
/** A timestamp's date is taken as written: it is the day in the zone that its writer chose. */
const TIME_OF_DAY = new RegExp(
  String.raw`(?:T|[,،]? (?:\p{L}{1,3} )??)${CLOCK}(?: ?[ap]\.? ?m\.?)?${ZONE}$`,
  'iu',
);
/** Russian and its neighbours end a date in the first letter of their word for "year". */
const YEAR_WORD = /(?<=\d{4}) ?[гр]\.?$/;
const WEEKDAY = /^(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? /i;
const YEAR_FIRST =
  /^(\d{4})(?:[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?|[年년] ?(\d\d?)[月월] ?(\d\d?)[日일])$|^((?:19|20)\d\d)(\d\d)(\d\d)$/;
const YEAR_LAST = /^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d\d|\d{4})\.?$/;
/** Today's years in the Persian and Islamic calendars, and in the Thai. */
const OTHER_ERA = /^(1[34]|2[56])/;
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

function withoutTime(written: string): string {
  const text = plainFigures(written);
  // The end of "2026. 12.05" is no time.
  return YEAR_FIRST.test(text)
    ? text
    : text.replace(TIME_OF_DAY, '').replace(WEEKDAY, '').replace(YEAR_WORD, '');
}

/** `dmy` or `mdy`, if only one of them makes a date of the text. */
export function detectOrder(text: string): string | undefined {
  const [, first = 0, second = 0, year = 0] = YEAR_LAST.exec(withoutTime(text))?.map(Number) ?? [];
  const [dayFirst, monthFirst] = [isoDate(year, second, first), isoDate(year, first, second)];
  if (dayFirst && !monthFirst) return 'dmy';
  return monthFirst && !dayFirst ? 'mdy' : undefined;
}

/** YYYY-MM-DD. */
export function readDate(written: string, notation: Notation = {}): string | CellProblem {
  const date = readDay(withoutTime(written), notation);
  return typeof date === 'string' && OTHER_ERA.test(date)
    ? new CellProblem('has a year of another calendar; write the Gregorian date, as in 2026-12-01')
    : date;
}

function readDay(text: string, { locale, order }: Notation): string | CellProblem {
  const yearFirst = YEAR_FIRST.exec(text);
  if (yearFirst) {
    const [year = 0, month = 0, day = 0] = yearFirst.slice(1).filter(Boolean).map(Number);
    return isoDate(year, month, day) ?? UNREAL;
  }

  const yearLast = YEAR_LAST.exec(text);
  if (yearLast) {
    if (yearLast[3]?.length === 2) return SHORT_YEAR;
    const [first = 0, second = 0, year = 0] = yearLast.slice(1).map(Number);
    const [dayFirst, monthFirst] = [isoDate(year, second, first), isoDate(year, first, second)];
    if (!dayFirst && !monthFirst) return UNREAL;
    if (locale?.order === 'dmy' || locale?.order === 'mdy') {
      const [date, part] = locale.order === 'dmy' ? [dayFirst, 'day'] : [monthFirst, 'month'];
      return (
        date ??
        new CellProblem(`does not have the ${part} first; correct it, or ${SAY_NOTATION}`, 'see --locale')
      );
    }
    if (!dayFirst || !monthFirst || dayFirst === monthFirst) return dayFirst ?? monthFirst ?? UNREAL;
    const agreed = order?.();
    if (agreed) return agreed === 'dmy' ? dayFirst : monthFirst;
    return new CellProblem(
      `could be ${dayFirst} or ${monthFirst}; write the one that is meant, or ${SAY_NOTATION}`,
      'pass --locale, such as en-GB for day first or en-US for month first',
    );
  }

  const words = text.replace(/(?<=\d)(st|nd|rd|th|er)\b| de(?= )|\.$/g, '').split(/[ ,./-]+/);
  if (/^\d{4}\D/.test(text)) words.reverse();
  const [day = '', name = '', year = ''] = /^\d/.test(text) ? words : [words[1], words[0], words[2]];
  const month = words.length === 3 && /^\d\d?$/.test(day) ? monthNamed(name, locale) : undefined;
  if (month && /^\d\d$/.test(year)) return SHORT_YEAR;
  if (month && /^\d{4}$/.test(year)) return isoDate(Number(year), month, Number(day)) ?? UNREAL;

  if (/^\d{5}([.,]\d+)?$/.test(text)) {
    return new CellProblem(
      "looks like a spreadsheet's day number; format the column as a date and save again",
    );
  }
  return new CellProblem(
    `is not a date; write it as 2026-12-01, or ${SAY_NOTATION}`,
    'pass --locale for the names of its months',
  );
}
