import Decimal from 'decimal.js';
import { MAX_DECIMAL_PLACES } from '../../../documents/data-schema';
import { isCurrency } from '../../../documents/locales';
import { normaliseText } from '../../../protocol/unicode';
import {
  type Cell,
  CellProblem,
  type Notation,
  type NumberCell,
  plainFigures,
  SPREADSHEET_DIGITS,
} from './cell';
import type { ColumnType } from './column-types';
import { readCountry } from './countries';
import { splitSigns } from './currency-signs';
import { readDate } from './dates';
import { ROUNDED, readDecimal, SPREADSHEET_EXPONENT } from './decimals';
import { formatCodePoint, INVISIBLE } from './written-command';

/** Empty text stands for an empty cell. */
export type Value = string | number | boolean;

const FORMULA_ERROR = /^(#(N\/A|N\/D|NV|(DIV\/0|[\p{Lu}¡¿]{3,})[!?])|#{4,}|Err:\d{3})$/u;
const CONTROL = /[^\P{Cc}\t\n]/u;
/** How exports keep a spreadsheet from taking text for a number or a formula: ="00123" or '00123. */
const TEXT_GUARD = /^="([^"]*)"$|^'(\d{3,}|[=+\-@].*)$/s;
const TIME = /^-?\d+:\d\d(:\d\d)?$/;
/** Turkish writes it first. */
export const PERCENT_SIGN = /^% ?| ?[%٪]$/;
const TRUTH = new Map(Object.entries({ true: true, yes: true, 1: true, false: false, no: false, 0: false }));

/** As typed, with any guard. */
export const cleanText = (text: string): string => normaliseText(text.replace(/\r\n?/g, '\n').trim());

export const withoutGuard = (text: string): string => cleanText(text).replace(TEXT_GUARD, '$1$2').trim();

function textProblem(text: string): CellProblem | undefined {
  if (FORMULA_ERROR.test(text))
    return new CellProblem("is a spreadsheet's error; mend the formula or widen the column");
  const [control] = CONTROL.exec(text) ?? [];
  return control
    ? new CellProblem(`holds the control character ${formatCodePoint(control)}; remove it`)
    : undefined;
}

/** The whole key is checked later, but only here can the problem name its cell. */
export function keyProblem(text: string): CellProblem | undefined {
  const [hidden] = INVISIBLE.exec(text) ?? [];
  return hidden
    ? new CellProblem(`holds the invisible character ${formatCodePoint(hidden)}; type it again`)
    : undefined;
}

function readAmount(text: string, places: number, notation: Notation): Decimal | CellProblem {
  const { amount, signs } = notation.hasSigns ? splitSigns(text) : { amount: text, signs: [] };
  const { number, money } = notation.locale ?? {};
  // A few locales write money with other marks than numbers, and programs differ on which they follow.
  const isInDoubt = signs.length > 0 && number?.point !== money?.point;
  return readDecimal(amount, places, isInDoubt ? { ...notation, locale: undefined } : notation);
}

function toDecimal(cell: string | NumberCell, type: ColumnType, notation: Notation): Decimal | CellProblem {
  const isRate = type.kind === 'percent';
  if (typeof cell === 'string' ? TIME.test(cell) : cell.kind === 'time') {
    return new CellProblem(
      'is a time, but a number is wanted; write 7:30 as 7.5, or multiply it by 24 in a column that is formatted as a number',
    );
  }
  if (typeof cell === 'string')
    return readAmount(
      isRate ? plainFigures(cell).replace(PERCENT_SIGN, '') : cell,
      'places' in type ? type.places : 0,
      notation,
    );
  if (cell.kind === 'date')
    return new CellProblem('is formatted as a date, but a number is wanted; enter it again as one');
  const isPercent = cell.kind === 'percent';
  if (isPercent && !isRate)
    return new CellProblem('is a percentage, but a plain number is wanted; format it as one');
  return new Decimal(cell.value).toSignificantDigits(SPREADSHEET_DIGITS).times(isPercent ? 100 : 1);
}

/** One spelling for each value, so that a sheet that was saved another way still makes the same commands. */
export function cellValue(written: Cell, type: ColumnType, notation: Notation = {}): Value | CellProblem {
  if (written instanceof CellProblem) return written;
  const text = withoutGuard(typeof written === 'string' ? written : written.text);
  const cell = typeof written === 'string' ? text : written;
  if (cell === '') return '';
  const problem = textProblem(text);
  if (problem) return problem;

  switch (type.kind) {
    case 'text':
      if (type.code === 'country') return readCountry(text, notation.locale);
      if (type.code === 'currency' && isCurrency(text.toUpperCase())) return text.toUpperCase();
      return SPREADSHEET_EXPONENT.test(text) ? new CellProblem(ROUNDED) : text;
    case 'boolean':
      return TRUTH.get(text.toLowerCase()) ?? new CellProblem('must be true or false');
    case 'date':
      return (typeof cell === 'object' && cell.date) || readDate(text, notation);
    case 'number': {
      const decimal = toDecimal(cell, type, notation);
      if (decimal instanceof CellProblem) return decimal;
      const exact = decimal.eq(decimal.toNumber());
      return exact ? decimal.toNumber() : new CellProblem('has more digits than can be kept; round it');
    }
    case 'decimal':
    case 'percent': {
      const decimal = toDecimal(cell, type, notation);
      if (decimal instanceof CellProblem) return decimal;
      if (decimal.decimalPlaces() <= MAX_DECIMAL_PLACES)
        return decimal.toFixed(Math.max(type.places, decimal.decimalPlaces()));
      const inFull = typeof cell === 'string' ? '' : `is ${decimal.toFixed()}, which `;
      return new CellProblem(
        `${inFull}has more than ${MAX_DECIMAL_PLACES} decimal places; round it in the sheet, as with =ROUND(…, 2)`,
      );
    }
  }
}
