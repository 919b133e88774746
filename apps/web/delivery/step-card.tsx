import type { ReactNode } from 'react';
import type { ActionName } from '../../../protocol/action-table';
import type { Receipt } from '../../../protocol/snapshot';
import { isStepOpen, workingState } from '../../../protocol/states';
import type { Status, StepStatus } from '../../../protocol/status';
import { ABRIDGED, sourceText } from '../../../protocol/words/effects';
import { ActionButton } from '../actions/action-button';
import { ReviewRegion } from '../review/review-region';
import { Badge } from '../ui/badge';
import { Card } from '../ui/card';
import { Ago, Copyable, Fact, Facts, Time, TimeFact, ValueFacts } from '../ui/facts';
import { Reason } from '../ui/reason';
import { counted } from '../words/format';
import { stepLook } from '../words/states';
import type { DeliveryProps } from './milestones';
import { Keys, KeysInDoubt, Params } from './step-facts';
import { FixAddress, SentFiles, StepMessage } from './step-mail';
import { StepReports } from './step-reports';
import { describeJournal, findJournals, Trail } from './trail';

function ReceiptView({
  title,
  receipt,
  isDuplicate,
}: {
  title: string;
  receipt: Receipt;
  isDuplicate?: boolean;
}): ReactNode {
  const { via, reference, contractVersion, at, author, details = {} } = receipt;
  return (
    <div className="receipt" data-tone={isDuplicate ? 'warning' : via === 'manual' ? 'manual' : 'good'}>
      <h3>{title}</h3>
      <Facts>
        <Fact name="Obtained from">{sourceText(receipt)}</Fact>
        <Fact name="Reviewer">{author}</Fact>
        <Fact name="Reference">{reference && <Copyable name="reference" text={reference} />}</Fact>
        <TimeFact name="Time" at={at} />
        <Fact name="Contract version">{contractVersion}</Fact>
        <ValueFacts values={details} />
      </Facts>
    </div>
  );
}

const RECIPIENTS = ['to', 'cc', 'bcc'];

/** Those that a person would look for in this state. The review region has its own. */
function actionsFor(step: StepStatus, { steps, state: overall }: Status): ActionName[] {
  const state = workingState(step);
  if (state === 'outcome-unknown') return [];
  if (!isStepOpen(state)) return step.receipt ? ['withdraw', 'link-duplicate'] : [];
  // With one step, the page's own button does the same.
  const cancel: ActionName[] = steps.length > 1 ? ['cancel'] : [];
  return state === 'blocked' && overall !== 'interrupted' ? ['resume', ...cancel] : cancel;
}

export function StepCard({ status, step, evidence }: DeliveryProps & { step: StepStatus }): ReactNode {
  const { id, destination, after, receipt, duplicates = [], withdrawal } = step;
  const { nextAttemptAt } = withdrawal ?? step;
  const stored = evidence?.steps.find((each) => each.id === id);
  const isUnknown = workingState(step) === 'outcome-unknown';
  const moments = findJournals(evidence, id).flatMap(describeJournal);
  const actions = actionsFor(step, status);
  const tally = [
    step.attempts ? counted(step.attempts, 'attempt') : 'no attempt',
    withdrawal && `${withdrawal.attempts} to withdraw it`,
  ];
  return (
    <Card
      title={id === destination ? `To ${id}` : `To ${destination} (${id})`}
      aside={<Badge look={stepLook(step)} />}
    >
      {(withdrawal || !isUnknown) && <Reason of={step} />}
      {isUnknown ? (
        <ReviewRegion status={status} step={step} />
      ) : (
        <>
          {withdrawal && <Reason of={withdrawal} />}
          <Facts>
            <Params evidence={evidence} stepId={id} only={step.hold ? undefined : RECIPIENTS} />
            <SentFiles evidence={evidence} step={step} />
            <Fact name="Approved">
              {step.approval && (
                <>
                  <bdi>{step.approval.author}</bdi>, <Time at={step.approval.at} />
                </>
              )}
            </Fact>
            <KeysInDoubt step={step} />
          </Facts>
        </>
      )}
      {!isUnknown && <StepReports step={step} />}
      {evidence && <StepMessage evidence={evidence} step={step} />}
      {evidence?.artifact && <FixAddress evidence={evidence} step={step} />}
      {!status.artifact && step.state === 'waiting' && !step.reason && <p>Waiting for the document.</p>}
      {nextAttemptAt && status.state !== 'interrupted' && (
        <p className="muted">
          {step.hold ? (
            <>
              Not before <Time at={nextAttemptAt} />, your time
            </>
          ) : (
            <>
              {step.listening && !step.reasonCode ? 'With no report, it goes to review' : 'Next try:'}{' '}
              <Ago at={nextAttemptAt} />
            </>
          )}
          .
        </p>
      )}
      {receipt && (
        <ReceiptView title={receipt.via === 'manual' ? 'Manual receipt' : 'Receipt'} receipt={receipt} />
      )}
      {duplicates.map((duplicate) => (
        <ReceiptView
          key={`${duplicate.at} ${duplicate.reference}`}
          title="Duplicate"
          receipt={duplicate}
          isDuplicate
        />
      ))}
      {withdrawal?.receipt && <ReceiptView title="Receipt of the withdrawal" receipt={withdrawal.receipt} />}
      {step.abridged && <p className="hint">{ABRIDGED}</p>}
      <details>
        <summary>History: {tally.filter(Boolean).join(', ')}</summary>
        <div className="stack">
          <Trail moments={moments} />
          <Facts>
            <Fact name="Sent after">{after?.join(', ')}</Fact>
            <Keys name="Effect key" keys={stored?.effectKeys ?? [step.effectKey]} />
            <Keys name="Key of the withdrawal" keys={stored?.withdrawalKeys.flat() ?? []} />
          </Facts>
        </div>
      </details>
      {actions.length > 0 && (
        <div className="actions inline">
          {actions.map((action) => (
            <ActionButton key={action} action={action} targets={[{ status, step }]} brief />
          ))}
        </div>
      )}
    </Card>
  );
}
