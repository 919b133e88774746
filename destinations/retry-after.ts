import { DAY, SECOND } from '../protocol/duration';

/** A daily quota is the longest wait that a destination can mean. After it, we ask again. */
const MAX_RETRY_AFTER_MS = DAY;
/** Some servers send a time since 1970. From here on a number is one: 2001, or as a wait 31 years. */
const FIRST_EPOCH_SECONDS = 1e9;
const FIRST_EPOCH_MS = FIRST_EPOCH_SECONDS * SECOND;
const HTTP_DATE = /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? .* \d\d:\d\d:\d\d (GMT|\d{4})$/;

function computeWait(number: number, now: number): number {
  if (number >= FIRST_EPOCH_MS) return number - now;
  return number >= FIRST_EPOCH_SECONDS ? number * SECOND - now : number * SECOND;
}

/** The wait that a `Retry-After` header asks for; nothing for junk or a time that has passed. */
export function parseRetryAfter(header: string | undefined, now: number): number | undefined {
  const text = header?.trim() ?? '';
  let wait = Number.NaN;
  if (/^\d+(\.\d+)?$/.test(text)) wait = Math.ceil(computeWait(Number(text), now));
  // The asctime form names no zone, and would be read as local time.
  else if (HTTP_DATE.test(text)) wait = Date.parse(text.endsWith('GMT') ? text : `${text} GMT`) - now;
  return wait > 0 ? Math.min(wait, MAX_RETRY_AFTER_MS) : undefined;
}
