import { extname } from 'node:path';
import type { Fix } from '../../../protocol/batch-api';
import { refuseFile } from './batch-file';
import { type Cell, CellProblem, cellText, type DataRow, isBlank, type Notation } from './cell';
import { cellValue, keyProblem, type Value, withoutGuard } from './cell-values';
import { splitSigns } from './currency-signs';
import { readDelimited } from './delimited';
import { quoted, type RowProblem } from './drafts';
import type { ValueRow } from './fill';
import { columnName } from './header';
import { looksLikeHtml } from './mail-cells';
import { columnNotation } from './notation';
import type { Column, Spec, Use } from './spec';
import { spell } from './spelling';
import { endsInTotals } from './totals-row';
import { readWorkbook, type WorkbookOptions } from './workbook';

interface TableOptions extends WorkbookOptions {
  encoding?: string;
  /** What a person typed in place of cells. */
  fixes?: Fix[];
}

export interface TableRow extends ValueRow {
  /** Its amounts that have a currency sign. The document's currency may stand in another row. */
  signed?: { column: number; cell: string; sign: string }[];
  /** What its cells say under the spec's `$only`: all are listed, some are empty, or this one is not listed. */
  listing?: 'listed' | 'empty' | { column: string; text: string };
}

export interface Table {
  rows: TableRow[];
  /** By a person. The other rows of their keys go with them. */
  leftOut: TableRow[];
  problems: RowProblem[];
  warnings: RowProblem[];
  unusedColumns: string[];
}

const MAX_VALUES_SHOWN = 10;
const WORKBOOKS = ['.xlsx', '.xlsm'];
const OTHER_WORKBOOKS = ['.xls', '.xlsb', '.ods', '.numbers'];

function valueIn(cell: Cell, column: Column, notation: Notation): Value | CellProblem {
  const value = cellValue(cell, column.type, notation);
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

function applyMeaning(cell: Cell, { meanings }: Column): Cell {
  if (!meanings || isBlank(cell)) return cell;
  const text = withoutGuard(cellText(cell));
  const meaning = meanings.get(text.toLowerCase());
  if (meaning !== undefined) return meaning;
  const listed = [...meanings.keys()].slice(0, MAX_VALUES_SHOWN).map(quoted).join(', ');
  const message = `${quoted(text)} is not among the spec's $values (${listed}); add it there, or remove the row`;
  return new CellProblem(message);
}

function findListing({ cells }: DataRow, { columns }: Spec): TableRow['listing'] {
  let listing: TableRow['listing'];
  for (const [index, { name, only }] of columns.entries()) {
    if (!only) continue;
    const cell = cells[index];
    // A formula's error says nothing about the row, and is reported.
    const isBroken = cellValue(cell ?? '', { kind: 'text' }) instanceof CellProblem;
    const text = withoutGuard(cellText(cell));
    if (text && !isBroken && !only.has(text.toLowerCase())) return { column: name, text };
    listing = text && listing !== 'empty' ? 'listed' : 'empty';
  }
  return listing;
}

function readRow(
  row: DataRow,
  spec: Spec,
  notations: Notation[],
  { problems, warnings }: Pick<Table, 'problems' | 'warnings'>,
): TableRow {
  const { number } = row;
  const cells = spec.columns.map((column, index) => applyMeaning(row.cells[index] ?? '', column));
  const note = (list: RowProblem[], index: number, message: string): undefined => {
    const cell = cells[index];
    const isQuoted = !isBlank(cell) && !(cell instanceof CellProblem);
    const text = isQuoted ? `${quoted(cellText(cell).trim())} ${message}` : message;
    list.push({ row: number, column: spec.columns[index]?.name, message: text });
  };
  const values = spec.columns.map((column, index) => {
    const value = valueIn(cells[index] ?? '', column, notations[index] ?? {});
    return value instanceof CellProblem ? note(problems, index, value.message) : value;
  });
  const written = spec.uses.map((use) => {
    const [value, column] = [values[use.column], spec.columns[use.column] as Column];
    if (value === undefined || value === '') return value;
    const spelt = spell(cells[use.column] ?? '', value, column, use.spelling, notations[use.column] ?? {});
    if (spelt instanceof CellProblem) return note(problems, use.column, spelt.message);
    const warning = warningFor(value, spelt, column, use);
    if (warning) note(warnings, use.column, warning);
    return spelt;
  });
  const signed = cells.flatMap((cell, column) => {
    const isAmount =
      spec.columns[column]?.isMoney && typeof cell === 'string' && values[column] !== undefined;
    return isAmount ? splitSigns(withoutGuard(cell)).signs.map((sign) => ({ column, cell, sign })) : [];
  });
  return {
    number,
    values,
    written,
    signed: signed.length ? signed : undefined,
    listing: findListing(row, spec),
  };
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
    names.every((name, index) => columnName(cellText(cells[index])) === columnName(name));
  const table: Table = { rows: [], leftOut: [], problems: [], warnings: [], unusedColumns };
  const notations = spec.columns.map(({ isMoney }, index) => ({
    ...columnNotation(rows, index, options.locale),
    hasSigns: isMoney,
  }));
  const leftOut = new Set(options.fixes?.flatMap(({ row, column }) => (column === undefined ? row : [])));
  // A report's headings and footer may be one cell long.
  const isNote = (row: DataRow): boolean =>
    findListing(row, spec) === 'empty' &&
    spec.columns.every(({ identifies }, index) => !identifies || isBlank(row.cells[index]));
  const body = rows.filter((one) => !isHeader(one));
  if (endsInTotals(body, notations))
    table.warnings.push({ row: body.pop()?.number, message: 'adds up the rows above, so it is left out' });
  for (const row of body) {
    if (leftOut.has(row.number))
      table.leftOut.push(readRow(row, spec, notations, { problems: [], warnings: [] }));
    else if (row.problem && !isNote(row)) table.problems.push({ row: row.number, message: row.problem });
    else table.rows.push(readRow(row, spec, notations, table));
  }
  return table;
}
