// Templates with a main.html, printed by the Chromium on PATH.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { goldenData } from '../e-invoices/golden';
import {
  bytesOf,
  descendantsOf,
  folderWith,
  JAPANESE_FONTS,
  lines,
  openDocuments,
  processes,
  renderersOf,
  sampleOf,
  templateFiles,
  writeFiles,
} from '../support/documents';
import { readPdf } from '../support/pdf';
import { ROOT, runCli, startProcess } from '../support/processes';
import { serveHttp, useClosing } from '../support/stand-ins/serving';
import { eventually } from '../support/waiting';

const page = (name, source, files = {}) => ({
  ...templateFiles(name, source, {}, 'main.html'),
  ...Object.fromEntries(Object.entries(files).map(([file, content]) => [`${name}/${file}`, content])),
});
const svg = (inner) => `<svg xmlns="http://www.w3.org/2000/svg" width="200" height="40">${inner}</svg>`;
const picture = (word) => svg(`<text y="20">${word}</text>`);
const FONT = readFileSync(require.resolve('@expo-google-fonts/noto-sans/900Black/NotoSans_900Black.ttf'));
const VARIABLE_FONT = readFileSync(
  require.resolve('@fontsource-variable/inter/files/inter-latin-wght-normal.woff2'),
);
const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);
/** Minutes of layout. */
const SLOW = `{% for row in (1..300000) %}<p>{{ row }}</p>{% endfor %}`;

const project = folderWith();
const templates = join(project, 'templates');
const documents = openDocuments({ templates });
const closing = useClosing();
beforeAll(() => runCli(['init', '--html'], { cwd: project }));

let made = 0;
function render(source, files = {}, data = {}) {
  const name = `page-${++made}`;
  writeFiles(templates, page(name, source, files));
  return documents.render(name, data) as Promise<any>;
}
const plainText = (bytes) =>
  execFileSync('pdftotext', ['-layout', '-', '-'], { input: bytes, encoding: 'utf8' });

describe('the invoice of "z29c init --html"', () => {
  const eInvoice = goldenData('invoice');
  it.each([
    ['its sample', sampleOf('invoice')],
    ['an e-invoice', eInvoice],
    ['a credit note', goldenData('credit-note')],
    [
      'gross prices, rounded and paid in part',
      { ...eInvoice, pricesIncludeTax: true, prepaid: '100', roundingAmount: '0.02', locale: 'fr' },
    ],
    [
      'a reverse charge on one line',
      {
        ...eInvoice,
        items: [...eInvoice.items, { ...lines(1)[0], taxCategory: 'AE' }],
        taxCurrency: { currency: 'PLN', rate: '4.3' },
      },
    ],
    ['yen with no tax', { ...sampleOf('invoice'), currency: 'JPY', taxRate: undefined }],
  ])('prints the words and figures that the built-in one does, for %s', async (_, data) => {
    const wordsOf = async (template) =>
      plainText(await bytesOf(documents, template, data))
        .trim()
        .split(/\s+/)
        .sort();
    expect(await wordsOf('my-invoice')).toEqual(await wordsOf('invoice'));
  });

  it('has a running header, the column heads and a number on every further page, and each line once', async () => {
    const data = { ...sampleOf('invoice'), locale: 'en-US', items: lines(100) };
    const { pages, text } = readPdf(await bytesOf(documents, 'my-invoice', data));
    expect(pages.length).toBeGreaterThan(3);
    for (const [index, each] of pages.entries()) {
      expect([each.width, each.height]).toEqual([612, 792]);
      for (const words of ['Example Workshop Ltd', 'Invoice INV-1042', `${index + 1} / ${pages.length}`])
        expect(each.text).toContain(words);
      if (each.text.includes('Item-')) expect(each.text).toContain('Unit price');
    }
    expect(text.match(/Item-\d+-end/g)).toEqual(data.items.map(({ description }) => description));
  });

  it('goes with the same XML as the built-in one', async () => {
    const data = { ...goldenData('invoice'), format: 'xrechnung' };
    const { bytes, mediaType, readable }: any = await documents.render('my-invoice', data);
    expect([bytes, mediaType]).toEqual([await bytesOf(documents, 'invoice', data), 'application/xml']);
    expect(plainText(readable)).toContain('603,01');
  });
});

it('prints images, style sheets, parts and fonts from its folder, in the margins too', async () => {
  const { bytes, renderer } = await render(
    '<link rel="stylesheet" media="print" href="css/all.css?v=2"><img src="a é.svg" loading="lazy" style="margin-top: 3000px">{% render "part.html", word: data.word %}',
    {
      'css/all.css': `@import "page.css"; @font-face { font-family: Brand; src: url(../brand.ttf) }
        @font-face { font-family: Varied; src: url(../varied.woff2) } i { font-family: Varied }`,
      'css/page.css':
        '@page { size: 100mm 200mm; margin: 20mm; @top-left { content: url(../top.svg) } @top-right { content: "only here"; font-family: Brand } }',
      'part.html': '<p>{{ word }} <i>varied</i> <img src="/dot.png"></p>',
      'dot.png': PNG,
      'a é.svg': picture('pictured'),
      'top.svg': picture('above'),
      'brand.ttf': FONT,
      'varied.woff2': VARIABLE_FONT,
    },
    { word: 'branded' },
  );
  const { pages, text } = readPdf(bytes);
  expect([pages[0].width, pages[0].height].map((points) => Math.round((points * 25.4) / 72))).toEqual([
    100, 200,
  ]);
  for (const word of ['pictured', 'above', 'branded', 'varied']) expect(text).toContain(word);
  expect(bytes.toString('latin1')).toContain('NotoSans-Black');
  expect(renderer).toMatch(/^Chromium \d+/);
});

it.each([
  ['a missing image', '\n<img src="gone.png">', /main.html:2: "gone.png" is not in the template's folder/],
  ['a missing background', '<p style="background: url(gone.png)">a', /"gone.png" is not in/],
  [
    'a missing image in a margin',
    '<style>@page { @top-left { content: url(gone.png) } }</style>a',
    /"gone.png" is not in/,
  ],
  ['a missing style sheet', '<link rel=stylesheet href=gone.css>', /"gone.css" is not in/],
  [
    'a missing font file',
    '<style>@font-face { font-family: A; src: url(gone.ttf) } p { font-family: A, serif }</style><p>a',
    /"gone.ttf" is not in/,
  ],
  ['a broken image', '<img src="junk.png">', /"junk.png" cannot be shown/],
  ['a broken background', '<p style="background: url(junk.png)">a', /"junk.png" cannot be shown/],
  [
    'a broken font',
    '<style>@font-face { font-family: Junk; src: url(junk.png) } p { font-family: Junk, serif }</style><p>a',
    /the font "Junk" cannot be read/,
  ],
  ['an SVG that links to a file', '<img src="links.svg">', /"links.svg" links to another file/],
  [
    'an unknown font',
    '<style>@media print { p { font-family: Nowhere Sans } }</style><p>a',
    /there is no font "Nowhere Sans"/,
  ],
  [
    'an image that the data names',
    '<img src="{{ data.name }}.png">',
    /main.html: "…", which the data gives, is not in/,
  ],
  ['a missing import', '<style>@import "gone.css";</style>a', /"gone.css" is not in/],
  ['an image that was cut short', '<img src="half.png">', /"half.png" cannot be shown/],
  [
    'a broken background in the data',
    '<p style="background: url({{ data.logo }})">a',
    /"…", which the data gives, cannot be shown/,
  ],
  ['an empty file', '\n', /gives an empty page/],
  ['a misspelt name', '\n\n{{ data.nme }}', /main.html:3: undefined variable: data.nme/],
  ['a file that is not UTF-8', Buffer.from('caf\xe9', 'latin1'), /main.html is not UTF-8/],
])('blocks on %s, each time', async (_, source, message) => {
  const files = {
    'junk.png': 'junk',
    'half.png': PNG.subarray(0, -12),
    'links.svg': svg('<image href="junk.png"/>'),
  };
  const data = { name: 'Ana Example', logo: 'data:image/png;base64,AAAA' };
  const first = await render(source, files, data);
  expect(first).toEqual({
    status: 'stopped',
    cause: 'template-error',
    message: expect.stringMatching(message),
  });
  expect(await documents.render(`page-${made}`, data)).toEqual(first);
});

it('blocks on a character that no font has, until the config names one', async () => {
  // Unlike a real script, this one is in no font that a host may have.
  const unset = { cause: 'missing-glyph', message: expect.stringContaining('U+10FFF0') };
  expect(await render('a \u{10fff0}')).toMatchObject(unset);
  expect(await render('<style>@page { @top-left { content: "\u{10fff0}" } }</style>a')).toMatchObject(unset);
  const varied =
    '<style>@font-face { font-family: V; src: url(v.woff2) } p { font-family: V }</style><p>a \u{10fff0}';
  expect(await render(varied, { 'v.woff2': VARIABLE_FONT })).toMatchObject(unset);

  writeFiles(templates, page('scripts', '<p>東京 مرحبا שלום Ελλάδα\ufeff\u2009'));
  const withFont = openDocuments({ templates, fonts: [join(JAPANESE_FONTS, '400Regular')] });
  expect(plainText(await bytesOf(withFont, 'scripts', {}))).toContain('東京');
  await withFont.close();
});

describe('a page reaches nothing outside its folder', () => {
  let server: Awaited<ReturnType<typeof serveHttp>>;
  let connections = 0;
  beforeAll(async () => {
    server = await closing(serveHttp(() => [200, picture('fetched'), { 'content-type': 'image/svg+xml' }]));
    server.server.on('connection', () => connections++);
  });

  it('keeps hostile data as text, wherever it stands', async () => {
    const hostile = [
      `<img src="${server.url}/a"><script>document.write(6 * 7)</script>`,
      `"; } } body { display: none; background: url(${server.url}/b) } </style>`,
      `a hidden style=display:none ' " \\ &amp; {{ 6 | times: 7 }}`,
      'red; display: none',
    ];
    const source = `<style>@page { size: A3 landscape; margin: 20mm; @top-left { content: "Top {{ data.text }}" } }</style>
      <p class={{ data.text }} title='{{ data.text }}' style="color: {{ data.text }}">Body {{ data.text }}</p>
      <a href="{{ data.link }}">link</a> <a href="${server.url}/kept">kept</a>`;
    writeFiles(templates, page('hostile', source));
    for (const text of hostile) {
      const bytes = Buffer.from(await bytesOf(documents, 'hostile', { text, link: 'file:///never-linked' }));
      for (const place of ['Top', 'Body'])
        expect(plainText(bytes).replace(/\s+/g, ' ')).toContain(`${place} ${text}`);
      expect(bytes.toString('latin1').match(/\/URI \(.*\)/g)).toEqual([`/URI (${server.url}/kept)`]);
    }
  });

  it('runs no script, and follows no hint, refresh or form', async () => {
    const { url } = server;
    const { bytes } = await render(
      `<meta http-equiv="refresh" content="0; url=${url}/refresh">
      ${['preconnect', 'dns-prefetch', 'prefetch', 'prerender', 'icon', 'manifest'].map((rel) => `<link rel="${rel}" href="${url}/${rel}">`).join('')}
      <link rel="preconnect" href="http://localhost:${server.port}">
      <script type="speculationrules">{ "prefetch": [{ "urls": ["${url}/rule"] }] }</script>
      <script src="${url}/script"></script><script src="own.js"></script><script>document.write('ran')</script>
      <body onload="document.body.append('ran')"><form action="${url}/form"></form>still here`,
      { 'own.js': "document.write('ran')" },
    );
    expect(plainText(bytes).trim()).toBe('still here');
  });

  it('blocks on whatever it would have to fetch', async () => {
    const secret = pathToFileURL(join(folderWith({ 'secret.svg': picture('secret') }), 'secret.svg'));
    const uses = (url) => [
      `<img src="${url}">`,
      `<img srcset="${url} 1x">`,
      `<link rel=stylesheet href="${url}">`,
      `<style>@import "${url}";</style>`,
      `<p style="background: url(${url})">a`,
      `<style>@font-face { font-family: A; src: url(${url}) } p { font-family: A, serif }</style><p>a`,
      `<svg><image href="${url}" width="9" height="9"/></svg>`,
      `<svg><use href="${url}#a"/></svg>`,
      `<base href="${url}"><img src="secret.svg">`,
      `<iframe src="${url}"></iframe>`,
      `<object data="${url}"></object>`,
    ];
    writeFiles(templates, page('other', '', { 'secret.svg': picture('secret') }));
    for (const source of [
      ...uses(`${server.url}/a.svg`),
      ...uses(secret),
      '<img src="../other/secret.svg">',
      '{% render "../other/secret.svg" %}',
    ])
      expect([source, (await render(source)).cause]).toEqual([source, 'template-error']);
  });

  it("sees no file of another subject's template, by a link or in the browser's cache", async () => {
    const [acme, globex] = ['acme', 'globex'].map((word) =>
      folderWith(page('bill', '<img src="logo.svg">', { 'logo.svg': picture(word) })),
    );
    writeFiles(globex, page('linked', '<img src="logo.svg">'));
    symlinkSync(join(acme, 'bill/logo.svg'), join(globex, 'linked/logo.svg'));
    const shared = openDocuments({
      templates: [
        { path: acme, subjects: ['acme'] },
        { path: globex, subjects: ['globex'] },
      ],
    });
    for (const subject of ['acme', 'globex'])
      expect(plainText(((await shared.render('bill', {}, subject)) as any).bytes).trim()).toBe(subject);
    expect(await shared.render('linked', {}, 'globex')).toMatchObject({
      message: expect.stringContaining('links to a file outside'),
    });
    await shared.close();
  });

  it('has made no connection to a server that would have answered', async () => {
    expect(connections).toBe(0);
    await fetch(server.url);
    expect(connections).toBe(1);
  });
});

describe('the browser', () => {
  beforeAll(async () => {
    writeFiles(templates, { ...page('short', 'Hello'), ...page('slow', SLOW) });
    await documents.close();
  });
  const browsersOf = (parent) =>
    renderersOf(parent).flatMap(({ pid }) => processes().filter(({ ppid }) => ppid === pid));
  const scratchOf = ({ command }) => /--user-data-dir=(\S+)\/profile/.exec(command)![1];
  const gone = (scratch) =>
    eventually(() => !processes().some(({ command }) => command.includes(scratch)) && !existsSync(scratch));

  it('stays warm, is replaced when it dies, and blocks a document that it dies of twice', async () => {
    const own = openDocuments({ templates });
    await bytesOf(own, 'short', {});
    const [first] = browsersOf(process.pid);
    await bytesOf(own, 'my-invoice', sampleOf('invoice'));
    expect(browsersOf(process.pid).map(({ pid }) => pid)).toEqual([first.pid]);
    process.kill(first.pid, 'SIGKILL');
    await bytesOf(own, 'short', {});
    await gone(scratchOf(first));

    const result = own.render('slow', {});
    for (const _ of [1, 2]) {
      const busy = await eventually(() =>
        descendantsOf(process.pid).find(
          ({ command, megabytes }) => command.includes('--type=renderer') && megabytes > 300,
        ),
      );
      process.kill(busy.pid, 'SIGKILL');
      await eventually(() => !processes().some(({ pid }) => pid === busy.pid));
    }
    expect(await result).toMatchObject({
      cause: 'no-browser',
      message: expect.stringContaining('crashed twice'),
    });
    await own.close();
  });

  it.each([
    ['time', { timeoutMs: 2000, memoryMb: 4096 }],
    ['memory', { timeoutMs: 100_000, memoryMb: 600 }],
  ])('ends at the limit of %s', async (limit, limits) => {
    const own = openDocuments({ templates, render: limits });
    const result = own.render('slow', {});
    const browser = await eventually(() =>
      browsersOf(process.pid).find(({ command }) => command.includes('/profile')),
    );
    expect(await result).toMatchObject({
      cause: 'render-limit',
      message: expect.stringContaining(`its ${limit} limit`),
    });
    await gone(scratchOf(browser));
  });

  it.each(['alone', 'with its renderer'])('does not outlive a worker that is killed %s', async (how) => {
    const script = `const documents = require('./dist/documents/create-documents').createDocuments(
        { templates: [{ path: ${JSON.stringify(templates)} }], fonts: [], render: { timeoutMs: 100000, memoryMb: 4096 } });
      documents.render('short', {}).then(() => { documents.render('slow', {}); console.log('started') })`;
    const worker = startProcess(process.execPath, ['-e', script], {
      cwd: ROOT,
      env: { ...process.env, TMPDIR: folderWith() },
    });
    await worker.prints('started');
    const { pid } = worker.child;
    await eventually(() => descendantsOf(pid).some(({ megabytes }) => megabytes > 300));
    const [browser] = browsersOf(pid);
    for (const victim of how === 'alone' ? [pid] : [browser.ppid, pid]) process.kill(victim, 'SIGKILL');
    await eventually(() => !processes().some(({ command }) => command.includes(scratchOf(browser))));
    if (how === 'alone') await gone(scratchOf(browser));
  });

  it('is needed only for an HTML template, and says what to do if it is missing or does not start', async () => {
    const withBrowser = (browser) =>
      openDocuments({ templates, render: { timeoutMs: 100_000, memoryMb: 2048, browser } });
    const missing = withBrowser('no-such-browser');
    await bytesOf(missing, 'invoice', sampleOf('invoice'));
    expect(await missing.render('short', {})).toMatchObject({
      cause: 'no-browser',
      message: expect.stringContaining('correct render.browser'),
    });
    const broken = join(folderWith(), 'chromium');
    writeFileSync(broken, '#!/bin/sh\necho libnss3.so is missing >&2', { mode: 0o755 });
    expect(await withBrowser(broken).render('short', {})).toMatchObject({
      cause: 'no-browser',
      message: expect.stringContaining('did not start (libnss3.so is missing)'),
    });

    const doctor = async (...flags) => {
      const cwd = folderWith();
      await runCli(['init', ...flags], { cwd });
      const { json } = await runCli(['doctor', '--json'], { cwd, env: { ...process.env, PATH: cwd } });
      return json.checks.find(({ name }) => name === 'templates');
    };
    expect(await Promise.all([doctor(), doctor('--html')])).toMatchObject([
      { status: 'ok' },
      { status: 'failed', found: expect.stringContaining('there is no Chromium on PATH; install it') },
    ]);
  });
});
