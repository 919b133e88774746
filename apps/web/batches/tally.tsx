import type { ReactNode } from 'react';
import { type BatchStatus, type PlanSummary, STANDINGS } from '../../../protocol/batch';
import { STANDING_LABELS } from '../../../protocol/words/batches';
import { money, number } from '../words/format';

export const formatTotals = ({ totals }: Pick<BatchStatus, 'totals'>): string =>
  Object.entries(totals)
    .map(([currency, amount]) => money(amount, currency))
    .join(' + ');

export const toSend = ({ expected }: Pick<PlanSummary, 'expected'>): number =>
  (expected.new ?? 0) + (expected.retry ?? 0);

/** Those that are nothing are left out. */
export function Tally({
  figures,
}: {
  figures: [name: string, value: number | string | undefined][];
}): ReactNode {
  return (
    <dl className="tally">
      {figures.map(
        ([name, value]) =>
          Boolean(value) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{typeof value === 'number' ? number(value) : value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export const PlanTally = ({ plan }: { plan: Pick<PlanSummary, 'expected' | 'totals'> }): ReactNode => (
  <Tally
    figures={[
      ...STANDINGS.map((standing): [string, number | undefined] => [
        STANDING_LABELS[standing],
        plan.expected[standing],
      ]),
      ['Total to be sent', formatTotals(plan)],
    ]}
  />
);
