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
      )
      .describe('The server: `imaps://HOST`, or `imap://HOST:PORT` for STARTTLS.'),
    user: z.string().min(1).optional().describe("It defaults to the relay's user."),
    password: z.string().min(1).optional().describe("It defaults to the relay's password, or its OAuth."),
    address: mailbox
      .optional()
      .describe("Where reports are to go, if not to `from`. It becomes the envelope's sender."),
    reports: folder.default('INBOX').describe('The folder in which reports arrive.'),
    sent: folder
      .optional()
      .describe(
        'The Sent folder, if the server files a copy there. A mail that is found in it counts as sent.',
      ),
    successReports: z
      .boolean()
      .default(true)
      .describe('Asks for a report of success too, which can settle a lost reply.'),
    every: readingInterval.prefault('1m').describe('How often the mailbox is read.'),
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
