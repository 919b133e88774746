// What the recorder asks of each adapter. A release keeps its own copy, so these may change freely.
import { S3_KEY } from '../support/stand-ins/s3';
import { SFTP_PASSWORD } from '../support/stand-ins/sftp';
import { SMTP_PASSWORD } from '../support/stand-ins/smtp';

const API = 'http://127.0.0.1:<port>';
const secret = (letter) => `whsec_${letter.repeat(32)}`;
const FIELDS = { zeta: 'Zoë & co / 50%', amount: 12.5, urgent: true };
const contract = {
  lookup: { url: `${API}/documents?key={effectKey}&name={filename}` },
  withdraw: { url: `${API}/documents/{reference}` },
};
const http = (settings: object, params = {}) => ({
  settings: { type: 'http', url: `${API}/documents`, ...settings },
  params,
});

const MAILS = {
  plainest: { to: 'ana@example.com' },
  'in full': {
    to: ['Zoë Lima <zoe@example.com>', '"Lima, Ana" <ana@bücher.example>'],
    cc: ['ben@example.com', 'ZOE@example.com'],
    bcc: 'archive@example.com',
    replyTo: 'Help <help@example.com>',
    subject: `Rechnung für März, ${'with a subject that is long enough to be folded '.repeat(2)}`,
    text: 'Grüße,\n.\nthe invoice is attached. \n',
    html: '<p>Grüße &amp; thanks</p>',
  },
  'with HTML alone': { to: 'ana@example.com', subject: '=?UTF-8?B?SGk=?=', html: '<p>Hello</p>' },
};
const sender = { from: 'Billing Ünit <billing@example.com>', replyTo: 'accounts@example.com' };
const mails = (settings) =>
  Object.fromEntries(
    Object.entries(MAILS).map(([name, params]) => [`${settings.type}, ${name}`, { settings, params }]),
  );

const s3 = { type: 's3', bucket: 'documents', region: 'eu-west-1', endpoint: API, ...S3_KEY };
const sftp = {
  type: 'sftp',
  host: '127.0.0.1',
  port: '<port>',
  user: 'acme',
  password: SFTP_PASSWORD,
  hostKey: '<host key>',
  directory: '/in',
};
const FILE_CONTRACT = { lookup: {}, withdraw: {} };

export const WIRE_CASES = {
  'http, raw': http({}),
  'http, raw with params': http({ url: `${API}/documents?account=7`, contract }, FIELDS),
  'http, raw with its own method, headers and key': http({
    url: `${API}/{year}/{month}/{day}/{stem}-{sha256}`,
    method: 'put',
    headers: { Authorization: 'Bearer not-a-real-token', 'X-Step': '{workflowId}/{stepId}' },
    key: { header: 'X-Request-Id', quoted: true },
    contract: {
      dedupe: { window: '24h' },
      withdraw: { url: `${API}/documents/{effectKey}/cancel`, method: 'POST' },
    },
  }),
  'http, signed': http({ signing: { secret: [secret('A'), secret('B')] }, contract }),
  'http, multipart': http({ body: 'multipart' }),
  'http, multipart with fields and params': http(
    {
      body: {
        type: 'multipart',
        fields: { pdf: '{document}', title: '{stem} for {params.zeta}', options: { copies: 2 } },
      },
      contract,
    },
    FIELDS,
  ),
  'http, json': http({ body: 'json' }),
  'http, json with fields and params, signed': http(
    {
      body: {
        type: 'json',
        fields: {
          ref: '{effectKey}',
          files: [{ name: '{filename}', data: '{document}' }],
          to: '{params.to}',
        },
      },
      signing: { secret: secret('A') },
      contract,
    },
    { ...FIELDS, to: { lines: ['1 High St', 'Zürich'] } },
  ),
  ...mails({
    type: 'smtp',
    url: 'smtp://127.0.0.1:<port>',
    user: 'billing',
    password: SMTP_PASSWORD,
    ...sender,
  }),
  ...mails({ type: 'resend', url: API, apiKey: 're_not_a_real_key', ...sender }),
  ...mails({ type: 'postmark', url: API, serverToken: 'not-a-real-token', ...sender }),
  s3: { settings: s3, params: {} },
  's3, with a prefix and a name': {
    settings: { ...s3, prefix: 'out/', name: '{year}/{stem}-{effectKey}.pdf', contract: FILE_CONTRACT },
    params: {},
  },
  sftp: { settings: sftp, params: {} },
  'sftp, with a name and a temporary directory': {
    settings: {
      ...sftp,
      name: '{day}-{effectKey}.pdf',
      temporaryDirectory: '/staging',
      contract: FILE_CONTRACT,
    },
    params: {},
  },
  folder: { settings: { type: 'folder', path: 'out', name: '{year}/{filename}' }, params: {} },
  module: {
    settings: {
      type: 'module',
      module: './destination.js',
      options: { ledger: 'main', nested: { region: 'eu', apiKey: 'not-a-real-key' } },
      contract: FILE_CONTRACT,
    },
    params: FIELDS,
  },
};
