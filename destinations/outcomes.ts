// An adapter's answers. Each that says "no effect" is a promise: when in doubt, throw instead.
import type { Finding, Outcome } from './adapter';

/** Nothing happened, and it may work later. */
export const tryLater = (message: string, retryAfterMs?: number): Outcome => ({
  status: 'no-effect',
  kind: 'transient',
  message,
  retryAfterMs,
});

/** Nothing happened, and an operator must mend something: credentials, a quota, a setting. The step waits, and then tries again. */
export const blocked = (message: string): Outcome => ({ status: 'no-effect', kind: 'credentials', message });

/** Nothing happened, and the destination's no is final. The step fails. */
export const refused = (message: string): Outcome => ({ status: 'no-effect', kind: 'refused', message });

/** Nothing was sent, because the request cannot be made as written. The step fails. */
export const invalid = (message: string): Outcome => ({ status: 'no-effect', kind: 'invalid', message });

export const nameTaken = (path: string): Outcome =>
  refused(`${path} is taken by another file, which was left as it is`);

export const unknown = (message: string): Outcome => ({ status: 'unknown', message });

export const cannotTell = (message: string): Finding => ({ status: 'cannot-tell', message });

/** A redacted reference names no document, and an API may answer its removal with a success. */
export const REFERENCE_NOT_KEPT = invalid(
  'the reference held a secret of the config, so it was not kept whole',
);
