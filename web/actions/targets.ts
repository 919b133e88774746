// What an action is aimed at, and whether the person may take it.
import type { Session } from '../../protocol/api';
import { ACTION_LABELS, type ActionName, GENERATE_STEP } from '../../protocol/names';
import type { Status, StepStatus } from '../../protocol/status';
import type { ActionOrder } from '../outbox/outbox';
import { titleOf } from '../words/states';

/** With no step, the delivery as a whole. */
export interface Target {
  status: Status;
  step?: StepStatus;
}

/** These mean the same whatever the step has done meanwhile, so they name no revision. */
const TIMELESS: ActionName[] = ['check-status', 'resume', 'cancel'];

/** Changes when the step does, so that nobody decides on what they have not seen. */
export const versionOf = ({ status, step }: Target): string =>
  `${status.workflowId} ${step?.id} ${step?.revision}`;

export const hasChanged = (action: ActionName, seen: Target[], current: Target[]): boolean =>
  !TIMELESS.includes(action) && seen.map(versionOf).join() !== current.map(versionOf).join();

const isPreparation = ({ status, step }: Target): boolean =>
  !step && status.state !== 'interrupted' && !status.artifact;

export function labelOf(action: ActionName, target?: Target): string {
  if (target && action === 'resume' && isPreparation(target)) return 'Resume preparation';
  const steps = target?.step ? [target.step] : (target?.status.steps ?? []);
  if (action === 'cancel' && steps.some(({ attempts }) => attempts > 0)) return 'Stop remaining work';
  return ACTION_LABELS[action];
}

/** Why the action is not allowed; nothing when it is. */
export function obstacleTo(action: ActionName, { step }: Target, { actions }: Session): string | undefined {
  const permission = step?.actions.find((each) => each.action === action);
  if (permission && !permission.allowed) return permission.reason;
  return actions.includes(action) ? undefined : 'This needs a token with the role reviewer.';
}

export function orderOf(
  action: ActionName,
  target: Target,
  answers: Record<string, string> = {},
): ActionOrder {
  const { status, step } = target;
  return {
    workflowId: status.workflowId,
    title: step ? `${status.artifact?.filename ?? 'Delivery'} to ${step.id}` : titleOf(status),
    label: labelOf(action, target),
    action: {
      action,
      step: action === 'resume' && isPreparation(target) ? GENERATE_STEP : step?.id,
      stepRevision: TIMELESS.includes(action) ? undefined : step?.revision,
      artifactDigest: action === 'attach-receipt' ? status.artifact?.digest : undefined,
      ...answers,
    },
  };
}
