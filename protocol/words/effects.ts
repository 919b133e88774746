// Reasons, receipts and keys, in the words that fit a send or a withdrawal.

import { explain, type Reason, type ReasonCode } from '../reasons';
import type { Receipt } from '../snapshot';
import type { Hold } from '../states';
import type { StepStatus } from '../status';
import { lookUp } from './look-up';

export type EffectKind = 'send' | 'withdrawal';

/** What a step is working on, and so what a review of it is about. */
export const workingKind = ({ withdrawal }: StepStatus): EffectKind => (withdrawal ? 'withdrawal' : 'send');

const LOST = 'The reply to the withdrawal was lost';

/** In place of the text of `REASONS`, where that would claim too much or speak of another effect. */
const REWORDED: Record<EffectKind, Partial<Record<ReasonCode, string>>> = {
  send: {
    'possible-duplicate': 'A reviewer authorised a repeat, so a second copy may have arrived.',
    'copies-remain': 'It arrived more than once, and a withdrawal covers only one copy.',
  },
  withdrawal: {
    backoff: 'The last attempt to withdraw it had no effect. It will be tried again.',
    replaying: `${LOST}. It is sent again under the same key, which is safe here.`,
    'no-contract': `${LOST}, and the destination does not promise to drop a repeat.`,
    'window-expired': `${LOST}, and the destination may have forgotten its key by now.`,
    'budget-spent': `${LOST}, and no repeat under the same key got a clear answer.`,
    'config-changed': `${LOST}, and the destination has since been changed in the config.`,
    'stopped-in-doubt': 'The withdrawal was stopped, but an earlier attempt may have taken effect.',
    'store-restored':
      'The store was put back from an older copy, and the withdrawal may have taken effect in the time that was lost.',
    'repeat-refused': 'The repeated withdrawal was refused, and an earlier one may have taken effect.',
    'safe-to-retry': 'Sending the withdrawal again is safe now. A reviewer must ask for it.',
    refused: 'The destination refused the withdrawal.',
    'invalid-data': 'The withdrawal cannot be carried out. Remove the document at the destination.',
    'destination-removed': 'The destination is not in the config, or no longer as it was.',
    cancelled: 'The withdrawal was cancelled before it took effect.',
    waived: 'Closed without knowing whether it was withdrawn.',
    'too-late-to-cancel': 'The withdrawal had taken effect before the cancellation could stop it.',
    duplicates: 'The destination accepted the withdrawal more than once.',
    'possible-duplicate': 'A reviewer had the withdrawal sent again, so it may have been received twice.',
    partial: 'The destination accepted only a part of the withdrawal.',
  },
};

/** `inDoubt`: an earlier attempt may have had its effect. */
export function reasonText({ code, detail }: Reason, kind: EffectKind, inDoubt = false): string {
  let text = lookUp(REWORDED[kind], code) ?? explain({ code });
  if (inDoubt || kind === 'withdrawal')
    text = text.replace('Nothing was sent', 'The last attempt sent nothing');
  return detail ? `${text} (${detail})` : text;
}

const HOLD_TEXTS: Record<Hold, string> = {
  approval: 'It waits until someone approves the document.',
  paused: 'Its batch is paused. It goes on when the batch is resumed.',
  scheduled: 'It is scheduled, and goes by itself when its time comes.',
};

export const holdText = (hold: Hold): string => lookUp(HOLD_TEXTS, hold) ?? `It is held (${hold}).`;

/** The two parts of what `reasonText` gave. */
export function splitReason(reason: string): { sentence: string; detail?: string } {
  const [, sentence = reason, detail] = /^(.*?) \((.*)\)$/s.exec(reason) ?? [];
  return { sentence, detail };
}

/** Where a receipt came from: within a line, and on its own. */
const SOURCES: Record<Receipt['via'], { brief: string; full: string }> = {
  response: { brief: "by the destination's reply", full: 'The destination’s reply' },
  replay: {
    brief: 'recovered by replay under the same key',
    full: 'A safe repeat under the same key, after a lost reply',
  },
  lookup: { brief: 'recovered by look-up', full: 'A look-up at the destination, after a lost reply' },
  manual: { brief: "on a reviewer's evidence", full: 'A reviewer’s word, not the destination’s' },
};

const REPORTED = { brief: 'recovered by a delivery report', full: 'A delivery report, after a lost reply' };
const sourceOf = ({ via, reported }: Receipt): typeof REPORTED | undefined =>
  reported ? REPORTED : lookUp(SOURCES, via);

export const sourceText = (receipt: Receipt): string => sourceOf(receipt)?.full ?? receipt.via;

export function receiptText(receipt: Receipt): string {
  const { via, reference, author } = receipt;
  return `${sourceOf(receipt)?.brief ?? `by ${via}`}${author ? ` (${author})` : ''}${reference ? `, reference ${reference}` : ''}`;
}

/** A receipt's detail or a parameter as a person would write it: `ana@example.com: 550 No such user`. */
export function valueText(value: unknown): string {
  if (Array.isArray(value))
    return value.map(valueText).join(value.some((item) => typeof item === 'object') ? '\n' : ', ');
  if (typeof value !== 'object' || value === null) return String(value);
  const { address, reply, ...others } = value as Record<string, unknown>;
  if (address && reply && !Object.keys(others).length) return `${valueText(address)}: ${valueText(reply)}`;
  return Object.entries(value)
    .map(([name, item]) => `${name}: ${valueText(item)}`)
    .join('; ');
}

/** What to search for at the destination: a step's keys in doubt, and its withdrawal's. */
export function keyLists({ keysInDoubt = [], withdrawal }: StepStatus): { name: string; keys: string[] }[] {
  const lists = { Effect: keysInDoubt, Withdrawal: (!withdrawal?.receipt && withdrawal?.keysInDoubt) || [] };
  return Object.entries(lists)
    .filter(([, keys]) => keys.length)
    .map(([kind, keys]) => ({ name: `${kind} ${keys.length > 1 ? 'keys' : 'key'} in doubt`, keys }));
}

export const ABRIDGED = 'Some details were left out to fit Temporal’s limits. The evidence has them all.';
