import { z } from 'zod';

/** A value from the environment is always text, so digits in quotes count as a number. */
export const count = z.preprocess(
  (value) => (typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value),
  z.int({ error: 'must be a whole number, 1 or more' }).positive(),
);
