import { z } from 'zod';
import { periodFields } from '../../protocol/search';

/** A period that ends before it begins would give an empty export that looks like an answer. */
export const periodSchema = z
  .strictObject(periodFields)
  .refine(({ from = -Infinity, to = Infinity }) => !(from >= to), {
    path: ['to'],
    error: 'must not lie before the start of the period',
  });
