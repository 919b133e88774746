// Why a mail bounced or was refused. Workflows import this file, so it imports no zod.
import { anyOf } from './any-of';
import { lookUp } from './words/look-up';

/** Only `address` means that no later mail would arrive either. `receiver` is a passing fault at the other end. */
export const BOUNCE_SUBJECTS = ['address', 'message', 'sender', 'receiver'] as const;
export type BounceSubject = (typeof BOUNCE_SUBJECTS)[number];

const SUBJECTS = {
  'no-mailbox': 'address',
  'no-domain': 'address',
  'mailbox-closed': 'address',
  suppressed: 'address',
  'too-large': 'message',
  'content-refused': 'message',
  'sender-refused': 'sender',
  'mailbox-full': 'receiver',
  unreachable: 'receiver',
  unknown: undefined,
} as const satisfies Record<string, BounceSubject | undefined>;
export type BounceCause = keyof typeof SUBJECTS;
export const BOUNCE_CAUSES = Object.keys(SUBJECTS) as BounceCause[];

export const findSubject = (cause: string): BounceSubject | undefined => lookUp(SUBJECTS, cause);

const MAX_REPLY_CHARACTERS = 2000;
/** RFC 3463's, but no part of an IP address. */
const STATUS_CODE = /(?<![\d.])[45]\.\d\.\d{1,3}(?!\.?\d)/g;
const REPLY_CODE = /(?<![\w.:/=-])[45][0-7]\d(?=[ :-]|$)(?! (second|minute|hour|byte))/g;

/**
 * The first that fits decides. What clears the address comes first, since servers wrap any refusal in "Recipient
 * address rejected", and say "domain not found" of a sender too.
 */
const SIGNS: [cause: BounceCause, sign: { code?: RegExp; words?: RegExp }][] = [
  [
    'too-large',
    {
      code: /^5\.(2\.3|3\.4)$/,
      words: /too (large|big)|size (limit|exceeds)|exceeds? .{0,30}size|length exceeds/i,
    },
  ],
  [
    'sender-refused',
    {
      code: /^.\.(1\.[78]|7\.(2[0-7]|509|515|60\d|70\d))$/,
      words: anyOf(
        /\bsender('s)? (\w+ ){0,2}(rejected|refused|denied|unknown|invalid|blocked|failed|not|does)\b/,
        /\b(unknown|invalid|bad|unverified) sender|(domain|address) of (the )?sender|\bfrom:? (address|domain)/,
        /(after|reply to|like our) (pipelined )?(mail from|helo|ehlo|initial connection)/,
        /\b(spf|dkim|dmarc|ptr|rdns|dnsbl|rbl|spamhaus|helo command)\b|reverse (dns|host)|unauthenticated|reputation/,
        /client host|\b(your|sending) (ip|domain|server|account)\b|(sending|relay|daily) (quota|limit)/,
        /too many (recipients|messages|mails|connections)/,
        /\b(ip|host|server)\b.{0,60}\b(bl[ao]ck ?list|blocked|banned)/,
      ),
    },
  ],
  [
    'mailbox-full',
    {
      code: /^.\.2\.2$/,
      words: /(box|folder) (is |was )?full|over ?(the )?quota|quota exceeded|out of storage/i,
    },
  ],
  ['content-refused', { code: /^5\.6\./, words: /\b(spam|virus|malware|phishing)\b|content rejected/i }],
  ['unreachable', { words: /receiving mail (at a rate|too)|try again later/i }],
  ['no-mailbox', { code: /^5\.1\.(1|3|6|10)$/ }],
  [
    'no-domain',
    {
      code: /^5\.(1\.2|4\.4|4\.310)$/,
      words:
        /\b(host|domain)( or domain name| \S+)? (not found|unknown|does not exist)|\b(null mx|no such domain)\b/i,
    },
  ],
  [
    'no-mailbox',
    {
      words: anyOf(
        /(user|recipient|mailbox|addressee) (is )?unknown|(unknown|invalid|no such) (user|mailbox|recipient)/,
        /\b(mailbox|recipient|user|account|address)\b.{0,40}(not found|(does not|doesn't) exist)|no mailbox here/,
        /(user|recipient|addressee) has moved|user doesn't have an? \S+ account/,
      ),
    },
  ],
  ['suppressed', { words: /suppress|marked as inactive|inactive recipient/i }],
  [
    'mailbox-closed',
    {
      code: /^5\.2\.1$/,
      words: /\b(mailbox|account|user) (is |has been )?(disabled|closed|inactive|deactivated)/i,
    },
  ],
  ['content-refused', { code: /^5\.7\./ }],
  [
    'unreachable',
    {
      code: /^(4\.4\.|5\.4\.[17]$)/,
      words: /expired|timed? ?out|not responding|connection refused|queue too long/i,
    },
  ],
];

/** Whether a server's words hold a code for a lasting failure, or only for a passing one. */
export function readSeverity(reply: string): 'permanent' | 'temporary' | undefined {
  const codes = reply.match(STATUS_CODE) ?? reply.match(REPLY_CODE);
  return codes?.some((code) => code.startsWith('5')) ? 'permanent' : codes ? 'temporary' : undefined;
}

/** `isPassing`: something besides its words says that the failure may pass, so the address is not to blame. */
export function readCause(reply = '', isPassing = false): BounceCause {
  // An address, or the path of a link, may hold any word.
  const text = reply
    .slice(0, MAX_REPLY_CHARACTERS)
    .split(/\s+/)
    .filter((word) => !word.includes('@'))
    .map((word) => (word.includes('://') ? word.split('/')[2] : word))
    .join(' ');
  // With these words, 5.4.1 is Microsoft's code for a name that is not in its directory.
  const isUnlisted = /recipient address rejected/i.test(text);
  const codes = (text.match(STATUS_CODE) ?? []).map((code) =>
    code === '5.4.1' && isUnlisted ? '5.1.1' : code,
  );
  const mayPass =
    isPassing || readSeverity(text) === 'temporary' || /not found, try again|name server reply/i.test(text);
  const fitting = SIGNS.find(
    ([cause, { code, words }]) =>
      !(mayPass && SUBJECTS[cause] === 'address') &&
      (words?.test(text) || codes.some((each) => code?.test(each))),
  );
  return fitting?.[0] ?? 'unknown';
}

/** As it was recorded, or else from the server's words. */
export const findBounceCause = ({ cause, detail }: { cause?: string; detail?: string }): BounceCause =>
  (cause as BounceCause | undefined) ?? readCause(detail);

export const blamesAddress = (bounce: { cause?: string; detail?: string }): boolean =>
  findSubject(findBounceCause(bounce)) === 'address';
