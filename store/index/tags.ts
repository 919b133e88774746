// What the stops look up in the index. A tag lies among a row's identifiers, as a digest, which no search would spell.
import { hash } from 'node:crypto';
import type { DocumentFacts } from '../../protocol/document-facts';
import { wordsOf } from './words';

type Numbered = Pick<DocumentFacts, 'title' | 'number'>;

const formatTag = (...parts: string[]): string => hash('sha1', JSON.stringify(parts));

const dropZeros = (text: string): string => text.replace(/(?<!\d)0+(?=\d)/g, '');

/**
 * A document's kind and number, less case, punctuation and leading zeros. The first spelling keeps groups of digits apart,
 * since 2026-1-11 is not 2026-11-1. The second, if it differs, runs them together, since 2026-001 may be typed as 2026001.
 */
export function spellNumber({ title = '', number = '' }: Numbered): string[] {
  const grouped = wordsOf(number)
    .join(' ')
    .replace(/(?<!\d) | (?!\d)/g, '');
  if (!grouped) return [];
  const kind = wordsOf(title).join('');
  return [...new Set([grouped, grouped.replaceAll(' ', '')].map((text) => `${kind}:${dropZeros(text)}`))];
}

/** Both come from `spellNumber`. */
export const isSameNumber = (ours: string[], theirs: string[]): boolean =>
  ours.includes(theirs[0] ?? '') || theirs.includes(ours[0] ?? '');

export const numberTag = (subject: string, destination: string, spelling: string): string =>
  formatTag('number', subject, destination, spelling);

/** `address` is a bare one. A row keeps its tags, so a mail that was taken and then bounced has both. */
export const addressTag = (subject: string, address: string, fate: 'dead' | 'taken'): string =>
  formatTag(fate, subject, address);
