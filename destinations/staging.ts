// Where a file waits until it is whole. A partner may take every file in its folder, whatever the name, and in
// subfolders too. So the place is beside that folder, and inside it only where nothing can be moved in from outside.
import { randomUUID } from 'node:crypto';
import { posix } from 'node:path';

export interface Folders {
  /** Whether it is there, and fit to keep documents in. */
  isUsable(path: string): Promise<boolean>;
  make(path: string): Promise<unknown>;
  move(from: string, to: string): Promise<unknown>;
  remove(path: string): Promise<unknown>;
}

/** That of its target, so that it lets in nobody whom the target keeps out, and all rights for its owner. */
export const stagingMode = (targetMode: number): number => (targetMode & 0o7777) | 0o700;

const works = (call: Promise<unknown>): Promise<boolean> =>
  call.then(
    () => true,
    () => false,
  );

/** Made inside and then moved out, so that it has the folder's group and ACLs, and is proved to share its file system. */
async function makeBeside(folders: Folders, target: string, beside: string): Promise<boolean> {
  const fresh = posix.join(target, `.z29c-${randomUUID()}`);
  if (!(await works(folders.make(fresh)))) return false;
  if (await works(folders.move(fresh, beside))) return true;
  await works(folders.remove(fresh));
  // Another worker may have been first.
  return folders.isUsable(beside);
}

/** The staging folder for `target`, which it makes if there is none. */
export async function findStaging(folders: Folders, target: string): Promise<string> {
  const name = posix.basename(target);
  const beside = /^\.{0,2}$/.test(name) ? undefined : posix.join(target, '..', `.${name}.z29c`);
  const inside = posix.join(target, '.z29c');
  for (const place of [beside, inside]) if (place && (await folders.isUsable(place))) return place;
  if (beside && (await makeBeside(folders, target, beside))) return beside;
  // It may be there after all, in a drop box that shows nothing. If it is not, writing in it says so.
  await works(folders.make(inside));
  return inside;
}
