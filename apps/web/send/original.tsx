// What a form says of the delivery that it corrects or copies.
import type { ReactNode } from 'react';
import { isOpen } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import { useStatus } from '../api/queries';
import { CorrectionList, OriginalLink, useCorrections } from '../delivery/corrections';
import { listUnfinished } from '../outbox/original';
import { Choice } from '../ui/field';
import { Notice } from '../ui/notice';
import { formatTitle } from '../words/states';

export function WithdrawnNotice({ status }: { status: Status }): ReactNode {
  const steps = status.steps.filter(({ withdrawal }) => withdrawal && withdrawal.state !== 'cancelled');
  if (!steps.length) return null;
  const isDone = steps.some(({ withdrawal }) => withdrawal?.state === 'delivered');
  const name = formatTitle(status);
  return (
    <Notice tone="warning" title={isDone ? `${name} was withdrawn` : `Someone has asked to withdraw ${name}`}>
      This sends that same document again.
    </Notice>
  );
}

/** For a file that is taken from an earlier delivery, which may have turned out wrong since. */
export function SourceNotices({ workflowId }: { workflowId: string }): ReactNode {
  const status = useStatus(workflowId).data;
  const all = useCorrections(workflowId, status);
  if (!status) return null;
  // One that only fixed an address sent this very document.
  const recorded = all.recorded.filter((id) => !status.copies?.includes(id));
  const waiting = all.waiting.filter(({ request }) => request.document.from !== workflowId);
  return (
    <>
      {recorded.length + waiting.length > 0 ? (
        <Notice tone="warning" title={`${formatTitle(status)} has been corrected`}>
          This sends it as it was before. To send the corrected one, copy that:
          <CorrectionList recorded={recorded} waiting={waiting} />
        </Notice>
      ) : (
        status.state === 'cancelled' && (
          <Notice tone="warning" title={`${formatTitle(status)} was cancelled`}>
            This sends that same document after all.
          </Notice>
        )
      )}
      <WithdrawnNotice status={status} />
    </>
  );
}

interface OriginalProps {
  workflowId: string;
  isKept: boolean;
  onKeep(isKept: boolean): void;
}

/** What Submit does to the delivery that the form corrects. */
export function OriginalNotice({ workflowId, isKept, onKeep }: OriginalProps): ReactNode {
  const status = useStatus(workflowId).data;
  const unfinished = status && isOpen(status.state) ? listUnfinished(status) : [];
  const isUnsent = unfinished.length > 0 && status?.steps.every(({ attempts }) => !attempts) && !isKept;
  return (
    <Notice tone="info">
      <p>
        This corrects <OriginalLink workflowId={workflowId} />
        {isUnsent
          ? ', which has not gone yet. Submit cancels it, so that only this one goes.'
          : status?.state === 'cancelled'
            ? ', which was cancelled.'
            : '. Whatever has arrived of it stays there.'}
      </p>
      {!isUnsent && unfinished.length > 0 && (
        <Choice
          label={`Stop the original from going to ${unfinished.join(', ')}`}
          checked={!isKept}
          onChange={(on) => onKeep(!on)}
        />
      )}
    </Notice>
  );
}
