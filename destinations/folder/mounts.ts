// A share's mount point is a folder whether or not the share is mounted. Files written there then stay on the local disk,
// and are hidden when the share comes back.
import fs from 'node:fs/promises';
import { resolve } from 'node:path';

/** None on a system that has no such table. */
async function readMountPoints(table: string): Promise<string[]> {
  const text = await fs.readFile(table, 'utf8').catch(() => '');
  return Array.from(text.matchAll(/^[ \t]*[^#\s]\S*[ \t]+(\/\S*)/gm), ([, point = '']) =>
    resolve(point.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)))),
  );
}

/** A mount point at or above `folder` that is in /etc/fstab and has nothing mounted. */
export async function findMissingMount(folder: string): Promise<string | undefined> {
  const path = await fs.realpath(folder).catch(() => folder);
  const listed = (await readMountPoints('/etc/fstab')).filter((point) => `${path}/`.startsWith(`${point}/`));
  const mounted = listed.length ? await readMountPoints('/proc/self/mounts') : [];
  return mounted.length ? listed.find((point) => !mounted.includes(point)) : undefined;
}
