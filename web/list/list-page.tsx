import { FileText } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { WORKFLOW_STATES } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import { useNow } from '../api/clock';
import { useDeliveries } from '../api/queries';
import { documentName } from '../operation/saved-request';
import { useEntries } from '../outbox/outbox';
import { isNearExpiry, usePhases } from '../outbox/phase';
import type { RequestEntry } from '../outbox/records';
import { deliveryPath, operationPath } from '../paths';
import { Badge } from '../ui/badge';
import { Empty } from '../ui/card';
import { Ago } from '../ui/facts';
import { Loaded } from '../ui/loaded';
import { Page } from '../ui/page';
import { PHASES } from '../words/phases';
import { type Look, statusLook, stepLook, titleOf, WORKFLOW_LOOKS } from '../words/states';
import { Filters, Pager, TextEntry, useFilter } from './filters';

const STATES: [string, string][] = [
  ['', 'Any'],
  ...WORKFLOW_STATES.map((state): [string, string] => [state, WORKFLOW_LOOKS[state].label]),
];

interface RowProps {
  href: string;
  title: string;
  operationKey: string;
  look: Look;
  at: string;
  children: ReactNode;
}

function OperationRow({ href, title, operationKey, look, at, children }: RowProps): ReactNode {
  return (
    <li className="operation">
      <div className="name">
        <Link href={href}>
          <bdi>{title}</bdi>
        </Link>
        <bdi className="hint">{operationKey}</bdi>
      </div>
      <div className="row steps">{children}</div>
      <Badge look={look} />
      <span className="hint when">
        <Ago at={at} />
      </span>
    </li>
  );
}

function OutboxRow({ entry }: { entry: RequestEntry }): ReactNode {
  const { key, request, savedAt } = entry;
  const look = PHASES[usePhases()(entry)];
  const warning = isNearExpiry(entry, useNow()) && { ...PHASES.expired, label: 'Key about to expire' };
  return (
    <OperationRow
      href={operationPath(key)}
      title={documentName(request)}
      operationKey={key}
      look={warning || look}
      at={savedAt}
    >
      <span className="hint">{request.deliveries.map(({ destination }) => destination).join(', ')}</span>
    </OperationRow>
  );
}

function DeliveryRow({ status }: { status: Status }): ReactNode {
  const { workflowId, key, recordedAt, steps } = status;
  return (
    <OperationRow
      href={deliveryPath(workflowId)}
      title={titleOf(status)}
      operationKey={key}
      look={statusLook(status)}
      at={recordedAt}
    >
      {steps.map((step) => (
        <Badge key={step.id} look={stepLook(step)} prefix={step.id} />
      ))}
    </OperationRow>
  );
}

export function ListPage(): ReactNode {
  const [, navigate] = useLocation();
  const [filter] = useFilter();
  const query = useDeliveries(filter);
  const requests = useEntries().filter((entry) => entry.kind === 'request');
  // One operation is one card: the server's, unless the browser's has an ending that the person must see.
  const listed = new Set(query.data?.deliveries.map(({ key }) => key));
  const local = requests.filter((entry) => entry.ending || !listed.has(entry.key)).reverse();
  const isLocal = ({ key }: Status): boolean => local.some((entry) => entry.key === key);
  const isFiltered = Object.values(filter).some(Boolean);

  return (
    <Page title="Deliveries" lead="Each document that you have asked for, and what became of it.">
      {local.length > 0 && (
        <section className="stack" aria-labelledby="outbox">
          <h2 id="outbox">In this browser’s outbox</h2>
          <ul className="card rows">
            {local.map((entry) => (
              <OutboxRow key={entry.key} entry={entry} />
            ))}
          </ul>
        </section>
      )}
      <Filters states={STATES}>
        <TextEntry label="Find by key" onEnter={(key) => navigate(operationPath(key))} />
      </Filters>
      <Loaded query={query}>
        {({ deliveries, next }) => (
          <>
            {deliveries.length ? (
              <ul className="card rows" aria-label="Deliveries">
                {deliveries.map(
                  (status) => !isLocal(status) && <DeliveryRow key={status.workflowId} status={status} />,
                )}
              </ul>
            ) : (
              <div className="card">
                <Empty
                  icon={FileText}
                  title={isFiltered ? 'No delivery fits these filters' : 'No deliveries yet'}
                >
                  {!isFiltered && 'What you send from here, the API or the command line shows in this list.'}
                </Empty>
              </div>
            )}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
