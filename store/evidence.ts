import type { z } from 'zod';
import type { evidenceSchema } from '../protocol/evidence';
import { effectKeyOf, withdrawalKeyOf } from '../protocol/identity';
import { generationsInDoubt } from '../protocol/measures';
import type { Ledger } from '../protocol/rules/ledger';
import { StepJournals } from './journal';
import { readActions, readArtifact, readIntent } from './records';
import type { Store } from './store';

/** The full trail of a delivery. */
export type Evidence = z.output<typeof evidenceSchema>;

function keysOf(ledger: Ledger, keyOf: (generation: number) => string): { all: string[]; inDoubt: string[] } {
  return {
    all: Array.from({ length: ledger.generation }, (_, index) => keyOf(index + 1)),
    inDoubt: generationsInDoubt(ledger).map(keyOf),
  };
}

/** Nothing when no worker has recorded the intent yet, or it was erased. */
export async function readEvidence(store: Store, workflowId: string): Promise<Evidence | undefined> {
  const intent = await readIntent(store, workflowId);
  if (!intent) return undefined;
  const { digest, definition, recordedAt, sender, senderIdentity, command } = intent;
  const steps = await Promise.all(
    command.deliveries.map(async ({ id, destination }) => {
      const { send, withdrawals, revision } = await new StepJournals(store, workflowId, id).refresh();
      const sendKeys = keysOf(send.ledger, (generation) => effectKeyOf(workflowId, id, generation));
      const withdrawalKeys = withdrawals.map(({ ledger }, index) =>
        keysOf(ledger, (generation) => withdrawalKeyOf(workflowId, id, index + 1, generation)),
      );
      return {
        id,
        destination,
        revision,
        journal: [...send.ledger.entries],
        withdrawals: withdrawals.map(({ ledger }) => [...ledger.entries]),
        effectKeys: sendKeys.all,
        withdrawalKeys: withdrawalKeys.map(({ all }) => all),
        keysInDoubt: [sendKeys, ...withdrawalKeys].flatMap(({ inDoubt }) => inDoubt),
      };
    }),
  );
  const [artifact, actions] = await Promise.all([
    readArtifact(store, workflowId),
    readActions(store, workflowId),
  ]);
  return {
    workflowId,
    digest,
    definition,
    recordedAt,
    ...(sender && { sender }),
    ...(senderIdentity && { senderIdentity }),
    command,
    artifact,
    steps,
    actions,
  };
}
