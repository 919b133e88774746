// The express lane: for one chunk, what the rows' own runs would have done besides the send.
import { setTimeout as sleep } from 'node:timers/promises';
import { loadStatus, type Stored } from '../../delivery/load';
import type { Count } from '../../protocol/batch';
import { iso } from '../../protocol/clock';
import { type Command, commandDigest } from '../../protocol/command';
import { HOUR, SECOND } from '../../protocol/duration';
import { settledNotice } from '../../protocol/notices';
import { presentStatus } from '../../protocol/present';
import type { Origin } from '../../protocol/snapshot';
import { isOpen } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import { artifactKey, intentKey } from '../../store/layout';
import { busyNotes, noteOwedRows } from '../../store/owed-rows';
import { remembering } from '../../store/remembering';
import type { Store } from '../../store/store';
import { firstPass } from '../first-pass';
import type { BatchDependencies } from './dependencies';

/** A webhook that takes longer is left to workflows, since it must delay no delivery. */
const POST_PATIENCE_MS = SECOND;
/** Rows share a transaction, but one slow send must not hide the rest of its chunk. */
const INDEX_DELAY_MS = SECOND;
/** Far longer than a chunk's turn. After that, its worker is taken to be dead. */
const BUSY_MS = HOUR;
/** A default-lane step is blocked after about as long. */
const STORE_PATIENCE_MS = 3 * SECOND;

export class ExpressChunk {
  private readonly deps: BatchDependencies;
  private readonly store: Store;
  private readonly announced = new Set<string>();
  private readonly unindexed: string[] = [];
  /** The rows that settled in this pass, which the index need not read again. */
  private readonly inHand = new Map<string, Stored>();
  private started?: Promise<string[]>;
  private isWebhookSlow = false;
  private indexTimer?: NodeJS.Timeout;
  private indexed = Promise.resolve(true);
  private failingSince?: number;
  private giveUp?: (error: unknown) => void;

  constructor(
    deps: BatchDependencies,
    private readonly subject: string,
    private readonly workflowIds: string[],
  ) {
    const { documents, store } = deps;
    // The lane takes its own turns at the renderer, so that the subject's single sends do not wait behind it.
    const render: typeof documents.render = (template, data, subject, _, definition) =>
      documents.render(template, data, subject, `${subject}\nexpress`, definition);
    const cached = remembering(store);
    // A row is safe in its batch until its claim or its seal, which makes these durable too. Otherwise `secure` does.
    const early = new Set(workflowIds.flatMap((id) => [intentKey(id), artifactKey(id)]));
    const putIfAbsent: typeof store.putIfAbsent = (key, bytes, options) =>
      this.watch(cached.putIfAbsent(key, bytes, early.has(key) ? { isFollowed: true } : options));
    this.store = store;
    this.deps = { ...deps, store: { ...cached, putIfAbsent }, documents: { ...documents, render } };
  }

  /** Its rows have no runs, so a note in the store says that they are owed until they are in the index. */
  async work(release: () => Promise<(Count | undefined)[]>): Promise<(Count | undefined)[]> {
    const { store, indexer, clock } = this.deps;
    const note =
      indexer && (await noteOwedRows(store, this.subject, this.workflowIds, clock.now() + BUSY_MS));
    const stalled = new Promise<never>((_, reject) => {
      this.giveUp = reject;
    });
    const result = await Promise.race([release(), stalled]);
    // A row that is open, or whose pass has failed, was not announced.
    this.unindexed.push(...this.workflowIds.filter((id) => !this.announced.has(id)));
    if (!(await this.index())) await noteOwedRows(store, this.subject, this.workflowIds);
    // Each list would read a dead worker's rows again for an hour. Once every row has settled or has a run, its note can go too.
    if (note)
      await store.delete(result.includes(undefined) ? note : busyNotes(this.subject, this.workflowIds));
    return result;
  }

  /** The writer of an outcome never gives up, and the batch must not read as sending all that time. */
  private async watch(put: Promise<boolean>): Promise<boolean> {
    try {
      const stored = await put;
      this.failingSince = undefined;
      return stored;
    } catch (error) {
      this.failingSince ??= Date.now();
      if (Date.now() - this.failingSince > STORE_PATIENCE_MS) this.giveUp?.(error);
      throw error;
    }
  }

  /** A command that Temporal has accepted, and no worker has stored, must not lose its key to a row. */
  async hasRun(workflowId: string): Promise<boolean> {
    // The store still decides whose a key is, so a list that fails costs no safety.
    this.started ??= this.deps.batchRuns.started(this.workflowIds).catch(() => []);
    return (await this.started).includes(workflowId);
  }

  /** Nothing if the command was not recorded. */
  async pass(workflowId: string, command: Command, origin: Origin): Promise<Status | undefined> {
    const { deps } = this;
    const startedAt = deps.clock.now();
    const keyExpiresAt = iso(startedAt + (await deps.runs.keyWindowMs()));
    const known = { ...origin, digest: commandDigest(command), recordedAt: iso(startedAt), keyExpiresAt };
    const { status, snapshot, delivery } = await firstPass(deps, workflowId, { command, known, startedAt });
    if (status !== 'open') return loadStatus(deps, workflowId);
    if (delivery && !isOpen(snapshot.state) && !snapshot.steps.some(({ abridged }) => abridged)) {
      const { storeId, ...asStored } = snapshot;
      const { artifact, intent } = delivery;
      const steps = await delivery.steps();
      this.inHand.set(workflowId, {
        command: intent.command,
        artifact,
        steps,
        snapshot: asStored,
        isInExpressLane: true,
      });
    }
    return presentStatus(workflowId, snapshot);
  }

  /** Before a row gets a run, which takes its records for durable. A put that loses still syncs their folder. */
  async secure(workflowId: string): Promise<void> {
    const bytes = await this.store.get(intentKey(workflowId));
    if (bytes && !this.store.remote) await this.store.putIfAbsent(intentKey(workflowId), bytes);
  }

  /** After a crash it is told again, under the same ID. */
  async announce({ workflowId, state, revision }: Status): Promise<void> {
    const { post, batchRuns } = this.deps;
    this.announced.add(workflowId);
    this.unindexed.push(workflowId);
    this.indexTimer ??= setTimeout(() => void this.index(), INDEX_DELAY_MS).unref();
    if (!post) return;
    const notice = settledNotice(workflowId, state, revision);
    const posting = this.isWebhookSlow
      ? undefined
      : post(notice).then(
          () => true,
          () => false,
        );
    if (posting && (await Promise.race([posting, sleep(POST_PATIENCE_MS, false, { ref: false })]))) return;
    this.isWebhookSlow = true;
    await batchRuns.startNotice(notice);
  }

  /** False if the index was away for any row so far. */
  private index(): Promise<boolean> {
    const { indexer } = this.deps;
    clearTimeout(this.indexTimer);
    this.indexTimer = undefined;
    this.indexed = this.indexed
      .then((isWhole) => isWhole && (indexer?.tryWrite(this.unindexed.splice(0), this.inHand) ?? true))
      .catch(() => false);
    return this.indexed;
  }
}
