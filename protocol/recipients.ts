// Whom a mail names, and whom it provably did not reach.
import { blamesAddress } from './bounce-causes';
import { bouncesOf, listRefusals, type Report } from './reports';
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

/** A server spells a domain such as bücher.example in ASCII. */
function toAscii(address: string): string {
  const [, name, domain] = /^(.*)@([^@]*)$/.exec(address) ?? [];
  try {
    return /[^ -~]/.test(domain ?? '') ? `${name}@${new URL(`http://${domain}`).hostname}` : address;
  } catch {
    return address;
  }
}

/** The mail's own recipient that a server means, as a bare address. */
export function findRecipient(params: Record<string, unknown>, address: string): string | undefined {
  const wanted = toAscii(bareAddress(address));
  return listRecipients(params)
    .map(bareAddress)
    .find((own) => toAscii(own) === wanted);
}

export interface Missed {
  /** A bare one. */
  address: string;
  /** A sentence with no full stop. */
  cause: string;
  /** It has bounced for good. */
  isDead: boolean;
  /** In the mail server's own words. */
  detail?: string;
  /** When it bounced. None if the relay refused it. */
  at?: string;
}

/** Those that the relay refused when it took the mail, and those that bounced afterwards. */
export function findMissed(
  { state, receipt, reports }: Pick<StepView, 'state' | 'receipt' | 'reports'>,
  params: Record<string, unknown>,
): Missed[] {
  const refusals = listRefusals(receipt).map(({ address, reply }) => ({ recipient: address, detail: reply }));
  const bounces = bouncesOf({ reports });
  if (!refusals.length && !bounces.length) return [];
  const named = new Map<string | undefined, Partial<Report>>(
    [...bounces, ...refusals].map((each) => [each.recipient && findRecipient(params, each.recipient), each]),
  );
  const addresses = [...new Set(listRecipients(params).map(bareAddress))];
  const taken = addresses.filter(
    (address) => !refusals.some((each) => bareAddress(each.recipient) === address),
  );
  // A bounce that names nobody is the only recipient's. Among several, any may have the mail.
  const isSole = state === 'bounced' && taken.length === 1;
  const nameless = isSole ? bounces.find(({ recipient, unclear }) => !recipient && !unclear) : undefined;
  return addresses.flatMap((address) => {
    const failure = named.get(address) ?? nameless;
    if (!failure) return [];
    const cause = reportText({ ...failure, status: 'bounced' });
    return { address, cause, isDead: blamesAddress(failure), detail: failure.detail, at: failure.at };
  });
}

/** The address for whose sake the relay refused a whole mail. That gives one reply, which among several recipients blames none. */
export function findRefusedAddress(
  { state, reason }: Pick<StepView, 'state' | 'reason'>,
  params: Record<string, unknown>,
): Pick<Missed, 'address' | 'cause'> | undefined {
  if (state !== 'failed' || reason?.code !== 'refused') return undefined;
  const [address, ...others] = new Set(listRecipients(params).map(bareAddress));
  const [, cause = '', fate] = findCause(reason.detail) ?? [];
  return address && fate === 'dead' && !others.length ? { address, cause } : undefined;
}
