// What the docs show of destinations must work as it is printed.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { Config } from '../../config/config';
import { openDestinations } from '../../destinations/destinations';
import { DESTINATION_TYPES } from '../../destinations/types';
import { storeSettings } from '../../store/open-store';
import { ROOT, startProcess } from '../support/processes';
import { S3_KEY } from '../support/stand-ins/s3';
import { scratchDirectory } from '../support/stand-ins/serving';
import { sshKey } from '../support/stand-ins/sftp';

const page = ['destinations.md', 'bounces.md', 'production.md', 'storage.md']
  .map((name) => readFileSync(join(ROOT, 'docs/guides', name), 'utf8'))
  .join('');
const blocks = (language: string) =>
  [...page.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, text]) => text);
const configs = blocks('yaml').map((text) => parse(text));
const env = Object.fromEntries([...page.matchAll(/\$\{([A-Z_]+)\}/g)].map(([, name]) => [name, 'a-secret']));

const { path: directory, remove } = scratchDirectory();
afterAll(remove);
beforeAll(() => {
  mkdirSync(join(directory, 'node_modules'));
  symlinkSync(ROOT, join(directory, 'node_modules', 'z29c'));
  const scripts = blocks('js').map((text) => [/^\/\/ (\S+)/.exec(text)![1], text]);
  for (const [name, text] of [...scripts, ['smtp.password', 'password\n'], ['bank.key', sshKey().pem]])
    writeFileSync(join(directory, name), text);
});

test('there is a config for each type, and it loads with no warning', async () => {
  const types: string[] = [];
  for (const { destinations = {} } of configs) {
    // Opening connects to nothing. Even so, the SDK is never left to find a server or a key by itself.
    for (const settings of Object.values<any>(destinations))
      if (settings.type === 's3') Object.assign(settings, S3_KEY, { endpoint: 'http://127.0.0.1:1' });
    const opened = await openDestinations(new Config({ destinations }, { directory, env }));
    for (const name of opened.names) {
      const { type, warnings } = (await opened.get(name))!;
      expect(warnings).toEqual([]);
      types.push(type);
    }
  }
  expect(new Set(types)).toEqual(new Set(Object.keys(DESTINATION_TYPES)));
});

test("the stores' configs are valid", () => {
  const sources = { env: { DATABASE_URL: 'postgres://127.0.0.1:1/z29c' } };
  const stores = configs.filter(({ store }) => store).map((config) => new Config(config, sources));
  const types = stores.map((config) => config.read(['store'], storeSettings).type);
  expect(new Set(types)).toEqual(new Set(['directory', 'postgres', 's3']));
});

test('the module passes its test', async () => {
  const args = ['--test', '--test-reporter=tap', join(ROOT, 'examples', 'ledger-conformance.js')];
  const { code, stdout } = await startProcess(process.execPath, args, { cwd: directory }).ended;
  expect(stdout).toMatch(/^# pass 7\n# fail 0$/m);
  expect(code).toBe(0);
});
