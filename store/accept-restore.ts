// `z29c doctor --accept-restore`. Nothing is sent until the new checkpoint, and all that comes before it is safe to repeat.
import pMap from 'p-map';
import type { BatchName, BatchStatus } from '../protocol/batch';
import { type Clock, iso, pause } from '../protocol/clock';
import { commandDigest, parseCommand } from '../protocol/command';
import { DAY, SECOND } from '../protocol/duration';
import { shortHash } from '../protocol/identity';
import { ifValid } from '../protocol/problems';
import { isOpenPart } from '../protocol/rules/batch-log';
import { controlBatch, readBatchLog } from './batch-log';
import { readBatchStatus } from './batch-status';
import { type CheckpointRegistry, newestCheckpoint, readCheckpoint, writeCheckpoint } from './checkpoints';
import { noteCorrection } from './corrections';
import { StepJournals } from './journal';
import { describeLoss, isSealUnseen, type SeenRun, shortId, unpackRows, writeLoss } from './lost-deliveries';
import { readArtifact, readIntent, readTombstone, writeIntent } from './records';
import type { Store } from './store';

/** A copy takes time to make, so some of its files may be older than its newest checkpoint. */
const COPYING_MS = DAY;
/** Temporal takes no answer from an activity that has been silent for ten seconds. */
const LATE_ANSWER_MS = 15 * SECOND;
const AT_ONCE = 8;
/** Once the lost commands are back, Temporal knows of no delivery that the store lacks. */
const STORE_ALONE = { status: async (): Promise<undefined> => undefined };

export interface SeenBatch {
  /** Nothing unless the workflow's argument names the batch of its ID. */
  name?: BatchName;
  /** Nothing if no worker has read the batch's log. */
  status?: BatchStatus;
  running: boolean;
  hasUnansweredSignal: boolean;
  /** The `rows` of each express chunk that was given to a worker. */
  expressRows: string[];
}

/** What Temporal knows of the lost time. `client/lost-runs.ts` provides it. */
export interface LostRuns<Run extends SeenRun> {
  /** By workflow ID, the runs that were open at that time or later. */
  deliveries(since: string | undefined): Promise<Map<string, Run[]>>;
  batches(since: string | undefined): Promise<SeenBatch[]>;
  argument(run: Run): Promise<unknown>;
  refresh(workflowId: string): Promise<void>;
  rewind(run: Run): Promise<void>;
  restartBatch(batch: BatchName): Promise<void>;
}

export interface AcceptedRestore {
  /** The time of the store's newest checkpoint, if it has one. */
  endsAt?: string;
  /** How many deliveries with a run it may lack something of. */
  deliveries: number;
  express: BatchName[];
  paused: BatchName[];
}

class Restore<Run extends SeenRun> {
  constructor(
    private readonly store: Store,
    private readonly runs: LostRuns<Run>,
    private readonly clock: Clock,
    readonly id: string,
  ) {}

  /** Returns whether the store may lack something of it. */
  async delivery(workflowId: string, all: Run[]): Promise<boolean> {
    const { store } = this;
    // A run sends only after the store has answered it.
    const runs = all.filter(({ snapshot }) => snapshot.storeId);
    if (!runs.length || (await readTombstone(store, workflowId))) return false;
    const loss = describeLoss(workflowId, runs);
    const [intent, artifact] = await Promise.all([
      readIntent(store, workflowId),
      readArtifact(store, workflowId),
    ]);
    let hasNews = false;
    const areWhole = await pMap(loss?.steps ?? [], async (shown) => {
      const journals = await new StepJournals(store, workflowId, shown.id).refresh();
      // A report may have taken the place of a lost entry, which leaves the revision as the run has it.
      hasNews ||=
        journals.send.ledger.reports.filter(({ entry }) => !entry.report.lead).length >
        (shown.reports?.length ?? 0);
      return journals.settled && journals.revision >= shown.revision && !isSealUnseen(journals, shown);
    });
    const lacksFiles = !artifact && runs.some(({ snapshot }) => snapshot.artifact);
    if (intent && !lacksFiles && areWhole.every(Boolean)) {
      if (hasNews) await this.runs.refresh(workflowId);
      return false;
    }

    if (loss) await writeLoss(store, shortId(workflowId), this.id, loss);
    if (!intent) await this.writeIntent(workflowId, runs);
    // An open run that has seen its document would not make it again.
    const open = lacksFiles ? all.find(({ running }) => running) : undefined;
    await (open ? this.runs.rewind(open) : this.runs.refresh(workflowId));
    return true;
  }

  /** A run that an action started may carry another command than the one that was recorded. */
  private async writeIntent(workflowId: string, runs: Run[]): Promise<void> {
    for (const run of runs) {
      const argument = await this.runs.argument(run);
      const command = ifValid(() => parseCommand(argument));
      const { definition, digest, recordedAt, keyExpiresAt, subject, batch } = run.snapshot;
      const { sender, senderIdentity, batchBegunAt } = run.snapshot;
      if (!command || commandDigest(command) !== digest) continue;
      const parts = batch ? (await readBatchLog(this.store, { subject, name: batch })).parts : [];
      const batchPart = parts.find(({ position }) => position === run.snapshot.batchPart)?.position;
      const origin = { sender, senderIdentity, batchBegunAt, batchPart };
      const intent = { definition, digest, recordedAt, keyExpiresAt, command, ...origin };
      return void (await writeIntent(this.store, workflowId, { v: 3, ...intent }));
    }
  }

  /** Without its record, a bounce could release the fallback of the document that it replaced. */
  async correction(workflowId: string, runs: Run[]): Promise<void> {
    if (!runs.some(({ snapshot }) => snapshot.corrects)) return;
    const intent = await readIntent(this.store, workflowId);
    if (intent) await noteCorrection(this.store, STORE_ALONE, workflowId, intent.command);
  }

  /** Returns whether it paused the batch. */
  async batch({ name, status, running, hasUnansweredSignal, expressRows }: SeenBatch): Promise<boolean> {
    const { store, clock, id } = this;
    await pMap(
      expressRows.flatMap(unpackRows),
      (row) => writeLoss(store, row.id, id, { v: 3, command: row.command }),
      {
        concurrency: AT_ONCE,
      },
    );
    if (!name) return false;
    const log = await readBatchLog(store, name);
    const kept = (await readBatchStatus(log, clock.now())).log;
    const lost = (status?.log ?? []).filter(
      (one) => !kept.some(({ at, event }) => at === one.at && event === one.event),
    );
    // A lost hold, pause, later time or cancellation would let rows go that a person has stopped.
    const pauses =
      hasUnansweredSignal ||
      lost.some(({ event }) => status?.state !== 'ended' || !['add', 'retry', 'end'].includes(event));
    if (pauses) {
      const reason =
        'The store was restored, and may have lost what was added to this batch or decided about it.';
      await controlBatch(log, { action: 'pause', key: id, author: 'z29c doctor', reason }, id, clock.now());
    }
    const hasWork = log.parts.some(isOpenPart) && status && status.state !== 'interrupted';
    if (running || hasWork || pauses) await this.runs.restartBatch(name);
    return pauses;
  }
}

/** A run that has yet to hear from the store shows nothing, although an answer from before the loss may be on its way. */
const mayHearLate = (deliveries: Map<string, SeenRun[]>): boolean =>
  [...deliveries.values()].flat().some(({ running, snapshot }) => running && !snapshot.storeId);

/** Nothing if the store has lost no writes. */
export async function acceptRestore<Run extends SeenRun>(
  store: Store,
  registry: CheckpointRegistry,
  runs: LostRuns<Run>,
  clock: Clock,
  hasWaited = false,
): Promise<AcceptedRestore | undefined> {
  const noted = await registry.latest();
  if (!noted.key || (await store.get(noted.key))) return undefined;
  const newest = await newestCheckpoint(store);
  const since = newest && iso(Date.parse(newest.at) - COPYING_MS);
  const restore = new Restore(store, runs, clock, shortHash(noted.key));

  // Runs first, since they know more of a row than its batch does.
  const deliveries = await runs.deliveries(since);
  if (!hasWaited && mayHearLate(deliveries)) {
    await pause(clock, LATE_ANSWER_MS);
    return acceptRestore(store, registry, runs, clock, true);
  }
  const batches = await runs.batches(since);
  const expressIds = new Set(
    batches.flatMap(({ expressRows }) => expressRows.flatMap(unpackRows)).map(({ id }) => id),
  );
  // A row's first pass may have sent while a run under the same key only waited.
  const distrustIdle = (workflowId: string, all: Run[]): Run[] =>
    expressIds.has(shortId(workflowId)) ? all.map((run) => ({ ...run, isIdle: false })) : all;
  const lost = await pMap(deliveries, ([id, all]) => restore.delivery(id, distrustIdle(id, all)), {
    concurrency: AT_ONCE,
  });
  await pMap(deliveries, (each) => restore.correction(...each), { concurrency: AT_ONCE });
  const accepted: AcceptedRestore = {
    endsAt: newest?.at,
    deliveries: lost.filter(Boolean).length,
    express: [],
    paused: [],
  };
  for (const batch of batches) {
    const isPaused = await restore.batch(batch);
    if (batch.name && isPaused) accepted.paused.push(batch.name);
    if (batch.name && batch.expressRows.length) accepted.express.push(batch.name);
  }

  const key = await writeCheckpoint(store, clock.now(), [...(newest?.restores ?? []), restore.id]);
  if (await noted.replace(key)) return accepted;
  // A running worker may already have noted a checkpoint that follows this one.
  const latest = await readCheckpoint(store, (await registry.latest()).key ?? noted.key);
  if (latest?.restores.includes(restore.id)) return accepted;
  throw new Error('Temporal did not note the new checkpoint. Run this again.');
}
