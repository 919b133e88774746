// Whether an export's memory grows with its size. The deliveries are made up, and indexed by the workers' own code.
import { execFileSync } from 'node:child_process';
import { createReadStream, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { readRow } from '../../delivery/index/rows';
import { createDescriber } from '../../documents/describe';
import { DirectoryStore } from '../../store/directory-store';
import { initialiseStore } from '../../store/identity';
import { startPostgres } from '../servers/postgres';
import { deliveryFiles, writeFiles } from '../support/exports';
import { withIndex } from '../support/index-rows';
import { runCli } from '../support/processes';
import { INVOICE } from '../support/world';
import { ratio, show, timed } from './measure';

const LARGE = Number(process.env.BENCH_DELIVERIES ?? 100_000);
const SIZES = [LARGE / 10, LARGE];
const timeOf = (n: number) => new Date(Date.UTC(2026, 0, 1, 0, n)).toISOString();
/** Linux only. `maxRSS` would count the memory of the process that started it. */
const PRINT_PEAK = `process.on('exit', () =>
  console.error(/VmHWM.*/.exec(require('node:fs').readFileSync('/proc/self/status', 'utf8'))[0]));`;

async function fill(folder: string, indexes) {
  const sources = { destinations: { get: async () => undefined }, describe: createDescriber() };
  let writing;
  for (let from = 0; from < LARGE; from += 1000) {
    const rows: unknown[] = [];
    for (let n = from; n < from + 1000; n++) {
      const [data, params] = [{ ...INVOICE, number: `INV-${n}` }, { to: `billing@customer-${n}.example` }];
      const { workflowId, files } = deliveryFiles(`order-${n}`, { at: timeOf(n), data, params });
      writeFiles(folder, files);
      const store: any = { get: async (key) => files.get(key) };
      rows.push(await readRow({ ...sources, store }, workflowId));
      // The last thousand are written meanwhile.
      if (n % 20 === 0) await nextTurn();
    }
    await writing;
    writing = Promise.all(indexes.map((index) => index.write(rows)));
  }
  await writing;
  for (const index of indexes) for (const part of await index.unread()) await index.markRead(part);
}

/** Counted in the file, not taken from the command's word. */
async function deliveriesIn(out: string) {
  if (out.endsWith('.zip')) return (Number.parseInt(`${execFileSync('unzip', ['-Zt', out])}`, 10) - 2) / 2;
  let rows = 0;
  for await (const line of createInterface(createReadStream(out))) if (line.includes('@customer-')) rows++;
  return rows;
}

async function peakMb(rig, name: string, format: string, size: number) {
  const [config, out] = ['yaml', format].map((extension) => join(rig.directory, `${name}.${extension}`));
  const env = { ...rig.env, Z29C_CONFIG: config, NODE_OPTIONS: `-r "${join(rig.directory, 'peak.js')}"` };
  const started = performance.now();
  const { code, stdout, stderr } = await runCli(
    ['export', '--subject', 'acme', '--to', timeOf(size), '--out', out],
    { env },
  );
  const seconds = (performance.now() - started) / 1000;
  if (code !== 0 || (await deliveriesIn(out)) !== size)
    throw new Error(`Not ${size} deliveries: ${stdout}${stderr}`);
  const mb = Number(/VmHWM:\s*(\d+)/.exec(stderr)![1]) / 1024;
  show(
    `  ${name}, ${format} of ${size}`,
    `peak ${mb.toFixed(0)} MB`,
    `${seconds.toFixed(1)} s`,
    `file ${(statSync(out).size / 2 ** 20).toFixed(0)} MB`,
  );
  rmSync(out);
  return mb;
}

export async function exportMemory(rig) {
  const postgres = await startPostgres(rig.directory);
  try {
    const indexes = {
      SQLite: undefined,
      PostgreSQL: { type: 'postgres', url: await postgres.createDatabase() },
    };
    const configOf = (name: string) => join(rig.directory, `${name}.yaml`);
    for (const [name, index] of Object.entries(indexes))
      writeFileSync(configOf(name), JSON.stringify({ store: { type: 'directory', path: 'store' }, index }));
    writeFileSync(join(rig.directory, 'peak.js'), PRINT_PEAK);
    const folder = join(rig.directory, 'store');
    await initialiseStore(new DirectoryStore(folder));
    const fillMs = await timed(() =>
      withIndex(configOf('SQLite'), (one) =>
        withIndex(configOf('PostgreSQL'), (other) => fill(folder, [one, other])),
      ),
    );
    show(`${LARGE} deliveries`, `filled in ${(fillMs / 1000).toFixed(0)} s`);
    const compare = async (name: string, format: string) => {
      const peaks: number[] = [];
      for (const size of SIZES) peaks.push(await peakMb(rig, name, format, size));
      ratio(`${name}, ${format}: memory, ${SIZES[1]} over ${SIZES[0]}`, peaks[1] / peaks[0], 'at most', 1.5);
    };
    // Side by side, since each process has its own memory, and the times are no target.
    for (const format of ['csv', 'zip'])
      await Promise.all(Object.keys(indexes).map((name) => compare(name, format)));
  } finally {
    await postgres.close();
  }
}
