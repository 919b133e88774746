import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from '../support/processes';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
/** What a release wrote stays as it was, so the fixtures are left out too. */
const SKIPPED = /^(\.(?!ci$).*|node_modules|dist|fixtures)$/;
const listFiles = (folder: string): string[] =>
  readdirSync(join(ROOT, folder), { withFileTypes: true })
    .filter(({ name }) => !SKIPPED.test(name))
    .flatMap((entry) =>
      entry.isDirectory()
        ? listFiles(join(folder, entry.name))
        : entry.isFile()
          ? [join(folder, entry.name)]
          : [],
    );
const files = listFiles('.');
const pages = files.filter((path) => path.endsWith('.md'));
const readProse = (page: string) => read(page).replace(/^ *```.*?^ *```/gms, '');

/** As GitHub makes them. */
const listAnchors = (page: string) =>
  [...readProse(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .replace(/\]\(.*?\)/g, '')
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, '')
      .replaceAll(' ', '-'),
  );

const listLinks = (page: string) =>
  [
    ...readProse(page)
      .replace(/`[^`\n]*`/g, '')
      .matchAll(/\]\((?![a-z]+:)([^)\s]+)\)/g),
  ].map(([, link]) => (link.startsWith('#') ? page + link : join(dirname(page), link)));

function leadsSomewhere(target: string) {
  const [path, anchor] = target.split('#');
  return existsSync(join(ROOT, path)) && (!anchor || listAnchors(path).includes(anchor));
}

const findBroken = (paths: string[], listTargets: (path: string) => string[]) =>
  paths.flatMap((path) =>
    listTargets(path)
      .filter((target) => !leadsSomewhere(target))
      .map((target) => `${path}: ${target}`),
  );

test('every relative link of a page leads to a file, and to its heading', () => {
  expect(pages).toContain('README.md');
  expect(findBroken(pages, listLinks)).toEqual([]);
});

test('every page that a message, a comment or a page names is there', () => {
  const listNamed = (path: string) => read(path).match(/(?<![\w/.-])docs\/[\w/-]+\.md(#[\w-]+)?/g) ?? [];
  expect(files.flatMap(listNamed)).toContain('docs/architecture.md');
  expect(findBroken(files, listNamed)).toEqual([]);
});

test('the contents list every page of the manual', () => {
  const listed = ['docs/README.md', ...listLinks('docs/README.md')];
  expect(pages.filter((page) => page.startsWith('docs/') && !listed.includes(page))).toEqual([]);
});
