import { z } from 'zod';
import { insecureSetting, requireTls } from '../../config/insecure';
import { filesOf } from '../../protocol/files';
import { mediaTypeOf } from '../../protocol/media-types';
import type { DestinationType, Outcome } from '../adapter';
import { exchange } from '../http/exchange';
import { findingOf, requestEffect } from '../http/replies';
import { httpUrl, type ReplyRule } from '../http/settings';
import { emailOf, senderSettings } from '../mail/email';
import { type MailParams, mailParams } from '../mail/params';
import { KEY_TAG, spell, spellAll } from '../mail/provider';
import { blocked } from '../outcomes';
import {
  commonSettings,
  contractSettings,
  lookupClause,
  neverClause,
  oneOrMore,
  reportWait,
} from '../settings';
import { hasPassword, reportsIn } from './events';

const MIN_PASSWORD_CHARACTERS = 16;

const postmarkSettings = commonSettings
  .extend({
    ...senderSettings,
    serverToken: z.string().regex(/^[\x21-\x7e]+$/, "must be the server's API token alone"),
    stream: z.string().min(1).default('outbound'),
    insecure: insecureSetting,
    url: httpUrl.default('https://api.postmarkapp.com'),
    events: z
      .strictObject({
        secret: oneOrMore(
          z.string().min(MIN_PASSWORD_CHARACTERS, 'is too short; make one with: openssl rand -hex 24'),
        ),
        wait: reportWait,
      })
      .optional(),
    contract: contractSettings
      .extend({
        dedupe: neverClause('Postmark has no idempotency key'),
        lookup: lookupClause
          .extend({
            provesAbsence: z
              .literal(false, 'cannot be promised, since Postmark does not say how late its search can be')
              .default(false),
          })
          .prefault({}),
        withdraw: neverClause('an e-mail cannot be taken back'),
      })
      .prefault({}),
  })
  .check(requireTls(({ url }) => ({ url })));

/** The token, the sender's signature, the account's credit or standing, and the stream: none is about one e-mail. */
const ACCOUNT_ERRORS = [10, 400, 401, 405, 412, 413, 1235];
const MAINTENANCE = 100;
const REPLIES: ReplyRule[] = [
  { status: ['422'], field: 'ErrorCode', equals: ACCOUNT_ERRORS, means: 'blocked' },
  { status: ['422', '503'], field: 'ErrorCode', equals: [MAINTENANCE], means: 'try-later' },
];
/** A bad sender is also reported under the code of any other bad field. */
const BAD_SENDER = /(Invalid|parsing) 'From'/;
const REFERENCE = { field: 'MessageID' };

/** Postmark takes a mail of which some recipients bounced before, and names them only in its message. */
function withoutInactive(outcome: Outcome, json: unknown): Outcome {
  const message = z.object({ Message: z.string() }).safeParse(json).data?.Message ?? '';
  const [, list] = /inactive addresses: (.+?)\.?(?: Inactive|$)/.exec(message) ?? [];
  if (outcome.status !== 'accepted' || !list) return outcome;
  const refused = list
    .split(/,\s*/)
    .map((address) => ({ address, reply: 'inactive, after an earlier bounce or complaint' }));
  return { ...outcome, partial: true, details: { refused } };
}

export const postmarkDestination: DestinationType<z.output<typeof postmarkSettings>, MailParams> = {
  settings: postmarkSettings,
  params: mailParams,
  isMail: true,
  open(settings) {
    const { serverToken, stream, from, replyTo, events } = settings;
    const base = settings.url.replace(/\/+$/, '');
    const headers = {
      accept: 'application/json',
      'x-postmark-server-token': serverToken,
      'user-agent': 'z29c',
    };
    return {
      endpoint: `${base}/email`,
      fingerprint: { from, replyTo, stream },
      secrets: [serverToken],
      claimsItself: true,
      reportWaitMs: events?.wait,
      readEvent:
        events && ((request) => (hasPassword(request, events.secret) ? reportsIn(request) : undefined)),
      async send(sending, call) {
        const email = emailOf(settings, sending);
        const fields = {
          From: spell(email.from),
          To: spellAll(email.to)?.join(),
          Cc: spellAll(email.cc)?.join(),
          Bcc: spellAll(email.bcc)?.join(),
          ReplyTo: spellAll(email.replyTo)?.join(),
          Subject: email.subject,
          TextBody: email.text,
          HtmlBody: email.html,
          MessageStream: stream,
          Tag: sending.effectKey,
          Metadata: { [KEY_TAG]: sending.effectKey },
          Attachments: filesOf(sending).map((file) => ({
            Name: file.filename,
            ContentType: mediaTypeOf(file),
            Content: Buffer.from(file.bytes).toString('base64'),
          })),
        };
        const request = {
          method: 'POST',
          url: new URL(`${base}/email`),
          headers: { ...headers, 'content-type': 'application/json' },
          body: Buffer.from(JSON.stringify(fields)),
        };
        const outcome = await requestEffect(request, call, {
          replies: REPLIES,
          reference: REFERENCE,
          refine: withoutInactive,
        });
        return outcome.status === 'no-effect' && BAD_SENDER.test(outcome.message)
          ? blocked(outcome.message)
          : outcome;
      },
      async lookup({ effectKey }, call) {
        const query = new URLSearchParams({
          count: '10',
          offset: '0',
          tag: effectKey,
          messagestream: stream,
        });
        const reply = await exchange(
          { method: 'GET', url: new URL(`${base}/messages/outbound?${query}`), headers },
          call,
        );
        return findingOf(reply, effectKey, { list: 'Messages', match: 'Tag', reference: REFERENCE });
      },
    };
  },
};
