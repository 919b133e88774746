// The shape of a delivery's trail. The store writes it, and the web app reads it.

import { z } from 'zod';
import { entrySchema } from './journal';
import { storedAction } from './stored/action';
import * as v2 from './stored/v2';
import * as v3 from './stored/v3';

const keys = z.array(z.string());

export const evidenceSchema = z.object({
  workflowId: z.string(),
  digest: z.string(),
  definition: z.int().describe('The version of the rules that accepted the command.'),
  recordedAt: z.string(),
  sender: z.string().optional(),
  senderIdentity: z.string().optional(),
  command: v3.command,
  artifact: v2.artifact.extend({ v: z.literal([1, 2]) }).optional(),
  steps: z.array(
    z.object({
      id: z.string(),
      destination: z.string(),
      revision: z.int(),
      journal: z.array(entrySchema),
      withdrawals: z.array(z.array(entrySchema)),
      approvals: z.array(z.object({ at: z.string(), action: storedAction })).optional(),
      effectKeys: keys.describe(
        'The key of each generation in `journal`: the first is that of generation 1.',
      ),
      withdrawalKeys: z.array(keys).describe('The same for each of `withdrawals`.'),
      keysInDoubt: keys.describe('Those under which an effect may exist with no receipt.'),
    }),
  ),
  actions: z.array(
    z.object({
      at: z.string(),
      action: storedAction,
      status: z.enum(['applied', 'rejected', 'pending']),
      reason: z.string().optional(),
    }),
  ),
  batchActions: z
    .array(
      z.object({
        at: z.string(),
        action: z.enum(['approve', 'cancel']),
        author: z.string(),
        reason: z.string().optional(),
      }),
    )
    .optional()
    .describe("Its batch's approvals and cancellation, where they applied to this delivery."),
});
