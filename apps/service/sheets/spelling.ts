// A column has one value in a row, but the spec may write it in several ways.
import { DECIMAL } from '../../../documents/data-schema';
import { formatDate, formatMoney, formatNumber } from '../../../documents/formats';
import { isCurrency, localeFormats } from '../../../documents/locales';
import { type Cell, CellProblem, cellText, type Notation, plainFigures } from './cell';
import { cellValue, cleanText, PERCENT_SIGN, type Value, withoutGuard } from './cell-values';
import { NO_CENTS } from './decimals';
import { quoted } from './drafts';
import type { Column, Spelling } from './spec';

/** Whom a command's dates and amounts are written for. */
export interface Reader {
  locale: string;
  currency: string;
}

type ReaderSpelling = 'date' | 'number' | 'money';

/** A template may parse these, whatever its schema says. */
const BARE_VALUE = /^(-?\d+(\.\d+)?|\d{4}-\d\d-\d\d)$/;

export const isForReader = (spelling: Spelling): spelling is ReaderSpelling =>
  spelling === 'date' || spelling === 'number' || spelling === 'money';

/** With the places that the cell has, since "{euros}.{cents}" needs every zero of it. */
function spellFigures(cell: Cell, text: string, isRate: boolean, notation: Notation): Value | CellProblem {
  if (/^[-+]$/.test(text)) return text.replace('+', '');
  const read = (places: number): Value | CellProblem =>
    cellValue(cell, { kind: isRate ? 'percent' : 'decimal', places }, notation);
  const shortest = read(0);
  if (shortest instanceof CellProblem) return shortest;
  if (DECIMAL.test(text) && Number(text) === Number(shortest)) return text;
  const figures = plainFigures(text);
  // A zero before it would join the digits of "{euros}{fraction}".
  if (/^[.,]\d+$/.test(figures)) return `.${figures.slice(1)}`;
  const padded = read(/[.,](\d{1,6})\D*$/.exec(figures)?.[1]?.length ?? 0);
  return String(padded).replace(/\D/g, '') === figures.replace(/\D/g, '') ? padded : shortest;
}

function spellText(cell: Cell, value: Value, column: Column, spelling: Spelling): Value {
  const text = withoutGuard(cellText(cell));
  if (spelling === 'key') {
    // Dropping a guard would give a new key to a document that was sent with it, and so send it again.
    const guarded = cleanText(cellText(cell));
    return guarded === text || column.pattern?.test(guarded) === false ? value : guarded;
  }
  // An address wants the name of its country.
  if ('code' in column.type && column.type.code === 'country') return text;
  const shown = typeof cell === 'object' && 'shown' in cell ? cell.shown : undefined;
  return shown && !(spelling === 'data' && BARE_VALUE.test(String(value))) ? cleanText(shown) : value;
}

/** `value` is the cell's, and not empty. What is for the reader comes out plain, for `spellForReader`. */
export function spell(
  cell: Cell,
  value: Value,
  column: Column,
  spelling: Spelling,
  notation: Notation,
): Value | CellProblem {
  const isText = column.type.kind === 'text';
  // 0.2.0 took that dash for a minus, so the row may have been sent under another key.
  if (spelling === 'key' && !isText && NO_CENTS.test(cellText(cell).trim()))
    return new CellProblem('has a dash that could be a minus; write its cents', 'it is part of the key');
  switch (spelling) {
    case 'plain':
      return value;
    case 'key':
    case 'data':
    case 'shown':
      return isText ? spellText(cell, value, column, spelling) : value;
    case 'rate':
      return Number(value) > 0 && Number(value) < 1 && PERCENT_SIGN.test(plainFigures(cellText(cell).trim()))
        ? `${value}%`
        : value;
    case 'in-decimal':
    case 'in-percent':
    case 'in-negative': {
      const figures = isText ? spellFigures(cell, String(value), spelling === 'in-percent', notation) : value;
      return spelling === 'in-negative' && typeof figures !== 'object' && String(figures).startsWith('-')
        ? new CellProblem(
            'has a minus, although it is subtracted already; remove the minus',
            'the spec puts one before it',
          )
        : figures;
    }
    case 'in-date': {
      // It may be just the year, or the time. The whole is read once it is put together.
      const date = cellValue(cell, { kind: 'date' }, notation);
      const isWholeDate = typeof cell !== 'object' || /\d\D+\d+\D+\d/.test(String(value));
      return date instanceof CellProblem || !isWholeDate ? value : date;
    }
    case 'date':
      return cellValue(cell, { kind: 'date' }, notation);
    case 'number':
    case 'money': {
      const kind = column.type.kind === 'percent' ? 'percent' : 'decimal';
      return cellValue(cell, { kind, places: spelling === 'money' ? 2 : 0 }, notation);
    }
  }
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
