import type { z } from 'zod';
import type { evidenceSchema } from '../protocol/evidence';
import { StepJournals } from './journal';
import { readActions, readArtifact, readIntent } from './records';
import type { Store } from './store';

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
