// One sandbox delivery, seen from both sides.
import { FileCheck, Undo2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { z } from 'zod';
import { sandboxEffectSchema } from '../../../protocol/api';
import type { Status } from '../../../protocol/status';
import { POLL_MS, useEvidence, useJson, useStatus } from '../api/queries';
import { describeJournal, findJournals, Trail } from '../delivery/trail';
import { useOperation } from '../operation/use-operation';
import { deliveryPath, operationPath } from '../paths';
import { useAnnouncement } from '../shell/announcer';
import { Badge } from '../ui/badge';
import { Card, EmptyCard } from '../ui/card';
import { Time } from '../ui/facts';
import { Loaded } from '../ui/loaded';
import { counted } from '../words/format';
import { statusLook } from '../words/states';

function HeldCopies({ status: { workflowId } }: { status: Status }): ReactNode {
  const query = useJson(z.array(sandboxEffectSchema), `deliveries/${workflowId}/sandbox-effects`, {
    refetchInterval: POLL_MS.moving,
  });
  return (
    <Card title="What the destination really holds">
      <Loaded query={query}>
        {(effects) => (
          <>
            <p className="figure">
              {counted(effects.filter(({ kind }) => kind === 'document').length, 'copy', 'copies')}
            </p>
            {effects.map(({ kind, reference, at }) => (
              <p key={reference} className="row">
                {kind === 'document' ? <FileCheck /> : <Undo2 />}
                <code>{reference}</code>
                <span className="hint">
                  {kind} on <Time at={at} />
                </span>
              </p>
            ))}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Recorded({ first }: { first: Status }): ReactNode {
  const status = useStatus(first.workflowId).data ?? first;
  const evidence = useEvidence(status).data;
  const look = statusLook(status);
  useAnnouncement(look.label, true);
  return (
    <>
      <HeldCopies status={status} />
      <Card title="What Z29C knows" aside={<Badge look={look} />}>
        <Trail
          moments={status.steps.flatMap(({ id }) => findJournals(evidence, id)).flatMap(describeJournal)}
        />
        <Link href={deliveryPath(status.workflowId)}>
          {status.state === 'needs-review' ? 'Review the delivery' : 'See the delivery'}
        </Link>
      </Card>
    </>
  );
}

export function Experiment({ operationKey }: { operationKey: string }): ReactNode {
  const { entry, status, wording } = useOperation(operationKey);
  useAnnouncement(wording.heading);
  if (status && !entry) return <Recorded first={status} />;
  return (
    <EmptyCard icon={wording.icon} title={wording.heading}>
      <Link href={operationPath(operationKey)}>See the request</Link>
    </EmptyCard>
  );
}
