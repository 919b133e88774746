import type { ReactNode } from 'react';
import { splitReason } from '../../../protocol/words/effects';
import { capitalised } from '../words/format';

interface Explained {
  reason?: string;
}

/** Without the raw cause. */
export const formatReason = ({ reason }: Explained): string | undefined =>
  reason && splitReason(reason).sentence;

export function Reason({ of: { reason } }: { of: Explained }): ReactNode {
  if (!reason) return null;
  const { sentence, detail } = splitReason(reason);
  return (
    <div>
      <p>{sentence}</p>
      {detail && <p className="hint words">{capitalised(detail)}</p>}
    </div>
  );
}
