import { encodeWord } from 'nodemailer/lib/mime-funcs';
import type { z } from 'zod';
import type { Shipment } from '../adapter';
import { needsEncoding } from './headers';
import { type Mailbox, type MailParams, mailbox, mailboxes } from './params';

/** What the operator says about every e-mail of a destination. */
export const senderSettings = {
  from: mailbox.describe('The sender, such as `Acme Billing <billing@acme.example>`.'),
  replyTo: mailboxes().optional().describe('Where replies go, unless a delivery says otherwise.'),
};
type Sender = z.output<z.ZodObject<typeof senderSettings>>;

/** An e-mail with its defaults filled in, before any transport has spelled it. */
export interface Email extends Record<'to' | 'cc' | 'bcc' | 'replyTo', Mailbox[]> {
  from: Mailbox;
  subject: string;
  text?: string;
  html?: string;
  /** In ASCII. Missing if there are none, so that such a mail has the bytes that it had in earlier releases. */
  headers?: [name: string, value: string][];
}

/** nodemailer's own choice, which keeps a header's line under 78. */
const ENCODED_WORD_CHARACTERS = 52;

export const encodeText = (text: string): string => encodeWord(text, 'B', ENCODED_WORD_CHARACTERS);

/** A blank, as from an empty cell, is no header. */
function listHeaders({ headers = {} }: MailParams): Email['headers'] {
  const given = Object.entries(headers).filter(([, value]) => value);
  return given.length
    ? given.map(([name, value]) => [name, needsEncoding(value) ? encodeText(value) : value])
    : undefined;
}

export const listRecipients = ({ to, cc, bcc }: Email): string[] =>
  [...to, ...cc, ...bcc].map(({ address }) => address);

export function buildEmail(sender: Sender, { params, document, message }: Shipment<MailParams>): Email {
  const { subject, text, html } = message ?? params;
  // An address that is named twice gets one copy, under its most visible heading.
  const seen = new Set<string>();
  const fresh = (list: Mailbox[] = []): Mailbox[] =>
    list.filter(({ address }) => !seen.has(address.toLowerCase()) && seen.add(address.toLowerCase()));
  return {
    from: sender.from,
    to: fresh(params.to),
    cc: fresh(params.cc),
    bcc: fresh(params.bcc),
    replyTo: params.replyTo?.length ? params.replyTo : (sender.replyTo ?? []),
    subject: subject || document.filename,
    // With no body at all, some programs hide the attachment and some providers refuse the message.
    text: text || (html ? undefined : document.filename),
    html: html || undefined,
    headers: listHeaders(params),
  };
}
