// What people are told of a batch, on the command line, in the web app and in Temporal's UI.
import type { BatchActionName, BatchState, BatchStatus, Count, RunName, Standing } from '../batch';
import { isOpen } from '../states';
import type { Status } from '../status';
import { changesText } from './approvals';
import { lookUp } from './look-up';

const STATES: Record<BatchState, [label: string, text: string]> = {
  recorded: ['Recorded', 'Its deliveries were recorded one by one.'],
  'needs-approval': ['Needs approval', 'What waits goes only once someone approves it.'],
  scheduled: ['Scheduled', 'It goes by itself when its time comes.'],
  paused: ['Paused', 'Only sends that had already begun finish. The rest wait until it is resumed.'],
  sending: ['Sending', 'It goes on by itself.'],
  blocked: ['Blocked', 'No further row is released until something has been put right.'],
  interrupted: [
    'Interrupted',
    'It has no run in Temporal, so no further row is released until it is resumed.',
  ],
  ended: ['Ended', 'Each delivery has settled, or waits for a person.'],
  cancelled: [
    'Cancelled',
    'Nothing more of it is sent. What has arrived stays, and what is unknown stays unknown.',
  ],
};

export function batchSummary({ state, outdatedApproval, reason, countsLag }: BatchStatus): {
  label: string;
  text: string;
} {
  const [label, text] = lookUp(STATES, state) ?? [state, ''];
  const lag = countsLag && 'The counts may be behind; the report shows each row as it is now.';
  return {
    label,
    text: [outdatedApproval && changesText(outdatedApproval), text, reason, lag].filter(Boolean).join(' '),
  };
}

export const COUNT_LABELS: Record<Count, string> = {
  delivered: 'Delivered',
  sentLater: 'Sent later',
  unsuccessful: 'Ended another way',
  waitingForPerson: 'Waiting for a person',
  underWay: 'Under way',
  unreleased: 'Not released',
  alreadyRecorded: 'Already recorded',
  failedBefore: 'Failed or cancelled before',
  conflicts: 'Conflicts',
  refused: 'Refused or expired',
  erased: 'Erased',
};

export const STANDING_LABELS: Record<Standing, string> = {
  new: 'New',
  retry: 'To be sent again',
  waiting: 'Already waiting',
  'already-recorded': 'Already recorded',
  'failed-before': 'Failed or cancelled before',
  conflict: 'In conflict',
};

export const BATCH_ACTION_WORDS: Record<BatchActionName, { label: string; summary: string }> = {
  approve: { label: 'Approve', summary: 'Lets these documents go. Your name is kept with it.' },
  schedule: { label: 'Schedule', summary: 'Holds what has not gone yet until then.' },
  pause: { label: 'Pause', summary: 'Only sends that have already begun finish.' },
  resume: { label: 'Resume', summary: 'Goes on from where it stopped. Nothing is sent twice.' },
  cancel: {
    label: 'Cancel the batch',
    summary:
      'Sends nothing more. Rows that were never released can be run again as they are, and the others by a retry that asks for cancelled rows.',
  },
};

const EVENTS: Record<BatchStatus['log'][number]['event'], string> = {
  add: 'Added',
  retry: 'Added for a retry',
  change: 'Changed',
  end: 'Ended',
  approve: 'Approved',
  schedule: 'Scheduled',
  pause: 'Paused',
  resume: 'Resumed',
  cancel: 'Cancelled',
};

export function eventText({ event, author, documents, rejected }: BatchStatus['log'][number]): string {
  const what = rejected ? `Not applied: ${event}` : (lookUp(EVENTS, event) ?? event);
  const count = documents === undefined ? '' : `: ${documents} document${documents === 1 ? '' : 's'}`;
  return `${what}${author ? ` by ${author}` : ''}${count}`;
}

export const totalsText = (totals: BatchStatus['totals']): string =>
  Object.entries(totals)
    .map(([currency, amount]) => `${amount} ${currency}`.trim())
    .join(', ');

/** Whether anything was sent under a delivery's key. */
export function sentText({ state, steps }: Status): string {
  if (state === 'erased') return 'it has been erased, so nobody can say what was sent under it';
  const arrived = steps.filter(({ receipt }) => receipt).map(({ id }) => id);
  const doubted = steps
    .filter(({ receipt, keysInDoubt }) => !receipt && keysInDoubt?.length)
    .map(({ id }) => id);
  const clauses = [
    arrived.length > 0 && `it was sent to ${arrived.join(', ')}`,
    doubted.length > 0 && `it may have arrived at ${doubted.join(', ')}`,
    isOpen(state) && 'it is still open',
  ];
  return clauses.filter(Boolean).join(', and ') || 'nothing was sent under it';
}

/** `fate`: what became of the key, if its retries say more than its own status. */
export function conflictText(
  status: Status | undefined,
  { fate = status && sentText(status), hasFailed = false } = {},
): string {
  const remedy = hasFailed
    ? 'to send what did not arrive, use --retry-failed, or upload it as the corrected file'
    : 'to replace that, make a correction of it under a new key';
  return ['this key was used for other content, and nothing changed', fate, remedy]
    .filter(Boolean)
    .join('; ');
}

export const runText = ({ name, run }: RunName): string => `run ${run} of ${name}`;

export const waitingText = (run: RunName): string => `it waits in ${runText(run)}, and goes only with that`;

export const JOINS_HOLD = 'An earlier run of this name is held for approval, so these rows need one too.';
