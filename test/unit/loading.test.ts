// What each entry point loads. A stray import would go unnoticed in every other test.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, ROOT } from '../support/processes';

const HEAVY =
  /@temporalio\/(worker|core-bridge)|typst|dist\/(worker|activities|documents|destinations|delivery|apps\/gateway)\//;

function loadedBy(code) {
  const script = `process.on('exit', () => { process.exitCode = 0; console.log('\\n' + JSON.stringify(Object.keys(require.cache))) }); ${code}`;
  const output = execFileSync(process.execPath, ['-e', script], {
    cwd: ROOT,
    encoding: 'utf8',
    stdio: 'pipe',
  });
  return JSON.parse(output.trim().split('\n').at(-1)!) as string[];
}
const cli = (...args) =>
  `process.argv = ${JSON.stringify(['node', CLI, ...args])}; require(${JSON.stringify(CLI)})`;

test('the workflow bundle holds no zod, which would cost CPU and memory for every workflow', () => {
  const bundle = readFileSync(join(ROOT, 'dist', 'workflow-bundle.js'), 'utf8');
  const modules = bundle.match(/^\/\*\*\*\/ "[^"]+"/gm)!.join('\n');
  expect(modules).toContain('workflows/deliver-document.js');
  expect(modules).not.toMatch(/node_modules\/(zod|canonicalize)/);
});

test.each([
  ['z29c/client', "require('z29c/client')", 'dist/client/client.js'],
  ['z29c --help', cli('--help'), 'dist/apps/cli/main.js'],
  ['z29c status', cli('status', 'not-an-id'), 'dist/apps/cli/commands/status.js'],
])('%s loads neither the worker nor the renderer', (_, code, expected) => {
  const loaded = loadedBy(code);
  expect(loaded).toContain(join(ROOT, expected));
  expect(loaded.filter((path) => HEAVY.test(path))).toEqual([]);
});

test('with traces off and no provider, a worker and a gateway load nothing for them', () => {
  const loaded = loadedBy("require('z29c/worker'); require('./dist/apps/gateway/start-gateway')");
  expect(loaded).toContain(join(ROOT, 'dist/config/tracing.js'));
  expect(
    loaded.filter((path) =>
      /interceptors-opentelemetry|@opentelemetry\/(sdk|exporter)|oidc\/provider/.test(path),
    ),
  ).toEqual([]);
});
