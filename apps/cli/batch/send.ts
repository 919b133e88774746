import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import type { Z29cClient } from '../../../client/client';
import { isNamed, statusInConflict } from '../../../client/errors';
import { isAtRest } from '../../../client/wait';
import { loadStatus } from '../../../delivery/load';
import { commandDigest } from '../../../protocol/command';
import { describeProblems, isInvalidInput, messageOf } from '../../../protocol/problems';
import { isOpen, type WorkflowState } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import { conflictText } from '../../../protocol/words/batches';
import type { PlannedRow } from '../../service/batches/plan';
import { findReason } from '../../service/batches/report';
import type { CheckedCommand } from '../../service/sheets/check-batch';
import { readWrittenCommand } from '../../service/sheets/written-command';
import type { Context } from '../context';
import type { Exit } from '../result';
import { exitFor } from '../status-text';
import { prepareChecks } from '../submit-check';
import { withProgress } from './progress';

export type RowResult =
  | 'new'
  | 'already-recorded'
  | 'conflict' // the key belongs to another command, and nothing changed
  | 'expired' // `confirmedAt` is older than the key window
  | 'refused' // found wrong only when its turn came
  | 'not-released' // it waits in a run whose rows are stored, and goes only with that
  | 'unknown' // it may or may not be recorded; running the batch again settles it
  | 'not-tried'; // the batch stopped first

/** It has a `standing` where the store could be asked first. */
export interface ReportRow
  extends CheckedCommand,
    Partial<Pick<PlannedRow, 'standing' | 'retriedAs' | 'holder'>> {
  /** That of its delivery. */
  batchPart?: number;
  result: RowResult;
  state?: WorkflowState;
  /** What `z29c send --wait` would exit with, in that state. */
  exit?: Exit;
  note?: string;
}

export interface SendOptions {
  /** For commands that have no `metadata.batch`. It lowers their priority, and is no part of their digest. */
  name: string;
  signal: AbortSignal;
  /** By workflow ID, the position of each row's run in its batch's log. */
  parts: Map<string, number>;
  /** Who has cancelled the batch since that time, as far as can be told. */
  canceller(since: string): Promise<string | undefined>;
}

/** Keeps Temporal busy, yet leaves it room for single sends. */
const SUBMISSIONS_AT_ONCE = 8;
const READS_AT_ONCE = 16;
const CANCEL_POLL_MS = 250;
/** Deliveries settle roughly in order, so watching the oldest few costs Temporal least. */
const WAITS_AT_ONCE = 4;
/** Staying this far behind the worker makes most deliveries cost one read instead of a run of polls. */
const FALL_BEHIND_MS = 1000;

/** For a row that has no delivery of its own. */
function leaveOut(reportRow: ReportRow, result: RowResult, note: string): void {
  Object.assign(reportRow, { result, note, state: undefined, exit: undefined });
}

function observe(reportRow: ReportRow, status: Status | undefined): void {
  // Temporal had forgotten the key, and the worker found another command under it in the store.
  if (!reportRow.retriedAs && status?.digest && status.digest !== reportRow.digest)
    leaveOut(reportRow, 'conflict', conflictText(status));
  else {
    reportRow.state = status?.state ?? 'erased';
    reportRow.exit = status && exitFor(status);
    reportRow.batchPart = status?.batchPart;
    if (!reportRow.retriedAs) reportRow.note = findReason(status);
  }
}

/** Submits each command as `z29c send` does. It stops at the first that gets no answer, or when told to. */
export async function sendAll(
  context: Context,
  commands: CheckedCommand[],
  { name, signal, parts, canceller }: SendOptions,
): Promise<ReportRow[]> {
  const batchBegunAt = new Date().toISOString();
  const client = context.client();
  const checkWith = await prepareChecks(
    context,
    commands.some(({ hasFile }) => hasFile),
  );
  const statuses = context.configIfAny() ? (await context.finder()).deliveries : client;

  async function send(reportRow: ReportRow): Promise<void> {
    // The plan knows of retries and of runs that hold a key, which the row's own key would not show.
    const { standing, retriedAs } = reportRow;
    if (standing === 'conflict' || standing === 'waiting' || retriedAs) {
      reportRow.result = standing === 'conflict' ? standing : retriedAs ? 'already-recorded' : 'not-released';
      return;
    }
    const { command: parsed, files } = await readWrittenCommand(JSON.parse(reportRow.json), '.');
    if (commandDigest(parsed) !== reportRow.digest)
      return leaveOut(
        reportRow,
        'refused',
        'one of its files changed after it was checked; run the batch again',
      );
    const answer = await client.submit(
      { ...parsed, metadata: { batch: name, ...parsed.metadata } },
      { origin: { batchBegunAt, batchPart: parts.get(reportRow.workflowId) }, check: checkWith(files) },
    );
    switch (answer.status) {
      case 'accepted':
        return void Object.assign(reportRow, { result: 'new', state: 'recorded' });
      case 'already-accepted':
        reportRow.result = 'already-recorded';
        return observe(reportRow, await statuses.status(reportRow.workflowId));
      case 'key-conflict':
        reportRow.result = 'conflict';
        return leaveOut(reportRow, 'conflict', conflictText(await statuses.status(reportRow.workflowId)));
      case 'key-expired':
        return leaveOut(
          reportRow,
          'expired',
          `the key expired at ${answer.expiredAt}; check whether it arrived`,
        );
    }
  }

  const reportRows = commands.map((checked): ReportRow => ({ ...checked, result: 'not-tried' }));
  let broken = false;
  let [askedAt, cancelledBy] = [Date.now(), Promise.resolve<string | undefined>(undefined)];
  await withProgress('Recording', reportRows.length, (step) =>
    pMap(
      reportRows,
      async (reportRow) => {
        if (broken || signal.aborted) return;
        // Rows that are recorded all the same are cancelled, which spends their keys.
        if (Date.now() - askedAt > CANCEL_POLL_MS) {
          askedAt = Date.now();
          cancelledBy = cancelledBy.then((known) => known ?? canceller(batchBegunAt));
        }
        const author = await cancelledBy;
        if (author)
          return leaveOut(reportRow, 'refused', `${author} cancelled the batch before this was recorded`);
        await send(reportRow).catch((error) => {
          broken ||= !isInvalidInput(error);
          reportRow.note = isInvalidInput(error) ? describeProblems(error.problems) : messageOf(error);
          if (reportRow.result === 'not-tried')
            reportRow.result = isNamed(error, 'RecordingUnknownError') ? 'unknown' : 'refused';
        });
        step();
      },
      { concurrency: SUBMISSIONS_AT_ONCE },
    ),
  );
  return reportRows;
}

/** Gives a state to the rows that this process has not submitted itself, if the store has their deliveries. */
export async function readStates(context: Context, reportRows: ReportRow[]): Promise<void> {
  async function read(reportRow: ReportRow): Promise<void> {
    const status = await loadStatus(
      (await context.finder()).sources,
      reportRow.retriedAs ?? reportRow.workflowId,
    );
    if (status) observe(reportRow, status);
  }
  const unread = reportRows.filter(
    ({ state, result }) => !state && (result === 'new' || result === 'already-recorded'),
  );
  await pMap(unread, read, { concurrency: READS_AT_ONCE });
}

async function statusAtRest(
  client: Z29cClient,
  workflowId: string,
  deadline: number,
  signal: AbortSignal,
): Promise<Status> {
  // An error here is met again by `wait`, which outlasts an outage.
  const first = await client.status(workflowId).catch(() => undefined);
  if (first && (isAtRest(first) || Date.now() >= deadline)) return first;
  await sleep(FALL_BEHIND_MS, undefined, { signal });
  return client.wait(workflowId, { signal, timeoutMs: deadline - Date.now() }).catch(statusInConflict);
}

/** Until each recorded delivery has settled or needs a person. When time is up, each is read once more. */
export async function waitForAll(
  client: Z29cClient,
  reportRows: ReportRow[],
  signal: AbortSignal,
  timeoutMs = Number.POSITIVE_INFINITY,
): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  const open = reportRows.filter(({ state }) => state && isOpen(state));
  let broken = false;
  await withProgress('Delivering', open.length, (step) =>
    pMap(
      open,
      async (reportRow) => {
        if (broken || signal.aborted) return;
        const { workflowId, retriedAs = workflowId, standing } = reportRow;
        try {
          observe(reportRow, await statusAtRest(client, retriedAs, deadline, signal));
        } catch (error) {
          // One that the plan found in the store may be in the express lane, which has no runs.
          if (isNamed(error, 'DeliveryNotFoundError'))
            return standing && standing !== 'new' ? undefined : observe(reportRow, undefined);
          broken = true;
          if (!signal.aborted) reportRow.note = messageOf(error);
        }
        step();
      },
      { concurrency: WAITS_AT_ONCE },
    ),
  );
}
