import { Check, Copy } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { valueText } from '../../../protocol/words/effects';
import { useNow } from '../api/clock';
import { announce } from '../shell/announcer';
import { exactTime, humanised, relativeTime } from '../words/format';
import { IconButton } from './buttons';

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

/** A fact for each value that is set, named after its field. */
export const ValueFacts = ({ values }: { values: Record<string, unknown> }): ReactNode =>
  Object.entries(values).map(([name, value]) => (
    <Fact key={name} name={humanised(name)}>
      {value !== undefined && valueText(value)}
    </Fact>
  ));

export const TimeFact = ({ name, at }: { name: string; at?: string }): ReactNode => (
  <Fact name={name}>{at && <Time at={at} />}</Fact>
);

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
        <IconButton
          icon={copied ? Check : Copy}
          label={`Copy the ${name}`}
          onClick={copy}
          onBlur={() => setCopied(false)}
        />
      )}
    </span>
  );
}
