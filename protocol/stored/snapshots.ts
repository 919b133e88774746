// Reads the statuses that releases up to 0.2.0 left in memos, histories and the index. Workflows import this file.
import { listRemedies } from '../attention';
import type { Command } from '../command';
import { bouncedFor, countRecipients } from '../reports';
import type { Snapshot, StepView } from '../snapshot';
import { isOpen, isStepOpen, overallState, workingState } from '../states';

/** They stored a code for each of these, in this order, and an empty one where the action was allowed. */
const POSITIONS = [
  'check-status',
  'retry-safely',
  'attach-receipt',
  'authorize-duplicate',
  'waive',
  'resume',
  'cancel',
  'withdraw',
  'link-duplicate',
];

function permitDismissal(view: StepView): string {
  if (isStepOpen(workingState(view))) return 'still-open';
  return listRemedies(view).length ? 'allowed' : 'no-trouble';
}

export function readPermissions(view: StepView): Record<string, string> {
  const { permissions, denials = [], exactDenials, hold } = view;
  return (
    permissions ?? {
      ...Object.fromEntries(denials.map((code, position) => [POSITIONS[position], code || 'allowed'])),
      ...exactDenials,
      approve: hold === 'approval' ? 'allowed' : 'not-held',
      dismiss: permitDismissal(view),
    }
  );
}

/** They called every step with a receipt `delivered`. */
export const hidesBadNews = ({ permissions, state, duplicates, reports }: StepView): boolean =>
  !permissions &&
  state === 'delivered' &&
  Boolean(duplicates || reports?.some(({ status }) => status === 'bounced'));

/** Without the command, a mail's recipients are those that its reports name. */
export function upgradeSnapshot(snapshot: Snapshot, command?: Command): Snapshot {
  if (!snapshot.steps.some(hidesBadNews)) return snapshot;
  const steps = snapshot.steps.map((step, index): StepView => {
    if (!hidesBadNews(step)) return step;
    const bounced = bouncedFor(
      step.reports,
      countRecipients(command?.deliveries[index]?.params),
      step.receipt,
    );
    if (bounced === 'all') return { ...step, state: 'bounced' };
    return {
      ...step,
      state: step.duplicates ? 'duplicated' : 'delivered',
      partial: bounced === 'some' || undefined,
    };
  });
  return { ...snapshot, steps, state: isOpen(snapshot.state) ? snapshot.state : overallState({ steps }) };
}
