// The express lane: for one chunk, what the rows' own runs would have done besides the send.
import { setTimeout as sleep } from 'node:timers/promises';
import { findDelivery } from '../../delivery/row-outcome';
import { iso } from '../../protocol/clock';
import { type Command, commandDigest } from '../../protocol/command';
import { SECOND } from '../../protocol/duration';
import { settledNotice } from '../../protocol/notices';
import { presentStatus } from '../../protocol/present';
import type { Origin } from '../../protocol/snapshot';
import type { Status } from '../../protocol/status';
import { remembering } from '../../store/remembering';
import { firstPass } from '../first-pass';
import type { BatchDependencies } from './dependencies';

/** A webhook that takes longer is left to workflows, since it must delay no delivery. */
const POST_PATIENCE_MS = SECOND;
/** Rows share a transaction, but one slow send must not hide the rest of its chunk. */
const INDEX_DELAY_MS = SECOND;

export class ExpressChunk {
  private readonly deps: BatchDependencies;
  private readonly settled: string[] = [];
  private started?: Promise<string[]>;
  private isWebhookSlow = false;
  private indexTimer?: NodeJS.Timeout;
  private indexed = Promise.resolve(true);

  constructor(
    deps: BatchDependencies,
    private readonly workflowIds: string[],
  ) {
    const { documents, store } = deps;
    // The lane takes its own turns at the renderer, so that the subject's single sends do not wait behind it.
    const render: typeof documents.render = (template, data, subject, _, definition) =>
      documents.render(template, data, subject, `${subject}\nexpress`, definition);
    this.deps = { ...deps, store: remembering(store), documents: { ...documents, render } };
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
    const { status, snapshot } = await firstPass(deps, workflowId, { command, known, startedAt });
    return status === 'open' ? presentStatus(workflowId, snapshot) : findDelivery(deps, workflowId);
  }

  /** After a crash it is told again, under the same ID. */
  async announce({ workflowId, state, revision }: Status): Promise<void> {
    const { post, batchRuns } = this.deps;
    this.settled.push(workflowId);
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
  index(): Promise<boolean> {
    const { indexer, store } = this.deps;
    clearTimeout(this.indexTimer);
    this.indexTimer = undefined;
    this.indexed = this.indexed
      .then((isWhole) => isWhole && (indexer?.tryWrite(this.settled.splice(0), store) ?? true))
      .catch(() => false);
    return this.indexed;
  }
}
