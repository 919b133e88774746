// Findings that are probably slips and may be meant. Nothing is sent until a person has allowed each kind.
import { type ReactNode, useState } from 'react';
import type { StopKind } from '../../../protocol/stops';
import { STOP_WORDS } from '../../../protocol/words/stops';
import { humanised } from '../words/format';
import { Choice } from './field';
import { Notice } from './notice';

interface Found {
  kind: StopKind;
}

export interface Allowance {
  isAllowed(found: Found): boolean;
  allow(found: Found, on: boolean): void;
}

/** A tick covers the findings that were shown beside it. Once there are others, the person is asked again. */
export function useAllowance(): Allowance {
  const [seen, setSeen] = useState<Partial<Record<StopKind, string>>>({});
  return {
    isAllowed: (found) => seen[found.kind] === JSON.stringify(found),
    allow: (found, on) => setSeen({ ...seen, [found.kind]: on ? JSON.stringify(found) : undefined }),
  };
}

export function StopNotice({
  found,
  allowance,
  children,
}: {
  found: Found;
  allowance: Allowance;
  children: ReactNode;
}): ReactNode {
  const { label = humanised(found.kind), allow = 'Send it all the same' } = STOP_WORDS[found.kind] ?? {};
  return (
    <Notice tone="warning" title={label}>
      <div className="stop">{children}</div>
      <Choice
        label={allow}
        checked={allowance.isAllowed(found)}
        onChange={(on) => allowance.allow(found, on)}
      />
    </Notice>
  );
}
