// To whom a mail goes again: those whom it missed, or whoever has taken their place, and nobody who has it.
import type { Delivery } from '../../../protocol/command';
import { digestOfJson } from '../../../protocol/identity';
import {
  bareAddress,
  findMissed,
  findRefusedAddress,
  listRecipients,
  RECIPIENT_FIELDS,
} from '../../../protocol/recipients';
import type { StepView } from '../../../protocol/snapshot';
import { hadNoEffect } from '../../../protocol/states';

/** One step of one attempt, and how far it came. */
export interface Try {
  view: StepView;
  params: Delivery['params'];
  /** These three hold bare addresses. */
  sentTo: string[];
  /** Those who have it, or may have. */
  reached: string[];
  dead: string[];
  /** `none`: it provably reached nobody. `some`: it provably missed the others. */
  reach: 'none' | 'some' | 'all' | 'unknown';
}

export function describeTry(view: StepView, params: Delivery['params']): Try {
  const sentTo = [...new Set(listRecipients(params).map(bareAddress))];
  // A retry of its chain is a correction, after which a fallback that stands by no longer goes.
  if (hadNoEffect(view.state) || view.state === 'standby') {
    const refused = findRefusedAddress(view, params);
    return { view, params, sentTo, reached: [], dead: refused ? [refused.address] : [], reach: 'none' };
  }
  const isCertain = (view.state === 'delivered' || view.state === 'bounced') && !view.doubts?.length;
  if (!isCertain) return { view, params, sentTo, reached: sentTo, dead: [], reach: 'unknown' };
  const missed = findMissed(view, params);
  const reached = sentTo.filter((address) => !missed.some((each) => each.address === address));
  const dead = missed.flatMap(({ address, isDead }) => (isDead ? address : []));
  const reach = view.state === 'bounced' && !reached.length ? 'none' : missed.length ? 'some' : 'all';
  return { view, params, sentTo, reached, dead, reach };
}

/** Whether a step with these tries, oldest first, still lacks someone. */
export function fallsShort(tries: Try[]): boolean {
  const [first, last] = [tries[0], tries.at(-1)];
  if (!first || !last || tries.some(({ reach }) => reach === 'unknown')) return false;
  // A retry leaves out an address that is still dead, and an earlier mail may bounce after it.
  return last.reach !== 'all' || new Set(tries.flatMap(({ reached }) => reached)).size < first.sentTo.length;
}

/** The step for those who are left, or why nobody is. */
export function narrowStep(step: Delivery, tries: Try[]): Delivery | string {
  const last = tries.at(-1);
  // Whoever dismissed it may have sent it another way. A new address shows that they want it to go after all.
  if (last?.view.dismissed && digestOfJson(last.params) === digestOfJson(step.params))
    return 'someone has dismissed it';
  const reached = new Set(tries.flatMap((each) => each.reached));
  const dead = new Set(tries.flatMap((each) => each.dead));
  // Once someone has it, an address that a later try left out may be another of that same person's.
  const replaced = new Set(reached.size ? tries.flatMap(({ sentTo }) => sentTo) : []);
  for (const address of last?.sentTo ?? []) replaced.delete(address);
  const isLeft = (mailbox: string): boolean =>
    ![reached, dead, replaced].some((addresses) => addresses.has(bareAddress(mailbox)));
  const named = listRecipients(step.params);
  if (named.every(isLeft)) return step;

  const lists = RECIPIENT_FIELDS.map((field) => listRecipients(step.params, [field]).filter(isLeft));
  // A mail needs someone in `to`.
  const promoted = lists[0]?.length ? [] : (lists.find((list) => list.length)?.splice(0, 1) ?? []);
  lists[0]?.push(...promoted);
  if (!lists[0]?.length) {
    const bounced = named.map(bareAddress).filter((address) => dead.has(address));
    return bounced.length
      ? `${bounced.join(', ')} has bounced for good; correct the address`
      : 'it names no address that has yet to get it';
  }
  const { to, cc, bcc, ...rest } = step.params;
  const fields = RECIPIENT_FIELDS.flatMap((field, index) =>
    lists[index]?.length ? [[field, lists[index]]] : [],
  );
  return { ...step, params: { ...rest, ...Object.fromEntries(fields) } };
}

/** For comparing with the last try. All who are left stand in `to`, since a retry may move one there. */
export function withoutEarlierRecipients(params: Delivery['params'], tries: Try[]): Delivery['params'] {
  const named = listRecipients(params).map(bareAddress);
  if (!named.length) return params;
  const earlier = new Set(tries.flatMap(({ sentTo }) => sentTo));
  for (const address of tries.at(-1)?.sentTo ?? []) earlier.delete(address);
  const { to, cc, bcc, ...rest } = params;
  return { ...rest, to: [...new Set(named)].filter((address) => !earlier.has(address)).sort() };
}

/** Such as "to ana@example.com, in place of anna@example.com". */
export function describeResend({ id, params }: Delivery, tries: Try[]): string {
  const now = listRecipients(params).map(bareAddress);
  const last = tries.at(-1);
  const before =
    last?.sentTo.filter((address) => !now.includes(address) && !last.reached.includes(address)) ?? [];
  if (!now.length) return `to ${id}`;
  if (last && now.every((address) => last.sentTo.includes(address))) return `to ${now.join(', ')}, as before`;
  return `to ${now.join(', ')}${before.length ? `, in place of ${before.join(', ')}` : ''}`;
}
