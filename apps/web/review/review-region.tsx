import type { ReactNode } from 'react';
import { REVIEW_ACTIONS } from '../../../protocol/action-table';
import type { Entry } from '../../../protocol/journal';
import type { Status, StepStatus } from '../../../protocol/status';
import { workingKind } from '../../../protocol/words/effects';
import { STILL_LISTENING } from '../../../protocol/words/reports';
import { ActionButton } from '../actions/action-button';
import { appliesTo } from '../actions/targets';
import { useDestination, useEvidence } from '../api/queries';
import { findFirstSend } from '../delivery/list-milestones';
import { KeysInDoubt, Params } from '../delivery/step-facts';
import { findMessage } from '../delivery/step-mail';
import { StepReports } from '../delivery/step-reports';
import { describeJournal, findJournals, Trail } from '../delivery/trail';
import { Copyable, Fact, Facts, TimeFact } from '../ui/facts';
import { Notice } from '../ui/notice';
import { formatReason } from '../ui/reason';
import { describeContract } from '../words/contracts';
import { formatTitle } from '../words/states';

/** Enough for a send, its lost reply and a look-up. The step's history has the rest. */
const LATEST_ENTRIES = 3;

const isEvidence = ({ type }: Entry): boolean => type !== 'review';

/** All that a reviewer needs in order to decide one unknown step. */
export function ReviewRegion({ status, step }: { status: Status; step: StepStatus }): ReactNode {
  const evidence = useEvidence(status).data;
  const destination = useDestination(step.destination);
  const { key, artifact } = status;
  const { withdrawal } = step;
  const working = withdrawal ?? step;
  const journal = findJournals(evidence, step.id).at(-1) ?? [];
  const firstSend = findFirstSend(journal);
  const message = evidence && destination?.mail ? findMessage({ evidence, step }) : undefined;
  const actions = REVIEW_ACTIONS.filter((action) => appliesTo(action, workingKind(step)));
  const name = `Review of ${withdrawal ? 'the withdrawal of ' : ''}${formatTitle(status)} (${key}) at ${step.id}`;

  return (
    <section className="review" aria-label={name}>
      <Notice tone="warning" title={withdrawal ? 'Was it withdrawn?' : 'Did it arrive?'}>
        {formatReason(working)} {step.listening && STILL_LISTENING}
      </Notice>
      {step.leads && <StepReports step={step} />}
      <div className="review-parts">
        <div>
          <h3>Original intent</h3>
          <Facts>
            <Fact name={withdrawal ? 'Withdraw' : 'Send'}>{formatTitle(status)}</Fact>
            <Fact name="Destination">{step.destination}</Fact>
            <Params evidence={evidence} stepId={step.id} />
          </Facts>
        </div>
        <div>
          <h3>Latest evidence</h3>
          {evidence ? (
            <Trail moments={describeJournal(journal.filter(isEvidence)).slice(-LATEST_ENTRIES)} />
          ) : (
            <p className="muted">Not loaded yet.</p>
          )}
        </div>
        <div className="wide">
          <h3>What to search for at the destination</h3>
          <Facts>
            <KeysInDoubt step={step} />
            <Fact name="Reference">{withdrawal && step.receipt?.reference}</Fact>
            <Fact name="Subject">{message?.subject}</Fact>
            <Fact name="File name">{artifact?.filename}</Fact>
            <TimeFact
              name={withdrawal ? 'Withdrawal first sent' : 'First sent'}
              at={firstSend?.gap ? undefined : firstSend?.at}
            />
            <Fact name="Digest">
              {artifact && !destination?.mail && <Copyable name="digest" text={artifact.digest} />}
            </Fact>
            <Fact name="Contract">{!withdrawal && destination && describeContract(destination)}</Fact>
            <Fact name="Limits">{withdrawal?.limits}</Fact>
            <Fact name="Notes">{destination?.contract.notes}</Fact>
          </Facts>
          {destination?.type === 'smtp' && (
            <p className="hint">
              Some relays replace the Message-ID, which holds the key, so finding nothing under it proves
              nothing. Search by recipient, subject and time.
            </p>
          )}
        </div>
        <div className="wide">
          <h3>Actions</h3>
          <div className="actions">
            {actions.map((action) => (
              <ActionButton key={action} action={action} targets={[{ status, step }]} />
            ))}
          </div>
        </div>
      </div>
    </section>
  );
}
