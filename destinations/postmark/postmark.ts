import { z } from 'zod';
import { insecureSetting, requireTls } from '../../config/insecure';
import { filesOf } from '../../protocol/files';
import { mediaTypeOf } from '../../protocol/media-types';
import { messageOf } from '../../protocol/problems';
import type { Call, DestinationType, Refusal } from '../adapter';
import { exchange, type Reply } from '../http/exchange';
import { readFinding, requestEffect } from '../http/replies';
import { httpUrl } from '../http/settings';
import { buildEmail, listRecipients, senderSettings } from '../mail/email';
import { type MailParams, mailParams } from '../mail/params';
import { formatMailbox, formatMailboxes, KEY_TAG } from '../mail/provider';
import { invalid } from '../outcomes';
import {
  commonSettings,
  lookupClause,
  mailContract,
  neverClause,
  oneOrMore,
  readingInterval,
  reportWait,
} from '../settings';
import { bounceList, type GetJson } from './bounces';
import { hasPassword, readReports } from './events';
import { INACTIVE_REPLY, REPLIES, refine } from './replies';

const MIN_PASSWORD_CHARACTERS = 16;
/** With this token, Postmark answers with a success and sends nothing. */
const TEST_TOKEN = 'POSTMARK_API_TEST';
/** Postmark's limit, on the bodies and the files in base64. */
const MAX_MAIL_MEGABYTES = 10;
const MEGABYTE = 1024 * 1024;

const postmarkSettings = commonSettings
  .extend({
    ...senderSettings,
    serverToken: z
      .string()
      .regex(/^[\x21-\x7e]+$/, "must be the server's API token alone")
      .refine(
        (token) => token.toUpperCase() !== TEST_TOKEN,
        "is the test token, with which mails would count as delivered and never go; use the server's own",
      )
      .describe("The server's API token. The test token is refused, since it sends nothing."),
    stream: z.string().min(1).default('outbound').describe('The message stream.'),
    insecure: insecureSetting,
    url: httpUrl.default('https://api.postmarkapp.com').describe("The API's address."),
    events: z
      .strictObject({
        secret: oneOrMore(
          z.string().min(MIN_PASSWORD_CHARACTERS, 'is too short; make one with: openssl rand -hex 24'),
        ).describe("The password in the webhook's URL, of at least 16 characters, or a list."),
        wait: reportWait,
        every: readingInterval
          .prefault('15m')
          .describe("How often Postmark's list of bounces is read, to find those that the webhook missed."),
      })
      .optional(),
    contract: mailContract
      .extend({
        dedupe: neverClause('Postmark has no idempotency key'),
        lookup: lookupClause
          .extend({
            provesAbsence: z
              .literal(false, 'cannot be promised, since Postmark does not say how late its search can be')
              .default(false)
              .describe('It must stay off, since Postmark does not say how late its search can be.'),
          })
          .prefault({}),
      })
      .prefault({}),
  })
  .check(requireTls(({ url }) => ({ url })));

const REFERENCE = { field: 'MessageID' };

const suppressions = z.object({
  Suppressions: z.array(z.object({ EmailAddress: z.string(), CreatedAt: z.string() })),
});

/** Only the lost reply named whom a mail left out. They are those who were inactive before it went. */
async function findInactive(
  get: GetJson,
  stream: string,
  recipients: string[],
  sentAt: number,
  { signal }: Call,
): Promise<Refusal[]> {
  const inactive: Refusal[] = [];
  for (const address of recipients) {
    const path = `message-streams/${encodeURIComponent(stream)}/suppressions/dump`;
    const { Suppressions } = suppressions.parse(await get(path, { EmailAddress: address }, signal));
    const isOwn = (other: string): boolean => other.toLowerCase() === address.toLowerCase();
    if (
      Suppressions.some(
        ({ EmailAddress, CreatedAt }) => isOwn(EmailAddress) && !(Date.parse(CreatedAt) > sentAt),
      )
    )
      inactive.push({ address, reply: INACTIVE_REPLY });
  }
  return inactive;
}

export const postmarkDestination: DestinationType<z.output<typeof postmarkSettings>, MailParams> = {
  settings: postmarkSettings,
  paramsFor: () => mailParams,
  isMail: true,
  open(settings) {
    const { serverToken, stream, from, replyTo, events } = settings;
    const base = settings.url.replace(/\/+$/, '');
    const headers = {
      accept: 'application/json',
      'x-postmark-server-token': serverToken,
      'user-agent': 'z29c',
    };
    const ask = (path: string, query: Record<string, string>, signal: AbortSignal): Promise<Reply> =>
      exchange(
        { method: 'GET', url: new URL(`${base}/${path}?${new URLSearchParams(query)}`), headers },
        { signal },
      );
    const get: GetJson = async (...request) => {
      const { status, text } = await ask(...request);
      if (status !== 200) throw new Error(`Postmark answered /${request[0]} with HTTP ${status}: ${text}`);
      return JSON.parse(text);
    };
    return {
      endpoint: `${base}/email`,
      fingerprint: { from, replyTo, stream },
      secrets: [serverToken],
      claimsItself: true,
      reportWaitMs: events?.wait,
      mailbox: events && bounceList(get, base, stream, events.every),
      readEvent:
        events && ((request) => (hasPassword(request, events.secret) ? readReports(request) : undefined)),
      async send(sending, call) {
        const email = buildEmail(settings, sending);
        const fields = {
          From: formatMailbox(email.from),
          To: formatMailboxes(email.to)?.join(),
          Cc: formatMailboxes(email.cc)?.join(),
          Bcc: formatMailboxes(email.bcc)?.join(),
          ReplyTo: formatMailboxes(email.replyTo)?.join(),
          Subject: email.subject,
          TextBody: email.text,
          HtmlBody: email.html,
          Headers: email.headers?.map(([Name, Value]) => ({ Name, Value })),
          MessageStream: stream,
          Tag: sending.effectKey,
          Metadata: { [KEY_TAG]: sending.effectKey },
          Attachments: filesOf(sending).map((file) => ({
            Name: file.filename,
            ContentType: mediaTypeOf(file),
            Content: Buffer.from(file.bytes).toString('base64'),
          })),
        };
        const contents = [
          fields.TextBody,
          fields.HtmlBody,
          ...fields.Attachments.map(({ Content }) => Content),
        ];
        const bytes = contents.reduce((sum, text = '') => sum + Buffer.byteLength(text), 0);
        // A server may hang up on a body that is too large, which would leave the outcome unknown.
        if (bytes > MAX_MAIL_MEGABYTES * MEGABYTE)
          return invalid(
            `the mail has ${Math.ceil(bytes / MEGABYTE)} MB once it is encoded, and Postmark takes ${MAX_MAIL_MEGABYTES}`,
          );
        const request = {
          method: 'POST',
          url: new URL(`${base}/email`),
          headers: { ...headers, 'content-type': 'application/json' },
          body: Buffer.from(JSON.stringify(fields)),
        };
        const ownFields = sending.params.replyTo?.length ? ['From'] : ['From', 'ReplyTo'];
        return requestEffect(request, call, {
          replies: REPLIES,
          reference: REFERENCE,
          refine: (outcome, json) => refine(outcome, json, email, ownFields),
        });
      },
      async lookup(shipment, call) {
        const { effectKey } = shipment;
        const query = { count: '10', offset: '0', tag: effectKey, messagestream: stream };
        const reply = await ask('messages/outbound', query, call.signal);
        const finding = readFinding(reply, effectKey, {
          list: 'Messages',
          match: 'Tag',
          reference: REFERENCE,
        });
        const recipients = listRecipients(buildEmail(settings, shipment));
        if (finding.status !== 'found' || recipients.length < 2) return finding;
        const sentAt = Date.parse(JSON.parse(reply.text).Messages[0].ReceivedAt);
        const refused = await findInactive(get, stream, recipients, sentAt, call).catch((error: unknown) => {
          throw new Error(
            `Postmark has the mail, but did not say whether it left anyone out: ${messageOf(error)}`,
          );
        });
        return refused.length
          ? { ...finding, partial: true, details: { ...finding.details, refused } }
          : finding;
      },
    };
  },
};
