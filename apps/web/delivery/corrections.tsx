// The links between a delivery and its corrections or copies, for its page and for the form of a further one.

import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Status } from '../../../protocol/status';
import { statusQuery, useStatus } from '../api/queries';
import { requestName } from '../operation/saved-request';
import { useEntries } from '../outbox/outbox';
import { isPending, type RequestEntry } from '../outbox/records';
import { deliveryPath, operationPath } from '../paths';
import { useAnnouncement } from '../shell/announcer';
import { Badge } from '../ui/badge';
import { Card } from '../ui/card';
import { DocumentLine } from '../ui/document-line';
import { Time } from '../ui/facts';
import { Notice } from '../ui/notice';
import { formatTitle, statusLook } from '../words/states';

/** Each is polled. */
const MAX_SHOWN = 5;

export interface Corrections {
  /** Workflow IDs. */
  recorded: string[];
  /** Those that are still in this browser's outbox. */
  waiting: RequestEntry[];
}

export const countCorrections = ({ recorded, waiting }: Corrections): number =>
  recorded.length + waiting.length;

/** `ownKey`: that of the form which asks, whose request is no reason to warn it. */
export function useCorrections(workflowId?: string, original?: Status, ownKey?: string): Corrections {
  const waiting = useEntries()
    .filter(isPending)
    .filter((entry) => entry.kind === 'request')
    .filter(({ key, request }) => workflowId && request.corrects === workflowId && key !== ownKey);
  return { recorded: original?.correctedBy ?? [], waiting };
}

export function OriginalLink({ workflowId }: { workflowId: string }): ReactNode {
  const status = useQuery(statusQuery(workflowId)).data;
  return (
    <Link href={deliveryPath(workflowId)}>
      <bdi>{status?.document ? formatTitle(status) : 'An earlier delivery'}</bdi>
    </Link>
  );
}

function Recorded({ workflowId }: { workflowId: string }): ReactNode {
  const status = useStatus(workflowId).data;
  return (
    <li>
      <div className="row">
        <Link href={deliveryPath(workflowId)}>
          <bdi>{status ? formatTitle(status) : 'A later delivery'}</bdi>
        </Link>
        {status && <Badge look={statusLook(status)} />}
        {status && (
          <span className="hint">
            Recorded <Time at={status.recordedAt} />
          </span>
        )}
      </div>
      <DocumentLine document={status?.document} />
    </li>
  );
}

export function CorrectionList({ recorded, waiting }: Corrections): ReactNode {
  return (
    <ul className="changes" aria-label="Corrections">
      {recorded.length > MAX_SHOWN && <li>The latest {MAX_SHOWN} are:</li>}
      {recorded.slice(-MAX_SHOWN).map((workflowId) => (
        <Recorded key={workflowId} workflowId={workflowId} />
      ))}
      {waiting.map(({ key, request }) => (
        <li key={key} className="row">
          <Link href={operationPath(key)}>
            <bdi>{requestName(request)}</bdi>
          </Link>
          <span className="hint">In this browser’s outbox</span>
        </li>
      ))}
    </ul>
  );
}

export function CopiesCard({ copies = [] }: { copies?: string[] }): ReactNode {
  if (!copies.length) return null;
  return (
    <Card title="Copies">
      <ul className="changes">
        {copies.length > MAX_SHOWN && (
          <li>
            The latest {MAX_SHOWN} of {copies.length} are:
          </li>
        )}
        {copies.slice(-MAX_SHOWN).map((workflowId) => (
          <Recorded key={workflowId} workflowId={workflowId} />
        ))}
      </ul>
    </Card>
  );
}

export const SECOND_CORRECTION =
  'Another correction is a further delivery. It neither stops nor withdraws an earlier one.';

/** `of` names the original, as the subject of a sentence. */
export function CorrectionsNotice({ of, corrections }: { of: string; corrections: Corrections }): ReactNode {
  const count = countCorrections(corrections);
  const title = count
    ? `${of} already has ${count > 1 ? `${count} corrections` : 'a correction'}`
    : undefined;
  useAnnouncement(title);
  if (!title) return null;
  return (
    <Notice tone="warning" title={title}>
      <CorrectionList {...corrections} />
      {SECOND_CORRECTION}
    </Notice>
  );
}
