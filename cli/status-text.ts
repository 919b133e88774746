import { ACTION_LABELS, type ActionName, REVIEW_ACTIONS } from '../protocol/names';
import type { Receipt } from '../protocol/snapshot';
import { isOpen, needsPerson, workingState } from '../protocol/states';
import type { Status, StepStatus } from '../protocol/status';
import { EXIT, type Exit } from './result';

const VIA: Record<Receipt['via'], string> = {
  response: "by the destination's reply",
  replay: 'recovered by replay under the same key',
  lookup: 'recovered by look-up',
  manual: "on a reviewer's evidence",
};

export function receiptText({ via, reference, author }: Receipt): string {
  return `${VIA[via]}${author ? ` (${author})` : ''}${reference ? `, reference ${reference}` : ''}`;
}

/** A command that a person can paste, once they have filled in the capitals. */
export function actCommand(status: Status, action: ActionName, step?: StepStatus, program = 'z29c'): string {
  const flags: Partial<Record<ActionName, string>> = {
    'attach-receipt': `--artifact-digest ${status.artifact?.digest} --reference '<ITS REFERENCE>' --evidence '<WHAT YOU SAW>' --reason '<WHY IT IS THIS ONE>'`,
    'authorize-duplicate': "--residual-risk '<WHAT A DUPLICATE WOULD COST>'",
    waive: "--residual-risk '<WHAT IF IT NEVER ARRIVED>'",
  };
  const key = step ? `${action}-${step.id}-${step.revision}` : `${action}-${Date.now()}`;
  const seen = step ? `--step ${step.id} --step-revision ${step.revision}` : '';
  return [
    program,
    'act',
    status.workflowId,
    action,
    `--key ${key} --author '<YOUR NAME>'`,
    seen,
    flags[action],
  ]
    .filter(Boolean)
    .join(' ');
}

function stepLines(status: Status, step: StepStatus): string[] {
  const { withdrawal, withdrawalLimits, receipt } = step;
  const name = step.id === step.destination ? step.id : `${step.id} (${step.destination})`;
  const notes = [
    receipt && `Receipt: ${receiptText(receipt)}; contract ${receipt.contractVersion}`,
    receipt?.details && `Details: ${JSON.stringify(receipt.details)}`,
    step.reason,
    ...(step.duplicates ?? []).map((duplicate) => `Duplicate: ${receiptText(duplicate)}`),
    withdrawal &&
      `Withdrawal: ${withdrawal.state === 'delivered' ? 'accepted' : withdrawal.state}. ${withdrawal.reason ?? ''}`,
    receipt && withdrawalLimits && `Limits of a withdrawal: ${withdrawalLimits}`,
    (withdrawal ?? step).nextAttemptAt && `Next attempt: ${(withdrawal ?? step).nextAttemptAt}`,
  ];
  if (workingState(step) === 'outcome-unknown') {
    notes.push(`At the destination, look for the key ${(withdrawal ?? step).effectKey}. Then choose:`);
    for (const { action, allowed } of step.actions) {
      if (allowed && REVIEW_ACTIONS.includes(action))
        notes.push(`${ACTION_LABELS[action]}:`, `  ${actCommand(status, action, step)}`);
    }
  }
  const attempts = `${step.attempts} attempt${step.attempts === 1 ? '' : 's'}`;
  return [`  ${name}: ${step.state}, ${attempts}`, ...notes.filter(Boolean).map((note) => `    ${note}`)];
}

export function statusText(status: Status): string {
  const { workflowId, state, subject, key, artifact, steps } = status;
  if (state === 'erased') return `${workflowId}: erased`;
  const resumable = steps.some(({ actions }) =>
    actions.some(({ action, allowed }) => action === 'resume' && allowed),
  );
  return [
    `${workflowId}: ${state}`,
    status.reason,
    `Subject ${subject}, key ${key}; recorded ${status.recordedAt}; the key is kept until ${status.keyExpiresAt}`,
    status.corrects && `Corrects ${status.corrects}`,
    artifact && `Document ${artifact.filename}, ${artifact.bytes} bytes, ${artifact.digest}`,
    ...steps.flatMap((step) => stepLines(status, step)),
    resumable && `To go on now: ${actCommand(status, 'resume')}`,
  ]
    .filter(Boolean)
    .join('\n');
}

/** For a command that was asked to see a delivery through. A duplicate is no success. */
export function exitFor({ state, steps }: Status): Exit {
  if (needsPerson(state)) return EXIT.needsPerson;
  if (isOpen(state)) return EXIT.unknown;
  return state === 'delivered' && !steps.some(({ duplicates }) => duplicates) ? EXIT.done : EXIT.refused;
}
