// `z29c batch` with no hold, time or express lane records its rows itself. Where it has the store, they are a run all the same.
import type { Count } from '../../../protocol/batch';
import type { Part } from '../../../protocol/rules/batch-log';
import { type BatchLog, readBatchLog } from '../../../store/batch-log';
import type { Store } from '../../../store/store';
import { addRows, endDirectRun } from '../../service/batches/add';
import type { Plan, PlannedRow } from '../../service/batches/plan';
import type { CheckedCommand } from '../../service/sheets/check-batch';
import type { ReportRow } from './send';

export interface DirectRun {
  log: BatchLog;
  part: Part;
  rows: PlannedRow[];
}

export const readOwnBatch = ({ json }: CheckedCommand): string | undefined =>
  JSON.parse(json).metadata?.batch;

/** One for each subject and name among the rows, unless it has nothing to send. */
export async function addDirectRuns(
  store: Store,
  plan: Plan,
  name: string,
  author: string | undefined,
): Promise<DirectRun[]> {
  const groups = new Map<string, PlannedRow[]>();
  for (const row of plan.rows) {
    const id = JSON.stringify({ subject: row.subject, name: (readOwnBatch(row) ?? name).normalize() });
    const rows = groups.get(id) ?? [];
    groups.set(id, rows);
    rows.push(row);
  }
  const runs: DirectRun[] = [];
  for (const [id, rows] of groups) {
    const log = await readBatchLog(store, JSON.parse(id));
    const { part } = await addRows(log, { ...plan, rows }, { direct: true, author });
    if (part?.add.direct) runs.push({ log, part, rows });
  }
  return runs;
}

/** A row that an earlier try of the same run recorded is that run's own. */
function countAnswer({ result, standing, batchPart }: ReportRow, { position, cancelledBy }: Part): Count {
  if (result === 'new' || (result === 'already-recorded' && batchPart === position)) return 'underWay';
  if (result === 'already-recorded') return standing === 'failed-before' ? 'failedBefore' : 'alreadyRecorded';
  return result === 'conflict' ? 'conflicts' : cancelledBy ? 'unreleased' : 'refused';
}

/** Once every row has an answer. Until then, the same command goes on with the same runs. */
export async function endDirectRuns(runs: DirectRun[], reportRows: ReportRow[]): Promise<void> {
  const byId = new Map(reportRows.map((row) => [row.workflowId, row]));
  for (const { log, part: added, rows } of runs) {
    const part = (await log.refresh()).parts[added.run - 1];
    if (!part || part.end) continue;
    const answered = rows.flatMap(({ workflowId }) => byId.get(workflowId) ?? []);
    await endDirectRun(log, part, new Map(answered.map((row) => [row.workflowId, countAnswer(row, part)])));
  }
}
