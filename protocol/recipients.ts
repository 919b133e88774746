// Whom a mail names, and whom it provably did not reach.
import { bouncesOf } from './reports';
import type { StepView } from './snapshot';
import { findCause, reportText } from './words/reports';

export const RECIPIENT_FIELDS = ['to', 'cc', 'bcc'] as const;

/** With no name and in lower case, so that two spellings of one mailbox are equal. */
export const bareAddress = (mailbox: string): string =>
  mailbox
    .replace(/^.*<|>\s*$/g, '')
    .trim()
    .toLowerCase();

/** As they were written. None for a step that is no mail. */
export const listRecipients = (
  params: Record<string, unknown>,
  fields: readonly string[] = RECIPIENT_FIELDS,
): string[] =>
  fields
    .flatMap((field) => params[field])
    .filter((value): value is string => typeof value === 'string' && value.includes('@'));

export interface Missed {
  /** A bare one. */
  address: string;
  /** A sentence with no full stop. */
  cause: string;
  /** It has bounced for good. */
  isDead: boolean;
}

const miss = (address: string, detail: string | undefined): Missed => ({
  address: bareAddress(address),
  cause: reportText({ status: 'bounced', detail }),
  isDead: findCause(detail)?.[2] === 'dead',
});

/** Those that the relay refused when it took the mail, and those that bounced afterwards. */
export function findMissed(
  { state, receipt, reports }: Pick<StepView, 'state' | 'receipt' | 'reports'>,
  params: Record<string, unknown>,
): Missed[] {
  const refused = [receipt?.details?.refused ?? []].flat() as { address?: unknown; reply?: string }[];
  const bounces = bouncesOf({ reports });
  const recipients = listRecipients(params);
  const named = [
    ...refused.flatMap(({ address, reply }) => (typeof address === 'string' ? miss(address, reply) : [])),
    ...bounces.flatMap(({ recipient, detail }) => (recipient ? miss(recipient, detail) : [])),
  ];
  // A bounce may name an alias, or nobody. Unless there is one for each recipient, any of the others may have the mail.
  const isWhole = state === 'bounced' && named.length + Number(!bounces[0]?.recipient) >= recipients.length;
  const rest = (isWhole ? recipients : []).map((address) => {
    const missed = miss(address, bounces[0]?.detail);
    return { ...missed, isDead: missed.isDead && recipients.length === 1 };
  });
  const all = [...named, ...rest];
  return [...new Set(recipients.map(bareAddress))].flatMap(
    (address) => all.find((each) => each.address === address) ?? [],
  );
}
