import { once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';

const PASSWORD = 'the-mailbox-password';

/** As much IMAP as reading one folder takes, with the faults that Dovecot cannot be made to show. */
export async function imapRig() {
  const mails = new Map<number, string>();
  /** By UID, how the server fails to return a mail. */
  const faults = new Map<number, 'no body' | 'left out' | 'refused'>();
  const state = { logins: 0, password: PASSWORD };

  const inSet = (set: string) =>
    [...mails.keys()].filter((uid) =>
      set.split(',').some((range) => {
        const [from, to = from] = range
          .split(':')
          .map((end) => (end === '*' ? Math.max(...mails.keys()) : Number(end)));
        return uid >= Math.min(from, to) && uid <= Math.max(from, to);
      }),
    );

  function search(query: string) {
    const headers = [...query.matchAll(/HEADER "?([\w-]+)"? "?(<.*?>)/gi)].map(([, name, value]) =>
      `\n${name}: ${value}`.toLowerCase(),
    );
    const set = /UID (\S+)/.exec(query)?.[1] ?? '1:*';
    return inSet(set).filter(
      (uid) =>
        !headers.length || headers.some((header) => `\n${mails.get(uid)}`.toLowerCase().includes(header)),
    );
  }

  function fetch(uid: number) {
    const mail = mails.get(uid)!;
    const body = faults.has(uid) ? 'NIL' : `{${Buffer.byteLength(mail)}}\r\n${mail}`;
    return `* ${uid} FETCH (UID ${uid} BODY[]<0> ${body})`;
  }

  /** The last line ends the command. */
  function answer(command: string): string[] {
    const [, name, rest] = /^((?:UID )?\w+) ?(.*)/.exec(command)!;
    if (name === 'LOGIN') {
      state.logins++;
      return [rest.includes(state.password) ? 'OK' : 'NO [AUTHENTICATIONFAILED] Wrong password'];
    }
    if (name === 'EXAMINE') return [`* ${mails.size} EXISTS`, '* OK [UIDVALIDITY 7] Valid', 'OK [READ-ONLY]'];
    if (name === 'UID SEARCH') return [['* SEARCH', ...search(rest)].join(' '), 'OK'];
    if (name === 'UID FETCH') {
      const uids = inSet(rest.split(' ')[0]);
      if (uids.some((uid) => faults.get(uid) === 'refused')) return ['NO It could not be converted'];
      return [...uids.filter((uid) => faults.get(uid) !== 'left out').map(fetch), 'OK'];
    }
    return name === 'CAPABILITY' ? ['* CAPABILITY IMAP4rev1', 'OK'] : ['OK'];
  }

  const server = createServer((socket) => {
    socket.write('* OK Ready\r\n');
    createInterface(socket)
      .on('error', () => {})
      .on('line', (line) => {
        const [tag] = line.split(' ');
        const lines = answer(line.slice(tag.length + 1));
        socket.write([...lines.slice(0, -1), `${tag} ${lines.at(-1)} Done`, ''].join('\r\n'));
      });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const settings = {
    url: `imap://127.0.0.1:${(server.address() as any).port}`,
    user: 'billing',
    password: PASSWORD,
  };
  return { mails, faults, state, settings, close: () => server.close() };
}
