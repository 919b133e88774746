import { type ReactNode, type SubmitEvent, useId, useLayoutEffect, useRef } from 'react';
import { Button } from './buttons';

interface DialogProps {
  title: string;
  onClose(): void;
  children: ReactNode;
}

/** The browser's own modal dialog, which traps focus and closes on Escape. */
export function Dialog({ title, onClose, children }: DialogProps): ReactNode {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it before it is removed gives focus back to its button.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onCancel={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

interface FormProps extends DialogProps {
  /** The words of the two buttons. */
  back?: string;
  submit: ReactNode;
  danger?: boolean;
  /** It only marks the button: `onSubmit` is still called, and may say what is missing. */
  isDisabled: boolean;
  onSubmit(form: HTMLFormElement): void;
}

export function FormDialog(props: FormProps): ReactNode {
  const { title, back = 'Go back', submit, danger, isDisabled, onSubmit, onClose, children } = props;
  function handle(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    onSubmit(event.currentTarget);
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <form className="stack" onSubmit={handle}>
        {children}
        <div className="row end">
          <Button onClick={onClose}>{back}</Button>
          <Button type="submit" kind={danger ? 'danger' : 'primary'} aria-disabled={isDisabled}>
            {submit}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
