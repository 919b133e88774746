import { readReport } from '../../destinations/mailbox/read-report';
import { formatToken, identifyMail } from '../../destinations/mailbox/token';
import { findBounceCause } from '../../protocol/bounce-causes';
import { resultsOf } from '../../protocol/reports';
import { deliveryReport } from '../support/mailed-reports';

const [KEY, SECRET] = ['a'.repeat(32), 'b'.repeat(24)];
const OURS = `Message-ID: <${KEY}@example.com>\nX-Z29C-Token: ${formatToken(KEY, SECRET)}\n`;
const read = async (text: string) => {
  const { results, about = '', isForwarded } = (await readReport(Buffer.from(text))) ?? {};
  return results && { results, isForwarded, ...identifyMail(about) };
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
    results: [{ status: 'bounced', recipient: 'ana@example.com', detail: '550 No such user' }],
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
    'an auto-reply that names a colleague',
    plain(
      'From: ana@example.com\nReturn-Path: <>\nSubject: Re: Invoice',
      `I cannot be reached until May. Call 550 1234, or write to\nbo@example.com\n${OURS}`,
    ),
  ],
  [
    "a scanner's remark on a mail that arrived",
    plain(
      'From: postmaster@example.com\nSubject: Scan error',
      `Your message was delivered to ana@example.com. One file failed its scan.\n${OURS}`,
    ),
  ],
  [
    'a forwarded report of success',
    plain(
      'From: ana@example.com\nContent-Type: message/rfc822',
      deliveryReport(OURS, { 'ana@example.com': 'delivered' }),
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

/** Such as "ana bounced no-mailbox". */
async function verdictsOn(
  body: string,
  headers = 'From: MAILER-DAEMON@relay.example\nSubject: failure notice',
) {
  const text = body.replace(/\b(ana|bo|cy|billing)@/g, '$1@example.org');
  const copy = `${OURS}To: ana@example.org, bo@example.org, cy@example.org`;
  const { results = [] } =
    (await read(plain(`${headers}\nTo: billing@example.org`, `${text}\n\n${copy}`))) ?? {};
  return results
    .map((said) => {
      const who = said.unclear ? 'unclear' : (said.recipient?.split('@')[0] ?? 'nobody');
      return said.status === 'bounced' && !said.unclear
        ? `${who} ${findBounceCause(said)}`
        : `${who} ${said.status}`;
    })
    .join(', ');
}

// biome-ignore format: a table
test.each([
  ['No further attempt will be made.\n\n<ana@>:\n451 4.4.1 Connection timed out. It was delayed for five days, and has now been dropped.', 'ana unreachable'],
  ['It is delayed. We will keep trying, and give up after five days.\n\n<ana@>:\n451 4.4.1 Timed out', 'ana deferred'],
  ['It could not be delivered to these addresses.\n\n<ana@>:\n550 5.1.1 No such user here\n\n<bo@>:\n552 5.2.2 Mailbox is full', 'ana no-mailbox, bo mailbox-full'],
  ['Your mail was delivered to ana@, but could not be delivered to bo@.\n550 5.1.1 User unknown', 'bo no-mailbox'],
  ['Your mail to ana@ and bo@ met a problem.\n\n<bo@>: 550 5.1.1 User unknown', 'bo no-mailbox'],
  ['Your mail to ana@ and others could not be delivered.\n\n550 5.1.1 <bo@>... User unknown', 'bo no-mailbox'],
  ['Your message\n  To: ana@,\n   bo@\n  Subject: Invoice\n\ndid not reach:\n\nbo@', 'bo unknown'],
  ['Delivered to:\n  ana@\nFailed:\n  bo@\n  550 5.1.1 User unknown', 'bo no-mailbox'],
  ['These addresses failed:\n  bo@\n\nIt was sent to:\n  ana@', 'bo unknown'],
  ['It could not be delivered to these addresses.\n\nana@: 250 OK\nbo@: 550 5.1.1 User unknown', 'bo no-mailbox'],
  ['>>> RCPT TO:<ana@>\n<<< 250 OK\n>>> RCPT TO:<bo@>\n<<< 550 User unknown', 'bo no-mailbox'],
  ['550 <bo@>... User unknown\n451 <ana@>... Deferred', 'bo no-mailbox, ana deferred'],
  ['<ana@>:\nSender verify failed\n550 <billing@>: User unknown', 'ana sender-refused'],
  ['Your mail to ana@ and bo@ could not be delivered to one of them.\n550 5.1.1 User unknown', 'unclear bounced'],
  ['Your mail to ana@ could not be delivered to some recipients.\n550 5.1.1 User unknown', 'unclear bounced'],
  ['>>> RCPT TO:<ana@>\n>>> RCPT TO:<bo@>\n<<< 550 User unknown\n<<< 250 OK', 'unclear bounced'],
  ['It did not reach some of its recipients.\n\nana@\nbo@: 550 User unknown', 'bo no-mailbox, unclear bounced'],
  ['These addresses failed:\n  "ana@" <bo@>: 550 5.1.1 User unknown', 'bo no-mailbox'],
  ['It could not be delivered.\n550 5.1.1 User unknown', 'nobody no-mailbox'],
])('the notice %j says: %s', async (body, expected) => {
  expect(await verdictsOn(body)).toBe(expected);
});

// biome-ignore format: a table
test.each([
  ['ana-owner', 'You are not allowed to post to this mailing list.', 'ana sender-refused'],
  ['owner-ana', 'Your post was rejected by the list moderator.', 'ana sender-refused'],
  ['lists-admin', 'Only members may post to the list <bo@>.', 'bo sender-refused'],
  ['ana-bounces', 'You are not a member of this list, so your mail is held for approval.', 'ana deferred'],
  ['ana-owner', 'Welcome to the list.', ''],
  ['ana', 'You are not allowed to post to this mailing list.', ''],
])('a mail from %s that says %j is: %s', async (name, body, expected) => {
  expect(await verdictsOn(body, `From: ${name}@example.org\nSubject: Your mail`)).toBe(expected);
});

test('a notice is read although its type lacks a semicolon', async () => {
  const headers = 'From: MAILER-DAEMON@relay.example\nContent-Type: text/plain\n charset=utf-8';
  expect(await verdictsOn('<ana@>: 550 5.1.1 User unknown', headers)).toBe('ana no-mailbox');
});

test("SES's mailed notice of a delivery shows only that it took the mail", async () => {
  const body = JSON.stringify({ notificationType: 'Delivery', delivery: { recipients: ['ana@'] } });
  expect(await verdictsOn(body, 'From: no-reply@sns.amazonaws.com')).toBe('ana accepted');
});

test('a notice is known by its words, whoever sends it, also in HTML', async () => {
  const from =
    'From: gateway@example.net\nAuto-Submitted: auto-replied\nSubject: Unzustellbar: Rechnung 1042';
  const body = 'Ihre Nachricht an ana@ konnte nicht zugestellt werden.\n550 5.1.1 User unknown';
  expect(await verdictsOn(body, from)).toBe('ana no-mailbox');
  const html = '<p>These addresses failed:</p><p>&lt;ana@&gt;<br>552 5.2.2</p>';
  expect(await verdictsOn(html, `${from}\nContent-Type: text/html`)).toBe('ana mailbox-full');
});

test('a forwarded bounce is read and marked, whether it is attached or quoted', async () => {
  const attached = deliveryReport(OURS, { 'ana@example.com': 'failed' });
  const quoted = `From: MAILER-DAEMON@example.org\nSubject: failure notice\n\n<ana@example.com>: 550 No such user\n\n${OURS}`;
  for (const text of [
    plain('From: bo@example.com\nContent-Type: message/rfc822', attached),
    plain(
      'From: postmaster@example.com\nSubject: Fwd: Delivery status\nContent-Type: message/rfc822',
      attached,
    ),
    plain('From: bo@example.com\nSubject: Look', `See this.\n\n${quoted.replace(/^/gm, '> ')}`),
  ])
    expect(await read(text)).toMatchObject({
      effectKey: KEY,
      isForwarded: true,
      results: [{ status: 'bounced', recipient: 'ana@example.com' }],
    });
  expect((await read(attached))?.isForwarded).toBeUndefined();
});

test("SES's mailed notification can tell of a bounce, which an auto-reply is not", async () => {
  const notify = (bounceType, more = {}) => {
    const bounce = { bounceType, bouncedRecipients: [{ emailAddress: 'ana@example.com', ...more }] };
    const Message = JSON.stringify({ bounce, mail: { headers: [{ value: formatToken(KEY, SECRET) }] } });
    return read(plain('From: no-reply@sns.example', `${JSON.stringify({ Message })}\n\n--\nUnsubscribe`));
  };
  expect(await notify('Permanent', { status: '5.1.1' })).toMatchObject({
    secret: SECRET,
    results: [{ status: 'bounced', recipient: 'ana@example.com', detail: '5.1.1' }],
  });
  expect(await notify('Transient')).toMatchObject({ results: [{ status: 'accepted' }] });
});
