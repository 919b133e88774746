// A fact may reach a journal when no workflow waits for its writer, and the run may even have closed.
import { messageOf } from '../protocol/problems';
import type { Journal } from '../store/journal';
import type { StoredDelivery } from './stored-delivery';

/** Whether another execution has taken the step over, or a reviewer has closed it, from this position on. */
export const wasOvertaken = (journal: Journal, attemptId: string, position: number): boolean =>
  journal.ledger.entries
    .slice(position)
    .some((entry) => (entry.type === 'decision' ? entry.action.action === 'waive' : entry.by !== attemptId));

/** Asks the workflow to read its journals again. The fact is stored, so a failure here loses nothing. */
export async function announce({ deps, workflowId, attemptId }: StoredDelivery): Promise<void> {
  await deps.runs.refresh(workflowId).catch((error: unknown) => {
    deps.log.warn({ workflowId, attemptId, error: messageOf(error) }, 'could not announce a late outcome');
  });
}
