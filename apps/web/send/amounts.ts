// Amounts as people type them. One that has a single reading is sent as that; about any other, the person is asked.

/** Groups of three, or India's groups of two before the last. */
const GROUPED = /^[1-9]\d{0,2}([., '])\d{3}(?:\1\d{3})*$|^[1-9]\d?(,)(?:\d\d,)+\d{3}$/;
/** A thousand and more in half the world, and a little over one in the rest. */
const EITHER_WAY = /^(-?[1-9]\d{0,2})([.,])(\d{3})$/;

const tidied = (text: string): string =>
  text.trim().replace(/\s/g, ' ').replaceAll('’', "'").replace(/^[−–]/, '-').replace(/^\+/, '');

function readFigures(figures: string): string | undefined {
  if (/^\d+$/.test(figures)) return figures;
  const [, whole = '', point, fraction] = /^(.*)([.,])(\d+)$/.exec(figures) ?? [];
  if (point && /^\d*$/.test(whole)) return `${whole || 0}.${fraction}`;
  if (GROUPED.test(figures)) return figures.replace(/\D/g, '');
  return point && GROUPED.test(whole) && !whole.includes(point)
    ? `${whole.replace(/\D/g, '')}.${fraction}`
    : undefined;
}

/** The text as the API takes it. Whatever has no reading, or two, stays as it was typed. */
export function readAmount(typed: string, format: string | undefined): string {
  if (format !== 'decimal' && format !== 'percent') return typed;
  const text = tidied(typed);
  if (format === 'decimal' && EITHER_WAY.test(text)) return text;
  const [, minus = '', figures = '', sign = ''] = /^(-?)([\d.,' ]*\d) ?(%?)$/.exec(text) ?? [];
  const read = readFigures(figures);
  return read ? minus + read + sign : typed;
}

function writesComma(locale: unknown): boolean {
  try {
    return (1.5).toLocaleString(String(locale)).includes(',');
  } catch {
    return false;
  }
}

export interface Question {
  message: string;
  /** Each `text` has one reading. */
  answers: { label: string; text: string }[];
}

/**
 * A point is taken as the decimal mark only where neither the `locales` nor the browser write a comma. It is never
 * taken for thousands unasked, since a form also opens with the decimals of earlier requests.
 */
export function askAbout(
  value: unknown,
  format: string | undefined,
  locales: unknown[],
): Question | undefined {
  const [typed, whole, mark, fraction = ''] =
    (format === 'decimal' && typeof value === 'string' && EITHER_WAY.exec(tidied(value))) || [];
  if (!typed || (mark === '.' && ![...locales, navigator.language].some(writesComma))) return undefined;
  const thousands = whole + fraction;
  const small = `${whole} point ${fraction.replace(/(?<=\d)0+$/, '')}`;
  return {
    message: `is “${typed}”, which can mean ${thousands} or ${small}; choose one`,
    answers: [
      { label: thousands, text: thousands },
      { label: small, text: `${whole}.${fraction.endsWith('0') ? fraction.slice(0, 2) : `${fraction}0`}` },
    ],
  };
}
