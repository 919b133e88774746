import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import fs from 'node:fs/promises';
import { join } from 'node:path';
import { Rehearsal, samplePdf } from '../../apps/testkit';
import { Trial } from '../../destinations/trial';
import { folderRig } from '../support/stand-ins/folder';
import { useClosing } from '../support/stand-ins/serving';

const closing = useClosing();

test('a share that is not mounted blocks, is not made, and takes the file once it is back', async () => {
  const rig = await closing(folderRig());
  const mount = rig.goDown();
  const delivery = await Rehearsal.of({ ...rig, filename: 'a.pdf' });
  expect(await delivery.run()).toMatchObject({
    state: 'blocked',
    reason: { detail: expect.stringContaining('is mounted') },
  });
  expect(existsSync(rig.path)).toBe(false);
  mount();
  delivery.skip(1000);
  expect((await delivery.run()).state).toBe('delivered');
  expect(rig.held().map(({ filename }) => filename)).toEqual(['a.pdf']);
});

test('a bare mount point takes no file, and does not show that one is absent', async () => {
  const rig = await closing(folderRig());
  const share = `nas:/invoices ${rig.path}/ nfs defaults 0 0\n`;
  const tables = {
    '/etc/fstab': `# old ${rig.path}\n${share}`,
    '/proc/self/mounts': '/dev/sda1 / ext4 rw 0 0\n',
  };
  const { readFile } = fs;
  const reading = jest
    .spyOn(fs, 'readFile')
    .mockImplementation(async (path, ...more) => tables[String(path)] ?? readFile(path, ...more));
  await closing({ close: () => reading.mockRestore() });
  const delivery = await Rehearsal.of(rig);
  expect([await delivery.run(), rig.held()]).toMatchObject([
    { state: 'blocked', reason: { detail: expect.stringContaining(`nothing is mounted at ${rig.path}.`) } },
    [],
  ]);
  const trial = new Trial(delivery.destination);
  expect((await trial.lookup(trial.request(samplePdf()))).status).toBe('cannot-tell');
  tables['/proc/self/mounts'] += share;
  delivery.skip(1000);
  expect([(await delivery.run()).state, rig.held().length]).toEqual(['delivered', 1]);
});

test('a file that a watcher took after a lost reply is not sent again', async () => {
  const rig = await closing(folderRig({ contract: { lookup: { settle: '0s' } } }));
  const delivery = await Rehearsal.of({ ...rig, filename: 'a.pdf' });
  const lost = rig.loseReply({ takeFile: true });
  expect([(await delivery.run()).state, lost(), rig.held()]).toEqual(['outcome-unknown', true, []]);
});

test('a file of the same name is left as it is, even if it has the same bytes', async () => {
  const rig = await closing(folderRig());
  const delivery = await Rehearsal.of({ ...rig, filename: 'a.pdf' });
  writeFileSync(join(rig.path, 'a.pdf'), delivery.bytes);
  expect(await delivery.run()).toMatchObject({
    state: 'failed',
    reason: { detail: expect.stringContaining('is taken') },
  });
});

test('folders in the name are made, and no filename leads out of them', async () => {
  const rig = await closing(folderRig({ name: '{year}/{filename}' }));
  const delivery = await Rehearsal.of({ ...rig, filename: '../../a.pdf' });
  const { receipt } = await delivery.run();
  const year = String(new Date().getUTCFullYear());
  expect(readdirSync(rig.path, { recursive: true })).toEqual([year, `${year}/-..-a.pdf`]);
  expect(readFileSync(receipt!.reference!)).toEqual(Buffer.from(delivery.bytes));
});
