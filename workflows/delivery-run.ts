import { ApplicationFailure, patched, TimeoutFailure, workflowInfo } from '@temporalio/workflow';
import type { ActInput, Prepared, PrepareInput, ReceivedAction, StepResult } from '../protocol/activities';
import { hasFallbacks } from '../protocol/fallbacks';
import {
  destinationQueue,
  ERASED_FAILURE,
  GENERATE_STEP,
  INDEX_WAIT_MS,
  MEMO_KEY,
  parkingQueue,
  REPEAT_MEMO_KEY,
  renderQueue,
} from '../protocol/names';
import { escapeMarkdown } from '../protocol/present';
import type { Snapshot } from '../protocol/snapshot';
import { isOpen, isStepOpen, overallState, workingState } from '../protocol/states';
import { asksToGoOn, Inbox, withdrawalMeant } from './inbox';
import { IndexRow } from './index-row';
import { startingSnapshot } from './publisher';
import { Steps, type TrackedStep } from './steps';
import { activities, type Task, TaskFailures, workerError } from './tasks';

/** Names the task that answers signals. No step can have this ID. */
const INBOX_TASK = '(inbox)';

/** Not zero, or a store that has lost the document's record would be asked without a pause. */
const STALE_REPORT_MS = 500;

type Phase =
  /** The store has yet to answer. Signals wait, and the status is the one that the run started with. */
  | { name: 'opening'; interrupted: boolean; startedBySignal?: boolean }
  /** The run before was cut short. This one answers signals and makes only the `withdrawals` that they ask for. */
  | { name: 'interrupted'; withdrawals: Set<string> }
  /** It makes the document, advances the steps and answers signals. */
  | { name: 'working' }
  /** The store holds no delivery for this run: it is erased, invalid, or another command's. */
  | { name: 'ended'; result: Exclude<Prepared, { status: 'open' }> };

type Preparation =
  | { is: 'due'; at: number; queued: boolean }
  /** `exclusive`: signals wait for it. */
  | { is: 'running'; exclusive: boolean; mayRender: boolean }
  | { is: 'done' };

/** One run's knowledge, and the activities that it has under way. Everything lasting is in the store. */
export class DeliveryRun {
  readonly inbox = new Inbox();
  readonly failures = new TaskFailures();
  phase: Phase;
  /** Set when anything here has changed, and cleared by the loop that looks at it. */
  changed = false;
  /** Unknown until the store has answered. */
  notifies?: boolean;

  /** The status less what the steps and the failures add. */
  private base: Snapshot;
  private readonly steps = new Steps();
  private readonly row = new IndexRow(() => {
    this.changed = true;
  });
  private preparation: Preparation = { is: 'due', at: 0, queued: false };
  private answering: { is: 'idle'; notBefore: number } | { is: 'running' } = { is: 'idle', notBefore: 0 };
  /** How often signals have been answered. */
  private answers = 0;
  private fairnessKey?: string;
  private readonly hasMemo = Boolean(workflowInfo().memo?.[MEMO_KEY]);

  constructor(private readonly command: unknown) {
    this.base = startingSnapshot(command);
    this.phase = { name: 'opening', interrupted: this.base.state === 'interrupted' };
  }

  /** What the run may start in its phase. `windingDown`: it is about to continue as new, and only answers signals. */
  tasks(windingDown: boolean): Task[] {
    const work = this.workTasks(windingDown);
    // Only in a pause, since the next activity writes the row anyway.
    const pauses = !windingDown && this.isAtRest && work.every(({ at }) => at > Date.now() + INDEX_WAIT_MS);
    return pauses && this.hasNews && this.phase.name !== 'ended'
      ? [...work, ...this.row.tasks(this.snapshot)]
      : work;
  }

  private workTasks(windingDown: boolean): Task[] {
    const { phase } = this;
    switch (phase.name) {
      case 'opening':
        return windingDown && !this.inbox.needsAnswer ? [] : this.prepareTasks();
      case 'interrupted':
        return [
          ...this.answerTasks(),
          ...this.advanceTasks((id) => !windingDown && phase.withdrawals.has(id)),
        ];
      case 'working':
        if (windingDown) return this.answerTasks();
        return [
          ...this.answerTasks(),
          ...(isOpen(this.snapshot.state) ? this.prepareTasks() : []),
          ...this.advanceTasks(),
        ];
      case 'ended':
        return [];
    }
  }

  get snapshot(): Snapshot {
    const { phase, base } = this;
    const { reason } = this.failures;
    if (phase.name === 'ended') return phase.result.snapshot;
    if (phase.name === 'opening') {
      // A run that an action started on a settled delivery does not unsettle it.
      if (!reason || base.state === 'needs-review' || !isOpen(base.state)) return base;
      return { ...base, reason, state: phase.interrupted ? 'interrupted' : 'blocked' };
    }
    const snapshot = { ...base, reason, steps: this.steps.views };
    const state = overallState(snapshot);
    if (!isOpen(state)) return { ...snapshot, state, reason: undefined };
    return { ...snapshot, state: phase.name === 'interrupted' ? 'interrupted' : state };
  }

  /** Whether the status is the store's, and not only what the run started with. */
  get hasNews(): boolean {
    return this.phase.name !== 'opening' || this.failures.reason !== undefined;
  }

  /** Nothing that the run must wait for is under way, and every signal has its verdict. */
  get isAtRest(): boolean {
    return !this.isBusy && !this.steps.hasActivity && !this.inbox.needsAnswer;
  }

  /** The run has done all that it may, and the index shows that. */
  get isDone(): boolean {
    return this.isAtRest && this.hasNoWork && !this.row.isStale(this.snapshot);
  }

  private get hasNoWork(): boolean {
    const { phase } = this;
    if (phase.name !== 'interrupted') return phase.name === 'working' && !isOpen(this.snapshot.state);
    return !this.steps.views.some(
      (view) =>
        phase.withdrawals.has(view.id) && ['waiting', 'sending', 'checking'].includes(workingState(view)),
    );
  }

  receive(action: unknown, ticket: unknown): void {
    this.inbox.receive(action, ticket, this.isInterrupted || this.failures.reason !== undefined);
    if (this.answering.is === 'idle') this.answering.notBefore = 0;
    const { preparation } = this;
    // A render can take minutes, so the signal goes ahead of it.
    if (
      preparation.is === 'running' &&
      preparation.exclusive &&
      preparation.mayRender &&
      patched('signal-before-render')
    ) {
      preparation.exclusive = false;
      if (this.phase.name === 'opening') this.preparation = { is: 'due', at: 0, queued: false };
    } else if (preparation.is === 'due' && this.phase.name === 'opening') {
      preparation.at = 0;
    }
    this.changed = true;
  }

  refresh(): void {
    this.inbox.refreshWanted = true;
    this.changed = true;
  }

  private get isInterrupted(): boolean {
    return this.phase.name === 'interrupted' || (this.phase.name === 'opening' && this.phase.interrupted);
  }

  /** Preparing and answering both report on every step, so they take turns. */
  private get isBusy(): boolean {
    return (
      this.answering.is === 'running' || (this.preparation.is === 'running' && this.preparation.exclusive)
    );
  }

  /** What the store must agree with. */
  private get known(): Pick<ActInput, 'storeId' | 'seen'> {
    const written = this.snapshot.steps.filter(({ revision }) => revision > 1);
    return {
      storeId: this.base.storeId ?? '',
      seen: Object.fromEntries(written.map(({ id, revision }) => [id, revision])),
    };
  }

  /** `answers`: as they stood when the reports' activity began. */
  private acceptAll(reports: StepResult[], answers = this.answers): void {
    // A fallback's state follows from the other steps' journals, so reports that were read at different times must not mix.
    if (hasFallbacks(reports.map(({ view }) => view)) && reports.some((each) => this.steps.lead(each) < 0))
      this.refresh();
    else for (const report of reports) this.accept(report, answers);
  }

  private accept(report: StepResult, answers: number): void {
    this.failures.clear(report.view.id);
    // Its activity ran beside the render, or beside the signal that ended its hold. Neither changes a revision.
    const isStale =
      (this.base.artifact && report.plan.waitingFor?.length === 0) ||
      (report.view.hold && answers < this.answers);
    this.steps.accept(isStale ? { ...report, plan: { ...report.plan, inMs: STALE_REPORT_MS } } : report);
  }

  /** Returns when to try the task again. */
  private failed(task: string, error: unknown): number {
    const { cause } = error as Error;
    if (cause instanceof ApplicationFailure && cause.type === ERASED_FAILURE) {
      const { v, definition, digest, recordedAt, keyExpiresAt } = this.base;
      const left = { v, definition, digest, recordedAt, keyExpiresAt, subject: '', key: '', steps: [] };
      this.phase = { name: 'ended', result: { status: 'erased', snapshot: { ...left, state: 'erased' } } };
    }
    return this.failures.note(task, workerError(error));
  }

  // Preparing: record the intent, read the journals, make the document.

  private prepareTasks(): Task[] {
    const { preparation } = this;
    if (preparation.is !== 'due' || this.isBusy) return [];
    return [
      {
        at: preparation.at,
        summary: 'prepare the document again',
        start: () => void this.prepare(preparation.queued),
      },
    ];
  }

  private async prepare(queued: boolean): Promise<void> {
    const isFirst = this.phase.name === 'opening';
    if (this.phase.name === 'opening') this.phase.startedBySignal ??= this.inbox.hasActions;
    const render: PrepareInput['render'] = queued
      ? undefined
      : isFirst && this.inbox.hasActions
        ? 'never'
        : 'if-free';
    const { answers } = this;
    const running = { is: 'running', exclusive: !queued, mayRender: render !== 'never' } as const;
    this.preparation = running;
    const { storeId, definition, digest, recordedAt, keyExpiresAt } = this.base;
    const { sender, senderIdentity, batchPart, batchBegunAt } = this.base;
    let next: Preparation;
    try {
      const prepared = await activities({
        summary: queued ? 'make the document' : 'record the intent and make the document',
        ...(queued && {
          taskQueue: renderQueue(workflowInfo().taskQueue),
          priority: { fairnessKey: this.fairnessKey },
        }),
      }).prepare({
        // It may be a megabyte, so it is not written into the history again for each try.
        command: isFirst ? this.command : undefined,
        known:
          !isFirst || this.hasMemo
            ? {
                definition,
                digest,
                recordedAt,
                keyExpiresAt,
                sender,
                senderIdentity,
                batchPart,
                batchBegunAt,
              }
            : undefined,
        startedAt: workflowInfo().startTime.getTime(),
        storeId,
        seen: this.known.seen,
        render,
      });
      this.row.hear(prepared);
      next = this.takePrepared(prepared, answers);
    } catch (error) {
      next = { is: 'due', at: this.failed(GENERATE_STEP, error), queued: false };
      // A render that a signal overtook has failed too late to matter.
      if (this.preparation !== running && this.phase.name !== 'opening' && this.base.artifact)
        this.failures.clear(GENERATE_STEP);
    }
    if (this.preparation === running || (next.is === 'done' && !this.isBusy)) this.preparation = next;
    this.changed = true;
  }

  /** Returns what is left to prepare. */
  private takePrepared(prepared: Prepared, answers: number): Preparation {
    if (prepared.status !== 'open') this.phase = { name: 'ended', result: prepared };
    if (prepared.status !== 'open' || this.phase.name === 'ended') return { is: 'done' };
    const { snapshot, plans } = prepared;
    // A render that a signal overtook may have ended first.
    const artifact = snapshot.artifact ?? (this.phase.name === 'opening' ? undefined : this.base.artifact);
    if (this.phase.name === 'opening') this.phase = this.phaseAfter(this.phase, prepared);
    this.base = { ...snapshot, artifact };
    this.notifies = prepared.notify;
    this.fairnessKey = prepared.fairnessKey;
    this.acceptAll(
      snapshot.steps.map((view) => ({ view, plan: plans[view.id] ?? { summary: view.id } })),
      answers,
    );

    const reason = artifact ? undefined : snapshot.reason;
    if (reason && !(prepared.deferred && patched('render-queue')))
      return { is: 'due', at: this.failures.note(GENERATE_STEP, reason), queued: false };
    if (reason) return { is: 'due', at: 0, queued: true };
    this.failures.clear(GENERATE_STEP);
    return { is: 'done' };
  }

  private phaseAfter(
    opening: Phase & { name: 'opening' },
    { restarted, snapshot }: Prepared & { status: 'open' },
  ): Phase {
    // A plain client's signal-with-start has no memo to say that the run before was cut short.
    const isPlainRestart = restarted && !this.hasMemo;
    if (isPlainRestart) this.inbox.markResumable();
    // An intent of this run's own date was written by an earlier try of this same run.
    const followsAnother = isPlainRestart && snapshot.recordedAt !== workflowInfo().startTime.toISOString();
    const onlyAsks = opening.startedBySignal || workflowInfo().memo?.[REPEAT_MEMO_KEY];
    const interrupted =
      opening.interrupted ||
      (followsAnother && onlyAsks && isOpen(snapshot.state) && patched('named-actions-go-on'));
    return interrupted ? { name: 'interrupted', withdrawals: new Set() } : { name: 'working' };
  }

  // Answering: apply the signals, and read the journals again.

  private answerTasks(): Task[] {
    if (this.answering.is !== 'idle' || this.isBusy || !this.inbox.needsAnswer) return [];
    return [
      { at: this.answering.notBefore, summary: 'answer signals again', start: () => void this.answer() },
    ];
  }

  private async answer(): Promise<void> {
    this.answering = { is: 'running' };
    const actions = this.inbox.nextBatch().map((one) => ({ ...one, interrupted: this.isInterrupted }));
    const refreshing = this.inbox.refreshWanted;
    this.inbox.refreshWanted = false;
    let notBefore = 0;
    try {
      const summary = actions.length
        ? `check and apply ${actions.length} signal(s)`
        : 'read the journals again';
      const acted = await activities({ summary }).act({ actions, ...this.known });
      const { verdicts, reports } = acted;
      this.answers++;
      this.row.hear(acted);
      this.failures.clear(INBOX_TASK);
      this.acceptAll(reports);
      this.inbox.answer(verdicts);
      for (const [index, received] of actions.entries()) {
        const { status } = verdicts[index] ?? {};
        // A plain client that resumes a second time may well use the same key.
        const isPlainRepeat = status === 'already-applied' && !this.hasMemo && this.isInterrupted;
        if (status === 'applied' || isPlainRepeat) this.follow(received);
      }
    } catch (error) {
      this.inbox.refreshWanted ||= refreshing;
      notBefore = this.failed(INBOX_TASK, error);
    }
    this.answering = { is: 'idle', notBefore };
    this.changed = true;
  }

  /** Lets the run do what an applied action asked for, and no more. */
  private follow(received: ReceivedAction): void {
    const { views } = this.steps;
    const withdrawing = withdrawalMeant(received, views);
    if (!withdrawing && !asksToGoOn(received, views)) return;
    if (this.phase.name === 'interrupted') {
      const othersAreOpen = views.some((view) => view.id !== withdrawing && isStepOpen(workingState(view)));
      if (withdrawing && othersAreOpen && patched('named-actions-go-on'))
        return void this.phase.withdrawals.add(withdrawing);
      this.phase = { name: 'working' };
    }
    if (this.preparation.is === 'due') this.preparation.at = 0;
  }

  // Advancing: one move of one step.

  private advanceTasks(isAllowed = (_stepId: string): boolean => true): Task[] {
    if (this.inbox.holdsCancellation) return [];
    return this.steps
      .idle()
      .flatMap(({ step, at }) =>
        at !== undefined && isAllowed(step.view.id)
          ? { at, summary: step.plan.summary, start: () => void this.advance(step) }
          : [],
      );
  }

  private async advance(step: TrackedStep): Promise<void> {
    const activity = {};
    const { answers } = this;
    step.activity = activity;
    const { id, destination } = step.view;
    const { queued = false, unserved, parked, waitingFor, maxWaitMs = Number.POSITIVE_INFINITY } = step.plan;
    const isFirstSend = waitingFor && this.base.artifact && this.steps.isFreeToSend(step);
    try {
      const report = await activities({
        summary: escapeMarkdown(isFirstSend ? `send to ${id}` : step.plan.summary),
        ...((queued || parked) && {
          taskQueue: (parked ? parkingQueue : destinationQueue)(workflowInfo().taskQueue, destination),
          // No worker polls the queues of a destination that was removed.
          scheduleToStartTimeout: parked ? undefined : Math.max(1, Math.min(maxWaitMs, step.queueTimeoutMs)),
          scheduleToCloseTimeout: parked ? Math.max(1, maxWaitMs) : undefined,
          priority: { fairnessKey: this.fairnessKey },
        }),
      }).advance({
        stepId: id,
        queued,
        unserved,
        awaited: this.steps.isAwaited(id) || undefined,
        parked: parked ? { destination, maxWaitMs } : undefined,
        ...this.known,
      });
      this.row.hear(report);
      const all = [report, ...(report.others ?? [])];
      // With no news, two workers that each lack the other's destination would make each other's steps due for ever.
      const isKnown = all.every((each) => this.steps.lead(each) === 0);
      if (!parked || step.activity === activity) this.acceptAll(isKnown ? [report] : all, answers);
    } catch (error) {
      const { cause } = error as Error;
      if (step.activity !== activity) return;
      if (cause instanceof TimeoutFailure && (parked || cause.timeoutType === 'SCHEDULE_TO_START')) {
        this.steps.unqueue(step);
      } else {
        step.dueAt = this.failed(id, error);
        step.plan = { summary: step.plan.summary };
      }
    } finally {
      if (step.activity === activity) step.activity = undefined;
      this.changed = true;
    }
  }
}
