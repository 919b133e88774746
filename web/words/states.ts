// How each state looks and reads. Waiting is grey, work is blue, and only what needs a person is amber.
import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CirclePause,
  CircleX,
  Clock,
  Copy,
  Eraser,
  Inbox,
  LoaderCircle,
  type LucideIcon,
  Search,
  SkipForward,
  Undo2,
  Unplug,
  UserCheck,
  UserX,
} from 'lucide-react';
import type { Receipt } from '../../protocol/snapshot';
import { type StepState, type WorkflowState, workingState } from '../../protocol/states';
import type { Status, StepStatus } from '../../protocol/status';

export type Tone = 'neutral' | 'info' | 'good' | 'warning' | 'bad' | 'manual';

export interface Look {
  label: string;
  tone: Tone;
  icon: LucideIcon;
}

const look = (label: string, tone: Tone, icon: LucideIcon): Look => ({ label, tone, icon });

export const WORKFLOW_LOOKS: Record<WorkflowState, Look> = {
  recorded: look('Recorded', 'neutral', Inbox),
  preparing: look('Preparing', 'info', LoaderCircle),
  delivering: look('Delivering', 'info', LoaderCircle),
  blocked: look('Blocked', 'bad', CirclePause),
  'needs-review': look('Needs review', 'warning', CircleHelp),
  interrupted: look('Interrupted', 'bad', Unplug),
  delivered: look('Delivered', 'good', CircleCheck),
  'partly-delivered': look('Partly delivered', 'warning', CircleDashed),
  unresolved: look('Unresolved', 'manual', UserX),
  failed: look('Failed', 'bad', CircleX),
  cancelled: look('Cancelled', 'neutral', Ban),
  withdrawn: look('Withdrawn', 'neutral', Undo2),
  erased: look('Erased', 'neutral', Eraser),
};

export const WORKFLOW_MEANINGS: Record<WorkflowState, string> = {
  recorded: 'It waits for a worker. You can close this page.',
  preparing: 'The document is being made. You can close this page.',
  delivering: 'It is on its way. You can close this page.',
  blocked: 'Something must be put right before it can go on.',
  'needs-review': 'Nobody can know whether it arrived, so a person must decide.',
  interrupted: 'The run ended before the delivery settled.',
  delivered: 'Every destination has the document.',
  'partly-delivered': 'It reached only some of those that it was meant for.',
  unresolved: 'A reviewer closed it without knowing whether it arrived.',
  failed: 'It was not delivered, and will not be.',
  cancelled: 'It was stopped, and nothing arrived.',
  withdrawn: 'It was delivered, then taken back.',
  erased: 'Its document and evidence have been erased.',
};

const STEP_LOOKS: Record<StepState, Look> = {
  waiting: look('Waiting', 'neutral', Clock),
  sending: look('Sending', 'info', LoaderCircle),
  checking: look('Checking', 'info', Search),
  blocked: WORKFLOW_LOOKS.blocked,
  'outcome-unknown': look('Outcome unknown', 'warning', CircleHelp),
  delivered: WORKFLOW_LOOKS.delivered,
  failed: WORKFLOW_LOOKS.failed,
  cancelled: WORKFLOW_LOOKS.cancelled,
  skipped: look('Skipped', 'neutral', SkipForward),
  waived: look('Closed without knowing', 'manual', UserX),
  withdrawn: WORKFLOW_LOOKS.withdrawn,
};

const DUPLICATED = look('Delivered more than once', 'warning', Copy);
const MAYBE_DUPLICATED = look('Delivered, possibly twice', 'warning', Copy);
const MANUAL = look('Resolved manually', 'manual', UserCheck);

export function stepLook(step: StepStatus): Look {
  const { state, withdrawal, receipt, duplicates, reasonCode } = step;
  if (withdrawal && state !== 'withdrawn') {
    const working = STEP_LOOKS[workingState(step)];
    return { ...working, label: `Withdrawal: ${working.label.toLowerCase()}` };
  }
  if (withdrawal?.receipt?.via === 'manual') return { ...MANUAL, label: 'Withdrawal resolved manually' };
  if (state !== 'delivered') return STEP_LOOKS[state];
  if (duplicates?.length) return DUPLICATED;
  if (reasonCode === 'possible-duplicate') return MAYBE_DUPLICATED;
  if (receipt?.partial) return WORKFLOW_LOOKS['partly-delivered'];
  return receipt?.via === 'manual' ? MANUAL : STEP_LOOKS.delivered;
}

/** A delivery is plain green only if each of its steps is. */
export function statusLook({ state, steps }: Status): Look {
  const looks = state === 'delivered' ? steps.map(stepLook) : [];
  return [DUPLICATED, MAYBE_DUPLICATED, MANUAL].find((each) => looks.includes(each)) ?? WORKFLOW_LOOKS[state];
}

export const RECEIPT_SOURCES: Record<Receipt['via'], string> = {
  response: 'The destination’s reply',
  replay: 'A safe repeat under the same key, after a lost reply',
  lookup: 'A look-up at the destination, after a lost reply',
  manual: 'A reviewer’s word, not the destination’s',
};

export const titleOf = ({ artifact, steps }: Status): string =>
  artifact?.filename ?? (steps.length ? `Delivery to ${steps.map(({ id }) => id).join(', ')}` : 'Delivery');
