import { extname } from 'node:path';
import type { LocaleFormats } from '../documents/locales';
import { checkRowCount, refuseFile } from './batch-file';
import { type Cell, CellProblem, type Row, textOf } from './cell';
import { cellValue, keyProblem, type Value } from './cell-values';
import { readDelimited } from './delimited';
import { quoted, type RowProblem } from './drafts';
import type { ValueRow } from './fill';
import { columnName, locateColumns } from './header';
import type { Column } from './spec';
import { readWorkbook } from './workbook';

export interface TableOptions {
  encoding?: string;
  locale?: LocaleFormats;
  sheet?: string;
}

export interface Table {
  /** A cell with a problem is `undefined`. */
  rows: (Omit<ValueRow, 'values'> & { values: (Value | undefined)[] })[];
  problems: RowProblem[];
}

const WORKBOOKS = ['.xlsx', '.xlsm'];
const OTHER_WORKBOOKS = ['.xls', '.xlsb', '.ods', '.numbers'];

const isBlank = (cell: Cell | undefined): boolean => textOf(cell).trim() === '';

function valueIn(cell: Cell, column: Column, locale?: LocaleFormats): Value | CellProblem {
  const value = cellValue(cell, column.type, locale);
  if (value instanceof CellProblem) return value;
  if (value === '') {
    const otherwise = column.identifies
      ? 'remove the row'
      : `if it is optional, write {${column.name}?} in the spec`;
    return column.required ? new CellProblem(`is empty; fill it in, or ${otherwise}`) : value;
  }
  if (column.pattern && !column.pattern.test(String(value))) {
    return new CellProblem("does not match the spec's $patterns; a spreadsheet may have changed it");
  }
  return (column.identifies && keyProblem(String(value))) || value;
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

export async function readTable(path: string, columns: Column[], options: TableOptions): Promise<Table> {
  const extension = extname(path).toLowerCase();
  if (OTHER_WORKBOOKS.includes(extension))
    refuseFile(path, 'is not a format that is read; save it as XLSX or CSV');
  const isWorkbook = WORKBOOKS.includes(extension);
  const names = columns.map(({ name }) => name);
  const all = isWorkbook
    ? await readWorkbook(path, names, options.sheet)
    : readDelimited(path, names, options.encoding);
  const { header, positions } = locateColumns(path, all, names);
  checkRowCount(path, (all.at(-1)?.number ?? 0) - header.number);

  // Exports that were joined together repeat it.
  const isHeader = ({ cells }: Row): boolean =>
    names.every((name, index) => columnName(textOf(cells[positions[index] ?? 0])) === columnName(name));
  const table: Table = { rows: [], problems: [] };
  for (const row of all) {
    if (row.number <= header.number || row.cells.every(isBlank) || isHeader(row)) continue;
    const message = row.hidden
      ? 'is hidden or filtered out; show it to send it, or delete it'
      : !isWorkbook && lengthProblem(row, header);
    if (message) {
      table.problems.push({ row: row.number, message });
      continue;
    }
    const values = columns.map((column, index) => {
      const cell = row.cells[positions[index] ?? 0] ?? '';
      const value = valueIn(cell, column, options.locale);
      if (!(value instanceof CellProblem)) return value;
      const shown =
        isBlank(cell) || (typeof cell === 'object' && 'unreadable' in cell)
          ? ''
          : `${quoted(textOf(cell).trim())} `;
      table.problems.push({ row: row.number, column: column.name, message: shown + value.message });
      return undefined;
    });
    table.rows.push({ number: row.number, values });
  }
  return table;
}
