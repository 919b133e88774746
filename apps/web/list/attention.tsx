// The clerk's list of work: each row's next step, and dismissing one or many.
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { listDismissible } from '../../../protocol/attention';
import { blamesAddress } from '../../../protocol/bounce-causes';
import type { NextStep } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import { splitReason } from '../../../protocol/words/effects';
import { lookUp } from '../../../protocol/words/look-up';
import { ActionButton } from '../actions/action-button';
import { type Target, toVersionId } from '../actions/targets';
import { useCapabilities } from '../api/queries';
import { useSession } from '../api/session';
import { deliveryPath } from '../paths';
import { Choice } from '../ui/field';
import { counted } from '../words/format';
import { formatTitle } from '../words/states';
import { DeliveryRow } from './rows';

const LABELS: Record<NextStep, string> = {
  review: 'Review it',
  resume: 'See what stops it',
  'fix-address': 'Fix the address',
  'send-again': 'Send it again',
  'check-bounce': 'See the report',
  correct: 'Correct it',
  'remove-copy': 'See what to remove',
  'ask-recipient': 'See the complaint',
  'await-correction': 'See the correction',
};

/** Where the next step is taken. Someone whose role cannot take it is only offered a look. */
function useNextStep({ workflowId, steps, attention }: Status): { href: string; label?: string } {
  const { roles } = useSession();
  const mails = useCapabilities().data?.destinations.flatMap(({ name, mail }) => (mail ? name : []));
  const href = deliveryPath(attention?.correction ?? workflowId);
  if (!attention) return { href };
  const refused = steps.find(
    ({ id, destination, reasonCode }) =>
      attention.steps.includes(id) && reasonCode === 'refused' && mails?.includes(destination),
  );
  const remedy = refused && (blamesAddress(splitReason(refused.reason ?? '')) ? 'fix-address' : 'send-again');
  const next = (attention.next === 'correct' && remedy) || attention.next;
  const isFix = next === 'fix-address' || next === 'send-again';
  if (next === 'review' && !roles.includes('reviewer')) return { href };
  if ((isFix || next === 'correct') && !roles.includes('sender')) return { href };
  return { href: isFix ? `${href}/fix` : href, label: lookUp(LABELS, next) };
}

export const listDismissals = (status: Status): Target[] =>
  status.attention ? listDismissible(status).map((step) => ({ status, step })) : [];

function NextStepLink({ status }: { status: Status }): ReactNode {
  const { href, label = 'Open it' } = useNextStep(status);
  return (
    <Link className="button" href={href}>
      {label}
    </Link>
  );
}

/** It changes when a step does, so that a row with news drops out of the selection. */
const toSelectionId = (status: Status): string => listDismissals(status).map(toVersionId).join();

/** It needs a `DialogHost` above it. */
export function AttentionList({ statuses }: { statuses: Status[] }): ReactNode {
  const mayDismiss = useSession().actions.includes('dismiss');
  const [ticked, setTicked] = useState<string[]>([]);
  const dismissible = mayDismiss ? statuses.filter(toSelectionId) : [];
  const selected = dismissible.filter((status) => ticked.includes(toSelectionId(status)));
  const isSelectable = dismissible.length > 1;

  function renderTick(status: Status): ReactNode {
    const id = toSelectionId(status);
    const others = ticked.filter((each) => each !== id);
    return (
      <input
        type="checkbox"
        aria-label={`Select ${formatTitle(status)} (${status.key})`}
        checked={ticked.includes(id)}
        onChange={({ target }) => setTicked(target.checked ? [...others, id] : others)}
      />
    );
  }

  return (
    <section className={`card flush${isSelectable ? ' selectable' : ''}`} aria-label="The work" tabIndex={-1}>
      {isSelectable && (
        <div className="queue-head row spread">
          <Choice
            label="Select all on this page"
            checked={selected.length === dismissible.length}
            onChange={(on) => setTicked(on ? dismissible.map(toSelectionId) : [])}
          />
          {selected.length > 0 && (
            <ActionButton
              action="dismiss"
              targets={selected.flatMap(listDismissals)}
              label={`Dismiss ${counted(selected.length, 'delivery', 'deliveries')}`}
              brief
            />
          )}
        </div>
      )}
      <ul className="rows" aria-label="Deliveries">
        {statuses.map((status) => (
          <DeliveryRow
            key={status.workflowId}
            status={status}
            explained
            tick={isSelectable && dismissible.includes(status) && renderTick(status)}
            tools={
              <>
                <NextStepLink status={status} />
                {dismissible.includes(status) && (
                  <ActionButton action="dismiss" targets={listDismissals(status)} kind="quiet" brief />
                )}
              </>
            }
          />
        ))}
      </ul>
    </section>
  );
}
