// Workflows import this file, so it imports no zod.
import { findFallback, type Link, listFallbacks, listPredecessors } from './fallbacks';

export const STEP_STATES = [
  'waiting', // for the document, an earlier step, a backoff or a hold; nothing is in doubt
  'sending', // a worker is sending, or about to
  'checking', // a reply was lost; a replay or a look-up is finding out what happened
  'blocked', // nothing is in doubt; it tries again slowly, or at once on `resume`
  'outcome-unknown', // an effect may exist; only evidence or a reviewer ends this
  'delivered', // there is a receipt, and it reached some recipient at least
  'bounced', // the destination took it, and then reported that it reached nobody
  'duplicated', // it arrived more than once
  'failed', // refused, or too late; no effect exists or can appear
  'cancelled', // no effect exists or can appear
  'skipped', // a step in `after` was not delivered, or a fallback's turn cannot come; no effect exists or can appear
  'waived', // a reviewer closed it without knowing
  'withdrawn', // delivered, and the destination accepted the withdrawal
  'standby', // a fallback whose turn has not come; it keeps nothing open, and a late bounce may yet release it
] as const;
export type StepState = (typeof STEP_STATES)[number];

/** Why a step that could be sent is not. Where several apply, a status shows the first. */
export const HOLDS = ['approval', 'paused', 'scheduled'] as const;
export type Hold = (typeof HOLDS)[number];

/** The first hold on any step. */
export const holdOn = ({ steps }: { steps: { hold?: Hold }[] }): Hold | undefined =>
  HOLDS.find((hold) => steps.some((step) => step.hold === hold));

export const OPEN_STATES = [
  'recorded', // Temporal holds the command; no worker has reported yet
  'preparing',
  'delivering',
  'blocked',
  'needs-review',
  'interrupted', // the run ended before the delivery settled; `resume` starts another
] as const;
export const SETTLED_STATES = [
  'delivered', // the only success: every step or its fallback has a receipt, with no known bounce or second copy
  'partly-delivered',
  'bounced',
  'duplicated',
  'unresolved', // a step was waived
  'failed',
  'cancelled',
  'withdrawn',
  'erased',
] as const;
export const WORKFLOW_STATES = [...OPEN_STATES, ...SETTLED_STATES] as const;
export type WorkflowState = (typeof WORKFLOW_STATES)[number];

/** A state of a later release counts as open, since nothing says that it has settled. */
export const isOpen = (state: WorkflowState): boolean =>
  !(SETTLED_STATES as readonly string[]).includes(state);

export const needsPerson = (state: WorkflowState): boolean =>
  state === 'needs-review' || state === 'blocked' || state === 'interrupted';

/** As `needsPerson`, and also for an approval or the end of a pause. */
export const waitsForPerson = (status: { state: WorkflowState; steps: { hold?: Hold }[] }): boolean =>
  needsPerson(status.state) || status.steps.some(({ hold }) => hold === 'approval' || hold === 'paused');

/** What a person may have to do about a delivery, the most urgent first. */
export const NEXT_STEPS = [
  'review', // an outcome is unknown
  'resume', // it is blocked or interrupted
  'fix-address', // a mail bounced or was refused for an address that is dead
  'send-again', // it bounced or was refused for any other cause
  'check-bounce', // a bounce is unconfirmed, or does not show whose it is
  'correct', // a step failed, or was skipped because one did
  'remove-copy', // it arrived twice, or its withdrawal was refused
  'ask-recipient', // a mail was marked as spam
  'await-correction', // its correction has yet to arrive
] as const;
export type NextStep = (typeof NEXT_STEPS)[number];

const SETTLED_STEP_STATES: StepState[] = [
  'delivered',
  'bounced',
  'duplicated',
  'failed',
  'cancelled',
  'skipped',
  'waived',
  'withdrawn',
  'standby',
];

export const isStepOpen = (state: StepState): boolean => !SETTLED_STEP_STATES.includes(state);

export const hadNoEffect = (state: StepState): state is 'failed' | 'cancelled' | 'skipped' =>
  state === 'failed' || state === 'cancelled' || state === 'skipped';

export const hasArrived = (state: StepState): boolean => state === 'delivered' || state === 'duplicated';

/** The state of what a step is working on: its withdrawal once there is one, else its send. */
export const workingState = (step: { state: StepState; withdrawal?: { state: StepState } }): StepState =>
  step.withdrawal?.state ?? step.state;

type Fate = Link & { state: StepState; fallbackCause?: string };

/** Its fallback's turn has come, or would have, since it did not reach those whom it was for. */
const gaveWay = (step: Fate, steps: Fate[]): boolean => Boolean(findFallback(step, steps)?.fallbackCause);

/** A fallback that arrived although a step that it stood in for did too, as after a waiver. */
export const isSecondCopy = (step: Fate, steps: Fate[]): boolean =>
  hasArrived(step.state) &&
  listPredecessors(step, steps).some((earlier) => hasArrived(earlier.state) && !gaveWay(earlier, steps));

/** One of its fallbacks has arrived in its place. */
export const wasMadeGood = (step: Fate, steps: Fate[]): boolean =>
  (!hasArrived(step.state) || gaveWay(step, steps)) &&
  listFallbacks(step, steps).some(({ state }) => hasArrived(state));

export const isUnusedFallback = ({ fallbackFor, state }: Fate): boolean =>
  fallbackFor !== undefined && (state === 'standby' || hadNoEffect(state));

/** Those that say what became of the document: not a fallback that sent nothing, nor a step that one has made good. */
export const listDecisive = <Step extends Fate>(steps: Step[]): Step[] =>
  steps.filter((step) => !isUnusedFallback(step) && !wasMadeGood(step, steps));

interface Progress {
  steps: (Fate &
    Parameters<typeof workingState>[0] & { partial?: boolean; receipt?: { partial?: boolean } })[];
  artifact?: object;
  reason?: object;
}

/** The first row that fits wins. Success, exit codes, counts and words all follow from this state. */
export function overallState({ steps: all, artifact, reason }: Progress): WorkflowState {
  const working = all.map(workingState);
  if (working.includes('outcome-unknown')) return 'needs-review';
  if (working.some(isStepOpen)) {
    if (reason || working.includes('blocked')) return 'blocked';
    return artifact ? 'delivering' : 'preparing';
  }
  const steps = listDecisive(all);
  if (steps.map(workingState).includes('waived')) return 'unresolved';
  const states = steps.map((step) => step.state);
  if (steps.every(({ state, partial, receipt }) => hasArrived(state) && !partial && !receipt?.partial))
    return states.includes('duplicated') || steps.some((step) => isSecondCopy(step, all))
      ? 'duplicated'
      : 'delivered';
  if (states.some(hasArrived)) return 'partly-delivered';
  return (['withdrawn', 'bounced', 'failed'] as const).find((state) => states.includes(state)) ?? 'cancelled';
}
