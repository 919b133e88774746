import type { WorkflowExecutionInfo } from '@temporalio/client';
import { WORKFLOW_TYPE } from '../protocol/names';
import { presentStatus } from '../protocol/present';
import { BATCH, KEY, STATE, SUBJECT } from '../protocol/search-attributes';
import type { Snapshot } from '../protocol/snapshot';
import { isOpen, OPEN_STATES, type WorkflowState } from '../protocol/states';
import type { Status } from '../protocol/status';
import { normaliseText } from '../protocol/unicode';
import { emptySnapshot } from '../protocol/view';
import { isUnanswered, rootMessage } from './errors';
import { readRun } from './runs';
import type { Temporal } from './temporal';

export interface ListFilter {
  subject?: string;
  state?: WorkflowState;
  destination?: string;
  batch?: string;
}

/** Each page's IDs go into one further query, which must stay short. */
const PAGE_SIZE = 100;

/** A string literal of Temporal's list filter. */
export const quote = (text: string): string => `'${normaliseText(text).replace(/[\\']/g, '\\$&')}'`;

/** Temporal's SQL stores fail to match these, or trim them and so match another value, however they are quoted. */
const UNMATCHABLE = /['"\\\p{Cc}]/u;

/** Matches every row that has the value, and perhaps more: `fits` has the last word. */
export function textClause(attribute: string, text: string): string {
  const [head = '', ...rest] = text.split(UNMATCHABLE);
  if (!rest.length) return `${attribute} = ${quote(text)}`;
  return head && `${attribute} STARTS_WITH ${quote(head)}`;
}

/** Whether Temporal's count for the filter holds only runs that fit it. */
const isCountable = ({ subject = '', batch = '', destination = '' }: ListFilter): boolean =>
  !UNMATCHABLE.test(subject + batch + destination);

export function fits({ subject, state, destination, batch }: ListFilter, status: Status): boolean {
  const is = (wanted: string | undefined, value: string | undefined): boolean =>
    wanted === undefined || normaliseText(wanted) === value;
  return (
    is(subject, status.subject) &&
    is(state, status.state) &&
    is(batch, status.batch) &&
    (destination === undefined || status.steps.some((step) => step.destination === destination))
  );
}

export function stateClause(state: WorkflowState): string {
  if (state === 'interrupted') {
    return `ExecutionStatus != 'Running' AND (Z29cState IN (${OPEN_STATES.map(quote).join(', ')}) OR Z29cState IS NULL)`;
  }
  // A plain client's start has no search attributes until a worker has seen it.
  const clause = `Z29cState = ${quote(state)}`;
  if (state === 'recorded') return `ExecutionStatus = 'Running' AND (${clause} OR Z29cState IS NULL)`;
  return isOpen(state) ? `ExecutionStatus = 'Running' AND ${clause}` : clause;
}

export function listQuery(temporal: Temporal, { subject, state, destination, batch }: ListFilter): string {
  return [
    `WorkflowType = '${WORKFLOW_TYPE}' AND TaskQueue = ${quote(temporal.taskQueue)} AND ExecutionStatus != 'ContinuedAsNew'`,
    subject !== undefined && textClause('Z29cSubject', subject),
    state && stateClause(state),
    destination !== undefined && !UNMATCHABLE.test(destination) && `Z29cDestinations = ${quote(destination)}`,
    batch !== undefined && textClause('Z29cBatch', batch),
  ]
    .filter(Boolean)
    .join(' AND ');
}

export async function countRuns(temporal: Temporal, query: string): Promise<number> {
  return (await temporal.call(({ workflow }) => workflow.count(query))).count;
}

/** The runs that fit the filter; nothing where Temporal cannot count them exactly. */
export const totalOf = async (temporal: Temporal, filter: ListFilter): Promise<number | undefined> =>
  isCountable(filter) ? countRuns(temporal, listQuery(temporal, filter)) : undefined;

export async function* listRuns(
  temporal: Temporal,
  query: string,
  pageSize = PAGE_SIZE,
): AsyncIterable<WorkflowExecutionInfo> {
  const rows = temporal.lister.list({ query, pageSize })[Symbol.asyncIterator]();
  for (;;) {
    const row = await temporal.call(() => rows.next());
    if (row.done) return;
    yield row.value;
  }
}

/** Temporal lists runs. A closed one stands for its delivery only if no later run has followed it. */
export async function readCurrentRuns(temporal: Temporal, rows: WorkflowExecutionInfo[]): Promise<Status[]> {
  const isRunning = ({ status }: WorkflowExecutionInfo): boolean => status.name === 'RUNNING';
  const endOf = ({ closeTime }: WorkflowExecutionInfo): number =>
    closeTime?.getTime() ?? Number.POSITIVE_INFINITY;
  const closed = rows.filter((row) => !isRunning(row)).map(({ workflowId }) => quote(workflowId));
  const latest = new Map<string, WorkflowExecutionInfo>();
  if (closed.length) {
    for await (const run of listRuns(temporal, `WorkflowId IN (${closed.join(', ')})`)) {
      const known = latest.get(run.workflowId);
      if (!known || endOf(run) > endOf(known)) latest.set(run.workflowId, run);
    }
  }
  const current = rows.filter((row) => isRunning(row) || latest.get(row.workflowId)?.runId === row.runId);
  return Promise.all(current.map((row) => statusOfRow(temporal, row)));
}

/** A row that this client cannot read shows what the search attributes say, and why there is no more. */
async function statusOfRow(temporal: Temporal, row: WorkflowExecutionInfo): Promise<Status> {
  try {
    return presentStatus(row.workflowId, (await readRun(temporal, row)).snapshot);
  } catch (error) {
    if (isUnanswered(error)) throw error;
    return { ...presentStatus(row.workflowId, readOutline(row)), reason: rootMessage(error) };
  }
}

/** As much as the search attributes say. */
export function readOutline({
  typedSearchAttributes,
  startTime,
}: Omit<WorkflowExecutionInfo, 'raw'>): Snapshot {
  const [state = 'recorded', subject = '', key = '', batch] = [STATE, SUBJECT, KEY, BATCH].map((name) =>
    typedSearchAttributes.get(name),
  );
  return emptySnapshot({ state: state as WorkflowState, subject, key, batch }, startTime.getTime());
}

/** Open deliveries first, then the most recently closed. Lists lag a moment behind `status`. */
export async function* list(
  temporal: Temporal,
  filter: ListFilter,
  query = listQuery(temporal, filter),
): AsyncIterable<Status> {
  // A delivery that closes between two pages is on both.
  const seen = new Set<string>();
  let page: WorkflowExecutionInfo[] = [];
  async function* flush(): AsyncIterable<Status> {
    const statuses = await readCurrentRuns(temporal, page);
    page = [];
    for (const status of statuses) {
      if (seen.has(status.workflowId) || !fits(filter, status)) continue;
      seen.add(status.workflowId);
      yield status;
    }
  }
  for await (const row of listRuns(temporal, query)) {
    if (page.push(row) === PAGE_SIZE) yield* flush();
  }
  yield* flush();
}
