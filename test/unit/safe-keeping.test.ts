import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { readRetention, storeSettings } from '../../store/open-store';
import { folderWith } from '../support/documents';
import { runCli } from '../support/processes';

test('by default, an invoice of the first of January is kept for ten years from the end of its year', () => {
  const retainMs = readRetention(storeSettings.parse({ type: 'directory', path: 'store' }))('acme');
  for (const year of [2024, 2025, 2026, 2027])
    expect(Date.UTC(year, 0, 1) + retainMs).toBeGreaterThan(Date.UTC(year + 11, 0, 1));
});

async function init(files = {}) {
  const cwd = folderWith(files);
  const result = await runCli(['init'], { cwd, env: { ...process.env, Z29C_DATA_DIR: '' } });
  const config = join(cwd, 'z29c.yaml');
  return { ...result, cwd, path: existsSync(config) && parse(readFileSync(config, 'utf8')).store.path };
}

test('a new project has its store in sight, and out of version control', async () => {
  const { cwd, path } = await init();
  expect(path).toBe('store');
  expect(readFileSync(join(cwd, 'store/.gitignore'), 'utf8')).toBe('*\n');
});

test('a project that has a store in the hidden folder keeps it', async () => {
  const { cwd, path, stdout } = await init({ '.z29c/store/store.json': '{"v":1,"id":"a"}' });
  expect([path, existsSync(join(cwd, 'store'))]).toEqual(['.z29c/store', false]);
  expect(stdout).toContain('move that folder');
});

test('a folder named "store" is taken only if it is one', async () => {
  expect(await init({ 'store/store.json': '{"v":1,"id":"a"}' })).toMatchObject({ code: 0, path: 'store' });
  expect(await init({ 'store/reducers.js': '' })).toMatchObject({ code: 1, path: false });
});
