// What people are told of a stop, and how they allow it.
import type { DocumentFacts } from '../document-facts';
import type { Snapshot, StepView } from '../snapshot';
import type { Coverage, StopKind } from '../stops';

export const STOP_WORDS: Record<StopKind, { label: string; allow: string }> = {
  'repeated-number': { label: 'This number may have gone before', allow: 'Send it, even if it goes twice' },
  'bounced-address': { label: 'An address may take no mail', allow: 'Send to it, even if it bounces' },
  'doubled-line': { label: 'A line is there twice', allow: 'Bill the repeated lines too' },
  'empty-cell': {
    label: 'A quantity or a tax rate is empty',
    allow: 'Bill an empty quantity as 1, and an empty rate without tax',
  },
  'early-due-date': {
    label: 'A due date lies before the date of its document',
    allow: 'Send it with that due date',
  },
};

type Named = Pick<DocumentFacts, 'title' | 'number'>;

/** Another document with the same number. `fate` follows its name. */
export interface Earlier {
  facts: Named;
  destination: string;
  fate: string;
  workflowId?: string;
}

export interface Bounce {
  address: string;
  cause: string;
  at: string;
  workflowId: string;
}

const formatName = ({ title = 'Document', number }: Named): string =>
  number ? `${title} ${number}` : 'The document';
const formatDay = (time: string): string => time.slice(0, 10);

export function describeEarlier(
  { recordedAt, notBefore }: Snapshot,
  { state, hold, receipt, fallbackFor }: StepView,
  { customer, recipients = [] }: DocumentFacts,
): string {
  const whom = [customer, recipients.join(', ')].filter(Boolean);
  const to = whom.length > 1 ? `${whom[0]} (${whom[1]})` : whom[0];
  const [toWhom, day] = [to ? ` to ${to}` : '', formatDay(receipt?.at ?? recordedAt)];
  if (state === 'bounced') return `was sent${toWhom} on ${day}, and bounced`;
  if (state === 'withdrawn') return `was sent${toWhom} on ${day}, and was withdrawn`;
  if (receipt) return `was sent${toWhom} on ${day}`;
  if (state === 'checking' || state === 'outcome-unknown' || state === 'waived')
    return `may have been sent${toWhom} on ${day}`;
  if (state === 'standby') return `goes${toWhom} by itself if “${fallbackFor}” fails or bounces`;
  if (hold === 'scheduled' && notBefore) return `is scheduled to go${toWhom} on ${formatDay(notBefore)}`;
  return `has been ${hold === 'approval' ? 'waiting for approval to go' : 'on its way'}${toWhom} since ${day}`;
}

export const repeatText = (ours: Named, { facts, destination, fate }: Earlier, remedy: string): string =>
  `${formatName(ours)} would go to “${destination}” a second time: ${facts.number === ours.number ? 'one with that number' : formatName(facts)} ${fate}. ${remedy}`;

export const bounceText = (ours: Named, { address, cause, at }: Bounce): string =>
  `${formatName(ours)} would go to ${address}, which a mail of ${formatDay(at)} did not reach. ${cause}. Use another address`;

const GAPS: Record<Exclude<Coverage, 'whole'>, string> = {
  behind: 'the newest deliveries could not be read in time',
  none: 'there is no search index here',
  unused: 'no worker has run yet',
  unfinished: 'the search index is still being built',
  away: 'the search index does not answer',
};

/** For a check that goes on without the whole past. */
export const gapWarning = (coverage: keyof typeof GAPS): string =>
  `An earlier use of a number, or an earlier bounce, may have been missed, since ${GAPS[coverage]}`;

export const gapText = (kind: StopKind, coverage: keyof typeof GAPS): string =>
  `Z29C cannot tell whether ${kind === 'repeated-number' ? 'a number has gone' : 'an address has bounced'} before, since ${GAPS[coverage]}. Try again later`;
