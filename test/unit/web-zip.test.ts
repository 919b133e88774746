import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openZip } from '../../apps/service/sheets/zip-files';
import { guessFileColumn } from '../../apps/web/batches/guess-file-column';
import { readFromZip } from '../../apps/web/batches/zip';
import { digestOfBytes } from '../../protocol/identity';
import { pdfSaying, zipOf } from '../support/own-files';

const NUMBERS = ['1001', '1002', '1003'];

test.each([
  ['a column of names', { PDF: ['a.pdf', 'B.PDF', 'gone.pdf'] }, ['May/a.pdf', 'May/b.pdf'], '{PDF}'],
  ['the number', { Customer: ['1002', '1003', '1001'] }, NUMBERS.map((n) => `${n}.pdf`), '{No}'],
  ['the number within a name', {}, NUMBERS.map((n) => `x/Invoice_${n}.pdf`), 'Invoice_{No}.pdf'],
  ['not the terms', { Terms: ['t.pdf', 't.pdf', 't.pdf'] }, ['t.pdf', '1001.pdf', '1002.pdf'], '{No}'],
  ['not a part of another number', {}, NUMBERS.map((n) => `7${n}.pdf`), undefined],
  ['not one of two sets', {}, NUMBERS.flatMap((n) => [`Invoice ${n}.pdf`, `Hours ${n}.pdf`]), undefined],
  ["not one customer's name", {}, ['1001 Ana.pdf', '1002 Bo.pdf', '1003 Cy.pdf'], undefined],
])("a row's file is guessed: %s", (_, others, files, expected) => {
  const columns = Object.entries({ ...others, No: NUMBERS }).map(([name, samples]) => ({ name, samples }));
  expect(guessFileColumn(columns, files, columns.at(-1))).toBe(expected);
});

test("a row's file is found by its digest, whatever its name suggests", async () => {
  const files = Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`${n}.pdf`, pdfSaying(`${n}`)]));
  const zip = new Blob([zipOf(files)]);
  const found = await readFromZip(zip, { upload: digestOfBytes(files['119.pdf']), filename: '7.pdf' });
  expect([found!.type, await found!.text()]).toEqual(['application/pdf', String(files['119.pdf'])]);
  expect(await readFromZip(zip, { upload: digestOfBytes(pdfSaying('other')) })).toBeUndefined();
});

const FIXTURES = join(__dirname, '../fixtures/zips');

test.each(readdirSync(FIXTURES).filter((name) => !/aes|password/.test(name)))(
  'the browser finds in %s what the gateway does',
  async (name) => {
    const bytes = readFileSync(join(FIXTURES, name));
    const directory = mkdtempSync(join(tmpdir(), 'z29c-zip-'));
    const files = await openZip(bytes, directory);
    expect(files.listUnused().length).toBeGreaterThan(0);
    for (const filename of files.listUnused()) {
      const content = readFileSync(((await files.find(filename, true)) as { path: string }).path);
      const found = await readFromZip(new Blob([bytes]), { upload: digestOfBytes(content), filename });
      expect(Buffer.from(await found!.arrayBuffer())).toEqual(content);
    }
    rmSync(directory, { recursive: true });
  },
);
