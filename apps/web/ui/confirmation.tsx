import type { ReactNode } from 'react';
import { Dialog } from './dialog';

interface ConfirmationProps {
  title: string;
  /** The two buttons, each named for what it does. */
  keep: string;
  confirm: string;
  onConfirm(): void;
  onClose(): void;
  children: ReactNode;
}

/** Asks before something that was typed is lost. Focus starts on the button that keeps it. */
export function Confirmation({
  title,
  keep,
  confirm,
  onConfirm,
  onClose,
  children,
}: ConfirmationProps): ReactNode {
  return (
    <Dialog title={title} onClose={onClose}>
      <div className="stack">
        <p className="muted">{children}</p>
        <div className="row end">
          <button type="button" className="button" onClick={onClose}>
            {keep}
          </button>
          <button type="button" className="button danger" onClick={onConfirm}>
            {confirm}
          </button>
        </div>
      </div>
    </Dialog>
  );
}
