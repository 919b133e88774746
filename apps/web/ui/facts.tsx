import { Check, Copy } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useNow } from '../api/clock';
import { announce } from '../shell/announcer';
import { exactTime, relativeTime } from '../words/format';

export const Facts = ({ children }: { children: ReactNode }): ReactNode => (
  <dl className="facts">{children}</dl>
);

/** Left out when there is nothing to say. */
export function Fact({ name, children }: { name: string; children: ReactNode }): ReactNode {
  if (children === undefined || children === false || children === '') return null;
  return (
    <div>
      <dt>{name}</dt>
      <dd>{typeof children === 'string' ? <bdi>{children}</bdi> : children}</dd>
    </div>
  );
}

export const Time = ({ at }: { at: string }): ReactNode => (
  <time dateTime={at} title={at}>
    {exactTime(at)}
  </time>
);

export function Ago({ at }: { at: string }): ReactNode {
  return (
    <time dateTime={at} title={exactTime(at)}>
      {relativeTime(at, useNow())}
    </time>
  );
}

/** An identifier that people carry to another system. */
export function Copyable({ name, text }: { name: string; text: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      announce(`Copied the ${name}.`);
    } catch {
      announce('The browser did not allow copying.');
    }
  }
  return (
    <span className="copyable">
      <code>{text}</code>
      {isSecureContext && (
        <button
          type="button"
          className="icon-button"
          aria-label={`Copy the ${name}`}
          onClick={copy}
          onBlur={() => setCopied(false)}
        >
          {copied ? <Check /> : <Copy />}
        </button>
      )}
    </span>
  );
}
