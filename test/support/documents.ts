import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createDocuments } from '../../documents/create-documents';
import { ROOT } from './processes';

export const JAPANESE_FONTS = join(ROOT, 'node_modules/@expo-google-fonts/noto-sans-jp');
export const sampleOf = (name) =>
  JSON.parse(readFileSync(join(ROOT, 'documents/templates', name, 'sample.json'), 'utf8'));
export const lines = (count) =>
  Array.from({ length: count }, (_, index) => ({ description: `Item-${index}-end`, unitPrice: '1.01' }));

const cleanUps: (() => unknown)[] = [];
afterAll(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
});

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries<any>(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** A temporary folder that holds `files`, removed when the test file ends. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'z29c-documents-'));
  cleanUps.push(() => rmSync(folder, { recursive: true, force: true }));
  return writeFiles(folder, files);
}

export const templateFiles = (name, source, schema = {}, main = 'main.typ') => ({
  [`${name}/${main}`]: source,
  [`${name}/schema.json`]: JSON.stringify(schema),
  [`${name}/sample.json`]: '{}',
});

/** `templates` may be one path. */
export function openDocuments({ templates, ...settings }: any = {}) {
  const documents = createDocuments({
    fonts: [],
    render: { timeoutMs: 100_000, memoryMb: 2048 },
    templates: typeof templates === 'string' ? [{ path: templates }] : templates,
    ...settings,
  });
  cleanUps.push(() => documents.close());
  return documents;
}

export async function bytesOf(documents, template, data) {
  const result = await documents.render(template, data);
  if (result.status !== 'rendered') throw new Error(JSON.stringify(result));
  return result.bytes;
}

/** Never ends, and takes next to no memory. */
export const ENDLESS = '#{ let r = range(9999); for a in r { for b in r { for c in r { } } } }';

/** The live renderers of a process. */
export function renderersOf(parent) {
  return processes().filter(({ ppid, command }) => ppid === parent && command.includes('renderer/main.js'));
}

export const descendantsOf = (parent, all = processes()) =>
  all.filter(({ ppid }) => ppid === parent).flatMap((child) => [child, ...descendantsOf(child.pid, all)]);

export function processes() {
  return execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,rss=,stat=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , , state]) => !state.startsWith('Z'))
    .map(([pid, ppid, rss, , ...args]) => ({
      pid: +pid,
      ppid: +ppid,
      megabytes: +rss / 1024,
      command: args.join(' '),
    }));
}
