import Decimal from 'decimal.js';
import { format, getFormatDateInfo, isPercentFormat } from 'numfmt';
import { messageOf } from '../protocol/problems';
import { readBytes, refuseFile } from './batch-file';
import type { Cell, Row } from './cell';
import { SPREADSHEET_DIGITS } from './cell-values';
import { findHeader } from './header';

type Converter = typeof import('@borgar/xlsx-convert', { with: { 'resolution-mode': 'import' }});
type Workbook = Awaited<ReturnType<Converter['convertBinary']>>;
type Sheet = Workbook['sheets'][number];

/** Some 80,000 rows. The reader holds the whole workbook, which takes about 400 times the file's size. */
const MAX_WORKBOOK_MB = 4;
/** Older Excel for Mac counts days from 1904 instead of 1900. */
const DAYS_FROM_1900_TO_1904 = 1462;

function numberCell(value: number, pattern: string, dayOffset: number): Cell {
  if (Math.abs(value) >= 10 ** SPREADSHEET_DIGITS) {
    const unreadable = `is a number of more than ${SPREADSHEET_DIGITS} digits, which a spreadsheet cuts short; format the column as text and enter it again`;
    return { unreadable };
  }
  if (/^(General|@)$/i.test(pattern)) {
    return {
      value,
      text: new Decimal(value).toSignificantDigits(SPREADSHEET_DIGITS).toFixed(),
      isPercent: false,
    };
  }
  const { year, month, day, hours } = getFormatDateInfo(pattern);
  const shown = (as: string, offset = 0): string =>
    format(as, value + offset, { throws: false, nbsp: false });
  if (!year && !month && !day) return { value, text: shown(pattern), isPercent: isPercentFormat(pattern) };
  // A whole date's pattern depends on the reader's own settings, so its text is always ISO.
  const date = shown('yyyy-mm-dd', dayOffset);
  return { value, text: day && !hours ? date : shown(pattern, dayOffset), isPercent: false, date };
}

function rowsOf(workbook: Workbook, sheet: Sheet): Row[] {
  const dayOffset = workbook.calculationProperties?.epoch === 1904 ? DAYS_FROM_1900_TO_1904 : 0;
  const cellOf = ({ v, f, s, t }: Sheet['cells'][string]): Cell => {
    if (t === 'e') return { unreadable: `is the error ${v}; mend its formula` };
    if (typeof v === 'number')
      return numberCell(v, workbook.styles?.[s ?? 0]?.numberFormat ?? 'General', dayOffset);
    if (v == null && f != null) {
      return {
        unreadable: 'is a formula with no saved result; open the workbook in a spreadsheet and save it',
      };
    }
    return typeof v === 'boolean' ? String(v).toUpperCase() : String(v ?? '');
  };
  const rows = new Map<number, Row>();
  for (const [address, cell] of Object.entries(sheet.cells)) {
    const [, letters = '', digits] = /^([A-Z]+)(\d+)$/.exec(address) ?? [];
    const row = rows.get(Number(digits)) ?? { number: Number(digits), cells: [] };
    const column = [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
    while (row.cells.length < column) row.cells.push('');
    row.cells[column - 1] = cellOf(cell);
    rows.set(row.number, row);
  }
  for (const { start, end } of sheet.rows?.filter(({ size }) => size === 0) ?? []) {
    for (let number = start; number <= end; number++) {
      const row = rows.get(number);
      if (row) row.hidden = true;
    }
  }
  return [...rows.values()].sort((a, b) => a.number - b.number);
}

async function open(path: string): Promise<Workbook> {
  const bytes = readBytes(path, MAX_WORKBOOK_MB, 'save it as CSV UTF-8, which may be far larger');
  const { convertBinary } = await import('@borgar/xlsx-convert');
  try {
    return await convertBinary(bytes, path, { cellFormulas: true, imageCallback: () => 'unused' });
  } catch (error) {
    return refuseFile(
      path,
      `cannot be read as XLSX (${messageOf(error)}); save it again as XLSX with no password, or as CSV`,
    );
  }
}

/** The sheet that is named, or the only visible one that has the wanted columns. */
export async function readWorkbook(path: string, wanted: string[], sheetName?: string): Promise<Row[]> {
  const workbook = await open(path);
  const namesOf = (sheets: { name: string }[]): string => sheets.map(({ name }) => `"${name}"`).join(', ');
  const candidates = workbook.sheets
    .filter(({ name, hidden }) =>
      sheetName === undefined ? !hidden : name.toLowerCase() === sheetName.toLowerCase(),
    )
    .map((sheet) => ({ name: sheet.name, rows: rowsOf(workbook, sheet) }))
    .map((sheet) => ({ ...sheet, missing: findHeader(sheet.rows, wanted).missing.length }))
    .sort((a, b) => a.missing - b.missing);
  const complete = candidates.filter(({ missing }) => missing === 0);
  if (complete.length > 1) {
    refuseFile(path, `the sheets ${namesOf(complete)} all have the spec's columns; choose one with --sheet`);
  }
  return (
    candidates[0]?.rows ??
    refuseFile(path, `has no such sheet; pass --sheet with one of ${namesOf(workbook.sheets)}`)
  );
}
