import type { LocaleFormats } from '../../../documents/locales';
import { isInvalidInput, messageOf } from '../../../protocol/problems';
import { checkRowCount, readBytes, refuseFile } from './batch-file';
import { type Cell, CellProblem, cellText, type DataRow, type DataRows, isBlank, type Row } from './cell';
import { findHeader, locateColumns, MAX_ROWS_ABOVE_HEADER } from './header';
import { MAX_FILE_MB } from './limits';
import { numberCell } from './number-formats';
import { openXlsx, WorkbookLimitError, type XlsxCell, type XlsxSheet } from './xlsx';

export interface WorkbookOptions {
  locale?: LocaleFormats;
  sheet?: string;
}

const HIDDEN = 'is hidden or filtered out; show it to send it, or delete it';
const UNCALCULATED =
  'is a formula with no saved result; open the workbook in a spreadsheet, recalculate it (Ctrl+Shift+F9 in LibreOffice) and save it';

function toCell({ value, isError, format, dayOffset }: XlsxCell, locale?: LocaleFormats): Cell {
  if (value === undefined) return new CellProblem(UNCALCULATED);
  if (isError) return new CellProblem(`is the error ${value}; mend its formula`);
  if (typeof value === 'number') return numberCell(value, format, dayOffset, locale);
  return typeof value === 'boolean' ? String(value).toUpperCase() : value;
}

/** The rows among which the header may be. */
async function topRows(sheet: XlsxSheet): Promise<Row[]> {
  const rows = new Map<number, Row>();
  let isDone = false;
  await sheet.read(
    (cell) => {
      isDone ||= !rows.has(cell.row) && rows.size > MAX_ROWS_ABOVE_HEADER;
      if (isDone) return;
      const row = rows.get(cell.row) ?? { number: cell.row, cells: [] };
      while (row.cells.length < cell.column) row.cells.push('');
      row.cells[cell.column] = toCell(cell);
      rows.set(cell.row, row);
    },
    () => isDone,
  );
  return [...rows.values()].sort((a, b) => a.number - b.number);
}

/** The sheet that is named, or the only visible one that has the wanted columns. */
async function chooseSheet(
  path: string,
  workbook: XlsxSheet[],
  wanted: string[],
  named: string | undefined,
): Promise<{ sheet: XlsxSheet; top: Row[] }> {
  const namesOf = (sheets: XlsxSheet[]): string => sheets.map(({ name }) => `"${name}"`).join(', ');
  const complete: XlsxSheet[] = [];
  let best: { sheet: XlsxSheet; top: Row[]; missing: number } | undefined;
  for (const sheet of workbook) {
    if (named === undefined ? sheet.hidden : sheet.name.toLowerCase() !== named.toLowerCase()) continue;
    const top = await topRows(sheet);
    const missing = findHeader(top, wanted).missing.length;
    if (!missing) complete.push(sheet);
    if (!best || missing < best.missing) best = { sheet, top, missing };
  }
  if (complete.length > 1) {
    refuseFile(path, `the sheets ${namesOf(complete)} all have the columns; choose one with --sheet`);
  }
  return (
    best ?? refuseFile(path, `has no such sheet; it has ${namesOf(workbook)}, so choose one with --sheet`)
  );
}

/** Only the wanted columns are kept, so memory follows the cells that make commands. */
async function readRows(path: string, wanted: string[], options: WorkbookOptions): Promise<DataRows> {
  const workbook = await openXlsx(readBytes(path));
  const { sheet, top } = await chooseSheet(path, workbook, wanted, options.sheet);
  const { header, positions, unusedColumns } = locateColumns(path, top, wanted);
  const rows = new Map<number, DataRow>();
  let characters = 0;
  await sheet.read((found) => {
    if (found.row <= header.number || (typeof found.value === 'string' && isBlank(found.value))) return;
    const row = rows.get(found.row) ?? { number: found.row, cells: wanted.map(() => '') };
    checkRowCount(path, rows.set(found.row, row).size);
    if (found.hidden) row.problem = HIDDEN;
    const index = positions.indexOf(found.column);
    if (index < 0) return;
    row.cells[index] = toCell(found, options.locale);
    // The file holds a text once, however many cells show it.
    characters += cellText(row.cells[index]).length;
    if (characters > MAX_FILE_MB * 2 ** 20)
      refuseFile(path, `holds more than the limit of ${MAX_FILE_MB} MB of text; split it`);
  });
  return { rows: [...rows.values()].sort((a, b) => a.number - b.number), unusedColumns };
}

function refuseUnread(path: string, error: unknown): never {
  if (isInvalidInput(error)) throw error;
  return refuseFile(
    path,
    error instanceof WorkbookLimitError
      ? error.message
      : `cannot be read as XLSX (${messageOf(error)}); save it again as XLSX with no password, or as CSV`,
  );
}

export const readWorkbook = (path: string, wanted: string[], options: WorkbookOptions): Promise<DataRows> =>
  readRows(path, wanted, options).catch((error) => refuseUnread(path, error));

/** The first rows of each visible sheet, by its name. */
export async function topRowsBySheet(path: string): Promise<Map<string, Row[]>> {
  const sheets = new Map<string, Row[]>();
  try {
    const workbook = await openXlsx(readBytes(path));
    for (const sheet of workbook.filter(({ hidden }) => !hidden))
      sheets.set(sheet.name, await topRows(sheet));
    return sheets;
  } catch (error) {
    return refuseUnread(path, error);
  }
}
