import { execFileSync } from 'node:child_process';

// PDF.js is an ES module, which jest cannot load, so it runs in a process of its own.
const READER = `(async () => {
  const pdf = await require('unpdf').getDocumentProxy(new Uint8Array(require('node:fs').readFileSync(0)));
  const pages = [];
  for (let number = 1; number <= pdf.numPages; number++) {
    const page = await pdf.getPage(number);
    const [, , width, height] = page.view;
    // Text that lies outside the page is not returned at all.
    const { items } = await page.getTextContent({ disableNormalization: true });
    const ends = items.filter((item) => item.str.trim()).map((item) => item.transform[4] + item.width);
    const text = items.map((item) => item.str + (item.hasEOL ? '\\n' : '')).join('');
    pages.push({ width, height, text, rightmost: Math.max(0, ...ends) });
  }
  process.stdout.write(JSON.stringify(pages));
})()`;

/** Measures are in points. */
export interface PdfPage {
  width: number;
  height: number;
  text: string;
  rightmost: number;
}

export function readPdf(bytes: Uint8Array): { text: string; pages: PdfPage[] } {
  const output = execFileSync(process.execPath, ['-e', READER], {
    input: bytes,
    cwd: __dirname,
    maxBuffer: 2 ** 26,
  });
  const pages: PdfPage[] = JSON.parse(output.toString());
  return { text: pages.map(({ text }) => text).join('\n'), pages };
}

const ATTACHMENT_READER = `(async () => {
  const all = [];
  for (const bytes of JSON.parse(require('node:fs').readFileSync(0))) {
    const pdf = await require('unpdf').getDocumentProxy(new Uint8Array(Buffer.from(bytes, 'base64')));
    const files = Object.values((await pdf.getAttachments()) ?? {});
    all.push(Object.fromEntries(files.map((file) => [file.rawFilename, Buffer.from(file.content).toString()])));
  }
  process.stdout.write(JSON.stringify(all));
})()`;

/** For each PDF, the text of its embedded files by their names. */
export function attachmentsOf(pdfs: Uint8Array[]): Record<string, string>[] {
  const input = JSON.stringify(pdfs.map((bytes) => Buffer.from(bytes).toString('base64')));
  const options = { input, cwd: __dirname, maxBuffer: 2 ** 28 };
  return JSON.parse(execFileSync(process.execPath, ['-e', ATTACHMENT_READER], options).toString());
}
