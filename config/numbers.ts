import { z } from 'zod';
import { MINUTE, positiveDuration } from '../protocol/duration';

/** A value from the environment is always text, so digits in quotes count as a number. */
export const count = z.preprocess(
  (value) => (typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value),
  z.int({ error: 'must be a whole number, 1 or more' }).positive(),
);

/** Well inside the activity's own limit, which must also cover connecting and writing the outcome. */
const MAX_TIMEOUT_MS = 30 * MINUTE;

export const timeoutSetting = positiveDuration.refine((ms) => ms <= MAX_TIMEOUT_MS, 'must be at most 30m');
