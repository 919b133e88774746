import { decodeWords } from 'postal-mime';
import { Rehearsal } from '../../apps/testkit';
import { mailParams } from '../../destinations/mail/params';
import { identifyMail } from '../../destinations/mailbox/token';
import { postmarkRig } from '../support/stand-ins/postmark';
import { resendRig } from '../support/stand-ins/resend';
import { useClosing } from '../support/stand-ins/serving';
import { smtpRig } from '../support/stand-ins/smtp';

const closing = useClosing();
const findProblems = (headers) =>
  mailParams.safeParse({ to: 'ana@example.com', headers }).error?.issues.map(({ message }) => message);

test.each<[string, any, any]>([
  ['SMTP', smtpRig, ({ messages }) => messages[0].headers.map(({ key, value }) => [key, value])],
  ['Postmark', postmarkRig, ({ emails }) => emails[0].Headers.map(({ Name, Value }) => [Name, Value])],
  ['Resend', resendRig, ({ emails }) => Object.entries(emails[0].headers)],
])('%s carries the headers, and their text stays text', async (_, start, readHeaders) => {
  const headers = {
    'list-unsubscribe': `<https://example.com/leave?t=${'x'.repeat(800)}>, <mailto:leave@example.com>`,
    'list-unsubscribe-post': 'List-Unsubscribe=One-Click',
    'in-reply-to': '<order-7@example.com>',
    'list-id': '"Invoices" <invoices.example.com>',
    'x-customer': 'Zoë Müller',
    'x-note': '=?utf-8?Q?Paid=0D=0ABcc:_x@example.com?=',
  };
  const rig: any = await closing(start());
  const params = { ...rig.params, headers: { ...headers, 'x-empty': ' ' } };
  expect((await (await Rehearsal.of({ settings: rig.settings, params })).run()).state).toBe('delivered');
  const sent = readHeaders(rig);
  expect(sent).toContainEqual(['list-id', headers['list-id']]);
  expect(String(sent)).not.toMatch(/[^ -~]|x-empty/);
  expect(Object.fromEntries(sent.map(([name, value]) => [name, decodeWords(value)]))).toMatchObject(headers);
});

test.each(
  `From sender TO Cc Bcc Reply-To Subject Date Message-ID Return-Path Received Delivered-To Errors-To Apparently-To
   Resent-To Resent-From Resent-Bcc Resent-Message-ID Disposition-Notification-To Mail-Followup-To Author Supersedes
   Content-Type Content-Transfer-Encoding Content-Disposition MIME-Version DKIM-Signature Authentication-Results
   Resend-Idempotency-Key X-Z29C-Token X-SMTPAPI x-smtpapi X-Mailgun-Variables X-Mailgun-Recipient-Variables
   X-SES-CONFIGURATION-SET X-SES-FROM-ARN X-PM-Metadata-z29c X-PM-Message-Stream X-MC-BccAddress X-MSYS-API X-MJ-CustomID
   X-MS-Exchange-Organization-BCC X-Sender X-Receiver X-Original-To X-Envelope-From X-Failed-Recipients X-Virtual-MTA`.split(
    /\s+/,
  ),
)('%s is refused', (name) => {
  expect(findProblems({ [name]: 'eve@example.com' })).toHaveLength(1);
});

test.each([
  [{ 'X-A': 'one\r\nBcc: eve@example.com' }, 'one line'],
  [{ 'X-A': 'one\u2028two' }, 'one line'],
  [{ 'X-A: b\r\nBcc': 'eve@example.com' }, "not a header's name"],
  [{ 'X-SMTPAPI ': '{}' }, "not a header's name"],
  [{ X_SMTPAPI: '{}' }, "not a header's name"],
  [{ 'X-ſES-FROM-ARN': 'x' }, "not a header's name"],
  [{ 'X-A': 'x'.repeat(901) }, 'at most 900'],
  [{ 'X-A': { prepared: true, value: 'x' } }, 'string'],
  [{ 'X-A': '1', 'x-a': '2' }, 'twice'],
  [{ 'List-Unsubscribe': '<https://example.com/zoë>' }, 'percent-encode'],
  [{ 'Reply-To': 'help@example.com' }, 'params.replyTo'],
  [Object.fromEntries(Array.from({ length: 21 }, (_, n) => [`X-${n}`, 'x'])), 'at most 20'],
])('bad headers %# are refused with their cause', (headers, cause) => {
  expect(findProblems(headers)).toEqual([expect.stringContaining(cause)]);
});

test("a reminder's bounce is not put down to the invoice that it answers", () => {
  const [invoice, reminder] = ['a', 'b'].map((digit) => digit.repeat(32));
  const returned = `In-Reply-To: <${invoice}@example.com>\r\nMessage-ID:\r\n <${reminder}@example.com>`;
  expect(identifyMail(returned)?.effectKey).toBe(reminder);
});
