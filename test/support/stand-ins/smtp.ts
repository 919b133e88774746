import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import PostalMime from 'postal-mime';
import { SMTPServer } from 'smtp-server';
import { proxied, QUICK } from './serving';

export const SMTP_PASSWORD = 'correct/horse:battery@staple';
export const smtpError = (responseCode: number, message: string) =>
  Object.assign(new Error(message), { responseCode });
/** For a proxy's rule: the relay answers a whole message. */
export const answersDot = ({ from, request }) => from === 'server' && /(^|\r\n)\.\r\n$/.test(request);

/** Each mail's files, as a rig's `held` gives them. */
export const filesOfMails = (mails, encoding?: 'base64') =>
  mails.map(({ attachments: all }) => {
    const [document, ...attachments] = all.map(({ filename, content }) => ({
      filename,
      bytes: Buffer.from(content, encoding),
    }));
    return { ...document, ...(attachments.length && { attachments }) };
  });

const cutAtReply =
  (start: string, cut = 'before') =>
  ({ from, text }) =>
    from === 'server' && text.includes(start) ? cut : undefined;

/** Where to cut a session, as a proxy's rule; the state that follows; and how many bytes to add to the document. */
export const SMTP_CUTS: [string, any, string, number][] = [
  ['before the greeting', cutAtReply('220 '), 'delivered', 0],
  ['after the login', cutAtReply('235 ', 'after'), 'delivered', 0],
  ['before the go-ahead for the body', cutAtReply('354 '), 'delivered', 0],
  // Larger than a socket's buffers, so that the cut is felt before the dot.
  ['within the body', ({ text }) => (text.includes('Message-ID') ? 'after' : undefined), 'delivered', 12e6],
  ['after the final dot', (passage) => (answersDot(passage) ? 'before' : undefined), 'outcome-unknown', 0],
  ['after the 250', (passage) => (answersDot(passage) ? 'after' : undefined), 'delivered', 0],
];

/** A relay behind a cutting proxy. An address such as `550@example.com` is answered with that code. */
export async function smtpRig(options: object = {}) {
  const messages: any[] = [];
  const logins: { secure: boolean }[] = [];
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth({ username, password }, { secure }, done) {
      logins.push({ secure });
      if (password === SMTP_PASSWORD) done(null, { user: username });
      else done(smtpError(535, `Wrong password ${password}`));
    },
    onRcptTo({ address }, _session, done) {
      const code = Number.parseInt(address, 10);
      done(code ? smtpError(code, 'Not this mailbox') : undefined);
    },
    async onData(stream, { envelope, secure }, done) {
      const raw = await buffer(stream).catch(() => undefined);
      if (!raw) return;
      const recipients = envelope.rcptTo.map(({ address }) => address);
      messages.push({ ...(await PostalMime.parse(raw)), raw: raw.toString(), recipients, secure });
      done(null, 'Queued as Q1');
    },
    ...options,
  }).on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { proxy, goDown } = await proxied(server.server.address().port);
  const url = `smtp://127.0.0.1:${proxy.port}`;
  return {
    server,
    messages,
    logins,
    proxy,
    goDown,
    settings: {
      type: 'smtp',
      url,
      user: 'billing',
      password: SMTP_PASSWORD,
      from: 'Billing <billing@example.com>',
      ...QUICK,
    },
    params: { to: ['ana@example.com'], subject: 'Invoice', text: 'Attached.' },
    wrongCredentials: { password: 'not-the-password' },
    held: () => filesOfMails(messages),
    loseReply: () => proxy.loseReply(answersDot),
    close: () => Promise.all([proxy.close(), new Promise((closed) => server.close(closed))]),
  };
}
