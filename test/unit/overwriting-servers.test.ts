import { utils } from 'ssh2';
import { Rehearsal, samplePdf } from '../../apps/testkit';
import { Trial } from '../../destinations/trial';
import { oneWriteASecond, s3Error, s3Rig } from '../support/stand-ins/s3';
import { useClosing } from '../support/stand-ins/serving';
import { sftpRig, stagedSftpRig } from '../support/stand-ins/sftp';

const closing = useClosing();

async function trialOn(rig, settings: object = {}) {
  return new Trial((await Rehearsal.of({ settings: { ...rig.settings, ...settings } })).destination);
}
const send = async (trial: Trial, name: string) =>
  (await trial.send(trial.request(samplePdf(), name))).status;

describe.each<[string, (careless: boolean) => Promise<any>, (rig) => number]>([
  [
    's3',
    (careless) => s3Rig(careless ? 'ignored' : 'atomic'),
    ({ requests }) => requests.filter(({ method }) => method === 'PUT').length,
  ],
  [
    'sftp',
    (overwrites) => stagedSftpRig({ overwrites }),
    ({ seen }) => seen.filter((request) => request === 'RENAME').length,
  ],
])('%s', (_, start, writes) => {
  const names = (rig) => [...(rig.objects ?? rig.files).keys()];

  test('a server that overwrites gets no document under a name that two could share', async () => {
    const rig = await closing(start(true));
    const trial = await trialOn(rig);
    const outcomes = await trial.sendTogether([1, 2].map(() => trial.request(samplePdf(), 'same.pdf')));
    const blocked = { kind: 'credentials', message: expect.stringContaining('Put {effectKey} in "name"') };
    expect([outcomes, names(rig)]).toMatchObject([[blocked, blocked], []]);
  });

  test.each([{ name: '{stem}-{effectKey}.pdf' }, { overwriteCheck: false }])(
    '%j needs no probe',
    async (settings) => {
      const rig = await closing(start(true));
      expect([await send(await trialOn(rig, settings), 'a.pdf'), writes(rig)]).toEqual(['accepted', 1]);
    },
  );

  test('a sound server is probed once, and keeps only the documents', async () => {
    const rig = await closing(start(false));
    const trial = await trialOn(rig);
    await send(trial, 'a.pdf');
    const before = writes(rig);
    expect([await send(trial, 'b.pdf'), before > 1, writes(rig) - before]).toEqual(['accepted', true, 1]);
    expect(names(rig)).toEqual([expect.stringMatching(/a\.pdf$/), expect.stringMatching(/b\.pdf$/)]);
  });

  test('workers that start together do not take each other for a server that overwrites', async () => {
    const rig = await closing(start(false));
    const trials = await Promise.all([1, 2].map(() => trialOn(rig)));
    const statuses = await Promise.all(trials.map((trial, index) => send(trial, `${index}.pdf`)));
    expect(statuses).toEqual(['accepted', 'accepted']);
  });
});

describe('an s3 account', () => {
  test('that may only put is left with one empty probe, however many workers start', async () => {
    const rig = await closing(s3Rig());
    rig.rules.push(({ method }) => (method === 'PUT' ? undefined : s3Error(403, 'AccessDenied')));
    for (const name of ['a.pdf', 'b.pdf']) expect(await send(await trialOn(rig), name)).toBe('accepted');
    expect([...rig.objects.keys()]).toEqual(['2026/.z29c-probe.part', '2026/a.pdf', '2026/b.pdf']);
  });

  test('that may put only PDFs cannot test the server, and delivers only under names that are unique', async () => {
    const rig = await closing(s3Rig('ignored'));
    rig.rules.push(({ url }) => (url.pathname.endsWith('.pdf') ? undefined : s3Error(403, 'AccessDenied')));
    const trial = await trialOn(rig);
    const blocked = { kind: 'credentials', message: expect.stringContaining('overwriteCheck: false') };
    const rivals = [1, 2].map(() => trial.request(samplePdf(), 'same.pdf'));
    expect(await trial.sendTogether(rivals)).toMatchObject([blocked, blocked]);
    expect(await send(await trialOn(rig, { name: '{effectKey}.pdf' }), 'a.pdf')).toBe('accepted');
  });

  test.concurrent.each([
    ['atomic', 'accepted'],
    ['ignored', 'no-effect'],
  ] as const)(
    'with one write a second to a key, and a condition that is %s, ends %s',
    async (condition, status) => {
      const rig = await closing(s3Rig(condition));
      const throttle = oneWriteASecond();
      rig.rules.push(throttle);
      expect([await send(await trialOn(rig), 'a.pdf'), throttle.refusals > 0]).toEqual([status, true]);
      expect(rig.objects.has('2026/.z29c-probe.part')).toBe(false);
    },
  );
});

describe('an sftp server', () => {
  test('is probed in the temporary directory, out of sight of a partner who takes every file', async () => {
    const rig = await closing(sftpRig());
    const opened: string[] = [];
    rig.answers.OPEN = (path) => void opened.push(path);
    expect(await send(await trialOn(rig, { temporaryDirectory: '/staging' }), 'a.pdf')).toBe('accepted');
    expect(opened).toEqual(Array(3).fill(expect.stringMatching(/^\/staging\//)));
  });

  test('that refused every rename is probed again once it allows them', async () => {
    const rig = await closing(sftpRig({ overwrites: true }));
    const trial = await trialOn(rig);
    rig.answers.RENAME = () => utils.sftp.STATUS_CODE.PERMISSION_DENIED;
    await send(trial, 'a.pdf');
    delete rig.answers.RENAME;
    expect([await send(trial, 'a.pdf'), rig.files.size]).toEqual(['no-effect', 0]);
  });
});
