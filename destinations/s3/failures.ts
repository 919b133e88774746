import { type BucketError, describeBucketError, httpStatus } from '../../config/s3-bucket';
import type { Outcome } from '../adapter';
import { blocked, refused, tryLater } from '../outcomes';
import { parseRetryAfter } from '../retry-after';

/** Nothing was stored, and the same request may work in a moment. */
const PASSING_ERROR =
  /^(NothingSentError|SlowDown|RequestTimeout|BadDigest|IncompleteBody|TemporaryRedirect)$/;
/** A missing bucket would fail every document alike, and a 409 is a rival's write in flight. */
const PASSING_STATUSES = [404, 408, 409, 429];
const SETUP_ERROR = /^(CredentialsProviderError|PermanentRedirect)$/;
/** No conditional writes, and no room. */
const SETUP_STATUSES = [501, 507];
/** A document gives only its size and its name to a request. Any other 4xx is about the account or the settings. */
const DOCUMENT_ERROR =
  /EntityTooLarge|MaxMessageLength|KeyTooLong|InvalidObjectName|InvalidURI|(As|Is)Directory|ParentIsObject|ExistingObjectIsFile/;
/** The object to delete has been replaced; too large; too long a name. */
const DOCUMENT_STATUSES = [412, 413, 414];

/** For a put or a delete. */
export function classifyFailure(error: unknown): Outcome {
  const { name = '', $response } = error as BucketError;
  const status = httpStatus(error) ?? 0;
  const message = describeBucketError(error);
  const retryAfterMs = parseRetryAfter($response?.headers?.['retry-after'], Date.now());
  if (PASSING_ERROR.test(name)) return tryLater(message, retryAfterMs);
  if (SETUP_ERROR.test(name) || SETUP_STATUSES.includes(status)) return blocked(message);
  if (status < 400 || status >= 500) return { status: 'unknown', message, retryAfterMs };
  if (DOCUMENT_ERROR.test(name) || DOCUMENT_STATUSES.includes(status)) return refused(message);
  return PASSING_STATUSES.includes(status) ? tryLater(message, retryAfterMs) : blocked(message);
}
