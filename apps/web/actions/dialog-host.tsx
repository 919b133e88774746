import { createContext, type ReactNode, use, useRef, useState } from 'react';
import type { ActionName } from '../../../protocol/action-table';
import type { Status } from '../../../protocol/status';
import { isSameAction, useEntries } from '../outbox/outbox';
import { ActionDialog } from './action-dialog';
import { type Answers, answersIn } from './questions';
import { buildOrder, type Target, toTargetId } from './targets';

type Ask = (action: ActionName, targets: Target[]) => void;

const AskContext = createContext<Ask>(() => {
  throw new Error('An action button needs a DialogHost above it');
});
export const useAsk = (): Ask => use(AskContext);

/**
 * Holds a page's dialog, which must outlive its button: that goes when someone else decides first.
 * `statuses` are those that the page shows now.
 */
export function DialogHost({ statuses, children }: { statuses: Status[]; children: ReactNode }): ReactNode {
  const entries = useEntries().filter((entry) => entry.kind === 'action');
  const [open, setOpen] = useState<{ action: ActionName; targets: Target[]; typed: Answers }>();
  /** What was typed and not sent, by action and step. */
  const drafts = useRef(new Map<string, Answers>()).current;

  function typedFor(action: ActionName, target: Target): Answers | undefined {
    const refused = entries.findLast(
      (entry) => entry.ending?.is === 'refused' && isSameAction(entry, buildOrder(action, target)),
    );
    return (
      drafts.get(`${action} ${toTargetId(target)}`) ??
      (refused && Object.fromEntries(answersIn(refused.action).map(({ field, text }) => [field, text])))
    );
  }

  const ask: Ask = (action, targets) =>
    setOpen({
      action,
      targets,
      typed: targets.map((target) => typedFor(action, target)).find(Boolean) ?? {},
    });

  function close(answers: Answers, unsent: Target[]): void {
    for (const target of open?.targets ?? []) {
      const id = `${open?.action} ${toTargetId(target)}`;
      if (unsent.includes(target) && Object.keys(answers).length) drafts.set(id, answers);
      else drafts.delete(id);
    }
    setOpen(undefined);
  }

  return (
    <AskContext value={ask}>
      {children}
      {open && <ActionDialog {...open} statuses={statuses} onClose={close} />}
    </AskContext>
  );
}
