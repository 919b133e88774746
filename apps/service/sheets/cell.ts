import type { LocaleFormats } from '../../../documents/locales';
import { normaliseText } from '../../../protocol/unicode';

/** All that a spreadsheet keeps. Any further digits of a workbook's number are noise from binary arithmetic. */
export const SPREADSHEET_DIGITS = 15;

/** A workbook's number, which needs no locale, with what its number format makes of it. */
export interface NumberCell {
  kind: 'number' | 'percent' | 'date' | 'time';
  value: number;
  /** The same under any locale, so that it can be part of a key. */
  text: string;
  /** As the workbook shows it under the batch's locale, if it has one. */
  shown?: string;
  /** YYYY-MM-DD, if it is formatted as a date. */
  date?: string;
}

/** What is wrong with one cell, in words that follow its quoted text. */
export class CellProblem {
  constructor(
    readonly message: string,
    /** As a `RowProblem`'s. */
    readonly hint?: string,
  ) {}
}

/** The web app has a field for it, and the command line a flag. */
export const SAY_NOTATION = 'say how the file writes numbers and dates';

/** A cell that has no value to go by is its problem. */
export type Cell = string | NumberCell | CellProblem;

export interface Row {
  /** As a spreadsheet counts: from 1, with titles and empty rows. */
  number: number;
  cells: Cell[];
}

/** A row under the header that is not empty. Its cells are those of the wanted columns, in their order. */
export interface DataRow extends Row {
  /** What is wrong with the row as a whole. */
  problem?: string;
}

export interface DataRows {
  rows: DataRow[];
  /** The headings of the other columns. */
  unusedColumns: string[];
}

/** How a column writes its numbers and dates. */
export interface Notation {
  locale?: LocaleFormats;
  /** The decimal mark that its other cells agree on. */
  point?(): string | undefined;
  /** Likewise `dmy` or `mdy`. */
  order?(): string | undefined;
  /** Words beside a number are its currency, which the caller checks. */
  hasSigns?: boolean;
}

export const cellText = (cell: Cell | undefined): string =>
  typeof cell === 'object' ? ('text' in cell ? cell.text : '#') : (cell ?? '');

export const isBlank = (cell: Cell | undefined): boolean => cellText(cell).trim() === '';

/** The first digit of the sets that spreadsheets write besides ASCII: Arabic, Persian, Devanagari, Bengali, Tibetan, Burmese. */
const ZEROS = [0x660, 0x6f0, 0x966, 0x9e6, 0xf20, 0x1040];

/** With ASCII digits and plain spaces, and without the invisible marks of right-to-left text. */
export const plainFigures = (text: string): string =>
  /^[ -~]*$/.test(text)
    ? text
    : normaliseText(text.replace(/\p{No}/gu, '?'), 'NFKC')
        .replace(/\p{Cf}/gu, '')
        .replace(/\p{Nd}/gu, (digit) => {
          const code = digit.charCodeAt(0);
          const zero = ZEROS.find((first) => code >= first && code < first + 10);
          return zero ? String(code - zero) : digit;
        })
        .replaceAll('٫', '.')
        .replaceAll('٬', ',')
        .replaceAll('−', '-')
        .replaceAll('’', "'");
