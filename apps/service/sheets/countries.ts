import deburr from 'lodash.deburr';
import type { LocaleFormats } from '../../../documents/locales';
import { CellProblem } from './cell';

/** The codes that each name stands for. */
type Names = Map<string, Set<string>>;

/** It loads some eighty languages, which most sheets have no use for. */
const library = (): typeof import('i18n-iso-countries') => require('i18n-iso-countries');

const comparable = (name: string): string =>
  deburr(name)
    .toLowerCase()
    .replace(/\bst\b/g, 'saint')
    .replace(/^the | and |[^\p{L}\p{M}]/gu, '');

/** CLDR has the names that shops show, and the library has the formal and the former ones. */
function collectNames(languages: string[]): Names {
  const names: Names = new Map();
  const codes = Object.entries(library().getAlpha2Codes());
  for (const language of languages) {
    const shown = (['long', 'short'] as const).map(
      (style) => new Intl.DisplayNames([language, 'en'], { type: 'region', style }),
    );
    const listed = library().getNames(language.replace(/-.*/, ''), { select: 'all' });
    for (const [code, longCode] of codes) {
      const all = [code, longCode, ...shown.map((each) => each.of(code) ?? code), ...(listed[code] ?? [])];
      for (const name of [...new Set(all)].map(comparable))
        names.set(name, (names.get(name) ?? new Set<string>()).add(code));
    }
  }
  return names;
}

const collected = new Map<string, Names>();

function lookUp(name: string, languages: string[]): string[] | undefined {
  const names = collected.get(String(languages)) ?? collectNames(languages);
  collected.set(String(languages), names);
  const codes = names.get(comparable(name));
  return codes && [...codes];
}

/** ISO 3166's two letters, for a name in the sheet's language, in English, or else in any other. */
export function readCountry(text: string, locale?: LocaleFormats): string | CellProblem {
  if (/^[A-Z]{2}$/.test(text)) return text;
  const [code, other] =
    lookUp(text, [locale?.tag ?? 'en']) ??
    lookUp(text, ['en']) ??
    lookUp(text, library().getSupportedLanguages()) ??
    [];
  if (!code) return new CellProblem('is not a country that is known; write its two letters, such as DE');
  return other ? new CellProblem(`could be ${code} or ${other}; write the country's two letters`) : code;
}
