import { z } from 'zod';
import { insecureSetting, requireTls } from '../../config/insecure';
import { DAY } from '../../protocol/duration';
import { filesOf } from '../../protocol/files';
import { mediaTypeOf } from '../../protocol/media-types';
import type { DestinationType } from '../adapter';
import { isSigned, signedEvents } from '../events';
import { requestEffect } from '../http/replies';
import { httpUrl, type ReplyRule } from '../http/settings';
import { buildEmail, senderSettings } from '../mail/email';
import { type MailParams, mailParams } from '../mail/params';
import { formatMailbox, formatMailboxes, KEY_TAG } from '../mail/provider';
import { blocked } from '../outcomes';
import { commonSettings, dedupeClause, mailContract, neverClause } from '../settings';
import { readReports } from './events';

/** How long Resend says that it keeps a key. */
const KEY_WINDOW_MS = DAY;
/** The lowest limit that Resend gives an account. */
const REQUESTS_PER_SECOND = 2;

const resendSettings = commonSettings
  .extend({
    ...senderSettings,
    rate: commonSettings.shape.rate
      .unwrap()
      .prefault(REQUESTS_PER_SECOND)
      .describe('Every account allows this many calls a second. Raise it if yours allows more.'),
    apiKey: z
      .string()
      .regex(/^[\x21-\x7e]+$/, 'must be the API key alone, such as re_…')
      .describe('The API key.'),
    insecure: insecureSetting,
    url: httpUrl.default('https://api.resend.com').describe("The API's address."),
    events: signedEvents,
    contract: mailContract
      .extend({
        version: mailContract.shape.version
          .unwrap()
          .default('resend-24h')
          .describe('The label that receipts keep.'),
        dedupe: dedupeClause
          .refine(({ window }) => window <= KEY_WINDOW_MS, {
            path: ['window'],
            error: 'must be at most 24h, which is as long as Resend keeps a key',
          })
          .default({ window: KEY_WINDOW_MS })
          .describe('Resend keeps a key for 24 hours, so the window is `24h` unless you shorten it.'),
        lookup: neverClause('Resend cannot find an e-mail by its key'),
      })
      .prefault({}),
  })
  .check(requireTls(({ url }) => ({ url })));

/** About the account or the config, and not about one e-mail. Resend has changed their statuses before. */
const ACCOUNT_ERRORS = [
  'invalid_from_address',
  'invalid_access',
  'invalid_region',
  'invalid_api_key',
  'security_error',
  'daily_quota_exceeded',
  'monthly_quota_exceeded',
];
/** Only these are known to be about one e-mail, and so may spend its key. */
const MAIL_ERRORS = ['validation_error', 'invalid_attachment', 'invalid_parameter', 'missing_required_field'];
/** A bad sender is also reported under the name of any other bad field. */
const BAD_SENDER = /"Invalid `from` field/;

/** Both kinds of 409 keep their usual meaning, unknown: each says that an e-mail may exist under this key. */
const REPLIES: ReplyRule[] = [
  { status: ['400'], field: 'message', equals: ['API key is invalid'], means: 'blocked' },
  { status: ['4xx'], field: 'name', equals: ACCOUNT_ERRORS, means: 'blocked' },
  { status: ['400', '422'], field: 'name', equals: MAIL_ERRORS, means: 'refused' },
  { status: ['400', '422', '451'], means: 'blocked' },
];

/** Not through Resend's SDK, which hides whether a request that failed was ever sent. */
export const resendDestination: DestinationType<z.output<typeof resendSettings>, MailParams> = {
  settings: resendSettings,
  paramsFor: () => mailParams,
  isMail: true,
  open(settings) {
    const { apiKey, from, replyTo, events } = settings;
    const url = new URL(`${settings.url.replace(/\/+$/, '')}/emails`);
    return {
      endpoint: url.href,
      fingerprint: { from, replyTo },
      secrets: [apiKey],
      claimsItself: true,
      reportWaitMs: events?.wait,
      readEvent:
        events &&
        ((request) => (isSigned(request, events.secret, 'svix') ? readReports(request) : undefined)),
      async send(sending, call) {
        const { effectKey } = sending;
        const email = buildEmail(settings, sending);
        const fields = {
          from: formatMailbox(email.from),
          to: formatMailboxes(email.to),
          cc: formatMailboxes(email.cc),
          bcc: formatMailboxes(email.bcc),
          reply_to: formatMailboxes(email.replyTo),
          subject: email.subject,
          text: email.text,
          html: email.html,
          headers: email.headers && Object.fromEntries(email.headers),
          attachments: filesOf(sending).map((file) => ({
            filename: file.filename,
            content_type: mediaTypeOf(file),
            content: Buffer.from(file.bytes).toString('base64'),
          })),
          tags: sending.reportSecret && [{ name: KEY_TAG, value: effectKey }],
        };
        const headers = {
          authorization: `Bearer ${apiKey}`,
          'content-type': 'application/json',
          'idempotency-key': effectKey,
          'user-agent': 'z29c',
        };
        const body = Buffer.from(JSON.stringify(fields));
        const outcome = await requestEffect({ method: 'POST', url, headers, body }, call, {
          replies: REPLIES,
        });
        return outcome.status === 'no-effect' && BAD_SENDER.test(outcome.message)
          ? blocked(outcome.message)
          : outcome;
      },
    };
  },
};
