// The "Current details" of Temporal's UI: what the run is doing, and what it needs from a person.
import { workflowInfo } from '@temporalio/workflow';
import { ACT_SIGNAL, ACTION_LABELS, ACTIONS, type ActionName, REVIEW_ACTIONS } from '../protocol/names';
import { escapeMarkdown } from '../protocol/present';
import { excerpt, explain } from '../protocol/reasons';
import type { Snapshot, StepView } from '../protocol/snapshot';
import { workingState } from '../protocol/states';
import type { Inbox } from './inbox';

const MAX_KEY_SHOWN_CHARACTERS = 80;

/** Only identifiers go into a code block, where Markdown cannot be escaped. */
function signalFor(action: ActionName, snapshot: Snapshot, step?: StepView): string {
  const extra: Partial<Record<ActionName, object>> = {
    'attach-receipt': {
      artifactDigest: snapshot.artifact?.digest,
      reference: '<ITS REFERENCE>',
      evidence: '<WHAT YOU SAW>',
      reason: '<WHY IT IS THIS ONE>',
    },
    'authorize-duplicate': { residualRisk: '<WHAT A DUPLICATE WOULD COST>' },
    waive: { residualRisk: '<WHAT IF IT NEVER ARRIVED>' },
  };
  const seen = step && action !== 'resume' && { step: step.id, stepRevision: step.revision };
  const key = step ? `${action}-${step.id}-${step.revision}` : `${action}-${workflowInfo().historyLength}`;
  const signal = { key, action, author: '<YOUR NAME>', ...seen, ...extra[action] };
  return `${ACTION_LABELS[action]}:\n\n\`\`\`json\n${JSON.stringify(signal, null, 2)}\n\`\`\``;
}

function describeStep(step: StepView, snapshot: Snapshot): string[] {
  const { reason, receipt, effectKey, nextAttemptAt } = step.withdrawal ?? step;
  const state = workingState(step);
  const heading = `### ${escapeMarkdown(step.id)}: ${step.withdrawal ? `withdrawal ${state}` : state}`;
  const lines = [heading];
  if (reason) lines.push(escapeMarkdown(explain(reason)));
  if (receipt)
    lines.push(
      `Receipt by ${receipt.via}${receipt.reference ? `: ${escapeMarkdown(receipt.reference)}` : ''}.`,
    );
  if (nextAttemptAt) lines.push(`Next attempt: ${nextAttemptAt}.`);
  const allowed = (action: ActionName): boolean => step.denials[ACTIONS.indexOf(action)] === '';
  if (state === 'blocked' && allowed('resume')) lines.push(signalFor('resume', snapshot, step));
  if (state === 'outcome-unknown') {
    lines.push(
      `**A reviewer is needed.** At ${escapeMarkdown(step.destination)}, look for the key \`${effectKey}\` or the file ${escapeMarkdown(snapshot.artifact?.filename ?? '')}. Then fill in one of these, and send it as the signal \`${ACT_SIGNAL}\`.`,
      ...REVIEW_ACTIONS.filter(allowed).map((action) => signalFor(action, snapshot, step)),
    );
  }
  return lines;
}

export function detailsOf(snapshot: Snapshot, latest: Inbox['latest']): string {
  const { workflowId } = workflowInfo();
  const lines = [`## ${snapshot.state}`];
  if (latest) {
    const key = typeof latest.key === 'string' ? excerpt(latest.key, MAX_KEY_SHOWN_CHARACTERS) : 'no key';
    const { status, reason = '' } = latest.verdict;
    lines.push(`Last action (${escapeMarkdown(key)}): **${status}**. ${escapeMarkdown(reason)}`);
  }
  if (snapshot.reason) lines.push(escapeMarkdown(explain(snapshot.reason)));
  if (snapshot.reason && snapshot.state === 'blocked') lines.push(signalFor('resume', snapshot));
  lines.push(...snapshot.steps.flatMap((step) => describeStep(step, snapshot)));
  if (snapshot.state === 'needs-review' || snapshot.state === 'blocked') {
    const command = `temporal workflow signal --workflow-id ${workflowId} --name ${ACT_SIGNAL} --input-file action.json`;
    lines.push(
      `To send a signal, use **More Actions → Send a Signal** above, or:\n\n\`\`\`sh\n${command}\n\`\`\``,
    );
  }
  return lines.join('\n\n');
}
