// The shape of a delivery's trail. The store writes it, and the web app reads it.
import { z } from 'zod';
import { actionSchema } from './action';
import { commandSchema } from './command';
import { entrySchema } from './journal';

export const artifactSchema = z.object({
  v: z.literal(1),
  digest: z.string(),
  bytes: z.int(),
  /** Fixed here, so that a later release cannot change a request that is in doubt. */
  filename: z.string(),
  at: z.string(),
  lineage: z.object({
    definition: z.int(),
    inputDigest: z.string(),
    /** These three are missing for an upload. */
    template: z.string().optional(),
    templateDigest: z.string().optional(),
    renderer: z.string().optional(),
  }),
});

export const actionRecordSchema = z.object({
  at: z.string(),
  action: actionSchema,
  status: z.enum(['applied', 'rejected', 'pending']),
  reason: z.string().optional(),
});

export const evidenceSchema = z.object({
  workflowId: z.string(),
  digest: z.string(),
  recordedAt: z.string(),
  command: commandSchema,
  artifact: artifactSchema.optional(),
  steps: z.array(
    z.object({
      id: z.string(),
      destination: z.string(),
      revision: z.int(),
      journal: z.array(entrySchema),
      withdrawals: z.array(z.array(entrySchema)),
    }),
  ),
  actions: z.array(actionRecordSchema),
});
