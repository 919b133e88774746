import { mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import fs from 'node:fs/promises';
import { join } from 'node:path';
import { QUICK, scratchDirectory } from './serving';

/** The folders whose next link is made, and then answered as a share answers when it has timed out. */
const losing = new Map<string, { takeFile?: boolean }>();
for (const call of ['link', 'rename'] as const) {
  const real = fs[call];
  jest.spyOn(fs, call).mockImplementation(async (from, to) => {
    await real(from, to);
    const [folder, { takeFile } = {}] = [...losing].find(([each]) => String(to).startsWith(each)) ?? [];
    if (!folder) return;
    losing.delete(folder);
    if (takeFile) await fs.unlink(to);
    throw Object.assign(new Error('EIO: i/o error'), { code: 'EIO' });
  });
}

export async function folderRig(settings: object = {}) {
  const scratch = scratchDirectory();
  const path = join(scratch.path, 'share');
  mkdirSync(path);
  return {
    path,
    settings: {
      type: 'folder',
      path,
      contract: { lookup: { settle: '0s', provesAbsence: true }, withdraw: {} },
      ...QUICK,
      ...settings,
    },
    // Temporary files too, so that one left behind shows as a second copy.
    held: () =>
      Array.from(readdirSync(scratch.path, { recursive: true, withFileTypes: true }))
        .filter((entry) => entry.isFile())
        .map(({ name, parentPath }) => ({ filename: name, bytes: readFileSync(join(parentPath, name)) })),
    loseReply(options = {}) {
      losing.set(path, options);
      return () => !losing.has(path);
    },
    goDown() {
      renameSync(path, `${path}.away`);
      return () => renameSync(`${path}.away`, path);
    },
    close: scratch.remove,
  };
}
