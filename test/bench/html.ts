// HTML invoices against a bare script with one warm Chromium. It needs no Temporal.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Catalogue } from '../../dist/documents/catalogue';
import { createDocuments } from '../../dist/documents/create-documents';
import { measureDescendantsMb } from '../../dist/documents/renderer/descendants';
import { toolkitSource } from '../../dist/documents/toolkit';
import { CLI } from '../support/processes';
import { startBare } from './baselines/chromium';
import { median, ratio, show, timed, times } from './measure';

const INVOICES = Number(process.env.BENCH_INVOICES ?? 500);
const PER_ROUND = 10;
const WARM_UP = 20;

let made = 0;
/** No two are alike. */
const nextInvoice = (sample) => ({
  ...sample,
  number: `INV-${++made}`,
  items: Array.from({ length: 10 }, (_, line) => ({
    description: `Item ${made}-${line}`,
    unitPrice: `${made + line}.50`,
  })),
});

/** Of the renderers and their browsers, without the pages that they share. */
const renderersMb = () =>
  execFileSync('ps', ['-A', '-ww', '-o', 'pid=,ppid=,rss=,args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes('renderer/main.js'))
    .map((line) => line.trim().split(/\s+/).map(Number))
    .filter(([, parent]) => parent === process.pid)
    .reduce((sum, [pid, , kilobytes]) => sum + kilobytes / 1024 + measureDescendantsMb(pid), 0);

async function race(project: string, inFlight: number) {
  const templates = [{ path: join(project, 'templates') }];
  const { template }: any = new Catalogue(templates).find('my-invoice', '');
  const documents = createDocuments({ templates, fonts: [], render: { timeoutMs: 60_000, memoryMb: 2048 } });
  const bare = await startBare(template, join(project, 'fonts.conf'), inFlight);
  const sides = [
    () => bare.print(nextInvoice(template.sample)),
    async () => {
      const result = await documents.render('my-invoice', nextInvoice(template.sample));
      if (result.status !== 'rendered') throw new Error(JSON.stringify(result));
    },
  ];
  try {
    for (const side of sides) await times(WARM_UP, side, inFlight);
    const [spent, memory] = [[0, 0], [] as number[]];
    // Short turns, in changing order, so that other load on the machine falls on both.
    for (let round = 0; round < INVOICES / PER_ROUND; round++) {
      for (const side of round % 2 ? [0, 1] : [1, 0])
        spent[side] += await timed(() => times(PER_ROUND, sides[side], inFlight));
      memory.push(renderersMb());
    }
    const [theirs, ours] = spent.map((ms) => (INVOICES * 1000) / ms);
    show(
      `${INVOICES} HTML invoices, ${inFlight} at a time`,
      `bare ${theirs.toFixed(1)}/s`,
      `Z29C ${ours.toFixed(1)}/s`,
    );
    ratio('  rate over the bare script', ours / theirs, 'at least', 0.9);
    const fifth = Math.ceil(memory.length / 5);
    const fifths = [0, 1, 2, 3, 4].map((part) => median(memory.slice(part * fifth, (part + 1) * fifth)));
    ratio(
      `  memory by fifths: ${fifths.map(Math.round).join(', ')} MB`,
      fifths[4] / fifths[1],
      'at most',
      1.15,
    );
  } finally {
    await Promise.all([documents.close(), bare.close()]);
  }
}

export async function html() {
  const project = mkdtempSync(join(tmpdir(), 'z29c-bench-html-'));
  try {
    execFileSync(process.execPath, [CLI, 'init', '--html', project]);
    const folders = toolkitSource([])().fonts.map((path) => `<dir>${dirname(path)}</dir>`);
    writeFileSync(
      join(project, 'fonts.conf'),
      `<fontconfig>${folders.join('')}<cachedir>${project}/cache</cachedir><include>/etc/fonts/fonts.conf</include></fontconfig>`,
    );
    for (const inFlight of process.env.BENCH_IN_FLIGHT?.split(',').map(Number) ?? [1, 2])
      await race(project, inFlight);
  } finally {
    rmSync(project, { recursive: true, force: true });
  }
}
