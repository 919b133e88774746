import { type ActionName, REVIEW_ACTIONS } from '../../protocol/action-table';
import { listDismissible } from '../../protocol/attention';
import { documentName } from '../../protocol/document-facts';
import type { Report } from '../../protocol/reports';
import { resultsOf } from '../../protocol/reports';
import { holdOn, isOpen, waitsForPerson, workingState } from '../../protocol/states';
import type { Status, StepStatus } from '../../protocol/status';
import { actionWords, blanksOf, REVIEW_TASKS } from '../../protocol/words/actions';
import { nextStepText } from '../../protocol/words/attention';
import { ABRIDGED, keyLists, receiptText, valueText, workingKind } from '../../protocol/words/effects';
import { fallbackText } from '../../protocol/words/fallbacks';
import { LEAD_WARNING, resultText, STILL_LISTENING } from '../../protocol/words/reports';
import { deliverySummary, stepSummary } from '../../protocol/words/summary';
import { EXIT, type Exit, oneLine } from './result';

/** A command that a person can paste, once they have filled in the capitals. */
export function actCommand(status: Status, action: ActionName, step?: StepStatus, program = 'z29c'): string {
  const blanks = Object.entries(blanksOf(action, step ? workingKind(step) : 'send')).map(
    ([field, blank]) => `--${field.replace(/[A-Z]/g, '-$&').toLowerCase()} '${blank}'`,
  );
  const key = step ? `${action}-${step.id}-${step.revision}` : `${action}-${Date.now()}`;
  const seen = step ? `--step ${step.id} --step-revision ${step.revision}` : '';
  return [
    program,
    'act',
    status.workflowId,
    action,
    `--key ${key} --author '<YOUR NAME>'`,
    seen,
    (action === 'attach-receipt' || action === 'approve') && `--artifact-digest ${status.artifact?.digest}`,
    ...blanks,
  ]
    .filter(Boolean)
    .join(' ');
}

/** The state, and beside it what the state alone would hide. */
export function stepStateText(step: StepStatus): string {
  const { kind, label } = stepSummary(step);
  if (kind === step.state) return step.state;
  return `${step.state} (${label.toLowerCase().replace(`${step.state}, `, '')})`;
}

const reportLine = (report: Report): string =>
  `${resultText(report)}${report.detail ? ` (${report.detail})` : ''}`;

function stepLines(status: Status, step: StepStatus): string[] {
  const { withdrawal, withdrawalLimits, receipt } = step;
  const name = step.id === step.destination ? step.id : `${step.id} (${step.destination})`;
  const notes = [
    receipt && `Receipt: ${receiptText(receipt)}; contract ${receipt.contractVersion}`,
    ...Object.entries(receipt?.details ?? {}).flatMap(([field, value]) =>
      [value].flat().map((item) => `  ${field}: ${valueText(item)}`),
    ),
    fallbackText(step),
    step.reason,
    step.dismissed && `Dismissed. For who and why, see: z29c evidence ${status.workflowId}`,
    step.listening && step.state === 'outcome-unknown' && STILL_LISTENING,
    ...resultsOf(step.reports).map((report) => `Report: ${reportLine(report)}`),
    ...(step.leads ?? []).map((lead) => `Unconfirmed report: ${reportLine(lead)} ${LEAD_WARNING}`),
    (withdrawal ?? step).cancelledBy && `Cancelled by ${(withdrawal ?? step).cancelledBy}`,
    step.approval && `Approved by ${step.approval.author} at ${step.approval.at}`,
    ...(step.duplicates ?? []).map((duplicate) => `Duplicate: ${receiptText(duplicate)}`),
    withdrawal?.reason,
    withdrawal?.receipt && `Receipt of the withdrawal: ${receiptText(withdrawal.receipt)}`,
    ...keyLists(step).map(({ name, keys }) => `${name}: ${keys.join(', ')}`),
    step.abridged && `${ABRIDGED} See: z29c evidence ${status.workflowId}`,
    receipt && withdrawalLimits && `Limits of a withdrawal: ${withdrawalLimits}`,
    (withdrawal ?? step).nextAttemptAt && `Next attempt: ${(withdrawal ?? step).nextAttemptAt}`,
  ];
  if (workingState(step) === 'outcome-unknown') {
    const kind = workingKind(step);
    notes.push(`${REVIEW_TASKS[kind]} Then choose:`);
    for (const { action, allowed } of step.actions) {
      if (allowed && REVIEW_ACTIONS.includes(action))
        notes.push(`${actionWords(action, kind).label}:`, `  ${actCommand(status, action, step)}`);
    }
  }
  const attempts = `${step.attempts} attempt${step.attempts === 1 ? '' : 's'}`;
  return [
    `  ${name}: ${stepStateText(step)}, ${attempts}`,
    ...notes.filter(Boolean).map((note) => `    ${note}`),
  ];
}

export function documentText({ document }: Status): string {
  const { customer, recipients, amount, currency, date } = document ?? {};
  const sum = amount && [amount, currency].filter(Boolean).join(' ');
  return [documentName(document), customer, recipients?.[0], sum, date].filter(Boolean).join(', ');
}

export function statusText(status: Status): string {
  const { workflowId, state, subject, key, artifact, steps } = status;
  if (state === 'erased') return `${workflowId}: erased`;
  const resumable = steps.some(({ actions }) =>
    actions.some(({ action, allowed }) => action === 'resume' && allowed),
  );
  return [
    `${workflowId}: ${state}`,
    deliverySummary(status).text,
    status.reason,
    status.attention && `It needs attention. ${nextStepText(status.attention.next)}`,
    `Subject ${subject}, key ${key}; recorded ${status.recordedAt}; ${status.archived ? 'read from the store, since Temporal has forgotten it' : `the key is kept until ${status.keyExpiresAt}`}`,
    documentText(status) && `About: ${documentText(status)}`,
    status.notBefore && `Not before ${status.notBefore}`,
    status.corrects && `Corrects ${status.corrects}`,
    status.correctedBy && `Corrected by ${status.correctedBy.join(', ')}`,
    status.copyOf && `A copy of ${status.copyOf}`,
    status.copies && `Copied by ${status.copies.join(', ')}`,
    artifact && `Document ${artifact.filename}, ${artifact.bytes} bytes, ${artifact.digest}`,
    artifact?.attachments && `Attachments: ${artifact.attachments}. See: z29c evidence ${workflowId}`,
    ...steps.flatMap((step) => stepLines(status, step)),
    holdOn(status) === 'approval' && `To approve this document: ${actCommand(status, 'approve')}`,
    resumable && `To go on now: ${actCommand(status, 'resume')}`,
    ...(status.attention ? listDismissible(status) : []).map(
      (step) => `To dismiss ${step.id}: ${actCommand(status, 'dismiss', step)}`,
    ),
  ]
    .flatMap((line) => (line ? oneLine(line) : []))
    .join('\n');
}

/** For a command that was asked to see a delivery through. */
export function exitFor({ state, steps }: Status): Exit {
  if (waitsForPerson({ state, steps })) return EXIT.needsPerson;
  if (isOpen(state)) return EXIT.unknown;
  return state === 'delivered' ? EXIT.done : EXIT.refused;
}
