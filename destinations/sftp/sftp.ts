import { posix } from 'node:path';
import { z } from 'zod';
import { SECOND } from '../../protocol/duration';
import { digestOfBytes } from '../../protocol/identity';
import { messageOf } from '../../protocol/problems';
import type {
  Adapter,
  Call,
  DestinationType,
  EffectCall,
  Finding,
  Outcome,
  Sending,
  Shipment,
  Withdrawing,
} from '../adapter';
import { blocked, invalid, refused, tryLater } from '../outcomes';
import { factsOf, fill } from '../placeholders';
import { AccessError, OP_UNSUPPORTED, PERMISSION_DENIED, SftpSession, statusOf } from './session';
import { type SftpSettings, sftpSettings } from './settings';

/** What most file systems allow. */
const MAX_NAME_BYTES = 255;
/** Removing temporary files is a courtesy, and must not hold up the receipt. */
const TIDY_MS = 2 * SECOND;

/** For a failure that is known to have had no effect. */
function failureOf(error: unknown, doing: string): Outcome {
  if (error instanceof AccessError) return blocked(error.message);
  const status = statusOf(error);
  const message = `could not ${doing}: ${messageOf(error)}`;
  return status === PERMISSION_DENIED || status === OP_UNSUPPORTED ? blocked(message) : tryLater(message);
}

/** A drop box may refuse to say. The exclusive open and the rename still guard the name there. */
async function isSeen(session: SftpSession, path: string): Promise<boolean> {
  try {
    return Boolean(await session.stat(path));
  } catch (error) {
    if (statusOf(error) === undefined) throw error;
    return false;
  }
}

async function occupant(
  session: SftpSession,
  path: string,
  { document }: Shipment<unknown>,
): Promise<'none' | 'same' | 'other'> {
  const stats = await session.stat(path);
  if (!stats) return 'none';
  return stats.size === document.size && digestOfBytes(await session.read(path)) === document.digest
    ? 'same'
    : 'other';
}

const taken = (path: string): string => `${path} is taken by another file, which was left as it is`;

async function tidy(session: SftpSession, paths: string[]): Promise<void> {
  const timer = setTimeout(() => session.close(), TIDY_MS);
  await Promise.allSettled(paths.map((path) => session.remove(path)));
  clearTimeout(timer);
}

class SftpAdapter implements Adapter {
  readonly endpoint: string;
  readonly fingerprint: unknown;
  readonly secrets: string[];
  readonly claimsItself = true;
  readonly exclusiveNames = true;

  constructor(private readonly settings: SftpSettings) {
    const { user, host, port, directory, name, privateKey = '', passphrase = '', password = '' } = settings;
    this.endpoint = `sftp://${user}@${host}:${port}${posix.join(directory.startsWith('/') ? '/' : '/~', directory, '/')}`;
    this.fingerprint = name;
    this.secrets = [privateKey, passphrase, password];
  }

  async send(sending: Sending<unknown>, call: EffectCall): Promise<Outcome> {
    const path = this.pathOf(sending);
    if (Buffer.byteLength(posix.basename(path)) > MAX_NAME_BYTES)
      return invalid(
        `the file's name would be longer than ${MAX_NAME_BYTES} bytes; shorten document.filename`,
      );
    return this.connected(call, async (session) => {
      if (await isSeen(session, path)) return refused(taken(path));
      // Each attempt has its own temporary file, so that none can rename another's half.
      const earlier: string[] = [];
      while (await isSeen(session, this.temporaryPath(sending, earlier.length)))
        earlier.push(this.temporaryPath(sending, earlier.length));
      const temporary = this.temporaryPath(sending, earlier.length);

      let handle: Buffer | undefined;
      try {
        handle = await session.create(temporary);
        await session.fill(handle, sending.document.bytes);
        await call.claim();
        if (!session.isOpen) throw new Error('the server closed the connection');
      } catch (error) {
        if (handle) await tidy(session, [temporary]);
        return failureOf(error, `upload to ${posix.dirname(temporary)}`);
      }
      const outcome = await this.publish(session, temporary, path, sending);
      if (outcome.status !== 'unknown')
        await tidy(session, outcome.status === 'accepted' ? earlier : [temporary]);
      return outcome;
    });
  }

  private async publish(
    session: SftpSession,
    temporary: string,
    path: string,
    shipment: Shipment<unknown>,
  ): Promise<Outcome> {
    try {
      await session.rename(temporary, path);
      return { status: 'accepted', reference: path };
    } catch (error) {
      const unknown: Outcome = { status: 'unknown', message: `renaming to ${path}: ${messageOf(error)}` };
      if (statusOf(error) === undefined) return unknown;
      // A server that renames by copying can fail halfway, and a partner can take the temporary file itself.
      if (!(await isSeen(session, temporary))) return unknown;
      const there = await occupant(session, path, shipment);
      if (there === 'same') return unknown;
      return there === 'other' ? refused(taken(path)) : failureOf(error, `rename to ${path}`);
    }
  }

  /** A claim is only made while the name is free, so a file there with our bytes is ours. */
  async lookup(shipment: Shipment<unknown>, { signal }: Call): Promise<Finding> {
    const path = this.pathOf(shipment);
    const session = await SftpSession.open(this.settings, signal);
    try {
      const there = await occupant(session, path, shipment);
      if (there === 'same') return { status: 'found', reference: path };
      if (there === 'other') return { status: 'cannot-tell', message: taken(path) };
      if (await session.stat(this.settings.directory)) return { status: 'absent' };
      return { status: 'cannot-tell', message: `there is no directory ${this.settings.directory}` };
    } finally {
      session.close();
    }
  }

  withdraw(withdrawing: Withdrawing<unknown>, call: EffectCall): Promise<Outcome> {
    const delivered = { ...withdrawing, effectKey: withdrawing.deliveredKey };
    // The config's `name` may have changed since. A reviewer's reference may be anything.
    const named = posix.normalize(withdrawing.reference ?? '');
    const isOurs = /\.pdf$/i.test(named) && !posix.relative(this.settings.directory, named).startsWith('..');
    const path = isOurs ? named : this.pathOf(delivered);
    return this.connected(call, async (session) => {
      const there = await occupant(session, path, delivered);
      if (there === 'other') return refused(taken(path));
      if (there === 'none') return refused(`${path} is no longer there; the partner may have taken it`);
      await call.claim();
      try {
        await session.remove(path);
        return { status: 'accepted', reference: path };
      } catch (error) {
        if (statusOf(error) === undefined) throw error;
        return failureOf(error, `remove ${path}`);
      }
    });
  }

  private async connected(
    { signal }: Call,
    use: (session: SftpSession) => Promise<Outcome>,
  ): Promise<Outcome> {
    let session: SftpSession;
    try {
      session = await SftpSession.open(this.settings, signal);
    } catch (error) {
      return failureOf(error, 'connect');
    }
    return use(session).finally(() => session.close());
  }

  private pathOf(shipment: Shipment<unknown>): string {
    return posix.join(this.settings.directory, fill(this.settings.name, factsOf(shipment)));
  }

  private temporaryPath({ effectKey }: Shipment<unknown>, slot: number): string {
    const { temporaryDirectory, directory } = this.settings;
    return posix.join(temporaryDirectory ?? directory, `.z29c-${effectKey}-${slot}.part`);
  }
}

export const sftpDestination: DestinationType<SftpSettings> = {
  settings: sftpSettings,
  params: z.strictObject({}),
  open: (settings) => new SftpAdapter(settings),
};
