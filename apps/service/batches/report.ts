// A batch's report: a line for each document, as it stands now.
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import pMap from 'p-map';
import type { CsvCell } from '../../../config/csv-text';
import { countOfRow } from '../../../delivery/batch-row';
import { loadStatus } from '../../../delivery/load';
import type { Count } from '../../../protocol/batch';
import { currentParts, type Part, shownSince } from '../../../protocol/rules/batch-log';
import type { WorkflowState } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import { conflictText } from '../../../protocol/words/batches';
import type { BatchLog } from '../../../store/batch-log';
import { BatchRows } from '../../../store/batch-rows';
import type { Finder } from '../finder';

export const REPORT_COLUMNS = ['rows', 'subject', 'key', 'result', 'state', 'workflowId', 'note'];

export interface ReportLine {
  rows: number[];
  subject: string;
  key: string;
  result: string;
  state?: WorkflowState;
  workflowId: string;
  note?: string;
}

export const formatReportLine = ({
  rows,
  subject,
  key,
  result,
  state,
  workflowId,
  note,
}: ReportLine): CsvCell[] => [rows.join(' '), subject, key, result, state, workflowId, note];

export const findReason = (status: Status | undefined): string | undefined =>
  status?.reason ?? status?.steps.find(({ reason }) => reason)?.reason;

const PARALLEL_READS = 8;
const RESULTS: Partial<Record<Count, string>> = {
  unreleased: 'not-released',
  conflicts: 'conflict',
  alreadyRecorded: 'already-recorded',
  failedBefore: 'already-recorded',
};

/** A chunk at a time. It fails before the first if a line could be missing. */
export async function reportLines(finder: Finder, log: BatchLog): Promise<AsyncIterable<ReportLine[]>> {
  const { subject, name } = log.batch;
  const parts = currentParts(log.entries);
  const since = shownSince(parts);
  const filter = { subject, batch: name, from: since ? Date.parse(since) : undefined };
  // Temporal's lists cannot tell this month's deliveries from those of the name's earlier uses.
  const listed = finder.index
    ? await finder.complete(filter)
    : parts.length
      ? []
      : (await finder.matching(filter)).statuses;
  return readLines(finder, log, parts, listed);
}

/** The stored rows, and then the deliveries that were recorded by themselves. */
async function* readLines(
  { sources }: Finder,
  log: BatchLog,
  parts: Part[],
  listed: AsyncIterable<Status> | Status[],
): AsyncIterable<ReportLine[]> {
  const { subject } = log.batch;
  const shown = new Set<string>();
  for (const part of parts) {
    const stored = new BatchRows(log.store, subject, part.add.rows);
    for (let chunk = 0; chunk < part.add.chunks; chunk++) {
      await yieldToOthers();
      const [names = [], commands = [], result] = await Promise.all([
        stored.manifest(chunk),
        stored.commands(chunk),
        stored.result(chunk),
      ]);
      for (const { workflowId } of names) shown.add(workflowId);
      yield await pMap(
        names,
        async (row, index): Promise<ReportLine> => {
          // A chunk that has no result may be one of thousands, of which Temporal has never heard.
          const status = await loadStatus(sources, row.workflowId, result && sources.runs);
          const [count, refusal] = [countOfRow(part, row, status), result?.refusals[row.workflowId]];
          const key = status?.key ?? JSON.parse(commands[index] ?? '{}').key ?? '';
          const line = { ...row, subject, key, result: refusal ? 'refused' : (RESULTS[count] ?? 'new') };
          return count === 'conflicts'
            ? { ...line, note: conflictText(status) }
            : { ...line, state: status?.state, note: refusal ?? findReason(status) };
        },
        { concurrency: PARALLEL_READS },
      );
    }
  }
  for await (const status of listed)
    if (!shown.has(status.workflowId))
      yield [{ ...status, rows: [], result: 'new', note: findReason(status) }];
}
