import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { LIBRARY } from './locations';

/** The part of a locale's formats that reading a spreadsheet needs. */
export interface LocaleFormats {
  number: { point: string; group: string };
  months: string[];
  /** Of a date in figures, such as `dmy`. */
  order: string;
}

const TAG = /^([a-z]{2,3})(?:-([A-Z][a-z]{3}))?(?:-([A-Z]{2}|\d{3}))?$/;

let table: Map<string, unknown> | undefined;

/** The table that templates read too. Intl is avoided because its answers change between Node versions. */
function entry<Value>(name: string): Value | undefined {
  table ??= new Map(
    readFileSync(join(LIBRARY, 'locales.jsonl'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  );
  return table.get(name) as Value | undefined;
}

/** A region that the table lacks gets its language's formats. */
export function localeFormats(tag: string): LocaleFormats | undefined {
  const [, language = '', script, region] = TAG.exec(tag) ?? [];
  const base = entry<LocaleFormats>(language);
  const own = entry<LocaleFormats>(`${language}-${script}`) ?? entry<LocaleFormats>(`${language}-${region}`);
  return base && { ...base, ...own };
}

export const isLocale = (tag: string): boolean => entry(TAG.exec(tag)?.[1] ?? '') !== undefined;

export const isCurrency = (code: string): boolean => Object.hasOwn(entry<object>('currencies') ?? {}, code);
