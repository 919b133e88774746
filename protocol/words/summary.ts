// What became of a step or a delivery, in words that follow from its facts: what arrived, what may have, what was
// withdrawn and what remains. Workflows import this folder, so it imports no zod.

import { hasFallbacks } from '../fallbacks';
import { bouncesOf } from '../reports';
import {
  type Hold,
  holdOn,
  isOpen,
  isStepOpen,
  listDecisive,
  type StepState,
  type WorkflowState,
  workingState,
} from '../states';
import type { Status, StepStatus } from '../status';
import { holdText } from './effects';
import { fallbackText, wayTexts } from './fallbacks';
import { lookUp } from './look-up';

/** A state, or one of the cases that a state alone would misreport. */
export const LABELS = {
  recorded: 'Recorded',
  preparing: 'Preparing',
  waiting: 'Waiting',
  'needs-approval': 'Needs approval',
  paused: 'Paused',
  scheduled: 'Scheduled',
  delivering: 'Delivering',
  sending: 'Sending',
  checking: 'Checking',
  stopping: 'Stopping',
  blocked: 'Blocked',
  'needs-review': 'Needs review',
  'outcome-unknown': 'Outcome unknown',
  interrupted: 'Interrupted',
  delivered: 'Delivered',
  bounced: 'Bounced',
  'resolved-manually': 'Resolved manually',
  'possibly-duplicated': 'Delivered, possibly twice',
  duplicated: 'Delivered more than once',
  'partly-delivered': 'Partly delivered',
  unresolved: 'Unresolved',
  waived: 'Closed without knowing',
  failed: 'Failed',
  cancelled: 'Cancelled',
  skipped: 'Skipped',
  standby: 'On standby',
  withdrawing: 'Withdrawing',
  'withdrawal-blocked': 'Withdrawal blocked',
  'withdrawal-unknown': 'Withdrawal needs review',
  'withdrawal-waived': 'Withdrawal closed without knowing',
  'withdrawal-failed': 'Withdrawal failed',
  'withdrawal-cancelled': 'Withdrawal cancelled',
  withdrawn: 'Withdrawn',
  'withdrawn-manually': 'Withdrawal resolved manually',
  'partly-withdrawn': 'Partly withdrawn',
  'copy-may-remain': 'A copy may remain',
  'copy-remains': 'A copy remains',
  erased: 'Erased',
} as const satisfies Record<StepState | WorkflowState, string> & Record<string, string>;
export type SummaryKind = keyof typeof LABELS;

export interface Summary {
  kind: SummaryKind;
  label: string;
  /** Whole sentences. Empty when nothing can be said yet. */
  text: string;
}

/** A later release's state is shown as it is spelt. */
export const labelOf = (kind: SummaryKind): string => lookUp(LABELS, kind) ?? kind;

export const isDuplicated = ({ duplicates }: StepStatus): boolean => Boolean(duplicates?.length);

/** More than one copy may exist, and none is known to be a second. */
export const mayBeDuplicated = (step: StepStatus): boolean =>
  !isDuplicated(step) && (step.keysInDoubt?.length ?? 0) > (step.receipt ? 0 : 1);

const isBounced = (step: StepStatus): boolean => bouncesOf(step).length > 0;

const isPartial = ({ partial, receipt }: StepStatus): boolean => Boolean(partial || receipt?.partial);

const isWithdrawn = ({ withdrawal }: StepStatus): boolean => Boolean(withdrawal?.receipt);

/** In any other open state an attempt may be under way, of which a status knows nothing yet. */
const isAtRest = (state: StepState): boolean => state === 'outcome-unknown' || !isStepOpen(state);

function arrivalClause(step: StepStatus): string {
  const { state, receipt, keysInDoubt } = step;
  const perhapsMore = mayBeDuplicated(step) ? ', possibly more than once' : '';
  if (receipt && isBounced(step)) {
    const whom = bouncesOf(step).flatMap(({ recipient }) => recipient ?? []);
    return `it was sent${isDuplicated(step) ? ' more than once' : perhapsMore}, and bounced${whom.length ? ` for ${whom.join(', ')}` : ''}`;
  }
  if (receipt) {
    const forWhom = receipt.partial ? ' for only some of its recipients' : '';
    return `it arrived${isDuplicated(step) ? ' more than once' : ''}${forWhom}${perhapsMore}`;
  }
  if (keysInDoubt?.length) return `it may have arrived${perhapsMore}`;
  return isAtRest(state) && state !== 'standby' ? 'nothing arrived' : '';
}

function withdrawalClause(step: StepStatus): string {
  const { withdrawal } = step;
  if (!withdrawal) return '';
  const others = isDuplicated(step) ? 'another remains' : mayBeDuplicated(step) && 'another may remain';
  if (withdrawal.receipt) return others ? `; one copy was withdrawn, and ${others}` : ', and was withdrawn';
  if (withdrawal.keysInDoubt?.length)
    return others ? '; one copy may have been withdrawn' : ', and may have been withdrawn';
  return isAtRest(withdrawal.state) ? ', and was not withdrawn' : '; its withdrawal is not confirmed yet';
}

const clauseOf = (step: StepStatus): string => arrivalClause(step) + withdrawalClause(step);

const sentenceOf = (clause: string): string =>
  clause && `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;

const WITHDRAWAL_KINDS: Partial<Record<StepState, SummaryKind>> = {
  blocked: 'withdrawal-blocked',
  'outcome-unknown': 'withdrawal-unknown',
  waived: 'withdrawal-waived',
  failed: 'withdrawal-failed',
  cancelled: 'withdrawal-cancelled',
};

const HOLD_KINDS: Record<Hold, SummaryKind> = {
  approval: 'needs-approval',
  paused: 'paused',
  scheduled: 'scheduled',
};
const kindOfHold = (hold: Hold | undefined): SummaryKind | undefined => hold && lookUp(HOLD_KINDS, hold);

/** It is cancelled, and stays open only until it is known what an attempt came to. */
export const isStopping = (step: StepStatus): boolean => Boolean((step.withdrawal ?? step).cancelledBy);

function stepKind(step: StepStatus): SummaryKind {
  const { state, receipt, withdrawal } = step;
  if (isStopping(step) && !isAtRest(workingState(step))) return 'stopping';
  if (withdrawal && !withdrawal.receipt) return lookUp(WITHDRAWAL_KINDS, withdrawal.state) ?? 'withdrawing';
  if (!receipt) return (state === 'waiting' && kindOfHold(step.hold)) || state;
  if (state === 'bounced') return state;
  if (isDuplicated(step)) return withdrawal ? 'copy-remains' : 'duplicated';
  if (mayBeDuplicated(step)) return withdrawal ? 'copy-may-remain' : 'possibly-duplicated';
  if (withdrawal) return withdrawal.receipt?.via === 'manual' ? 'withdrawn-manually' : 'withdrawn';
  if (isPartial(step)) return 'partly-delivered';
  return receipt.via === 'manual' ? 'resolved-manually' : state;
}

export function stepSummary(step: StepStatus): Summary {
  const kind = stepKind(step);
  return {
    kind,
    label: labelOf(kind),
    text: [sentenceOf(clauseOf(step)), fallbackText(step)].filter(Boolean).join(' '),
  };
}

function holdsForOpenSteps({ steps }: Status, test: (step: StepStatus) => unknown): boolean {
  const open = steps.filter((step) => isStepOpen(workingState(step)));
  return open.length > 0 && open.every(test);
}

/** Whether all that is left to do is to withdraw. */
export const isWithdrawing = (status: Status): boolean =>
  holdsForOpenSteps(status, ({ withdrawal }) => withdrawal);

/** Whether a cancellation has left nothing more to stop. */
export const isAllStopping = (status: Status): boolean => holdsForOpenSteps(status, isStopping);

function deliveryKind(status: Status): SummaryKind {
  const { state } = status;
  const steps = listDecisive(status.steps);
  // Someone wanted it gone and it is still there, which matters more than how it arrived.
  if (
    !isOpen(state) &&
    state !== 'unresolved' &&
    steps.some(({ withdrawal }) => withdrawal?.state === 'failed')
  )
    return 'withdrawal-failed';
  switch (state) {
    case 'delivering':
      if (isAllStopping(status)) return 'stopping';
      return isWithdrawing(status) ? 'withdrawing' : (kindOfHold(holdOn(status)) ?? state);
    case 'duplicated':
      return steps.every(isWithdrawn) ? 'copy-remains' : state;
    case 'delivered':
      if (steps.some(({ withdrawal }) => withdrawal?.state === 'failed')) return 'withdrawal-failed';
      // A waived step is in a delivered delivery only if its fallback arrived.
      if (status.steps.some((step) => mayBeDuplicated(step) || step.state === 'waived'))
        return 'possibly-duplicated';
      return steps.some(({ receipt }) => receipt?.via === 'manual') ? 'resolved-manually' : state;
    case 'partly-delivered':
      return steps.every((step) => step.receipt && step.state !== 'bounced' && !isPartial(step))
        ? 'partly-withdrawn'
        : state;
    case 'withdrawn':
      return steps.some(mayBeDuplicated) ? 'copy-may-remain' : state;
    default:
      return state;
  }
}

/** One sentence for each set of steps that fared alike. */
function factsOf({ steps }: Status): string[] {
  const places = new Map<string, string[]>();
  for (const step of steps) {
    const clause = clauseOf(step);
    if (clause) places.set(clause, [...(places.get(clause) ?? []), step.id]);
  }
  return [...places].map(([clause, ids]) => {
    if (steps.length === 1) return sentenceOf(clause);
    return `At ${ids.length === steps.length ? 'every destination' : ids.join(', ')}: ${clause}.`;
  });
}

/** These say all that there is to say. */
const WHOLE_TEXTS: Partial<Record<SummaryKind, string>> = {
  recorded: 'It waits for a worker.',
  preparing: 'The document is being made.',
  failed: 'It was not delivered, and will not be.',
  cancelled: 'It was stopped, and nothing arrived.',
  erased: 'Its document and evidence have been erased.',
};

/** These follow the facts. */
const OUTLOOKS: Partial<Record<SummaryKind, string>> = {
  delivering: 'The delivery goes on by itself.',
  stopping: 'Nothing more is sent, and it stays open until the outcome is known.',
  'withdrawal-failed': 'Ask the destination to remove it.',
  'needs-approval': holdText('approval'),
  paused: holdText('paused'),
  scheduled: holdText('scheduled'),
  blocked: 'Something must be put right before it can go on.',
  'needs-review': 'A person must decide.',
  interrupted: 'The run ended before the delivery settled.',
  unresolved: 'A reviewer closed the review.',
};

function successText(status: Status): string {
  if (!hasFallbacks(status.steps)) return 'Every destination has the document.';
  const ways = wayTexts(status.steps);
  return (ways.length ? ways : [...factsOf(status), 'No fallback was needed.']).join(' ');
}

export function deliverySummary(status: Status): Summary {
  const kind = deliveryKind(status);
  const isPlain = kind === 'delivered' && !status.steps.some(({ withdrawal }) => withdrawal);
  const whole = isPlain ? successText(status) : lookUp(WHOLE_TEXTS, kind);
  return {
    kind,
    label: labelOf(kind),
    text:
      whole ??
      [...factsOf(status), ...wayTexts(status.steps), lookUp(OUTLOOKS, kind)].filter(Boolean).join(' '),
  };
}
