import { opaqueRows, sheetOf, specFor } from '../support/batches';
import { CLI } from '../support/processes';
import { eventually } from '../support/waiting';
import { createWorld } from '../support/world';

const ROWS = 2000;
const TIME_LIMIT_MS = 1_200_000;

let world;
beforeAll(async () => {
  world = await createWorld();
});
afterAll(() => world.close());

it(
  'leaves 2,000 effects after a batch is killed halfway and run again twice at once, and lets a single send pass',
  async () => {
    await world.spawnWorker();
    const args = [
      CLI,
      'batch',
      sheetOf(world, 'a.csv', opaqueRows(ROWS)),
      '--spec',
      specFor(world),
      '--wait',
      '--json',
    ];
    const isRecorded = (row) => world.client.findByKey(world.subject, `invoice-${row}`);

    const first = world.spawn(args);
    await eventually(() => isRecorded(ROWS / 2), TIME_LIMIT_MS);
    expect((await first.kill()).signal).toBe('SIGKILL');
    expect(await isRecorded(ROWS - 1)).toBeUndefined();

    const reruns = [world.spawn(args), world.spawn(args)];
    await eventually(() => isRecorded(ROWS - 1), TIME_LIMIT_MS);
    const [before, start] = [world.sandbox.effects().length, Date.now()];
    const single = await world.deliver(world.command('keyed'));
    const overtakers = world.sandbox.effects().length - before - 1;
    console.log(
      `The single send took ${Date.now() - start} ms; ${overtakers} of the ${ROWS - before} waiting rows went first.`,
    );
    expect(single.state).toBe('delivered');
    // Without priority, it would have waited for nearly all of them.
    expect(overtakers).toBeLessThan((ROWS - before) / 4);

    const results = await Promise.all(reruns.map(({ ended }) => ended));
    expect(results.map(({ code, stdout }) => [code, JSON.parse(stdout).delivered])).toEqual([
      [0, ROWS],
      [0, ROWS],
    ]);
    const effects = world.sandbox.effects().filter(({ destination }) => destination === 'opaque');
    expect(effects).toHaveLength(ROWS);
    expect(new Set(effects.map(({ documentDigest }) => documentDigest)).size).toBe(ROWS);
  },
  TIME_LIMIT_MS,
);
