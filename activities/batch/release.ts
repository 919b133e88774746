// Turns one chunk of a batch's stored rows into deliveries, a window at a time.
import pMap from 'p-map';
import { sumCounts } from '../../protocol/batch';
import { pause } from '../../protocol/clock';
import { type Command, parseCommand } from '../../protocol/command';
import { MINUTE, SECOND } from '../../protocol/duration';
import { describeProblems, isInvalidInput } from '../../protocol/problems';
import { mayRelease, type Part } from '../../protocol/rules/batch-log';
import type { Origin } from '../../protocol/snapshot';
import type { StartResult, Status } from '../../protocol/status';
import type { BatchLog } from '../../store/batch-log';
import { BatchRows, type RowName } from '../../store/batch-rows';
import { countOfRow, findDelivery, isOwnRow } from '../../store/row-outcome';
import { writeUpload } from '../../store/uploads';
import type { Dependencies } from '../dependencies';

export interface BatchDependencies extends Dependencies {
  /** The client library provides it. */
  client: {
    submit(command: Command, options: { origin: Origin }): Promise<StartResult>;
    list(filter: { subject: string; batch: string; state: Status['state'] }): AsyncIterable<Status>;
  };
}

/** Enough to keep a worker busy. A cancellation spends the keys of these rows, and of no others. */
const WINDOW = 20;
/** Then the activity gives up its slot, so that batches take turns. The next finds what this one released. */
const TURN_MS = MINUTE;
const POLL_MS = SECOND / 2;
/** The store is cheap to ask, but only Temporal knows that a run has stopped or waits out an outage. */
const POLLS_PER_RUN_READ = 10;

/** A row that waits for anything but a worker leaves the window, so that it holds no other up. */
const isMoving = ({ state, reason, steps }: Status): boolean =>
  state === 'recorded' ||
  state === 'preparing' ||
  (state !== 'interrupted' && !reason && steps.some((step) => step.state === 'sending'));

class Stopped extends Error {}

class Release {
  readonly rows: BatchRows;
  readonly refusals: Record<string, string> = {};
  stoppedBy?: unknown;
  private readonly endsAt: number;

  constructor(
    private readonly deps: BatchDependencies,
    private readonly log: BatchLog,
    private readonly part: Part,
    private readonly signal: AbortSignal,
  ) {
    this.rows = new BatchRows(deps.store, log.batch.subject, part.add.rows);
    this.endsAt = deps.clock.now() + TURN_MS;
  }

  /** Returns the row's status once it has left the window. Nothing if it was refused. */
  async row({ workflowId }: RowName, json: string): Promise<Status | undefined> {
    const { deps } = this;
    this.checkTurn();
    let status = await findDelivery(deps, workflowId);
    if (!status) {
      await this.checkLog();
      const refusal = await this.start(json).catch((error: unknown) => {
        if (isInvalidInput(error)) return describeProblems(error.problems);
        throw error;
      });
      if (refusal) return void Object.assign(this.refusals, { [workflowId]: refusal });
    }
    for (let polls = 1; !status || (isOwnRow(this.part, status) && isMoving(status)); polls++) {
      await pause(deps.clock, POLL_MS);
      this.checkTurn();
      status = await findDelivery(deps, workflowId, polls % POLLS_PER_RUN_READ ? undefined : deps.runs);
    }
    return status;
  }

  /** Returns why the command was not recorded, unless its key was taken. */
  private async start(json: string): Promise<string | undefined> {
    const { store, client, clock } = this.deps;
    const command = parseCommand(JSON.parse(json));
    const pdf = command.document.upload && (await this.rows.pdf(command.document.upload));
    if (pdf) await writeUpload(store, command.subject, pdf, clock.now());
    const result = await client.submit(command, {
      origin: { sender: this.part.add.author, batchPart: this.part.position },
    });
    return result.status === 'key-expired'
      ? `the key expired at ${result.expiredAt}; check whether it arrived`
      : undefined;
  }

  private checkTurn(): void {
    if (this.stoppedBy || this.signal.aborted || this.deps.clock.now() > this.endsAt) throw new Stopped();
  }

  /** This only spares keys. Each delivery reads the log for itself before it sends. */
  private async checkLog(): Promise<void> {
    const part = (await this.log.refresh()).parts.find(({ position }) => position === this.part.position);
    if (!part || !mayRelease(part, this.deps.clock.now())) throw new Stopped();
  }
}

/** Safe to repeat, and to run twice at once: a row's key makes one delivery. It writes no result if it was stopped. */
export async function releaseChunk(
  deps: BatchDependencies,
  log: BatchLog,
  part: Part,
  chunk: number,
  signal: AbortSignal,
): Promise<void> {
  const release = new Release(deps, log, part, signal);
  const { rows, refusals } = release;
  if (!mayRelease(part, deps.clock.now()) || (await rows.result(chunk))) return;
  const [names, commands] = await Promise.all([rows.manifest(chunk), rows.commands(chunk)]);
  if (!names || !commands)
    throw new Error('The store has lost rows of this batch. Restore them, or cancel it and run it again.');
  // Every row is waited for, so that none is started after the activity has said that it stopped.
  const counts = await pMap(
    names,
    (name, index) =>
      release.row(name, commands[index] ?? '').then(
        (status) => ({ [status ? countOfRow(part, name, status) : 'refused']: 1 }),
        (error: unknown) => {
          release.stoppedBy ??= error;
          return {};
        },
      ),
    { concurrency: WINDOW },
  );
  if (!release.stoppedBy) await rows.writeResult(chunk, { v: 2, counts: sumCounts(...counts), refusals });
  else if (!(release.stoppedBy instanceof Stopped)) throw release.stoppedBy;
}
