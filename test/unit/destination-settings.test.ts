// Nothing here connects: opening a destination only reads its settings.
import { z } from 'zod';
import { Config } from '../../config/config';
import { destinationType, openDestination } from '../../destinations/destinations';
import { smtpSettings } from '../../destinations/smtp/settings';
import { parseInput } from '../../protocol/problems';
import { storeSettings } from '../../store/open-store';
import { ROOT } from '../support/processes';
import { sshKey } from '../support/stand-ins/sftp';

const key = sshKey();
const USUAL = {
  http: { url: 'https://partner.example/documents' },
  smtp: { url: 'smtp://mail.example', from: 'billing@example.com' },
  resend: { url: 'http://127.0.0.1:1', apiKey: 're_1', from: 'billing@example.com' },
  s3: { bucket: 'documents', endpoint: 'http://127.0.0.1:1', accessKeyId: 'id', secretAccessKey: 'secret' },
  sftp: { host: 'sftp.example', user: 'acme', privateKey: key.pem, hostKey: key.fingerprint },
  module: {
    module: 'examples/ledger-destination.js',
    options: { url: 'http://127.0.0.1:1', token: '${UNSET}' },
  },
};
const configOf = (type: string, more: object = {}) =>
  new Config({ destinations: { d: { type, ...USUAL[type], ...more } } }, { directory: ROOT, env: {} });
const open = async (type: string, more?: object) => (await openDestination(configOf(type, more), 'd'))!;
const paramsOf = (type: string, more?: object) => destinationType(configOf(type, more), 'd')!.params;

test.each<[string, object, string]>([
  ['http', { url: 'https://partner.example/{effectkey}' }, 'url: {effectkey} is not a placeholder here'],
  ['http', { body: 'form' }, 'body.type:'],
  ['http', { body: { type: 'json', fields: { name: '{filename}' } } }, 'body.fields: must hold "{document}"'],
  [
    'http',
    { body: { type: 'multipart', fields: { file: { document: null } } } },
    'body.fields: must hold a field whose value is "{document}", in quotes',
  ],
  [
    'http',
    { body: { type: 'json', fields: { a: '{document}', b: '{to}' } } },
    'body.fields: {to} is not a placeholder',
  ],
  ['http', { headers: { 'Content-Length': '5' } }, 'headers.Content-Length: is set for each request'],
  [
    'http',
    { contract: { replies: [{ status: 40, means: 'refused' }] } },
    'contract.replies[0].status[0]: must be a status',
  ],
  [
    'http',
    { contract: { replies: [{ status: 409, equals: 'x', means: 'accepted' }] } },
    'contract.replies[0].field: is required',
  ],
  [
    'http',
    { contract: { lookup: { url: 'https://partner.example/?k={effectKey}', list: 'data' } } },
    'contract.lookup.match: is required',
  ],
  ['http', { signing: { secret: 'plain' } }, 'signing.secret[0]: must be "whsec_"'],
  ['smtp', { url: 'mail.example:587' }, 'url: must be smtp://'],
  ['smtp', { url: 'smtp://mail.example:465' }, 'url: must start with smtps://'],
  ['smtp', { user: 'a', password: 'b', tls: 'optional' }, 'tls: must be "required"'],
  ['smtp', { url: 'smtp://a:b@127.0.0.1.example', tls: 'optional' }, 'tls: must be "required"'],
  ['smtp', { user: 'a' }, 'password: is required with a user'],
  ['smtp', { ca: 'ca.pem' }, 'ca: must be PEM text'],
  ['smtp', { from: 'Billing' }, 'from: must be one e-mail address'],
  ['smtp', { contract: { dedupe: { window: '1h' } } }, 'contract.dedupe: cannot be promised'],
  ['resend', { url: 'http://mail.example' }, 'url: must be https://'],
  ['resend', { contract: { dedupe: { window: '48h' } } }, 'contract.dedupe.window: must be at most 24h'],
  ['s3', { bucket: 's3://documents/2026' }, "bucket: must be the bucket's name alone"],
  ['s3', { prefix: '/2026/' }, 'prefix: must be like'],
  ['s3', { name: 'invoice.pdf' }, 'name: must hold {filename}'],
  ['s3', { name: { filename: null } }, 'name: must be text in quotes'],
  ['s3', { secretAccessKey: undefined }, 'secretAccessKey: is required'],
  ['sftp', { hostKey: undefined }, "hostKey[0]: must be the server's key"],
  ['sftp', { hostKey: 'MD5:aa:bb' }, "hostKey[0]: must be the server's key"],
  ['sftp', { host: 'sftp://sftp.example:22' }, 'host: must be a host name'],
  ['sftp', { privateKey: 'bank.key' }, 'privateKey: cannot be read'],
  ['sftp', { privateKey: key.line }, 'privateKey: is a public key'],
  ['sftp', { privateKey: undefined }, 'privateKey: is required'],
  ['sftp', { name: '{year}/{filename}' }, 'name: must not hold a folder'],
  ['sftp', { contract: { dedupe: { window: '1h' } } }, 'contract.dedupe: cannot be promised'],
  ['sftp', { upload: 'direct' }, 'name: must hold {effectKey} with "upload: direct"'],
  [
    'sftp',
    { upload: 'direct', name: '{effectKey}.pdf', temporaryDirectory: '/t' },
    'temporaryDirectory: has no use',
  ],
  ['module', { module: './missing.js' }, 'module: ./missing.js could not be loaded'],
])('bad %s settings are refused, naming the field (%#)', async (type, more, message) => {
  await expect(open(type, more)).rejects.toThrow(`destinations.d.${message}`);
});

test('a store with half of a key is refused', () => {
  expect(() => parseInput('config', storeSettings, { type: 's3', bucket: 'b', accessKeyId: 'id' })).toThrow(
    'secretAccessKey: is required',
  );
});

test.each([
  ['smtp://mail.example', 587, 'required'],
  ['smtp://localhost.example:25', 25, 'required'],
  ['smtps://mail.example', 465, 'implicit'],
  ['smtp://localhost:25', 25, 'optional'],
  ['smtp://[::1]:25', 25, 'optional'],
])('%s means port %i and %s TLS', (url, port, tls) => {
  expect(smtpSettings.parse({ type: 'smtp', ...USUAL.smtp, url }).relay).toMatchObject({ port, tls });
});

test.each<[object, string[]]>([
  [{ contract: { dedupe: { window: '35s' } } }, ['contract.dedupe.window: is too short for any repeat']],
  [{ contract: { dedupe: { window: '36s' } } }, []],
  [{ contract: { dedupe: { window: '1m' }, clockSkew: '30s' } }, ['it must be longer than 65s']],
])('%j earns the warnings %j', async (more, warnings) => {
  expect((await open('http', more)).warnings).toEqual(warnings.map((text) => expect.stringContaining(text)));
});

test('only resend promises something by default', async () => {
  for (const type of ['http', 'smtp', 's3', 'sftp'])
    expect((await open(type)).contract).toEqual({ version: 'none', clockSkewMs: 0 });
  expect((await open('resend')).contract).toEqual({
    version: 'resend-24h',
    clockSkewMs: 0,
    dedupeWindowMs: 86_400_000,
  });
});

describe('params', () => {
  const to = 'ana@example.com';
  const placing = { body: { type: 'json', fields: { file: '{document}', account: '{params.account}' } } };

  test.each<[string, object, object, string]>([
    ['smtp', {}, {}, 'to: is required'],
    ['smtp', {}, { to: [' '] }, 'to: must hold an e-mail address'],
    ['smtp', {}, { to: 'ana@example' }, 'to[0]: must be one e-mail address'],
    ['smtp', {}, { to: 'ana lima@example.com' }, 'to[0]: must be one e-mail address'],
    ['smtp', {}, { to: `${to}; bo@example.com` }, 'to[0]: holds more than one address'],
    ['smtp', {}, { to: `${to}, Bo <bo@example.com>` }, 'to[0]: holds more than one address'],
    ['smtp', {}, { to: `Ana\r\nX-Extra: 1 <${to}>` }, 'to[0]: must be one e-mail address'],
    ['smtp', {}, { to, replyTo: `${to}\nBcc: bo@example.com` }, 'replyTo[0]:'],
    ['resend', {}, { to, subject: 'Hi\r\nBcc: bo@example.com' }, 'subject: must be one line'],
    ['smtp', {}, { to, text: { path: 'z29c.yaml' } }, 'text:'],
    ['smtp', {}, { to, from: 'boss@example.com' }, 'from: is not a known field'],
    ['smtp', {}, { to: Array(30).fill(to), cc: Array(21).fill(to) }, 'at most 50 recipients'],
    ['s3', {}, { key: '../other' }, 'key: is not a known field'],
    ['sftp', {}, { directory: '/etc' }, 'directory: is not a known field'],
    ['http', { url: 'https://partner.example/?tenant=1' }, { tenant: 2 }, 'tenant: is set by the config'],
    ['http', { body: 'multipart' }, { file: 'x' }, 'file: is set by the config'],
    ['http', { body: 'multipart' }, { 'a"; filename="b': 'x' }, 'must be a name with no quotes'],
    ['http', {}, { list: [1] }, 'list: must be text, a number, true or false'],
    ['http', { url: 'https://partner.example/?account=1' }, { Account: 2 }, 'Account: is set by the config'],
    ['http', { body: 'json' }, { FILENAME: 'x' }, 'FILENAME: is set by the config'],
    ['http', placing, { account: 1, Account: 2 }, 'Account: is set by the config'],
    ['http', placing, {}, 'account: is required'],
    ['http', placing, { account: 1, file: 'x' }, 'file: is set by the config'],
    ['module', {}, { account: 4000 }, 'account: must be text'],
  ])('bad ones for %s are refused with no secret at hand (%#)', (type, more, params, message) => {
    expect(() => parseInput('params', paramsOf(type, more), params)).toThrow(message);
  });

  test.each<[string, object, string[], string[]?]>([
    [
      'smtp',
      {},
      ['To', 'Cc', 'Bcc', 'Reply to', 'Wording', 'Subject', 'Message', 'Message in HTML', 'Headers'],
      ['to'],
    ],
    ['s3', {}, []],
    ['http', {}, []],
    ['http', placing, ['account'], ['account']],
    ['module', {}, ['Account'], ['account']],
  ])('those of %s can be made into a form', (...[type, more, titles, required]) => {
    const schema: any = z.toJSONSchema(paramsOf(type, more), { io: 'input' });
    expect(Object.values<any>(schema.properties ?? {}).map(({ title }) => title)).toEqual(titles);
    expect(schema.required).toEqual(required);
  });
});
