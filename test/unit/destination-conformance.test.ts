import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Capability, destinationConformance } from '../../apps/testkit';
import { documentApiRig } from '../support/stand-ins/document-api';
import { folderRig } from '../support/stand-ins/folder';
import { ledgerRig } from '../support/stand-ins/ledger';
import { postmarkRig } from '../support/stand-ins/postmark';
import { resendRig } from '../support/stand-ins/resend';
import { s3Rig } from '../support/stand-ins/s3';
import { scratchDirectory } from '../support/stand-ins/serving';
import { SFTP_CONTRACT, sftpRig } from '../support/stand-ins/sftp';
import { smtpRig } from '../support/stand-ins/smtp';

const BASIC: Capability[] = ['connect', 'credentials', 'filenames', 'any-type'];
const scratch = scratchDirectory();
afterAll(scratch.remove);

const changed = (start, change) => async () => {
  const rig = await start();
  return { ...rig, settings: { ...rig.settings, ...change(rig) } };
};

/** A module of one function, which makes `tries` calls at most. */
function bareModule(tries: number, more = '') {
  const module = join(scratch.path, `bare-${tries}-${more.length}.js`);
  writeFileSync(
    module,
    `exports.send = async ({ document }, { options }) => {
      const body = JSON.stringify({ filename: document.filename, document: Buffer.from(document.bytes).toString('base64') });
      const post = () => fetch(options.url, { method: 'POST', body, headers: { ...options.headers, 'content-type': 'application/json' } });
      const reply = await (${tries} > 1 ? post().catch(post) : post());
      return { reference: (await reply.json()).id };
    }; ${more}`,
  );
  return async () => {
    const rig = await documentApiRig({ keys: false });
    const { url, headers, retry } = rig.settings;
    return { ...rig, settings: { type: 'module', module, options: { url, headers }, retry } };
  };
}

const keyless = () => documentApiRig({ keys: false });

describe.each<[string, Capability[], any]>([
  ['http with a raw body and no contract', BASIC, keyless],
  [
    'http with a multipart body and every clause',
    [...BASIC, 'dedupe', 'lookup', 'withdraw'],
    changed(documentApiRig, ({ clauses }) => ({ body: 'multipart', contract: clauses })),
  ],
  [
    'http with a JSON body and a search',
    [...BASIC, 'lookup'],
    changed(keyless, ({ clauses }) => ({ body: 'json', contract: { lookup: clauses.lookup } })),
  ],
  [
    'http with several files in a multipart body',
    [...BASIC, 'dedupe', 'several-files'],
    changed(documentApiRig, ({ clauses }) => ({
      body: { type: 'multipart', fields: { file: '{document}', more: '{attachments}' } },
      contract: { dedupe: clauses.dedupe },
    })),
  ],
  [
    'http with several files in JSON',
    [...BASIC, 'several-files'],
    changed(keyless, () => ({
      body: {
        type: 'json',
        fields: { filename: '{filename}', document: '{document}', more: '{attachments}' },
      },
    })),
  ],
  ['smtp', [...BASIC, 'several-files'], smtpRig],
  ['resend', [...BASIC, 'dedupe', 'several-files'], resendRig],
  ['postmark', [...BASIC, 'lookup', 'several-files'], postmarkRig],
  ['a folder', ['filenames', 'any-type', 'lookup', 'withdraw', 'exclusive-names'], folderRig],
  [
    'a folder that has no hard links',
    ['any-type', 'lookup', 'withdraw'],
    () => folderRig({ publish: 'rename', name: '{stem}-{effectKey}.{extension}' }),
  ],
  ['s3 as an archive', [...BASIC, 'dedupe', 'lookup', 'withdraw', 'exclusive-names'], s3Rig],
  ['s3 with no contract', [...BASIC, 'exclusive-names'], changed(s3Rig, () => ({ contract: undefined }))],
  ['sftp with no contract', [...BASIC, 'exclusive-names'], sftpRig],
  [
    'sftp where files stay',
    [...BASIC, 'lookup', 'withdraw', 'exclusive-names'],
    changed(sftpRig, () => ({ contract: SFTP_CONTRACT })),
  ],
  [
    'sftp under the final name',
    [...BASIC, 'lookup', 'withdraw', 'exclusive-names'],
    changed(sftpRig, () => ({ upload: 'direct', overwriteCheck: false, contract: SFTP_CONTRACT })),
  ],
  ['the example module', BASIC, ledgerRig],
  ['a module with nothing but send', ['filenames'], bareModule(1)],
])('%s', (_, can, start) => {
  for (const { name, run } of destinationConformance(can, start)) test.concurrent(name, run);
});

describe('the suite', () => {
  const failures = async (can, start) => {
    const cases = destinationConformance(can, start);
    const results = await Promise.allSettled(cases.map(({ run }) => run()));
    return cases.filter((_, index) => results[index].status === 'rejected').map(({ name }) => name);
  };

  test('fails a destination that claims dedupe and ignores the key', async () => {
    const liar = changed(keyless, ({ clauses }) => ({ contract: { dedupe: clauses.dedupe } }));
    expect(await failures(['dedupe'], liar)).toEqual(
      expect.arrayContaining([
        'makes no second copy when the reply is lost after the commit',
        'makes one copy of a key that two attempts send at once',
        'takes no changed payload under a used key',
      ]),
    );
  });

  test('fails a module that retries by itself', async () => {
    expect(await failures([], bareModule(2))).toEqual([
      'makes no second copy when the reply is lost after the commit',
    ]);
  });

  test('fails a module that says that it takes several files, and sends only the first', async () => {
    expect(await failures(['several-files'], bareModule(1, 'exports.attachments = true;'))).toEqual([
      'sends several files together or not at all, and never only the first',
      'makes no second copy of any of several files when the reply is lost',
    ]);
  });

  test('fails a bucket that ignores the condition', async () => {
    const careless = changed(
      () => s3Rig('ignored'),
      () => ({ contract: undefined, overwriteCheck: false }),
    );
    expect(await failures(['exclusive-names'], careless)).toEqual([
      'refuses to overwrite another document, even in a race',
    ]);
  });

  test('fails a contract whose clauses were not declared, so that none goes untested', async () => {
    expect(await failures([], resendRig)).toContain('declares the capabilities that its contract states');
  });
});
