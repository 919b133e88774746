// Mailgun signs a time and a random token, but not the event. So a signature is good for one event only, and the event
// must return the mail's own token, which someone who took a signature from another webhook of the account lacks.
import { createHmac } from 'node:crypto';
import { z } from 'zod';
import { isSameSecret } from '../../../config/tokens';
import { type BounceCause, readCause, readSeverity } from '../../../protocol/bounce-causes';
import { HOUR, SECOND } from '../../../protocol/duration';
import type { Verdict } from '../../../protocol/journal';
import { parseInput } from '../../../protocol/problems';
import type { ReportStatus } from '../../../protocol/reports';
import type { IncomingReport } from '../../adapter';
import { optionalText as text } from '../../events';
import { KEY_TAG } from '../../mail/provider';
import { identifyMail } from '../../mailbox/token';
import { oneOrMore, reportWait } from '../../settings';
import { isRecent, namesAnother, type Provider, tryParseJson } from './provider';

/** Mailgun repeats a post for about eight hours. */
const MAX_AGE_MS = 9 * HOUR;

export const mailgunSettings = z.strictObject({
  from: z.literal('mailgun'),
  secret: oneOrMore(
    z.string().min(16, "is too short; it must be the account's HTTP webhook signing key"),
  ).describe('The HTTP webhook signing key, or a list.'),
  wait: reportWait,
});

const signedPost = z.object({
  signature: z.object({
    /** Of a fixed length, since it is signed with no mark between it and the token. */
    timestamp: z.union([z.string(), z.number().transform(String)]).pipe(z.string().regex(/^\d{10}$/)),
    token: z.string(),
    signature: z.string(),
  }),
  'event-data': z.record(z.string(), z.unknown()),
});

const mailgunEvent = z.object({
  event: z.string(),
  recipient: text,
  severity: text,
  reason: text,
  flags: z.object({ 'is-delayed-bounce': z.boolean().nullish() }).nullish(),
  'delivery-status': z
    .object({ code: z.union([z.number(), z.string()]).nullish(), message: text, description: text })
    .nullish(),
  message: z.object({ headers: z.object({ 'message-id': text }).nullish() }).nullish(),
  'user-variables': z
    .object({ [KEY_TAG]: text })
    .nullish()
    .catch(undefined),
});
type MailgunEvent = z.output<typeof mailgunEvent>;

const STATUSES = new Map<string, ReportStatus>([
  ['accepted', 'accepted'],
  ['delivered', 'delivered'],
  ['complained', 'complained'],
]);

/** For a failure whose server's words say nothing. */
const CAUSES = new Map<unknown, BounceCause>([
  ['bounce', 'no-mailbox'],
  ['old', 'unreachable'],
  ['greylisted', 'unreachable'],
  ['espblock', 'sender-refused'],
  ['blacklisted', 'sender-refused'],
]);

function quote({ 'delivery-status': reply }: MailgunEvent): string {
  const said = (reply?.message ?? reply?.description ?? '').replace(/^smtp; */i, '');
  const code = String(reply?.code || '');
  return said.startsWith(code) ? said : `${code} ${said}`;
}

function readFailure(heard: MailgunEvent): Verdict {
  const { severity, reason = '', recipient, flags } = heard;
  const detail = quote(heard);
  const isLate = flags?.['is-delayed-bounce'];
  if (severity !== 'permanent') {
    // A server that had taken the mail refused it later, and Mailgun does not try such a mail again.
    const mayBeFinal = isLate && readSeverity(detail) === 'permanent';
    return mayBeFinal ? { status: 'bounced', detail, unclear: true } : { status: 'deferred', detail };
  }
  if (reason.startsWith('suppress-')) return { status: 'bounced', detail, cause: 'suppressed' };
  const usual = CAUSES.get(reason);
  const said = readCause(detail, usual !== undefined && usual !== 'no-mailbox');
  const isAnothers = isLate && namesAnother(detail, recipient);
  const cause = said === 'unknown' ? (usual ?? said) : said;
  return { status: 'bounced', detail, cause, ...(isAnothers && { unclear: true }) };
}

function readReports(heard: MailgunEvent): IncomingReport[] {
  const status = STATUSES.get(heard.event);
  const verdict = heard.event === 'failed' ? readFailure(heard) : status && { status, detail: quote(heard) };
  const reference = heard.message?.headers?.['message-id']?.replace(/^<?(.*?)>?$/, '<$1>');
  // A late bounce may have lost the variables, and is then only a lead.
  const mail = identifyMail(heard['user-variables']?.[KEY_TAG] ?? reference ?? '');
  if (!verdict || !mail) return [];
  const { effectKey, secret } = mail;
  return [{ ...verdict, effectKey, recipient: heard.recipient, reference, unsigned: { secret } }];
}

export const openMailgun = ({ secret: keys }: z.output<typeof mailgunSettings>): Provider => ({
  mark: (_, token) => [`X-Mailgun-Variables: ${JSON.stringify({ [KEY_TAG]: token })}`],
  async readEvent({ body, bindSignature }) {
    const post = signedPost.safeParse(tryParseJson(body.toString())).data;
    if (!post) return undefined;
    const { signature: signed, 'event-data': event } = post;
    const { timestamp, token, signature } = signed;
    const signedAt = Number(timestamp) * SECOND;
    const sign = (key: string): string =>
      createHmac('sha256', key).update(`${timestamp}${token}`).digest('hex');
    const isAuthentic =
      isRecent(signedAt, MAX_AGE_MS) &&
      keys.some((key) => isSameSecret(sign(key), signature)) &&
      // Also for an event that is then ignored, whose signature would stay free for a forged one.
      (await bindSignature({ signature, expiresAt: signedAt + MAX_AGE_MS, event }));
    return isAuthentic ? readReports(parseInput('event', mailgunEvent, event)) : undefined;
  },
});
