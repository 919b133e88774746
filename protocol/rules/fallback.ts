// Whether a fallback may go. Only the journals of the delivery's other steps decide that, never the time.

import type { Delivery } from '../command';
import { parseDuration } from '../duration';
import type { FallbackCause } from '../fallbacks';
import { judgeArrival } from '../measures';
import { bareAddress, findMissed, listRecipients } from '../recipients';
import { countRecipients } from '../reports';
import type { Terms } from './contract';
import { claimsInDoubt, type Ledger, listReports } from './ledger';

/** A step of the delivery, with its send's journal. */
export interface Sibling {
  spec: Delivery;
  ledger: Ledger;
  hasWithdrawal: boolean;
}

/** The proof that a step did not arrive, or the reviewer's word that stands for it. */
interface Release {
  cause: FallbackCause;
  at: number;
}

export interface Turn extends Pick<Terms, 'gate' | 'skipFor'> {
  release?: Release;
  /** Once its predecessor has been sent: the last moment at which a bounce counts. */
  until?: number;
  /** A step that it stands in for has arrived after all. */
  isOvertaken?: boolean;
}

/** When every send was known to have missed all of `to`. Nothing while any may have reached one of them. */
function findBounceTime(ledger: Ledger, params: Delivery['params']): number | undefined {
  const { receipts, linkedDuplicates } = ledger;
  const confirmed = receipts.flatMap(({ via, generation }) => (via === 'manual' ? [] : generation));
  // A gap also stands for the earlier generations, whose claims a restored store may have lost.
  const mayHaveArrived = claimsInDoubt(ledger).some(({ entry }) => !confirmed.includes(entry.generation));
  const hasLostSends = ledger.claims.some(({ entry }) => entry.gap && entry.generation > 1);
  if (linkedDuplicates.length || mayHaveArrived || hasLostSends) return undefined;

  const { state, since = '' } = judgeArrival(ledger, countRecipients(params));
  const to = listRecipients(params, ['to']).map(bareAddress);
  const times = receipts.flatMap((receipt) => {
    const reports = listReports(ledger, receipt.generation);
    // A bounce outranks a complaint, but whoever complained has seen the mail.
    const wasSeen = reports.some(
      ({ status, recipient }) =>
        status === 'complained' && (!recipient || !to.length || to.includes(bareAddress(recipient))),
    );
    if (wasSeen) return Number.NaN;
    if (!to.length) return state === 'bounced' ? Date.parse(since) : Number.NaN;
    const missed = findMissed({ state, receipt, reports }, params);
    return to.map((address) => {
      const miss = missed.find((each) => each.address === address);
      return miss ? Date.parse(miss.at ?? receipt.at) : Number.NaN;
    });
  });
  return times.some(Number.isNaN) ? undefined : Math.max(...times);
}

export function findRelease({ ledger, spec }: Pick<Sibling, 'ledger' | 'spec'>): Release | undefined {
  const { receipts, waiver, seal } = ledger;
  // A receipt beats a waiver and a seal, since it is what happened.
  if (receipts.length) {
    const at = findBounceTime(ledger, spec.params);
    return at === undefined ? undefined : { cause: 'bounced', at };
  }
  if (waiver?.dependants === 'run') return { cause: 'waived', at: Date.parse(waiver.at) };
  return !waiver && seal?.state === 'failed' ? { cause: 'failed', at: Date.parse(seal.at) } : undefined;
}

/** Nothing for a step that is no fallback. */
export function judgeTurn(
  { fallbackFor, fallbackWithin = '' }: Delivery,
  steps: Sibling[],
): Turn | undefined {
  const predecessor = steps.find(({ spec }) => spec.id === fallbackFor);
  if (!predecessor) return undefined;
  const { receipts, claims, waiver, seal, cancellation } = predecessor.ledger;
  const earlier = judgeTurn(predecessor.spec, steps);
  const release = findRelease(predecessor);
  // From the claim, since after a lost reply the bounce itself is the receipt.
  const sentAt = receipts[0] && (claims.at(-1)?.entry ?? receipts[0]).at;
  const until = sentAt ? Date.parse(sentAt) + (parseDuration(fallbackWithin) ?? 0) : undefined;
  const known = { release, until, isOvertaken: earlier?.isOvertaken || (receipts.length > 0 && !release) };
  const skip = (skipFor: Turn['skipFor']): Turn => ({ ...known, gate: 'skip', skipFor });

  // Most mail cannot be withdrawn, so a withdrawal anywhere means the whole document.
  if (steps.some(({ hasWithdrawal }) => hasWithdrawal)) return skip('fallback-replaced');
  if (earlier?.gate === 'skip') return skip(earlier.skipFor);
  if (waiver?.dependants !== 'run') {
    if (waiver || cancellation || (seal && seal.state !== 'failed')) return skip('fallback-unused');
    if (release && release.at > (until ?? release.at)) return skip('fallback-expired');
  }
  return { ...known, gate: release && earlier?.gate !== 'standby' ? 'open' : 'standby' };
}
