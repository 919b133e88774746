import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { type Capability, destinationConformance, Rehearsal, samplePdf } from '../../apps/testkit';
import { Trial } from '../../destinations/trial';
import { DAY } from '../../protocol/duration';
import { useClosing } from '../support/stand-ins/serving';
import { SFTP_CONTRACT, sshKey } from '../support/stand-ins/sftp';
import { openSshRig } from './openssh';

const closing = useClosing();

async function rigWith(settings: object) {
  const rig = await openSshRig();
  return { ...rig, settings: { ...rig.settings, ...settings } };
}

describe.each<[string, Capability[], object?]>([
  ['with no contract', [], undefined],
  ['where files stay', ['lookup', 'withdraw'], SFTP_CONTRACT],
])('%s', (_, clauses, contract) => {
  const can: Capability[] = [
    'connect',
    'credentials',
    'filenames',
    'any-type',
    'exclusive-names',
    ...clauses,
  ];
  for (const { name, run } of destinationConformance(can, () => rigWith({ contract })))
    test.concurrent(name, run);

  test('a file that the partner takes while the reply is lost is not uploaded again', async () => {
    const rig = await closing(rigWith({ contract }));
    const lost = rig.loseReply({ partnerTakes: true });
    expect((await (await Rehearsal.of(rig)).run()).state).toBe('outcome-unknown');
    expect([lost(), rig.held().length, readdirSync(rig.inbox)]).toEqual([true, 1, []]);
  });
});

test('an upload that is cut halfway is made again, and only the whole file is left', async () => {
  const rig = await closing(openSshRig());
  const bytes = Buffer.concat([samplePdf(), randomBytes(4e6)]);
  const hasBegun = () =>
    existsSync(rig.staging) &&
    readdirSync(rig.staging).some(
      (name) => statSync(join(rig.staging, name), { throwIfNoEntry: false })?.size,
    );
  const cut = rig.proxy.loseReply(hasBegun);
  expect(await (await Rehearsal.of({ ...rig, bytes, filename: 'a.pdf' })).run()).toMatchObject({
    state: 'delivered',
    attempts: 2,
  });
  expect([cut(), readdirSync(rig.inbox), rig.held()[0].bytes.equals(bytes)]).toEqual([true, ['a.pdf'], true]);
  expect(readdirSync(rig.staging)).toEqual([]);
  expect(statSync(join(rig.inbox, 'a.pdf')).mode & 0o022).toBe(0);
});

test('a partner that takes every file, in subfolders too, gets each document once and whole', async () => {
  const rig = await closing(openSshRig());
  const taken: Buffer[] = [];
  const takeAll = () => {
    for (const entry of readdirSync(rig.inbox, { recursive: true, withFileTypes: true })) {
      if (!entry.isFile()) continue;
      taken.push(readFileSync(join(entry.parentPath, entry.name)));
      unlinkSync(join(entry.parentPath, entry.name));
    }
  };
  const trial = new Trial((await Rehearsal.of(rig)).destination);
  const request = trial.request(samplePdf());
  const { status } = await trial.send(request, async () => takeAll());
  takeAll();
  expect([status, taken]).toEqual(['accepted', [request.document.bytes]]);
});

test("a pin on the server's second key is enough, and a stranger's key gets no login", async () => {
  const rig = await closing(rigWith({ hostKey: sshKey().fingerprint }));
  const delivery = await Rehearsal.of(rig);
  expect(await delivery.run()).toMatchObject({
    state: 'blocked',
    reason: { detail: expect.stringContaining(rig.pins[0].split(' ')[1]) },
  });
  expect(rig.log()).not.toContain('Accepted publickey');

  const pinned = await Rehearsal.of({ settings: { ...rig.settings, hostKey: rig.pins[1] } });
  expect((await pinned.run()).state).toBe('delivered');
  expect(rig.log()).toContain('Accepted publickey');
  expect(rig.held()).toHaveLength(1);
});

test('an account that may neither rename nor delete is told so, gains no pile, and can write directly', async () => {
  const rig = await closing(openSshRig(['rename', 'posix-rename', 'remove']));
  const delivery = await Rehearsal.of({ ...rig, filename: 'a.pdf' });
  for (let tries = 0; tries < 4; tries++) {
    expect(await delivery.run()).toMatchObject({
      state: 'blocked',
      reason: { detail: expect.stringContaining('refuses a rename') },
    });
    delivery.skip(DAY);
  }
  expect((await delivery.journal()).filter(({ type }) => type === 'claim')).toHaveLength(4);
  const inside = join(rig.inbox, '.z29c');
  const sizes = readdirSync(inside).map((name) => statSync(join(inside, name)).size);
  expect(sizes.sort()).toEqual([0, 0, delivery.bytes.length]);

  await delivery.reconfigure({ upload: 'direct', overwriteCheck: false });
  expect((await delivery.run()).state).toBe('delivered');
  expect(rig.held()).toEqual([{ filename: 'a.pdf', bytes: delivery.bytes }]);
});

test('of two documents that are written directly under one name, one is kept whole', async () => {
  const rig = await closing(rigWith({ upload: 'direct', overwriteCheck: false }));
  const trial = new Trial((await Rehearsal.of(rig)).destination);
  const rivals = [trial.request(samplePdf(), 'a.pdf'), trial.request(samplePdf(), 'a.pdf')];
  const outcomes = await trial.sendTogether(rivals);
  const winners = rivals.filter((_, index) => outcomes[index].status === 'accepted');
  expect(winners).toHaveLength(1);
  expect(rig.held()).toEqual([{ filename: 'a.pdf', bytes: winners[0].document.bytes }]);
});
