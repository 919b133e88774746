import { type CsvError, type Options, parse } from 'csv-parse/sync';
import { checkRowCount, MAX_ROWS, readText, refuseFile } from './batch-file';
import { type DataRows, isBlank, type Row } from './cell';
import { findHeader, locateColumns, MAX_ROWS_ABOVE_HEADER } from './header';

const DELIMITERS = [',', ';', '\t', '|'];
/** Holds the header and whatever is above it. */
const SAMPLE_LENGTH = 100_000;

const OPTIONS: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  // For the inch mark in: 5" nail
  relax_quotes: true,
  ltrim: true,
};

const toRows = (records: string[][]): Row[] => records.map((cells, index) => ({ number: index + 1, cells }));

/** The first rows of the text, as each delimiter would split them. */
export const topRowsByDelimiter = (text: string): Row[][] =>
  DELIMITERS.map((delimiter) =>
    toRows(
      parse(text.slice(0, SAMPLE_LENGTH), {
        ...OPTIONS,
        delimiter,
        to: MAX_ROWS_ABOVE_HEADER + 1,
        skip_records_with_error: true,
      }),
    ),
  );

/** The delimiter is the one under which the spec's columns appear, so no statistics are needed. */
function delimiterOf(text: string, wanted: string[]): string {
  const missingUnder = topRowsByDelimiter(text).map((rows) => findHeader(rows, wanted).missing.length);
  return DELIMITERS[missingUnder.indexOf(Math.min(...missingUnder))] ?? ',';
}

function readRecords(path: string, wanted: string[], encoding?: string): Row[] {
  const text = readText(path, encoding);
  const unclosed = (row: number): never =>
    refuseFile(
      path,
      `row ${row} opens a quotation mark that is not closed; close it, or write it as "" inside quotes`,
    );
  let records: string[][];
  try {
    records = parse(text, {
      ...OPTIONS,
      delimiter: delimiterOf(text, wanted),
      to: MAX_ROWS + MAX_ROWS_ABOVE_HEADER + 2,
    });
  } catch (error) {
    const { code, records: before, message } = error as CsvError;
    return code === 'CSV_QUOTE_NOT_CLOSED' ? unclosed(Number(before) + 1) : refuseFile(path, message);
  }
  // With relaxed quotes, a stray one swallows the rows up to the next, and stays at the start of its cell.
  const swallowing = records.findIndex((cells) => cells.some((cell) => /^"[^"]*[\r\n]/.test(cell)));
  return swallowing < 0 ? toRows(records) : unclosed(swallowing + 1);
}

/** A row of another length has its cells under the wrong headings. */
function lengthProblem({ cells }: Row, header: Row): string | undefined {
  const named = header.cells.findLastIndex((cell) => !isBlank(cell)) + 1;
  if (cells.length >= named && cells.length <= header.cells.length) return undefined;
  const remedy =
    cells.length < named
      ? 'add what is missing, or remove the row if it is a note'
      : 'put quotes round any cell that holds the separator';
  return `has ${cells.length} cell${cells.length === 1 ? '' : 's'} where the header has ${named}; ${remedy}`;
}

export function readDelimited(path: string, wanted: string[], encoding?: string): DataRows {
  const rows = readRecords(path, wanted, encoding);
  const { header, positions, unusedColumns } = locateColumns(path, rows, wanted);
  checkRowCount(path, rows.length - header.number);
  const below = rows
    .filter(({ number, cells }) => number > header.number && !cells.every(isBlank))
    .map((row) => ({
      number: row.number,
      cells: positions.map((position) => row.cells[position] ?? ''),
      problem: lengthProblem(row, header),
    }));
  return { rows: below, unusedColumns };
}
