// Version 1 of the store's records. Frozen: add optional fields that an older worker may ignore, and nothing else.
// These give shapes only. They share nothing with the input's schemas, whose rules may tighten after a record is written.
import { z } from 'zod';

const v = z.literal(1);
const text = z.string();
const jsonObject = z.record(text, z.unknown());

export const identity = z.object({ v, id: text });

/** Strict, like an action: a worker that ignored a later release's field might send what that field holds back. */
export const command = z.strictObject({
  subject: text,
  key: text,
  confirmedAt: text.optional(),
  document: z.strictObject({
    template: text.optional(),
    data: jsonObject.optional(),
    upload: text.optional(),
    filename: text.optional(),
  }),
  deliveries: z.array(
    z.strictObject({ id: text, destination: text, after: z.array(text), params: jsonObject }),
  ),
  metadata: z.looseObject({ batch: text.optional() }).optional(),
  corrects: text.optional(),
  deadline: text.optional(),
});

export const intent = z.object({
  v,
  definition: z.int(),
  digest: text,
  recordedAt: text,
  keyExpiresAt: text,
  command,
  /** The name of whoever sent it through a gateway. */
  sender: text.optional(),
  senderIdentity: text.optional(),
  /** When the `z29c batch` that recorded it began. */
  batchBegunAt: text.optional(),
});

export const artifact = z.object({
  v,
  digest: text,
  bytes: z.int(),
  /** Fixed here, so that a later release cannot change a request that is in doubt. */
  filename: text,
  at: text,
  lineage: z.object({
    definition: z.int(),
    inputDigest: text,
    /** These three are missing for an upload. */
    template: text.optional(),
    templateDigest: text.optional(),
    renderer: text.optional(),
    /** The subject's, which lay under the command's data. */
    defaults: jsonObject.optional(),
    /** A copy names the delivery that it was taken from, and keeps the data of which that was made. */
    from: text.optional(),
    data: jsonObject.optional(),
    /** It is the PDF of an invoice that is XML. */
    readable: z.boolean().optional(),
  }),
});

export const tombstone = z.object({ v, digest: text, erasedAt: text });

const anyAction = z.strictObject({
  key: text,
  author: text,
  step: text.optional(),
  stepRevision: z.int().optional(),
  reason: text.optional(),
  evidence: text.optional(),
});

export const action = z.discriminatedUnion('action', [
  anyAction.extend({ action: z.enum(['check-status', 'retry-safely', 'resume', 'cancel', 'withdraw']) }),
  anyAction.extend({
    action: z.literal('attach-receipt'),
    stepRevision: z.int(),
    artifactDigest: text,
    evidence: text,
    reason: text,
    reference: text.optional(),
  }),
  anyAction.extend({ action: z.literal('authorize-duplicate'), stepRevision: z.int(), residualRisk: text }),
  anyAction.extend({
    action: z.literal('waive'),
    stepRevision: z.int(),
    residualRisk: text,
    dependants: z.enum(['skip', 'run']),
  }),
  anyAction.extend({ action: z.literal('link-duplicate'), reference: text, evidence: text }),
]);

export const verdict = z.object({
  v,
  status: z.enum(['applied', 'rejected']),
  reason: text.optional(),
  /** Of the signal that it answered first. */
  ticket: text,
});

/** What a destination promises. Each claim keeps a copy, so a later edit cannot strengthen it. */
export const contract = z.object({
  version: text,
  /** For this long, the destination drops a repeat under the same key. */
  dedupeWindowMs: z.number().optional(),
  lookup: z
    .object({
      /** How long after an outcome an effect may still become visible. */
      settleMs: z.number(),
      provesAbsence: z.boolean(),
      /** Identifies where the question goes: absence somewhere else proves nothing. */
      source: text,
    })
    .optional(),
  clockSkewMs: z.number(),
  /** The request asked for reports. After a lost reply, a review waits this long for one. */
  reportWaitMs: z.number().optional(),
});

/** Why an attempt had no effect. */
export const failure = z.object({
  /**
   * `transient` is tried again after a backoff. `credentials` (whatever an operator must mend) and `integrity` block
   * the step. `refused` is the destination's final no, and `invalid` our own, to parameters that cannot be sent.
   */
  kind: z.enum(['transient', 'credentials', 'integrity', 'refused', 'invalid']),
  message: text,
  retryAfterMs: z.number().nonnegative().optional(),
  /** The destination would have taken it for some recipients, and asked for patience about the others. */
  deferred: z.literal(true).optional(),
});

export const proof = {
  /** The destination's name for the effect. */
  reference: text.optional(),
  /** Shown in the receipt, such as the recipients that a relay accepted and refused. */
  details: jsonObject.optional(),
  /** The destination took it for only some of the recipients. */
  partial: z.boolean().optional(),
};

export const outcome = z.discriminatedUnion('status', [
  z.object({ status: z.literal('accepted'), ...proof }),
  failure.extend({ status: z.literal('no-effect') }),
  failure.omit({ kind: true, deferred: true }).extend({ status: z.literal('unknown') }),
]);

export const finding = z.discriminatedUnion('status', [
  z.object({ status: z.literal('found'), ...proof }),
  z.object({ status: z.literal('absent') }),
  z.object({ status: z.literal('cannot-tell'), message: text }),
]);

/** Any code is read, since a reason is only shown and decides nothing. */
export const reason = z.object({ code: text, detail: text.optional() });

/** `by` is the attempt ID of the execution that wrote it. */
export const anyEntry = z.object({
  v,
  at: text,
  by: text,
  /** It stands for what a restored store has lost, and the next entry lies `skip` places further on. */
  gap: z.object({ restore: text, skip: z.int() }).optional(),
});

/** Every kind but the decision, which holds an action of any version. */
export const entry = z.discriminatedUnion('type', [
  anyEntry.extend({
    type: z.literal('claim'),
    generation: z.int(),
    requestDigest: text,
    endpoint: text,
    contract,
    sendBy: text,
    /** Recipients that the destination had already refused, and so whom this send cannot have reached. */
    refused: z.array(z.object({ address: text, reply: text })).optional(),
  }),
  anyEntry.extend({ type: z.literal('miss'), generation: z.int(), failure }),
  /** `claim` and `clears` hold positions in the journal. */
  anyEntry.extend({ type: z.literal('outcome'), claim: z.int(), outcome }),
  anyEntry.extend({
    type: z.literal('finding'),
    generation: z.int(),
    startedAt: text,
    finding,
    clears: z.array(z.int()),
  }),
  anyEntry.extend({ type: z.literal('review'), reason }),
  anyEntry.extend({ type: z.literal('seal'), state: z.enum(['failed', 'cancelled', 'skipped']), reason }),
]);
