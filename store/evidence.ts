import type { z } from 'zod';
import type { evidenceSchema } from '../protocol/evidence';
import { effectKeyOf, withdrawalKeyOf } from '../protocol/identity';
import { generationsInDoubt } from '../protocol/measures';
import { batchTerms } from '../protocol/rules/batch-log';
import { settledState } from '../protocol/rules/decide';
import { type Ledger, readLedger } from '../protocol/rules/ledger';
import { readOwnBatchLog } from './batch-log';
import { StepJournals } from './journal';
import { type Intent, readActions, readArtifact, readIntent } from './records';
import { StepApprovals } from './step-approvals';
import type { Store } from './store';

/** The full trail of a delivery. */
export type Evidence = z.output<typeof evidenceSchema>;

function keysOf(ledger: Ledger, keyOf: (generation: number) => string): { all: string[]; inDoubt: string[] } {
  return {
    all: Array.from({ length: ledger.generation }, (_, index) => keyOf(index + 1)),
    inDoubt: generationsInDoubt(ledger).map(keyOf),
  };
}

/** A batch's log also holds what was decided about other rows, and after this delivery had settled. */
async function readBatchActions(
  store: Store,
  intent: Intent,
  steps: Evidence['steps'],
): Promise<NonNullable<Evidence['batchActions']>> {
  const log = (await readOwnBatchLog(store, intent))?.entries;
  // A store that has lost part of the log must still give the delivery's own trail.
  if (!log || log.length <= (intent.batchPart ?? -1)) return [];
  const { grants = [], cancelledBy } = batchTerms(log, intent);
  const isCancelledAfter = (count: number): boolean =>
    count > (intent.batchPart ?? -1) && Boolean(batchTerms(log.slice(0, count), intent).cancelledBy);
  const wasOpenAt = (time: string): boolean =>
    steps.some(({ journal }) => {
      const later = journal.findIndex(({ at }) => at >= time);
      return !settledState(readLedger(later < 0 ? journal : journal.slice(0, later)));
    });
  return log.flatMap((entry, position) => {
    if (entry.type !== 'action' || entry.rejected) return [];
    const { at } = entry;
    const { action, author, reason } = entry.action;
    if (action !== 'approve' && action !== 'cancel') return [];
    const applies =
      action === 'approve'
        ? grants.some((grant) => grant.at === at && grant.author === author)
        : cancelledBy && isCancelledAfter(position + 1) && !isCancelledAfter(position);
    return applies && wasOpenAt(at) ? { at, action, author, ...(reason && { reason }) } : [];
  });
}

/** Nothing when no worker has recorded the intent yet, or it was erased. */
export async function readEvidence(store: Store, workflowId: string): Promise<Evidence | undefined> {
  const intent = await readIntent(store, workflowId);
  if (!intent) return undefined;
  const { digest, definition, recordedAt, sender, senderIdentity, command } = intent;
  const steps = await Promise.all(
    command.deliveries.map(async ({ id, destination }) => {
      const { send, withdrawals, revision } = await new StepJournals(store, workflowId, id).refresh();
      const stored = new StepApprovals(workflowId, id);
      await stored.refresh(store);
      const approvals = stored.records.flatMap(({ at, action }) => (action ? { at, action } : []));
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
        ...(approvals.length && { approvals }),
        effectKeys: sendKeys.all,
        withdrawalKeys: withdrawalKeys.map(({ all }) => all),
        keysInDoubt: [sendKeys, ...withdrawalKeys].flatMap(({ inDoubt }) => inDoubt),
      };
    }),
  );
  const [artifact, actions, batchActions] = await Promise.all([
    readArtifact(store, workflowId),
    readActions(store, workflowId),
    readBatchActions(store, intent, steps),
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
    ...(batchActions.length && { batchActions }),
  };
}
