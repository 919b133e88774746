// What an action is aimed at, and whether the person may take it.

import { ACTION_TABLE, type ActionName } from '../../../protocol/action-table';
import type { Session } from '../../../protocol/api';
import { GENERATE_STEP } from '../../../protocol/names';
import { isSamePerson } from '../../../protocol/rules/same-person';
import { holdOn, isOpen } from '../../../protocol/states';
import type { Status, StepStatus } from '../../../protocol/status';
import { type ActionWords, actionWords } from '../../../protocol/words/actions';
import { type EffectKind, workingKind } from '../../../protocol/words/effects';
import { isWithdrawing } from '../../../protocol/words/summary';
import type { ActionOrder } from '../outbox/outbox';
import { formatTitle } from '../words/states';

/** With no step, the delivery as a whole. */
export interface Target {
  status: Status;
  step?: StepStatus;
}

/** These mean the same whatever the step has done meanwhile, so they name no revision. */
const TIMELESS: ActionName[] = ['check-status', 'resume', 'cancel'];

export const toTargetId = ({ status, step }: Target): string => `${status.workflowId} ${step?.id}`;

/** Changes when the step does, so that nobody decides on what they have not seen. */
export const toVersionId = (target: Target): string => `${toTargetId(target)} ${target.step?.revision}`;

/** With its key, since documents may share a name. */
export const formatTarget = ({ status, step }: Target): string =>
  `${formatTitle(status)} (${status.key})${step ? ` at ${step.id}` : ''}`;

export function findEffectKind({ status, step }: Target): EffectKind {
  if (step) return workingKind(step);
  return isWithdrawing(status) ? 'withdrawal' : 'send';
}

/** No destination can be asked about a withdrawal. */
export const appliesTo = (action: ActionName, kind: EffectKind): boolean =>
  kind === 'send' || action !== 'check-status';

/** Nothing for an action that the status does not list, which is then denied. */
const findPermission = (
  action: ActionName,
  { actions }: StepStatus,
): StepStatus['actions'][number] | undefined => actions.find((each) => each.action === action);

/** Whether a decision that was made on `seen` no longer fits the delivery. */
export function hasChanged(action: ActionName, seen: Target, latest: Status): boolean {
  // A list lags behind a status, so what was read later may be older. An erasure resets the revision.
  if (latest.revision < seen.status.revision) return latest.state === 'erased';
  if (action === 'approve') return holdOn(latest) !== 'approval';
  const step = latest.steps.find(({ id }) => id === seen.step?.id);
  if (!TIMELESS.includes(action)) return step?.revision !== seen.step?.revision;
  const isAllowed = step ? findPermission(action, step)?.allowed : isOpen(latest.state);
  return !isAllowed || findEffectKind({ status: latest, step }) !== findEffectKind(seen);
}

const isPreparation = ({ status, step }: Target): boolean =>
  !step && status.state !== 'interrupted' && !status.artifact;

/** The targets are all sends, or all withdrawals. */
export function describeAction(action: ActionName, targets: Target[]): ActionWords {
  const kind = targets[0] ? findEffectKind(targets[0]) : 'send';
  const words = actionWords(action, kind);
  if (action === 'resume' && targets.every(isPreparation)) return { ...words, label: 'Resume preparation' };
  if (action !== 'cancel' || kind === 'withdrawal') return words;
  const steps = targets.flatMap(({ status, step }) => step ?? status.steps);
  if (steps.length && steps.every(({ state }) => state === 'standby'))
    return {
      ...words,
      label: 'Cancel this fallback',
      summary: 'It then does not go, even if the step that it stands in for fails or bounces.',
    };
  if (steps.some(({ attempts }) => attempts > 0)) return { ...words, label: 'Stop remaining work' };
  if (targets.length > 1) return { ...words, label: 'Cancel the selected' };
  return { ...words, label: targets[0]?.step ? 'Cancel this step' : 'Cancel the delivery' };
}

/** Why the action is not allowed; nothing when it is. */
export function obstacleTo(
  action: ActionName,
  { status, step }: Target,
  { actions, name, identity }: Session,
): string | undefined {
  if (
    action === 'approve' &&
    isSamePerson({ name, identity }, { name: status.sender, identity: status.senderIdentity })
  )
    return 'You sent it, so another person must approve it.';
  const permission = step && findPermission(action, step);
  if (step && !permission?.allowed) return permission?.reason ?? 'This step does not offer it.';
  return actions.includes(action)
    ? undefined
    : `This needs a token with the role ${ACTION_TABLE[action].roles.join(' or ')}.`;
}

export function buildOrder(
  action: ActionName,
  target: Target,
  answers: Record<string, string> = {},
): ActionOrder {
  const { status, step } = target;
  return {
    workflowId: status.workflowId,
    title: formatTarget(target),
    label: describeAction(action, [target]).label,
    action: {
      action,
      step: action === 'resume' && isPreparation(target) ? GENERATE_STEP : step?.id,
      stepRevision: TIMELESS.includes(action) ? undefined : step?.revision,
      artifactDigest:
        action === 'attach-receipt' || action === 'approve' ? status.artifact?.digest : undefined,
      ...answers,
    },
  };
}
