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
import { type Column, isOfDocument, type Spec, type Use } from './spec';
import { spell } from './spelling';
import { endsInTotals, isTotalLabel } from './totals-row';
import { readWorkbook, type WorkbookOptions } from './workbook';

interface TableOptions extends WorkbookOptions {
  encoding?: string;
  /** What a person typed in place of cells. */
  fixes?: Fix[];
}

export interface TableRow extends ValueRow {
  /** Its amounts that have a currency sign. The document's currency may stand in another row. */
  signed?: { column: number; cell: string; sign: string }[];
  /** One of its cells says Total, or the like. */
  saysTotal?: boolean;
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
    return new CellProblem(
      'does not have the form that this column needs; a spreadsheet may have changed it, so type it again',
      "see the spec's $patterns",
    );
  }
  return (column.identifies && keyProblem(String(value))) || value;
}

function warningFor(value: Value, written: Value, { name }: Column, use: Use): CellProblem | undefined {
  if (String(value).includes('\ufffd'))
    return new CellProblem('holds U+FFFD, which stands for a character that was lost earlier; type it again');
  if (use.spelling === 'key' && written !== value)
    return new CellProblem(
      `is printed as ${quoted(value)}, but is remembered as it stands here; write it this way in later files too`,
      `if none of these rows was ever sent, add ${name} to $patterns, and the key gets ${quoted(value)}`,
    );
  if (use.escapeHtml && looksLikeHtml(String(value)))
    return new CellProblem(
      'holds HTML tags, which the reader will see as they are; remove them',
      `if it is meant as HTML, write {${name}|html} in the spec`,
    );
  return undefined;
}

function applyMeaning(cell: Cell, { meanings }: Column): Cell {
  if (!meanings || isBlank(cell)) return cell;
  const text = withoutGuard(cellText(cell));
  const meaning = meanings.get(text.toLowerCase());
  if (meaning !== undefined) return meaning;
  const listed = [...meanings.keys()].slice(0, MAX_VALUES_SHOWN).map(quoted).join(', ');
  const message = `${quoted(text)} is not one of ${listed}; correct it, or leave the row out`;
  return new CellProblem(message, "or add it to the spec's $values");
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
  const note = (list: RowProblem[], index: number, { message, hint }: CellProblem): undefined => {
    const cell = cells[index];
    const isQuoted = !isBlank(cell) && !(cell instanceof CellProblem);
    const text = isQuoted ? `${quoted(cellText(cell).trim())} ${message}` : message;
    list.push({ row: number, column: spec.columns[index]?.name, message: text, ...(hint && { hint }) });
  };
  const values = spec.columns.map((column, index) => {
    const value = valueIn(cells[index] ?? '', column, notations[index] ?? {});
    return value instanceof CellProblem ? note(problems, index, value) : value;
  });
  const written = spec.uses.map((use) => {
    const [value, column] = [values[use.column], spec.columns[use.column] as Column];
    if (value === undefined || value === '') return value;
    const spelt = spell(cells[use.column] ?? '', value, column, use.spelling, notations[use.column] ?? {});
    if (spelt instanceof CellProblem) return note(problems, use.column, spelt);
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
    saysTotal: cells.some(isTotalLabel),
    listing: findListing(row, spec),
  };
}

export function isWorkbook(path: string): boolean {
  const extension = extname(path).toLowerCase();
  if (OTHER_WORKBOOKS.includes(extension))
    refuseFile(path, 'is not a format that is read; save it as XLSX or CSV');
  return WORKBOOKS.includes(extension);
}

/** What an invoice's rows all repeat is reported once, so typing over it mends it in each of them. */
function withFixes(rows: DataRow[], { columns }: Spec, fixes: Fix[] = []): DataRow[] {
  if (!fixes.length) return rows;
  const byNumber = new Map(rows.map((row) => [row.number, row]));
  const readKey = ({ cells }: DataRow): string =>
    columns.map(({ identifies }, index) => (identifies ? cellText(cells[index]).trim() : '')).join('\n');
  const byKey = new Map<string, DataRow[]>();
  for (const row of rows) if (!byKey.get(readKey(row))?.push(row)) byKey.set(readKey(row), [row]);
  for (const { row, column, value = '', only } of fixes) {
    const index = columns.findIndex(({ name }) => columnName(name) === columnName(column ?? ''));
    const fixed = byNumber.get(row);
    if (column === undefined && only) byNumber.delete(row);
    if (!fixed || index < 0) continue;
    const [key, old] = [readKey(fixed), cellText(fixed.cells[index])];
    const isRepeated = key.trim() && old && isOfDocument(columns[index]);
    const others =
      (isRepeated && byKey.get(key)?.filter(({ cells }) => cellText(cells[index]) === old)) || [];
    for (const { cells } of [fixed, ...others]) cells.splice(index, 1, value);
  }
  return [...byNumber.values()];
}

export async function readTable(path: string, spec: Spec, options: TableOptions): Promise<Table> {
  const names = spec.columns.map(({ name }) => name);
  const { rows: read, unusedColumns } = isWorkbook(path)
    ? await readWorkbook(path, names, options)
    : readDelimited(path, names, options.encoding);
  const rows = withFixes(read, spec, options.fixes);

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
