// Turns one chunk of a batch's stored rows into deliveries, a window at a time.
import pMap from 'p-map';
import { countOfRow, isOwnRow } from '../../delivery/batch-row';
import { loadStatus } from '../../delivery/load';
import { type Count, sumCounts } from '../../protocol/batch';
import { pause } from '../../protocol/clock';
import { type Command, parseCommand } from '../../protocol/command';
import { MINUTE, SECOND } from '../../protocol/duration';
import { uploadsOf } from '../../protocol/files';
import { FIRST_DEFINITION } from '../../protocol/names';
import { describeProblems, isInvalidInput } from '../../protocol/problems';
import { mayRelease, type Part } from '../../protocol/rules/batch-log';
import type { Origin } from '../../protocol/snapshot';
import { isOpen } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import { waitingText } from '../../protocol/words/batches';
import { noteChanges } from '../../store/basis';
import type { BatchLog } from '../../store/batch-log';
import { BatchRows, ERASED_ROW, type RowName } from '../../store/batch-rows';
import { isSuperseded, listAttempts } from '../../store/corrections';
import { uploadingOnce } from '../../store/uploads';
import { findHolder, nameRun } from '../../store/waiting-rows';
import { EXPRESS_ROWS } from '../limits';
import type { BatchDependencies } from './dependencies';
import { ExpressChunk } from './express';

/** Enough to keep a worker busy. A cancellation spends the keys of these rows, and of no others. */
const WINDOW = 20;
/** Then the activity gives up its slot, so that batches take turns. The next finds what this one released. */
const TURN_MS = MINUTE;
const POLL_MS = SECOND / 2;
/** The store is cheap to ask, but only Temporal knows that a run has stopped or waits out an outage. */
const POLLS_PER_RUN_READ = 10;

/** A row that slips through in between is held by itself, since each send compares its own files with the approval. */
const RECHECK_APPROVAL_MS = SECOND;

/** A row that waits for anything but a worker leaves the window, so that it holds no other up. */
const isMoving = ({ state, reason, steps }: Status): boolean =>
  state === 'recorded' ||
  state === 'preparing' ||
  (state !== 'interrupted' && !reason && steps.some((step) => step.state === 'sending'));

/** A worker with no index never loads its library. */
const queries = (): typeof import('../../store/index/read') => require('../../store/index/read');

/** The row is left for a later turn. */
class Deferred extends Error {}

class Refused extends Error {}

class Release {
  readonly refusals: Record<string, string> = {};
  readonly errors: unknown[] = [];
  private readonly endsAt: number;
  private checked?: { at: number; done: Promise<unknown> };
  private readonly origin: Origin;
  private readonly upload: ReturnType<typeof uploadingOnce>;

  constructor(
    private readonly deps: BatchDependencies,
    private readonly log: BatchLog,
    private readonly part: Part,
    private readonly rows: BatchRows,
    private readonly signal: AbortSignal,
    private readonly express?: ExpressChunk,
  ) {
    this.endsAt = deps.clock.now() + TURN_MS;
    const { author: sender, authorIdentity: senderIdentity, definition = FIRST_DEFINITION } = part.add;
    this.origin = { sender, senderIdentity, batchPart: part.position, definition };
    this.upload = uploadingOnce(deps.store, () => deps.clock.now());
  }

  /** Where the row counts once it has left the window. It never throws, so that every row is waited for. */
  async row(name: RowName, json: string): Promise<Count | undefined> {
    try {
      return countOfRow(this.part, name, await this.deliver(name.workflowId, json));
    } catch (error) {
      if (error instanceof Deferred) return undefined;
      if (!(error instanceof Refused || isInvalidInput(error))) return void this.errors.push(error);
      this.refusals[name.workflowId] = isInvalidInput(error)
        ? describeProblems(error.problems)
        : error.message;
      return 'refused';
    }
  }

  private async deliver(workflowId: string, json: string): Promise<Status> {
    const { deps, express, part } = this;
    let status = await loadStatus(deps, workflowId);
    // A batch may wait for longer than a tombstone lasts.
    if (!status && json === ERASED_ROW) throw new Refused('it was erased');
    if (status && json === ERASED_ROW) return status;
    status ??= await this.start(workflowId, json);
    // Also a row that an earlier turn left, and also in a pause: a send in doubt must come to its review.
    if (express && status && isOwnRow(part, status)) {
      if (isOpen(status.state)) {
        await express.secure(workflowId);
        await this.submit(parseCommand(JSON.parse(json)));
      } else await express.announce(status);
    }
    for (let polls = 1; !status || (isOwnRow(part, status) && isMoving(status)); polls++) {
      await pause(deps.clock, POLL_MS);
      this.checkTurn();
      status = await loadStatus(deps, workflowId, polls % POLLS_PER_RUN_READ ? undefined : deps.batchRuns);
    }
    return status;
  }

  /** Returns the status, if the row has had its first pass here. */
  private async start(workflowId: string, json: string): Promise<Status | undefined> {
    const { express, deps, log } = this;
    if (express && !(await express.hasRun(workflowId))) {
      const pass = async (): Promise<Status | undefined> =>
        express.pass(workflowId, await this.admit(workflowId, json), this.origin);
      const status = await (deps.limits?.withExpressRow(log.batch.subject, pass) ?? pass());
      if (status) return status;
    }
    await this.submit(await this.admit(workflowId, json));
    return undefined;
  }

  /** Returns the command, if it is to be recorded now. Reading the log only spares keys: each send reads it for itself. */
  private async admit(workflowId: string, json: string): Promise<Command> {
    const { clock } = this.deps;
    this.checkTurn();
    await this.checkApproval();
    const part = (await this.log.refresh()).parts.find(({ position }) => position === this.part.position);
    if (!part || !mayRelease(part, clock.now())) throw new Deferred();
    const command = parseCommand(JSON.parse(json));
    const row = { subject: command.subject, workflowId, submission: part.add.rows };
    const holder = await findHolder(this.deps.store, row, clock.now());
    if (holder?.add.rows === part.add.rows) throw new Deferred();
    if (holder) throw new Refused(waitingText(nameRun(holder)));
    if (part.add.retry && (await this.wasCorrected(command)))
      throw new Refused('it is not sent again, since someone has made a correction of it');
    for (const digest of uploadsOf(command))
      await this.upload(command.subject, digest, () => this.rows.upload(digest));
    return command;
  }

  private checkApproval(): Promise<unknown> | undefined {
    const now = this.deps.clock.now();
    if (this.part.held && (!this.checked || now - this.checked.at > RECHECK_APPROVAL_MS))
      this.checked = { at: now, done: noteChanges(this.log, this.deps, now, 'approved') };
    return this.checked?.done;
  }

  /** The plan asked too, but a retry may have waited for days since. Only the index knows the corrections of 0.2.0. */
  private async wasCorrected(command: Command): Promise<boolean> {
    if (await isSuperseded(this.deps.store, command)) return true;
    const ids = listAttempts(command);
    const found = await this.deps.indexer?.sources.index
      .use((engine) => queries().correctionsOf(engine, ids))
      .catch(() => undefined);
    return [...(found?.values() ?? [])].flat().some((id) => !ids.includes(id));
  }

  private async submit(command: Command): Promise<void> {
    const result = await this.deps.batchRuns.submit(command, this.origin);
    if (result.status === 'key-expired')
      throw new Refused(`the key expired at ${result.expiredAt}; check whether it arrived`);
  }

  private checkTurn(): void {
    if (this.errors.length || this.signal.aborted || this.deps.clock.now() > this.endsAt)
      throw new Deferred();
  }
}

/** Safe to repeat, and to run twice at once: a row's key makes one delivery. It writes no result while a row is left. */
export async function releaseChunk(
  deps: BatchDependencies,
  log: BatchLog,
  part: Part,
  chunk: number,
  signal: AbortSignal,
): Promise<void> {
  const rows = new BatchRows(deps.store, log.batch.subject, part.add.rows);
  if (part.end || (await rows.result(chunk))) return;
  const [names, commands] = await Promise.all([rows.manifest(chunk), rows.commands(chunk)]);
  if (!names || !commands) {
    if (part.cancelledBy) return;
    throw new Error('The store has lost rows of this batch. Restore them, or cancel it and run it again.');
  }
  const express = part.add.express
    ? new ExpressChunk(
        deps,
        log.batch.subject,
        names.map(({ workflowId }) => workflowId),
      )
    : undefined;
  const release = new Release(deps, log, part, rows, signal, express);
  const releaseRows = (): Promise<(Count | undefined)[]> =>
    pMap(names, (name, index) => release.row(name, commands[index] ?? ''), {
      concurrency: express ? EXPRESS_ROWS : WINDOW,
    });
  const each = await (express?.work(releaseRows) ?? releaseRows());
  if (release.errors.length) throw release.errors[0];
  if (each.includes(undefined)) return;
  const counts = sumCounts(...each.map((count) => ({ [count ?? '']: 1 })));
  await rows.writeResult(chunk, { v: 2, counts, refusals: release.refusals });
}
