// Every action on a delivery. Workflows import this file, so it imports nothing.

interface ActionFacts {
  label: string;
  summary: string;
  /** The harm that it may do. */
  warning?: string;
  /** Through a gateway, any one of these. */
  roles: ('sender' | 'reviewer' | 'approver')[];
  /** It answers an unknown outcome. */
  isReview?: true;
  /** It makes an interrupted delivery go on. Only those that say so do, so that a new one sends nothing. */
  goesOn?: true;
}

const TABLE = {
  'check-status': {
    label: 'Check status',
    summary: 'Asks the destination again. Sends nothing.',
    roles: ['reviewer'],
    isReview: true,
  },
  'retry-safely': {
    label: 'Retry delivery safely',
    summary: 'Sends it again where that cannot make a further copy.',
    roles: ['reviewer'],
    isReview: true,
    goesOn: true,
  },
  'attach-receipt': {
    label: 'Attach verified evidence',
    summary: 'You found it at the destination. Sends nothing.',
    roles: ['reviewer'],
    isReview: true,
    goesOn: true,
  },
  'authorize-duplicate': {
    label: 'Send again and accept a possible duplicate',
    summary: 'Sends it once more, under a new key.',
    warning: 'If an earlier attempt arrived, the destination will have it more than once.',
    roles: ['reviewer'],
    isReview: true,
    goesOn: true,
  },
  waive: {
    label: 'Close without knowing',
    summary: 'Sends nothing more, and records that nobody knows.',
    warning: 'It may never have arrived, and Z29C will stop trying to find out.',
    roles: ['reviewer'],
    isReview: true,
    goesOn: true,
  },
  resume: {
    label: 'Resume delivery',
    summary: 'Goes on from where it stopped. Nothing is sent twice.',
    roles: ['sender', 'reviewer'],
    goesOn: true,
  },
  cancel: {
    label: 'Cancel',
    summary: 'Sends nothing more. What has arrived stays, and what is unknown stays unknown.',
    roles: ['sender', 'reviewer', 'approver'],
  },
  withdraw: {
    label: 'Request withdrawal',
    summary: 'Asks the destination to take the document back.',
    roles: ['sender', 'reviewer'],
  },
  'link-duplicate': {
    label: 'Link a duplicate',
    summary: 'Records a second copy that you found there.',
    roles: ['reviewer'],
  },
  approve: {
    label: 'Approve',
    summary: 'Lets this very document go. Your name is kept with it.',
    roles: ['approver'],
  },
  dismiss: {
    label: 'Dismiss',
    summary: 'Takes it off Needs attention until something new goes wrong. Sends nothing.',
    roles: ['sender', 'reviewer'],
  },
} satisfies Record<string, ActionFacts>;

export type ActionName = keyof typeof TABLE;
export const ACTION_TABLE: Record<ActionName, ActionFacts> = TABLE;
export const ACTIONS = Object.keys(TABLE) as ActionName[];
export const REVIEW_ACTIONS = ACTIONS.filter((action) => ACTION_TABLE[action].isReview);
export const ACTION_LABELS = Object.fromEntries(
  ACTIONS.map((action) => [action, TABLE[action].label]),
) as Record<ActionName, string>;
