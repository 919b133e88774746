/** A workbook's number, which needs no locale, with its number format. */
export interface NumberCell {
  value: number;
  /** As the workbook shows it. */
  text: string;
  isPercent: boolean;
  /** YYYY-MM-DD, if it is formatted as a date. */
  date?: string;
}

/** `unreadable` says why a workbook's cell has no value to go by. */
export type Cell = string | NumberCell | { unreadable: string };

export interface Row {
  /** As a spreadsheet counts: from 1, with titles and empty rows. */
  number: number;
  cells: Cell[];
  /** In a workbook, by hand or by a filter. */
  hidden?: boolean;
}

/** What is wrong with one cell, in words that follow its quoted text. */
export class CellProblem {
  constructor(readonly message: string) {}
}

export const textOf = (cell: Cell | undefined): string =>
  typeof cell === 'object' ? ('text' in cell ? cell.text : '#') : (cell ?? '');

/** The first digit of the sets that spreadsheets write besides ASCII: Arabic, Persian, Devanagari, Bengali. */
const ZEROS = [0x660, 0x6f0, 0x966, 0x9e6];

/** With ASCII digits and plain spaces, and without the invisible marks of right-to-left text. */
export const plainFigures = (text: string): string =>
  /^[ -~]*$/.test(text)
    ? text
    : text
        .replace(/\p{No}/gu, '?')
        .normalize('NFKC')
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
