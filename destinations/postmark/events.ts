import { z } from 'zod';
import { isSameSecret } from '../../config/tokens';
import { type BounceCause, findSubject, readCause, readSeverity } from '../../protocol/bounce-causes';
import type { Verdict } from '../../protocol/journal';
import type { ReportStatus } from '../../protocol/reports';
import type { EventRequest, IncomingReport } from '../adapter';
import { parseEvent, optionalText as text } from '../events';
import { KEY_TAG } from '../mail/provider';

/** Postmark signs nothing, so the webhook's URL holds a password. Any user name goes with it. */
export function hasPassword({ headers }: EventRequest, passwords: string[]): boolean {
  const [, encoded = ''] = /^Basic (\S+)$/i.exec(String(headers.authorization)) ?? [];
  const login = Buffer.from(encoded, 'base64').toString();
  return passwords.some((password) => isSameSecret(password, login.replace(/^[^:]*:/, '')));
}

/** Postmark calls every answer to a mail a bounce. These say nothing of whether it arrived. */
const OTHER_ANSWERS = [
  'AutoResponder',
  'AddressChange',
  'ChallengeVerification',
  'Subscribe',
  'Unsubscribe',
  'OpenRelayTest',
];

export const bounce = z.object({
  MessageID: text,
  Type: text,
  Recipient: text,
  Email: text,
  Description: text,
  Details: text,
});
const event = bounce.extend({
  RecordType: z.string(),
  Metadata: z.record(z.string(), z.unknown()).nullish(),
});

function readStatus({ RecordType, Type }: z.output<typeof event>): ReportStatus | undefined {
  if (RecordType === 'Delivery') return 'delivered';
  if (RecordType === 'SpamComplaint') return 'complained';
  if (RecordType !== 'Bounce' || OTHER_ANSWERS.includes(Type ?? '')) return undefined;
  if (Type === 'SpamComplaint') return 'complained';
  return Type === 'Transient' ? 'deferred' : 'bounced';
}

/** For a bounce whose server's words say nothing. */
const CAUSES = new Map<unknown, BounceCause>([
  ['HardBounce', 'no-mailbox'],
  ['BadEmailAddress', 'no-mailbox'],
  ['ManuallyDeactivated', 'suppressed'],
  ['SpamNotification', 'content-refused'],
  ['VirusNotification', 'content-refused'],
  ['Blocked', 'sender-refused'],
  ['DMARCPolicy', 'sender-refused'],
  ['DnsError', 'unreachable'],
]);

/** `Description` is not read: it lists every cause that the type may have. */
function readBounce({ Type, Details = '' }: z.output<typeof event>): Pick<Verdict, 'cause' | 'unclear'> {
  const usual = CAUSES.get(Type);
  const said = readCause(Details, Type !== undefined && findSubject(usual ?? 'unknown') !== 'address');
  // These two may follow a mail that arrived, unless a server's code says otherwise.
  const isUnclear = (Type === 'Unknown' || Type === 'SpamNotification') && !readSeverity(Details);
  return { cause: said === 'unknown' ? (usual ?? said) : said, ...(isUnclear && { unclear: true }) };
}

/** None for an event of another kind, or about a mail that something else sent through the server. */
export function toReports(heard: z.output<typeof event>, effectKey: unknown): IncomingReport[] {
  const status = readStatus(heard);
  if (!status || typeof effectKey !== 'string') return [];
  const detail = [heard.Details, heard.Description].filter(Boolean).join(' ');
  const recipient = heard.Recipient ?? heard.Email;
  const why = status === 'bounced' && readBounce(heard);
  return [{ effectKey, status, recipient, reference: heard.MessageID, detail, ...why }];
}

export function readReports(request: EventRequest): IncomingReport[] {
  const heard = parseEvent(event, request);
  return toReports(heard, heard.Metadata?.[KEY_TAG]);
}
