import type { ReactNode } from 'react';
import { isStepOpen, workingState } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import { nextStepText } from '../../../protocol/words/attention';
import { ActionButton } from '../actions/action-button';
import type { Evidence } from '../api/queries';
import { useSession } from '../api/session';
import { Time } from '../ui/facts';
import { Notice } from '../ui/notice';
import { listDismissals } from './attention';

/** For a delivery's page: why it is on the list, or who took it off. A review and a blockage have notices of their own. */
export function AttentionNotice({ status, evidence }: { status: Status; evidence?: Evidence }): ReactNode {
  const mayDismiss = useSession().actions.includes('dismiss');
  const { attention, steps } = status;
  if (attention) {
    const isOpen = steps.some((step) => attention.steps.includes(step.id) && isStepOpen(workingState(step)));
    if (isOpen || attention.next === 'resume') return null;
    return (
      <Notice tone="warning">
        <div className="stack">
          <p>It needs attention. {nextStepText(attention.next)}</p>
          {mayDismiss && <ActionButton action="dismiss" targets={listDismissals(status)} brief />}
        </div>
      </Notice>
    );
  }
  const [last] = (evidence?.actions ?? [])
    .filter((record) => record.status === 'applied' && record.action.action === 'dismiss')
    .sort((a, b) => b.at.localeCompare(a.at));
  if (!last || !steps.some(({ dismissed }) => dismissed)) return null;
  return (
    <p className="muted">
      Dismissed by <bdi>{last.action.author}</bdi>, <Time at={last.at} />: <bdi>{last.action.reason}</bdi>
    </p>
  );
}
