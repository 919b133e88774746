// At the claim a file is written and has no name yet. That is when each partner here looks.
import { chmodSync, mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import fs from 'node:fs/promises';
import { join } from 'node:path';
import { utils } from 'ssh2';
import { Rehearsal, samplePdf } from '../../apps/testkit';
import { Trial } from '../../destinations/trial';
import { scratchDirectory, useClosing } from '../support/stand-ins/serving';
import { sftpRig } from '../support/stand-ins/sftp';

const closing = useClosing();
const { PERMISSION_DENIED } = utils.sftp.STATUS_CODE;
afterEach(() => jest.restoreAllMocks());

/** A worker's first send. */
async function send(settings, filename: string, look: () => unknown = () => {}) {
  const trial = new Trial((await Rehearsal.of({ settings })).destination);
  let seen: unknown;
  const outcome = await trial.send(trial.request(samplePdf(), filename), async () => {
    seen = look();
  });
  return { ...outcome, seen };
}

describe('a folder', () => {
  async function start() {
    const { path: parent, remove } = scratchDirectory();
    await closing({ close: remove });
    const path = join(parent, 'out');
    mkdirSync(path);
    const list = (recursive = true) => readdirSync(path, { recursive }).sort();
    return { parent, path, list, settings: { type: 'folder', path } };
  }

  test('holds nothing, at any depth, until the file is whole', async () => {
    const { settings, list } = await start();
    expect(await send(settings, 'a.pdf', list)).toMatchObject({ status: 'accepted', seen: [] });
    expect(list()).toEqual(['a.pdf']);
  });

  test('gets every file of workers that start together', async () => {
    const { settings, list, parent } = await start();
    const names = [...'abcdefgh'].map((letter) => `${letter}.pdf`);
    await Promise.all(names.map((name) => send(settings, name)));
    expect([list(), readdirSync(parent).sort()]).toEqual([names, ['.out.z29c', 'out']]);
  });

  test('gets its file although another worker replaces the staging folder just then', async () => {
    const { settings, list } = await start();
    const open = jest.spyOn(fs, 'open').mockRejectedValueOnce(Object.assign(new Error(), { code: 'ENOENT' }));
    expect(await send(settings, 'a.pdf')).toMatchObject({ status: 'accepted' });
    expect([open.mock.calls[0][0], list()]).toEqual([expect.stringMatching(/\.part$/), ['a.pdf']]);
  });

  test('that is private has a staging folder that is private too', async () => {
    const { settings, path, parent } = await start();
    chmodSync(path, 0o2750);
    await send(settings, 'a.pdf');
    expect(statSync(join(parent, '.out.z29c')).mode & 0o7777).toBe(0o2750);
  });

  test("does not stage through a link that has the staging folder's name", async () => {
    const { settings, parent } = await start();
    const elsewhere = join(parent, 'elsewhere');
    mkdirSync(elsewhere);
    symlinkSync(elsewhere, join(parent, '.out.z29c'));
    expect(await send(settings, 'a.pdf', () => readdirSync(elsewhere))).toMatchObject({
      status: 'accepted',
      seen: [],
    });
  });

  test('that is a mount point stages in a hidden subfolder', async () => {
    const { settings, list } = await start();
    jest.spyOn(fs, 'rename').mockRejectedValue(Object.assign(new Error('EXDEV'), { code: 'EXDEV' }));
    expect(await send(settings, 'a.pdf', () => list(false))).toMatchObject({
      status: 'accepted',
      seen: ['.z29c'],
    });
    expect(list()).toEqual(['.z29c', 'a.pdf']);
  });
});

describe('an sftp directory', () => {
  test('holds no upload and no probe, at any depth', async () => {
    const { settings, answers, files } = await closing(sftpRig());
    const opened: string[] = [];
    answers.OPEN = (path) => void opened.push(path);
    expect((await send(settings, 'a.pdf')).status).toBe('accepted');
    expect(opened).toEqual(Array(3).fill(expect.stringMatching(/^\/\.in\.z29c\//)));
    expect([...files.keys()]).toEqual(['/in/a.pdf']);
  });

  test.each([[[]], [['STAT']]])(
    'that is all that its account may write to stages in a hidden subfolder, also after a restart (denied: %j)',
    async (denied) => {
      const { settings, answers, files, directories } = await closing(sftpRig());
      answers.RENAME = (_, to) => (to.startsWith('/in/') ? undefined : PERMISSION_DENIED);
      for (const request of denied) answers[request] = () => PERMISSION_DENIED;
      const uploads = () => [...files.keys()].filter((path) => path.endsWith('.part'));
      for (const name of ['a.pdf', 'b.pdf'])
        expect(await send(settings, name, uploads)).toMatchObject({
          status: 'accepted',
          seen: [expect.stringMatching(/^\/in\/\.z29c\//)],
        });
      expect([...directories].filter((path) => path.includes('z29c'))).toEqual(['/in/.z29c']);
    },
  );

  test('whose account may make no folder gets nothing until a place is named', async () => {
    const { settings, answers, files } = await closing(sftpRig());
    answers.MKDIR = () => PERMISSION_DENIED;
    expect([await send(settings, 'a.pdf'), files.size]).toMatchObject([
      { kind: 'credentials', message: expect.stringContaining('add "temporaryDirectory"') },
      0,
    ]);
    expect((await send({ ...settings, temporaryDirectory: '/in' }, 'a.pdf')).status).toBe('accepted');
  });
});
