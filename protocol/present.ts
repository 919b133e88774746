// Turns a snapshot into what people and Temporal see. Workflows import this file, so it imports no zod.
import { ACTIONS, type SEARCH_ATTRIBUTES } from './names';
import { DENIALS, explain, type Reason, type ReasonCode } from './reasons';
import type { Snapshot, StepView } from './snapshot';
import { isStepOpen, workingState } from './states';
import type { Status, StepStatus } from './status';

function explained<View extends { reason?: Reason }>({
  reason,
  ...view
}: View): Omit<View, 'reason'> & { reason?: string; reasonCode?: ReasonCode } {
  return reason ? { ...view, reason: explain(reason), reasonCode: reason.code } : view;
}

function presentStep({ denials, withdrawal, ...step }: StepView, run: Snapshot): StepStatus {
  const interrupted = run.state === 'interrupted';
  const runStopped = interrupted || run.reason !== undefined;
  const resumable = runStopped && isStepOpen(workingState({ ...step, withdrawal }));
  return {
    ...explained(step),
    ...(withdrawal && { withdrawal: { ...explained(withdrawal), limits: step.withdrawalLimits } }),
    actions: ACTIONS.map((action, index) => {
      let denial = action === 'resume' && resumable ? '' : denials[index];
      if (action === 'check-status' && interrupted) denial ||= 'interrupted';
      return denial ? { action, allowed: false, reason: DENIALS[denial] } : { action, allowed: true };
    }),
  };
}

/** Counts what is in the store, so that no reset can take it back. */
export const revisionOf = ({ steps, artifact }: Snapshot): number =>
  steps.reduce((sum, step) => sum + step.revision - 1, artifact ? 2 : 1);

export function presentStatus(workflowId: string, snapshot: Snapshot): Status {
  const { v, definition, storeId, steps, ...rest } = snapshot;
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

/** Temporal refuses a summary over 400 bytes, and a character takes up to three. */
const MAX_SUMMARY_CHARACTERS = 120;

export function summaryOf({ key, steps }: Snapshot): string {
  const characters = [...`${key} → ${steps.map((step) => step.id).join(', ')}`];
  let summary = '';
  for (const character of characters) {
    if (summary.length >= MAX_SUMMARY_CHARACTERS) return `${escapeMarkdown(summary)}…`;
    summary += character;
  }
  return escapeMarkdown(summary);
}
