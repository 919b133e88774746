import { linkSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { workflowIdOf } from '../../protocol/identity';
import { deliveryPrefix } from '../../store/layout';
import { CLI } from '../support/processes';
import { worldTest } from '../support/world';

const PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

worldTest('verifying ten times the deliveries takes about the same memory', async (world) => {
  const worker = await world.startWorker();
  const { workflowId } = await world.deliver(world.command('opaque'));
  await worker.stop();
  const folderOf = (id: string) => join(world.directory, 'store', deliveryPrefix(id));
  const others = readdirSync(folderOf(workflowId)).filter((name) => name !== 'intent.json');
  const record = JSON.parse(readFileSync(join(folderOf(workflowId), 'intent.json'), 'utf8'));
  const peaksMb: number[] = [];
  let made = 1;
  for (const deliveries of [4000, 40_000]) {
    // A command's digest leaves its key out, so one delivery's records fit any other key.
    for (; made < deliveries; made++) {
      const folder = folderOf(workflowIdOf(world.subject, String(made)));
      mkdirSync(folder, { recursive: true });
      writeFileSync(
        join(folder, 'intent.json'),
        JSON.stringify({ ...record, command: { ...record.command, key: String(made) } }),
      );
      for (const name of others) linkSync(join(folderOf(workflowId), name), join(folder, name));
    }
    const began = Date.now();
    const { code, stdout, stderr } = await world.spawn([
      '--import',
      PEAK,
      CLI,
      'doctor',
      '--verify',
      '--json',
    ]).ended;
    const { records, bytes } = JSON.parse(stdout);
    expect([code, records >= deliveries * 5]).toEqual([0, true]);
    peaksMb.push(Number(stderr) / 1024);
    process.stderr.write(
      `${records} records, ${bytes} bytes: ${Date.now() - began} ms, ${peaksMb.at(-1)} MB\n`,
    );
  }
  expect(peaksMb[1]).toBeLessThan(peaksMb[0] * 1.4);
});
