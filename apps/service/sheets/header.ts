import { excerpt } from '../../../protocol/reasons';
import { normaliseText } from '../../../protocol/unicode';
import { refuseFile } from './batch-file';
import { cellText, type Row } from './cell';

/** Titles and export details take a few rows, not a screenful. */
export const MAX_ROWS_ABOVE_HEADER = 50;
const MAX_HEADINGS_SHOWN = 20;
const MAX_HEADING_CHARACTERS = 200;

/** A survey's question may be a heading. A longer text is not worth the time that it takes to compare. */
const MAX_NAME_CHARACTERS = 2000;

/** "Unit Price" is the column `unit_price`. */
export const columnName = (heading: string): string =>
  normaliseText(heading.slice(0, MAX_NAME_CHARACTERS), 'NFKC')
    .toLowerCase()
    .replace(/[\s_\-\p{Cf}]/gu, '');

interface Header {
  row: Row | undefined;
  /** The wanted columns that it lacks. */
  missing: string[];
}

/** The first row that names the most of the wanted columns. */
export function findHeader(rows: Row[], wanted: string[]): Header {
  let best: Header = {
    row: rows.find(({ cells }) => cells.some((cell) => cellText(cell).trim())),
    missing: wanted,
  };
  for (const row of rows.slice(0, MAX_ROWS_ABOVE_HEADER + 1)) {
    const names = new Set(row.cells.map((cell) => columnName(cellText(cell))));
    const missing = wanted.filter((name) => !names.has(columnName(name)));
    if (missing.length < best.missing.length) best = { row, missing };
  }
  return best;
}

/** The header's row, where in it each wanted column is, and its other headings. */
export function locateColumns(
  path: string,
  rows: Row[],
  wanted: string[],
): { header: Row; positions: number[]; unusedColumns: string[] } {
  const { row: header, missing } = findHeader(rows, wanted);
  if (!header) return refuseFile(path, 'is empty; export it again');
  const headings = header.cells.map((cell) => cellText(cell).trim());
  if (missing.length) {
    const found = headings.filter(Boolean).slice(0, MAX_HEADINGS_SHOWN);
    refuseFile(
      path,
      `has no column ${missing.map((name) => `"${name}"`).join(', ')}; row ${header.number} has ${found.map((name) => JSON.stringify(name.slice(0, 60))).join(', ')}. Rename the column in the file, or use one of these in its place`,
    );
  }
  const positions = wanted.map((name) => {
    const [position = 0, other] = headings.flatMap((text, at) =>
      columnName(text) === columnName(name) ? at : [],
    );
    if (other === undefined) return position;
    return refuseFile(path, `row ${header.number} has the column "${name}" twice; rename or remove one`);
  });
  const used = new Set(positions);
  const unusedColumns = headings.flatMap((text, at) =>
    text && !used.has(at) ? excerpt(text, MAX_HEADING_CHARACTERS) : [],
  );
  return { header, positions, unusedColumns };
}
