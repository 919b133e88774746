import { posix } from 'node:path';
import { z } from 'zod';
import { extensionOf } from '../../protocol/media-types';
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
import { cannotTell, invalid, nameTaken, refused } from '../outcomes';
import { fill, placeholderValues } from '../placeholders';
import { SignInGate } from '../sign-in-gate';
import { classifyFailure } from './failures';
import { AccessError, SftpSession, sftpStatus } from './session';
import { type SftpSettings, sftpSettings } from './settings';
import { directUpload, StagedUpload, type Upload } from './uploads';

/** What most file systems allow. */
const MAX_NAME_BYTES = 255;

class SftpAdapter implements Adapter {
  readonly endpoint: string;
  readonly fingerprint: unknown;
  readonly secrets: string[];
  readonly claimsItself = true;
  readonly exclusiveNames = true;
  readonly ownReferences = true;
  private readonly upload: Upload;
  private readonly gate = new SignInGate((error) => error instanceof AccessError);

  constructor(private readonly settings: SftpSettings) {
    const { user, host, port, directory, name, privateKey = '', passphrase = '', password = '' } = settings;
    this.endpoint = `sftp://${user}@${host}:${port}${posix.join(directory.startsWith('/') ? '/' : '/~', directory, '/')}`;
    this.fingerprint = name;
    this.secrets = [privateKey, passphrase, password];
    this.upload = settings.upload === 'direct' ? directUpload : new StagedUpload(settings);
  }

  async send(sending: Sending<unknown>, call: EffectCall): Promise<Outcome> {
    const path = this.computePath(sending);
    if (Buffer.byteLength(posix.basename(path)) > MAX_NAME_BYTES)
      return invalid(
        `the file's name would be longer than ${MAX_NAME_BYTES} bytes; shorten document.filename`,
      );
    return this.connected(call, async (session) =>
      (await session.isSeen(path)) ? nameTaken(path) : this.upload.run(session, path, sending, call),
    );
  }

  /** A claim is only made while the name is free, so a file there with our bytes is ours. */
  async lookup(shipment: Shipment<unknown>, { signal }: Call): Promise<Finding> {
    const path = this.computePath(shipment);
    const session = await this.open(signal);
    try {
      const there = await session.compare(path, shipment.document);
      if (there === 'same') return { status: 'found', reference: path };
      if (there === 'other') return cannotTell(`${path} holds another file, or a part of ours`);
      if (await session.stat(this.settings.directory)) return { status: 'absent' };
      return cannotTell(`there is no directory ${this.settings.directory}`);
    } finally {
      session.close();
    }
  }

  withdraw(withdrawing: Withdrawing<unknown>, call: EffectCall): Promise<Outcome> {
    const delivered = { ...withdrawing, effectKey: withdrawing.deliveredKey };
    // The config's `name` may have changed since. A reviewer's reference may be anything.
    const named = posix.normalize(withdrawing.reference ?? '');
    const isOurs = extensionOf(named) && !posix.relative(this.settings.directory, named).startsWith('..');
    const path = isOurs ? named : this.computePath(delivered);
    return this.connected(call, async (session) => {
      const there = await session.compare(path, delivered.document);
      if (there === 'other') return nameTaken(path);
      if (there === 'none') return refused(`${path} is no longer there; the partner may have taken it`);
      await call.claim();
      try {
        await session.remove(path);
        return { status: 'accepted', reference: path };
      } catch (error) {
        if (sftpStatus(error) === undefined) throw error;
        return classifyFailure(error, `remove ${path}`);
      }
    });
  }

  private open(signal: AbortSignal): Promise<SftpSession> {
    return this.gate.pass(() => SftpSession.open(this.settings, signal));
  }

  private async connected(
    { signal }: Call,
    use: (session: SftpSession) => Promise<Outcome>,
  ): Promise<Outcome> {
    let session: SftpSession;
    try {
      session = await this.open(signal);
    } catch (error) {
      return classifyFailure(error, 'connect');
    }
    return use(session).finally(() => session.close());
  }

  private computePath(shipment: Shipment<unknown>): string {
    return posix.join(this.settings.directory, fill(this.settings.name, placeholderValues(shipment)));
  }
}

export const sftpDestination: DestinationType<SftpSettings> = {
  settings: sftpSettings,
  paramsFor: () => z.strictObject({}),
  open: (settings) => new SftpAdapter(settings),
};
