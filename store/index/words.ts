// How text is matched. Both databases get only the folded text, so they agree, and nothing typed is ever syntax.
import { createHash } from 'node:crypto';
import deburr from 'lodash.deburr';

/** Normalising is quadratic in a run of marks, and nobody searches by the end of a longer text. */
const MAX_CHARACTERS = 500;
const MAX_QUERY_WORDS = 12;

/** Its letters and digits as words, with no case and no accents. */
export const wordsOf = (text: string): string[] =>
  // Through capitals, which makes one letter of σ and ς.
  deburr(text.slice(0, MAX_CHARACTERS).normalize('NFKD').toLowerCase().toUpperCase().toLowerCase())
    .replaceAll('ς', 'σ')
    .replace(/[\p{M}\p{DI}]/gu, '')
    .match(/[\p{L}\p{N}]+/gu) ?? [];

/** Random names hold every short number sooner or later, so they are found only whole. */
const RANDOM_NAME = /(?:delivery-)?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}/gi;

/** How German and Scandinavian names are typed on a keyboard that lacks their letters. */
const SPELT_OUT: Record<string, string> = { ä: 'ae', ö: 'oe', ü: 'ue', ø: 'oe', å: 'aa' };
const spellOut = (text: string): string =>
  text
    .slice(0, MAX_CHARACTERS)
    .normalize()
    .replace(/[äöüøå]/gi, (letter) => SPELT_OUT[letter.toLowerCase()] ?? letter);

/** As in O'Brien and Müller-Lüdenscheidt. */
const INSIDE_A_NAME = /(?<=\p{L})['’ʼ`´-](?=\p{L})/gu;

function spellingsOf(text: string): Set<string> {
  const joined = text.replace(INSIDE_A_NAME, '');
  return new Set([text, joined, spellOut(text), spellOut(joined)]);
}

/** Each word once, with a space on either side. `codes` are also found when typed without their punctuation. */
export function searchText(texts: string[], codes: string[]): string {
  const named = (text: string): string => text.slice(0, MAX_CHARACTERS).replace(RANDOM_NAME, ' ');
  const words = [
    ...[...codes, ...texts].flatMap((text) => [...spellingsOf(named(text))].flatMap(wordsOf)),
    ...codes.map((code) => wordsOf(named(code)).join('')),
  ];
  return ` ${[...new Set(words)].filter(Boolean).join(' ')} `;
}

/** Stands for a key, an ID or a reference, which is matched whole. 48 bits fit a number, and almost never collide. */
export function hashIdentifier(text: string): number | undefined {
  const folded = wordsOf(text).join('') || text.trim();
  return folded ? createHash('sha256').update(folded).digest().readUIntBE(0, 6) : undefined;
}

export interface Query {
  /** The words as typed, and spelt out if that differs, so that Müller finds Mueller. A row must match one list. */
  spellings: string[][];
  identifiers: number[];
}

export function parseQuery(text: string): Query {
  // A link or a Message-ID that was pasted holds a workflow ID or an effect key.
  const within = (text.match(/\b[0-9a-f]{32}\b/gi) ?? []).flatMap((hex) => [hex, `delivery-${hex}`]);
  return {
    spellings: [...new Set([text.slice(0, MAX_CHARACTERS).normalize(), spellOut(text)])]
      .map((spelling) => [...new Set(wordsOf(spelling))].slice(0, MAX_QUERY_WORDS))
      .filter((words) => words.length),
    identifiers: [text, ...within].flatMap((one) => hashIdentifier(one) ?? []),
  };
}
