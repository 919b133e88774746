import { DAY, SECOND } from '../protocol/duration';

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
