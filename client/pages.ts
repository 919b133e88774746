// Pages of deliveries from Temporal, for where there is no index. Its SQL visibility has no ORDER BY.
import type { WorkflowExecutionInfo } from '@temporalio/client';
import { iso } from '../protocol/clock';
import { InvalidInputError } from '../protocol/problems';
import type { Status } from '../protocol/status';
import { fits, type ListFilter, listQuery, listRuns, readCurrentRuns } from './list';
import type { Temporal } from './temporal';

export interface PageOptions extends ListFilter {
  /** `oldest` goes by when a run started. `recent` goes by when it closed or, if it is open, started. */
  order: 'oldest' | 'recent';
  limit: number;
  cursor?: string;
}

export interface Page {
  deliveries: Status[];
  next?: string;
}

/** Times are in whole milliseconds, so the run ID settles ties. */
interface Position {
  at: number;
  runId: string;
}
type Row = Position & { run: WorkflowExecutionInfo };

/** The most that Temporal gives at once. */
const SORTING_PAGE_SIZE = 1000;

const compare = (a: Position, b: Position): number => a.at - b.at || a.runId.localeCompare(b.runId);

function positionOf(cursor: string | undefined): Position | undefined {
  if (cursor === undefined) return undefined;
  const [, at, runId] = /^(\d{1,13})_([0-9a-f-]{36})$/.exec(cursor) ?? [];
  if (runId) return { at: Number(at), runId };
  throw new InvalidInputError('query', [{ field: 'cursor', message: 'must be the "next" of a page' }]);
}

/** Reads every run that matches, since Temporal lists the newest first. */
async function oldest(temporal: Temporal, matching: string, limit: number, after?: Position): Promise<Row[]> {
  const query = after ? `${matching} AND StartTime >= '${iso(after.at)}'` : matching;
  let rows: Row[] = [];
  const first = (): Row[] => rows.sort(compare).slice(0, limit + 1);
  for await (const run of listRuns(temporal, query, SORTING_PAGE_SIZE)) {
    const row = { at: run.startTime.getTime(), runId: run.runId, run };
    if ((!after || compare(row, after) > 0) && rows.push(row) > SORTING_PAGE_SIZE) rows = first();
  }
  return first();
}

/** Temporal gives open runs by their start and closed ones by their close, each newest first. */
async function recent(temporal: Temporal, matching: string, limit: number, after?: Position): Promise<Row[]> {
  const stream = async (status: string, field: string): Promise<Row[]> => {
    const before = after ? ` AND ${field} < '${iso(after.at + 1)}'` : '';
    const rows: Row[] = [];
    for await (const run of listRuns(temporal, `${matching} AND ${status}${before}`, limit + 3)) {
      const row = { at: (run.closeTime ?? run.startTime).getTime(), runId: run.runId, run };
      if (rows.length > limit && row.at < (rows.at(-1)?.at ?? 0)) break;
      if (!after || compare(row, after) < 0) rows.push(row);
    }
    return rows;
  };
  const streams = await Promise.all([
    stream("ExecutionStatus = 'Running'", 'StartTime'),
    stream("ExecutionStatus != 'Running'", 'CloseTime'),
  ]);
  return streams.flat().sort((a, b) => compare(b, a));
}

export async function listPage(temporal: Temporal, options: PageOptions): Promise<Page> {
  const { order, limit, cursor } = options;
  const query = listQuery(temporal, options);
  const page: Page = { deliveries: [] };
  // A run that a later one has followed, or that does not fit after all, leaves room for another.
  for (let after = positionOf(cursor); ; ) {
    const rows = await (order === 'oldest' ? oldest : recent)(temporal, query, limit, after);
    const taken = rows.slice(0, limit);
    const isLast = (row?: Row): boolean => row === rows.at(-1);
    const runs = taken.map(({ run }) => run);
    for (const status of await readCurrentRuns(temporal, runs)) {
      const known = page.deliveries.some(({ workflowId }) => workflowId === status.workflowId);
      if (known || !fits(options, status) || page.deliveries.push(status) < limit) continue;
      const row = taken.findLast(({ run }) => run.workflowId === status.workflowId);
      return row && !isLast(row) ? { ...page, next: `${row.at}_${row.runId}` } : page;
    }
    if (isLast(taken.at(-1))) return page;
    after = taken.at(-1);
  }
}
