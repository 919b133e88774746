import type { Figures } from '../protocol/api';
import { msToReceipt } from '../protocol/measures';
import type { Status, StepStatus } from '../protocol/status';
import { deliverySummary, isDuplicated, mayBeDuplicated } from '../protocol/words/summary';

type Tally = Omit<Figures, 'sample' | 'reviews' | 'submissions'>;

function countsOf(values: (string | number)[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

/** By nearest rank, so that it is a time which some step really took. */
const percentile = (sorted: number[], share: number): number =>
  sorted[Math.ceil(sorted.length * share) - 1] ?? 0;

/** A status of 0.1.0 has no `resolvedBy`, and shows only what gave the receipt. */
function resolutionIn({ state, receipt, resolvedBy }: StepStatus): string {
  if (state === 'waived') return state;
  if (resolvedBy || !receipt) return resolvedBy ?? '';
  return receipt.via === 'manual' || receipt.generation > 1 ? 'review' : receipt.via;
}

/** What a set of statuses shows. Each intent counts once, however often it was submitted or tried. */
export function tally(statuses: Status[]): Tally {
  const steps = statuses.flatMap((status) => status.steps);
  const waits = statuses
    .flatMap((status) =>
      status.steps.flatMap(({ receipt }) => (receipt ? msToReceipt(status, receipt.at) : [])),
    )
    .sort((a, b) => a - b);
  const resolutions = countsOf(steps.map(resolutionIn));
  const { replay = 0, lookup = 0, review = 0, waived = 0, 'late-outcome': lateOutcome = 0 } = resolutions;
  return {
    states: countsOf(statuses.map(({ state }) => state)),
    outcomes: countsOf(statuses.map((status) => deliverySummary(status).kind)),
    attempts: countsOf(steps.map(({ attempts }) => attempts)),
    duplicatedSteps: steps.filter(isDuplicated).length,
    possibleDuplicates: steps.filter(mayBeDuplicated).length,
    resolved: { replay, lookup, review, waived, lateOutcome },
    timeToReceipt: waits.length
      ? { steps: waits.length, medianMs: percentile(waits, 0.5), p95Ms: percentile(waits, 0.95) }
      : undefined,
    expiredWindows: steps.filter(({ reasonCode }) => reasonCode === 'window-expired').length,
  };
}
