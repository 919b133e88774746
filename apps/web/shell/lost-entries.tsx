import { Inbox } from 'lucide-react';
import type { ReactNode } from 'react';
import { useCell } from '../cell';
import { discardLost, outbox } from '../outbox/outbox';
import { Button } from '../ui/buttons';
import { Notice } from '../ui/notice';
import { counted } from '../words/format';

/** Pending entries that were sealed under the secret of another store. */
export function LostEntries(): ReactNode {
  const { lost } = useCell(outbox);
  if (!lost.length) return null;
  return (
    <div className="page">
      <Notice
        tone="warning"
        icon={Inbox}
        title={`${counted(lost.length, 'item')} in your outbox cannot be opened`}
      >
        <p>
          The gateway has another store than when you saved them, so they are not sent. See under Deliveries
          what was recorded, or ask your operator to put the store back.
        </p>
        <Button onClick={() => discardLost()}>Discard them</Button>
      </Notice>
    </div>
  );
}
