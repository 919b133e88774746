import { commandDigest, parseCommand } from '../../protocol/command';
import { withDefaults, withoutDefaults } from '../../protocol/defaults';
import { safeFilename } from '../../protocol/filename';
import { problemsOf } from '../../protocol/problems';
import { mediaTypeOfUpload } from '../../protocol/upload';

const upload = `sha256:${'a'.repeat(64)}`;
const from = `delivery-${'b'.repeat(32)}`;
const PDF = Buffer.from('%PDF-1.7\n%%EOF\n');
const command = (more = {}, step = {}) => ({
  subject: 'acme',
  key: 'k',
  document: { template: 'letter', data: {}, filename: 'Letter.pdf' },
  deliveries: [{ destination: 'mail', ...step }],
  ...more,
});
const attached = (...names) => ({ attachments: names.map((filename) => ({ filename, upload })) });
const digest = (...parts) => commandDigest(parseCommand(command(...parts)));

test('an empty list of attachments is the same command as none', () => {
  expect(digest({ attachments: [] })).toBe(digest());
});

test('attachments, their order and the files of a step are part of the intent', () => {
  const digests = [
    digest(),
    digest(attached('a.csv', 'b.xml')),
    digest(attached('b.xml', 'a.csv')),
    digest(attached('a.csv', 'b.xml'), { files: ['a.csv'] }),
  ];
  expect(new Set(digests).size).toBe(4);
});

test.each([
  ['eleven', attached(...'abcdefghijk'), {}, 'attachments', 'at most 10'],
  ['one without a name', { attachments: [{ upload }] }, {}, 'attachments[0].filename', ''],
  ['two sources', { attachments: [{ filename: 'a', upload, from }] }, {}, 'attachments[0]', 'needs either'],
  ['names that differ in case', attached('A.csv', 'a.CSV'), {}, 'attachments[1].filename', 'also the name'],
  [
    'names that are cleaned alike',
    attached('a/b.csv', 'a-b.csv'),
    {},
    'attachments[1].filename',
    'also the name',
  ],
  ["the document's name", attached('letter'), {}, 'attachments[0].filename', 'name of document'],
  ['a step that names no file', attached('a.csv'), { files: ['b.csv'] }, 'deliveries[0].files', ''],
  [
    'fromFile alone',
    { attachments: [{ filename: 'a', upload, fromFile: 'b' }] },
    {},
    'attachments[0].fromFile',
    '"from"',
  ],
])('attachments are refused for %s', (_, more, step, field, words) => {
  expect(problemsOf(() => parseCommand(command(more, step)))).toEqual([
    { field: expect.stringContaining(field), message: expect.stringContaining(words) },
  ]);
});

test.each([
  ['hours.CSV', 'a;b', 'text/csv', 'hours.csv'],
  ['scan.jpeg', 'JFIF', 'image/jpeg', 'scan.jpeg'],
  ['Invoice 1.2', PDF, 'application/pdf', 'Invoice 1.2.pdf'],
  // 0.1.0 took any name for a PDF.
  ['hours.csv', PDF, 'application/pdf', 'hours.csv.pdf'],
  ['../a\r\nb.xml', '<a/>', 'application/xml', '-a b.xml'],
])('the upload %j has its type and its name', (name, content, type, sent) => {
  const mediaType = mediaTypeOfUpload(Buffer.from(content), name);
  expect([mediaType, safeFilename(name, 'id', mediaType)]).toEqual([type, sent]);
});

test.each([
  ['setup.exe', 'MZ', /end its filename in one of: xml, csv/],
  ['page.html', '<html>', /end its filename in one of/],
  ['terms.pdf', '<html>', /is not a PDF/],
  ['terms.pdf', '%PDF-1.7', /cut short/],
  ['hours.csv', '', /is empty/],
])('the upload %s of %j is refused', (name, content, words) => {
  expect(() => mediaTypeOfUpload(Buffer.from(content), name)).toThrow(words);
});

describe('defaults', () => {
  const defaults = {
    currency: 'EUR',
    seller: { name: 'Acme', address: ['1 Road', 'Town'] },
    notes: 'Thanks',
  };
  test.each([
    [{}, defaults],
    [{ seller: { address: ['Box 2'] } }, { ...defaults, seller: { name: 'Acme', address: ['Box 2'] } }],
    [
      { notes: null, currency: 'CHF' },
      { currency: 'CHF', seller: defaults.seller },
    ],
    [{ other: null }, { ...defaults, other: null }],
  ])('lie under %j, and the form finds that data again', (data, whole) => {
    expect(withDefaults(data, defaults)).toEqual(whole);
    expect(withoutDefaults(whole, defaults)).toEqual(data);
  });
});
