// The sandbox's mail provider. It answers as Postmark does, and a recipient's address says what goes wrong.
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { KEY_TAG } from '../../../destinations/mail/provider';
import { digestOfBytes } from '../../../protocol/identity';
import { json } from './destinations';
import type { Effects } from './effects';
import type { Answer } from './faults';

export const SANDBOX_MAIL = 'sandbox-mail';
/** It guards only the sandbox's own mails. */
export const MAIL_PASSWORD = 'sandbox-not-a-secret';
export const MAIL_NOTES =
  'Nothing leaves this host. To bounce@example.com it bounces. To lose-reply@example.com the reply is lost, and a report settles that. To late@example.com the report comes only after the review has begun.';
export const MAIL_WAIT_MS = 10_000;

const REPORT_MS = 3000;
const LATE_REPORT_MS = 3 * MAIL_WAIT_MS;
const BOUNCE = { RecordType: 'Bounce', Type: 'HardBounce', Details: '550 5.1.1 No such user here' };

const list = z.string().default('');
const mailSchema = z.object({
  To: list,
  Cc: list,
  Bcc: list,
  Tag: z.string(),
  Subject: z.string().optional(),
  TextBody: z.string().optional(),
  Headers: z.array(z.object({ Name: z.string(), Value: z.string() })).default([]),
  Attachments: z.array(z.object({ Name: z.string(), Content: z.string() })),
});

async function report(url: string, event: object, afterMs: number): Promise<void> {
  await sleep(afterMs, undefined, { ref: false });
  const authorization = `Basic ${Buffer.from(`sandbox:${MAIL_PASSWORD}`).toString('base64')}`;
  await fetch(url, { method: 'POST', headers: { authorization }, body: JSON.stringify(event) }).catch(
    () => {},
  );
}

/** Takes a mail, and later posts its events to the gateway. Nothing if the reply is to be lost. */
export function takeMail(body: Buffer, effects: Effects, eventsUrl?: string): Answer | undefined {
  const mail = mailSchema.parse(JSON.parse(body.toString()));
  const { To, Cc, Bcc, Tag, Attachments } = mail;
  const addresses = [To, Cc, Bcc].join().match(/[^\s<>,]+@[^\s<>,]+/g) ?? [];
  const document = Buffer.from(Attachments[0]?.Content ?? '', 'base64');
  const about = {
    key: Tag,
    requestDigest: digestOfBytes(body),
    documentDigest: digestOfBytes(document),
    filename: Attachments[0]?.Name,
    mail: {
      recipients: addresses,
      subject: mail.Subject,
      text: mail.TextBody,
      headers: Object.fromEntries(mail.Headers.map(({ Name, Value }) => [Name, Value])),
    },
  };
  const { reference } = effects.commit({ destination: 'mail', kind: 'document', ...about }, document);
  for (const address of addresses) {
    const said = address.startsWith('bounce@')
      ? { ...BOUNCE, Email: address }
      : { RecordType: 'Delivery', Recipient: address };
    const event = { ...said, MessageID: reference, Metadata: { [KEY_TAG]: Tag } };
    if (eventsUrl) void report(eventsUrl, event, address.startsWith('late@') ? LATE_REPORT_MS : REPORT_MS);
  }
  const isLost = addresses.some((address) => /^(lose-reply|late)@/.test(address));
  return isLost ? undefined : json(200, { ErrorCode: 0, Message: 'OK', MessageID: reference });
}
