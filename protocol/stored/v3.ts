// Version 3 of the store's records: described uploads and fallback steps. These too give shapes only.
import { z } from 'zod';
import * as v2 from './v2';

const text = z.string();

const about = z.partialRecord(
  z.enum(['title', 'number', 'customer', 'date', 'amount', 'currency', 'locale']),
  text,
);

export const command = v2.command.extend({
  document: v2.command.shape.document.extend({ about: about.optional(), version: text.optional() }),
  deliveries: z.array(
    v2.command.shape.deliveries.element.extend({
      fallbackFor: text.optional(),
      fallbackWithin: text.optional(),
    }),
  ),
});

export const intent = v2.intent.extend({ v: z.literal(3), command });
