import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { posix } from 'node:path';
import { Server, utils } from 'ssh2';
import { computeFingerprint } from '../../../destinations/sftp/settings';
import { proxied, QUICK } from './serving';

const { OK, EOF, NO_SUCH_FILE, FAILURE } = utils.sftp.STATUS_CODE;
export const SFTP_PASSWORD = 'drop-box-password';
export const SFTP_CONTRACT = { lookup: { settle: '0s' }, withdraw: {} };

/** Made by Node, since ssh2's generator now and then writes a key that its parser refuses. */
export function sshKey(kind: 'ec' | 'rsa' = 'ec', passphrase?: string) {
  const { privateKey } = generateKeyPairSync(kind as any, { namedCurve: 'prime256v1', modulusLength: 2048 });
  const type = kind === 'ec' ? 'sec1' : 'pkcs1';
  const pem = privateKey.export({
    type,
    format: 'pem',
    ...(passphrase && { cipher: 'aes-128-cbc', passphrase }),
  }) as string;
  const parsed = utils.parseKey(pem, passphrase) as any;
  const blob = parsed.getPublicSSH();
  return {
    pem,
    blob,
    line: `${parsed.type} ${blob.toString('base64')}`,
    fingerprint: computeFingerprint(blob),
  };
}

/** An SFTP server with the directories `/in` and `/staging`, in memory. `answers` replace its own for a kind of request. */
export async function sftpRig({ hostKeys = [sshKey()], userKey = sshKey(), overwrites = false } = {}) {
  const files = new Map<string, Buffer>();
  const directories = new Set(['/', '/in', '/staging']);
  /** What got its final name, less what was withdrawn. */
  let arrivals: { filename: string; bytes: Buffer }[] = [];
  const seen: string[] = [];
  const modes: number[] = [];
  const answers: Record<string, (...paths: string[]) => number | undefined> = {};
  const partner = { takes: (_path: string): unknown => undefined };

  const writing = new Set<string>();

  function arrive(path: string) {
    if (path.endsWith('.part')) return;
    arrivals.push({ filename: path.replace('/in/', ''), bytes: files.get(path)! });
    partner.takes(path);
  }

  function serve(sftp) {
    const attributes = (id, path) =>
      files.has(path) || directories.has(path)
        ? sftp.attrs(id, { size: files.get(path)?.length ?? 0 })
        : NO_SUCH_FILE;
    const handlers = {
      STAT: attributes,
      FSTAT: (id, handle) => attributes(id, String(handle)),
      OPEN(id, path, flags, { mode }) {
        if (flags & utils.sftp.OPEN_MODE.CREAT) {
          if (!directories.has(posix.dirname(path))) return NO_SUCH_FILE;
          if (files.has(path)) return FAILURE;
          files.set(path, Buffer.alloc(0));
          writing.add(path);
          modes.push(mode);
        }
        return files.has(path) ? sftp.handle(id, Buffer.from(path)) : NO_SUCH_FILE;
      },
      WRITE(_id, handle, offset, data) {
        const old = files.get(String(handle))!;
        const grown = Buffer.concat([old], Math.max(old.length, offset + data.length));
        data.copy(grown, offset);
        files.set(String(handle), grown);
        return OK;
      },
      READ(id, handle, offset, length) {
        const data = files.get(String(handle))!.subarray(offset, offset + length);
        return data.length ? sftp.data(id, data) : EOF;
      },
      CLOSE(_id, handle) {
        if (writing.delete(String(handle))) arrive(String(handle));
        return OK;
      },
      REMOVE(_id, path) {
        arrivals = arrivals.filter(({ filename }) => `/in/${filename}` !== path);
        return files.delete(path) ? OK : NO_SUCH_FILE;
      },
      MKDIR(_id, path) {
        if (!directories.has(posix.dirname(path))) return NO_SUCH_FILE;
        return directories.has(path) ? FAILURE : directories.add(path) && OK;
      },
      RMDIR: (_id, path) => (directories.delete(path) ? OK : NO_SUCH_FILE),
      RENAME(_id, from, to) {
        if (directories.has(from))
          return directories.has(to) ? FAILURE : directories.add(to).delete(from) && OK;
        const bytes = files.get(from);
        if (!bytes) return NO_SUCH_FILE;
        if (files.has(to) && !overwrites) return FAILURE;
        files.set(to, bytes).delete(from);
        arrive(to);
        return OK;
      },
    };
    for (const [request, handle] of Object.entries<any>(handlers)) {
      sftp.on(request, (id, ...rest) => {
        seen.push(request);
        const status = answers[request]?.(...rest) ?? handle(id, ...rest);
        if (typeof status === 'number') sftp.status(id, status);
      });
    }
  }

  const server = new Server({ hostKeys: hostKeys.map(({ pem }) => pem) }, (client) => {
    client
      .on('error', () => {})
      .on('authentication', (login: any) => {
        seen.push('LOGIN');
        if (login.password === SFTP_PASSWORD || login.key?.data.equals(userKey.blob)) login.accept();
        else login.reject(['password', 'publickey']);
      })
      .on('session', (accept) => accept().on('sftp', (start) => serve(start())));
  });
  server.on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { proxy, goDown } = await proxied((server.address() as any).port);
  return {
    files,
    directories,
    seen,
    modes,
    answers,
    partner,
    proxy,
    goDown,
    settings: {
      type: 'sftp',
      host: '127.0.0.1',
      port: proxy.port,
      user: 'acme',
      privateKey: userKey.pem.trim(),
      hostKey: hostKeys[0].fingerprint,
      directory: '/in',
      ...QUICK,
    },
    wrongCredentials: { privateKey: sshKey().pem },
    held: () => arrivals,
    loseReply() {
      const before = arrivals.length;
      return proxy.loseReply(() => arrivals.length > before);
    },
    close: () => Promise.all([proxy.close(), server.close()]),
  };
}

/** With its staging folder in place, so that only files are renamed. */
export async function stagedSftpRig(options?: Parameters<typeof sftpRig>[0]) {
  const rig = await sftpRig(options);
  rig.directories.add('/.in.z29c');
  return rig;
}
