// Stored batches, through `z29c batch`.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startPostgres } from '../servers/postgres';
import { runCli } from '../support/processes';
import { eventually } from '../support/waiting';
import { median, ratio, show, timed, times } from './measure';
import { cpuMs, invoice, memoryMb, memoryOfEach } from './rig';

/** Makes a sheet and a spec for that many of the rig's invoice, with new keys. Returns how to run `z29c batch` on them. */
export function sheetOf(rig, { env }, rows: number, data = invoice()) {
  const name = `${rows}-${invoice().number}`;
  const [sheet, spec] = ['csv', 'yaml'].map((extension) => join(rig.directory, `${name}.${extension}`));
  writeFileSync(sheet, ['number', ...Array.from({ length: rows }, (_, row) => `${name}-${row}`)].join('\n'));
  const document = { template: 'invoice', data: { ...data, number: '{number}' } };
  writeFileSync(
    spec,
    JSON.stringify({ subject: 'bench', key: '{number}', document, deliveries: [{ destination: 'sink' }] }),
  );
  return async (...flags: string[]) => {
    const { code, json, stderr } = await runCli(['batch', sheet, '--spec', spec, '--json', ...flags], {
      env,
    });
    if (code) throw new Error(`z29c batch failed: ${stderr}${JSON.stringify(json)}`);
    return json;
  };
}

export async function held(rig) {
  const ours = await rig.z29c('held');
  const oneLine = { ...invoice(), items: invoice().items.slice(0, 1) };
  async function memoryWith(rows) {
    let batch: any;
    const ms = await timed(async () => {
      batch = await sheetOf(rig, ours, rows, oneLine)('--hold');
    });
    await eventually(async () => (await ours.client.batches.status(batch))?.total === rows);
    await sleep(5000);
    const megabytes = memoryMb(ours.worker.child.pid);
    const { historyLength } = await ours.client.temporal.client.workflow
      .getHandle(batch.workflowId)
      .describe();
    show(
      `${rows} rows held`,
      `stored in ${(ms / 1000).toFixed(1)} s`,
      `worker ${megabytes} MB`,
      `${historyLength} events`,
    );
    return megabytes;
  }
  const [few, many] = [await memoryWith(200), await memoryWith(200_000)];
  ratio("the worker's memory, 200,000 over 200", many / few, 'at most', 1.1);
}

const ROUNDS = 3;
const SINGLES = 21;

/** Deliveries a second, counted at the destination. */
async function rateOf(rig, count: number, deliver: (count: number) => Promise<unknown>) {
  const before = rig.sink.received;
  const ms = await timed(() => deliver(count));
  if (rig.sink.received - before !== count)
    throw new Error(`${count} deliveries, but the destination received ${rig.sink.received - before}`);
  return (count * 1000) / ms;
}

const viaCli =
  (rig, ours, ...flags) =>
  (count) =>
    sheetOf(rig, ours, count)('--wait', ...flags);

export async function express(rig) {
  const postgres = await startPostgres(rig.directory);
  try {
    const ours = await rig.z29c('express');
    rig.configure({ store: { type: 'postgres', url: await postgres.createDatabase() } });
    const onPostgres = await rig.z29c('express-postgres', { ownConfig: true });
    rig.configure();
    // Each takes 15 to 30 seconds a round.
    const contenders: Record<string, [rows: number, deliver: (count: number) => Promise<unknown>]> = {
      'no engine': [1200, await rig.inProcess('no-engine')],
      DBOS: [1000, await rig.inProcess('dbos', await postgres.createDatabase())],
      express: [2000, viaCli(rig, ours, '--express')],
      'express, PostgreSQL store': [2000, viaCli(rig, onPostgres, '--express')],
    };
    const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, [] as number[]]));
    for (const [rows, deliver] of Object.values(contenders)) await deliver(Math.ceil(rows / 5));
    for (let round = 0; round < ROUNDS; round++) {
      for (const [name, [rows, deliver]] of Object.entries(contenders))
        samples[name].push(await rateOf(rig, rows, deliver));
    }
    for (const [name, rates] of Object.entries(samples))
      show(name, `${median(rates).toFixed(1)}/s`, `of ${rates.map((rate) => rate.toFixed(0))}`);
    const over = (a, b) => median(samples[a]) / median(samples[b]);
    ratio('express, over DBOS', over('express', 'DBOS'), 'at least', 1.1);
    ratio('express, over no engine', over('express', 'no engine'), 'at least', 0.8);
    ratio('express with PostgreSQL, over DBOS', over('express, PostgreSQL store', 'DBOS'), 'at least', 0.85);
  } finally {
    await postgres.close();
  }
}

/** What an express batch costs a single send and Temporal, and where its own time goes. */
export async function expressCost(rig) {
  const ours = await rig.z29c('express-cost');
  const single = async () => median(await times(SINGLES, () => sleep(200).then(() => timed(ours.deliver))));
  await viaCli(rig, ours, '--express')(1500);
  await times(20, ours.deliver);
  const atRest = await single();

  const { pid } = ours.worker.child;
  const used = () => [cpuMs(pid, 'own'), cpuMs(pid) - cpuMs(pid, 'own'), cpuMs(ours.server.pid)];
  const before = used();
  const { workflowId } = await viaCli(rig, ours, '--express')(1000);
  const [worker, renderers, server] = used().map((ms, index) => ((ms - before[index]) / 1000).toFixed(1));
  show('CPU for each row', `worker ${worker} ms`, `renderers ${renderers} ms`, `Temporal ${server} ms`);
  ratio("the worker's CPU, over its renderers'", Number(worker) / Number(renderers), 'at most', 0.4);
  const handle = ours.client.temporal.client.workflow.getHandle(workflowId);
  await handle.result();
  ratio('history events for 1,000 rows', (await handle.describe()).historyLength, 'at most', 200);

  const received = rig.sink.received;
  const batch = await sheetOf(rig, ours, 5000)('--express');
  await eventually(() => rig.sink.received > received + 100);
  const during = await single();
  if (rig.sink.received >= received + 5000) throw new Error('The batch ended before the single sends did');
  await ours.client.batches.act(
    { subject: batch.subject, name: batch.name },
    { action: 'cancel', key: 'end', author: 'bench' },
  );
  show('a single send, at rest and during a batch', `${atRest.toFixed(0)} ms`, `${during.toFixed(0)} ms`);
  ratio('during, over at rest', during / atRest, 'at most', 2.5);
}

export async function expressScale(rig) {
  const ours = await rig.z29c('express-scale');
  const deliver = viaCli(rig, ours, '--express');
  await deliver(500);
  async function measure(rows) {
    let peak = 0;
    const course = new Map<number, string>();
    const watch = setInterval(() => {
      peak = Math.max(peak, memoryMb(ours.worker.child.pid));
      course.set(Math.ceil(rig.sink.received / 5000), memoryOfEach(ours.worker.child.pid).join('+'));
    }, 2000);
    const rate = await rateOf(rig, rows, deliver).finally(() => clearInterval(watch));
    show('worker and renderers after each 5,000, MB', ...course.values());
    show(`${rows} rows`, `${rate.toFixed(1)}/s`, `peak ${peak} MB`);
    return { rate, peak };
  }
  const [few, many] = [await measure(5000), await measure(50_000)];
  ratio('the rate of 50,000 rows, over that of 5,000', many.rate / few.rate, 'at least', 0.9);
  ratio('peak memory likewise', many.peak / few.peak, 'at most', 1.2);
}
