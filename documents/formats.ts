// Numbers, money and dates as templates print them. A test holds this to templates/_library/formats.typ.
import { type LocaleFormats, minorUnits, type NumberStyle } from './locales';

const localDigits = (text: string, { digits }: LocaleFormats): string =>
  text.replace(/\d/g, (digit) => [...digits][Number(digit)] ?? digit);

/** Never rounds: it pads to `places`, and keeps any further digits that are not zero. */
function spell(decimal: string, style: NumberStyle, locale: LocaleFormats, places = 0): string {
  const [digits = '', written = ''] = decimal.replace('-', '').split('.');
  const fraction = written.replace(/0+$/, '').padEnd(places, '0');
  const groupEnd = new RegExp(`\\d(?=(\\d{${style.size}})*\\d{3}$)`, 'g');
  const whole = digits.length < style.from ? digits : digits.replace(groupEnd, `$&${style.group}`);
  const figures = localDigits(fraction ? whole + style.point + fraction : whole, locale);
  return (Number(decimal) < 0 ? style.minus : style.plus).replace('#', figures);
}

export const formatNumber = (decimal: string, locale: LocaleFormats): string =>
  spell(decimal, locale.number, locale);

export const formatPercent = (decimal: string, locale: LocaleFormats): string =>
  spell(decimal, locale.percent, locale);

export function formatMoney(decimal: string, currency: string, locale: LocaleFormats): string {
  const symbol = locale.symbols[currency] ?? currency;
  // A symbol that would touch the digits with a letter, as in CHF 12.00, is set off by a space.
  const gap = (edge: RegExp): string => (edge.test(symbol) ? '' : '\u00a0');
  const withSymbol = (pattern: string): string =>
    pattern
      .replace('¤#', `¤${gap(/[\p{S}\p{Z}]$/u)}#`)
      .replace('#¤', `#${gap(/^[\p{S}\p{Z}]/u)}¤`)
      .replace('¤', () => symbol);
  const style = {
    ...locale.money,
    plus: withSymbol(locale.money.plus),
    minus: withSymbol(locale.money.minus),
  };
  return spell(decimal, style, locale, minorUnits(currency));
}

export function formatDate(iso: string, locale: LocaleFormats): string {
  const [year, month, day = ''] = iso.split('-');
  return locale.date
    .replace('{y}', localDigits(String(Number(year)), locale))
    .replace('{m}', locale.months[Number(month) - 1] ?? '')
    .replace('{dd}', localDigits(day, locale))
    .replace('{d}', localDigits(String(Number(day)), locale));
}
