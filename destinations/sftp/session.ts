import { connect, type Socket } from 'node:net';
import pMap from 'p-map';
import { Client, type ServerHostKeyAlgorithm, type SFTPWrapper, type Stats, utils } from 'ssh2';
import { SECOND } from '../../protocol/duration';
import { digestOfBytes } from '../../protocol/identity';
import { computeFingerprint, type SftpSettings } from './settings';

/** The size of a write that every server must take. */
const CHUNK_BYTES = 32 * 1024;
/** Half a megabyte in flight, so that distance does not set the speed. */
const PARALLEL_WRITES = 16;
/** ssh2 would make the file writable by everyone. The server's umask may narrow this. */
const FILE_MODE = 0o644;
/** Removing temporary files is a courtesy, and must not hold up the receipt. */
const CLEANUP_MS = 2 * SECOND;
/** A server has a key of each kind and shows the one that we ask for, while the operator may have pinned any. */
const HOST_KEY_KINDS: ServerHostKeyAlgorithm[][] = [
  ['ssh-ed25519'],
  ['ecdsa-sha2-nistp256', 'ecdsa-sha2-nistp384', 'ecdsa-sha2-nistp521'],
  ['rsa-sha2-512', 'rsa-sha2-256', 'ssh-rsa'],
];

export const { NO_SUCH_FILE, PERMISSION_DENIED, OP_UNSUPPORTED } = utils.sftp.STATUS_CODE;

/** The status that the server answered with. Nothing when it did not answer. */
export function sftpStatus(error: unknown): number | undefined {
  const { code } = error as { code?: unknown };
  return typeof code === 'number' ? code : undefined;
}

/** The server is not the pinned one, or does not know us. */
export class AccessError extends Error {
  override readonly name = 'AccessError';
}

type Done<Value> = (error?: Error | null, value?: Value) => void;

/** One connection, whose every request fails as soon as it is cut or the signal aborts. */
export class SftpSession {
  /** The key that the server showed, if it is not pinned. */
  private unpinnedKey?: Buffer;
  private sftp!: SFTPWrapper;
  private readonly client = new Client();
  private readonly socket: Socket;
  private readonly failure: Promise<never>;

  private constructor(
    private readonly settings: SftpSettings,
    signal: AbortSignal,
  ) {
    this.socket = connect({ host: settings.host, port: settings.port, noDelay: true, signal });
    this.failure = new Promise((_, reject) => {
      this.socket.on('error', (error) => reject(signal.aborted ? signal.reason : error));
      this.client
        .on('error', reject)
        .on('close', () => reject(new Error('the server closed the connection')));
    });
    this.failure.catch(() => {});
  }

  static async open(settings: SftpSettings, signal: AbortSignal): Promise<SftpSession> {
    const unpinned: string[] = [];
    for (let kinds = HOST_KEY_KINDS; kinds.length; ) {
      signal.throwIfAborted();
      const session = new SftpSession(settings, signal);
      try {
        return await session.logIn(kinds.flat());
      } catch (error) {
        session.close();
        const { unpinnedKey } = session;
        const { level } = error as { level?: string };
        if (level === 'client-authentication')
          throw new AccessError(`the server refused the login of ${settings.user}`);
        // The server has no key of the kinds that are left.
        if (!unpinnedKey && unpinned.length && level === 'handshake') break;
        if (!unpinnedKey) throw error;
        const type = unpinnedKey.toString('latin1', 4, 4 + unpinnedKey.readUInt32BE(0));
        unpinned.push(`${computeFingerprint(unpinnedKey)} (${type})`);
        kinds = kinds.filter((kind) => !kind.includes(type as ServerHostKeyAlgorithm));
      }
    }
    throw new AccessError(
      `the server's host key is not the pinned one, so no login was tried. It showed ${unpinned.join(', ')}`,
    );
  }

  private async logIn(serverHostKey: ServerHostKeyAlgorithm[]): Promise<this> {
    const { user, privateKey, passphrase, password, hostKey } = this.settings;
    await this.ask((done) =>
      this.client
        .once('ready', done)
        // Many servers take a password only as the answer to a prompt.
        .on('keyboard-interactive', (_name, _text, _language, prompts, answer) =>
          answer(prompts.map(() => password ?? '')),
        )
        .connect({
          sock: this.socket,
          username: user,
          privateKey,
          passphrase,
          password,
          tryKeyboard: Boolean(password),
          readyTimeout: 0,
          algorithms: { serverHostKey },
          hostVerifier: (key: Buffer): boolean => {
            if (!hostKey.includes(computeFingerprint(key))) this.unpinnedKey = key;
            return !this.unpinnedKey;
          },
        }),
    );
    this.sftp = await this.ask<SFTPWrapper>((done) => this.client.sftp(done));
    this.sftp.on('error', () => this.socket.destroy());
    return this;
  }

  get isOpen(): boolean {
    return this.socket.writable;
  }

  /** Nothing when there is no such file. */
  async stat(path: string): Promise<Stats | undefined> {
    try {
      return await this.ask<Stats>((done) => this.sftp.stat(path, done));
    } catch (error) {
      if (sftpStatus(error) === NO_SUCH_FILE) return undefined;
      throw error;
    }
  }

  /** A drop box may refuse to say. The exclusive open and the rename still guard the name there. */
  async isSeen(path: string): Promise<boolean> {
    try {
      return Boolean(await this.stat(path));
    } catch (error) {
      if (sftpStatus(error) === undefined) throw error;
      return false;
    }
  }

  /** Whether the file at this path is the document. */
  async compare(
    path: string,
    document: { size: number; digest: string },
  ): Promise<'none' | 'same' | 'other'> {
    const stats = await this.stat(path);
    if (!stats) return 'none';
    if (stats.size !== document.size) return 'other';
    const bytes = await this.ask<Buffer>((done) => this.sftp.readFile(path, done));
    return digestOfBytes(bytes) === document.digest ? 'same' : 'other';
  }

  /** Fails if the file exists. */
  create(path: string): Promise<Buffer> {
    return this.ask((done) => this.sftp.open(path, 'wx', FILE_MODE, done));
  }

  /** Writes the whole content and closes the file. */
  async fill(handle: Buffer, content: Uint8Array): Promise<void> {
    const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
    const starts = Array.from(
      { length: Math.ceil(bytes.length / CHUNK_BYTES) },
      (_, index) => index * CHUNK_BYTES,
    );
    const write = (start: number): Promise<void> =>
      this.ask((done) =>
        this.sftp.write(handle, bytes, start, Math.min(CHUNK_BYTES, bytes.length - start), start, done),
      );
    await pMap(starts, write, { concurrency: PARALLEL_WRITES });
    // Only some servers can be asked to flush.
    await this.ask((done) => this.sftp.ext_openssh_fsync(handle, done)).catch(() => {});
    await this.ask((done) => this.sftp.close(handle, done));
  }

  /** The plain rename, which should refuse to overwrite. OpenSSH's `posix-rename` would not. */
  rename(from: string, to: string): Promise<void> {
    return this.ask((done) => this.sftp.rename(from, to, done));
  }

  makeDirectory(path: string, mode?: number): Promise<void> {
    return this.ask((done) => this.sftp.mkdir(path, { mode }, done));
  }

  removeDirectory(path: string): Promise<void> {
    return this.ask((done) => this.sftp.rmdir(path, done));
  }

  remove(path: string): Promise<void> {
    return this.ask((done) => this.sftp.unlink(path, done));
  }

  /** Whether all were removed. A server that is slow about it loses the connection. */
  async removeQuietly(paths: string[]): Promise<boolean> {
    const timer = setTimeout(() => this.close(), CLEANUP_MS);
    const results = await Promise.allSettled(paths.map((path) => this.remove(path)));
    clearTimeout(timer);
    return results.every(({ status }) => status === 'fulfilled');
  }

  close(): void {
    this.client.end();
    this.socket.destroy();
  }

  private ask<Value = void>(request: (done: Done<Value>) => unknown): Promise<Value> {
    const answer = new Promise<Value>((resolve, reject) => {
      request((error, value) => (error ? reject(error) : resolve(value as Value)));
    });
    return Promise.race([answer, this.failure]);
  }
}
