import { z } from 'zod';
import { DAY } from '../../protocol/duration';
import type { DestinationType } from '../adapter';
import { cause } from '../http/cause';
import { httpUrl, type ReplyRule } from '../http/settings';
import { isLoopback } from '../loopback';
import { letterOf, senderSettings } from '../mail/letter';
import { type Mailbox, type MailParams, mailParams } from '../mail/params';
import { commonSettings, contractSettings, dedupeClause, neverClause } from '../settings';

/** How long Resend says that it keeps a key. */
const KEY_WINDOW_MS = DAY;

const resendSettings = commonSettings.extend({
  ...senderSettings,
  apiKey: z.string().regex(/^[\x21-\x7e]+$/, 'must be the API key alone, such as re_…'),
  url: httpUrl
    .refine(
      (url) => new URL(url).protocol === 'https:' || isLoopback(new URL(url).hostname),
      'must be https://, or the API key would cross the network in clear',
    )
    .default('https://api.resend.com'),
  contract: contractSettings
    .extend({
      version: contractSettings.shape.version.unwrap().default('resend-24h'),
      dedupe: dedupeClause
        .refine(({ window }) => window <= KEY_WINDOW_MS, {
          path: ['window'],
          error: 'must be at most 24h, which is as long as Resend keeps a key',
        })
        .default({ window: KEY_WINDOW_MS }),
      lookup: neverClause('Resend cannot find an e-mail by its key'),
      withdraw: neverClause('an e-mail cannot be taken back'),
    })
    .prefault({}),
});

/** Both kinds of 409 keep their usual meaning, unknown: each says that an e-mail may exist under this key. */
const REPLIES: ReplyRule[] = [
  { status: ['400'], field: 'message', equals: ['API key is invalid'], means: 'blocked' },
];

const spell = ({ name, address }: Mailbox): string =>
  name ? `"${name.replace(/["\\]/g, '\\$&')}" <${address}>` : address;
const spellAll = (list: Mailbox[]): string[] | undefined => (list.length ? list.map(spell) : undefined);

/** Not through Resend's SDK, which hides whether a request that failed was ever sent. */
export const resendDestination: DestinationType<z.output<typeof resendSettings>, MailParams> = {
  settings: resendSettings,
  params: mailParams,
  open(settings) {
    const { apiKey, from, replyTo } = settings;
    const url = new URL(`${settings.url.replace(/\/+$/, '')}/emails`);
    return {
      endpoint: url.href,
      fingerprint: { from, replyTo },
      secrets: [apiKey],
      claimsItself: true,
      send(sending, call) {
        const { effectKey, document } = sending;
        const letter = letterOf(settings, sending);
        const email = {
          from: spell(letter.from),
          to: spellAll(letter.to),
          cc: spellAll(letter.cc),
          bcc: spellAll(letter.bcc),
          reply_to: spellAll(letter.replyTo),
          subject: letter.subject,
          text: letter.text,
          html: letter.html,
          attachments: [
            {
              filename: document.filename,
              content_type: 'application/pdf',
              content: Buffer.from(document.bytes).toString('base64'),
            },
          ],
        };
        const headers = {
          authorization: `Bearer ${apiKey}`,
          'content-type': 'application/json',
          'idempotency-key': effectKey,
          'user-agent': 'z29c',
        };
        const body = Buffer.from(JSON.stringify(email));
        return cause({ method: 'POST', url, headers, body }, call, { replies: REPLIES });
      },
    };
  },
};
