import { z } from 'zod';
import { jsonObject } from './fields';
import { DENIALS, type Denial, REASONS, type ReasonCode } from './reasons';
import { STEP_STATES, WORKFLOW_STATES } from './states';

export const reasonCodeSchema = z.enum(Object.keys(REASONS) as ReasonCode[]);
export const reasonSchema = z.object({ code: reasonCodeSchema, detail: z.string().optional() });

export const receiptSchema = z.object({
  /** How Z29C learned of the effect. `manual` is a reviewer's word, not the destination's. */
  via: z.enum(['response', 'replay', 'lookup', 'manual']),
  reference: z.string().optional(),
  contractVersion: z.string(),
  at: z.string(),
  generation: z.int(),
  details: jsonObject.optional(),
  partial: z.boolean().optional(),
  author: z.string().optional(),
});
export type Receipt = z.output<typeof receiptSchema>;

/** The progress of one effect: a step's send, or its withdrawal. */
export const effectViewSchema = z.object({
  state: z.enum(STEP_STATES),
  since: z.string(),
  attempts: z.int(),
  effectKey: z.string(),
  reason: reasonSchema.optional(),
  nextAttemptAt: z.string().optional(),
  receipt: receiptSchema.optional(),
  duplicates: z.array(receiptSchema).optional(),
});
export type EffectView = z.output<typeof effectViewSchema>;

export const stepViewSchema = effectViewSchema.extend({
  id: z.string(),
  destination: z.string(),
  after: z.array(z.string()).optional(),
  revision: z.int(),
  /** Its `delivered` means that the destination accepted the withdrawal. */
  withdrawal: effectViewSchema.optional(),
  withdrawalLimits: z.string().optional(),
  /** One for each of `ACTIONS`, in order: empty where the action is allowed. */
  denials: z.array(z.enum(['', ...(Object.keys(DENIALS) as Denial[])])),
});
export type StepView = z.output<typeof stepViewSchema>;

export const artifactViewSchema = z.object({
  digest: z.string(),
  bytes: z.int(),
  filename: z.string(),
  template: z.string().optional(),
  at: z.string(),
});

/** A delivery's compact status. It lives in the workflow's memo, where it can be read with no worker. */
export const snapshotSchema = z.object({
  v: z.literal(1),
  definition: z.int(),
  /** Of the command. Empty when the run recorded none, which leaves the key free. */
  digest: z.string(),
  subject: z.string(),
  key: z.string(),
  state: z.enum(WORKFLOW_STATES),
  /** Why the preparation stopped, or why the run recorded nothing. */
  reason: reasonSchema.optional(),
  recordedAt: z.string(),
  keyExpiresAt: z.string(),
  batch: z.string().optional(),
  corrects: z.string().optional(),
  deadline: z.string().optional(),
  /** The store that holds the journals. A worker with another does not touch this delivery. */
  storeId: z.string().optional(),
  artifact: artifactViewSchema.optional(),
  steps: z.array(stepViewSchema),
});
export type Snapshot = z.output<typeof snapshotSchema>;
