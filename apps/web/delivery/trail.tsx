import type { ReactNode } from 'react';
import type { Entry } from '../../../protocol/journal';
import type { Evidence } from '../api/queries';
import { Time } from '../ui/facts';
import { describeEntry, type Happening } from '../words/journal';

export type Moment = Happening & { at: string };

export const describeJournal = (entries: Entry[]): Moment[] =>
  entries.map((entry) => ({ ...describeEntry(entry, entries), at: entry.at }));

/** A step's journals: the send's, then each withdrawal's. */
export function findJournals(evidence: Evidence | undefined, stepId: string): Entry[][] {
  const step = evidence?.steps.find(({ id }) => id === stepId);
  return step ? [step.journal, ...step.withdrawals] : [];
}

export function Trail({ moments }: { moments: Moment[] }): ReactNode {
  return (
    <ol className="trail">
      {moments.map(({ title, tone, details, at }, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a journal only grows
        <li key={index} data-tone={tone}>
          <div className="row spread">
            <bdi className="strong">{title}</bdi>
            <span className="hint">
              <Time at={at} />
            </span>
          </div>
          {details.filter(Boolean).map((detail) => (
            <p key={detail} className="hint words">
              {detail}
            </p>
          ))}
        </li>
      ))}
    </ol>
  );
}
