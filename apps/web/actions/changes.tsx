// What has happened to a dialog's steps since it opened.
import { useQueries } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { ActionName } from '../../../protocol/action-table';
import type { Status } from '../../../protocol/status';
import { decisionSince } from '../../../protocol/words/actions';
import { deliverySummary, stepSummary } from '../../../protocol/words/summary';
import { statusQuery, useEvidence } from '../api/queries';
import { findJournals } from '../delivery/trail';
import { Notice } from '../ui/notice';
import { formatTarget, hasChanged, type Target, toTargetId } from './targets';

/** Saying who decided costs a request for each. */
const MAX_EXPLAINED = 10;

export interface Change {
  seen: Target;
  latest: Status;
}

/** The page follows the statuses that it shows. One that has left the page is read once. */
export function useChanges(action: ActionName, targets: Target[], shown: Status[]): Change[] {
  const gone = [...new Set(targets.map(({ status }) => status.workflowId))].filter(
    (id) => !shown.some(({ workflowId }) => workflowId === id),
  );
  const read = useQueries({ queries: gone.map(statusQuery) }).flatMap(({ data }) => data ?? []);
  return targets.flatMap((seen) => {
    const latest = [...shown, ...read].find(({ workflowId }) => workflowId === seen.status.workflowId);
    return latest && hasChanged(action, seen, latest) ? { seen, latest } : [];
  });
}

function Decisions({ seen, latest }: Change): ReactNode {
  const evidence = useEvidence(latest).data;
  const decisions = (seen.step ? [seen.step] : seen.status.steps).map(({ id, revision }) =>
    decisionSince(findJournals(evidence, id), revision),
  );
  return <bdi>{[...new Set(decisions)].filter(Boolean).join(' ')}</bdi>;
}

function describeLatest({ seen, latest }: Change): string {
  const step = latest.steps.find(({ id }) => id === seen.step?.id);
  const { label, text } = step ? stepSummary(step) : deliverySummary(latest);
  return `It now reads “${label}”. ${text}`;
}

export function Changes({ changes, others }: { changes: Change[]; others: number }): ReactNode {
  const isBulk = changes.length + others > 1;
  return (
    <Notice
      tone="bad"
      title={`${isBulk ? `${changes.length} of these` : 'This'} ${changes.length > 1 ? 'have' : 'has'} changed since you opened it`}
    >
      <ul className="changes">
        {changes.map((change, index) => (
          <li key={toTargetId(change.seen)}>
            {isBulk && <bdi className="strong">{formatTarget(change.seen)}: </bdi>}
            {index < MAX_EXPLAINED && <Decisions {...change} />} {describeLatest(change)}
          </li>
        ))}
      </ul>
      {others
        ? `Your decision will apply only to the other ${others === 1 ? 'one' : others}.`
        : 'Your decision has not been sent. Go back to read the latest; what you typed is kept while you stay on this page.'}
    </Notice>
  );
}
