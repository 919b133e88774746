import { useQuery } from '@tanstack/react-query';
import { FilePen, type LucideIcon } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';
import { statusQuery, useCapabilities } from '../api/queries';
import { useSession } from '../api/session';
import { saveDraft } from '../outbox/forms';
import { type Draft, randomId } from '../outbox/records';
import { formPath } from '../paths';
import { Button } from '../ui/buttons';
import { NotSaved } from '../ui/notice';
import { withHolds } from './first-drafts';

interface ButtonProps {
  draft: Draft;
  icon?: LucideIcon;
  children: string;
}

/** Opens a new form, filled in. It sends nothing. */
export function NewRequestButton({ draft, icon: Icon = FilePen, children }: ButtonProps): ReactNode {
  const { id: caller, roles } = useSession();
  const [, navigate] = useLocation();
  const [failed, setFailed] = useState(false);
  const capabilities = useCapabilities().data;
  const source = draft.corrects ?? draft.document.from;
  const original = useQuery({ ...statusQuery(source ?? ''), enabled: source !== undefined }).data;
  if (!roles.includes('sender')) return null;

  function start(): void {
    const id = randomId();
    saveDraft({ id, caller }, original ? withHolds(draft, original, capabilities) : draft).then(
      () => navigate(formPath(id)),
      () => setFailed(true),
    );
  }
  return (
    <>
      <Button onClick={start}>
        <Icon /> {children}
      </Button>
      {failed && <NotSaved />}
    </>
  );
}
