// Version 3 of the records of batches and approvals: an approval says what it was given for, and an action may name a run.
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

const run = { run: z.int().optional() };
const [plain, schedule, approve] = v2.batchAction.options;
const batchAction = z.discriminatedUnion('action', [
  plain.extend(run),
  schedule.extend(run),
  approve.extend(run),
]);

export const batchEntry = z.discriminatedUnion('type', [
  add.extend({
    v,
    /** Of its rows, if it has a hold. */
    basis: basis.optional(),
    authorIdentity: text.optional(),
    /** Its author records the rows, so no worker releases them and their commands are not stored. */
    direct: z.literal(true).optional(),
    /** The runs whose deliveries it sends again. */
    mends: z.array(z.object({ name: text, run: z.int() })).optional(),
  }),
  /** An approval that `covers` deliveries has the basis of the whole subject. */
  action.extend({ v, action: batchAction, basis: basis.optional(), authorIdentity: text.optional() }),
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

/** What a report says of the rows that have no delivery to say it. An erasure takes a row's label out. */
export const batchLabels = z.object({
  v: z.literal(3),
  rows: z.array(
    z.object({
      workflowId: text,
      key: text,
      title: text.optional(),
      number: text.optional(),
      date: text.optional(),
      customer: text.optional(),
      amount: text.optional(),
      currency: text.optional(),
      destinations: z.array(text),
      addresses: z.array(text),
    }),
  ),
});

/** Says that a batch of this name may have a run whose rows are waiting. */
export const openRun = z.object({ v: z.literal(3), name: text });
