import { extname } from 'node:path';
import type { LocaleFormats } from '../documents/locales';
import type { Fix } from '../protocol/batch-api';
import { refuseFile } from './batch-file';
import { type Cell, CellProblem, type DataRow, isBlank, textOf } from './cell';
import { cellValue, keyProblem, type Value } from './cell-values';
import { readDelimited } from './delimited';
import { quoted, type RowProblem } from './drafts';
import type { ValueRow } from './fill';
import { columnName } from './header';
import { looksLikeHtml } from './mail-cells';
import type { Column, Spec, Use } from './spec';
import { spell } from './spelling';
import { readWorkbook, type WorkbookOptions } from './workbook';

export interface TableOptions extends WorkbookOptions {
  encoding?: string;
  /** What a person typed in place of cells. */
  fixes?: Fix[];
}

export interface TableRow extends ValueRow {
  /** The columns whose cells have a percent sign, if any do. */
  percentages?: number[];
}

export interface Table {
  rows: TableRow[];
  /** By a person. The other rows of their keys go with them. */
  leftOut: TableRow[];
  problems: RowProblem[];
  warnings: RowProblem[];
  unusedColumns: string[];
}

const WORKBOOKS = ['.xlsx', '.xlsm'];
const OTHER_WORKBOOKS = ['.xls', '.xlsb', '.ods', '.numbers'];

function valueIn(cell: Cell, column: Column, locale?: LocaleFormats): Value | CellProblem {
  const value = cellValue(cell, column.type, locale);
  if (value instanceof CellProblem || value === '') return value;
  if (column.pattern && !column.pattern.test(String(value))) {
    return new CellProblem("does not match the spec's $patterns; a spreadsheet may have changed it");
  }
  return (column.identifies && keyProblem(String(value))) || value;
}

function warningFor(value: Value, written: Value, { name }: Column, use: Use): string | undefined {
  if (String(value).includes('\ufffd'))
    return 'holds U+FFFD, which stands for a character that was lost earlier; type it again';
  if (use.spelling === 'key' && written !== value)
    return `goes into the key with its guard; if none of these rows was ever sent, add ${name} to $patterns, and the key gets ${quoted(value)}`;
  if (use.escapeHtml && looksLikeHtml(String(value)))
    return `is escaped, so the reader sees its tags; if it is meant as HTML, write {${name}|html} in the spec`;
  return undefined;
}

function readRow(
  { number, cells }: DataRow,
  spec: Spec,
  table: Pick<Table, 'problems' | 'warnings'>,
  locale?: LocaleFormats,
): TableRow {
  const note = (list: RowProblem[], index: number, message: string): undefined => {
    const cell = cells[index];
    const isQuoted = !isBlank(cell) && !(typeof cell === 'object' && 'unreadable' in cell);
    const text = isQuoted ? `${quoted(textOf(cell).trim())} ${message}` : message;
    list.push({ row: number, column: spec.columns[index]?.name, message: text });
  };
  const values = spec.columns.map((column, index) => {
    const value = valueIn(cells[index] ?? '', column, locale);
    return value instanceof CellProblem ? note(table.problems, index, value.message) : value;
  });
  const written = spec.uses.map((use) => {
    const [value, column] = [values[use.column], spec.columns[use.column] as Column];
    if (value === undefined || value === '') return value;
    const spelt = spell(cells[use.column] ?? '', value, column, use.spelling, locale);
    if (spelt instanceof CellProblem) return note(table.problems, use.column, spelt.message);
    const warning = warningFor(value, spelt, column, use);
    if (warning) note(table.warnings, use.column, warning);
    return spelt;
  });
  const percentages = spec.columns.flatMap(({ type }, index) =>
    type.kind === 'percent' && /[%٪]/.test(textOf(cells[index])) ? index : [],
  );
  return { number, values, written, percentages: percentages.length ? percentages : undefined };
}

export function isWorkbook(path: string): boolean {
  const extension = extname(path).toLowerCase();
  if (OTHER_WORKBOOKS.includes(extension))
    refuseFile(path, 'is not a format that is read; save it as XLSX or CSV');
  return WORKBOOKS.includes(extension);
}

function withFixes(rows: DataRow[], names: string[], fixes: Fix[] = []): DataRow[] {
  const byNumber = new Map(fixes.length ? rows.map((row) => [row.number, row]) : []);
  for (const { row, column, value = '', only } of fixes) {
    const index = names.findIndex((name) => columnName(name) === columnName(column ?? ''));
    if (column === undefined && only) byNumber.delete(row);
    else if (index >= 0) byNumber.get(row)?.cells.splice(index, 1, value);
  }
  return fixes.length ? [...byNumber.values()] : rows;
}

export async function readTable(path: string, spec: Spec, options: TableOptions): Promise<Table> {
  const names = spec.columns.map(({ name }) => name);
  const { rows: read, unusedColumns } = isWorkbook(path)
    ? await readWorkbook(path, names, options)
    : readDelimited(path, names, options.encoding);
  const rows = withFixes(read, names, options.fixes);

  // Exports that were joined together repeat it.
  const isHeader = ({ cells }: DataRow): boolean =>
    names.every((name, index) => columnName(textOf(cells[index])) === columnName(name));
  const table: Table = { rows: [], leftOut: [], problems: [], warnings: [], unusedColumns };
  const leftOut = new Set(options.fixes?.flatMap(({ row, column }) => (column === undefined ? row : [])));
  for (const row of rows.filter((one) => !isHeader(one))) {
    if (leftOut.has(row.number))
      table.leftOut.push(readRow(row, spec, { problems: [], warnings: [] }, options.locale));
    else if (row.problem) table.problems.push({ row: row.number, message: row.problem });
    else table.rows.push(readRow(row, spec, table, options.locale));
  }
  return table;
}
