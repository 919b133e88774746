// What figures count. The index stores these for each step, and adds them up itself.
import type { Figures } from './api';
import { msToReceipt } from './measures';
import { workingState } from './states';
import type { Status, StepStatus } from './status';
import { deliverySummary, isDuplicated, mayBeDuplicated } from './words/summary';

export interface StepMeasures {
  attempts: number;
  /** What ended its doubt, or its state while the doubt lasts. */
  resolution: string;
  /** These three are 0 or 1. */
  duplicated: number;
  mayBeDuplicated: number;
  windowExpired: number;
}

/** Deliveries and steps that count alike, with how many there are. */
export interface Counts {
  deliveries: { state: string; outcome: string; count: number }[];
  steps: (StepMeasures & { count: number })[];
  timeToReceipt: Figures['timeToReceipt'];
}

export type Tally = Omit<Figures, 'sample' | 'indexing' | 'reviews' | 'submissions'> & {
  deliveries: number;
  steps: number;
};

/** A status of 0.1.0 has no `resolvedBy`, and shows only what gave the receipt. */
function resolutionIn({ state, receipt, resolvedBy }: StepStatus): string {
  if (state === 'waived' || state === 'outcome-unknown' || state === 'checking') return state;
  if (resolvedBy || !receipt) return resolvedBy ?? '';
  return receipt.via === 'manual' || receipt.generation > 1 ? 'review' : receipt.via;
}

export const measureStep = (step: StepStatus): StepMeasures => ({
  attempts: step.attempts,
  resolution: resolutionIn(step),
  duplicated: Number(isDuplicated(step)),
  mayBeDuplicated: Number(mayBeDuplicated(step)),
  windowExpired: Number(step.reasonCode === 'window-expired'),
});

export const waitOf = (status: Status, { receipt, heldMs }: StepStatus): number | undefined =>
  receipt && msToReceipt(status, receipt.at, heldMs);

/** When the step that has waited longest for a reviewer began to. */
export const reviewSince = ({ steps }: Status): string | undefined =>
  steps
    .filter((step) => workingState(step) === 'outcome-unknown')
    .map((step) => (step.withdrawal ?? step).since)
    .sort()[0];

export function sumUp({ deliveries, steps, timeToReceipt }: Counts): Tally {
  const by = <Group extends { count: number }>(
    groups: Group[],
    field: keyof Group,
  ): Record<string, number> => {
    const counts: Record<string, number> = {};
    for (const group of groups)
      counts[String(group[field])] = (counts[String(group[field])] ?? 0) + group.count;
    return counts;
  };
  const total = (groups: { count: number }[]): number => groups.reduce((sum, { count }) => sum + count, 0);
  const {
    replay = 0,
    lookup = 0,
    report = 0,
    review = 0,
    waived = 0,
    'late-outcome': lateOutcome = 0,
    'outcome-unknown': inReview = 0,
    checking = 0,
  } = by(steps, 'resolution');
  return {
    deliveries: total(deliveries),
    steps: total(steps),
    states: by(deliveries, 'state'),
    outcomes: by(deliveries, 'outcome'),
    attempts: by(steps, 'attempts'),
    duplicatedSteps: by(steps, 'duplicated')[1] ?? 0,
    possibleDuplicates: by(steps, 'mayBeDuplicated')[1] ?? 0,
    resolved: { replay, lookup, report, review, waived, lateOutcome },
    inDoubt: { inReview, checking },
    timeToReceipt,
    expiredWindows: by(steps, 'windowExpired')[1] ?? 0,
  };
}

/** What a set of statuses shows. Each intent counts once, however often it was submitted or tried. */
export function tally(statuses: Status[]): Tally {
  const waits = statuses
    .flatMap((status) => status.steps.flatMap((step) => waitOf(status, step) ?? []))
    .sort((a, b) => a - b);
  // By nearest rank, so that it is a time which some step really took.
  const percentile = (percent: number): number => waits[Math.ceil((waits.length * percent) / 100) - 1] ?? 0;
  return sumUp({
    deliveries: statuses.map((status) => ({
      state: status.state,
      outcome: deliverySummary(status).kind,
      count: 1,
    })),
    steps: statuses.flatMap(({ steps }) => steps.map((step) => ({ ...measureStep(step), count: 1 }))),
    timeToReceipt: waits.length
      ? { steps: waits.length, medianMs: percentile(50), p95Ms: percentile(95) }
      : undefined,
  });
}
