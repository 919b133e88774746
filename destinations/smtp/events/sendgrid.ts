import { createPublicKey, type KeyObject, verify } from 'node:crypto';
import { z } from 'zod';
import { type BounceCause, findSubject, readCause } from '../../../protocol/bounce-causes';
import { HOUR, SECOND } from '../../../protocol/duration';
import type { Verdict } from '../../../protocol/journal';
import type { ReportStatus } from '../../../protocol/reports';
import type { EventRequest, IncomingReport } from '../../adapter';
import { parseEvent, optionalText as text } from '../../events';
import { KEY_TAG } from '../../mail/provider';
import { identifyMail } from '../../mailbox/token';
import { oneOrMore, reportWait } from '../../settings';
import { isRecent, namesAnother, type Provider } from './provider';

/** SendGrid repeats a post for 24 hours. */
const MAX_AGE_MS = 25 * HOUR;

const publicKey = z.string().transform((written, context): KeyObject => {
  try {
    const key = Buffer.from(written.replace(/-----[A-Z ]+-----/g, ''), 'base64');
    return createPublicKey({ key, format: 'der', type: 'spki' });
  } catch {
    const message = 'must be the verification key of the signed Event Webhook, which starts with "MFkw"';
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  }
});

export const sendGridSettings = z.strictObject({
  from: z.literal('sendgrid'),
  publicKey: oneOrMore(publicKey).describe("The signed Event Webhook's verification key, or a list."),
  wait: reportWait,
});

function isSigned({ headers, body }: EventRequest, keys: KeyObject[]): boolean {
  const read = (name: string): string => String(headers[`x-twilio-email-event-webhook-${name}`]);
  const signed = Buffer.concat([Buffer.from(read('timestamp')), body]);
  return (
    isRecent(Number(read('timestamp')) * SECOND, MAX_AGE_MS) &&
    keys.some((key) => verify('sha256', signed, key, Buffer.from(read('signature'), 'base64')))
  );
}

const sendGridEvent = z.object({
  event: z.string(),
  email: z.string(),
  [KEY_TAG]: text,
  'smtp-id': text,
  sg_message_id: text,
  type: text,
  reason: text,
  status: text,
  response: text,
  bounce_classification: text,
});
type SendGridEvent = z.output<typeof sendGridEvent>;

const STATUSES = new Map<string, ReportStatus>([
  ['processed', 'accepted'],
  ['deferred', 'deferred'],
  ['delivered', 'delivered'],
  ['spamreport', 'complained'],
]);

/** Why SendGrid itself did not send it. */
const DROPS: [RegExp, BounceCause][] = [
  [/bounced address|spam reporting address|unsubscribe/i, 'suppressed'],
  [/^invalid$/i, 'no-mailbox'],
  [/spam content/i, 'content-refused'],
  [/quota|smtpapi/i, 'sender-refused'],
];

/** For a bounce whose server's words say nothing. */
const CLASSES = new Map<unknown, BounceCause>([
  ['Invalid Address', 'no-mailbox'],
  ['Content', 'content-refused'],
  ['Reputation', 'sender-refused'],
  ['Frequency or Volume Too High', 'sender-refused'],
]);

/** A block is final for this mail, and is also what a delay becomes after 72 hours. It never makes an address dead. */
function readBounce({
  email,
  type,
  reason = '',
  status = '',
  bounce_classification,
}: SendGridEvent): Verdict {
  const detail = reason.includes(status) ? reason : `${status} ${reason}`;
  const isPassing = type === 'blocked' || type === 'expired';
  const said = readCause(detail, isPassing);
  const usual = bounce_classification ? (CLASSES.get(bounce_classification) ?? 'unknown') : 'no-mailbox';
  const isUsual = said === 'unknown' && !(isPassing && findSubject(usual) === 'address');
  // SendGrid does not mark a late bounce. One that refuses our sender names that address for another reason.
  const isAnothers = said !== 'sender-refused' && namesAnother(detail, email);
  return { status: 'bounced', detail, cause: isUsual ? usual : said, ...(isAnothers && { unclear: true }) };
}

function readVerdict(heard: SendGridEvent): Verdict | undefined {
  const { event, reason = '', response } = heard;
  if (event === 'bounce') return readBounce(heard);
  if (event === 'dropped') {
    const cause = DROPS.find(([words]) => words.test(reason))?.[1] ?? 'unknown';
    return { status: 'bounced', detail: `Dropped by SendGrid: ${reason}`, cause };
  }
  const status = STATUSES.get(event);
  return status && { status, detail: response };
}

/** A batch also holds events of other kinds, and about other programs' mails. None of them may hold up the rest. */
function readReports(item: unknown): IncomingReport[] {
  const heard = sendGridEvent.safeParse(item).data;
  const effectKey = heard?.[KEY_TAG] ?? identifyMail(heard?.['smtp-id'] ?? '')?.effectKey;
  const verdict = heard && readVerdict(heard);
  return effectKey && verdict
    ? [{ ...verdict, effectKey, recipient: heard.email, reference: heard.sg_message_id }]
    : [];
}

export const openSendGrid = ({ publicKey: keys }: z.output<typeof sendGridSettings>): Provider => ({
  mark: (effectKey) => [`X-SMTPAPI: ${JSON.stringify({ unique_args: { [KEY_TAG]: effectKey } })}`],
  readEvent: (request) =>
    isSigned(request, keys) ? parseEvent(z.array(z.unknown()), request).flatMap(readReports) : undefined,
});
