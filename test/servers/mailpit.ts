import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import PostalMime from 'postal-mime';
import { freePort } from '../support/ports';
import { proxied, QUICK } from '../support/stand-ins/serving';
import { answersDot, filesOfMails } from '../support/stand-ins/smtp';
import { accepts, installed, serverDirectory, startServer } from './server';

const LOGIN = { user: 'billing', password: 'mailpit-test-password' };

/** A Mailpit of its own, behind a cutting proxy. It takes mail for example.com only. */
export async function mailpitRig(tls?: { key: string; cert: string; demand: 'starttls' | 'tls' }) {
  const directory = serverDirectory('mailpit');
  const files = { logins: `${LOGIN.user}:${LOGIN.password}\n`, key: tls?.key ?? '', cert: tls?.cert ?? '' };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  const port = await freePort(1);
  const flags = [
    ...[
      `smtp=127.0.0.1:${port}`,
      `listen=127.0.0.1:${port + 1}`,
      'disable-version-check',
      'smtp-disable-rdns',
    ],
    ...['database=mail.db', 'smtp-auth-file=logins', 'smtp-allowed-recipients=@example\\.com$'],
    ...(tls
      ? ['smtp-tls-key=key', 'smtp-tls-cert=cert', `smtp-require-${tls.demand}`]
      : ['smtp-auth-allow-insecure']),
  ];
  async function api(path: string) {
    const reply = await fetch(`http://127.0.0.1:${port + 1}/api/v1/${path}`);
    if (!reply.ok) throw new Error(`Mailpit answered ${reply.status}`);
    return reply;
  }
  const server = await startServer(
    installed('mailpit'),
    flags.map((flag) => `--${flag}`),
    directory,
    () => Promise.all([api('messages'), accepts(port)]),
  );
  const { proxy, goDown } = await proxied(port);

  const listed = async () => ((await (await api('messages')).json()) as any).messages;
  async function messages() {
    return Promise.all(
      (await listed()).map(async ({ ID }) => PostalMime.parse(await (await api(`message/${ID}/raw`)).text())),
    );
  }
  return {
    proxy,
    goDown,
    listed,
    messages,
    settings: {
      type: 'smtp',
      url: `${tls?.demand === 'tls' ? 'smtps' : 'smtp'}://127.0.0.1:${proxy.port}`,
      ...LOGIN,
      ...(tls && { tls: 'required', ca: tls.cert }),
      from: 'billing@example.com',
      ...QUICK,
    },
    params: { to: ['ana@example.com'], subject: 'Invoice', text: 'Attached.' },
    wrongCredentials: { password: 'a-revoked-password' },
    held: async () => filesOfMails(await messages()),
    loseReply: () => proxy.loseReply(answersDot),
    close: () => Promise.all([proxy.close(), server.close()]),
  };
}
