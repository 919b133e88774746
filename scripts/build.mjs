import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const run = (tool, ...args) => execFileSync(join('node_modules', '.bin', tool), args, { stdio: 'inherit' });

rmSync('dist', { recursive: true, force: true });
run('tsc');

// Bundled here because bundling is slow at every worker start, and fails inside jest.
const workflowsPath = join(process.cwd(), 'dist/workflows/index.js');
const { code } = await bundleWorkflowCode({
  workflowsPath,
  payloadConverterPath: join(process.cwd(), 'dist/workflows/payload-converter.js'),
  workflowInterceptorModules: [join(process.cwd(), 'dist/workflows/trace-header.js')],
  // Loaded once, and not again for each run. So no module of the bundle may keep state.
  preloadModules: [workflowsPath],
  logger: new DefaultLogger('WARN'),
});
writeFileSync('dist/workflow-bundle.js', code);
chmodSync('dist/apps/cli/main.js', 0o755);

run('vite', 'build', 'apps/web', '--logLevel', 'warn');
writeFileSync('dist/.built', '');
