import { z } from 'zod';
import { mailbox } from '../mail/params';
import { readingInterval, reportWait } from '../settings';

const folder = z
  .string()
  .min(1)
  .regex(/^\P{Cc}+$/u, 'must be the name of a folder');

export const mailboxSettings = z
  .strictObject({
    url: z
      .url({ protocol: /^imaps?$/, error: 'must be imaps://HOST or imap://HOST:PORT', abort: true })
      .transform((text) => new URL(text))
      .refine(
        ({ hostname, username, pathname }) => hostname && !username && pathname.length < 2,
        'must name only a host and a port',
      ),
    /** These two by default are those of the relay. */
    user: z.string().min(1).optional(),
    password: z.string().min(1).optional(),
    /** Where reports are to go, if not to `from`. */
    address: mailbox.optional(),
    reports: folder.default('INBOX'),
    sent: folder.optional(),
    successReports: z.boolean().default(true),
    every: readingInterval.prefault('1m'),
    wait: reportWait,
  })
  .refine(
    ({ reports, sent }) => sent?.toLowerCase() !== reports.toLowerCase() && sent?.toUpperCase() !== 'INBOX',
    {
      path: ['sent'],
      error: 'must be a folder that takes no incoming mail, since a mail that is found there counts as sent',
    },
  );
export type MailboxSettings = z.output<typeof mailboxSettings>;
