// What has become of one row of a batch.
import { type Count, countOf } from '../protocol/batch';
import type { Part } from '../protocol/rules/batch-log';
import type { Status } from '../protocol/status';
import { deliverySummary } from '../protocol/words/summary';
import type { RowName } from '../store/batch-rows';

export const isOwnRow = ({ position, add }: Part, { batch, batchPart }: Status): boolean =>
  batchPart === position && batch === add.name;

export function countOfRow(part: Part, { digest, failedBefore }: RowName, status: Status | undefined): Count {
  if (!status) return 'unreleased';
  if (status.digest !== digest) return 'conflicts';
  // One that was recorded by itself meanwhile is among the run's deliveries too, and must not count twice.
  const hasJoined = status.batch === part.add.name && status.batchRun === part.run;
  if (isOwnRow(part, status) || hasJoined) return countOf(status.state, deliverySummary(status).kind);
  return failedBefore ? 'failedBefore' : 'alreadyRecorded';
}
