// Turns a snapshot into what people and Temporal see. Workflows import this file, so it imports no zod.
import { jsonBytes } from './abridge';
import { ACTIONS, type SEARCH_ATTRIBUTES } from './names';
import { explain, explainDenial, type Reason, type ReasonCode } from './reasons';
import type { Snapshot, StepView } from './snapshot';
import { isStepOpen, workingState } from './states';
import type { Status, StepStatus } from './status';

function explained<View extends { reason?: Reason }>({
  reason,
  ...view
}: View): Omit<View, 'reason'> & { reason?: string; reasonCode?: ReasonCode } {
  return reason ? { ...view, reason: explain(reason), reasonCode: reason.code } : view;
}

function presentStep({ denials, exactDenials, withdrawal, ...step }: StepView, run: Snapshot): StepStatus {
  const interrupted = run.state === 'interrupted';
  const runStopped = interrupted || run.reason !== undefined;
  const resumable = runStopped && isStepOpen(workingState({ ...step, withdrawal }));
  return {
    ...explained(step),
    ...(withdrawal && { withdrawal: { ...explained(withdrawal), limits: step.withdrawalLimits } }),
    actions: ACTIONS.map((action, index) => {
      let denial = action === 'resume' && resumable ? '' : denials[index];
      if (action === 'check-status' && interrupted && denial === '') denial = 'interrupted';
      // Only the empty code allows: an action that the list has no place for is denied.
      if (denial === '') return { action, allowed: true };
      return { action, allowed: false, reason: explainDenial(exactDenials?.[action], denial) };
    }),
  };
}

/** Counts what is in the store, so that no reset can take it back. */
export const revisionOf = ({ steps, artifact }: Snapshot): number =>
  steps.reduce((sum, step) => sum + step.revision - 1, artifact ? 2 : 1);

export function presentStatus(workflowId: string, snapshot: Snapshot): Status {
  const { v, definition, storeId, displaced, steps, ...rest } = snapshot;
  return {
    workflowId,
    revision: revisionOf(snapshot),
    ...explained(rest),
    steps: steps.map((step) => presentStep(step, snapshot)),
  };
}

export function searchAttributesOf(snapshot: Snapshot): Record<keyof typeof SEARCH_ATTRIBUTES, string[]> {
  const optional = (value: string | undefined): string[] => (value ? [value] : []);
  return {
    Z29cState: [snapshot.state],
    Z29cSubject: optional(snapshot.subject),
    Z29cKey: optional(snapshot.key),
    Z29cBatch: optional(snapshot.batch),
    Z29cDestinations: [...new Set(snapshot.steps.map((step) => step.destination))],
  };
}

/** Temporal's UI renders summaries and details as Markdown, where users' text must stay text. */
export const escapeMarkdown = (text: string): string =>
  text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>&|~#!@]|:(?=\/)|(?<=www)\./gi, '\\$&');

/** Temporal refuses a summary over 400 bytes. This leaves room for encryption. */
const MAX_SUMMARY_BYTES = 300;
const MAX_SUMMARY_CHARACTERS = 120;

export function summaryOf({ key, steps }: Snapshot): string {
  let summary = '';
  let bytes = 0;
  for (const character of `${key} → ${steps.map((step) => step.id).join(', ')}`) {
    if (summary.length >= MAX_SUMMARY_CHARACTERS || bytes >= MAX_SUMMARY_BYTES)
      return `${escapeMarkdown(summary)}…`;
    bytes += jsonBytes(escapeMarkdown(character)) - 2;
    summary += character;
  }
  return escapeMarkdown(summary);
}
