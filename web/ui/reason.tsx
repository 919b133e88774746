import type { ReactNode } from 'react';
import { REASONS, type ReasonCode } from '../../protocol/reasons';
import { capitalised } from '../words/format';

interface Explained {
  reason?: string;
  reasonCode?: ReasonCode;
}

/** A status gives its reason as a sentence, with the raw cause in brackets after it. */
export const sentenceOf = ({ reason, reasonCode }: Explained): string | undefined =>
  reasonCode && reason?.startsWith(REASONS[reasonCode]) ? REASONS[reasonCode] : reason;

export function Reason({ of }: { of: Explained }): ReactNode {
  const sentence = sentenceOf(of);
  if (!sentence) return null;
  const cause = of.reason?.slice(sentence.length).replace(/^ \((.*)\)$/s, '$1');
  return (
    <div>
      <p>{sentence}</p>
      {cause && <p className="hint words">{capitalised(cause)}</p>}
    </div>
  );
}
