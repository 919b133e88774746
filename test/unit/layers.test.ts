// The table of folders in docs/architecture.md, as the linter enforces it.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { ROOT } from '../support/processes';

/** No folder may import one of a later row, or of its own. */
const LAYERS = [
  ['protocol'],
  ['config'],
  ['store', 'documents', 'destinations'],
  ['delivery'],
  ['activities', 'workflows', 'client'],
  ['worker'],
  ['apps/service'],
  ['apps/gateway', 'apps/web', 'apps/testkit'],
  ['apps/cli'],
];
const FORMS = {
  import: (path) => `import { a } from '${path}';\nexport const b = a;`,
  type: (path) => `import type { A } from '${path}';\nexport type B = A;`,
  dynamic: (path) => `export const b = import('${path}');`,
};

const folderOf = (file) => LAYERS.flat().find((folder) => file.startsWith(`${folder}/`));
const layerOf = (file) => LAYERS.findIndex((layer) => layer.includes(folderOf(file)!));
const tracked = () => execFileSync('git', ['ls-files'], { cwd: ROOT, encoding: 'utf8' }).trim().split('\n');

test('the linter refuses each import that goes upward or sideways', () => {
  const cwd = mkdtempSync(join(tmpdir(), 'z29c-layers-'));
  const { vcs, $schema, ...config } = JSON.parse(readFileSync(join(ROOT, 'biome.json'), 'utf8'));
  writeFileSync(join(cwd, 'biome.json'), JSON.stringify(config));
  const probes = LAYERS.flatMap((layer, index) =>
    layer.flatMap((from) => {
      mkdirSync(join(cwd, from), { recursive: true });
      const others = LAYERS.slice(index)
        .flat()
        .filter((to) => to !== from);
      return others.flatMap((to) =>
        Object.entries(FORMS).map(([form, write]) => {
          const file = `${from}/${form}-${to.replace('/', '-')}.ts`;
          writeFileSync(join(cwd, file), write(`${relative(from, to)}/file`));
          return file;
        }),
      );
    }),
  );
  const args = ['lint', '--reporter=github', '--max-diagnostics=none'];
  const { stdout } = spawnSync(join(ROOT, 'node_modules/.bin/biome'), args, { cwd, encoding: 'utf8' });
  rmSync(cwd, { recursive: true });
  const refusals = stdout.split('\n').filter((line) => line.includes('noRestrictedImports'));
  expect(probes.filter((file) => !refusals.some((line) => line.includes(`${file},`)))).toEqual([]);
});

describe('the source', () => {
  const sources = tracked()
    .filter((file) => /\.tsx?$/.test(file) && !/^(test|examples)\//.test(file))
    .map((file) => [file, readFileSync(join(ROOT, file), 'utf8')]);

  test('lies in those folders, and no file is excused from the rule', () =>
    expect(
      sources
        .filter(([file, text]) => !folderOf(file) || text.includes('noRestrictedImports'))
        .map(([file]) => file),
    ).toEqual([]));

  test('loads nothing upward on first use either, which the linter does not see', () => {
    const loads = sources.flatMap(([file, text]) =>
      [...text.matchAll(/(?:require|import|\))\(\s*['`](\.[^'`]*)/g)].map(([, path]) => [
        file,
        join(file, '..', path),
      ]),
    );
    expect(loads).toContainEqual(['client/checks.ts', 'delivery/preflight']);
    expect(
      loads.filter(([from, to]) => folderOf(from) !== folderOf(to) && layerOf(to) >= layerOf(from)),
    ).toEqual([]);
  });
});
