import { type ReactNode, useId, useState } from 'react';
import type { ActionName } from '../../protocol/names';
import { useCapabilities } from '../api/queries';
import { useSession } from '../api/session';
import { isSameAction, saveActions, useEntries } from '../outbox/outbox';
import { isPending } from '../outbox/records';
import { NotSaved } from '../ui/notice';
import { ActionDialog } from './action-dialog';
import { GUIDES } from './questions';
import { labelOf, obstacleTo, orderOf, type Target } from './targets';

interface ButtonProps {
  action: ActionName;
  /** It is applied to those that allow it. */
  targets: Target[];
  /** Leaves out the line that says what the action does. The reason why it cannot be taken always shows. */
  brief?: boolean;
  onSaved?(): void;
}

/** The only way to take an action: it saves it in the outbox under a new key, and the sender does the rest. */
export function ActionButton({ action, targets, brief, onSaved }: ButtonProps): ReactNode {
  const noteId = useId();
  const session = useSession();
  const keyWindowMs = useCapabilities().data?.keyWindowMs;
  const pending = useEntries().filter(isPending);
  const [stage, setStage] = useState<'idle' | 'asking' | 'not-saved'>('idle');
  const { summary, questions, warning } = GUIDES[action];

  const obstacles = targets.map((target) => {
    const order = orderOf(action, target);
    if (pending.some((entry) => isSameAction(entry, order)))
      return 'It is in your outbox, waiting for an answer.';
    return obstacleTo(action, target, session) ?? (keyWindowMs ? undefined : 'Waiting for the gateway.');
  });
  const allowed = targets.filter((_, index) => !obstacles[index]);
  const isPartial = allowed.length < targets.length;
  const share = isPartial ? `Only ${allowed.length} of the ${targets.length} allow it.` : undefined;
  const note = allowed.length ? (share ?? (brief ? undefined : summary)) : [...new Set(obstacles)].join(' ');

  function save(chosen: Target[], answers?: Record<string, string>): void {
    setStage('idle');
    const orders = chosen.map((target) => orderOf(action, target, answers));
    saveActions(session.id, orders, keyWindowMs ?? 0).then(onSaved, () => setStage('not-saved'));
  }

  function press(clicks: number): void {
    // The first of a double click may have been answered by the time of the second.
    if (!allowed.length || clicks > 1) return;
    if (questions) setStage('asking');
    else save(allowed);
  }

  return (
    <div className="action">
      <button
        type="button"
        className={warning ? 'button risky' : 'button'}
        aria-disabled={!allowed.length}
        aria-describedby={note ? noteId : undefined}
        onClick={({ detail }) => press(detail)}
      >
        {labelOf(action, targets.length === 1 ? targets[0] : undefined)}
      </button>
      {note && (
        <p id={noteId} className="hint">
          {note}
        </p>
      )}
      {stage === 'not-saved' && <NotSaved />}
      {stage === 'asking' && (
        <ActionDialog action={action} targets={allowed} onConfirm={save} onClose={() => setStage('idle')} />
      )}
    </div>
  );
}
