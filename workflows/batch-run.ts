import { ApplicationFailure, patched, workflowInfo } from '@temporalio/workflow';
import type { BatchProgress, BatchTask } from '../protocol/activities';
import type { BatchStatus } from '../protocol/batch';
import { batchQueue, INVALID_BATCH_FAILURE } from '../protocol/names';
import { explain } from '../protocol/reasons';
import { Inbox } from './inbox';
import { activities, type Task, TaskFailures, workerError } from './tasks';

const STEER = 'steer';
const WAKE = 'wake';

/** A part whose last deliveries are under way is counted again after this share of the time that it has waited. */
const SHARE_OF_WAIT = 0.25;
const [FIRST_RECOUNT_MS, MAX_RECOUNT_MS] = [1000, 300_000];

const nameOf = ({ part, chunk }: BatchTask): string => `${part}/${chunk ?? 'end'}`;

/** One run's knowledge, and the activities that it has under way. Everything lasting is in the store. */
export class BatchRun {
  readonly inbox = new Inbox();
  readonly failures = new TaskFailures();
  /** Set when anything here has changed, and cleared by the loop that looks at it. */
  changed = false;
  report?: BatchProgress;
  /** The argument names no batch. */
  refusal?: ApplicationFailure;

  private readonly running = new Set<string>();
  private readonly notBefore = new Map<string, number>();
  /** When to read the log again, with no signal. */
  private readAt? = 0;
  private newsAt = Date.now();

  /** `woken`: the `news` of which the deliveries have heard. */
  constructor(
    private readonly batch: unknown,
    public woken: number,
  ) {}

  receive(action: unknown, ticket: unknown): void {
    this.inbox.receive(action, ticket, false);
    this.notBefore.delete(STEER);
    this.changed = true;
  }

  refresh(): void {
    this.inbox.refreshWanted = true;
    this.changed = true;
  }

  /** A worker that cannot write the store cannot record that there either. */
  get status(): BatchStatus | undefined {
    const [status, reason] = [this.report?.status, this.failures.reason];
    const isSending = status && [status, ...(status.openRuns ?? [])].some(({ state }) => state === 'sending');
    if (!reason || !isSending || !patched('blocked-batch')) return status;
    return {
      ...status,
      state: status.state === 'sending' ? 'blocked' : status.state,
      reason: explain(reason),
    };
  }

  get isAtRest(): boolean {
    return !this.running.size && !this.inbox.needsAnswer;
  }

  get isDone(): boolean {
    return this.isAtRest && !this.tasks(false).length;
  }

  /** `windingDown`: it is about to continue as new, and only answers signals. */
  tasks(windingDown: boolean): Task[] {
    const readAt = this.inbox.needsAnswer ? 0 : windingDown ? undefined : this.readAt;
    const steering =
      readAt === undefined ? [] : this.task(STEER, "read the batch's log", () => this.steer(), readAt);
    const { report } = this;
    if (!report || windingDown) return steering;
    const isBusy = (part: number): boolean => [...this.running].some((name) => name.startsWith(`${part}/`));
    return [
      ...steering,
      ...(report.news > this.woken
        ? this.task(WAKE, 'wake the deliveries', () => this.wake(report.news))
        : []),
      ...report.tasks
        // A part is counted only once nothing can add to it.
        .filter(({ part, chunk }) => chunk !== undefined || !isBusy(part))
        .flatMap((task) => {
          const summary =
            task.chunk === undefined ? 'count the deliveries' : `release chunk ${task.chunk + 1}`;
          return this.task(nameOf(task), summary, () => this.advance(task, summary));
        }),
    ];
  }

  private task(name: string, summary: string, work: () => Promise<void>, at = 0): Task[] {
    if (this.running.has(name)) return [];
    const start = async (): Promise<void> => {
      this.running.add(name);
      this.notBefore.delete(name);
      try {
        await work();
        this.failures.clear(name);
      } catch (error) {
        const { cause } = error as Error;
        if (cause instanceof ApplicationFailure && cause.type === INVALID_BATCH_FAILURE) this.refusal = cause;
        this.notBefore.set(name, this.failures.note(name, workerError(error)));
      }
      this.running.delete(name);
      this.changed = true;
    };
    return [{ at: Math.max(at, this.notBefore.get(name) ?? 0), summary, start: () => void start() }];
  }

  private accept(report: BatchProgress): void {
    if (report.revision < (this.report?.revision ?? 0)) return;
    if (report.news !== this.report?.news) {
      this.newsAt = Date.now();
      this.notBefore.clear();
    }
    this.report = report;
    const readAt = report.inMs === undefined ? undefined : Date.now() + report.inMs;
    // A timer that stands keeps the history short, and reading early does no harm.
    const stands = readAt && this.readAt && this.readAt > Date.now() && this.readAt < readAt;
    if (!stands) this.readAt = readAt;
  }

  private async steer(): Promise<void> {
    const actions = this.inbox.nextBatch();
    const refreshing = this.inbox.refreshWanted;
    this.inbox.refreshWanted = false;
    const summary = actions.length ? `check and apply ${actions.length} signal(s)` : "read the batch's log";
    const { verdicts, report } = await activities({ summary })
      .steerBatch(this.batch, actions)
      .catch((error: unknown) => {
        this.inbox.refreshWanted ||= refreshing;
        throw error;
      });
    this.inbox.answer(verdicts);
    this.accept(report);
  }

  private queued(summary: string): ReturnType<typeof activities> {
    const priority = { fairnessKey: this.report?.fairnessKey };
    return activities({ summary, taskQueue: batchQueue(workflowInfo().taskQueue), priority });
  }

  private async wake(news: number): Promise<void> {
    await this.queued('wake the deliveries').wakeDeliveries(this.batch);
    this.woken = news;
  }

  private async advance(task: BatchTask, summary: string): Promise<void> {
    this.accept(await this.queued(summary).advanceBatch(this.batch, task));
    if (task.chunk !== undefined) this.newsAt = Date.now();
    // A chunk that was given back, by a worker that is stopping, waits the shortest time.
    const waitMs = Math.min(
      MAX_RECOUNT_MS,
      Math.max(FIRST_RECOUNT_MS, (Date.now() - this.newsAt) * SHARE_OF_WAIT),
    );
    if (this.report?.tasks.some((each) => nameOf(each) === nameOf(task)))
      this.notBefore.set(nameOf(task), Date.now() + Math.ceil(waitMs));
  }
}
