import { type ReactNode, useEffect } from 'react';
import { useLocation } from 'wouter';
import { deliveryPath } from '../paths';
import { useAnnouncement } from '../shell/announcer';
import { Emblem } from '../ui/badge';
import { Copyable, Fact, Facts } from '../ui/facts';
import { Page } from '../ui/page';
import { RECORDED } from '../words/phases';
import { SavedRequestView } from './saved-request';
import { useOperation } from './use-operation';

/** The router's own decoding leaves some characters out, and a key may hold any. */
function keyInPath(): string {
  const encoded = location.pathname.slice('/operations/'.length);
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}

/** Where a request is followed until its receipt. The delivery's page then takes its place in the history. */
export function OperationPage(): ReactNode {
  const [, navigate] = useLocation();
  const key = keyInPath();
  const { entry, status, wording } = useOperation(key);
  useAnnouncement(wording.heading, wording === RECORDED);

  const workflowId = entry ? undefined : status?.workflowId;
  useEffect(() => {
    if (workflowId) navigate(deliveryPath(workflowId), { replace: true });
  }, [workflowId, navigate]);

  return (
    <Page narrow takesFocus symbol={<Emblem look={wording} />} title={wording.heading} lead={wording.lead}>
      {entry ? (
        <SavedRequestView entry={entry} status={status} />
      ) : (
        <div className="card">
          <Facts>
            <Fact name="Key">
              <Copyable name="key" text={key} />
            </Fact>
          </Facts>
        </div>
      )}
    </Page>
  );
}
