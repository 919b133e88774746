import { z } from 'zod';
import { INSECURE_ADVICE, insecureSetting, requireTls } from '../../config/insecure';
import { isLoopback } from '../../config/loopback';
import { timeoutSetting } from '../../config/numbers';
import { senderSettings } from '../mail/email';
import { mailboxSettings } from '../mailbox/settings';
import { commonSettings, contractSettings, lookupClause, mailContract, neverClause } from '../settings';
import { providerSettings } from './events/providers';
import { oauthSettings } from './oauth';

/** The ports for submission, with STARTTLS and with TLS from the first byte. */
const USUAL_PORTS = { starttls: 587, implicit: 465 };

const MICROSOFT_HOST = /^(smtp(-legacy)?|outlook)\.office365\.(com|us)$|^smtp(-mail)?\.outlook\.com$/;
/** Microsoft 365 allows a mailbox three connections at once, and 30 mails a minute. */
const MICROSOFT_LIMITS = { concurrency: 3, rate: 30 / 60 };

/** How to reach a relay. */
export interface Relay {
  host: string;
  port: number;
  /** `optional` encrypts when the relay offers it, and checks the certificate only against a stated `ca`. */
  tls: 'implicit' | 'required' | 'optional';
  ca?: string;
  helo?: string;
  /** `pass` is empty with OAuth. */
  login?: { user: string; pass: string };
}

function isRelayUrl(text: string): boolean {
  try {
    const { protocol, hostname, pathname, search, hash, username, password } = new URL(text);
    decodeURIComponent(`${username}:${password}`);
    return /^smtps?:$/.test(protocol) && Boolean(hostname) && /^\/?$/.test(pathname + search + hash);
  } catch {
    return false;
  }
}

export const smtpSettings = commonSettings
  .extend({
    ...senderSettings,
    url: z
      .string()
      .refine(
        isRelayUrl,
        'must be smtp://HOST:PORT or smtps://HOST:PORT; put a login in "user" and "password"',
      )
      .describe(
        'The relay: `smtp://HOST:PORT` for STARTTLS, or `smtps://HOST:PORT` for TLS from the start. For Microsoft 365, `concurrency` defaults to 3 and `rate` to `30/m`, its limits for one mailbox.',
      ),
    user: z.string().min(1).optional().describe('The name to sign in with.'),
    password: z.string().min(1).optional().describe('The password to sign in with.'),
    oauth: oauthSettings.optional().describe('Signs in with OAuth instead of a password.'),
    mailbox: mailboxSettings.optional().describe('Reads bounces and delivery reports over IMAP.'),
    events: providerSettings.optional().describe("Takes the provider's reports at `/v1/events/NAME`."),
    tls: z
      .enum(['required', 'optional'])
      .optional()
      .describe(
        'STARTTLS is `required`, unless the relay is on loopback or `insecure` is set; there it is `optional` by default.',
      ),
    insecure: insecureSetting,
    ca: z
      .string()
      .includes('-----BEGIN CERTIFICATE-----', `must be PEM text; write "\${file:PATH}"`)
      .optional()
      .describe('The PEM certificate of a private authority.'),
    helo: z.hostname('must be a host name').optional().describe('The host name to greet the relay with.'),
    /** The default is RFC 5321's. */
    timeout: timeoutSetting
      .prefault('10m')
      .describe('The time limit of one call. It is long, since a relay may scan a mail before it answers.'),
    contract: mailContract
      .extend({ dedupe: neverClause('a relay delivers every message that it accepts') })
      .optional(),
  })
  .check(
    requireTls(({ oauth, events }) => ({
      'oauth.tokenUrl': oauth?.tokenUrl,
      'events.url': events?.from === 'ses' ? events.url : undefined,
    })),
  )
  .transform(({ url: text, user, password, tls, ca, helo, ...rest }, context) => {
    const refuse = (field: string, message: string): void =>
      context.addIssue({ code: 'custom', path: field.split('.'), message });
    const url = new URL(text);
    const implicit = url.protocol === 'smtps:';
    const mayBeClear = rest.insecure || isLoopback(url.hostname);
    const login = {
      user: user ?? decodeURIComponent(url.username),
      pass: password ?? decodeURIComponent(url.password),
    };
    const relay: Relay = {
      host: url.hostname.replace(/^\[(.*)\]$/, '$1').toLowerCase(),
      port: Number(url.port) || USUAL_PORTS[implicit ? 'implicit' : 'starttls'],
      tls: implicit ? 'implicit' : (tls ?? (mayBeClear ? 'optional' : 'required')),
      ca,
      helo,
      login: login.user ? login : undefined,
    };
    const { oauth, mailbox, contract } = rest;
    if (login.user && !login.pass && !oauth) refuse('password', 'is required with a user; add it');
    if (oauth && login.pass) refuse('password', 'has no use with "oauth"; remove one of them');
    if (oauth && !login.user) refuse('user', 'is required with "oauth"; add the address that signs in');
    if (mailbox && !(mailbox.user ?? login.user))
      refuse('mailbox.user', 'is required, since the relay has none');
    else if (mailbox && !(mailbox.password || login.pass || oauth))
      refuse('mailbox.password', 'is required, since the relay has none');
    if (contract?.lookup && !mailbox?.sent)
      refuse(
        'contract.lookup',
        'cannot be promised, since a relay cannot be asked what it has accepted; remove it, or set mailbox.sent',
      );
    else if (contract?.lookup?.provesAbsence)
      refuse(
        'contract.lookup.provesAbsence',
        'cannot be promised, since a mail can be sent and have no copy there; remove it',
      );
    if (login.pass && !login.user) refuse('user', 'is required with a password; add it');
    if (relay.tls === 'optional' && !mayBeClear)
      refuse(
        'tls',
        `must be "required", or mails and passwords could cross the network in clear; ${INSECURE_ADVICE} beside "tls"`,
      );
    if (!implicit && relay.port === USUAL_PORTS.implicit)
      refuse('url', 'must start with smtps:// for port 465, which speaks TLS from the first byte');
    const checked = { ...(MICROSOFT_HOST.test(relay.host) && MICROSOFT_LIMITS), ...rest, relay };
    if (!mailbox?.sent) return checked;
    return {
      ...checked,
      contract: { ...contractSettings.parse({}), lookup: lookupClause.parse({}), ...contract },
    };
  });
export type SmtpSettings = z.output<typeof smtpSettings>;
