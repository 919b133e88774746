import { readReport } from '../../destinations/mailbox/read-report';
import { formatToken, identifyMail } from '../../destinations/mailbox/token';
import { resultsOf } from '../../protocol/reports';
import { reportText } from '../../protocol/words/reports';
import { deliveryReport } from '../support/mailed-reports';

const [KEY, SECRET] = ['a'.repeat(32), 'b'.repeat(24)];
const OURS = `Message-ID: <${KEY}@example.com>\nX-Z29C-Token: ${formatToken(KEY, SECRET)}\n`;
const read = async (text: string) => {
  const { results, about = '' } = (await readReport(Buffer.from(text))) ?? {};
  return results && { results, ...identifyMail(about) };
};
const plain = (headers: string, body: string) => `${headers}\n\n${body}\n`;

test.each([
  ['failed', 'bounced'],
  ['delayed', 'deferred'],
  ['delivered', 'delivered'],
  ['relayed', 'accepted'],
  ['expanded', 'accepted'],
])('the action %s is %s, with either line ending', async (action, status) => {
  const report = deliveryReport(OURS, { 'ana@example.com': action });
  for (const text of [report, report.replaceAll('\n', '\r\n')])
    expect(await read(text)).toMatchObject({
      effectKey: KEY,
      secret: SECRET,
      results: [{ status, recipient: 'ana@example.com' }],
    });
});

test('each recipient has a result of its own, also where no empty line parts them', async () => {
  const report = deliveryReport(OURS, { 'ana@example.com': 'failed', 'bo@example.com': 'delayed' });
  for (const text of [report, report.replaceAll('\n\nFinal', '\nFinal')])
    expect((await read(text))?.results.map(({ recipient, status }) => [recipient, status])).toEqual([
      ['ana@example.com', 'bounced'],
      ['bo@example.com', 'deferred'],
    ]);
});

test('a notice in plain words bounces or defers, and finds the token in what it quotes', async () => {
  const notice = (subject, words) =>
    plain(`From: MAILER-DAEMON@example.org\nSubject: ${subject}`, `<ana@example.com>: ${words}\n\n${OURS}`);
  expect(await read(notice('failure notice', '550 No such user'))).toMatchObject({
    secret: SECRET,
    results: [{ status: 'bounced', aliases: ['ana@example.com'], detail: '550 No such user' }],
  });
  expect(await read(notice('Warning', 'It is delayed'))).toMatchObject({ results: [{ status: 'deferred' }] });
});

test.each([
  [
    'an auto-reply',
    plain(
      'From: ana@example.com\nAuto-Submitted: auto-replied\nSubject: Away: delivery delayed',
      `Undeliverable until May.\n${OURS}`,
    ),
  ],
  [
    'a reply',
    plain(
      'From: ana@example.com\nSubject: Re: Invoice',
      `Action: delivered\nFinal-Recipient: rfc822; ana@example.com\n${OURS}`,
    ),
  ],
  [
    'a read receipt',
    deliveryReport(OURS, { 'ana@example.com': 'delivered' })
      .replaceAll('delivery-status', 'disposition-notification')
      .replace('MAILER-DAEMON', 'ana'),
  ],
  [
    'a forwarded bounce',
    plain(
      'From: ana@example.com\nContent-Type: message/rfc822',
      deliveryReport(OURS, { 'ana@example.com': 'failed' }),
    ),
  ],
  [
    'a broken report of success',
    deliveryReport(OURS, { 'ana@example.com': 'delivered' }).replace('boundary=part', 'boundary=other'),
  ],
  ['bytes that are no mail', '\0'.repeat(5000)],
  [
    'parts nested without end',
    Array.from({ length: 3000 }, (_, n) => `Content-Type: multipart/mixed; boundary=b${n}\n\n--b${n}\n`).join(
      '',
    ),
  ],
])('%s is no report', async (_, text) => {
  expect(await read(text)).toBeUndefined();
});

test("the bounce of someone's forward of our mail is not ours", async () => {
  const forward = `Message-ID: <forward@example.com>\nContent-Type: message/rfc822\n\n${OURS}`;
  expect(await read(deliveryReport(forward, { 'cy@example.com': 'failed' }))).not.toHaveProperty('effectKey');
});

test('a huge report gives a bounded result', async () => {
  const many = Object.fromEntries(Array.from({ length: 20_000 }, (_, n) => [`${n}@example.com`, 'failed']));
  expect((await read(deliveryReport(OURS, many)))?.results).toHaveLength(100);
});

test('in whatever order reports come, a bounce stands and a delay gives way', () => {
  const reports: any[] = ['deferred', 'bounced', 'delivered'].map((status) => ({
    status,
    recipient: 'Ana@example.com',
  }));
  reports.push(
    { status: 'accepted' },
    { status: 'delivered', recipient: 'bo@example.com' },
    { status: 'deferred', recipient: 'BO@example.com' },
  );
  for (const order of [reports, reports.toReversed()])
    expect(resultsOf(order).map(({ status }) => status)).toEqual(['bounced', 'delivered']);
});

test.each([
  ['550 5.1.1 <a@example.com>: Recipient address rejected', 'The mailbox does not exist'],
  ['552 5.2.2 Over quota', 'The mailbox is full'],
  ['550 5.7.1 Rejected by policy', 'The recipient’s server refused it, as spam or by its own rules'],
  ['host 5.1.1.9 said: no', 'It could not be delivered'],
])('the bounce %j is put in plain words', (detail, text) => {
  expect(reportText({ status: 'bounced', detail })).toBe(text);
});
