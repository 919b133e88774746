import { ApplicationFailure, TimeoutFailure, workflowInfo } from '@temporalio/workflow';
import type { ActInput, Prepared, StepReport } from '../protocol/activities';
import { ERASED_FAILURE, GENERATE_STEP, MEMO_KEY } from '../protocol/names';
import { escapeMarkdown } from '../protocol/present';
import type { Snapshot } from '../protocol/snapshot';
import { isOpen, overallState } from '../protocol/states';
import { Agenda, type Item } from './agenda';
import type { Alarm } from './alarm-clock';
import { call, callQueued } from './calls';
import { Inbox, movesOn } from './inbox';
import { startingSnapshot } from './publisher';
import { Troubles, workerError } from './troubles';

/** Names the task that answers signals. No step can have this ID. */
const INBOX_TASK = '(inbox)';

const causeOf = (error: unknown): unknown => (error as Error).cause;

/** One run's knowledge, and the activities that it has under way. Everything lasting is in the store. */
export class DeliveryRun {
  readonly inbox = new Inbox();
  /** Set when anything below has changed, and cleared by the loop that looks at it. */
  changed = false;
  /** The store held no delivery for this run to work on. */
  ended?: Exclude<Prepared, { status: 'open' }>;
  /** Unknown until the store has answered. */
  notifies?: boolean;
  /** The run before was cut short. Until an action moves it on, this one sends nothing either. */
  interrupted: boolean;

  private base: Snapshot;
  private opened = false;
  private restarted = false;
  private readonly memo = workflowInfo().memo?.[MEMO_KEY];
  private readonly agenda = new Agenda();
  private readonly troubles = new Troubles();
  private prepareAt?: number = 0;
  private answerAt = 0;
  private refreshWanted = false;
  /** Preparing and answering both report on every step, so they take turns. */
  private busy = false;

  constructor(private readonly command: unknown) {
    this.base = startingSnapshot(command);
    this.interrupted = this.base.state === 'interrupted';
  }

  get snapshot(): Snapshot {
    if (this.ended) return this.ended.snapshot;
    const reason = this.troubles.reason;
    if (!this.opened) {
      // A run that an action started on a settled delivery does not unsettle it.
      const keeps = !reason || this.base.state === 'needs-review' || !isOpen(this.base.state);
      return keeps
        ? this.base
        : { ...this.base, reason, state: this.interrupted ? 'interrupted' : 'blocked' };
    }
    const snapshot = { ...this.base, reason, steps: this.agenda.views };
    const state = overallState(snapshot);
    if (!isOpen(state)) return { ...snapshot, state, reason: undefined };
    return { ...snapshot, state: this.interrupted ? 'interrupted' : state };
  }

  /** Whether the status is the store's, and not only what the run started with. */
  get hasNews(): boolean {
    return this.opened || this.ended !== undefined || this.troubles.reason !== undefined;
  }

  /** Nothing is under way and every signal has its verdict, so the run may close. */
  get atRest(): boolean {
    return !this.busy && !this.agenda.inFlight && this.inbox.isEmpty && !this.refreshWanted;
  }

  get isOpened(): boolean {
    return this.opened;
  }

  receive(action: unknown, ticket: unknown): void {
    this.inbox.receive(action, ticket, this.interrupted || this.troubles.reason !== undefined);
    this.answerAt = 0;
    if (!this.opened && !this.busy) this.prepareAt = 0;
    this.changed = true;
  }

  refresh(): void {
    this.refreshWanted = true;
    this.changed = true;
  }

  /** `windingDown`: answer signals but start nothing else, since the run is about to continue as new. */
  startDueWork(windingDown: boolean): void {
    const now = Date.now();
    if (!this.busy && this.opened && this.wantsAnswer && this.answerAt <= now) {
      this.launch(() => this.answerSignals());
    } else if (!this.busy && this.mayPrepare(windingDown) && (this.prepareAt ?? Number.NaN) <= now) {
      this.launch(() => this.prepare());
    }
    if (this.mayAdvance(windingDown)) for (const item of this.agenda.due()) void this.advance(item);
  }

  /** The next time at which `startDueWork` would start something. */
  nextAlarm(windingDown: boolean): Alarm | undefined {
    const alarms = this.mayAdvance(windingDown) ? this.agenda.alarms() : [];
    if (!this.busy && this.opened && this.wantsAnswer)
      alarms.push({ at: this.answerAt, summary: 'answer signals again' });
    if (!this.busy && this.mayPrepare(windingDown) && this.prepareAt !== undefined) {
      alarms.push({ at: this.prepareAt, summary: 'prepare the document again' });
    }
    return alarms.sort((a, b) => a.at - b.at)[0];
  }

  /** What the store must agree with. */
  private get known(): Pick<ActInput, 'storeId' | 'seen'> {
    const written = this.snapshot.steps.filter(({ revision }) => revision > 1);
    return {
      storeId: this.base.storeId ?? '',
      seen: Object.fromEntries(written.map(({ id, revision }) => [id, revision])),
    };
  }

  private get wantsAnswer(): boolean {
    return !this.inbox.isEmpty || this.refreshWanted;
  }

  private mayPrepare(windingDown: boolean): boolean {
    return this.opened
      ? !windingDown && isOpen(this.snapshot.state) && !this.interrupted
      : !windingDown || this.wantsAnswer;
  }

  private mayAdvance(windingDown: boolean): boolean {
    return !windingDown && !this.interrupted && !this.inbox.holdsCancellation;
  }

  private launch(task: () => Promise<void>): void {
    this.busy = true;
    void task().finally(() => {
      this.busy = false;
      this.changed = true;
    });
  }

  private accept(report: StepReport): void {
    this.troubles.clear(report.view.id);
    this.agenda.accept(report);
  }

  /** Returns when to try the task again. */
  private failed(task: string, error: unknown): number {
    const cause = causeOf(error);
    if (cause instanceof ApplicationFailure && cause.type === ERASED_FAILURE) {
      const { v, definition, digest, recordedAt, keyExpiresAt } = this.base;
      const left = { v, definition, digest, recordedAt, keyExpiresAt };
      this.ended = {
        status: 'erased',
        snapshot: { ...left, subject: '', key: '', state: 'erased', steps: [] },
      };
    }
    return this.troubles.note(task, workerError(error));
  }

  private async prepare(): Promise<void> {
    const { storeId, digest, recordedAt, keyExpiresAt } = this.base;
    try {
      const prepared = await call('record the intent and make the document').prepare({
        // It may be a megabyte, so it is not written into the history again for each try.
        command: this.opened ? undefined : this.command,
        known: this.opened || this.memo ? { digest, recordedAt, keyExpiresAt } : undefined,
        startedAt: workflowInfo().startTime.getTime(),
        storeId,
        seen: this.known.seen,
      });
      if (prepared.status !== 'open') {
        this.ended = prepared;
        return;
      }
      const { snapshot, plans } = prepared;
      this.restarted ||= !this.opened && prepared.restarted && !this.memo;
      this.base = snapshot;
      this.opened = true;
      this.notifies = prepared.notify;
      for (const view of snapshot.steps) this.accept({ view, plan: plans[view.id] ?? { summary: view.id } });
      this.prepareAt = snapshot.reason && this.troubles.note(GENERATE_STEP, snapshot.reason);
      if (!snapshot.reason) this.troubles.clear(GENERATE_STEP);
    } catch (error) {
      this.prepareAt = this.failed(GENERATE_STEP, error);
    }
  }

  private async answerSignals(): Promise<void> {
    // A plain client resumes a terminated run by signal-with-start, with no memo to say so.
    const actions = this.inbox
      .nextBatch()
      .map((one) => ({ ...one, resumable: one.resumable || this.restarted, interrupted: this.interrupted }));
    const refreshing = this.refreshWanted;
    this.refreshWanted = false;
    try {
      const summary = actions.length
        ? `check and apply ${actions.length} signal(s)`
        : 'read the journals again';
      const { verdicts, reports } = await call(summary).act({ actions, ...this.known });
      this.troubles.clear(INBOX_TASK);
      this.restarted = false;
      for (const report of reports) this.accept(report);
      this.inbox.answer(verdicts);
      if (!actions.some((one, index) => verdicts[index]?.status === 'applied' && movesOn(one))) return;
      this.interrupted = false;
      if (this.prepareAt !== undefined) this.prepareAt = 0;
    } catch (error) {
      this.refreshWanted ||= refreshing;
      this.answerAt = this.failed(INBOX_TASK, error);
    }
  }

  private async advance(item: Item): Promise<void> {
    const flight = {};
    item.flight = flight;
    const { id, destination } = item.view;
    const { queued = false, waitingFor } = item.plan;
    const firstSend = waitingFor && this.base.artifact && this.agenda.isFreeToSend(item);
    const summary = escapeMarkdown(firstSend ? `send to ${id}` : item.plan.summary);
    try {
      const activities = queued ? callQueued(summary, destination, item.patienceMs) : call(summary);
      this.accept(await activities.advance({ stepId: id, queued, ...this.known }));
    } catch (error) {
      const cause = causeOf(error);
      if (item.flight !== flight) return;
      if (cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START') {
        this.agenda.requeue(item);
      } else {
        item.dueAt = this.failed(id, error);
        item.plan = { summary: item.plan.summary };
      }
    } finally {
      if (item.flight === flight) item.flight = undefined;
      this.changed = true;
    }
  }
}
