import { SearchX } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { useLocation } from 'wouter';
import { problemIn, troubleOf } from '../api/http';
import { type Phase, usePhases } from '../outbox/phase';
import { deliveryPath } from '../paths';
import { useAnnouncement } from '../shell/announcer';
import { Emblem } from '../ui/badge';
import { Copyable, Fact, Facts } from '../ui/facts';
import { Page } from '../ui/page';
import { PHASES, RECORDED, type Wording } from '../words/phases';
import { SavedRequestView } from './saved-request';
import { type Operation, useOperation } from './use-operation';

const NO_RECORD: Wording = {
  label: 'No record',
  tone: 'neutral',
  icon: SearchX,
  heading: 'Nothing is on record under this key',
  lead: 'It may still be in the outbox of the browser that made it, or its record may have been erased. This page keeps looking.',
};

export function wordingOf({ entry, hasReceipt, status, error }: Operation, phase?: Phase): Wording {
  if (entry && phase) return PHASES[phase];
  if (status === null || problemIn(error, 'invalid')) return NO_RECORD;
  if (status || hasReceipt) return RECORDED;
  return {
    ...PHASES.checking,
    lead: error ? `${troubleOf(error)} This page keeps trying.` : 'Looking its key up.',
  };
}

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
  const operation = useOperation(key);
  const { entry, status } = operation;
  const phaseOf = usePhases();
  const wording = wordingOf(operation, entry && phaseOf(entry));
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
