import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openZip } from '../../apps/service/sheets/zip-files';
import { ZIP_LIMITS } from '../../protocol/batch-api';
import { folderWith } from '../support/documents';
import { pdfSaying, zipOf } from '../support/own-files';

const fixture = (name) => readFileSync(join(__dirname, '../fixtures/zips', `${name}.zip`));
const open = (bytes, directory = folderWith({})) => openZip(bytes, directory);
async function read(zip, name) {
  const found = await zip.find(name, true);
  return found.path ? readFileSync(found.path, 'utf8').split('\n')[1].slice(2) : found.problem;
}

/** With these very bytes as the names, and no flag for UTF-8. */
function zipWithRawNames(files: [name: Buffer, content: Buffer][]) {
  const standIn = (name, index) => String.fromCharCode(65 + index).padEnd(name.length, '~');
  const zip = zipOf(
    Object.fromEntries(files.map(([name, content], index) => [standIn(name, index), content])),
  );
  const withName = (text, [name], index) => text.replaceAll(standIn(name, index), name.toString('latin1'));
  return Buffer.from(files.reduce(withName, zip.toString('latin1')), 'latin1');
}

/** Changes a field of each entry in the central directory. */
function withField(zip: Buffer, offset: number, value: number, bytes = 4) {
  for (let at = zip.indexOf('PK\x01\x02'); at >= 0; at = zip.indexOf('PK\x01\x02', at + 1))
    zip.writeUIntLE(value, at + offset, bytes);
  return zip;
}
const [METHOD, CRC, SIZE] = [10, 16, 24];
const PDF = pdfSaying('one');

test.each(['info-zip', 'info-zip-streamed', 'info-zip-64', 'python', '7z', 'bsdtar'])(
  'a ZIP that %s made gives its files by the names in a sheet',
  async (maker) => {
    const zip = await open(fixture(maker));
    expect([await read(zip, '1002.pdf'), await read(zip, 'Müller Søn')]).toEqual(['1002', 'Müller Søn']);
    expect(zip.listUnused()).toEqual([expect.stringMatching(/1001\.pdf$/)]);
  },
);

test("macOS's names and litter, and the code pages of Windows, need no setting", async () => {
  const zip = await open(
    zipWithRawNames([
      [Buffer.from('Dezember/Zoë.pdf'.normalize('NFD')), pdfSaying('mac')],
      [Buffer.from('__MACOSX/Dezember/._Zoë.pdf'.normalize('NFD')), Buffer.from('fork')],
      [Buffer.from('Dezember/.DS_Store'), Buffer.from('view')],
      [Buffer.from('Dezember\\M\x81ller S\x9bn.pdf', 'latin1'), pdfSaying('850')],
      [Buffer.from('\x9d\xa2d\xab.pdf', 'latin1'), pdfSaying('852')],
      // The second byte of its last letter is that of a backslash.
      [Buffer.from('\x90\xbf\x8b\x81\x95\x5c.pdf', 'latin1'), pdfSaying('932')],
    ]),
  );
  const names = ['zoë.pdf', 'Dezember/Müller Søn.pdf', 'Łódź.pdf', '請求表.pdf'];
  expect(await Promise.all(names.map((name) => read(zip, name)))).toEqual(['mac', '850', '852', '932']);
  expect(zip.listUnused()).toEqual([]);
});

test('a name that fits two files is not guessed, and another folder is another file', async () => {
  const zip = await open(zipOf({ 'top/2025/1.pdf': pdfSaying('2025'), 'top/2026/1.pdf': pdfSaying('2026') }));
  expect(await read(zip, '1.pdf')).toMatch(/could be "top\/2025\/1.pdf" or "top\/2026\/1.pdf"/);
  expect(await read(zip, '2026\\1.pdf')).toBe('2026');
  for (const name of ['2027/1.pdf', '../1.pdf', '/etc/passwd'])
    expect(await read(zip, name)).toMatch(/not in the ZIP/);
});

const many = (count, name = (index) => `${index}.pdf`) =>
  zipOf(Object.fromEntries(Array.from({ length: count }, (_, index) => [name(index), [PDF, { level: 0 }]])));

test.each([
  ['a path upward', () => zipOf({ 'a/../../up.pdf': PDF }), 'leads outside'],
  ['the same on Windows', () => zipOf({ '..\\up.pdf': PDF }), 'leads outside'],
  ['an absolute path', () => zipOf({ '/tmp/a.pdf': PDF }), 'leads outside'],
  ['a drive', () => zipOf({ 'C:\\a.pdf': PDF }), 'leads outside'],
  ['a link', () => zipOf({ 'a.pdf': [PDF, { os: 3, attrs: 0o120777 << 16 }] }), 'is a link'],
  ['an escape code', () => zipOf({ 'a\x1b[2J.pdf': PDF }), 'control character'],
  ['a long name', () => zipOf({ ['a'.repeat(60_000)]: PDF }), 'limit of 500 bytes'],
  ['deep folders', () => zipOf({ [`${'a/'.repeat(30)}b.pdf`]: PDF }), 'folders deep'],
  ['one name twice', () => zipOf({ 'é.pdf': PDF, 'E\u0301.PDF': PDF }), 'two files called'],
  ['too many files', () => many(ZIP_LIMITS.files + 1), 'limit of 5000 files'],
  ['too much litter', () => many(20_001, (index) => `._${index}`), 'limit of 5000 files'],
  ['a huge file', () => withField(zipOf({ 'a.pdf': PDF }), SIZE, 2 ** 31), 'limit of 25 MB'],
  [
    'a bomb of many files',
    () =>
      withField(zipOf(Object.fromEntries([...'abcdefghijk'].map((name) => [name, PDF]))), SIZE, 25 * 2 ** 20),
    'unpacks to more than the limit of 250 MB',
  ],
  ['a password', () => fixture('info-zip-password'), 'is encrypted'],
  ['AES', () => fixture('7z-aes'), 'is encrypted'],
  ['LZMA', () => withField(zipOf({ 'a.pdf': PDF }), METHOD, 14, 2), 'unusual method'],
  ['no files', () => zipOf({}), 'holds no files'],
  ['half of a ZIP', () => fixture('python').subarray(0, 300), 'cannot be read as a ZIP'],
  ['other bytes', () => randomBytes(1000), 'cannot be read as a ZIP'],
])('%s is refused, and nothing is unpacked', async (_, make, cause) => {
  const directory = folderWith({});
  await expect(open(make(), directory)).rejects.toMatchObject({
    problems: [{ field: 'files', message: expect.stringContaining(cause) }],
  });
  expect(readdirSync(directory)).toEqual([]);
});

test.each([
  [
    'understates its size',
    () => withField(zipOf({ 'a.pdf': Buffer.alloc(2 ** 24) }), SIZE, 100),
    'is damaged',
  ],
  ['has a wrong checksum', () => withField(zipOf({ 'a.pdf': PDF }), CRC, 1), 'is damaged'],
  ['is a web page', () => zipOf({ 'a.pdf': Buffer.from('<html>Sign in</html>') }), 'is not a PDF'],
  ['was cut short', () => zipOf({ 'a.pdf': PDF.subarray(0, 12) }), 'cut short'],
])('a file that %s is not unpacked', async (_, make, cause) => {
  const directory = folderWith({});
  expect(await read(await open(make(), directory), 'a.pdf')).toContain(cause);
  expect(readdirSync(directory)).toEqual([]);
});
