// Version 3 of the records that hold an approval: they also say what it was given for.
import { z } from 'zod';
import * as v2 from './v2';

const text = z.string();
const v = z.literal([2, 3]);

/** What decides, besides its data, what a row comes to. Each is a digest, or null where its writer could not tell. */
export const basis = z.object({
  /** `defaults` is by the path of each value. */
  templates: z.record(text, z.object({ digest: text, defaults: z.record(text, text) }).nullable()),
  destinations: z.record(text, text.nullable()),
});

const [add, action, end] = v2.batchEntry.options;

export const batchEntry = z.discriminatedUnion('type', [
  /** With a hold, it has the basis of its rows. */
  add.extend({ v, basis: basis.optional(), authorIdentity: text.optional() }),
  /** An approval that `covers` deliveries has the basis of the whole subject. */
  action.extend({ v, basis: basis.optional(), authorIdentity: text.optional() }),
  end.extend({ v }),
  /** A part's basis from now on. With `changes` it needs a new approval; with none, this only adds what was not known. */
  end.omit({ counts: true }).extend({ v, type: z.literal('basis'), basis, changes: z.array(text) }),
]);

/** One step's approval, or with no `action` a note of its destination. Version 2 had no `destination`. */
export const stepApproval = z.object({
  v,
  at: text,
  action: v2.approve.optional(),
  destination: text.optional(),
});
