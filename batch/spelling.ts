// A column has one value in a row, but the spec may write it in several ways.
import { formatDate, formatMoney, formatNumber } from '../documents/formats';
import { isCurrency, type LocaleFormats, localeFormats } from '../documents/locales';
import { type Cell, CellProblem, textOf } from './cell';
import { cellValue, cleanText, type Value } from './cell-values';
import { quoted } from './drafts';
import type { Column, Spelling } from './spec';

/** Whom a command's dates and amounts are written for. */
export interface Reader {
  locale: string;
  currency: string;
}

export type ReaderSpelling = 'date' | 'number' | 'money';

/** A template may parse these, whatever its schema says. */
const BARE_VALUE = /^(-?\d+(\.\d+)?|\d{4}-\d\d-\d\d)$/;

export const isForReader = (spelling: Spelling): spelling is ReaderSpelling =>
  spelling === 'date' || spelling === 'number' || spelling === 'money';

/** `value` is the cell's, and not empty. What is for the reader comes out plain, for `spellForReader`. */
export function spell(
  cell: Cell,
  value: Value,
  column: Column,
  spelling: Spelling,
  locale?: LocaleFormats,
): Value | CellProblem {
  if (spelling === 'date') return cellValue(cell, { kind: 'date' }, locale);
  if (isForReader(spelling)) {
    const kind = column.type.kind === 'percent' ? 'percent' : 'decimal';
    return cellValue(cell, { kind, places: spelling === 'money' ? 2 : 0 }, locale);
  }
  if (column.type.kind !== 'text' || spelling === 'plain') return value;
  if (spelling === 'key') {
    // Dropping a guard would give a new key to a document that was sent with it, and so send it again.
    const guarded = cleanText(textOf(cell));
    return column.pattern?.test(guarded) === false ? value : guarded;
  }
  const shown = typeof cell === 'object' && 'shown' in cell ? cell.shown : undefined;
  return shown && !(spelling === 'data' && BARE_VALUE.test(String(value))) ? cleanText(shown) : value;
}

export function spellForReader(
  plain: string,
  spelling: ReaderSpelling,
  reader: Reader,
): string | CellProblem {
  const locale = localeFormats(reader.locale);
  if (!locale)
    return new CellProblem(`cannot be written for the locale ${quoted(reader.locale)}; use a tag such as de`);
  if (spelling === 'date') return formatDate(plain, locale);
  if (spelling === 'number') return formatNumber(plain, locale);
  return isCurrency(reader.currency)
    ? formatMoney(plain, reader.currency, locale)
    : new CellProblem(`cannot be written in the currency ${quoted(reader.currency)}; use a code such as EUR`);
}
