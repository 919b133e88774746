import { Copy, FilePen } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { type DocumentFacts, documentName } from '../../../protocol/document-facts';
import { DAY } from '../../../protocol/duration';
import { safeFilename } from '../../../protocol/filename';
import { isBadNews, resultsOf } from '../../../protocol/reports';
import type { Status } from '../../../protocol/status';
import { nextStepText } from '../../../protocol/words/attention';
import { resultText } from '../../../protocol/words/reports';
import { deliverySummary, stepSummary } from '../../../protocol/words/summary';
import { useNow } from '../api/clock';
import { useCapabilities } from '../api/queries';
import { requestName } from '../operation/saved-request';
import { isNearExpiry, usePhases } from '../outbox/phase';
import type { RequestEntry } from '../outbox/records';
import { deliveryPath, operationPath } from '../paths';
import { computeFacts } from '../send/draft';
import { formatDestinations } from '../send/steps';
import { Badge } from '../ui/badge';
import { Separated } from '../ui/document-line';
import { Ago } from '../ui/facts';
import { formatReason } from '../ui/reason';
import { day, exactTime, money } from '../words/format';
import { PHASES } from '../words/phases';
import { formatTitle, type Look, statusLook, stepLook } from '../words/states';
import { toIsoDay } from './period';

/** After that, nobody counts in days. */
const RECENT_MS = 7 * DAY;

function When({ at }: { at: string }): ReactNode {
  if (useNow() - Date.parse(at) < RECENT_MS) return <Ago at={at} />;
  return (
    <time dateTime={at} title={exactTime(at)}>
      {day(toIsoDay(new Date(at)))}
    </time>
  );
}

interface Controls {
  /** Before its name, and beside what is wrong. */
  tick?: ReactNode;
  tools?: ReactNode;
}

interface RowProps extends Controls {
  href: string;
  title: string;
  /** Its other names. */
  names: (string | undefined)[];
  document?: DocumentFacts;
  look: Look;
  at: string;
  troubles?: string[];
  children: ReactNode;
}

function Row({
  href,
  title,
  names,
  document = {},
  look,
  at,
  troubles = [],
  tick,
  tools,
  children,
}: RowProps): ReactNode {
  const { customer, recipients = [], amount, currency, date } = document;
  return (
    <li className="operation">
      {tick}
      <div className="name">
        <Link href={href} className="clamped">
          <bdi>{title}</bdi>
        </Link>
        <span className="hint clamped">
          <Separated texts={names} />
        </span>
      </div>
      <div className="party">
        <span className="clamped">
          <bdi>{customer}</bdi>
        </span>
        <span className="hint clamped">
          <Separated texts={recipients} by=", " />
        </span>
      </div>
      <div className="amount">
        <bdi>{amount && money(amount, currency)}</bdi>
        <bdi className="hint">{date && day(date)}</bdi>
      </div>
      <div className="standing">
        <Badge look={look} />
        <div className="row steps">{children}</div>
      </div>
      <span className="hint when">
        <When at={at} />
      </span>
      {(troubles.length > 0 || tools) && (
        <div className="work row">
          <div className="troubles">
            {troubles.map((text) => (
              <p key={text}>{text}</p>
            ))}
          </div>
          {tools}
        </div>
      )}
    </li>
  );
}

export function OutboxRow({ entry }: { entry: RequestEntry }): ReactNode {
  const { key, request, savedAt } = entry;
  const look = PHASES[usePhases()(entry)];
  const warning = isNearExpiry(entry, useNow()) && { ...PHASES.expired, label: 'Key about to expire' };
  const document = computeFacts(request.document, useCapabilities().data);
  return (
    <Row
      href={operationPath(key)}
      title={documentName(document) || requestName(request)}
      names={[key]}
      document={document}
      look={warning || look}
      at={savedAt}
    >
      <span className="hint">{formatDestinations(request.deliveries)}</span>
    </Row>
  );
}

function listTroubles(status: Status): string[] {
  const { attention } = status;
  if (!attention) return [];
  const whole = formatReason(status) ?? deliverySummary(status).text;
  const steps = status.steps
    .filter(({ id }) => attention.steps.includes(id))
    .map((step) => {
      const [report] = [...resultsOf(step.reports), ...resultsOf(step.leads)].filter(isBadNews);
      if (report && step.receipt && !step.withdrawal)
        return `To ${step.id}: ${step.leads?.includes(report) ? 'Unconfirmed. ' : ''}${resultText(report)}`;
      const { label, text } = stepSummary(step);
      const why = formatReason(step.withdrawal ?? step) ?? text;
      return `To ${step.id}: ${why.startsWith(label) ? why : `${label}. ${why}`}`;
    });
  if (status.reason || !steps.length) return [whole];
  if (attention.correction) return [...steps, nextStepText(attention.next)];
  return status.state === 'interrupted' ? [whole, ...steps] : steps;
}

const CORRECTED: Look = { label: 'Has a correction', tone: 'manual', icon: FilePen };
const CORRECTION: Look = { ...CORRECTED, label: 'Correction' };
const COPY: Look = { label: 'Copy', tone: 'neutral', icon: Copy };

export function DeliveryRow({
  status,
  explained,
  ...controls
}: { status: Status; explained: boolean } & Controls): ReactNode {
  const { workflowId, key, recordedAt, steps, artifact, document, corrects, correctedBy } = status;
  const title = formatTitle(status);
  const saysNothingNew = [title, workflowId].some((name) => safeFilename(name, '') === artifact?.filename);
  return (
    <Row
      href={deliveryPath(workflowId)}
      title={title}
      names={[saysNothingNew ? undefined : artifact?.filename, key]}
      document={document}
      look={statusLook(status)}
      at={recordedAt}
      troubles={explained ? listTroubles(status) : []}
      {...controls}
    >
      {steps.map((step) => (
        <Badge key={step.id} look={stepLook(step)} prefix={step.id} />
      ))}
      {corrects ? <Badge look={CORRECTION} /> : status.copyOf && <Badge look={COPY} />}
      {Boolean(correctedBy?.length) && <Badge look={CORRECTED} />}
    </Row>
  );
}

/** `explained`: each row also says what is wrong. */
export function DeliveryList({ statuses, explained }: { statuses: Status[]; explained: boolean }): ReactNode {
  return (
    <ul className="card rows" aria-label="Deliveries">
      {statuses.map((status) => (
        <DeliveryRow key={status.workflowId} status={status} explained={explained} />
      ))}
    </ul>
  );
}
