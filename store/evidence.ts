import { z } from 'zod';
import { commandSchema } from '../protocol/command';
import { entrySchema } from '../protocol/journal';
import { actionRecordSchema, readActions } from './action-records';
import { artifactSchema, readArtifact } from './artifacts';
import { readIntent } from './intents';
import { StepJournals } from './step-journals';
import type { Store } from './store';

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
/** The full trail of a delivery. */
export type Evidence = z.output<typeof evidenceSchema>;

/** Nothing when no worker has recorded the intent yet, or it was erased. */
export async function readEvidence(store: Store, workflowId: string): Promise<Evidence | undefined> {
  const intent = await readIntent(store, workflowId);
  if (!intent) return undefined;
  const { digest, recordedAt, command } = intent;
  const steps = await Promise.all(
    command.deliveries.map(async ({ id, destination }) => {
      const { send, withdrawals, revision } = await new StepJournals(store, workflowId, id).refresh();
      const journal = [...send.ledger.entries];
      return {
        id,
        destination,
        revision,
        journal,
        withdrawals: withdrawals.map(({ ledger }) => [...ledger.entries]),
      };
    }),
  );
  const [artifact, actions] = await Promise.all([
    readArtifact(store, workflowId),
    readActions(store, workflowId),
  ]);
  return { workflowId, digest, recordedAt, command, artifact, steps, actions };
}
