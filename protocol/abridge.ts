// Keeps statuses inside Temporal's limits, whatever destinations and reviewers say. Workflows import this file.
import { excerpt } from './reasons';
import type { Report } from './reports';
import { resultsOf } from './reports';
import type { EffectView, Receipt, StepView } from './snapshot';

export const jsonBytes = (value: unknown): number => new TextEncoder().encode(JSON.stringify(value)).length;

/** Temporal Cloud terminates a run whose memo passes 40 KB. The rest is for the delivery's own fields, and encryption. */
export const MAX_MEMO_STEPS_BYTES = 32_000;
const SHORT_DETAIL_CHARACTERS = 100;
const SHORT_NAME_CHARACTERS = 20;
const FEW_REPORTS = 10;

/** Changes a step's send and its withdrawal alike. */
const inEffects =
  (change: (effect: EffectView) => Partial<EffectView>) =>
  (step: StepView): StepView => ({
    ...step,
    ...change(step),
    withdrawal: step.withdrawal && { ...step.withdrawal, ...change(step.withdrawal) },
  });

const inReceipts = (change: (receipt: Receipt) => Receipt): ((step: StepView) => StepView) =>
  inEffects(({ receipt, duplicates }) => ({
    receipt: receipt && change(receipt),
    duplicates: duplicates?.map(change),
  }));

const inReports =
  (change: (reports: Report[]) => Report[]) =>
  (step: StepView): StepView => ({
    ...step,
    reports: step.reports && change(step.reports),
    leads: step.leads && change(step.leads),
  });

/** What a reader misses least comes first. States, revisions and permissions always stay. */
const CUTS: ((step: StepView) => StepView)[] = [
  (step) => (step.reports ? { ...step, reports: resultsOf(step.reports) } : step),
  inReceipts((receipt) => (receipt.partial ? receipt : { ...receipt, details: undefined })),
  inReports((reports) => resultsOf(reports).slice(0, FEW_REPORTS)),
  inReceipts(({ details, ...receipt }) => receipt),
  inEffects(({ reason }) => ({
    reason: reason?.detail ? { ...reason, detail: excerpt(reason.detail, SHORT_DETAIL_CHARACTERS) } : reason,
  })),
  inEffects(({ duplicates }) => ({ duplicates: duplicates?.slice(0, 1) })),
  ({ withdrawalLimits, ...step }) => step,
  // Whole or not at all: half of a reference could name another document.
  inReceipts(({ reference, author, ...receipt }) => ({ ...receipt, contractVersion: '' })),
  inEffects(({ reason }) => ({ reason: reason && { code: reason.code } })),
  inReports((reports) => reports.slice(0, 1).map(({ status, at, unclear }) => ({ status, at, unclear }))),
  ({ after, approval, outdatedApproval, ...step }) => step,
  inEffects(({ cancelledBy }) => ({
    cancelledBy: cancelledBy && excerpt(cancelledBy, SHORT_NAME_CHARACTERS),
  })),
];

/** The steps, with as little left out as makes them fit. Each cut takes the largest steps first. */
export function abridge(steps: StepView[], maxBytes: number): StepView[] {
  let excess = jsonBytes(steps) - maxBytes;
  const result = [...steps];
  for (const cut of CUTS) {
    if (excess <= 0) break;
    const sized = result.map((step, index) => ({ step, index, bytes: jsonBytes(step) }));
    for (const { step, index, bytes } of sized.sort((a, b) => b.bytes - a.bytes)) {
      const shorter = { ...cut(step), abridged: true };
      const saved = bytes - jsonBytes(shorter);
      if (excess <= 0 || saved <= 0) continue;
      result[index] = shorter;
      excess -= saved;
    }
  }
  return result;
}
