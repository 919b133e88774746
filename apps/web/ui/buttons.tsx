import { Download, type LucideIcon } from 'lucide-react';
import { type ComponentProps, type ReactNode, useId } from 'react';

interface ButtonProps extends ComponentProps<'button'> {
  /** Its classes besides `button`, such as `primary large`. */
  kind?: string;
}

/** It submits no form, unless its `type` says so. */
export const Button = ({ kind, ...button }: ButtonProps): ReactNode => (
  <button type="button" className={kind ? `button ${kind}` : 'button'} {...button} />
);

interface IconProps extends ComponentProps<'button'> {
  icon: LucideIcon;
  label: string;
}

export const IconButton = ({ icon: Icon, label, ...button }: IconProps): ReactNode => (
  <button type="button" className="icon-button" aria-label={label} {...button}>
    <Icon />
  </button>
);

/** `note` says what it does, or why it cannot be pressed. */
export function NotedButton({ note, ...button }: ButtonProps & { note?: string }): ReactNode {
  const id = useId();
  return (
    <>
      <Button {...button} aria-describedby={note ? id : undefined} />
      {note && (
        <p id={id} className="hint">
          {note}
        </p>
      )}
    </>
  );
}

/** `path` is below `/v1/`. */
export const DownloadLink = ({ path, children }: { path: string; children: ReactNode }): ReactNode => (
  <a className="button quiet" href={`/v1/${path}`} download>
    <Download /> {children}
  </a>
);
