import { patched } from '@temporalio/workflow';
import type { Plan, StepResult } from '../protocol/activities';
import type { StepView } from '../protocol/snapshot';
import { isStepOpen, workingState } from '../protocol/states';

/** How long a task may wait in a destination's queue before the workflow asks whether anyone still serves it. */
const FIRST_QUEUE_TIMEOUT_MS = 60_000;
const MAX_QUEUE_TIMEOUT_MS = 3_600_000;

export interface TrackedStep {
  view: StepView;
  plan: Plan;
  dueAt?: number;
  queueTimeoutMs: number;
  /** Stands for the activity at work on it. */
  activity?: object;
}

/** The latest report on each step, and when each is due. */
export class Steps {
  private readonly byId = new Map<string, TrackedStep>();

  /** By how many journal entries the report is ahead of what is known. */
  lead({ view }: StepResult): number {
    return view.revision - (this.byId.get(view.id)?.view.revision ?? 0);
  }

  /** Two activities may report on one step. The one that read the longer journal is right. */
  accept({ view, plan: given }: StepResult): void {
    const known = this.byId.get(view.id);
    if (known && view.revision < known.view.revision) return;
    // A worker of 0.1.0 may have run this workflow beside newer activities. It showed a parked step as being sent.
    const plan =
      given.parked && view.state === 'waiting' && !patched('parking') ? { ...given, parked: false } : given;
    // A task that is still queued can do no harm, so a step that has settled or been resumed need not wait for it.
    const isResumed = known?.plan.parked && view.revision > known.view.revision;
    const dueAt = plan.inMs === undefined ? undefined : Date.now() + plan.inMs;
    const step = known ?? { view, plan, queueTimeoutMs: FIRST_QUEUE_TIMEOUT_MS };
    if (isResumed || !isStepOpen(workingState(view))) step.activity = undefined;
    this.byId.set(view.id, Object.assign(step, { view, plan, dueAt }));
  }

  /** Its task waited too long in a queue, so the shared queue looks at today's config and at the deadline. */
  unqueue(step: TrackedStep): void {
    step.plan = { ...step.plan, queued: false, parked: false, unserved: true };
    step.queueTimeoutMs = Math.min(MAX_QUEUE_TIMEOUT_MS, step.queueTimeoutMs * 2);
  }

  /** In the command's order. An activity reports only when it ends; until then, a step whose wait is over is being sent. */
  get views(): StepView[] {
    return [...this.byId.values()].map((step) => {
      const { activity, plan, view } = step;
      if (!activity || plan.parked || view.state !== 'waiting' || !this.isFreeToSend(step)) return view;
      if (view.hold && !(view.hold === 'scheduled' && Date.parse(view.nextAttemptAt ?? '') <= Date.now()))
        return view;
      return { ...view, state: 'sending', reason: undefined, nextAttemptAt: undefined, hold: undefined };
    });
  }

  /** A parked one does nothing, so no run need wait for it. */
  get hasActivity(): boolean {
    return [...this.byId.values()].some(({ activity, plan }) => activity && !plan.parked);
  }

  /** Those that no activity is working on, each with the time of its next move if it has one. */
  idle(): { step: TrackedStep; at?: number }[] {
    const hasEnded = (id: string): boolean => !isStepOpen(this.byId.get(id)?.view.state ?? 'waiting');
    return [...this.byId.values()]
      .filter(({ activity }) => !activity)
      .map((step) => ({ step, at: step.plan.waitingFor?.some(hasEnded) ? Date.now() : step.dueAt }));
  }

  isAwaited(id: string): boolean {
    return [...this.byId.values()].some(({ plan }) => plan.waitingFor?.includes(id));
  }

  /** Whether every step in its `after` has arrived, so that its next move is a send. */
  isFreeToSend({ view }: TrackedStep): boolean {
    return (view.after ?? []).every((id) => this.byId.get(id)?.view.receipt);
  }
}
