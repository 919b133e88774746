import { z } from 'zod';
import { actionSchema } from './action';
import { jsonObject } from './fields';
import { contractSchema } from './rules/contract';
import { reasonSchema } from './snapshot';

/** Why an attempt had no effect. */
export const failureSchema = z.object({
  /**
   * `transient` is tried again after a backoff. `credentials` and `integrity` block the step.
   * `refused` is the destination's final no, and `invalid` our own, to parameters that cannot be sent.
   */
  kind: z.enum(['transient', 'credentials', 'integrity', 'refused', 'invalid']),
  message: z.string(),
  retryAfterMs: z.number().nonnegative().optional(),
});
export type Failure = z.output<typeof failureSchema>;

const proof = {
  /** The destination's name for the effect. */
  reference: z.string().optional(),
  /** Shown in the receipt, such as the recipients that a relay accepted and refused. */
  details: jsonObject.optional(),
  /** The destination took it for only some of the recipients. */
  partial: z.boolean().optional(),
};

export const outcomeSchema = z.discriminatedUnion('status', [
  z.object({ status: z.literal('accepted'), ...proof }),
  failureSchema.extend({ status: z.literal('no-effect') }),
  failureSchema.omit({ kind: true }).extend({ status: z.literal('unknown') }),
]);
export type Outcome = z.output<typeof outcomeSchema>;

export const findingSchema = z.discriminatedUnion('status', [
  z.object({ status: z.literal('found'), ...proof }),
  z.object({ status: z.literal('absent') }),
  z.object({ status: z.literal('cannot-tell'), message: z.string() }),
]);
export type Finding = z.output<typeof findingSchema>;

const entry = z.object({
  /** The format's version. */
  v: z.literal(1),
  at: z.string(),
  /** The attempt ID of the execution that wrote it. */
  by: z.string(),
});

export const entrySchema = z.discriminatedUnion('type', [
  entry.extend({
    type: z.literal('claim'),
    generation: z.int(),
    requestDigest: z.string(),
    endpoint: z.string(),
    contract: contractSchema,
    sendBy: z.string(),
  }),
  entry.extend({ type: z.literal('miss'), generation: z.int(), failure: failureSchema }),
  /** `claim` and `clears` hold positions in the journal. */
  entry.extend({ type: z.literal('outcome'), claim: z.int(), outcome: outcomeSchema }),
  entry.extend({
    type: z.literal('finding'),
    generation: z.int(),
    startedAt: z.string(),
    finding: findingSchema,
    clears: z.array(z.int()),
  }),
  entry.extend({ type: z.literal('review'), reason: reasonSchema }),
  entry.extend({ type: z.literal('decision'), action: actionSchema }),
  entry.extend({
    type: z.literal('seal'),
    state: z.enum(['failed', 'cancelled', 'skipped']),
    reason: reasonSchema,
  }),
]);
export type Entry = z.output<typeof entrySchema>;
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;

/** An entry before the journal stamps it. */
export type Draft = { [Type in Entry['type']]: Omit<EntryOf<Type>, 'v' | 'at' | 'by'> }[Entry['type']];
