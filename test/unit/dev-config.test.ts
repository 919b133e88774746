import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { devConfig } from '../../apps/cli/dev/dev-config';

const OWN = 'store: { type: directory, path: mine }\n';
const SANDBOX = 'http://127.0.0.1:20001';
const started = process.cwd();
let project: string;
let data: string;
let usual: string;
let said: jest.SpyInstance;

beforeEach(() => {
  project = realpathSync(mkdtempSync(join(tmpdir(), 'z29c-dev-')));
  data = join(project, 'data');
  usual = join(data, 'z29c.yaml');
  mkdirSync(data);
  process.chdir(project);
  process.env.Z29C_DATA_DIR = data;
  delete process.env.Z29C_CONFIG;
  said = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
});
afterEach(() => {
  said.mockRestore();
  process.chdir(started);
  rmSync(project, { recursive: true });
});
const read = (file) => readFileSync(file, 'utf8');

test.each([
  ['found there', () => ({})],
  ['named', () => ({ config: usual })],
])("the user's config in the data directory is used as it is, when %s", (_, options) => {
  writeFileSync(usual, OWN);
  const { config, file } = devConfig(options(), data, SANDBOX);
  expect([file, read(usual), config.written(['store', 'path'])]).toEqual([usual, OWN, 'mine']);
});

test('the generated config follows the sandbox until someone changes it', () => {
  devConfig({}, data, SANDBOX);
  devConfig({ demo: true }, data, 'http://127.0.0.1:20002');
  expect(read(usual)).toContain(':20002');
  expect(said).not.toHaveBeenCalled();

  appendFileSync(usual, 'fonts: []\n');
  const changed = read(usual);
  devConfig({}, data, SANDBOX);
  expect(read(usual)).toBe(changed);
});

test.each([
  ['the working directory', () => 'z29c.yaml'],
  ['the data directory', () => usual],
])('the demo leaves a config in %s alone, and says that it does not use it', (_, own) => {
  writeFileSync(own(), OWN);
  const { config } = devConfig({ demo: true }, data, SANDBOX);
  expect([...config.destinationTypes.keys()]).toContain('opaque');
  expect(read(own())).toBe(OWN);
  expect(said).toHaveBeenCalledWith(
    expect.stringContaining(`not ${own()}. To use that config, run "z29c dev"`),
  );
});

test('the file that 0.1.0 generated is set aside, unless it is named', () => {
  const old = `# "z29c dev" writes this file at each start. To change it, copy it to ./z29c.yaml.\n${OWN}`;
  writeFileSync(usual, old);
  devConfig({ config: usual }, data, SANDBOX);
  expect(read(usual)).toBe(old);
  devConfig({}, data, SANDBOX);
  expect([read(usual), read(`${usual}.old`)]).toEqual([expect.stringContaining(SANDBOX), old]);
});
