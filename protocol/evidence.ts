// The shape of a delivery's trail. The store writes it, and the web app reads it.

import { z } from 'zod';
import type { Entry, EntryOf, StoredReport } from './journal';
import * as v1 from './stored/v1';
import * as v2 from './stored/v2';

const actionRecord = z.object({
  at: z.string(),
  status: z.enum(['applied', 'rejected', 'pending']),
  reason: z.string().optional(),
});

/** Programs that were written against 0.1.0 know every kind of entry, so they see a report as the nearest: a finding. */
export type ShownEntry =
  Exclude<Entry, { type: 'report' | 'finding' }> | (EntryOf<'finding'> & { report?: StoredReport });

const entrySchema = z.discriminatedUnion(
  'type',
  v1.entry.options.map((option) =>
    option === v1.findingEntry
      ? option.extend({
          report: v2.report.optional().describe('It came by itself, and no look-up was made.'),
        })
      : option,
  ) as unknown as typeof v1.entry.options,
) as z.ZodType<ShownEntry>;

export function showEntry(entry: Entry): ShownEntry {
  if (entry.type !== 'report') return entry;
  const { at, report } = entry;
  const finding = report.lead
    ? ({ status: 'cannot-tell', message: 'a report came that may be forged' } as const)
    : ({ status: 'found', reference: report.reference } as const);
  return { ...entry, v: 1, type: 'finding', startedAt: at, finding, clears: [] };
}

const keys = z.array(z.string());

export const evidenceSchema = z.object({
  workflowId: z.string(),
  digest: z.string(),
  definition: z.int().describe('The version of the rules that accepted the command.'),
  recordedAt: z.string(),
  sender: z.string().optional(),
  senderIdentity: z.string().optional(),
  command: v2.command,
  artifact: v2.artifact.extend({ v: v1.artifact.shape.v }).optional(),
  steps: z.array(
    z.object({
      id: z.string(),
      destination: z.string(),
      revision: z.int(),
      journal: z.array(entrySchema),
      withdrawals: z.array(z.array(entrySchema)),
      effectKeys: keys.describe(
        'The key of each generation in `journal`: the first is that of generation 1.',
      ),
      withdrawalKeys: z.array(keys).describe('The same for each of `withdrawals`.'),
      keysInDoubt: keys.describe('Those under which an effect may exist with no receipt.'),
    }),
  ),
  actions: z.array(actionRecord.extend({ action: v1.action })),
  approvals: z
    .array(actionRecord.extend({ action: v2.approve }))
    .optional()
    .describe('Each `approve` that was asked for.'),
});
