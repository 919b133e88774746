import { Counter, Histogram, type Registry } from 'prom-client';
import type { Dependencies } from '../activities/dependencies';
import { GATEWAY_WRITER } from '../delivery/take-report';
import { SECOND } from '../protocol/duration';
import type { Entry } from '../protocol/journal';
import { findResolution, judgeArrival, msToReceipt } from '../protocol/measures';
import { countRecipients } from '../protocol/reports';
import { settledState } from '../protocol/rules/decide';
import { duplicatesIn, type Ledger, readLedger } from '../protocol/rules/ledger';

/** Recovery came too late for a replay: the step went to review for that reason, or had to ask instead. */
function metExpiredWindow({ entries, claims }: Ledger): boolean {
  return entries.some((entry) => {
    if (entry.type === 'review') return entry.reason.code === 'window-expired';
    if (entry.type !== 'finding') return false;
    const first = claims.find((claim) => claim.entry.generation === entry.generation)?.entry;
    const windowMs = first?.contract.dedupeWindowMs;
    return first && windowMs && Date.parse(entry.at) > Date.parse(first.at) + windowMs;
  });
}

/** A gateway counts nothing that it writes, so a send that its event overtook must be counted at the reply. */
const asCounted = (entry: Entry): Entry =>
  entry.type === 'report' && entry.by.startsWith(GATEWAY_WRITER)
    ? { ...entry, report: { ...entry.report, lead: true } }
    : entry;

/**
 * Counts changes in journals, which happen once however often an activity is repeated or a workflow is
 * replayed or reset. A worker that dies between the write and the count loses that one count.
 */
export function createMetrics(registry: Registry): Required<Pick<Dependencies, 'onIntent' | 'onAppend'>> {
  const common = (name: string, help: string, ...more: string[]) => ({
    name,
    help,
    labelNames: ['destination', 'kind', ...more],
    registers: [registry],
  });
  const intents = new Counter({
    name: 'z29c_intents_total',
    help: 'Intents that were written to the store.',
    registers: [registry],
  });
  const settled = new Counter(
    common('z29c_steps_settled_total', 'Steps, by the state in which they first settled.', 'state'),
  );
  const resolved = new Counter(
    common('z29c_unknowns_resolved_total', 'Steps that were in doubt, by what ended it.', 'by'),
  );
  const reviewed = new Counter(
    common('z29c_steps_reviewed_total', 'Steps that came to wait for a reviewer.'),
  );
  const duplicated = new Counter(
    common('z29c_steps_with_duplicates_total', 'Steps with more than one effect on record.'),
  );
  const expired = new Counter(
    common(
      'z29c_expired_windows_total',
      "Steps whose recovery met the end of the destination's dedupe window.",
    ),
  );
  const attempts = new Histogram({
    ...common('z29c_step_attempts', 'Attempts that a step had made when it settled.'),
    buckets: [1, 2, 3, 5, 8, 20, 100],
  });
  const latency = new Histogram({
    ...common(
      'z29c_intent_to_receipt_seconds',
      "From an intent's confirmation to a step's first receipt, less the time that it was held.",
    ),
    buckets: [0.1, 0.5, 1, 5, 15, 60, 300, 3600, 86_400],
  });

  return {
    onIntent: () => intents.inc(),
    onAppend({ stepId, destination, kind, intent, entry, ledger, computeHeldMs }) {
      const labels = { destination, kind };
      const before = readLedger(ledger.entries.slice(0, -1).map(asCounted));
      const became = (test: (one: Ledger) => unknown): boolean => Boolean(test(ledger)) && !test(before);
      // Adding zero makes the series exist, without which Prometheus misses its first increase.
      reviewed.inc(labels, Number(became(({ entries }) => entries.some(({ type }) => type === 'review'))));
      duplicated.inc(labels, Number(became((one) => duplicatesIn(one).length)));
      expired.inc(labels, Number(became(metExpiredWindow)));
      if (kind === 'send' && became(({ receipts }) => receipts.length)) {
        const { recordedAt, command } = intent;
        latency.observe(
          labels,
          msToReceipt({ recordedAt, confirmedAt: command.confirmedAt }, entry.at, computeHeldMs()) / SECOND,
        );
      }
      if (!became(settledState)) return;
      const { params } = intent.command.deliveries.find(({ id }) => id === stepId) ?? {};
      const hasReceipt = kind === 'send' && ledger.receipts.length;
      const state = hasReceipt ? judgeArrival(ledger, countRecipients(params)).state : settledState(ledger);
      settled.inc({ ...labels, state });
      attempts.observe(labels, ledger.attempts);
      const by = findResolution(ledger);
      if (by) resolved.inc({ ...labels, by });
    },
  };
}
