import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { devDependencies } from '../../package.json';
import { freeTemporalPort } from '../support/ports';
import { ROOT, startProcess } from '../support/processes';

jest.setTimeout(900_000);

const scratch = mkdtempSync(join(tmpdir(), 'z29c-package-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** As a user's shell has it: nothing that `npm run` adds, and no Temporal or config of the developer's. */
const userEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config_(registry|cache))|TEMPORAL_|Z29C_|NODE_ENV)/.test(name),
  ),
);

async function run(cwd, env, program, ...args) {
  const { code, stdout, stderr } = await startProcess(program, args, { cwd, env }).ended;
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

const SOURCES = {
  async 'npm pack'() {
    await run(ROOT, userEnv, 'npm', 'pack', '--pack-destination', scratch);
    return join(scratch, readdirSync(scratch).find((name) => name.endsWith('.tgz'))!);
  },
  // This one holds what is committed.
  'a git URL': async () => `git+${pathToFileURL(ROOT)}`,
};

/** Valid as ESM and as CommonJS. It runs its own worker, on a task queue of its own. */
const PROGRAM = `
import { type Status, Z29cClient } from 'z29c/client';
import { defineDestination } from 'z29c/destination';
import { Sandbox, sandboxDestinations } from 'z29c/testing';
import { Config, startWorker } from 'z29c/worker';
import { workflowIdOf } from 'z29c/workflow';

async function main(name: string): Promise<void> {
  process.env.Z29C_TASK_QUEUE = name;
  const sandbox = await Sandbox.start({ directory: name, port: 0 });
  const store = { type: 'directory', path: name + '-store' };
  const worker = await startWorker({ config: new Config({ store, destinations: sandboxDestinations(sandbox.url) }) });
  const client = Z29cClient.fromEnvironment();
  const document = { template: 'letter', data: { title: 'Hello', body: 'مرحبا שלום' } };
  const result = await client.submit({ subject: 'acme', key: name, document, deliveries: [{ destination: 'opaque' }] });
  // @ts-expect-error A conflict has no workflow ID, and the types know it.
  if (result.workflowId !== workflowIdOf('acme', name)) throw new Error('The IDs differ.');
  const status: Status = await client.wait(workflowIdOf('acme', name));
  console.log('RESULT', status.state, sandbox.effects().length, typeof defineDestination);
  await Promise.all([worker.stop(), client.close(), sandbox.close()]);
}
void main(process.argv[2] ?? '');
`;

/** The AWS SDK releases hundreds of packages a day, and a mirror may for a while have only some of the newest. */
const SETTLED = new Date(Date.now() - 2 * 86_400_000).toISOString();

const EXAMPLES = readdirSync(join(ROOT, 'examples'), { recursive: true, encoding: 'utf8' }).filter((name) =>
  /\.[cm]?js$/.test(name),
);
const readExample = (name) => readFileSync(join(ROOT, 'examples', name), 'utf8');
/** Each is a program for `node --test`. */
const EXAMPLE_TESTS = EXAMPLES.filter((name) => readExample(name).includes("from 'node:test'"));

/** Those of our own development tools that an example imports, and so its reader would install. */
function listExampleDependencies() {
  const sources = EXAMPLES.map(readExample).join('\n');
  return Object.keys(devDependencies).filter((name) =>
    new RegExp(`(from |require\\(|import\\()'${name}['/]`).test(sources),
  );
}

describe.each(Object.keys(SOURCES))('installed from %s, in an empty folder', (source) => {
  const cwd = join(scratch, source);
  const bin = join(cwd, 'node_modules', '.bin', 'z29c');
  const runsExamples = source === 'npm pack';
  let env;
  let dev;
  const z29c = async (...args) => JSON.parse(await run(cwd, env, bin, ...args, '--json'));

  beforeAll(async () => {
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), '{}');
    env = { ...userEnv, TEMPORAL_PORT: String(await freeTemporalPort()) };
    const others = ['@types/node', ...(runsExamples ? listExampleDependencies() : [])];
    await run(
      cwd,
      env,
      'npm',
      'install',
      '--no-audit',
      '--no-fund',
      `--before=${SETTLED}`,
      await SOURCES[source](),
      ...others.map((name) => `${name}@${devDependencies[name]}`),
    );
    await z29c('init');
    dev = startProcess(bin, ['dev'], { cwd, env });
    await dev.prints('Ctrl-C');
  });
  afterAll(() => dev?.kill('SIGINT'));

  const link = (label) => new RegExp(`${label} +(\\S+)`).exec(dev.output.stdout)![1];

  test('every link of the manual leads to a file of the package', () => {
    const installed = join(cwd, 'node_modules', 'z29c');
    const pages = readdirSync(join(installed, 'docs'), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.md'))
      .map((name) => join(installed, 'docs', name));
    const targets = [join(installed, 'README.md'), ...pages].flatMap((page) =>
      [...readFileSync(page, 'utf8').matchAll(/\]\((?![a-z]+:)([^)#\s]+)/g)].map(([, path]) =>
        join(dirname(page), path),
      ),
    );
    expect(targets).toContain(join(installed, 'test', 'README.md'));
    expect(targets.filter((target) => !existsSync(target))).toEqual([]);
  });

  test("the new project's command and spreadsheet are delivered, once each", async () => {
    const status = await z29c('send', 'command.json', '--wait');
    expect(status.state).toBe('delivered');
    await z29c('batch', 'invoices.csv', '--spec', 'invoices.spec.yaml', '--wait');
    const commands = await z29c('batch', 'invoices.csv', '--spec', 'invoices.spec.yaml', '--dry-run');
    const effects: any = await (await fetch(link('Sandbox effects'))).json();
    expect(effects).toHaveLength(1 + commands.length);
    expect(effects.filter(({ key }) => key === status.steps[0].effectKey)).toHaveLength(1);
    expect(await z29c('search', status.key)).toContainEqual(
      expect.objectContaining({ workflowId: status.workflowId }),
    );
    expect(await z29c('doctor')).toMatchObject({ ok: true });
  });

  test('the web app is served, with every file that its page names', async () => {
    const page = await (await fetch(link('Web app'))).text();
    const assets = [...page.matchAll(/"(\/assets\/[^"]+)"/g)].map(([, path]) => path);
    expect(assets).toContainEqual(expect.stringMatching(/\.js$/));
    for (const path of assets) expect((await fetch(new URL(path, link('Web app')))).status).toBe(200);
  });

  test.each(['mts', 'cts'])(
    'a .%s program type-checks against the entry points, and delivers',
    async (kind) => {
      writeFileSync(join(cwd, `program.${kind}`), PROGRAM);
      const flags = [
        '--strict',
        '--module',
        'node20',
        '--target',
        'es2023',
        '--types',
        'node',
        '--skipLibCheck',
      ];
      await run(cwd, env, join(ROOT, 'node_modules', '.bin', 'tsc'), ...flags, `program.${kind}`);
      const output = await run(cwd, env, process.execPath, `program.${kind.replace('t', 'j')}`, kind);
      expect(output).toContain('RESULT delivered 1 function');
    },
  );

  if (runsExamples)
    describe('a copy of its examples', () => {
      const examples = join(cwd, 'examples');
      beforeAll(() => cpSync(join(cwd, 'node_modules', 'z29c', 'examples'), examples, { recursive: true }));

      /** With a temporary folder to itself, which no sandbox may leave anything in. */
      async function runExample(name, ...args) {
        const temporary = mkdtempSync(join(scratch, 'tmp-'));
        const own = { ...userEnv, TMPDIR: temporary };
        const output = await run(join(examples, dirname(name)), own, process.execPath, ...args);
        expect(readdirSync(temporary).filter((left) => left.startsWith('z29c'))).toEqual([]);
        return output;
      }

      test.each(EXAMPLE_TESTS)('%s passes under node:test', async (name) => {
        const output = await runExample(name, '--test', '--test-reporter=tap', basename(name));
        expect(output).toMatch(/^# pass [1-9]\d*\n# fail 0\n# cancelled 0\n# skipped 0\n/m);
      });

      test('testing/renewals.jest.js passes under Jest, with no config', async () => {
        const jest = join(ROOT, 'node_modules', 'jest', 'bin', 'jest.js');
        const flags = ['--testMatch', '**/*.jest.js', '--json'];
        const output = await runExample('testing/renewals.jest.js', jest, ...flags);
        expect(JSON.parse(output)).toMatchObject({ numPassedTests: 1, numTotalTests: 1 });
      });
    });

  test('it brings no sources, tests or build tools', () => {
    for (const name of ['jest', 'vite'])
      expect([name, existsSync(join(cwd, 'node_modules', name))]).toEqual([name, false]);
    // The manual links to the pages in these folders.
    const files = ['test', 'protocol'].flatMap((folder) =>
      readdirSync(join(cwd, 'node_modules', 'z29c', folder), { recursive: true, withFileTypes: true }),
    );
    expect(new Set(files.filter((file) => file.isFile()).map(({ name }) => name))).toEqual(
      new Set(['README.md']),
    );
  });
});
