import { z } from 'zod';
import { ACTIONS } from './action-table';
import { documentFactsSchema } from './document-facts';
import { effectViewSchema, openEnum, reasonCodeSchema, snapshotSchema, stepViewSchema } from './snapshot';
import { NEXT_STEPS } from './states';

const explained = { reason: z.string().optional(), reasonCode: reasonCodeSchema.optional() };

const presented = {
  ...explained,
  keysInDoubt: z
    .array(z.string())
    .optional()
    .describe('Each effect key under which an effect may exist with no receipt, oldest first.'),
};

export const stepStatusSchema = stepViewSchema
  .omit({ permissions: true, denials: true, exactDenials: true, doubts: true, remarks: true })
  .extend({
    ...presented,
    withdrawal: effectViewSchema
      .omit({ doubts: true })
      .extend({ ...presented, limits: z.string().optional() })
      .optional(),
    actions: z.array(
      z.object({ action: openEnum(ACTIONS), allowed: z.boolean(), reason: z.string().optional() }),
    ),
  });
export type StepStatus = z.output<typeof stepStatusSchema>;

export const statusSchema = snapshotSchema
  .omit({ v: true, definition: true, storeId: true, displaced: true, batchBegunAt: true })
  .extend({
    workflowId: z.string(),
    revision: z.int(),
    ...explained,
    steps: z.array(stepStatusSchema),
    document: documentFactsSchema.optional().describe('Where the store or the index is asked.'),
    correctedBy: z
      .array(z.string())
      .optional()
      .describe('The workflow IDs of its corrections, oldest first. Where the index is asked.'),
    attention: z
      .object({
        next: openEnum(NEXT_STEPS).describe('The most urgent thing to do.'),
        steps: z.array(z.string()).describe('The IDs of the steps about which something is to do.'),
        correction: z.string().optional().describe('With `await-correction`: its workflow ID.'),
      })
      .optional()
      .describe('Present while a person has something to do about it. Where the index is asked.'),
    copies: z
      .array(z.string())
      .optional()
      .describe(
        'The workflow IDs of those that send its document again, oldest first. Where the index is asked.',
      ),
    archived: z
      .boolean()
      .optional()
      .describe('Temporal no longer has a run of it. Where the store is asked.'),
  });
export type Status = z.output<typeof statusSchema>;

export const startResultSchema = z.discriminatedUnion('status', [
  /** Temporal has committed the start. Keep the workflow ID; the key is good until `keyExpiresAt` at least. */
  z.object({
    status: z.enum(['accepted', 'already-accepted']),
    workflowId: z.string(),
    receiptRevision: z.int(),
    keyExpiresAt: z.string(),
  }),
  /** The key belongs to another command, and nothing changed. A new intent needs a new key. */
  z.object({ status: z.literal('key-conflict'), expectedDigest: z.string() }),
  /** Nothing was recorded now, but it may have been long ago. A person must decide on a new request. */
  z.object({ status: z.literal('key-expired'), expiredAt: z.string() }),
]);
export type StartResult = z.output<typeof startResultSchema>;
