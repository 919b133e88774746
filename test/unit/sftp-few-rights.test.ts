import { utils } from 'ssh2';
import { Rehearsal, samplePdf } from '../../apps/testkit';
import { Trial } from '../../destinations/trial';
import { useClosing } from '../support/stand-ins/serving';
import { sftpRig } from '../support/stand-ins/sftp';

const closing = useClosing();
const { FAILURE, PERMISSION_DENIED } = utils.sftp.STATUS_CODE;
const DIRECT = { upload: 'direct', name: '{effectKey}.pdf' };

async function account(denied: string[], settings: object = {}, status = PERMISSION_DENIED) {
  const rig = await closing(sftpRig());
  for (const request of denied) rig.answers[request] = () => status;
  const delivery = await Rehearsal.of({ settings: { ...rig.settings, ...settings } });
  return { ...rig, delivery, trial: new Trial(delivery.destination) };
}

test.each([PERMISSION_DENIED, FAILURE])(
  'an account whose renames and deletes get the status %i holds one upload, and each document arrives once mended',
  async (status) => {
    const { trial, files, answers, held } = await account(['RENAME', 'REMOVE'], {}, status);
    const requests = [1, 2, 3].map(() => trial.request(samplePdf()));
    for (const request of [...requests, ...requests])
      expect(await trial.send(request)).toMatchObject({
        status: 'no-effect',
        message: expect.stringContaining('rename'),
      });
    expect([...files.values()].map(({ length }) => length).sort()).toEqual([0, 0, requests[0].document.size]);

    delete answers.RENAME;
    for (const request of requests.reverse()) expect((await trial.send(request)).status).toBe('accepted');
    expect(held().map(({ bytes }) => bytes)).toEqual(requests.map(({ document }) => document.bytes));
    expect([...files].filter(([path, bytes]) => path.endsWith('.part') && bytes.length)).toEqual([]);
  },
);

test('the reason names the rename and the setting that avoids it', async () => {
  const { delivery } = await account(['RENAME', 'REMOVE']);
  expect((await delivery.run()).reason?.detail).toMatch(/refuses a rename.*upload: direct/);
});

test('where nothing can be seen either, only the first document is left in doubt', async () => {
  const { trial } = await account(['RENAME', 'REMOVE', 'STAT']);
  expect((await trial.send(trial.request(samplePdf()))).status).toBe('unknown');
  expect(await trial.send(trial.request(samplePdf()))).toMatchObject({ kind: 'credentials' });
});

describe('a direct upload', () => {
  test('needs only the right to write, and makes no file before its claim', async () => {
    const { trial, files } = await account(['RENAME', 'REMOVE', 'STAT', 'READ'], DIRECT);
    const request = trial.request(samplePdf());
    let filesAtClaim: number | undefined;
    const outcome = await trial.send(request, async () => {
      filesAtClaim = files.size;
    });
    expect([outcome.status, filesAtClaim]).toEqual(['accepted', 0]);
    expect([...files]).toEqual([[`/in/${request.effectKey}.pdf`, request.document.bytes]]);
  });

  test('that is cut halfway is unknown, and is not made again', async () => {
    const { delivery, proxy, seen } = await account([], DIRECT);
    const cut = proxy.loseReply(() => seen.includes('WRITE'));
    expect(await delivery.run()).toMatchObject({
      state: 'outcome-unknown',
      reason: { detail: expect.stringContaining('may be incomplete') },
    });
    expect([cut(), seen.filter((request) => request === 'OPEN').length]).toEqual([true, 1]);
  });

  test('that may not create the file blocks', async () => {
    const { delivery } = await account(['OPEN'], DIRECT);
    expect((await delivery.run()).state).toBe('blocked');
  });
});
