// Relays give the same codes to a fault of our account and to one of a message, so their words must be read.

/** Replies are short. This bounds the cost of reading one that is not. */
const MAX_READ_CHARACTERS = 2000;
/** The relay wants a login, a better one, or TLS first. */
const LOGIN_CODE = /^53[0458]\b/;
/** A recipient's own full mailbox, rate or rules, which are told in the same words as our account's. */
const ABOUT_RECIPIENT =
  /resolver\.rst|storedrv\.deliver|is receiving mail|recipient's (inbox|mailbox)|recipient.{0,40}(black|block) ?list|gr[ae]ylist|recipient address rejected: un(verified|deliverable)/;

/** Each cause with its signs, of which the first that fits decides. Replies are read in lower case. */
const CAUSES: [cause: string, signs: RegExp[]][] = [
  [
    "the account's sending quota is used up",
    [
      // Gmail's, and Microsoft's for a mailbox and for a tenant.
      /\b5\.(4\.5|1\.90|7\.23[23])\b/,
      /storedrv\.submission.{0,80}quota|submissionquotaexceeded/,
      /\b(daily|hourly|monthly|sending|sender|relay|outgoing|outbound)\b.{0,40}\b(quota|limit|rate)\b.{0,40}(exceeded|reached)/,
      /(exceeded|reached|over)\b.{0,40}\b(daily|hourly|monthly|sending|relay|outgoing|outbound)\b.{0,30}\b(quota|limit)/,
      /(e?mails|messages|recipients|failures) (per|this|an?) (hour|day|month)|too many (e?mails|messages)\b/,
      /rate ?limit|frequency limit|credits exceeded|(insufficient|not enough) credits/,
    ],
  ],
  [
    'the relay does not accept the sender in "from"',
    [
      /\b5\.(1\.[78]|2\.252|7\.(27|60))\b|sendasdenied/,
      /\b(sender|from|mail ?from)( address| domain| identity| header)?( is| was)? (rejected|denied|refused|blocked|not (allowed|authori[sz]ed|owned|permitted|verified))/,
      /sender verify failed|verified sender|sender signature|(address|domain|sender) is not verified|not owned by/,
      /(not (allowed|authori[sz]ed|permitted)|permissions?) to send (e?mails? |messages )?(as|from|on behalf)|domain of sender|valid sender domain/,
    ],
  ],
  [
    "the sender's domain fails its SPF, DKIM or DMARC check",
    [
      /\b5\.7\.(2[0-46]|509|515)\b|\b(spf|dkim(?!-)|dmarc)\b|5\.7\.9 message not accepted|authentication information/,
    ],
  ],
  [
    'the relay does not forward mail for this account or host',
    [
      /\b5\.7\.(57|64)\b|relay(ing)? (access )?(is )?(denied|not|disallowed|prohibited)|(unable|not \w+) to relay|rcpthosts/,
      /not logged in|authentication (is )?required|smtp authentication|unauthenticated sender|(not|be) authenticated|invalid credentials|starttls/,
      /not authori[sz]ed to perform|configuration set.{0,20}does not exist/,
    ],
  ],
  [
    'the relay has stopped this account from sending',
    [
      /\b5\.7\.(50[1-3]|70[05]|750)\b|outboundspam|unusual sending activity|is not allowed to send:/,
      /\b(sending|outgoing mail|your account|sending account)\b.{0,30}\b(paused|suspended|disabled|blocked|not yet activated)/,
    ],
  ],
  [
    "the relay distrusts this host's address",
    [
      /\b5\.7\.(25|511|6[0-4]\d|708)\b|client host (rejected|blocked)|helo command rejected|blocked using|banned sending ip/,
      /\b(ip|host|domain|network)\b.{0,60}\b((black|block) ?list|listed (in|at|on|by))|spamhaus|\b(rbl|dnsbl)\b/,
      /reputation|reverse (dns|hostname)|\bptr\b|network not allowed|unsolicited mail originating/,
    ],
  ],
];

const TOO_LARGE =
  /\b5\.(3\.4|2\.3)\b|\b(message|mail|data|file)\b.{0,30}\b(size|too (large|big|long))|too much mail data|size limit/;
/** After the dot, the signs of a fault in this one message or its recipients. */
const ABOUT_MESSAGE = [
  TOO_LARGE,
  ABOUT_RECIPIENT,
  // RFC 3463: a recipient's address, a mailbox's state, and the content.
  /\b5\.(1\.([1-46]|10)|2\.[12]|6\.\d+)\b/,
  /\b(spam|virus|malware|infected|phishing|content|attachments?|file ?(type|name))\b/,
  /(user|recipient|mailbox) (is )?(unknown|not found|full)|(unknown|no such|invalid) (user|recipient|mailbox)|illegal address/,
];

const readWords = (reply: string): string =>
  reply
    .slice(0, MAX_READ_CHARACTERS)
    .toLowerCase()
    // Each further line repeats the codes, in the middle of a sentence.
    .replace(/\n\d{3}[ -](\d\.\d+\.\d+)?/g, ' ')
    .split(/\s+/)
    // An address is a sender's text, and may hold any of the signs.
    .filter((word) => !word.includes('@'))
    .join(' ');

/** Why a refusal would meet every message alike, until an operator mends it. Nothing when its words name no such cause. */
export function accountFault(reply = ''): string | undefined {
  if (LOGIN_CODE.test(reply)) return 'the relay wants another login, or TLS';
  const words = readWords(reply);
  if (ABOUT_RECIPIENT.test(words)) return undefined;
  return CAUSES.find(([, signs]) => signs.some((sign) => sign.test(words)))?.[0];
}

export const isTooLarge = (reply = ''): boolean => TOO_LARGE.test(readWords(reply));

export const isAboutMessage = (reply = ''): boolean =>
  ABOUT_MESSAGE.some((sign) => sign.test(readWords(reply)));
