// Installs and builds whatever is missing or older than its sources, so that a fresh clone just works.
import { execSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const newestIn = (folder) =>
  changedAt(folder) &&
  Math.max(
    changedAt(folder),
    ...readdirSync(folder, { recursive: true }).map((file) => changedAt(join(folder, file))),
  );

if (changedAt('package-lock.json') > changedAt('node_modules/.package-lock.json')) {
  execSync('npm ci --include=dev --no-audit --no-fund', { stdio: 'inherit' });
}

const sources = JSON.parse(readFileSync('tsconfig.json', 'utf8')).include;
if (Math.max(changedAt('package-lock.json'), ...sources.map(newestIn)) > changedAt('dist/.built')) {
  execSync('npm run --silent build', { stdio: 'inherit' });
}
