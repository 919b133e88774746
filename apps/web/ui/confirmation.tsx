import type { ReactNode } from 'react';
import { Button } from './buttons';
import { Dialog } from './dialog';

interface ConfirmationProps {
  title: string;
  /** The two buttons, each named for what it does. */
  keep: string;
  confirm: string;
  /** Under the text. */
  details?: ReactNode;
  onConfirm(): void;
  onClose(): void;
  children: ReactNode;
}

/** Asks before what cannot be undone. The button that changes nothing comes first. */
export function Confirmation({
  title,
  keep,
  confirm,
  details,
  onConfirm,
  onClose,
  children,
}: ConfirmationProps): ReactNode {
  return (
    <Dialog title={title} onClose={onClose}>
      <div className="stack">
        <p className="muted">{children}</p>
        {details}
        <div className="row end">
          <Button onClick={onClose}>{keep}</Button>
          <Button kind="danger" onClick={onConfirm}>
            {confirm}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
