import { z } from 'zod';
import { DIGEST, WORKFLOW_ID } from './identity';
import { MAX_LABEL_CHARACTERS } from './names';

/** One line of text that identifies something: a subject, a key, an author. */
export const label = z
  .string()
  .min(1, 'must not be empty')
  .max(MAX_LABEL_CHARACTERS, `must be at most ${MAX_LABEL_CHARACTERS} characters`)
  .refine((text) => !/\p{Cc}/u.test(text), 'must not hold line breaks or other control characters');

/** Safe in a file name, a task queue and a flag. */
export const name = z
  .string()
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/,
    'must be 1 to 64 letters, digits, dots, hyphens or underscores, starting with a letter or digit',
  );

export const digest = z.string().regex(DIGEST, 'must be "sha256:" and 64 lower-case hex digits');

export const workflowId = z.string().regex(WORKFLOW_ID, 'must be "delivery-" and 32 hex digits');

export const instant = z.iso
  .datetime({
    offset: true,
    abort: true,
    error: 'must be a date and time with its zone, such as 2026-12-01T09:30:00Z',
  })
  // Instants are stored in UTC, and must be readable again in that form.
  .refine((time) => /^\d{4}-/.test(new Date(time).toISOString()), 'must lie in the years 0 to 9999, in UTC');

export const jsonObject = z.record(z.string(), z.unknown());
