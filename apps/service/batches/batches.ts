// Reads and steers batches, for the API and the command line. The store is asked and written, so no worker is needed.

import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import type { Z29cClient } from '../../../client/client';
import { rootMessage } from '../../../client/errors';
import type { Config } from '../../../config/config';
import type { Verdict } from '../../../protocol/action';
import {
  type BatchAction,
  type BatchName,
  type BatchStatus,
  countOf,
  sumCounts,
  totalOf,
} from '../../../protocol/batch';
import { ROWS_PER_PAGE, type RowPage } from '../../../protocol/batch-api';
import { commandDigest, parseCommand } from '../../../protocol/command';
import { DAY } from '../../../protocol/duration';
import { batchIdOf, splitRetryKey, workflowIdOf } from '../../../protocol/identity';
import { FIRST_DEFINITION } from '../../../protocol/names';
import { listChanges } from '../../../protocol/rules/approval';
import { currentParts, isLive } from '../../../protocol/rules/batch-log';
import { checkApproval } from '../../../store/basis';
import { type BatchLog, batchesIn, controlBatch, readBatchLog } from '../../../store/batch-log';
import { BatchRows, CHUNK_ROWS, ERASED_ROW } from '../../../store/batch-rows';
import { readBatchStatus } from '../../../store/batch-status';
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

export class BatchNotFoundError extends Error {
  override readonly name = 'BatchNotFoundError';

  constructor() {
    super('This subject has no batch of that name. Check its spelling.');
  }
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

  /** Throws a `BatchNotFoundError` if it has neither a log nor a delivery. */
  async status(batch: BatchName): Promise<BatchStatus> {
    const status = await this.loadStatus(await this.log(batch));
    if (!status.log.length && !status.total) throw new BatchNotFoundError();
    return status;
  }

  /** The store's status, with the deliveries counted as they stand now. */
  async loadStatus(log: BatchLog): Promise<BatchStatus> {
    const { status, open } = await readBatchStatus(log, Date.now());
    Object.assign(status, await this.findStoppage(status));
    const { subject, name, since, counts: stored } = status;
    const from = since ? Date.parse(since) : undefined;
    // With no index, only a batch that has no stored counts is worth listing.
    const counted = await this.finder.groups({ subject, batch: name, from }, { orList: !since });
    if (!counted) return { ...status, countsLag: true };
    const { groups, isWhole } = counted;
    const live = sumCounts(
      ...groups.map(({ state, outcome, count }) => ({ [countOf(state, outcome)]: count })),
    );
    const { alreadyRecorded, failedBefore, conflicts, refused } = stored;
    const known = sumCounts(live, {
      alreadyRecorded,
      failedBefore,
      conflicts,
      refused,
      unsuccessful: -Math.min(live.unsuccessful, status.retried),
    });
    const unreleased = open.length ? Math.max(0, status.total - totalOf(known)) : stored.unreleased;
    // The index lags, and must not show a batch that has ended with fewer than it ended with.
    const counts =
      !open.length && totalOf(known) + unreleased < status.total ? stored : { ...known, unreleased };

    const cancelledAt = status.log.findLast(({ event }) => event === 'cancel')?.at ?? '';
    const isOver =
      status.state === 'cancelled' && groups.every(({ latest }) => latest <= Date.parse(cancelledAt));
    let { state } = status;
    if (!isOver && (state === 'recorded' || state === 'cancelled' || state === 'ended'))
      state = counts.underWay ? 'sending' : 'ended';
    const unapproved = isOver ? [] : groups.filter(({ outcome }) => outcome === 'needs-approval');
    const awaitingApproval = unapproved.reduce((sum, { count }) => sum + count, 0) || undefined;
    return {
      ...status,
      state: awaitingApproval ? 'needs-approval' : state,
      counts,
      countsLag: !isWhole || undefined,
      total: totalOf(counts),
      awaitingApproval,
      outdatedApproval: awaitingApproval ? await this.withDeliveries(status, from) : status.outdatedApproval,
    };
  }

  /** An approval of the batch can cover its deliveries too, so its approver is told what has changed for them. */
  private async withDeliveries(
    { subject, name, outdatedApproval }: BatchStatus,
    from?: number,
  ): Promise<BatchStatus['outdatedApproval']> {
    const filter = {
      subject,
      batch: name,
      from,
      hold: 'approval',
      order: 'recent',
      limit: ROWS_PER_PAGE,
    } as const;
    const page = await this.finder.page(filter).catch(() => undefined);
    const all = [{ outdatedApproval }, ...(page?.deliveries.flatMap(({ steps }) => steps) ?? [])].flatMap(
      (each) => each.outdatedApproval ?? [],
    );
    return all[0] && { ...all[0], changes: listChanges(...all.map(({ changes }) => changes)) };
  }

  /** It should go on by itself, but its run is blocked or was terminated, or whoever stored its rows died before starting one. */
  async findStoppage(status: BatchStatus): Promise<Pick<BatchStatus, 'state' | 'reason'> | undefined> {
    if (status.state !== 'sending' && status.state !== 'scheduled') return undefined;
    const run = await this.client.batches.openRun(status).catch(() => ({ blockedBy: undefined }));
    if (run?.blockedBy) return { state: 'blocked', reason: run.blockedBy };
    if (run || !status.counts.unreleased) return undefined;
    // The run may have ended the batch, and closed, since the status was read.
    const { endedAt } = (await readBatchStatus(await this.log(status), Date.now())).status;
    return endedAt ? undefined : { state: 'interrupted' };
  }

  /** The latest first. Those whose rows were recorded one by one are known only to the index, until they are acted on. */
  async list(subject?: string): Promise<BatchStatus[]> {
    const found = new Map<string, BatchName & { latest: number }>();
    const note = (batch: BatchName, time: number): void => {
      const id = batchIdOf(batch.subject, batch.name);
      found.set(id, { ...batch, latest: Math.max(time, found.get(id)?.latest ?? 0) });
    };
    for await (const batch of batchesIn(this.finder.store, subject))
      note(batch, Date.parse((await this.log(batch)).entries.at(-1)?.at ?? ''));
    for (const batch of await this.finder.batchNames(subject, MAX_LISTED)) note(batch, batch.latest);
    const latest = [...found.values()].sort((a, b) => b.latest - a.latest).slice(0, MAX_LISTED);
    return pMap(latest, async (batch) => this.loadStatus(await this.log(batch)), {
      concurrency: PARALLEL_READS,
    });
  }

  /** In force once it is stored. A pause needs nothing more; the others need the batch's run to hear of them. */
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
  async report(batch: BatchName): Promise<ReportLine[]> {
    const lines: ReportLine[] = [];
    for await (const chunk of await reportLines(this.finder, await this.log(batch))) lines.push(...chunk);
    return lines;
  }

  /** The stored rows that have yet to end, from a position among them. */
  async rows(
    batch: BatchName,
    from: number,
    limit = ROWS_PER_PAGE,
  ): Promise<RowPage & { upload(digest: string): Promise<Uint8Array | undefined> }> {
    const page: RowPage = { total: 0, rows: [], warnings: { count: 0, first: [] } };
    const sources: BatchRows[] = [];
    for (const { add } of (await this.log(batch)).parts.filter(isLive)) {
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

  /** The keys of this run's deliveries that need attention, and of its rows that had failed before. */
  private async *troubledKeys(log: BatchLog): AsyncIterable<string> {
    const { finder } = this;
    const { subject, name, since } = await this.status(log.batch);
    const [last] = (await finder.page({ subject, batch: name, order: 'recent', limit: 1 })).deliveries;
    const from = since ? Date.parse(since) : Date.parse(last?.recordedAt ?? '') - RUN_SPAN_MS || undefined;
    for await (const { key } of await finder.complete({ subject, batch: name, attention: true, from }))
      yield splitRetryKey(key)[0];
    for (const { add } of currentParts(log.entries).filter(({ add }) => add.expected['failed-before'])) {
      for (let chunk = 0; chunk < add.chunks; chunk++) {
        for (const row of (await new BatchRows(log.store, subject, add.rows).manifest(chunk)) ?? []) {
          const intent = row.failedBefore && (await readIntent(log.store, row.workflowId));
          if (intent) yield intent.command.key;
        }
      }
    }
  }

  /** For the steps that had no effect, as they were recorded. It needs the index. */
  async planRetry(batch: BatchName): Promise<Plan> {
    const { config, finder } = this;
    const { subject } = batch;
    const log = await this.log(batch);
    const commands = new Map<string, CheckedCommand>();
    for await (const key of this.troubledKeys(log)) {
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
