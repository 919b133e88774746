import { Hourglass } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { listRecipients } from '../../../protocol/recipients';
import type { Status } from '../../../protocol/status';
import { useNow } from '../api/clock';
import { useCapabilities } from '../api/queries';
import { addressId } from '../outbox/forms';
import { dismiss, returnsToDrafts } from '../outbox/outbox';
import { isNearExpiry } from '../outbox/phase';
import type { RequestEntry, SavedRequest } from '../outbox/records';
import { deliveryPath, formPath } from '../paths';
import { draftRepeat } from '../send/first-drafts';
import { NewRequestButton } from '../send/new-request-button';
import { problemText } from '../send/problems';
import { formatDestinations } from '../send/steps';
import { Button } from '../ui/buttons';
import { Card } from '../ui/card';
import { Ago, Copyable, Fact, Facts, Time, TimeFact } from '../ui/facts';
import { Notice } from '../ui/notice';
import { humanised } from '../words/format';

export const requestName = ({ document }: SavedRequest): string =>
  document.filename ?? (document.template ? humanised(document.template) : 'Uploaded file');

export function RequestData({ request }: { request: object }): ReactNode {
  return (
    <details>
      <summary>The request in full</summary>
      <pre>{JSON.stringify(request, null, 2)}</pre>
    </details>
  );
}

function Advice({ entry, status }: { entry: RequestEntry; status?: Status | null }): ReactNode {
  const { ending, expiresAt, tries } = entry;
  if (isNearExpiry(entry, useNow()))
    return (
      <Notice tone="warning" icon={Hourglass} title="The key is about to expire">
        It expires <Ago at={expiresAt} />. If the request has no receipt by then, nothing more is sent.
      </Notice>
    );
  if (!ending) return null;
  if (status && entry.isFix)
    return <Link href={deliveryPath(status.workflowId)}>See the correction on record</Link>;
  if (status)
    return (
      <Notice tone="warning" title="A delivery is on record under this key">
        <Link href={deliveryPath(status.workflowId)}>See that delivery</Link> before you make another request.
      </Notice>
    );
  if (ending.is === 'expired')
    return tries ? (
      <Notice tone="warning" title="It may have been delivered">
        No receipt came, and records are not kept for ever. Ask the destination before you make a new request.
      </Notice>
    ) : (
      <Notice tone="info">It never left this browser.</Notice>
    );
  const problems = ending.problems?.map((problem) => problemText(problem, entry.request)) ?? [ending.reason];
  return (
    <Notice tone="bad" title="What is wrong">
      <ul>
        {problems.map((text) => (
          <li key={text}>{text}</li>
        ))}
      </ul>
      {entry.stopsOriginal && tries > 0 && (
        <p>Anything that the original had not yet sent has been cancelled.</p>
      )}
    </Notice>
  );
}

/** The browser's record of a request, which is all the evidence there is until a receipt comes. */
export function SavedRequestView({
  entry,
  status,
}: {
  entry: RequestEntry;
  status?: Status | null;
}): ReactNode {
  const [, navigate] = useLocation();
  const capabilities = useCapabilities().data;
  const { key, request, savedAt, expiresAt, tries, lastTryAt, trouble, ending } = entry;
  return (
    <>
      <Advice entry={entry} status={status} />
      <Card title="What you confirmed">
        <Facts>
          <Fact name="Document">{requestName(request)}</Fact>
          <Fact name="Attachments">{request.attachments?.map(({ filename }) => filename).join(', ')}</Fact>
          <Fact name="To">{formatDestinations(request.deliveries)}</Fact>
          <Fact name="Addresses">
            {request.deliveries.flatMap(({ params = {} }) => listRecipients(params)).join(', ')}
          </Fact>
          <TimeFact name="Not before" at={request.notBefore} />
          <TimeFact name="Confirmed" at={savedAt} />
          <Fact name="Key">
            <Copyable name="key" text={key} />
          </Fact>
          <TimeFact name="Key expiry" at={expiresAt} />
          <Fact name="Tried">
            {lastTryAt && (
              <>
                {tries === 1 ? 'Once,' : `${tries} times, last`} on <Time at={lastTryAt} />
              </>
            )}
          </Fact>
          <Fact name="Last trouble">{!ending && trouble}</Fact>
        </Facts>
        <RequestData request={request} />
      </Card>
      {ending && (
        <div className="row">
          {entry.isFix && request.corrects ? (
            <Link className="button primary" href={`${deliveryPath(request.corrects)}/fix`}>
              Back to the address
            </Link>
          ) : ending.is === 'refused' ? (
            <Link className="button primary" href={formPath(addressId(entry.formId))}>
              Correct the form
            </Link>
          ) : (
            <NewRequestButton draft={draftRepeat(request, capabilities)}>
              Create a new request from this one
            </NewRequestButton>
          )}
          <Button onClick={() => dismiss([key]).then(() => navigate('/'))}>Remove from the outbox</Button>
          {returnsToDrafts(entry) && <span className="hint">Its form then stays among your drafts.</span>}
        </div>
      )}
    </>
  );
}
