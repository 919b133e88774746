import { randomBytes } from 'node:crypto';
import { utils } from 'ssh2';
import { Rehearsal, samplePdf } from '../../apps/testkit';
import { Trial } from '../../destinations/trial';
import { s3Error, s3Rig } from '../support/stand-ins/s3';
import { useClosing } from '../support/stand-ins/serving';
import { SFTP_CONTRACT, SFTP_PASSWORD, sftpRig, sshKey, stagedSftpRig } from '../support/stand-ins/sftp';

const closing = useClosing();
const { FAILURE, PERMISSION_DENIED } = utils.sftp.STATUS_CODE;

const on =
  (start) =>
  async (settings: object = {}, { server, ...more }: any = {}) => {
    const rig: any = await closing(start(server));
    const delivery = await Rehearsal.of({
      // The probes have tests of their own.
      settings: { ...rig.settings, overwriteCheck: false, ...settings },
      filename: 'INV-1.pdf',
      ...more,
    });
    return { ...rig, delivery, trial: new Trial(delivery.destination) };
  };

describe('s3', () => {
  const bucket = on(s3Rig);
  const LOOKUP = { contract: { lookup: { settle: '0s', provesAbsence: true } } };
  const methods = (requests) => requests.map(({ method }) => method);
  const foreign = () => ({ bytes: Buffer.from('theirs'), headers: { etag: '"1"' } });

  test('names the object as the config says, and marks it with its key', async () => {
    const { delivery, objects } = await bucket({ name: '{year}/{stem}-{effectKey}.pdf' });
    const { receipt, effectKey } = await delivery.run();
    const key = `2026/${new Date().getUTCFullYear()}/INV-1-${effectKey}.pdf`;
    expect(receipt.reference).toBe(`s3://documents/${key}`);
    expect(objects.get(key).headers['x-amz-meta-z29c-effect-key']).toBe(effectKey);
  });

  test.each([
    ['dedupe', { contract: { dedupe: { window: '1h' } } }],
    ['look-up', LOOKUP],
  ])('puts once when the reply is lost under %s', async (_, settings) => {
    const { delivery, loseReply, requests } = await bucket(settings);
    const lost = loseReply();
    expect((await delivery.run()).state).toBe('delivered');
    expect([lost(), methods(requests)]).toEqual([true, ['HEAD', 'PUT', 'HEAD']]);
  });

  test('does not put again into a bucket that its reader drains, with no contract', async () => {
    const { delivery, loseReply, objects, held } = await bucket({ contract: undefined });
    loseReply();
    await delivery.move();
    objects.clear();
    expect([(await delivery.run()).state, held().length]).toEqual(['outcome-unknown', 1]);
  });

  test.each(['atomic', 'ignored'])(
    "leaves another party's object alone where the condition is %s",
    async (server) => {
      const { delivery, objects } = await bucket({}, { server });
      objects.set('2026/INV-1.pdf', foreign());
      expect(await delivery.run()).toMatchObject({
        state: 'failed',
        reason: { detail: expect.stringContaining('taken by another object') },
      });
      expect(objects.get('2026/INV-1.pdf')).toEqual(foreign());
    },
  );

  test('cannot tell when the look-up is forbidden', async () => {
    const { delivery, loseReply, rules, held } = await bucket(LOOKUP);
    rules.push(({ method }) => (method === 'HEAD' ? [403] : undefined));
    loseReply();
    expect(await delivery.run()).toMatchObject({
      state: 'outcome-unknown',
      reason: { code: 'lookup-failed' },
    });
    expect(held()).toHaveLength(1);
  });

  test('with leave only to write, delivers to a free name and blocks on a taken one', async () => {
    const { trial, rules } = await bucket();
    rules.push(({ method }) => (method === 'HEAD' ? [403] : undefined));
    expect((await trial.send(trial.request(samplePdf(), 'a.pdf'))).status).toBe('accepted');
    expect(await trial.send(trial.request(samplePdf(), 'a.pdf'))).toMatchObject({
      kind: 'credentials',
      message: expect.stringContaining('s3:GetObject'),
    });
  });

  test('does not take a deleted object for one that never came', async () => {
    const { trial, rules } = await bucket();
    rules.push(({ method }) =>
      method === 'HEAD' ? [404, '', { 'x-amz-delete-marker': 'true' }] : undefined,
    );
    expect(await trial.lookup(trial.request(samplePdf()))).toMatchObject({
      message: expect.stringContaining('deleted'),
    });
  });

  test.each([
    ['a missing bucket', s3Error(404, 'NoSuchBucket')],
    ["a proxy's page", [404, 'Not found']],
  ])('does not take %s for an object that is absent or withdrawn', async (_, answer) => {
    const { trial, rules } = await bucket({
      contract: { lookup: {}, withdraw: { dedupe: { window: '1h' } } },
    });
    const request = trial.request(samplePdf());
    const { reference } = await trial.send(request);
    rules.push(() => answer);
    expect((await trial.lookup(request)).status).toBe('cannot-tell');
    expect((await trial.withdraw(request, reference)).kind).toBe('transient');
  });

  test.each<[any, string]>([
    [s3Error(500, 'InternalError'), 'unknown'],
    [s3Error(503, 'SlowDown'), 'transient'],
    [s3Error(409, 'ConditionalRequestConflict'), 'transient'],
    [s3Error(404, 'NoSuchBucket'), 'transient'],
    [s3Error(400, 'ExpiredToken'), 'credentials'],
    [s3Error(301, 'PermanentRedirect'), 'credentials'],
    [s3Error(501, 'NotImplemented'), 'credentials'],
    [s3Error(400, 'IllegalLocationConstraintException'), 'credentials'],
    [s3Error(400, 'InvalidBucketName'), 'credentials'],
    [s3Error(400, 'InvalidRequest'), 'credentials'],
    [s3Error(400, 'XMinioAdminBucketQuotaExceeded'), 'credentials'],
    [s3Error(405, 'MethodNotAllowed'), 'credentials'],
    [s3Error(507, 'XMinioStorageFull'), 'credentials'],
    [s3Error(307, 'TemporaryRedirect'), 'transient'],
    [s3Error(400, 'IncompleteBody'), 'transient'],
    [s3Error(400, 'KeyTooLongError'), 'refused'],
    [s3Error(409, 'ExistingObjectIsDirectory'), 'refused'],
    [s3Error(400, 'EntityTooLarge'), 'refused'],
    [[200, 'Welcome to our site'], 'unknown'],
    [[502, '<html><body>Bad gateway<br></body></html>'], 'unknown'],
    [[403, '<html><body>Forbidden<br></body></html>'], 'credentials'],
  ])('takes %j for %s, and puts once', async (answer, meaning) => {
    const { trial, rules, requests } = await bucket();
    rules.push(({ method }) => (method === 'PUT' ? answer : undefined));
    const outcome = await trial.send(trial.request(samplePdf()));
    expect([outcome.kind ?? outcome.status, methods(requests)]).toEqual([meaning, ['HEAD', 'PUT']]);
  });

  test('does not put to a server that is already failing', async () => {
    const { delivery, rules, requests } = await bucket({ contract: undefined });
    rules.push(() => [503]);
    expect((await delivery.run()).state).toBe('blocked');
    expect(methods(requests)).not.toContain('PUT');
  });

  test('withdraws neither an object that replaced ours, nor one that its reader took', async () => {
    const { trial, objects } = await bucket();
    const request = trial.request(samplePdf(), 'a.pdf');
    const { reference } = await trial.send(request);
    objects.set('2026/a.pdf', foreign());
    expect([(await trial.withdraw(request, reference)).kind, objects.size]).toEqual(['refused', 1]);
    objects.clear();
    expect((await trial.withdraw(request, reference)).kind).toBe('refused');
  });
});

describe('sftp', () => {
  const dropBox = on(stagedSftpRig);
  const count = (seen: string[], request: string) => seen.filter((one) => one === request).length;

  test('withdraws the file that the receipt names, after the config has changed its name', async () => {
    const { delivery, trial, files } = await dropBox({ contract: { withdraw: {} } });
    const request = trial.request(samplePdf(), 'a.pdf');
    const { reference } = await trial.send(request);
    await delivery.reconfigure({ name: 'new-{filename}' });
    const outcome = await new Trial(delivery.destination).withdraw(request, reference);
    expect([outcome.status, files.size]).toEqual(['accepted', 0]);
  });

  test('shows a large file only when it is whole, and not writable by others', async () => {
    const bytes = Buffer.concat([samplePdf(), randomBytes(1e6)]);
    const { delivery, files, modes } = await dropBox({}, { bytes });
    expect((await delivery.run()).receipt.reference).toBe('/in/INV-1.pdf');
    expect([[...files.keys()], files.get('/in/INV-1.pdf').equals(bytes), modes]).toEqual([
      ['/in/INV-1.pdf'],
      true,
      [0o644],
    ]);
  });

  test.each([undefined, SFTP_CONTRACT])(
    'uploads no second time when the partner takes the file and the reply is lost, under %j',
    async (contract) => {
      const { delivery, partner, files, loseReply, seen } = await dropBox({ contract });
      partner.takes = (path) => files.delete(path);
      const lost = loseReply();
      expect((await delivery.run()).state).toBe('outcome-unknown');
      expect([lost(), count(seen, 'OPEN'), count(seen, 'RENAME')]).toEqual([true, 1, 1]);
    },
  );

  test('tries again after a cut in the upload, and clears away the half', async () => {
    const { delivery, proxy, seen, files } = await dropBox();
    const cut = proxy.loseReply(() => seen.includes('WRITE'));
    expect((await delivery.run()).state).toBe('delivered');
    expect([cut(), count(seen, 'OPEN'), [...files.keys()]]).toEqual([true, 2, ['/in/INV-1.pdf']]);
  });

  test('keeps its temporary file out of the directory when told to', async () => {
    const { delivery, answers } = await dropBox({ temporaryDirectory: '/staging' });
    const opened: string[] = [];
    answers.OPEN = (path) => void opened.push(path);
    expect((await delivery.run()).state).toBe('delivered');
    expect(opened).toEqual([expect.stringMatching(/^\/staging\/\.z29c-.*\.part$/)]);
  });

  test('delivers to a drop box that shows nothing', async () => {
    const { delivery, answers } = await dropBox();
    answers.STAT = () => PERMISSION_DENIED;
    expect((await delivery.run()).state).toBe('delivered');
  });

  test('blocks when it may not rename, and leaves no file', async () => {
    const { delivery, answers, files } = await dropBox();
    answers.RENAME = () => PERMISSION_DENIED;
    expect([(await delivery.run()).state, files.size]).toEqual(['blocked', 0]);
  });

  test.each<[string, (files: Map<string, Buffer>, from: string, to: string) => unknown]>([
    ['the partner took the temporary file', (files, from) => files.delete(from)],
    ['it had copied the file already', (files, from, to) => files.set(to, files.get(from)!)],
  ])('does not know the outcome when a rename fails because %s', async (_, meanwhile) => {
    const { delivery, answers, files, seen } = await dropBox();
    answers.RENAME = (from, to) => meanwhile(files, from, to) && FAILURE;
    expect([(await delivery.run()).state, count(seen, 'RENAME')]).toEqual(['outcome-unknown', 1]);
  });

  test('names a missing directory', async () => {
    const { delivery } = await dropBox({ directory: '/out' });
    expect(await delivery.run()).toMatchObject({
      state: 'blocked',
      reason: { detail: expect.stringContaining('/out') },
    });
  });

  test('offers no login to a server with another host key, and shows that key', async () => {
    const { delivery, seen, settings } = await dropBox({ hostKey: sshKey().fingerprint });
    expect(await delivery.run()).toMatchObject({
      state: 'blocked',
      reason: { code: 'credentials', detail: expect.stringContaining(settings.hostKey) },
    });
    expect(seen).toEqual([]);
  });

  const hostKeys = [sshKey(), sshKey('rsa')];
  const userKey = sshKey('ec', 'open sesame');
  test.each<[string, object]>([
    ["a pin on the server's second key", { hostKey: hostKeys[1].fingerprint }],
    ['a pin as ssh-keygen prints it', { hostKey: `256 ${hostKeys[0].fingerprint} sftp.example (ECDSA)` }],
    [
      'a pin as ssh-keyscan prints it',
      { hostKey: `# sftp.example:22 SSH-2.0\r\nsftp.example ${hostKeys[0].line}\r\n` },
    ],
    ['an old and a new pin', { hostKey: [sshKey().fingerprint, hostKeys[0].fingerprint] }],
    ['a password', { privateKey: undefined, password: SFTP_PASSWORD }],
    ['a key with a passphrase', { privateKey: userKey.pem, passphrase: 'open sesame' }],
    [
      'a key saved on Windows',
      { privateKey: userKey.pem.replaceAll('\n', '\r\n'), passphrase: 'open sesame' },
    ],
  ])('logs in with %s', async (_, settings) => {
    const rig = await closing(sftpRig({ hostKeys, userKey }));
    const usual = { ...rig.settings, passphrase: 'open sesame' };
    expect((await (await Rehearsal.of({ settings: { ...usual, ...settings } })).run()).state).toBe(
      'delivered',
    );
  });
});
