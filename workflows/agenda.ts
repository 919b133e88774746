import type { Plan, StepReport } from '../protocol/activities';
import type { StepView } from '../protocol/snapshot';
import { isStepOpen, workingState } from '../protocol/states';
import type { Alarm } from './alarm-clock';

/** How long a task may wait in a destination's queue before the workflow asks whether anyone still serves it. */
const FIRST_PATIENCE_MS = 60_000;
const MAX_PATIENCE_MS = 3_600_000;

export interface Item {
  view: StepView;
  plan: Plan;
  dueAt?: number;
  patienceMs: number;
  /** The activity at work on it. */
  flight?: object;
}

/** The latest report on each step, and when each is due. */
export class Agenda {
  private readonly items = new Map<string, Item>();

  /** Two activities may report on one step. The one that read the longer journal is right. */
  accept({ view, plan }: StepReport): void {
    const known = this.items.get(view.id);
    if (known && view.revision < known.view.revision) return;
    const dueAt = plan.inMs === undefined ? undefined : Date.now() + plan.inMs;
    const item = Object.assign(known ?? { patienceMs: FIRST_PATIENCE_MS }, { view, plan, dueAt }) as Item;
    // The journal lets a task that is still queued do nothing, so a settled step need not wait for it.
    if (!isStepOpen(workingState(view))) item.flight = undefined;
    this.items.set(view.id, item);
  }

  /** Its task waited too long in the destination's queue, so the shared queue looks at today's config. */
  requeue(item: Item): void {
    item.plan = { ...item.plan, queued: false };
    item.patienceMs = Math.min(MAX_PATIENCE_MS, item.patienceMs * 2);
  }

  /** In the command's order. */
  get views(): StepView[] {
    return [...this.items.values()].map((item) => this.shown(item));
  }

  get inFlight(): boolean {
    return [...this.items.values()].some(({ flight }) => flight);
  }

  due(): Item[] {
    const hasEnded = (id: string): boolean => !isStepOpen(this.items.get(id)?.view.state ?? 'waiting');
    return this.idle().filter(
      ({ dueAt, plan }) => (dueAt !== undefined && dueAt <= Date.now()) || plan.waitingFor?.some(hasEnded),
    );
  }

  alarms(): Alarm[] {
    return this.idle().flatMap(({ dueAt, plan }) =>
      dueAt === undefined ? [] : [{ at: dueAt, summary: plan.summary }],
    );
  }

  /** Whether every step in the item's `after` has arrived, so that its next move is a send. */
  isFreeToSend({ view }: Item): boolean {
    return (view.after ?? []).every((id) => this.items.get(id)?.view.receipt);
  }

  private idle(): Item[] {
    return [...this.items.values()].filter(({ flight }) => !flight);
  }

  /** An activity reports only when it ends; until then, a step whose wait is over is being sent. */
  private shown(item: Item): StepView {
    if (!item.flight || item.view.state !== 'waiting' || !this.isFreeToSend(item)) return item.view;
    return { ...item.view, state: 'sending', reason: undefined, nextAttemptAt: undefined };
  }
}
