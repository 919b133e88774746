// Pages of deliveries, in orders that Temporal's SQL visibility cannot give: it has no ORDER BY.
import type { WorkflowExecutionInfo } from '@temporalio/client';
import { iso } from '../protocol/clock';
import { MINUTE } from '../protocol/duration';
import { InvalidInputError } from '../protocol/problems';
import type { Status } from '../protocol/status';
import { currentOf, fits, type ListFilter, listQuery, listRuns } from './list';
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

/** The bisection stops at a range that holds up to this many pages, which is cheaper than another count. */
const RANGE_PAGES = 2;
/** How far ahead of ours the server's clock may be. */
const CLOCK_MARGIN_MS = 10 * MINUTE;

const compare = (a: Position, b: Position): number => a.at - b.at || a.runId.localeCompare(b.runId);

const startedBefore = (query: string, time: number): string => `${query} AND StartTime < '${iso(time)}'`;

function positionOf(cursor: string | undefined): Position | undefined {
  if (cursor === undefined) return undefined;
  const [, at, runId] = /^(\d{1,13})_([0-9a-f-]{36})$/.exec(cursor) ?? [];
  if (runId) return { at: Number(at), runId };
  throw new InvalidInputError('query', [{ field: 'cursor', message: 'must be the "next" of a page' }]);
}

/** Stops at `most`, so that it costs the same however many runs match. Temporal's own count reads them all. */
async function countUpTo(temporal: Temporal, query: string, most: number): Promise<number> {
  const { namespace } = temporal;
  const { executions } = await temporal.call(({ workflowService }) =>
    workflowService.listWorkflowExecutions({ namespace, query, pageSize: most }),
  );
  return executions.length;
}

/** A time before which at least `wanted` runs started, and not many more. */
async function bisect(temporal: Temporal, query: string, wanted: number, from?: number): Promise<number> {
  const now = Date.now();
  let [low, high] = [from ?? 0, now + CLOCK_MARGIN_MS];
  // The answer lies near the cursor, or else at an age of unknown magnitude, so halve the logarithm.
  const middle = (): number =>
    from === undefined
      ? now + 1 - Math.sqrt((now + 1 - low) * Math.max(1, now + 1 - high))
      : from - 1 + Math.sqrt((low - from + 1) * (high - from + 1));
  while (high - low > 1) {
    const guess = Math.round(middle());
    const time = guess > low && guess < high ? guess : Math.floor((low + high) / 2);
    const count = await countUpTo(temporal, startedBefore(query, time), wanted * RANGE_PAGES + 1);
    if (count < wanted) low = time;
    else if (count <= wanted * RANGE_PAGES) return time;
    else high = time;
  }
  return high;
}

/** The first rows of a query, at least `wanted` of them unless that is all. `end` is the time that they precede. */
async function firstRows(
  temporal: Temporal,
  query: string,
  wanted: number,
  from?: number,
): Promise<{ rows: Row[]; end?: number }> {
  const most = wanted * RANGE_PAGES;
  async function rowsBefore(end: number | undefined, stopAt?: number): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const run of listRuns(temporal, end ? startedBefore(query, end) : query, stopAt)) {
      if (rows.push({ at: run.startTime.getTime(), runId: run.runId, run }) === stopAt) break;
    }
    return rows;
  }

  // The head of a queue is read far more often than it changes, so the last answer usually still fits.
  const question = `${wanted} ${query}`;
  const lastEnd = temporal.pageEnds.get(question);
  if (lastEnd) {
    const rows = await rowsBefore(lastEnd, most + 1);
    if (rows.length >= wanted && rows.length <= most) return { rows, end: lastEnd };
    temporal.pageEnds.delete(question);
  }
  const newest = await rowsBefore(undefined, most + 1);
  if (newest.length <= most) return { rows: newest };
  const end = await bisect(temporal, query, wanted, from);
  temporal.pageEnds.set(question, end);
  return { rows: await rowsBefore(end), end };
}

async function oldest(
  temporal: Temporal,
  matching: string,
  limit: number,
  after?: Position,
): Promise<{ rows: Row[]; more: boolean }> {
  const query = after ? `${matching} AND StartTime >= '${iso(after.at)}'` : matching;
  // One more than the limit, for the cursor's own row.
  const { rows: listed, end } = await firstRows(temporal, query, limit + 1, after?.at);
  const rows = listed.filter((row) => !after || compare(row, after) > 0).sort(compare);
  if (end && !rows.length) return oldest(temporal, matching, limit, { at: end, runId: '' });
  return { rows, more: Boolean(end) };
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
    const { rows, more } =
      order === 'oldest'
        ? await oldest(temporal, query, limit, after)
        : { rows: await recent(temporal, query, limit, after), more: false };
    const taken = rows.slice(0, limit);
    const isLast = (row?: Row): boolean => !more && row === rows.at(-1);
    const runs = taken.map(({ run }) => run);
    for (const status of await currentOf(temporal, runs)) {
      const known = page.deliveries.some(({ workflowId }) => workflowId === status.workflowId);
      if (known || !fits(options, status) || page.deliveries.push(status) < limit) continue;
      const row = taken.findLast(({ run }) => run.workflowId === status.workflowId);
      return row && !isLast(row) ? { ...page, next: `${row.at}_${row.runId}` } : page;
    }
    if (isLast(taken.at(-1))) return page;
    after = taken.at(-1);
  }
}
