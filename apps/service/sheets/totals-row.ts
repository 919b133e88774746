import Decimal from 'decimal.js';
import { type Cell, CellProblem, cellText, type DataRow, isBlank, type Notation } from './cell';
import { cellValue } from './cell-values';

/** A row with another label is refused like any that makes no command. */
const LABEL = /^(grand total|totals?|sum|summe|gesamt(summe)?|tota(al|le|lt)|suma|razem|итого|合計|合计):?$/i;

/** Also of a part of the rows, as in "Total for Ana". */
const ANY_LABEL =
  /^\s*(grand |sub-?|zwischen|sous-)?(totals?|sum|summe|gesamt(summe)?|tota(al|le|lt)|suma|razem|итого|合計|合计)(?![\p{L}\d-])/iu;

export const isTotalLabel = (cell: Cell | undefined): boolean =>
  typeof cell === 'string' && ANY_LABEL.test(cell);

/** Whether the last row says that it is a total, and holds nothing else but the sums of the rows above it. */
export function endsInTotals(rows: DataRow[], notations: Notation[]): boolean {
  const last = rows.at(-1);
  const label = last?.cells.findIndex((cell) => LABEL.test(cellText(cell).trim())) ?? -1;
  if (!last || last.problem || label < 0) return false;

  function readNumber({ cells }: DataRow, index: number): Decimal {
    const [cell = '', notation] = [cells[index], notations[index]];
    const value = cellValue(cell, { kind: 'decimal', places: 0 }, notation);
    return new Decimal(value instanceof CellProblem ? Number.NaN : String(value || 0));
  }
  const sumAbove = (index: number): Decimal =>
    rows.slice(0, -1).reduce((sum, row) => sum.plus(readNumber(row, index)), new Decimal(0));
  const filled = [...last.cells.keys()].filter((index) => index !== label && !isBlank(last.cells[index]));
  return filled.length > 0 && filled.every((index) => readNumber(last, index).eq(sumAbove(index)));
}
