import { Copy, Stamp } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { listChain, listFallbacks } from '../../../protocol/fallbacks';
import { holdOn, isOpen, waitsForPerson, workingState } from '../../../protocol/states';
import type { Status } from '../../../protocol/status';
import { changesText } from '../../../protocol/words/approvals';
import { deliverySummary, isAllStopping } from '../../../protocol/words/summary';
import { ActionButton } from '../actions/action-button';
import { DialogHost } from '../actions/dialog-host';
import { problemIn } from '../api/http';
import { type Evidence, useCapabilities, useEvidence, useStatus } from '../api/queries';
import { AttentionNotice } from '../list/attention-notice';
import { useReviewNews } from '../review/use-review-news';
import { draftCopy, draftCorrection } from '../send/first-drafts';
import { NewRequestButton } from '../send/new-request-button';
import { useAnnouncement } from '../shell/announcer';
import { Badge } from '../ui/badge';
import { DocumentLine } from '../ui/document-line';
import { Loading, OutOfDate, useLastError } from '../ui/loaded';
import { Notice } from '../ui/notice';
import { Page } from '../ui/page';
import { Reason } from '../ui/reason';
import { formatTitle, statusLook } from '../words/states';
import { CopiesCard, CorrectionsNotice, useCorrections } from './corrections';
import { Decisions, RejectedActions } from './decisions';
import { Milestones } from './milestones';
import { AttachmentsCard, DetailsCard, DocumentCard } from './side-cards';
import { StepCard } from './step-card';

/** Trouble that lies with the run or the preparation, and not with one step. */
function StoppedNotice({ status }: { status: Status }): ReactNode {
  const { state, reason, reasonCode } = status;
  if (!reason && state !== 'interrupted') return null;
  return (
    <Notice tone="bad" title={state === 'interrupted' ? 'The run was interrupted' : 'It has stopped'}>
      <div className="stack">
        {reason ? (
          <Reason of={status} />
        ) : (
          <p>Resuming goes on from the record of what was sent, so nothing is sent twice.</p>
        )}
        {isOpen(state) && reasonCode !== 'integrity' && (
          <ActionButton action="resume" targets={[{ status }]} brief />
        )}
      </div>
    </Notice>
  );
}

function ApprovalNotice({ status }: { status: Status }): ReactNode {
  if (holdOn(status) !== 'approval') return null;
  const waiting = status.steps
    .filter(({ hold }) => hold === 'approval')
    .map((step) => {
      const fallbacks = listFallbacks(step, status.steps).filter(({ state }) => state === 'standby');
      return [step, ...fallbacks].map(({ id }) => id).join(' or else ');
    });
  const changes = new Set(
    status.steps.flatMap((step) => (step.outdatedApproval ? changesText(step.outdatedApproval) : [])),
  );
  return (
    <Notice tone="warning" icon={Stamp} title="It waits for approval">
      <div className="stack">
        {changes.size > 0 && <p className="strong">{[...changes].join(' ')}</p>}
        <p>
          Look at the document and at its message. Once it is approved, it can go to{' '}
          <bdi>{waiting.join(', ')}</bdi>. To refuse it, cancel it.
        </p>
        <ActionButton action="approve" targets={[{ status }]} brief />
      </div>
    </Notice>
  );
}

/** A second copy is wanted by mail. An archive or a partner that has the file would refuse it, or book it twice. */
function CopyButton({ evidence }: { evidence: Evidence }): ReactNode {
  const mails = useCapabilities().data?.destinations.flatMap(({ name, mail }) => (mail ? name : []));
  const draft = draftCopy(evidence, ({ destination }) => Boolean(mails?.includes(destination)));
  return (
    <NewRequestButton draft={draft} icon={Copy}>
      Send a copy
    </NewRequestButton>
  );
}

function Delivery({ status, error }: { status: Status; error: Error | null }): ReactNode {
  const evidence = useEvidence(status).data;
  const { state, steps, workflowId } = status;
  const corrections = useCorrections(workflowId, status);
  const look = statusLook(status);
  const { text } = deliverySummary(status);
  useAnnouncement(`${look.label}. ${text}`);
  useReviewNews(steps.map((step) => ({ status, step })));
  const lead = isOpen(state) && !waitsForPerson(status) ? `${text} You can close this page.` : text;
  // What needs a person comes first, in an order that does not change under the reader's eyes.
  const [urgent] = useState(() =>
    steps.filter((step) => workingState(step) === 'outcome-unknown').map(({ id }) => id),
  );
  const ordered = steps
    .flatMap((step) => (step.fallbackFor ? [] : listChain(step, steps)))
    .toSorted((a, b) => Number(urgent.includes(b.id)) - Number(urgent.includes(a.id)));

  const tools = (
    <>
      {isOpen(state) && !isAllStopping(status) && (
        <ActionButton action="cancel" targets={[{ status }]} brief />
      )}
      {evidence?.artifact && <CopyButton evidence={evidence} />}
      {evidence && (
        <NewRequestButton draft={draftCorrection(evidence)}>Create corrected request</NewRequestButton>
      )}
    </>
  );
  return (
    <Page
      title={formatTitle(status)}
      subtitle={<DocumentLine document={status.document} />}
      badge={<Badge look={look} />}
      lead={lead}
      tools={tools}
    >
      <OutOfDate error={error} />
      <CorrectionsNotice of="This delivery" corrections={corrections} />
      {steps.length > 0 && <Milestones status={status} evidence={evidence} />}
      <StoppedNotice status={status} />
      <ApprovalNotice status={status} />
      <AttentionNotice status={status} evidence={evidence} />
      {steps.length > 0 && (
        <div className="split">
          <div className="stack">
            {evidence && <Decisions evidence={evidence} />}
            {ordered.map((step) => (
              <StepCard key={step.id} status={status} step={step} evidence={evidence} />
            ))}
            {evidence && <RejectedActions evidence={evidence} />}
          </div>
          <div className="stack">
            <DocumentCard status={status} evidence={evidence} />
            {evidence && <AttachmentsCard evidence={evidence} />}
            <CopiesCard copies={status.copies} />
            <DetailsCard status={status} evidence={evidence} />
          </div>
        </div>
      )}
    </Page>
  );
}

export function DeliveryPage({ id }: { id: string }): ReactNode {
  const query = useStatus(id);
  const error = useLastError(query);
  if (problemIn(error, 'not-found'))
    return (
      <Page
        narrow
        title="There is no such delivery"
        lead="It was never recorded under your subject, or it has been erased."
      >
        <Link href="/">See your deliveries</Link>
      </Page>
    );
  if (!query.data) return <Loading error={error} />;
  return (
    <DialogHost statuses={[query.data]}>
      <Delivery status={query.data} error={error} />
    </DialogHost>
  );
}
