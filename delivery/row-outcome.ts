// What has become of one row of a batch.
import { type Count, countOf } from '../protocol/batch';
import { presentStatus } from '../protocol/present';
import type { Part } from '../protocol/rules/batch-log';
import { isOpen } from '../protocol/states';
import type { Status } from '../protocol/status';
import { deliverySummary } from '../protocol/words/summary';
import type { RowName } from '../store/batch-rows';
import { erasedStatus, readStored, type Sources, withoutRun } from './load';

export interface Runs {
  status(workflowId: string): Promise<Status | undefined>;
}

/** From the store. With `runs`, also what only Temporal knows: that it is recorded, interrupted or stopped. */
export async function findDelivery(
  sources: Sources,
  workflowId: string,
  runs?: Runs,
): Promise<Status | undefined> {
  const stored = await readStored(sources, workflowId);
  if (stored && 'erasedAt' in stored) return erasedStatus(workflowId, stored);
  const snapshot = stored?.snapshot;
  if (!runs || (snapshot && !isOpen(snapshot.state))) return snapshot && presentStatus(workflowId, snapshot);
  const run = await runs.status(workflowId);
  // A run with no digest recorded nothing, and left the key free.
  return run?.digest ? run : snapshot && presentStatus(workflowId, withoutRun(snapshot));
}

export const isOwnRow = ({ position, add }: Part, { batch, batchPart }: Status): boolean =>
  batchPart === position && batch === add.name;

export function countOfRow(part: Part, { digest, failedBefore }: RowName, status: Status | undefined): Count {
  if (!status) return 'unreleased';
  if (status.digest !== digest) return 'conflicts';
  if (isOwnRow(part, status)) return countOf(status.state, deliverySummary(status).kind);
  return failedBefore ? 'failedBefore' : 'alreadyRecorded';
}
