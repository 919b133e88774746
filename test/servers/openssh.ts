import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, join } from 'node:path';
import { freePort } from '../support/ports';
import { proxied, QUICK } from '../support/stand-ins/serving';
import { sshKey } from '../support/stand-ins/sftp';
import { accepts, serverDirectory, startServer } from './server';

const run = (program: string, ...args: string[]) =>
  execFileSync(program, args, { encoding: 'utf8', env: { PATH: `${process.env.PATH}:/usr/sbin` } }).trim();

/** An OpenSSH of its own, behind a cutting proxy. It serves SFTP to whoever runs the tests, by a new key. */
export async function openSshRig(deniedRequests: string[] = []) {
  const directory = serverDirectory('openssh');
  const [inbox, taken, userKey] = ['in', 'taken', 'user'].map((name) => join(directory, name));
  const hostKeys = ['ed25519', 'ecdsa'].map((type) => join(directory, type));
  for (const folder of [inbox, taken]) mkdirSync(folder);
  for (const key of hostKeys) run('ssh-keygen', '-q', '-N', '', '-t', basename(key), '-f', key);
  run('ssh-keygen', '-q', '-N', '', '-t', 'ed25519', '-f', userKey);
  // As root, sshd wants the folder that its service would have made.
  if (process.getuid?.() === 0) mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });

  const port = await freePort();
  const config = [
    `ListenAddress 127.0.0.1:${port}`,
    ...hostKeys.map((key) => `HostKey "${key}"`),
    `AuthorizedKeysFile "${userKey}.pub"`,
    'AuthenticationMethods publickey',
    'Subsystem sftp internal-sftp',
    `ForceCommand internal-sftp${deniedRequests.length ? ` -P ${deniedRequests.join()}` : ''}`,
    'DisableForwarding yes',
    'PidFile none',
    // The key lies below the temporary folder, which everyone may write to.
    'StrictModes no',
  ];
  writeFileSync(join(directory, 'sshd_config'), `${config.join('\n')}\n`);
  const sshd = run('sh', '-c', 'command -v sshd');
  const server = await startServer(sshd, ['-D', '-e', '-f', join(directory, 'sshd_config')], directory, () =>
    accepts(port),
  );
  const { proxy, goDown } = await proxied(port);

  const arrived = () => readdirSync(inbox).filter((name) => !name.startsWith('.'));
  const pins = hostKeys.map((key) => run('ssh-keygen', '-l', '-f', `${key}.pub`));
  return {
    inbox,
    staging: join(directory, '.in.z29c'),
    pins,
    proxy,
    goDown,
    log: () => server.output.stderr,
    settings: {
      type: 'sftp',
      host: '127.0.0.1',
      port: proxy.port,
      user: userInfo().username,
      privateKey: readFileSync(userKey, 'utf8').trim(),
      hostKey: pins[0],
      directory: inbox,
      ...QUICK,
    },
    wrongCredentials: { privateKey: sshKey().pem },
    held: () =>
      [
        ...readdirSync(taken).map((name) => join(taken, name)),
        ...arrived().map((name) => join(inbox, name)),
      ].map((path) => ({ filename: basename(path), bytes: readFileSync(path) })),
    /** `partnerTakes`: the file is moved away as it arrives, which frees its name for a second copy. */
    loseReply({ partnerTakes = false } = {}) {
      return proxy.loseReply(() => {
        const [name] = arrived();
        if (name && partnerTakes) renameSync(join(inbox, name), join(taken, name));
        return Boolean(name);
      });
    },
    close: () => Promise.all([proxy.close(), server.close()]),
  };
}
