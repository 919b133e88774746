// The headers that a sender may add. None can change who sends a mail, who gets it, or which mail it is.
import { z } from 'zod';
import { anyOf } from '../../protocol/any-of';

const MAX_HEADERS = 20;
/** Together they fit a line of 998, even if the value has no space to fold at. */
const NAME = /^[a-z][a-z\d-]{0,63}$/i;
const MAX_VALUE_CHARACTERS = 900;

export const LINE_BREAKING = /[\p{Cc}\u2028\u2029]/u;
/** A reader's program would decode it, into text that was never checked. */
const ENCODED_WORD = /=\?[^?]*\?[bq]\?/i;

/** Named one by one, since most registered headers are about a mail's route, author or structure. */
const STANDARD = anyOf(
  /^list-(unsubscribe(-post)?|subscribe|id|help|owner|post|archive)$/,
  /^(in-reply-to|references|thread-(topic|index)|auto-submitted|precedence|feedback-id)$/,
  /^(importance|priority|sensitivity|expires|reply-by|keywords|comments|organization|content-language)$/,
);
/** Relays, providers and filters obey these. Some add recipients, and some choose the account or the signature. */
const RESERVED = anyOf(
  /^x-(z29c|ses|amzn?|sg|sendgrid|mailgun|pm|postmark|resend|mc|mandrill|msys|mj|mailjet|mailin|sib|mt|tm)\b/,
  /^x-(smtp|xs[am]|mailersend|mailchannels|elasticemail|postal-|kumo|zone|virtual-mta|envid|job$)/,
  /^x-(ms|microsoft|google|gm|spam|dkim|arc|auth|authenticated|authentication|original|originating|loop)\b/,
  /\b(from|sender|to|b?cc|rcpt|recipients?|receiver|envelope|return-path|resent|redirect|forwarded|message-id)\b/,
);

export const needsEncoding = (value: string): boolean => /[^ -~]/.test(value) || ENCODED_WORD.test(value);

function findProblem(name: string, value: string): string | undefined {
  if (!NAME.test(name)) return "is not a header's name, which has up to 64 letters, digits and hyphens";
  if (LINE_BREAKING.test(value)) return 'must be one line, with no control characters';
  if (STANDARD.test(name))
    return needsEncoding(value) ? 'must be plain ASCII; percent-encode the rest of a link' : undefined;
  if (/^(to|cc|bcc|reply-to|subject)$/i.test(name))
    return `is set by params.${name.toLowerCase().replace('-to', 'To')}; move it there`;
  if (!/^x-./i.test(name))
    return 'is not among the standard headers that a command may set; remove it, or start a name of your own with "X-"';
  return RESERVED.test(name)
    ? "could change the mail's sender, recipients or identity, since mail servers act on it; remove or rename it"
    : undefined;
}

export const mailHeaders = z
  .record(
    z.string(),
    z.string().trim().max(MAX_VALUE_CHARACTERS, `must be at most ${MAX_VALUE_CHARACTERS} characters`),
  )
  .superRefine((headers, context) => {
    const entries = Object.entries(headers);
    if (entries.length > MAX_HEADERS)
      return context.addIssue({ code: 'custom', message: `must hold at most ${MAX_HEADERS} headers` });
    const names = entries.map(([name]) => name.toLowerCase());
    for (const [index, [name, value]] of entries.entries()) {
      const isRepeat = names.indexOf(name.toLowerCase()) < index;
      const message = isRepeat ? 'is given twice; remove one' : findProblem(name, value);
      if (message) context.addIssue({ code: 'custom', path: [name], message });
    }
  });
