// Reports in a person's words. Workflows import this folder, so it imports no zod.
import { type BounceCause, blamesAddress, findBounceCause, readCause } from '../bounce-causes';
import type { Report, ReportStatus } from '../reports';
import { lookUp } from './look-up';

const TEXTS: Record<ReportStatus, string> = {
  accepted: 'It was taken, and passed on',
  deferred: 'It is delayed, and is still being tried',
  delivered: 'It was delivered',
  complained: 'The recipient marked it as spam',
  bounced: 'It could not be delivered',
};

const CAUSES: Record<Exclude<BounceCause, 'unknown'>, string> = {
  'no-mailbox': 'The mailbox does not exist',
  'no-domain': 'The address’s domain does not exist, or takes no mail',
  'mailbox-closed': 'The mailbox is closed',
  suppressed: 'The provider no longer sends to this address, after an earlier bounce or complaint',
  'too-large': 'The mail is too large for the recipient’s server',
  'content-refused': 'The recipient’s server refused it, as spam or by its own rules',
  'sender-refused': 'Our sender was refused, which is no fault of the address',
  'mailbox-full': 'The mailbox is full',
  unreachable: 'The recipient’s server could not be reached in time',
};

/** For a server's reply. `dead`: no later mail would reach the address either. */
export function findCause(reply = ''): [cause: BounceCause, text: string, address?: 'dead'] | undefined {
  const cause = readCause(reply);
  return cause === 'unknown'
    ? undefined
    : [cause, CAUSES[cause], blamesAddress({ cause }) ? 'dead' : undefined];
}

/** A sentence with no full stop. It quotes nothing of the report. */
export function reportText(report: Pick<Report, 'status' | 'detail' | 'cause' | 'unclear'>): string {
  const { status, unclear } = report;
  if (unclear) return 'Someone may lack it, but the report does not show who';
  const cause = status === 'bounced' ? lookUp(CAUSES, findBounceCause(report)) : undefined;
  return cause ?? lookUp(TEXTS, status) ?? status;
}

export const resultText = (report: Report): string =>
  `${report.recipient ? `${report.recipient}: ` : ''}${reportText(report)}.`;

export const AWAITING_REPORT = 'The reply was lost. Z29C waits for a delivery report before it asks anyone.';
export const STILL_LISTENING =
  'Z29C is still listening. If a delivery report comes, this review closes by itself.';
export const LEAD_WARNING = 'It names this mail, but anyone could have written it, so it proves nothing.';
