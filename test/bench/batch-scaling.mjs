// Time and peak memory of a dry run, at 20,000 and 200,000 rows. Run `npm run build` first.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'z29c-bench-'));
const PRINT_PEAK =
  'data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))';

/** An invoice for each row, which is the most work that a row can be. */
function measure(rows) {
  const lines = Array.from(
    { length: rows },
    (_, row) =>
      `${String(row).padStart(6, '0')},2026-12-21,Zoë ${row},${row} Sample Street,c${row}@example.com,Repair,3,${row}.70\n`,
  );
  writeFileSync(
    join(folder, 'rows.csv'),
    `number,date,customer,address,email,description,quantity,unit_price\n${lines.join('')}`,
  );
  const args = ['batch', 'rows.csv', '--spec', 'spec.yaml', '--dry-run', '--json'];
  const start = performance.now();
  const run = spawnSync(
    process.execPath,
    ['--import', PRINT_PEAK, inProject('dist/apps/cli/main.js'), ...args],
    {
      cwd: folder,
      maxBuffer: 2 ** 30,
    },
  );
  const seconds = (performance.now() - start) / 1000;
  if (run.status !== 0 || JSON.parse(run.stdout).length !== rows)
    throw new Error(`The dry run failed: ${run.stderr}`);
  const megabytes = Number(run.stderr) / 1024;
  console.log(`${rows} rows: ${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`);
  return { seconds, megabytes };
}

try {
  const spec = readFileSync(inProject('examples/batch/invoices.spec.yaml'), 'utf8');
  writeFileSync(join(folder, 'spec.yaml'), spec.replace('{5}', '{6}'));
  const [small, large] = [measure(20_000), measure(200_000)];
  console.log(
    `ratios: time ${(large.seconds / small.seconds).toFixed(1)}, memory ${(large.megabytes / small.megabytes).toFixed(1)}`,
  );
} finally {
  rmSync(folder, { recursive: true });
}
