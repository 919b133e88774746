// What a sender may say about an e-mail. No text here can turn into a header or a recipient.
import { domainToASCII } from 'node:url';
import { z } from 'zod';
import { name } from '../../protocol/fields';
import { LINE_BREAKING, mailHeaders } from './headers';

/** Resend's limit, half of what every relay must take, and few enough for a receipt to name them all. */
const MAX_RECIPIENTS = 50;
/** RFC 5321's limit on a path, less its brackets. */
const MAX_ADDRESS_BYTES = 254;
/** An address and a generous name. */
const MAX_MAILBOX_CHARACTERS = 500;
/** Leaves room in a header line of 998 for a subject with no space to fold at. */
const MAX_SUBJECT_CHARACTERS = 900;

const ATOM = "[\\p{L}\\p{M}\\p{N}!#$%&'*+/=?^_`{|}~-]+";
const ADDRESS = new RegExp(`^(${ATOM}(?:\\.${ATOM})*)@([\\p{L}\\p{M}\\p{N}.-]+)$`, 'u');
const DOMAIN = /^(localhost|([a-z\d]([a-z\d-]*[a-z\d])?\.)+[a-z][a-z\d-]*[a-z\d])$/;
/** An `@` in a name must be quoted: unquoted, it is more likely a second address. */
const NAMED = /^(?:"((?:[^"\\]|\\.)*)" *|([^"<>@]*))<([^<>]*)>$/;

export interface Mailbox {
  name: string;
  address: string;
}

/** Strict, where a mail library's parser would make several recipients of one text, or guess at a typo. */
function parseMailbox(text: string): Mailbox | undefined {
  if (text.length > MAX_MAILBOX_CHARACTERS || LINE_BREAKING.test(text)) return undefined;
  const [, quoted, plain = '', bracketed] = NAMED.exec(text) ?? [];
  const [, local, written = ''] = ADDRESS.exec((bracketed ?? text).trim()) ?? [];
  const domain = domainToASCII(written);
  const address = `${local}@${domain}`;
  if (!local || !DOMAIN.test(domain) || Buffer.byteLength(address) > MAX_ADDRESS_BYTES) return undefined;
  return { name: (quoted?.replace(/\\(.)/g, '$1') ?? plain).trim(), address };
}

/** Whether the text is exactly one address, with or without a name. */
export const isMailbox = (text: string): boolean => parseMailbox(text.trim()) !== undefined;

const holdsSeveral = (text: string): boolean =>
  /[,;\s]/.test(text.slice(text.indexOf('@'), text.lastIndexOf('@')));

export const mailbox = z
  .string()
  .meta({ format: 'idn-email' })
  .transform((text, context): Mailbox => {
    const parsed = parseMailbox(text.trim());
    if (parsed) return parsed;
    const message = holdsSeveral(text)
      ? 'holds more than one address; give each as an item of a list'
      : 'must be one e-mail address, such as ana@example.com or Ana Lima <ana@example.com>';
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  });

const TOO_MANY = `must hold at most ${MAX_RECIPIENTS} addresses`;
const isBlank = (item: unknown): boolean => typeof item === 'string' && !item.trim();

/** One address may stand for a list of one. A blank, as from an empty cell, is no address. */
export const mailboxes = (least = 0): z.ZodType<Mailbox[]> =>
  z.preprocess(
    (value, context) => {
      if (value === undefined) return value;
      const items = [value].flat().filter((item) => !isBlank(item));
      // Counted first, or each item of an endless list would be parsed and get a message.
      if (items.length > MAX_RECIPIENTS) context.addIssue({ code: 'custom', message: TOO_MANY });
      return items.slice(0, MAX_RECIPIENTS);
    },
    z.array(mailbox).min(least, 'must hold an e-mail address').max(MAX_RECIPIENTS, TOO_MANY),
  );

export const mailParams = z
  .strictObject({
    to: mailboxes(1).meta({ title: 'To' }),
    cc: mailboxes().optional().meta({ title: 'Cc' }),
    bcc: mailboxes().optional().meta({ title: 'Bcc' }),
    replyTo: mailboxes().optional().meta({ title: 'Reply to' }),
    message: name
      .optional()
      .meta({ title: 'Wording', description: "A message of the document's template, such as default." }),
    subject: z
      .string()
      .trim()
      .max(MAX_SUBJECT_CHARACTERS, `must be at most ${MAX_SUBJECT_CHARACTERS} characters`)
      .refine((text) => !LINE_BREAKING.test(text), 'must be one line, with no control characters')
      .optional()
      .meta({ title: 'Subject', description: "By default, the document's name." }),
    text: z.string().optional().meta({ title: 'Message', contentMediaType: 'text/plain' }),
    html: z.string().optional().meta({ title: 'Message in HTML', contentMediaType: 'text/html' }),
    headers: mailHeaders.optional().meta({
      title: 'Headers',
      description: 'As JSON, such as {"List-Unsubscribe": "<https://example.com/leave>"}.',
    }),
  })
  .refine(
    ({ to, cc = [], bcc = [] }) => to.length + cc.length + bcc.length <= MAX_RECIPIENTS,
    `must name at most ${MAX_RECIPIENTS} recipients in all; split them over several deliveries`,
  )
  .refine(({ message, subject, text, html }) => !message || !(subject || text || html), {
    path: ['message'],
    error: 'takes the place of "subject", "text" and "html"; remove it or them',
  });
export type MailParams = z.output<typeof mailParams>;
