// Stands in for Temporal and workflows/: it calls the activities when their plans say, and no sooner.
import { MINUTE, SECOND } from './timeline';

const OPEN_STATES = ['waiting', 'sending', 'checking', 'blocked', 'outcome-unknown'];
const QUEUE_TIMEOUT_TRIES = 5;
export const workingState = (view) => (view.withdrawal ?? view).state;
export const isOpen = (view) => OPEN_STATES.includes(workingState(view));

/** One run. It starts out knowing nothing but its command. */
class Run {
  steps = new Map();
  inbox = [];
  refreshWanted = false;
  busy = false;

  constructor(workflow) {
    this.workflow = workflow;
    this.world = workflow.world;
    this.command = workflow.command;
  }

  get current() {
    return this.workflow.run === this;
  }

  /** What Temporal shows of it. */
  get seen() {
    const steps = [...this.steps.values()];
    const snapshot = { ...this.snapshot, steps: steps.map(({ view }) => view) };
    snapshot.state = this.world.product.overallState(snapshot);
    const isAtRest = this.current && !this.busy && !snapshot.reason && !steps.some(({ flight }) => flight);
    const isIdle = isAtRest && !this.gaveUpOnSend;
    const unanswered = this.inbox.map(({ action }) => action);
    return { snapshot, command: this.command, running: this.current, isIdle, unanswered };
  }

  pump() {
    if (!this.current) return;
    if (!this.busy && !this.storeId) this.#prepare();
    else if (!this.busy && (this.inbox.length || this.refreshWanted)) this.#answer();
    let atRest = !this.busy;
    for (const step of this.steps.values()) {
      const freed = step.plan.waitingFor?.some((id) => !OPEN_STATES.includes(this.steps.get(id).view.state));
      if (!step.flight && (step.due || freed)) this.#advance(step);
      atRest &&= !step.flight && !isOpen(step.view);
    }
    if (atRest) this.workflow.close();
  }

  /** Tries the activity until one execution answers in time. Those that Temporal gave up on keep running. */
  call(activity, input, done, failures = 0) {
    const { timeline, random, workers } = this.world;
    if (!this.current) return;
    this.gaveUpOnSend ||= activity === 'advance' && failures > 0;
    const again = (ms) => timeline.after(ms, () => this.call(activity, input, done, failures + 1));
    const backoffMs = Math.min(MINUTE, 2 ** failures * SECOND);
    // Only workers that have a destination poll its queue. One that nobody serves times out into the shared queue.
    const serves = ({ config }) => !input.queued || config[input.stepId] || failures > QUEUE_TIMEOUT_TRIES;
    const worker = random.pick(workers.filter((one) => one.running && serves(one)));
    if (!worker) return again(backoffMs);

    const end = (then) => {
      if (worker.timeouts.delete(timeOut) && this.current) then();
    };
    const timeOut = () => end(() => again(1));
    worker.timeouts.add(timeOut);
    const seen = Object.fromEntries([...this.workflow.views].map(([id, { revision }]) => [id, revision]));
    this.world
      .execute(worker, activity, { ...input, seen, unserved: input.queued && !worker.config[input.stepId] })
      .then(
        (result) => end(() => done(result)),
        (error) => end(() => (error.name === 'Erased' ? this.workflow.close() : again(backoffMs))),
      );
  }

  #acceptAll(reports) {
    const isOutdated = ({ view }) => view.revision < this.steps.get(view.id)?.view.revision;
    if (reports.some(({ view }) => view.fallbackFor) && reports.some(isOutdated)) this.refreshWanted = true;
    else for (const report of reports) this.#accept(report);
  }

  #accept({ view, plan }) {
    const step = this.steps.get(view.id) ?? {};
    if (view.revision < step.view?.revision) return;
    step.cancelTimer?.();
    this.steps.set(view.id, Object.assign(step, { view, plan, due: false }));
    if (!isOpen(view)) step.flight = undefined;
    if (plan.inMs !== undefined) {
      step.cancelTimer = this.world.timeline.after(plan.inMs, () => {
        step.due = true;
        this.pump();
      });
    }
    this.workflow.publish(view);
  }

  #prepare() {
    const { timeline } = this.world;
    this.busy = true;
    const input = { command: this.command, startedAt: timeline.now, storeId: this.storeId };
    this.call('prepare', input, ({ status, snapshot, plans }) => {
      this.busy = false;
      if (status === 'erased') return this.workflow.close();
      if (status === 'refused') return this.workflow.loseKey();
      this.storeId = snapshot.storeId;
      this.snapshot = snapshot;
      this.workflow.artifact = snapshot.artifact ?? this.workflow.artifact;
      this.#acceptAll(snapshot.steps.map((view) => ({ view, plan: plans[view.id] })));
      if (snapshot.reason) this.#prepareAgain();
      this.pump();
    });
  }

  #prepareAgain() {
    this.world.timeline.after(10 * SECOND, () => {
      if (this.current) this.busy ? this.#prepareAgain() : this.#prepare();
    });
  }

  #answer() {
    const actions = [...this.inbox];
    this.busy = true;
    this.refreshWanted = false;
    this.call('act', { actions, storeId: this.storeId }, ({ reports }) => {
      this.busy = false;
      this.inbox.splice(0, actions.length);
      this.#acceptAll(reports);
      this.pump();
    });
  }

  #advance(step) {
    const flight = {};
    step.flight = flight;
    this.call(
      'advance',
      { stepId: step.view.id, storeId: this.storeId, queued: step.plan.queued },
      (report) => {
        if (step.flight === flight) step.flight = undefined;
        const all = [report, ...(report.others ?? [])];
        const isKnown = all.every(({ view }) => view.revision === this.steps.get(view.id).view.revision);
        this.#acceptAll(isKnown ? [report] : all);
        this.pump();
      },
    );
  }
}

/** All the runs under one workflow ID. */
export class Workflow {
  /** The memo: what people see of each step. */
  views = new Map();
  runs = [];
  #signals = [];

  constructor(world, command) {
    this.world = world;
    this.command = command;
  }

  start(inbox = []) {
    this.run = new Run(this);
    this.runs.push(this.run);
    this.run.inbox = inbox;
    this.run.pump();
  }

  /** Signal-with-start. */
  signal(action, resumable = false) {
    const signal = { action, resumable, ticket: `ticket-${this.#signals.length}` };
    this.#signals.push(signal);
    if (!this.run) return this.start([signal]);
    this.run.inbox.push(signal);
    this.run.pump();
  }

  refresh() {
    if (!this.run) return this.start();
    this.run.refreshWanted = true;
    this.run.pump();
  }

  /** Temporal applies the old signals again. */
  reset() {
    this.start([...this.#signals]);
  }

  /** Returns the actions that got no verdict. */
  terminate() {
    const unanswered = this.run?.inbox.map(({ action }) => action) ?? [];
    this.run = undefined;
    return unanswered;
  }

  /** The other command reached the store first, so its sender's run goes on in place of ours. */
  loseKey() {
    this.command = this.world.rivalOf(this.command);
    this.start(this.run.inbox);
  }

  publish(view) {
    this.views.set(view.id, view);
    this.world.reviewers.notice(view);
  }

  close() {
    this.run = undefined;
    this.world.operators.noticeClosed();
  }
}
