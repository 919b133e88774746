// Stored batches, through `z29c batch`.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runCli } from '../support/processes';
import { eventually } from '../support/waiting';
import { ratio, show, timed } from './measure';
import { invoice, memoryMb } from './rig';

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
