import { execFileSync } from 'node:child_process';
import { copyFileSync, cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { FIRST_DEFINITION } from '../../protocol/names';
import {
  bytesOf,
  folderWith,
  JAPANESE_FONTS,
  openDocuments,
  sampleOf,
  templateFiles,
  writeFiles,
} from '../support/documents';
import { readPdf } from '../support/pdf';
import { ROOT } from '../support/processes';

const templates = folderWith();
const documents = openDocuments({ templates });
const JAPANESE_FONT = join(JAPANESE_FONTS, '400Regular/NotoSansJP_400Regular.ttf');
const LOGO =
  '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><rect width="9" height="9"/></svg>';
const IMPORT = '#import "/z29c/lib.typ": *\n';
const digestOf = async (name) => (await documents.templates()).find((one) => one.name === name)?.digest;

it('lists the built-in templates and checks data without loading Typst or starting a process', () => {
  const script = `const documents = require('./dist/documents/create-documents').createDocuments({ fonts: [] });
    documents.templates().then(async (all) => console.log(JSON.stringify([
      all.map(({ name }) => name),
      await documents.check('invoice', all[0].sample),
      Object.keys(require.cache).filter((path) => path.includes('typst')),
    ])))`;
  const output = execFileSync(process.execPath, ['-e', script], { cwd: ROOT, encoding: 'utf8' });
  expect(JSON.parse(output)).toEqual([['invoice', 'letter'], [], []]);
});

it('identifies a template by every file in it, wherever the folder lies', async () => {
  const builtIn = await digestOf('letter');
  cpSync(join(ROOT, 'documents/templates/letter'), join(templates, 'copy'), { recursive: true });
  writeFiles(templates, { 'copy/.DS_Store': 'x', 'copy/main.typ~': 'x' });
  expect(await digestOf('copy')).toBe(builtIn);

  const digests = [builtIn];
  const edits = {
    'main.typ': 'Hi',
    'schema.json': '{}',
    'sample.json': '{}',
    'art/logo.svg': LOGO,
    'own.ttf': 'font',
  };
  for (const [file, content] of Object.entries(edits)) {
    writeFiles(templates, { [`copy/${file}`]: content });
    digests.push(await digestOf('copy'));
  }
  expect(new Set(digests).size).toBe(6);
});

it('renders a template with its own image and font, and reports its digest', async () => {
  const source = `${IMPORT}#image("logo.svg", alt: "Logo")\n#text(font: "Noto Sans JP", data.word)`;
  writeFiles(templates, { ...templateFiles('own', source), 'own/logo.svg': LOGO });
  copyFileSync(JAPANESE_FONT, join(templates, 'own/japanese.ttf'));
  const result: any = await documents.render('own', { word: '東京' });
  expect(readPdf(result.bytes).text).toBe('東京');
  expect(result.templateDigest).toBe(await digestOf('own'));
  // The font belongs to that template alone.
  expect(await documents.render('letter', { title: '東京', body: 'x' })).toMatchObject({
    cause: 'missing-glyph',
  });
});

it('takes up a mended template without a restart', async () => {
  writeFiles(templates, templateFiles('mended', '#oops'));
  expect(await documents.render('mended', {})).toMatchObject({ cause: 'template-error' });
  writeFiles(templates, templateFiles('mended', 'Fine'));
  expect(readPdf(await bytesOf(documents, 'mended', {})).text).toBe('Fine');
});

it("lets the operator's template replace a built-in one, and never falls back to it", async () => {
  const own = folderWith(templateFiles('invoice', 'Ours'));
  expect(readPdf(await bytesOf(openDocuments({ templates: own }), 'invoice', {})).text).toBe('Ours');
  expect(
    await openDocuments({ templates: join(own, 'gone') }).render('invoice', sampleOf('invoice')),
  ).toMatchObject({
    cause: 'template-error',
    message: expect.stringContaining('does not exist'),
  });
});

it.each(['nope', '../templates/invoice', '_library'])('does not know the template %s', async (name) => {
  expect(await documents.render(name, {})).toMatchObject({ cause: 'unknown-template' });
  expect(await documents.check(name, {})).toEqual([
    { field: 'document.template', message: expect.stringContaining('use one of: invoice, letter') },
  ]);
});

it.each([
  ['an unknown name', { 'main.typ': 'Hi\n\n  #oops' }, /^bad\/main.typ:3:4: unknown variable: oops/],
  [
    'an imported file',
    { 'main.typ': '#import "a/b.typ": f\n#f()', 'a/b.typ': '\n#let f() = 1 + "a"' },
    /^bad\/a\/b.typ:2:/,
  ],
  ['a call of the library', { 'main.typ': `${IMPORT}#to-datetime(5)` }, /^bad\/main.typ:2:/],
  [
    'a missing file',
    { 'main.typ': '#read("gone.txt")' },
    /^bad\/main.typ:1:7: file not found \(searched at gone.txt\)/,
  ],
  [
    'a file outside the folder',
    { 'main.typ': '#read("../fonts.conf")' },
    /^bad\/main.typ:1:7: .*keep the file in/,
  ],
  [
    'an unknown font',
    { 'main.typ': '\n#set text(font: "DejaVu Sans")\nHi' },
    /^bad\/main.typ:2:.*use one of: Noto Sans/,
  ],
  ['a broken font', { 'a.ttf': 'text' }, /a.ttf cannot be read as a font/],
  ['an image with no alt text', { 'main.typ': '\n#image("a.svg")', 'a.svg': LOGO }, /^bad\/main.typ:2:.*alt/],
  [
    'a package',
    { 'main.typ': '// "@preview/old:1.0.0"\n#import "@preview/cetz:0.3.0"' },
    /^bad\/main.typ:2: packages are not/,
  ],
  [
    'the clock',
    { 'main.typ': '\n\n#datetime.today().display()' },
    /^bad\/main.typ:3: .*put the date in the data/,
  ],
  ['broken JSON', { 'schema.json': '{\n"type": "object",\n}' }, /^bad\/schema.json:3: not valid JSON/],
  [
    'a misspelt keyword',
    { 'schema.json': '{ "x-ours": 1, "requried": [] }' },
    /^bad\/schema.json: .*requried/,
  ],
])('names the place of a template error: %s', async (_, files, message) => {
  writeFiles(templates, templateFiles('bad', 'Hi'));
  writeFiles(join(templates, 'bad'), files);
  const result = await documents.render('bad', {});
  rmSync(join(templates, 'bad'), { recursive: true });
  expect(result).toEqual({
    status: 'stopped',
    cause: 'template-error',
    message: expect.stringMatching(message),
  });
});

it("names the line of a mistake in an invoice's labels", async () => {
  const folder = join(templates, 'mislabelled');
  cpSync(join(ROOT, 'documents/templates/invoice'), folder, { recursive: true });
  writeFiles(folder, { 'labels.json': '{\n"en": {},\n}' });
  const result = await documents.render('mislabelled', sampleOf('invoice'));
  rmSync(folder, { recursive: true });
  expect(result).toEqual({
    status: 'stopped',
    cause: 'template-error',
    message: expect.stringMatching(/^mislabelled\/labels.json:3: not valid JSON/),
  });
});

it("keeps the document's data out of a template error", async () => {
  writeFiles(templates, templateFiles('leaky', `${IMPORT}#panic("bad customer", data.name, data.owed)`));
  const { message }: any = await documents.render('leaky', { name: 'Zoë "Z" Müller', owed: 4711.5 });
  expect(message).toBe('leaky/main.typ:2:2: panicked with: "bad customer", "…", …');
});

it('names a character that no font has, and prints it once a font is in the folder', async () => {
  const fonts = folderWith({
    'first.ttf': readFileSync(require.resolve('@expo-google-fonts/noto-sans/300Light/NotoSans_300Light.ttf')),
  });
  const withFonts = openDocuments({ fonts: [fonts] });
  const letter = { title: 'Hello', body: 'Dear 東京都千代田区' };
  expect(await withFonts.render('letter', letter)).toEqual({
    status: 'stopped',
    cause: 'missing-glyph',
    message: expect.stringMatching(
      /^no font has "東" \(U\+6771\), "京" \(U\+4EAC\), "都" \(U\+90FD\) and 4 more; add a font/,
    ),
  });
  copyFileSync(JAPANESE_FONT, join(fonts, 'japanese.ttf'));
  expect(readPdf(await bytesOf(withFonts, 'letter', letter)).text).toContain('東京都千代田区');
});

it.each(['001B', '0000'])('leaves out the control character U+%s, which no font can print', async (code) => {
  const letter = { title: `a${String.fromCodePoint(parseInt(code, 16))}b`, body: 'x' };
  const printed = await bytesOf(documents, 'letter', letter);
  expect(Buffer.compare(printed, await bytesOf(documents, 'letter', { ...letter, title: 'ab' }))).toBe(0);
  expect(await documents.render('letter', letter, '', '', FIRST_DEFINITION)).toMatchObject({
    cause: 'missing-glyph',
    message: expect.stringContaining(`U+${code}; remove it`),
  });
});

it('says so when a configured font path holds no font', async () => {
  const render = (path) => openDocuments({ fonts: [path] }).render('letter', sampleOf('letter'));
  expect(await render(folderWith({ 'a.woff2': '' }))).toMatchObject({
    message: expect.stringContaining('holds no TTF'),
  });
  expect(await render(join(templates, 'gone'))).toMatchObject({ message: expect.stringContaining('ENOENT') });
});

describe('the same bytes', () => {
  const run = (script, env) =>
    execFileSync(process.execPath, ['-e', script], {
      cwd: ROOT,
      env: { ...process.env, ...env },
      maxBuffer: 2 ** 24,
    });

  it('come from another process, time zone and locale, after other documents, and in any key order', async () => {
    const invoice = sampleOf('invoice');
    await bytesOf(documents, 'letter', sampleOf('letter'));
    await bytesOf(documents, 'invoice', { ...invoice, locale: 'he' });
    const here = await bytesOf(documents, 'invoice', Object.fromEntries(Object.entries(invoice).reverse()));
    const script = `require('./dist/documents/create-documents')
      .createDocuments({ fonts: [], render: { timeoutMs: 100000, memoryMb: 2048 } })
      .render('invoice', require('./documents/templates/invoice/sample.json')).then(({ bytes }) => process.stdout.write(bytes))`;
    for (const env of [
      { TZ: 'Pacific/Kiritimati', LC_ALL: 'tr_TR.UTF-8' },
      { TZ: 'America/Adak', LC_ALL: 'ar_EG.UTF-8' },
    ]) {
      expect(run(script, env).equals(here)).toBe(true);
    }
  });

  it("come where the host's fonts cannot be hidden, or the render stops", async () => {
    // As on macOS and Windows: the typesetter sees a host with another "Noto Sans" and a Japanese font.
    const impostor = readFileSync(
      require.resolve('@expo-google-fonts/noto-sans/400Regular/NotoSans_400Regular.ttf'),
    );
    const head = impostor.readUInt32BE(impostor.indexOf('head') + 8);
    impostor.writeUInt16BE(1200, head + 18);
    const host = folderWith({ 'a.ttf': impostor, 'b.ttf': readFileSync(JAPANESE_FONT) });
    writeFiles(host, { 'fonts.conf': `<fontconfig><dir>${host}</dir></fontconfig>` });
    const script = `const { library, fonts } = require('./dist/documents/toolkit').toolkitSource([])();
      const { typeset } = require('./dist/documents/renderer/typeset');
      const render = (source) => typeset({ identity: source, name: 'a', files: { 'main.typ': source, 'schema.json': Buffer.from('{}') }, library, fonts: fonts.map((path) => ({ path })), data: '{}' });
      console.log(JSON.stringify([render('Hi').bytes.toString('base64'), render('#text(fallback: true)[東]').message]))`;
    const [bytes, message] = JSON.parse(
      run(script, { FONTCONFIG_FILE: join(host, 'fonts.conf') }).toString(),
    );
    writeFiles(templates, templateFiles('plain', 'Hi'));
    expect(bytes).toBe(Buffer.from(await bytesOf(documents, 'plain', {})).toString('base64'));
    expect(message).toContain('is a font of this host');
  });
});
