import type { RetryPolicy } from './contract';
import { DAY, SECOND } from './duration';

/** A fraction in [0, 1) from an attempt ID, so that every reader of a journal computes the same wait. */
function jitter(attemptId: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < attemptId.length; index++) {
    hash = Math.imul(hash ^ attemptId.charCodeAt(index), 0x01000193);
  }
  return (hash >>> 0) / 2 ** 32;
}

/** Between half and all of `initial` doubled for each earlier try, up to `max`. */
export function backoffMs({ initialMs, maxMs }: RetryPolicy, tries: number, attemptId: string): number {
  return Math.ceil(Math.min(maxMs, initialMs * 2 ** (tries - 1)) * (1 - jitter(attemptId) / 2));
}

/** At least `max`, spread so that steps which blocked together do not return together. */
export function blockedWaitMs({ maxMs }: RetryPolicy, attemptId: string): number {
  return Math.ceil(maxMs * (1 + jitter(attemptId) / 4));
}

/** Beyond this a wait means never, and the sum with today must stay a valid date. */
const MAX_RETRY_AFTER_MS = 3650 * DAY;
const HTTP_DATE = /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? .* \d\d:\d\d:\d\d (GMT|\d{4})$/;

/** The wait that a `Retry-After` header asks for; nothing for junk or a time that has passed. */
export function parseRetryAfter(header: string | undefined, now: number): number | undefined {
  const text = header?.trim() ?? '';
  let wait = Number.NaN;
  if (/^\d+(\.\d+)?$/.test(text)) wait = Math.ceil(Number(text) * SECOND);
  // The asctime form names no zone, and would be read as local time.
  else if (HTTP_DATE.test(text)) wait = Date.parse(text.endsWith('GMT') ? text : `${text} GMT`) - now;
  return wait > 0 ? Math.min(wait, MAX_RETRY_AFTER_MS) : undefined;
}
