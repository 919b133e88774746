// What each action is called and what it does, for a send and for a withdrawal.

import { ACTION_TABLE, type ActionName } from '../action-table';
import type { Entry } from '../journal';
import type { EffectKind } from './effects';

export interface ActionWords {
  label: string;
  summary: string;
  /** The harm that it may do. */
  warning?: string;
}

const FOR_A_WITHDRAWAL: Partial<Record<ActionName, ActionWords>> = {
  'retry-safely': {
    label: 'Retry the withdrawal safely',
    summary: 'Sends the withdrawal again where it cannot take effect twice.',
  },
  'attach-receipt': {
    label: 'Confirm that it was withdrawn',
    summary: 'You saw that the destination has withdrawn it. Sends nothing.',
  },
  'authorize-duplicate': {
    label: 'Send the withdrawal again',
    summary: 'Asks once more, under a new key. The document is not sent again.',
    warning: 'If an earlier attempt took effect, the destination gets the withdrawal more than once.',
  },
  waive: {
    label: 'Close the withdrawal without knowing',
    summary: 'Asks no more, and records that nobody knows whether it was withdrawn.',
    warning: 'The destination may still have the document, and Z29C will stop trying to find out.',
  },
  resume: { label: 'Resume the withdrawal', summary: 'Tries the withdrawal again now.' },
  cancel: {
    label: 'Stop the withdrawal',
    summary: 'Asks no more. If an attempt has already taken effect, the document stays withdrawn.',
  },
};

export const actionWords = (action: ActionName, kind: EffectKind): ActionWords =>
  (kind === 'withdrawal' && FOR_A_WITHDRAWAL[action]) || ACTION_TABLE[action];

/** The fields that a person must fill in, each with a placeholder that an action refuses. */
export function blanksOf(action: ActionName, kind: EffectKind): Record<string, string> {
  const isSend = kind === 'send';
  switch (action) {
    case 'attach-receipt':
      return {
        ...(isSend && { reference: '<ITS REFERENCE>' }),
        evidence: '<WHAT YOU SAW>',
        reason: '<WHY IT IS THIS ONE>',
      };
    case 'authorize-duplicate':
      return {
        residualRisk: isSend ? '<WHAT A DUPLICATE WOULD COST>' : '<WHAT A SECOND WITHDRAWAL WOULD COST>',
      };
    case 'waive':
      return { residualRisk: isSend ? '<WHAT IF IT NEVER ARRIVED>' : '<WHAT IF IT IS STILL THERE>' };
    case 'dismiss':
      return { reason: '<WHY NOTHING IS LEFT TO DO>' };
    default:
      return {};
  }
}

/** What a reviewer is to find out. */
export const REVIEW_TASKS: Record<EffectKind, string> = {
  send: 'Search the destination for the document.',
  withdrawal: 'See whether the destination has withdrawn the document.',
};

/** A withdrawal's journal begins with the request for it. */
export const kindOfJournal = ([first]: readonly Entry[]): EffectKind =>
  first?.type === 'decision' && first.action.action === 'withdraw' ? 'withdrawal' : 'send';

export const decisionText = (action: { author: string; action: ActionName }, kind: EffectKind): string =>
  `${action.author} chose “${actionWords(action.action, kind).label}”`;

/** The last decision that someone who read a step at this revision has not seen. `journals`: the send's first. */
export function decisionSince(journals: (readonly Entry[])[], revision: number): string | undefined {
  const texts = journals.flatMap((journal) =>
    journal.map((entry) => entry.type === 'decision' && decisionText(entry.action, kindOfJournal(journal))),
  );
  const text = texts.slice(Math.max(0, revision - 1)).findLast(Boolean);
  return text ? `${text}.` : undefined;
}

/** Ends the verdict on a stale action, for a caller that handles revisions and keys itself. */
export const revisionHint = (current: number, seen: number): string =>
  `(stepRevision: is ${current} now, not ${seen}; decide again under a new key)`;

export const withoutRevisionHint = (verdict: string): string =>
  verdict.replace(/ \(stepRevision: [^()]*\)$/, '');
