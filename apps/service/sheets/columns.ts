// A file's columns before there is a spec to name them. This only suggests: a spec finds its own header.
import type { Columns } from '../../../protocol/batch-api';
import { excerpt } from '../../../protocol/reasons';
import { readText, refuseFile } from './batch-file';
import { cellText, isBlank, type Row } from './cell';
import { topRowsByDelimiter } from './delimited';
import { isWorkbook } from './table';
import { topRowsBySheet } from './workbook';

const SAMPLES = 20;
const MAX_COLUMNS = 300;
const MAX_CHARACTERS = 200;

/** Headings are words, where the rows below hold numbers and dates too, and a title fills one cell. */
const headingsIn = ({ cells }: Row): number =>
  cells.filter((cell) => typeof cell === 'string' && /\p{L}/u.test(cell)).length;

const guessHeader = (rows: Row[]): Row | undefined =>
  rows.find((row) => headingsIn(row) === Math.max(...rows.map(headingsIn)) && headingsIn(row) > 0);

/** Under the right delimiter, the rows are as long as their header. */
function scoreFit(rows: Row[]): number {
  const header = guessHeader(rows);
  return header
    ? rows.filter(({ cells }) => cells.length === header.cells.length).length * (headingsIn(header) - 1)
    : -1;
}

const best = <Item>(items: Item[], score: (item: Item) => number): Item | undefined =>
  items.toSorted((a, b) => score(b) - score(a))[0];

export async function readColumns(
  path: string,
  { encoding, sheet }: { encoding?: string; sheet?: string },
): Promise<Columns> {
  const sheets = isWorkbook(path) ? await topRowsBySheet(path) : undefined;
  const sizeOf = (name: string): number =>
    (sheets?.get(name) ?? []).reduce((sum, { cells }) => sum + cells.length, 0);
  const chosen = sheets && (sheet && sheets.has(sheet) ? sheet : best([...sheets.keys()], sizeOf));
  const rows =
    (sheets ? sheets.get(chosen ?? '') : best(topRowsByDelimiter(readText(path, encoding)), scoreFit)) ?? [];
  const header = guessHeader(rows) ?? refuseFile(path, 'has no row of headings; add one above the rows');
  const below = rows.filter(({ number }) => number > header.number);
  const columns = header.cells.slice(0, MAX_COLUMNS).flatMap((heading, index) => {
    if (isBlank(heading)) return [];
    const samples = below
      .map(({ cells }) => excerpt(cellText(cells[index]).trim(), MAX_CHARACTERS))
      .slice(0, SAMPLES);
    return { name: excerpt(cellText(heading).trim(), MAX_CHARACTERS), samples };
  });
  return { columns, sheet: chosen, sheets: sheets && [...sheets.keys()] };
}
