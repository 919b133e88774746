// CSV that a spreadsheet opens as it was meant.
import { stringify } from 'csv-stringify/sync';

/** Without this mark, Excel would not read a file as UTF-8. */
export const BOM = '\ufeff';

/** Text, or a `decimal`, which stays a number if it is one, also when it is negative. */
export type CsvCell = string | number | undefined | { decimal: string | undefined };

/**
 * Where a spreadsheet could start a formula: at the start of a cell, and also after a semicolon, tab or
 * line break, where one that expects another separator would cut the cell.
 */
const FORMULA_START = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;

function cellText(cell: CsvCell): string {
  if (typeof cell !== 'object') return String(cell ?? '').replace(FORMULA_START, "$1'");
  const { decimal = '' } = cell;
  return /^-\d+(\.\d+)?$/.test(decimal) ? decimal : cellText(decimal);
}

export const csvLines = (rows: CsvCell[][]): string =>
  stringify(
    rows.map((cells) => cells.map(cellText)),
    { record_delimiter: 'windows', quoted_match: /[\r\n]/ },
  );
