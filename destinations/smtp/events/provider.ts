import type { Adapter } from '../../adapter';
import { findAddresses } from '../../mailbox/addresses';

/** A hosted relay that posts events. It rewrites the return path, so its bounces reach no mailbox of ours. */
export interface Provider extends Required<Pick<Adapter, 'readEvent'>> {
  /** The header lines by which its events name this mail. */
  mark(effectKey: string, token: string): string[];
}

/** A repeat may keep its first signature, so `maxAgeMs` must outlast the provider's retries. */
export const isRecent = (signedAt: number, maxAgeMs: number): boolean =>
  Math.abs(Date.now() - signedAt) <= maxAgeMs;

/** A provider goes by the return path, so the bounce of a list's member or of a forward comes under our recipient's name. */
export function namesAnother(words: string, recipient = ''): boolean {
  const named = findAddresses(words.toLowerCase());
  return named.length > 0 && !named.includes(recipient.toLowerCase());
}

/** For a body that holds its own signature. Until that is checked, a stranger must learn nothing from the answer. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
