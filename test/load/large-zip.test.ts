import { execFileSync } from 'node:child_process';
import { closeSync, openSync, rmSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { zip } from '../../apps/service/export/zip';

const ZEROS = Buffer.alloc(64 * 2 ** 20);

test.each([
  ['65,535 files, the first number that the old format cannot count', 0, 65_535],
  ['more files than that, most of them beyond 4 GB', 65, 70_000],
])('Info-ZIP reads a ZIP of %s', async (_, large, small) => {
  const modifiedAt = new Date();
  async function* files() {
    for (let n = 0; n < large; n++) yield { name: `large/${n}`, modifiedAt, content: ZEROS };
    for (let n = 0; n < small; n++)
      yield { name: `small/${n}`, modifiedAt, content: Buffer.from(`file ${n}`) };
  }
  const path = join(process.env.TEST_SCRATCH!, 'large.zip');
  const file = openSync(path, 'w');
  let position = 0;
  for await (const piece of zip(files())) {
    // The zeros are left as holes, which take no room on disk.
    if (piece !== ZEROS) writeSync(file, piece, 0, piece.length, position);
    position += piece.length;
  }
  closeSync(file);
  const unzip = (flag, ...names) => execFileSync('unzip', [flag, path, ...names], { encoding: 'utf8' });
  try {
    expect(statSync(path).size > 2 ** 32).toBe(large > 0);
    expect(unzip('-Zt')).toMatch(new RegExp(`^${large + small} files`));
    expect(unzip('-tq', 'small/*', ...(large ? ['large/63', 'large/64'] : []))).toMatch(/^No errors/);
    expect(unzip('-p', `small/${small - 1}`)).toBe(`file ${small - 1}`);
  } finally {
    rmSync(path);
  }
});
