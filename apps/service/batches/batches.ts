// Reads and steers batches, for the API and the command line. The store is asked and written, so no worker is needed.

import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import type { Z29cClient } from '../../../client/client';
import { rootMessage } from '../../../client/errors';
import type { Config } from '../../../config/config';
import type { Verdict } from '../../../protocol/action';
import {
  type BatchAction,
  type BatchCounts,
  type BatchName,
  type BatchStatus,
  countOf,
  sumCounts,
  totalOf,
} from '../../../protocol/batch';
import { ROWS_PER_PAGE, type RowPage } from '../../../protocol/batch-api';
import { commandDigest, parseCommand } from '../../../protocol/command';
import { DAY, MINUTE } from '../../../protocol/duration';
import { batchIdOf, splitRetryKey, workflowIdOf } from '../../../protocol/identity';
import { FIRST_DEFINITION } from '../../../protocol/names';
import { listChanges } from '../../../protocol/rules/approval';
import { findSpan, isLive, type Part, partsIn } from '../../../protocol/rules/batch-log';
import type { Filter } from '../../../protocol/search';
import { checkApproval } from '../../../store/basis';
import { type BatchLog, batchesIn, controlBatch, readBatchLog } from '../../../store/batch-log';
import { BatchRows, CHUNK_ROWS, ERASED_ROW } from '../../../store/batch-rows';
import { readBatchStatus } from '../../../store/batch-status';
import type { Group } from '../../../store/index/read-batches';
import { readIntent } from '../../../store/records';
import type { Finder } from '../finder';
import type { CheckedCommand } from '../sheets/check-batch';
import { describeHost, type Plan, planBatch, showRow } from './plan';
import { type ReportLine, reportLines } from './report';
import { latestCommand, readAttempts } from './retry';

/** The latest, since each needs its deliveries counted. */
const MAX_LISTED = 100;
const PARALLEL_READS = 4;
/** Deliveries that were recorded one by one belong to one run of a batch if they lie this close to its last. */
const RUN_SPAN_MS = 7 * DAY;

/** The index learns of a delivery that no worker has seen from Temporal's lists, which take a moment. */
const INDEX_LAG_MS = MINUTE;

export class BatchNotFoundError extends Error {
  override readonly name = 'BatchNotFoundError';

  constructor(run?: number) {
    super(
      run === undefined
        ? 'This subject has no batch of that name. Check its spelling.'
        : `That batch has no run ${run}.`,
    );
  }
}

export const selectRun = ({ batch, parts }: BatchLog, run = parts.length): Filter & { subject: string } => ({
  subject: batch.subject,
  batch: batch.name,
  span: findSpan(parts, run),
});

/** `isWhole`: a delivery that is in no group has been erased. */
function updateCounts(
  stored: BatchCounts,
  part: Part | undefined,
  { groups, sentLater }: { groups: Group[]; sentLater: number },
  isWhole: boolean,
): BatchCounts {
  const { alreadyRecorded, failedBefore, conflicts, refused } = stored;
  const known = sumCounts(
    ...groups.map(({ state, outcome, count }) => ({ [countOf(state, outcome)]: count })),
    { alreadyRecorded, failedBefore, conflicts, refused, sentLater, unsuccessful: -sentLater },
    part?.end ? { unreleased: stored.unreleased } : {},
  );
  const missing = Math.max(0, totalOf(stored) - totalOf(known));
  if (!part?.end) return { ...known, unreleased: missing };
  const isOld = Date.now() - Date.parse(part.end.at) > INDEX_LAG_MS;
  if (isWhole && isOld) return { ...known, erased: missing };
  // The index lags, and must not show a run that has ended with fewer than it ended with.
  if (part.add.direct) return sumCounts(known, { [isOld ? 'alreadyRecorded' : 'underWay']: missing });
  return missing ? stored : known;
}

export class Batches {
  constructor(
    private readonly config: Config,
    private readonly client: Z29cClient,
    private readonly finder: Finder,
  ) {}

  log(batch: BatchName): Promise<BatchLog> {
    return readBatchLog(this.finder.store, batch);
  }

  /** Of that run, or of the latest. Throws a `BatchNotFoundError` if it has neither an entry in the log nor a delivery. */
  async status(batch: BatchName, run?: number): Promise<BatchStatus> {
    const log = await this.log(batch);
    const status = (run ?? 0) <= log.parts.length && (await this.loadStatus(log, run));
    if (!status || (!status.log.length && !status.total))
      throw new BatchNotFoundError(log.parts.length ? run : undefined);
    return status;
  }

  /** The store's status, with the deliveries counted as they stand now. */
  async loadStatus(log: BatchLog, run?: number): Promise<BatchStatus> {
    const status = await readBatchStatus(log, Date.now(), run);
    Object.assign(status, await this.findStoppage(status));
    const part = log.parts[(status.run ?? 0) - 1];
    const filter = selectRun(log, status.run);
    // With no index, only a run that has no stored counts is worth listing.
    const counted = await this.finder.groups(filter, { orList: !part || Boolean(part.add.direct) });
    if (!counted) return { ...status, countsLag: true };
    const { groups, isWhole } = counted;
    const counts = updateCounts(status.counts, part, counted, isWhole && Boolean(this.finder.index));

    const cancelledAt = status.log.findLast(({ event }) => event === 'cancel')?.at ?? '';
    const isOver =
      status.state === 'cancelled' && groups.every(({ latest }) => latest <= Date.parse(cancelledAt));
    let { state } = status;
    if (!isOver && (state === 'recorded' || state === 'cancelled' || state === 'ended'))
      state = counts.underWay ? 'sending' : 'ended';
    const unapproved = isOver ? [] : groups.filter(({ hold }) => hold === 'approval');
    const awaitingApproval = unapproved.reduce((sum, { count }) => sum + count, 0) || undefined;
    return {
      ...status,
      state: awaitingApproval ? 'needs-approval' : state,
      counts,
      countsLag: !isWhole || undefined,
      total: totalOf(counts),
      awaitingApproval,
      outdatedApproval: awaitingApproval
        ? await this.withDeliveries(status, filter)
        : status.outdatedApproval,
    };
  }

  /** An approval of the batch can cover its deliveries too, so its approver is told what has changed for them. */
  private async withDeliveries(
    { outdatedApproval }: BatchStatus,
    filter: Filter,
  ): Promise<BatchStatus['outdatedApproval']> {
    const page = await this.finder
      .page({ ...filter, hold: 'approval', order: 'recent', limit: ROWS_PER_PAGE })
      .catch(() => undefined);
    const all = [{ outdatedApproval }, ...(page?.deliveries.flatMap(({ steps }) => steps) ?? [])].flatMap(
      (each) => each.outdatedApproval ?? [],
    );
    return all[0] && { ...all[0], changes: listChanges(...all.map(({ changes }) => changes)) };
  }

  /** It should go on by itself, but its workflow is blocked or was terminated, or whoever stored its rows died before starting that. */
  async findStoppage(status: BatchStatus): Promise<Pick<BatchStatus, 'state' | 'reason'> | undefined> {
    if (status.state !== 'sending' && status.state !== 'scheduled') return undefined;
    const workflow = await this.client.batches.openRun(status).catch(() => ({ blockedBy: undefined }));
    if (workflow?.blockedBy) return { state: 'blocked', reason: workflow.blockedBy };
    if (workflow || !status.counts.unreleased) return undefined;
    // The workflow may have ended the run, and closed, since the status was read.
    const part = (await this.log(status)).parts[(status.run ?? 0) - 1];
    return part && isLive(part) ? { state: 'interrupted' } : undefined;
  }

  /** The latest runs first. A run 0 is known only to the index, until it is acted on. */
  async list(subject?: string): Promise<BatchStatus[]> {
    const { finder } = this;
    const found = new Map<string, { log: BatchLog; run: number; at: number }>();
    const note = (log: BatchLog, run: number, at: number): unknown =>
      found.set(`${batchIdOf(log.batch.subject, log.batch.name)} ${run}`, { log, run, at });
    for await (const batch of batchesIn(finder.store, subject)) {
      const log = await this.log(batch);
      for (const { run, add } of log.parts) note(log, run, Date.parse(add.at));
      if (!log.parts.length) note(log, 0, Date.parse(log.entries.at(-1)?.at ?? ''));
    }
    for (const { earliest, latest, ...batch } of await finder.batchNames(subject, MAX_LISTED)) {
      const log = await this.log(batch);
      const { to } = findSpan(log.parts, 0);
      if (earliest < to) note(log, 0, latest < to ? latest : earliest);
    }
    const latest = [...found.values()].sort((a, b) => b.at - a.at || b.run - a.run).slice(0, MAX_LISTED);
    return pMap(latest, ({ log, run }) => this.loadStatus(log, run), { concurrency: PARALLEL_READS });
  }

  /** In force once it is stored. A pause needs nothing more; the others need the batch's workflow to hear of them. */
  async act(batch: BatchName, action: BatchAction, authorIdentity?: string): Promise<Verdict> {
    const log = await this.log(batch);
    if (!log.entries.length) await this.status(batch);
    const check = checkApproval(log, describeHost(this.config, this.finder), Date.now());
    const verdict = await controlBatch(log, { ...action, authorIdentity }, randomUUID(), Date.now(), check);
    if (verdict.status === 'rejected' || verdict.status === 'key-conflict') return verdict;
    try {
      await this.client.batches.refresh(batch);
    } catch (error) {
      const reason = `It is on record and in force, but Temporal did not confirm that the batch was told (${rootMessage(error)}). Repeat it.`;
      if (action.action !== 'pause') return { status: 'pending', reason };
    }
    return verdict;
  }

  /** The whole report, in memory. */
  async report({ run = 0, ...batch }: BatchStatus): Promise<ReportLine[]> {
    const lines: ReportLine[] = [];
    for await (const chunk of await reportLines(this.finder, await this.log(batch), run))
      lines.push(...chunk);
    return lines;
  }

  /** The stored rows that have yet to end, of one run or of all, from a position among them. */
  async rows(
    batch: BatchName,
    { from, run }: { from: number; run?: number },
    limit = ROWS_PER_PAGE,
  ): Promise<RowPage & { upload(digest: string): Promise<Uint8Array | undefined> }> {
    const page: RowPage = { total: 0, rows: [], warnings: { count: 0, first: [] } };
    const sources: BatchRows[] = [];
    for (const { add } of partsIn((await this.log(batch)).parts, run).filter(isLive)) {
      const stored = new BatchRows(this.finder.store, batch.subject, add.rows);
      const { count = 0, first = [] } = (await stored.warnings()) ?? {};
      page.warnings = { count: page.warnings.count + count, first: [...page.warnings.first, ...first] };
      const [start, end] = [
        Math.max(0, from - page.total),
        Math.min(add.documents, from + limit - page.total),
      ];
      for (let chunk = Math.floor(start / CHUNK_ROWS); start < end && chunk * CHUNK_ROWS < end; chunk++) {
        const [names = [], commands = []] = await Promise.all([
          stored.manifest(chunk),
          stored.commands(chunk),
        ]);
        for (const [index, json] of commands.entries()) {
          const [name, place] = [names[index], chunk * CHUNK_ROWS + index];
          if (!name || json === ERASED_ROW || place < start || place >= end) continue;
          await this.finder.limiter.pace({ bytes: json.length, isJson: true });
          page.rows.push({
            ...showRow(this.config, parseCommand(JSON.parse(json)), {
              ...name,
              position: page.total + place,
            }),
            definition: add.definition ?? FIRST_DEFINITION,
          });
        }
        sources.push(stored);
      }
      page.total += add.documents;
    }
    return { ...page, upload: async (digest) => sources[0]?.upload(digest) };
  }

  /** The keys of the run's deliveries that fell short and of its rows that had before, and the same of the runs that it mends. */
  private async *troubledKeys(log: BatchLog, run: number): AsyncIterable<string> {
    const { finder } = this;
    const { add } = log.parts[run - 1] ?? {};
    const filter = selectRun(log, run);
    const [last] = add ? [] : (await finder.page({ ...filter, order: 'recent', limit: 1 })).deliveries;
    const from = last && Date.parse(last.recordedAt) - RUN_SPAN_MS;
    for await (const { key, state } of await finder.complete({ ...filter, from }))
      if (state !== 'delivered') yield splitRetryKey(key)[0];
    for (let chunk = 0; add?.expected['failed-before'] && chunk < add.chunks; chunk++) {
      for (const row of (await new BatchRows(log.store, add.subject, add.rows).manifest(chunk)) ?? []) {
        const intent = row.failedBefore && (await readIntent(log.store, row.workflowId));
        if (intent) yield intent.command.key;
      }
    }
    // A retry of 0.2.0 does not say what it mends.
    const mended = add?.mends ?? (add?.retry ? [{ name: add.name, run: run - 1 }] : []);
    for (const each of mended)
      if (each.name === log.batch.name && each.run < run) yield* this.troubledKeys(log, each.run);
  }

  /** For what did not arrive, as it was recorded. It needs the index. */
  async planRetry(batch: BatchName, run?: number): Promise<Plan> {
    const { config, finder } = this;
    const { subject } = batch;
    const status = await this.status(batch, run);
    const log = await this.log(batch);
    const commands = new Map<string, CheckedCommand>();
    for await (const key of this.troubledKeys(log, status.run ?? 0)) {
      const command =
        !commands.has(key) && latestCommand((await readAttempts(finder.sources, subject, key)) ?? []);
      if (!command) continue;
      const [workflowId, digest] = [workflowIdOf(subject, key), commandDigest(command)];
      commands.set(key, {
        rows: [],
        subject,
        key,
        workflowId,
        digest,
        hasFile: false,
        json: JSON.stringify(command),
      });
    }
    return planBatch([...commands.values()], { config, finder, log, retryFailed: true });
  }
}
