// The "Current details" of Temporal's UI: what the run is doing, and what it needs from a person.
import { workflowInfo } from '@temporalio/workflow';
import { type ActionName, REVIEW_ACTIONS } from '../protocol/action-table';
import { ACT_SIGNAL } from '../protocol/names';
import { escapeMarkdown, presentStatus } from '../protocol/present';
import { excerpt } from '../protocol/reasons';
import type { Snapshot } from '../protocol/snapshot';
import { holdOn, workingState } from '../protocol/states';
import type { Status, StepStatus } from '../protocol/status';
import { actionWords, blanksOf, REVIEW_TASKS } from '../protocol/words/actions';
import { ABRIDGED, keyLists, receiptText, workingKind } from '../protocol/words/effects';
import { deliverySummary, stepSummary } from '../protocol/words/summary';
import type { Inbox } from './inbox';

const MAX_KEY_SHOWN_CHARACTERS = 80;

/** Only identifiers go into a code block, where Markdown cannot be escaped. */
function signalFor(action: ActionName, status: Status, step?: StepStatus): string {
  const kind = step ? workingKind(step) : 'send';
  const digest = (action === 'attach-receipt' || action === 'approve') && {
    artifactDigest: status.artifact?.digest,
  };
  const seen = step && action !== 'resume' && { step: step.id, stepRevision: step.revision };
  const key = step ? `${action}-${step.id}-${step.revision}` : `${action}-${workflowInfo().historyLength}`;
  const signal = { key, action, author: '<YOUR NAME>', ...seen, ...digest, ...blanksOf(action, kind) };
  return `${actionWords(action, kind).label}:\n\n\`\`\`json\n${JSON.stringify(signal, null, 2)}\n\`\`\``;
}

function describeStep(step: StepStatus, status: Status): string[] {
  const { receipt, duplicates = [], withdrawal } = step;
  const { nextAttemptAt } = withdrawal ?? step;
  const state = workingState(step);
  const notes = [
    step.reason,
    step.approval && `Approved by ${step.approval.author}.`,
    receipt && `Receipt: ${receiptText(receipt)}.`,
    ...duplicates.map((duplicate) => `Duplicate: ${receiptText(duplicate)}.`),
    withdrawal?.reason,
    withdrawal?.receipt && `Receipt of the withdrawal: ${receiptText(withdrawal.receipt)}.`,
    nextAttemptAt && `Next attempt: ${nextAttemptAt}.`,
    step.abridged && ABRIDGED,
  ];
  const lines = [
    `### ${escapeMarkdown(`${step.id}: ${stepSummary(step).label}`)}`,
    ...notes.flatMap((note) => (note ? escapeMarkdown(note) : [])),
    ...keyLists(step).map(({ name, keys }) => `${name}: ${keys.map((key) => `\`${key}\``).join(', ')}`),
  ];
  const allowed = (action: ActionName): boolean =>
    step.actions.some((each) => each.action === action && each.allowed);
  if (state === 'blocked' && allowed('resume')) lines.push(signalFor('resume', status, step));
  if (state === 'outcome-unknown') {
    lines.push(
      `**A reviewer is needed.** ${REVIEW_TASKS[workingKind(step)]} It was sent to ${escapeMarkdown(step.destination)} as ${escapeMarkdown(status.artifact?.filename ?? '')}. Then fill in one of these, and send it as the signal \`${ACT_SIGNAL}\`.`,
      ...REVIEW_ACTIONS.filter(allowed).map((action) => signalFor(action, status, step)),
    );
  }
  return lines;
}

export function detailsOf(snapshot: Snapshot, latest: Inbox['latest']): string {
  const { workflowId } = workflowInfo();
  const status = presentStatus(workflowId, snapshot);
  const lines = [`## ${status.state}`, escapeMarkdown(deliverySummary(status).text)];
  if (latest) {
    const key = typeof latest.key === 'string' ? excerpt(latest.key, MAX_KEY_SHOWN_CHARACTERS) : 'no key';
    const { status: verdict, reason = '' } = latest.verdict;
    lines.push(`Last action (${escapeMarkdown(key)}): **${verdict}**. ${escapeMarkdown(reason)}`);
  }
  if (status.reason) lines.push(escapeMarkdown(status.reason));
  if (status.reason && status.state === 'blocked') lines.push(signalFor('resume', status));
  const needsApproval = holdOn(status) === 'approval';
  if (needsApproval) lines.push(signalFor('approve', status));
  lines.push(...status.steps.flatMap((step) => describeStep(step, status)));
  if (status.state === 'needs-review' || status.state === 'blocked' || needsApproval) {
    const command = `temporal workflow signal --workflow-id ${workflowId} --name ${ACT_SIGNAL} --input-file action.json`;
    lines.push(
      `To send a signal, use **More Actions → Send a Signal** above, or:\n\n\`\`\`sh\n${command}\n\`\`\``,
    );
  }
  return lines.join('\n\n');
}
