// How each state looks. Waiting is grey, work is blue, and only what needs a person is amber.

import {
  Ban,
  CalendarClock,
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
  MailX,
  Search,
  SkipForward,
  Stamp,
  Undo2,
  Unplug,
  UserCheck,
  UserX,
} from 'lucide-react';
import type { BatchState, BatchStatus } from '../../../protocol/batch';
import { documentName } from '../../../protocol/document-facts';
import type { ReportStatus } from '../../../protocol/reports';
import type { Status, StepStatus } from '../../../protocol/status';
import { batchSummary } from '../../../protocol/words/batches';
import { lookUp } from '../../../protocol/words/look-up';
import { deliverySummary, labelOf, type SummaryKind, stepSummary } from '../../../protocol/words/summary';

export type Tone = 'neutral' | 'info' | 'good' | 'warning' | 'bad' | 'manual';

export interface Look {
  label: string;
  tone: Tone;
  icon: LucideIcon;
}

const STYLES: Record<SummaryKind, [Tone, LucideIcon]> = {
  recorded: ['neutral', Inbox],
  preparing: ['info', LoaderCircle],
  waiting: ['neutral', Clock],
  'needs-approval': ['warning', Stamp],
  paused: ['neutral', CirclePause],
  scheduled: ['neutral', CalendarClock],
  delivering: ['info', LoaderCircle],
  sending: ['info', LoaderCircle],
  checking: ['info', Search],
  stopping: ['info', Ban],
  blocked: ['bad', CirclePause],
  'needs-review': ['warning', CircleHelp],
  'outcome-unknown': ['warning', CircleHelp],
  interrupted: ['bad', Unplug],
  delivered: ['good', CircleCheck],
  bounced: ['bad', MailX],
  'resolved-manually': ['manual', UserCheck],
  'possibly-duplicated': ['warning', Copy],
  duplicated: ['warning', Copy],
  'partly-delivered': ['warning', CircleDashed],
  unresolved: ['manual', UserX],
  waived: ['manual', UserX],
  failed: ['bad', CircleX],
  cancelled: ['neutral', Ban],
  skipped: ['neutral', SkipForward],
  standby: ['neutral', Clock],
  withdrawing: ['info', LoaderCircle],
  'withdrawal-blocked': ['bad', CirclePause],
  'withdrawal-unknown': ['warning', CircleHelp],
  'withdrawal-waived': ['manual', UserX],
  'withdrawal-failed': ['bad', CircleX],
  'withdrawal-cancelled': ['neutral', Ban],
  withdrawn: ['neutral', Undo2],
  'withdrawn-manually': ['manual', UserCheck],
  'partly-withdrawn': ['neutral', Undo2],
  'copy-may-remain': ['warning', Copy],
  'copy-remains': ['warning', Copy],
  erased: ['neutral', Eraser],
};

export const REPORT_TONES: Record<ReportStatus, Tone> = {
  accepted: 'neutral',
  deferred: 'warning',
  delivered: 'good',
  complained: 'warning',
  bounced: 'bad',
};

export function findLook(kind: SummaryKind): Look {
  // A later release may have states that this one does not know.
  const [tone, icon] = lookUp(STYLES, kind) ?? ['neutral', CircleDashed];
  return { label: labelOf(kind), tone, icon };
}

export const stepLook = (step: StepStatus): Look => findLook(stepSummary(step).kind);

export const statusLook = (status: Status): Look => findLook(deliverySummary(status).kind);

/** A batch's states look like those of a delivery. */
export function batchLook(batch: BatchStatus): Look {
  const { state, counts, total } = batch;
  const hasAllGone = counts.delivered + counts.sentLater + counts.alreadyRecorded === total;
  const kind: Exclude<BatchState, 'ended'> | SummaryKind =
    state !== 'ended' ? state : hasAllGone ? 'delivered' : 'partly-delivered';
  return { ...findLook(kind), label: batchSummary(batch).label };
}

export const formatTitle = ({ document, artifact, steps }: Status): string =>
  documentName(document) ||
  artifact?.filename ||
  (steps.length ? `Delivery to ${steps.map(({ id }) => id).join(', ')}` : 'Delivery');
