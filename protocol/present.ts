// Turns a snapshot into what people and Temporal see. Workflows import this file, so it imports no zod.

import { jsonBytes } from './abridge';
import { ACTIONS } from './action-table';
import { findBounceCause, findSubject } from './bounce-causes';
import type { CommandInput } from './command';
import { sendKeysInDoubt, withdrawalKeysInDoubt } from './keys-in-doubt';
import { explainDenial, type Reason, type ReasonCode } from './reasons';
import type { Report } from './reports';
import type { EffectView, Snapshot, StepView } from './snapshot';
import { isStepOpen, workingState } from './states';
import type { Status, StepStatus } from './status';
import { readPermissions } from './stored/snapshots';
import { changesText } from './words/approvals';
import { type EffectKind, holdText, reasonText } from './words/effects';
import { AWAITING_REPORT } from './words/reports';

type Explained = { reason?: string; reasonCode?: ReasonCode };

const explained = (reason: Reason | undefined, kind: EffectKind, inDoubt?: boolean): Explained | undefined =>
  reason && { reason: reasonText(reason, kind, inDoubt), reasonCode: reason.code };

function presentEffect<View extends EffectView>(
  { reason, doubts, ...view }: View,
  kind: EffectKind,
  keysInDoubt: string[],
): Omit<View, 'reason' | 'doubts'> & Explained & { keysInDoubt?: string[] } {
  const inDoubt = keysInDoubt.length > 0;
  return { ...view, ...explained(reason, kind, inDoubt), ...(inDoubt && { keysInDoubt }) };
}

function presentReport(report: Report): Report {
  if (report.status !== 'bounced') return report;
  const cause = findBounceCause(report);
  const about = findSubject(cause);
  return { ...report, cause, ...(about && { about }) };
}

export function presentStep(
  workflowId: string,
  view: StepView,
  run: Partial<Pick<Snapshot, 'state' | 'reason'>> = {},
): StepStatus {
  const { permissions, denials, exactDenials, remarks, withdrawal, ...send } = view;
  const codes = readPermissions(view);
  const interrupted = run.state === 'interrupted';
  const runStopped = interrupted || run.reason !== undefined;
  const resumable = runStopped && isStepOpen(workingState(view));
  return {
    ...(view.listening && view.state === 'checking' && { reason: AWAITING_REPORT }),
    ...(view.hold && { reason: holdText(view.hold) }),
    ...(view.outdatedApproval && { reason: `${changesText(view.outdatedApproval)} ${holdText('approval')}` }),
    ...presentEffect(send, 'send', sendKeysInDoubt(workflowId, view)),
    ...(view.reports && { reports: view.reports.map(presentReport) }),
    ...(view.leads && { leads: view.leads.map(presentReport) }),
    ...(withdrawal && {
      withdrawal: {
        ...presentEffect(withdrawal, 'withdrawal', withdrawalKeysInDoubt(workflowId, view.id, withdrawal)),
        limits: view.withdrawalLimits,
      },
    }),
    actions: ACTIONS.map((action) => {
      let code = action === 'resume' && resumable ? 'allowed' : codes[action];
      if (action === 'check-status' && interrupted && code === 'allowed') code = 'interrupted';
      return code === 'allowed'
        ? { action, allowed: true }
        : { action, allowed: false, reason: explainDenial(code) };
    }),
  };
}

/** Counts what is in the store, so that no reset can take it back. */
export const revisionOf = ({ steps, artifact }: Snapshot): number =>
  steps.reduce((sum, step) => sum + step.revision - 1, artifact ? 2 : 1);

/** Equal for two snapshots that lists show alike, so that a run can tell whether its row in the index is stale. */
export function fingerprintRow(snapshot: Snapshot): string {
  const { state, reason, steps } = snapshot;
  const stuck = steps.map((step) => {
    const each = workingState(step);
    return each === 'blocked' || each === 'outcome-unknown' ? each : (step.hold ?? '');
  });
  return [state, revisionOf(snapshot), reason?.code, ...stuck].join();
}

export function presentStatus(workflowId: string, snapshot: Snapshot): Status {
  const { v, definition, storeId, displaced, batchBegunAt, reason, steps, ...rest } = snapshot;
  return {
    workflowId,
    revision: revisionOf(snapshot),
    ...rest,
    ...explained(reason, 'send'),
    steps: steps.map((step) => presentStep(workflowId, step, snapshot)),
  };
}

/** Temporal's UI renders summaries and details as Markdown, where users' text must stay text. */
export const escapeMarkdown = (text: string): string =>
  text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>&|~#!@]|:(?=\/)|(?<=www)\./gi, '\\$&');

/** Temporal refuses a summary over 400 bytes. This leaves room for encryption. */
const MAX_SUMMARY_BYTES = 300;
const MAX_SUMMARY_CHARACTERS = 120;

export function summaryOf(command: unknown): string {
  // It may be a plain client's, and anything.
  const { key, document, deliveries } = Object(command) as Partial<CommandInput>;
  const { filename, template, data } = document ?? {};
  const words = (parts: unknown[]): string[] => parts.filter((part) => typeof part === 'string');
  const [name = 'a file'] = words([filename, words([template, data?.number]).join(' ') || undefined]);
  const steps = Array.isArray(deliveries) ? deliveries.map((step) => step?.id ?? step?.destination) : [];
  let summary = '';
  let bytes = 0;
  for (const character of `${name} (${words([key])}) → ${words(steps).join(', ')}`) {
    if (summary.length >= MAX_SUMMARY_CHARACTERS || bytes >= MAX_SUMMARY_BYTES)
      return `${escapeMarkdown(summary)}…`;
    bytes += jsonBytes(escapeMarkdown(character)) - 2;
    summary += character;
  }
  return escapeMarkdown(summary);
}
