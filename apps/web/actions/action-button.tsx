import type { ReactNode } from 'react';
import type { ActionName } from '../../../protocol/action-table';
import { useCapabilities } from '../api/queries';
import { useSession } from '../api/session';
import { useEntries, waitingAction } from '../outbox/outbox';
import { NotedButton } from '../ui/buttons';
import { Alert } from '../ui/notice';
import { useAsk } from './dialog-host';
import { listQuestions } from './questions';
import { buildOrder, describeAction, obstacleTo, type Target } from './targets';
import { useSaveActions, waitsInOutbox } from './use-save-actions';

interface ButtonProps {
  action: ActionName;
  /** All sends, or all withdrawals. It is applied to those that allow it. */
  targets: Target[];
  /** Leaves out the line that says what the action does. The reason why it cannot be taken always shows. */
  brief?: boolean;
  /** In place of the action's own. */
  label?: string;
  kind?: string;
}

/** The only way to take an action: it saves it in the outbox under a new key, and the sender does the rest. */
export function ActionButton({ action, targets, brief, kind, ...own }: ButtonProps): ReactNode {
  const session = useSession();
  const keyWindowMs = useCapabilities().data?.keyWindowMs;
  const entries = useEntries();
  const ask = useAsk();
  const { save, trouble } = useSaveActions();
  const { label, summary, warning } = describeAction(action, targets);

  const obstacles = targets.map((target) => {
    const waiting = waitingAction(entries, buildOrder(action, target));
    if (waiting) return waitsInOutbox(waiting);
    return obstacleTo(action, target, session) ?? (keyWindowMs ? undefined : 'Waiting for the gateway.');
  });
  const allowed = targets.filter((_, index) => !obstacles[index]);
  const isPartial = allowed.length < targets.length;
  const share = isPartial ? `Only ${allowed.length} of the ${targets.length} allow it.` : undefined;
  const note = allowed.length ? (share ?? (brief ? undefined : summary)) : [...new Set(obstacles)].join(' ');

  function press(clicks: number): void {
    // The first of a double click may have been answered by the time of the second.
    if (!allowed.length || clicks > 1) return;
    if (listQuestions(action, 'send').length) ask(action, allowed);
    else void save(allowed.map((target) => buildOrder(action, target)));
  }

  return (
    <div className="action">
      <NotedButton
        kind={warning ? 'risky' : kind}
        note={note}
        aria-disabled={!allowed.length}
        onClick={({ detail }) => press(detail)}
      >
        {own.label ?? label}
      </NotedButton>
      {trouble && <Alert>{trouble}</Alert>}
    </div>
  );
}
