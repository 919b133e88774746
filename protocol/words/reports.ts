// Reports in a person's words. Workflows import this folder, so it imports no zod.
import type { Report, ReportStatus } from '../reports';
import { lookUp } from './look-up';

const TEXTS: Record<ReportStatus, string> = {
  accepted: 'It was taken, and passed on',
  deferred: 'It is delayed, and is still being tried',
  delivered: 'It was delivered',
  complained: 'The recipient marked it as spam',
  bounced: 'It could not be delivered',
};

/**
 * By RFC 3463's code where a server gives one that says anything, and otherwise by its words. The first that fits decides.
 * `dead`: no later mail would reach the address either.
 */
const CAUSES: [sign: RegExp, text: string, address?: 'dead'][] = [
  [/\b5\.1\.(1|6|10)\b(?!\.\d)/, 'The mailbox does not exist', 'dead'],
  [/\b[45]\.2\.2\b(?!\.\d)|mailbox (is )?full|over ?quota|quota exceeded/i, 'The mailbox is full'],
  [
    /\b5\.(1\.2|4\.4)\b(?!\.\d)|(host|domain)( or domain name)? (not found|unknown)/i,
    'The address’s domain does not exist, or takes no mail',
    'dead',
  ],
  [
    /user unknown|unknown user|no such (user|mailbox|recipient)|(mailbox|recipient|user|account).{0,40}(not found|not exist)/i,
    'The mailbox does not exist',
    'dead',
  ],
  [/\b5\.2\.1\b(?!\.\d)/, 'The mailbox is closed', 'dead'],
  [/\b5\.(2\.3|3\.4)\b(?!\.\d)|too (large|big)/i, 'The mail is too large for the recipient’s server'],
  [
    /suppress|inactive/i,
    'The provider no longer sends to this address, after an earlier bounce or complaint',
    'dead',
  ],
  [/\b5\.7\.\d+\b(?!\.\d)|\bspam\b/i, 'The recipient’s server refused it, as spam or by its own rules'],
  [/\b[45]\.4\.[17]\b(?!\.\d)|expired/i, 'The recipient’s server could not be reached in time'],
];

export const findCause = (detail = ''): (typeof CAUSES)[number] | undefined =>
  CAUSES.find(([sign]) => sign.test(detail));

/** A sentence with no full stop. It quotes nothing of the report. */
export function reportText({ status, detail }: Pick<Report, 'status' | 'detail'>): string {
  const cause = status === 'bounced' ? findCause(detail)?.[1] : undefined;
  return cause ?? lookUp(TEXTS, status) ?? status;
}

export const resultText = (report: Report): string =>
  `${report.recipient ? `${report.recipient}: ` : ''}${reportText(report)}.`;

export const AWAITING_REPORT = 'The reply was lost. Z29C waits for a delivery report before it asks anyone.';
export const STILL_LISTENING =
  'Z29C is still listening. If a delivery report comes, this review closes by itself.';
export const LEAD_WARNING = 'It names this mail, but anyone could have written it, so it proves nothing.';
