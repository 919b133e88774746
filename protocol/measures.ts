// What statuses, figures and metrics count. Each is defined here once, so that they cannot disagree.
import { claimsInDoubt, duplicatesIn, type Ledger } from './rules/ledger';
import type { Resolution } from './snapshot';

/** The generations under whose key an effect may exist, beyond those that receipts stand for. */
export function generationsInDoubt(ledger: Ledger): number[] {
  // A reviewer may have found the effect of any generation, so a manual receipt settles none in particular.
  const confirmed = new Set(
    ledger.receipts.filter(({ via }) => via !== 'manual').map(({ generation }) => generation),
  );
  const doubts = [...new Set(claimsInDoubt(ledger).map(({ entry }) => entry.generation))].filter(
    (generation) => !confirmed.has(generation),
  );
  const known = ledger.receipts.length ? 1 + duplicatesIn(ledger).length : 0;
  return confirmed.size + doubts.length > known ? doubts : [];
}

/** What ended the doubt about a settled effect; nothing if there never was any. */
export function resolutionOf({ entries, claims, receipts, waiver }: Ledger): Resolution | undefined {
  const [receipt] = receipts;
  // A later generation exists only on a reviewer's word, however its receipt came.
  if (receipt ? receipt.via === 'manual' || receipt.generation > 1 : waiver) return 'review';
  if (receipt?.reported) return 'report';
  if (receipt?.via === 'replay') return 'replay';
  if (receipt?.via === 'lookup' || claims.some(({ cleared }) => cleared)) return 'lookup';
  return entries.some(({ type }) => type === 'review') ? 'late-outcome' : undefined;
}

/** From when the sender confirmed the intent, so that its wait in an outbox counts. A sender's clock may be ahead. */
export function msToReceipt(intent: { confirmedAt?: string; recordedAt: string }, receiptAt: string): number {
  const { recordedAt, confirmedAt = recordedAt } = intent;
  return Math.max(0, Date.parse(receiptAt) - Math.min(Date.parse(confirmedAt), Date.parse(recordedAt)));
}
