import type { Figures } from '../protocol/api';
import type { Status, StepStatus } from '../protocol/status';

type Tally = Omit<Figures, 'sample' | 'reviews' | 'submissions'>;

function countsOf(values: (string | number)[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

/** By nearest rank, so that it is a time which some step really took. */
const percentile = (sorted: number[], share: number): number =>
  sorted[Math.ceil(sorted.length * share) - 1] ?? 0;

/** A later generation exists only on a reviewer's word, however its receipt came. */
function resolutionOf({ state, receipt }: StepStatus): string {
  if (!receipt) return state;
  return receipt.via === 'manual' || receipt.generation > 1 ? 'review' : receipt.via;
}

/** What a set of statuses shows. Each intent counts once, however often it was submitted or tried. */
export function tally(statuses: Status[]): Tally {
  const steps = statuses.flatMap((status) => status.steps);
  const waits = statuses
    .flatMap(({ recordedAt, steps }) =>
      steps.flatMap(({ receipt }) =>
        receipt ? Math.max(0, Date.parse(receipt.at) - Date.parse(recordedAt)) : [],
      ),
    )
    .sort((a, b) => a - b);
  const { replay = 0, lookup = 0, review = 0, waived = 0 } = countsOf(steps.map(resolutionOf));
  const reasons = countsOf(steps.map(({ reasonCode }) => reasonCode ?? ''));
  return {
    states: countsOf(statuses.map(({ state }) => state)),
    attempts: countsOf(steps.map(({ attempts }) => attempts)),
    duplicatedSteps: steps.filter(({ duplicates }) => duplicates?.length).length,
    possibleDuplicates: reasons['possible-duplicate'] ?? 0,
    resolved: { replay, lookup, review, waived },
    timeToReceipt: waits.length
      ? { steps: waits.length, medianMs: percentile(waits, 0.5), p95Ms: percentile(waits, 0.95) }
      : undefined,
    expiredWindows: reasons['window-expired'] ?? 0,
  };
}
