// Templates with a main.js.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  bytesOf,
  folderWith,
  openDocuments,
  processes,
  sampleOf,
  templateFiles,
  writeFiles,
} from '../support/documents';
import { ROOT } from '../support/processes';
import { eventually } from '../support/waiting';

const program = (name, source, schema = {}) => templateFiles(name, source, schema, 'main.js');
const returning = (text) => `async ({ data, totals }) => ({ bytes: Buffer.from(${text}), extension: 'txt' })`;
const templates = folderWith();
const documents = openDocuments({ templates });
const textOf = async (name, data = {}) => Buffer.from(await bytesOf(documents, name, data)).toString();

it.each([
  ['commonjs', `module.exports = ${returning('data.word')}`],
  ['module', `export default ${returning('data.word')}`],
  ['compiled', `exports.__esModule = true; exports.default = ${returning('data.word')}`],
])('runs a main.js that is %s', async (name, source) => {
  writeFiles(templates, program(name, source));
  expect(await documents.render(name, { word: 'é' })).toMatchObject({
    bytes: Buffer.from('é'),
    mediaType: 'text/plain',
    renderer: expect.stringContaining(`Node.js ${process.versions.node}`),
  });
});

it("gives it an invoice's totals, and refuses a format that it cannot make", async () => {
  const schema = JSON.parse(readFileSync(join(ROOT, 'documents/templates/invoice/schema.json'), 'utf8'));
  writeFiles(templates, program('bill', `module.exports = ${returning('totals.due')}`, schema));
  expect(await textOf('bill', sampleOf('invoice'))).toBe('1476.13');
  const invoice = require('../../examples/e-invoice.json');
  expect(await documents.check('bill', { ...invoice, format: 'factur-x' })).toMatchObject([
    { field: 'document.data.format' },
  ]);
  expect(await documents.render('bill', { ...invoice, format: 'xrechnung' })).toMatchObject({
    message: expect.stringContaining('must return a PDF'),
  });
});

it("takes an edit to any of its files at once, and leaves its packages out of the template's digest", async () => {
  const source = `module.exports = ${returning("require('./word') + require('mark')")}`;
  const digest = async () => (await documents.templates()).find(({ name }) => name === 'edited')!.digest;
  writeFiles(templates, { ...program('edited', source), 'edited/word.js': "module.exports = 'one'" });
  expect(await documents.render('edited', {})).toMatchObject({
    message: expect.stringMatching(/^edited\/main.js:1:\d+: Cannot find module 'mark'; install it/),
  });
  const first = await digest();
  writeFiles(templates, { 'edited/node_modules/mark/index.js': "module.exports = '!'" });
  expect([await textOf('edited'), await digest()]).toEqual(['one!', first]);
  writeFiles(templates, { 'edited/word.js': "module.exports = 'two'" });
  expect(await textOf('edited')).toBe('two!');
  expect(await digest()).not.toBe(first);
});

it('renders again when the folder changes meanwhile, so that the digest is that of the files which were read', async () => {
  const edit = "require('fs').existsSync('note') || require('fs').writeFileSync('note', 'new')";
  writeFiles(templates, program('racing', `module.exports = ${returning(`String(${edit})`)}`));
  const result = await documents.render('racing', {});
  const { digest } = (await documents.templates()).find(({ name }) => name === 'racing')!;
  expect(result).toMatchObject({ bytes: Buffer.from('true'), templateDigest: digest });
});

it("shares no process with another template, and none of the worker's secrets", async () => {
  process.env.SMTP_PASSWORD = 'secret';
  const source = `module.exports = ${returning('String([globalThis.seen = (globalThis.seen ?? 0) + 1, process.env.SMTP_PASSWORD])')}`;
  writeFiles(templates, { ...program('a', source), ...program('b', source) });
  expect([await textOf('a'), await textOf('a'), await textOf('b')]).toEqual(['1,', '2,', '1,']);
});

it.each([
  [
    'throws',
    '\nmodule.exports = ({ data }) => { throw new Error("no " + data.name) }',
    /^throws\/main.js:2:\d+: no …$/,
  ],
  [
    'throws-later',
    'module.exports = () => new Promise(() => setTimeout(() => missing))',
    /main.js:1:\d+: missing is not defined/,
  ],
  ['has-no-function', 'module.exports = {}', /must export a function/],
  [
    'returns-a-page',
    'module.exports = () => ({ bytes: "<p>", extension: "html" })',
    /must return .* one of pdf, xml/,
  ],
  [
    'returns-half-a-pdf',
    'module.exports = () => ({ bytes: "%PDF-1.7", extension: "pdf" })',
    /is a PDF that was cut short/,
  ],
  ['returns-nothing', 'module.exports = () => ({ bytes: "", extension: "csv" })', /is empty/],
  ['exits', 'module.exports = () => process.exit(0)', /ended its process/],
  [
    'edits-itself',
    `module.exports = ${returning("String(require('fs').writeFileSync('log', ''))")}`,
    /changed during the render/,
  ],
])('blocks on a main.js that %s', async (name, source, message) => {
  writeFiles(templates, program(name, source));
  expect(await documents.render(name, { name: 'Ana Example' })).toEqual({
    status: 'stopped',
    cause: 'template-error',
    message: expect.stringMatching(message),
  });
});

it.each([
  ['time', { timeoutMs: 2000, memoryMb: 2048 }, ''],
  ['memory', { timeoutMs: 100_000, memoryMb: 300 }, 'kept = Buffer.alloc(4e8, 1);'],
])('holds it and the programs that it starts to the limit of %s', async (limit, render, work) => {
  const note = join(folderWith(), 'note');
  const child = `require('fs').writeFileSync(${JSON.stringify(note)}, process.pid + ' ' + os.tmpdir()); ${work} setInterval(() => {}, 1000)`;
  const source = `console.log('time'); module.exports = () => require('child_process').execFileSync(process.execPath, ['-e', ${JSON.stringify(child)}])`;
  const limited = openDocuments({ templates: folderWith(program('stuck', source)), render });
  expect(await limited.render('stuck', {})).toMatchObject({
    cause: 'render-limit',
    message: expect.stringContaining(`its ${limit} limit`),
  });
  const [pid, scratch] = readFileSync(note, 'utf8').split(' ');
  await eventually(() => !processes().some((one) => one.pid === Number(pid)));
  expect(existsSync(scratch)).toBe(false);
});

it('takes no document from one that carries on after its program was killed at the limit', async () => {
  // Removing these keeps the process alive for a moment after its program has gone.
  const litter =
    "for (let n = 0; n < 3000; n++) require('fs').writeFileSync(require('os').tmpdir() + '/' + n, '')";
  const wait = "require('child_process').spawnSync(process.execPath, ['-e', 'setInterval(() => {}, 1000)'])";
  const source = `module.exports = () => { ${litter}; ${wait}; return { bytes: 'half', extension: 'txt' } }`;
  const render = { timeoutMs: 2000, memoryMb: 2048 };
  const limited = openDocuments({ templates: folderWith(program('careless', source)), render });
  expect(await limited.render('careless', {})).toMatchObject({ status: 'stopped', cause: 'render-limit' });
});

it("runs one from a subject's own folder only if the config trusts that folder", async () => {
  const path = folderWith(program('own', `module.exports = ${returning('"ran"')}`));
  const render = (more) =>
    openDocuments({ templates: [{ path, subjects: ['acme'], ...more }] }).render('own', {}, 'acme');
  expect(await render({})).toMatchObject({
    status: 'stopped',
    message: expect.stringContaining('"trusted: true"'),
  });
  expect(await render({ trusted: true })).toMatchObject({ status: 'rendered' });
});

it("does not run one from a subject's folder because that lies inside a shared one", async () => {
  const path = folderWith(program('acme', `module.exports = ${returning('"ran"')}`));
  const own = { path: join(path, 'acme'), subjects: ['acme'] };
  expect(await openDocuments({ templates: [{ path }, own] }).render('acme', {}, 'acme')).toMatchObject({
    status: 'stopped',
    message: expect.stringContaining('"trusted: true"'),
  });
});

it('does not guess between two main files', async () => {
  writeFiles(templates, { ...program('both', ''), 'both/main.typ': 'Hi' });
  expect(await documents.render('both', {})).toMatchObject({
    message: 'both has main.typ and main.js; keep one',
  });
});
