// A folder of the worker's host, or a share that is mounted there. A file appears whole under its name, or not at all.
import fs from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { Mutex } from 'async-mutex';
import { z } from 'zod';
import { digestOfBytes } from '../../protocol/identity';
import { messageOf } from '../../protocol/problems';
import type {
  Adapter,
  DestinationType,
  EffectCall,
  FileFacts,
  Finding,
  Outcome,
  Sending,
  Shipment,
  Withdrawing,
} from '../adapter';
import { blocked, cannotTell, invalid, nameTaken, refused } from '../outcomes';
import { fill, placeholderValues } from '../placeholders';
import { type Folders, findStaging, stagingMode } from '../staging';
import { findMissingMount } from './mounts';
import { type FolderSettings, folderSettings } from './settings';

const STAGING_TRIES = 8;

/** With these the system has said no. After any other, such as a share's timeout, the call may have worked. */
const CLEAR_ERRORS = ['EACCES', 'EPERM', 'EROFS', 'ENOSPC', 'EDQUOT', 'EXDEV', 'ENOTSUP', 'ENOSYS', 'EMLINK'];
const NO_LINKS = ['EPERM', 'ENOTSUP', 'ENOSYS'];

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? '';

const unlessMissing = <Value>(reading: Promise<Value>): Promise<Value | undefined> =>
  reading.catch((error: unknown) => (codeOf(error) === 'ENOENT' ? undefined : Promise.reject(error)));

async function compare(path: string, { size, digest }: FileFacts): Promise<'same' | 'other' | 'none'> {
  const stats = await unlessMissing(fs.lstat(path));
  if (!stats) return 'none';
  if (!stats.isFile() || stats.size !== size) return 'other';
  return digestOfBytes(await fs.readFile(path)) === digest ? 'same' : 'other';
}

/** Makes a folder's entries durable. Some shares cannot be asked to, and have committed them already. */
async function flush(folder: string): Promise<void> {
  const handle = await fs.open(folder, 'r').catch(() => undefined);
  await handle
    ?.sync()
    .catch((error: unknown) =>
      ['EINVAL', 'ENOTSUP'].includes(codeOf(error)) ? undefined : Promise.reject(error),
    )
    .finally(() => handle.close());
}

class FolderAdapter implements Adapter {
  readonly endpoint: string;
  readonly fingerprint: unknown;
  readonly claimsItself = true;
  readonly exclusiveNames = true;
  readonly ownReferences = true;
  private readonly root: string;
  private readonly statedStaging?: string;
  /** Sends that start together make one staging folder. */
  private readonly finding = new Mutex();

  constructor(
    private readonly settings: FolderSettings,
    directory: string,
  ) {
    this.root = resolve(directory, settings.path);
    this.statedStaging = settings.temporaryPath && resolve(directory, settings.temporaryPath);
    this.endpoint = this.root;
    this.fingerprint = settings.name;
  }

  async send(sending: Sending<unknown>, call: EffectCall): Promise<Outcome> {
    const path = this.computePath(sending);
    const unmounted = await this.checkMount();
    if (unmounted) return blocked(unmounted);
    const staged: string[] = [];
    let own: string | undefined;
    try {
      try {
        await this.makeFolders(path);
        if (await unlessMissing(fs.lstat(path))) return nameTaken(path);
        const handle = await this.openTemporary(await this.findStaging(), sending.effectKey, staged);
        own = staged.at(-1);
        await handle
          .writeFile(sending.document.bytes)
          .then(() => handle.sync())
          .finally(() => handle.close());
      } catch (error) {
        if (codeOf(error) === 'ENAMETOOLONG')
          return invalid("the file's name is too long; shorten its filename");
        return blocked(
          `${messageOf(error)}. Check that the folder exists, is mounted, may be written and has room`,
        );
      }
      await call.claim();
      const outcome = await this.publish(own ?? '', path, sending.document);
      // What attempts that died have left.
      if (outcome.status === 'accepted') await Promise.allSettled(staged.map((each) => fs.unlink(each)));
      return outcome;
    } finally {
      if (own) await fs.unlink(own).catch(() => {});
    }
  }

  /** A claim is only made while the name is free, so a file there with our bytes is ours. */
  async lookup(shipment: Shipment<unknown>): Promise<Finding> {
    const path = this.computePath(shipment);
    const unmounted = await this.checkMount();
    if (unmounted) return cannotTell(unmounted);
    const there = await compare(path, shipment.document);
    if (there === 'same') return { status: 'found', reference: path };
    if (there === 'other') return cannotTell(`${path} holds another file`);
    if (await unlessMissing(fs.stat(this.root))) return { status: 'absent' };
    return cannotTell(`there is no folder ${this.root}`);
  }

  async withdraw(withdrawing: Withdrawing<unknown>, call: EffectCall): Promise<Outcome> {
    // The config's `name` may have changed since. A reviewer's reference may be anything.
    const named = resolve(this.root, withdrawing.reference ?? '..');
    const path = relative(this.root, named).startsWith('..')
      ? this.computePath({ ...withdrawing, effectKey: withdrawing.deliveredKey })
      : named;
    const unmounted = await this.checkMount();
    if (unmounted) return blocked(unmounted);
    if (!(await unlessMissing(fs.stat(this.root)))) return blocked(`there is no folder ${this.root}`);
    const there = await compare(path, withdrawing.document);
    if (there === 'other') return nameTaken(path);
    if (there === 'none') return refused(`${path} is no longer there; its reader may have taken it`);
    await call.claim();
    try {
      await fs.unlink(path);
    } catch (error) {
      if (CLEAR_ERRORS.includes(codeOf(error))) return blocked(messageOf(error));
      throw error;
    }
    await flush(dirname(path));
    return { status: 'accepted', reference: path };
  }

  private async checkMount(): Promise<string | undefined> {
    const point = await findMissingMount(this.root);
    return point && `nothing is mounted at ${point}. Mount it, or take it out of /etc/fstab`;
  }

  /** A missing absolute path is more likely a share that is not mounted than a folder to make. */
  private async makeFolders(path: string): Promise<void> {
    if (isAbsolute(this.settings.path)) await fs.access(this.root);
    const first = await fs.mkdir(dirname(path), { recursive: true });
    for (let made = dirname(path); first && made.length >= first.length; made = dirname(made))
      await flush(dirname(made));
  }

  private async findStaging(): Promise<string> {
    if (this.statedStaging) {
      await fs.mkdir(this.statedStaging, { recursive: true });
      return this.statedStaging;
    }
    const root = await fs.realpath(this.root);
    const { dev, uid, mode } = await fs.stat(root);
    const folders: Folders = {
      async isUsable(path) {
        const there = await unlessMissing(fs.lstat(path));
        // A stranger's folder, as in /tmp, must not get our documents.
        const isOurs = dirname(path) === root || there?.uid === uid || there?.uid === process.getuid?.();
        return Boolean(there?.isDirectory() && there.dev === dev && isOurs);
      },
      make: (path) => fs.mkdir(path, stagingMode(mode)),
      move: fs.rename,
      remove: fs.rmdir,
    };
    return this.finding.runExclusive(() => findStaging(folders, root));
  }

  /** Each attempt has a file of its own, so that none can publish another's half. It adds each that it tries to `tried`. */
  private async openTemporary(staging: string, effectKey: string, tried: string[]): Promise<fs.FileHandle> {
    for (;;) {
      const path = join(staging, `.z29c-${effectKey}-${tried.length}.part`);
      tried.push(path);
      try {
        return await fs.open(path, 'wx');
      } catch (error) {
        // A worker that starts at the same moment can move its new staging folder over this one, while it is empty.
        if (codeOf(error) === 'ENOENT' && tried.length <= STAGING_TRIES) continue;
        if (codeOf(error) !== 'EEXIST') throw error;
      }
    }
  }

  private async publish(temporary: string, path: string, document: FileFacts): Promise<Outcome> {
    const { publish } = this.settings;
    try {
      await fs[publish](temporary, path);
    } catch (error) {
      const code = codeOf(error);
      // NFS repeats a link whose reply it lost, and then reports that the name is taken.
      if (code === 'EEXIST' && (await compare(path, document)) === 'other') return nameTaken(path);
      if (!CLEAR_ERRORS.includes(code)) throw error;
      const hasNoLinks = publish === 'link' && NO_LINKS.includes(code);
      return blocked(
        `${messageOf(error)}${hasNoLinks ? '. If it has no hard links, set "publish: rename"' : ''}`,
      );
    }
    await flush(dirname(path));
    return { status: 'accepted', reference: path };
  }

  private computePath(shipment: Shipment<unknown>): string {
    return join(this.root, fill(this.settings.name, placeholderValues(shipment)));
  }
}

export const folderDestination: DestinationType<FolderSettings> = {
  settings: folderSettings,
  paramsFor: () => z.strictObject({}),
  open: (settings, { directory }) => new FolderAdapter(settings, directory),
};
