import type { ReactNode } from 'react';
import type { ActionName } from '../../../protocol/action-table';
import { listFallbacks } from '../../../protocol/fallbacks';
import type { Receipt } from '../../../protocol/snapshot';
import { hasArrived, isStepOpen, workingState } from '../../../protocol/states';
import type { Status, StepStatus } from '../../../protocol/status';
import { ABRIDGED, sourceText } from '../../../protocol/words/effects';
import { fallbackText } from '../../../protocol/words/fallbacks';
import { isStopping } from '../../../protocol/words/summary';
import { ActionButton } from '../actions/action-button';
import { useDestination } from '../api/queries';
import { ReviewRegion } from '../review/review-region';
import { Badge } from '../ui/badge';
import { Card } from '../ui/card';
import { Ago, Copyable, Fact, Facts, Time, TimeFact, ValueFacts } from '../ui/facts';
import { Reason } from '../ui/reason';
import { counted, exactTime } from '../words/format';
import { stepLook, type Tone } from '../words/states';
import type { DeliveryProps } from './milestones';
import { Keys, KeysInDoubt, Params } from './step-facts';
import { FixAddress, SentFiles, StepMessage } from './step-mail';
import { StepReports } from './step-reports';
import { describeJournal, findJournals, Trail } from './trail';

function ReceiptView({ title, receipt, tone }: { title: string; receipt: Receipt; tone?: Tone }): ReactNode {
  const { via, reference, at, author, details = {} } = receipt;
  return (
    <div className="receipt" data-tone={tone ?? (via === 'manual' ? 'manual' : 'good')}>
      <h3>{title}</h3>
      <Facts>
        <Fact name="Obtained from">{via !== 'response' && sourceText(receipt)}</Fact>
        <Fact name="Reviewer">{author}</Fact>
        <Fact name="Reference">{reference && <Copyable name="reference" text={reference} />}</Fact>
        <TimeFact name="Time" at={at} />
        <ValueFacts values={details} />
      </Facts>
    </div>
  );
}

const RECIPIENTS = ['to', 'cc', 'bcc'];

/** Those that a person would look for in this state. The review region has its own. */
function actionsFor(
  step: StepStatus,
  { steps, state: overall }: Status,
  offersWithdrawal: boolean,
): ActionName[] {
  const state = workingState(step);
  if (state === 'outcome-unknown' || isStopping(step)) return [];
  if (state === 'standby') return ['cancel'];
  if (!isStepOpen(state))
    return step.receipt ? [...(offersWithdrawal ? ['withdraw' as const] : []), 'link-duplicate'] : [];
  // With one step, the page's own button does the same.
  const cancel: ActionName[] = steps.length > 1 ? ['cancel'] : [];
  return state === 'blocked' && overall !== 'interrupted' ? ['resume', ...cancel] : cancel;
}

/** Its part in a chain of fallbacks. */
function Way({ step, status: { steps, correctedBy } }: { step: StepStatus; status: Status }): ReactNode {
  const { state, fallbackFor, standbyUntil } = step;
  const arrived = listFallbacks(step, steps).find((each) => hasArrived(each.state));
  const text =
    state === 'standby' && standbyUntil
      ? `It goes only if ${fallbackFor} bounces by ${exactTime(standbyUntil)}, your time.`
      : [fallbackText(step), arrived && `The document went by ${arrived.id}.`].filter(Boolean).join(' ');
  const caveat =
    state === 'standby' && correctedBy?.length ? ' A correction that takes its place stops it.' : '';
  return text && <p className="strong">{text + caveat}</p>;
}

function describeNextMove(step: StepStatus): string {
  if (step.listening && !step.reasonCode) return 'With no report, it goes to review';
  return step.reasonCode === 'looking-up' ? 'Next look-up:' : 'Next try:';
}

export function StepCard({ status, step, evidence }: DeliveryProps & { step: StepStatus }): ReactNode {
  const { id, destination, after, receipt, duplicates = [], withdrawal } = step;
  const { nextAttemptAt } = withdrawal ?? step;
  const stored = evidence?.steps.find((each) => each.id === id);
  const isUnknown = workingState(step) === 'outcome-unknown';
  // Its badge and the page's head say so already.
  const isOnlyHeld = step.state === 'waiting' && step.hold && !step.reasonCode;
  const moments = findJournals(evidence, id).flatMap(describeJournal);
  const canWithdraw = Boolean(useDestination(destination)?.contract.withdraw);
  const actions = actionsFor(step, status, canWithdraw && !withdrawal?.receipt);
  // Green would say that all is well.
  const isOvertaken =
    step.state === 'bounced' || step.partial || (withdrawal && withdrawal.state !== 'cancelled');
  const tally = [
    step.attempts ? counted(step.attempts, 'attempt') : 'no attempt',
    withdrawal && `${withdrawal.attempts} to withdraw it`,
  ];
  return (
    <Card
      title={id === destination ? `To ${id}` : `To ${destination} (${id})`}
      aside={<Badge look={stepLook(step)} />}
    >
      <Way step={step} status={status} />
      {(withdrawal || !isUnknown) && !isOnlyHeld && <Reason of={step} />}
      {isUnknown ? (
        <ReviewRegion status={status} step={step} />
      ) : (
        <>
          {withdrawal && <Reason of={withdrawal} />}
          <Facts>
            <Params
              evidence={evidence}
              stepId={id}
              only={step.hold || step.state === 'standby' ? undefined : RECIPIENTS}
            />
            <SentFiles evidence={evidence} step={step} />
            <KeysInDoubt step={step} />
          </Facts>
        </>
      )}
      {!isUnknown && <StepReports step={step} />}
      {evidence && <StepMessage evidence={evidence} step={step} />}
      {evidence?.artifact && <FixAddress evidence={evidence} step={step} steps={status.steps} />}
      {!status.artifact && step.state === 'waiting' && !step.reason && <p>Waiting for the document.</p>}
      {nextAttemptAt && status.state !== 'interrupted' && (
        <p className="muted">
          {step.hold ? (
            <>
              Not before <Time at={nextAttemptAt} />, your time
            </>
          ) : (
            <>
              {describeNextMove(step)} <Ago at={nextAttemptAt} />
            </>
          )}
          .
        </p>
      )}
      {receipt && (
        <ReceiptView
          title={receipt.via === 'manual' ? 'Manual receipt' : 'Receipt'}
          receipt={receipt}
          tone={isOvertaken ? 'neutral' : undefined}
        />
      )}
      {duplicates.map((duplicate) => (
        <ReceiptView
          key={`${duplicate.at} ${duplicate.reference}`}
          title="Duplicate"
          receipt={duplicate}
          tone="warning"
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
            <Fact name="Contract version">{receipt?.contractVersion}</Fact>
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
