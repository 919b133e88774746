import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const run = (tool, ...args) => execFileSync(join('node_modules', '.bin', tool), args, { stdio: 'inherit' });

rmSync('dist', { recursive: true, force: true });
run('tsc');

if (existsSync('workflows')) {
  // Bundled here because bundling is slow at every worker start, and fails inside jest.
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(process.cwd(), 'dist/workflows/index.js'),
    payloadConverterPath: join(process.cwd(), 'dist/workflows/payload-converter.js'),
    logger: new DefaultLogger('WARN'),
  });
  writeFileSync('dist/workflow-bundle.js', code);
  chmodSync('dist/cli/main.js', 0o755);
}
if (existsSync('web')) run('vite', 'build', 'web', '--logLevel', 'warn');
writeFileSync('dist/.built', '');
