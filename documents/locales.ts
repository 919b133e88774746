import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LIBRARY } from './locations';

export interface NumberStyle {
  /** `#` stands for the digits, and `¤` for the currency. */
  plus: string;
  minus: string;
  point: string;
  group: string;
  /** Of every group but the last. */
  size: number;
  /** The fewest digits that are grouped. */
  from: number;
}

export interface LocaleFormats {
  tag: string;
  rtl: boolean;
  digits: string;
  number: NumberStyle;
  percent: NumberStyle;
  money: NumberStyle;
  /** By currency, where the symbol is not the code. */
  symbols: Record<string, string>;
  /** Such as `{d}. {m} {y}`. */
  date: string;
  /** A date in figures, as a spreadsheet's number format. */
  shortDate: string;
  months: string[];
  /** Of a date in figures, such as `dmy`. */
  order: string;
}

const TAG = /^([a-z]{2,3})(?:-([A-Z][a-z]{3}))?(?:-([A-Z]{2}|\d{3}))?$/;

let table: Map<string, unknown> | undefined;

/** The table that templates read too. Intl is avoided because its answers change between Node versions. */
function readTable(): Map<string, unknown> {
  table ??= new Map(
    readFileSync(join(LIBRARY, 'locales.jsonl'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  );
  return table;
}

const entry = <Value>(name: string): Value | undefined => readTable().get(name) as Value | undefined;

/** A region that the table lacks gets its language's formats. */
export function localeFormats(tag: string): LocaleFormats | undefined {
  const [, language = '', script, region] = TAG.exec(tag) ?? [];
  const base = entry<LocaleFormats>(language);
  const own = entry<LocaleFormats>(`${language}-${script}`) ?? entry<LocaleFormats>(`${language}-${region}`);
  return base && { ...base, ...own, tag, symbols: { ...base.symbols, ...own?.symbols } };
}

export const isLocale = (tag: string): boolean => entry(TAG.exec(tag)?.[1] ?? '') !== undefined;

export const isCurrency = (code: string): boolean => Object.hasOwn(entry<object>('currencies') ?? {}, code);

/** As any locale writes it. */
export const currencySymbols = (currency: string): string[] =>
  [...readTable().values()].flatMap((each) => (each as Partial<LocaleFormats>).symbols?.[currency] ?? []);

export const minorUnits = (currency: string): number | undefined =>
  entry<Record<string, number>>('currencies')?.[currency];
