import { z } from 'zod';
import { BOUNCE_CAUSES, BOUNCE_SUBJECTS } from './bounce-causes';
import { FALLBACK_CAUSES } from './fallbacks';
import { jsonObject } from './fields';
import { REASONS, type ReasonCode } from './reasons';
import { REPORT_STATUSES } from './reports';
import { HOLDS, STEP_STATES, WORKFLOW_STATES } from './states';

/**
 * An enum to writers and to OpenAPI. A reader takes any text, since a later release may have written it: code that
 * looks such a value up needs a fallback.
 */
export const openEnum = <const Value extends string>(values: readonly Value[]): z.ZodType<Value> =>
  z.string().meta({ enum: [...values] }) as z.ZodType as z.ZodType<Value>;

export const reasonCodeSchema = openEnum(Object.keys(REASONS) as ReasonCode[]);
export const reasonSchema = z.object({ code: reasonCodeSchema, detail: z.string().optional() });

export const receiptSchema = z.object({
  /** How Z29C learned of the effect. `manual` is a reviewer's word, not the destination's. */
  via: openEnum(['response', 'replay', 'lookup', 'manual']),
  reference: z.string().optional(),
  contractVersion: z.string(),
  at: z.string(),
  generation: z.int(),
  details: jsonObject.optional(),
  partial: z.boolean().optional(),
  author: z.string().optional(),
  reported: z.boolean().optional().describe('With `via: lookup`: it came by itself, as a report.'),
});
export type Receipt = z.output<typeof receiptSchema>;

const reportSchema = z.object({
  status: openEnum(REPORT_STATUSES),
  recipient: z.string().optional(),
  at: z.string(),
  detail: z.string().optional(),
  cause: openEnum<string>(BOUNCE_CAUSES).optional().describe('Of a bounce.'),
  about: openEnum(BOUNCE_SUBJECTS)
    .optional()
    .describe('What a bounce is about, if its cause is known. Only `address` makes the address dead.'),
  unclear: z
    .literal(true)
    .optional()
    .describe('It is not known whose bounce this is, so it proves nothing about any recipient.'),
});

const resolutionSchema = openEnum(['replay', 'lookup', 'report', 'review', 'late-outcome']);
export type Resolution = z.output<typeof resolutionSchema>;

/** The progress of one effect: a step's send, or its withdrawal. */
export const effectViewSchema = z.object({
  state: openEnum(STEP_STATES),
  since: z.string(),
  attempts: z.int(),
  effectKey: z.string(),
  reason: reasonSchema.optional(),
  nextAttemptAt: z.string().optional(),
  receipt: receiptSchema.optional(),
  duplicates: z.array(receiptSchema).optional(),
  /** The generations that may have had an effect with no receipt. Left out when there was never a doubt. */
  doubts: z.array(z.int()).optional(),
  /** What ended the doubt, once it has settled. */
  resolvedBy: resolutionSchema.optional(),
  cancelledBy: z
    .string()
    .optional()
    .describe(
      'Who cancelled it, or its batch. Set while it stays open because an attempt may have had its effect.',
    ),
});
export type EffectView = z.output<typeof effectViewSchema>;

export const outdatedApprovalSchema = z
  .object({
    author: z.string().optional().describe('Who approved it before, if anyone did.'),
    at: z.string().optional(),
    changes: z
      .array(z.string())
      .describe('The templates, defaults and destinations that have changed, in words.'),
  })
  .describe('It waits for approval, and is not what it was when it was approved or submitted.');
export type OutdatedApproval = z.output<typeof outdatedApprovalSchema>;

export const stepViewSchema = effectViewSchema.extend({
  id: z.string(),
  destination: z.string(),
  after: z.array(z.string()).optional(),
  fallbackFor: z.string().optional().describe('The ID of the step that it stands in for.'),
  fallbackCause: openEnum(FALLBACK_CAUSES)
    .optional()
    .describe('Why that step did not arrive. Left out while it has, or still may.'),
  standbyUntil: z
    .string()
    .optional()
    .describe('On standby, once that step is sent: until when a bounce counts.'),
  revision: z.int(),
  partial: z.boolean().optional().describe('It was refused, or bounced, for some of its recipients.'),
  hold: openEnum(HOLDS).optional(),
  heldMs: z
    .int()
    .optional()
    .describe('With a receipt: how long it was scheduled, paused or waiting for approval.'),
  approval: z.object({ author: z.string(), at: z.string() }).optional(),
  outdatedApproval: outdatedApprovalSchema.optional(),
  reports: z
    .array(reportSchema)
    .optional()
    .describe('What the destination said later, in the order of arrival.'),
  leads: z
    .array(reportSchema)
    .optional()
    .describe('Reports that name this step, but could have been forged.'),
  listening: z.boolean().optional().describe('It is in doubt, and a report would settle that.'),
  dismissed: z
    .boolean()
    .optional()
    .describe('A person has dismissed all that has gone wrong with it so far.'),
  /** How much of `revision` is dismissals, and reports that changed no receipt. */
  remarks: z.int().optional(),
  /** Its `delivered` means that the destination accepted the withdrawal. */
  withdrawal: effectViewSchema.optional(),
  withdrawalLimits: z.string().optional(),
  /** By action: `allowed`, or why it is not. */
  permissions: z.record(z.string(), z.string()).optional(),
  /** What releases up to 0.2.0 stored in place of that. See `stored/snapshots.ts`. */
  denials: z.array(z.string()).optional(),
  exactDenials: z.record(z.string(), z.string()).optional(),
  /** Details were left out to fit Temporal's limits. The evidence has them all. */
  abridged: z.boolean().optional(),
});
export type StepView = z.output<typeof stepViewSchema>;

export const artifactViewSchema = z.object({
  digest: z.string(),
  bytes: z.int(),
  filename: z.string(),
  template: z.string().optional(),
  at: z.string(),
  mediaType: z.string().optional().describe('Left out for a PDF.'),
  attachments: z.int().optional().describe('How many further files it has. The evidence lists them.'),
});

/** A delivery's compact status. It lives in the workflow's memo, where it can be read with no worker. */
export const snapshotSchema = z.object({
  v: z.literal(1),
  definition: z.int(),
  /** Of the command. Empty when the run recorded none, which leaves the key free. */
  digest: z.string(),
  subject: z.string(),
  key: z.string(),
  state: openEnum(WORKFLOW_STATES),
  /** Why the preparation stopped, or why the run recorded nothing. */
  reason: reasonSchema.optional(),
  confirmedAt: z.string().optional(),
  recordedAt: z.string(),
  keyExpiresAt: z.string(),
  batch: z.string().optional(),
  corrects: z.string().optional(),
  /** The deliveries from which it takes its document, and its attachments. */
  copyOf: z.string().optional(),
  filesFrom: z.array(z.string()).optional(),
  deadline: z.string().optional(),
  notBefore: z.string().optional(),
  /** The name of whoever sent it through a gateway. */
  sender: z.string().optional(),
  /** Who that is, whatever their name. */
  senderIdentity: z.string().optional(),
  /** The position in its batch's log of the entry that added it. */
  batchPart: z.int().optional(),
  batchRun: z.int().optional().describe('The number of its run in that batch.'),
  /** When the `z29c batch` that recorded it began. A cancellation since then covers it. */
  batchBegunAt: z.string().optional(),
  /** The store that holds the journals. A worker with another does not touch this delivery. */
  storeId: z.string().optional(),
  refusedDigest: z
    .string()
    .optional()
    .describe('The latest run was started for this other command, which was not sent.'),
  /** That run has left it open, so a repeat of the true command starts it again. */
  displaced: z.boolean().optional(),
  artifact: artifactViewSchema.optional(),
  steps: z.array(stepViewSchema),
});
export type Snapshot = z.output<typeof snapshotSchema>;

/** Where a delivery came from. It is no part of the command, so a repeat by someone else is still a repeat. */
export type Origin = Partial<
  Pick<Snapshot, 'sender' | 'senderIdentity' | 'batchPart' | 'batchBegunAt' | 'definition'>
>;
