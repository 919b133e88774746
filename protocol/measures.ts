// What statuses, figures and metrics count. Each is defined here once, so that they cannot disagree.

import { upTo } from './keys-in-doubt';
import { bouncedFor, bouncesOf } from './reports';
import { claimsInDoubt, duplicatesIn, type Ledger, listReports } from './rules/ledger';
import type { Resolution, StepView } from './snapshot';

/** The generations under whose key an effect may exist, beyond those that receipts stand for. */
export function generationsInDoubt(ledger: Ledger): number[] {
  // A reviewer may have found the effect of any generation, so a manual receipt settles none in particular.
  const confirmed = new Set(
    ledger.receipts.filter(({ via }) => via !== 'manual').map(({ generation }) => generation),
  );
  // A gap also stands for the earlier generations, whose claims a restored store may have lost.
  const claimed = claimsInDoubt(ledger).flatMap(({ entry: { gap, generation } }) =>
    gap ? upTo(generation) : generation,
  );
  const doubts = [...new Set(claimed)]
    .filter((generation) => !confirmed.has(generation))
    .sort((a, b) => a - b);
  const known = ledger.receipts.length ? 1 + duplicatesIn(ledger).length : 0;
  return confirmed.size + doubts.length > known ? doubts : [];
}

/**
 * What became of a send that has a receipt, and when that became known. A bounce counts only if no other generation
 * got through.
 */
export function judgeArrival(
  ledger: Ledger,
  recipients: number,
): Pick<StepView, 'state' | 'partial'> & { since?: string } {
  const duplicates = duplicatesIn(ledger);
  // Unless it is known to be another, a reviewer may have seen the very copy that bounced.
  const confirmed = ledger.receipts.filter(({ via }) => via !== 'manual');
  const sends = (confirmed.length && !duplicates.length ? confirmed : ledger.receipts).map((receipt) => {
    const reports = listReports(ledger, receipt.generation);
    return { bounced: bouncedFor(reports, recipients, receipt), bounces: bouncesOf({ reports }) };
  });
  const afterLast = (news: { at: string }[]): { since?: string } => {
    const since = news
      .map(({ at }) => at)
      .sort()
      .at(-1);
    return since ? { since } : {};
  };
  const bounces = sends.flatMap((send) => send.bounces);
  if (sends.every(({ bounced }) => bounced === 'all') && !ledger.linkedDuplicates.length)
    return { state: 'bounced', ...afterLast(bounces) };
  const missesSome = sends.every(({ bounced }) => bounced !== 'none');
  return {
    state: duplicates.length ? 'duplicated' : 'delivered',
    partial: ledger.receipts[0]?.partial || missesSome || undefined,
    ...afterLast([...duplicates, ...(missesSome ? bounces : [])]),
  };
}

/** What ended the doubt about a settled effect; nothing if there never was any. */
export function findResolution({ entries, claims, receipts, waiver }: Ledger): Resolution | undefined {
  const [receipt] = receipts;
  // A later generation exists only on a reviewer's word, however its receipt came.
  if (receipt ? receipt.via === 'manual' || receipt.generation > 1 : waiver) return 'review';
  if (receipt?.reported) return 'report';
  if (receipt?.via === 'replay') return 'replay';
  if (receipt?.via === 'lookup' || claims.some(({ cleared }) => cleared)) return 'lookup';
  return entries.some(({ type }) => type === 'review') ? 'late-outcome' : undefined;
}

interface Timed {
  confirmedAt?: string;
  recordedAt: string;
}

/** When the sender confirmed the intent, so that its wait in an outbox counts. A sender's clock may be ahead. */
export const findStartTime = ({ recordedAt, confirmedAt = recordedAt }: Timed): number =>
  Math.min(Date.parse(confirmedAt), Date.parse(recordedAt));

/** The time for which people held it back is no delay. */
export const msToReceipt = (intent: Timed, receiptAt: string, heldMs = 0): number =>
  Math.max(0, Date.parse(receiptAt) - findStartTime(intent) - heldMs);
