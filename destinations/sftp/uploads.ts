// The two ways in which a file gets its final name.
import { posix } from 'node:path';
import { Mutex } from 'async-mutex';
import { messageOf } from '../../protocol/problems';
import type { EffectCall, Outcome, Sending, Shipment } from '../adapter';
import { blocked, nameTaken, unknown } from '../outcomes';
import { needsOverwriteCheck, OVERWRITE_ADVICE } from '../placeholders';
import { type Folders, findStaging, stagingMode } from '../staging';
import { classifyFailure, isForbidden } from './failures';
import { probeOverwrite, probeRename } from './probes';
import { NO_SUCH_FILE, type SftpSession, sftpStatus } from './session';
import type { SftpSettings } from './settings';

export interface Upload {
  run(session: SftpSession, path: string, sending: Sending<unknown>, call: EffectCall): Promise<Outcome>;
}

/** Under the final name. A partner can take the file from its first byte, so the claim comes before that. */
export const directUpload: Upload = {
  async run(session, path, { document }, call) {
    try {
      await call.claim();
      if (!session.isOpen) throw new Error('the server closed the connection');
    } catch (error) {
      return classifyFailure(error, `write ${path}`);
    }
    let handle: Buffer;
    try {
      handle = await session.create(path);
    } catch (error) {
      if (sftpStatus(error) === undefined) throw error;
      if (!(await session.isSeen(path))) return classifyFailure(error, `write ${path}`);
      // An empty file may be a rival's, or ours from a server that made it and then failed.
      if ((await session.stat(path))?.size) return nameTaken(path);
      return unknown(`creating ${path}: ${messageOf(error)}`);
    }
    try {
      await session.fill(handle, document.bytes);
      return { status: 'accepted', reference: path };
    } catch (error) {
      return unknown(`${path} may be incomplete: ${messageOf(error)}`);
    }
  },
};

const STAGING_ADVICE =
  'Check "directory", or add "temporaryDirectory" with a folder whose files the partner leaves alone. That may be "directory" itself if it passes over names that end in .part';
const RENAME_ADVICE = 'Have its owner let the account rename files, or set "upload: direct"';
const mayNotRename = (error: unknown): string =>
  `the server accepts the login and the upload, but refuses a rename (${messageOf(error)}). ${RENAME_ADVICE}`;

/** Under a temporary name, and then renamed. The rename is the effect. */
export class StagedUpload implements Upload {
  /** Where uploads wait, once that is known. */
  private staging?: string;
  /** Probes share their files, so they take turns. */
  private readonly probing = new Mutex();
  private mustProbeOverwrite: boolean;
  /** A refused rename has left a file, or a doubt. Until a probe gets through, no more are made. */
  private mustProbeRename = false;
  /** By effect key, whole uploads that could be neither renamed nor removed. The next try takes its own up again. */
  private readonly leftovers = new Map<string, string>();

  constructor(private readonly settings: SftpSettings) {
    this.mustProbeOverwrite = needsOverwriteCheck(settings);
  }

  async run(
    session: SftpSession,
    path: string,
    sending: Sending<unknown>,
    call: EffectCall,
  ): Promise<Outcome> {
    const { effectKey, document } = sending;
    const directory = await this.probing.runExclusive(() => this.findStaging(session));
    const obstacle = await this.probing.runExclusive(() => this.probe(session, directory, effectKey));
    if (obstacle) return obstacle;

    const leftover = await this.takeLeftover(session, sending);
    // Each attempt has its own temporary file, so that none can rename another's half.
    const slot = (index: number): string => posix.join(directory, `.z29c-${effectKey}-${index}.part`);
    const earlier: string[] = [];
    while (!leftover && (await session.isSeen(slot(earlier.length)))) earlier.push(slot(earlier.length));
    const temporary = leftover ?? slot(earlier.length);

    let handle: Buffer | undefined;
    try {
      if (!leftover) {
        handle = await session.create(temporary);
        await session.fill(handle, document.bytes);
      }
      await call.claim();
      if (!session.isOpen) throw new Error('the server closed the connection');
    } catch (error) {
      if (handle || leftover) await session.removeQuietly([temporary]);
      // Someone may have removed it.
      this.staging = undefined;
      if (!this.settings.temporaryDirectory && (isForbidden(error) || sftpStatus(error) === NO_SUCH_FILE))
        return blocked(`could not upload to ${directory}: ${messageOf(error)}. ${STAGING_ADVICE}`);
      return classifyFailure(error, `upload to ${directory}`);
    }

    const outcome = await this.rename(session, temporary, path, sending);
    if (outcome.status === 'accepted') await session.removeQuietly(earlier);
    if (outcome.status !== 'no-effect') return outcome;
    const isRemoved = await session.removeQuietly([temporary]);
    if (!isRemoved && outcome.kind !== 'refused') {
      this.leftovers.set(effectKey, temporary);
      this.mustProbeRename = true;
    }
    return outcome;
  }

  private async findStaging(session: SftpSession): Promise<string> {
    const { directory, temporaryDirectory } = this.settings;
    const folders: Folders = {
      isUsable: (path) => session.isSeen(path),
      async make(path) {
        const stats = await session.stat(directory).catch(() => undefined);
        await session.makeDirectory(path, stats?.mode ? stagingMode(stats.mode) : undefined);
      },
      move: (from, to) => session.rename(from, to),
      remove: (path) => session.removeDirectory(path),
    };
    const found = temporaryDirectory ?? this.staging ?? (await findStaging(folders, directory));
    if (session.isOpen) this.staging = found;
    return found;
  }

  /** Why nothing should be uploaded now. */
  private async probe(
    session: SftpSession,
    directory: string,
    effectKey: string,
  ): Promise<Outcome | undefined> {
    // A step with a leftover makes no new file, and its own rename is the better test.
    if (this.mustProbeRename && !this.leftovers.has(effectKey)) {
      const refusal = await probeRename(session, directory, effectKey);
      if (refusal) return blocked(mayNotRename(refusal));
      this.mustProbeRename = false;
    }
    if (this.mustProbeOverwrite && (await probeOverwrite(session, directory)) === 'overwrites')
      return blocked(`this server's rename replaces an existing file, ${OVERWRITE_ADVICE}`);
    return undefined;
  }

  private async takeLeftover(
    session: SftpSession,
    { effectKey, document }: Shipment<unknown>,
  ): Promise<string | undefined> {
    const path = this.leftovers.get(effectKey);
    this.leftovers.delete(effectKey);
    return path && (await session.stat(path))?.size === document.size ? path : undefined;
  }

  private async rename(
    session: SftpSession,
    temporary: string,
    path: string,
    shipment: Shipment<unknown>,
  ): Promise<Outcome> {
    try {
      await session.rename(temporary, path);
    } catch (error) {
      const message = isForbidden(error) ? mayNotRename(error) : `renaming to ${path}: ${messageOf(error)}`;
      if (sftpStatus(error) === undefined) return unknown(message);
      // A server that renames by copying can fail halfway, and a partner can take the temporary file itself.
      if (!(await session.isSeen(temporary))) {
        this.mustProbeRename ||= isForbidden(error);
        return unknown(message);
      }
      const there = await session.compare(path, shipment.document);
      if (there === 'same') return unknown(message);
      if (there === 'other') return nameTaken(path);
      return isForbidden(error) ? blocked(message) : classifyFailure(error, `rename to ${path}`);
    }
    // Only now is the probe's refusal known to have been about the name, and not about every rename.
    this.mustProbeOverwrite = false;
    this.mustProbeRename = false;
    return { status: 'accepted', reference: path };
  }
}
