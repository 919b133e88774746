import { type CsvError, type Options, parse } from 'csv-parse/sync';
import { checkRowCount, readText, refuseFile } from './batch-file';
import { type DataRow, type DataRows, isBlank, type Row } from './cell';
import { findHeader, locateColumns, MAX_ROWS_ABOVE_HEADER } from './header';
import { LONG_CELL, LONG_ROW, MAX_CELL_CHARACTERS, MAX_COLUMNS, MAX_ROW_CHARACTERS } from './limits';

const DELIMITERS = [',', ';', '\t', '|'];
/** Holds the header and whatever is above it. */
const SAMPLE_LENGTH = 100_000;

const OPTIONS: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  // For the inch mark in: 5" nail
  relax_quotes: true,
  ltrim: true,
  max_record_size: MAX_ROW_CHARACTERS,
  // Separators do not count towards a row's size. Past the last column they become text, which does.
  ignore_last_delimiters: MAX_COLUMNS + 1,
};

const UNCLOSED = 'opens a quotation mark that is not closed; close it, or write it as "" inside quotes';

/** The first rows of the text, as each delimiter would split them. */
export const topRowsByDelimiter = (text: string): Row[][] =>
  DELIMITERS.map((delimiter) =>
    parse(text.slice(0, SAMPLE_LENGTH), {
      ...OPTIONS,
      delimiter,
      to: MAX_ROWS_ABOVE_HEADER + 1,
      skip_records_with_error: true,
    }).map((cells, index) => ({ number: index + 1, cells })),
  );

/** The delimiter is the one under which the spec's columns appear, so no statistics are needed. */
function findDelimiter(text: string, wanted: string[]): string {
  const missingUnder = topRowsByDelimiter(text).map((rows) => findHeader(rows, wanted).missing.length);
  return DELIMITERS[missingUnder.indexOf(Math.min(...missingUnder))] ?? ',';
}

function faultIn(cells: string[]): string | undefined {
  if (cells.length > MAX_COLUMNS)
    return `has more than the limit of ${MAX_COLUMNS} cells; check its line ends`;
  if (cells.some(({ length }) => length > MAX_CELL_CHARACTERS)) return LONG_CELL;
  // With relaxed quotes, a stray one swallows the rows up to the next, and stays at the start of its cell.
  return cells.some((cell) => /^"[^"]*[\r\n]/.test(cell)) ? UNCLOSED : undefined;
}

/** Keeps no row, so that memory follows what `onRow` keeps. */
function readRecords(path: string, bytes: Buffer, options: Options, onRow: (row: Row) => void): void {
  let number = 0;
  const onRecord = (cells: string[]): null => {
    const fault = faultIn(cells);
    number++;
    if (fault) refuseFile(path, `row ${number} ${fault}`);
    onRow({ number, cells });
    return null;
  };
  try {
    parse(bytes, { ...OPTIONS, ...options, on_record: onRecord });
  } catch (error) {
    const { code, message } = error as CsvError;
    if (!code) throw error;
    if (code === 'CSV_QUOTE_NOT_CLOSED') refuseFile(path, `row ${number + 1} ${UNCLOSED}`);
    if (code === 'CSV_MAX_RECORD_SIZE')
      refuseFile(path, `row ${number + 1} ${LONG_ROW}, or close a quotation mark that it opens`);
    refuseFile(path, message);
  }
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
  const text = readText(path, encoding);
  const [bytes, delimiter] = [Buffer.from(text), findDelimiter(text, wanted)];
  const top: Row[] = [];
  readRecords(path, bytes, { delimiter, to: MAX_ROWS_ABOVE_HEADER + 1 }, (row) => top.push(row));
  const { header, positions, unusedColumns } = locateColumns(path, top, wanted);
  const rows: DataRow[] = [];
  readRecords(path, bytes, { delimiter }, (row) => {
    const isData = row.number > header.number && !row.cells.every(isBlank);
    checkRowCount(path, rows.length + Number(isData), row.number);
    if (!isData) return;
    const cells = positions.map((position) => row.cells[position] ?? '');
    rows.push({ number: row.number, cells, problem: lengthProblem(row, header) });
  });
  return { rows, unusedColumns };
}
