import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { workflowIdOf } from '../../protocol/identity';
import { deliveryPrefix, intentKey, tombstoneKey } from '../../store/layout';
import { sheetOf, specFor, steer } from '../support/batches';
import { createGatewayWorld, openGateway } from '../support/gateway';
import { untilIndexed } from '../support/index-rows';
import { eventually } from '../support/waiting';
import { worldTest } from '../support/world';

const idOf = (world, name) => workflowIdOf(world.subject, `invoice-${name}`);
const run = (world, names: string[], fault: string, ...flags: string[]) =>
  world.cli(
    'batch',
    sheetOf(
      world,
      'run.csv',
      names.map((name) => `${name},10,opaque,${fault}`),
    ),
    '--spec',
    specFor(world),
    '--json',
    ...flags,
  );
const correctionOf = (world, name) => world.command('keyed', { corrects: idOf(world, name) });
const notesOf = ({ json }) => Object.fromEntries(json.attention.map(({ key, note }) => [key, note]));
const isListed = (world, workflowId) =>
  eventually(async () => {
    for await (const status of world.client.list({})) if (status.workflowId === workflowId) return true;
    return false;
  });

worldTest(
  'with no index, a retry leaves what was corrected, however the correction has fared',
  async (world) => {
    const worker = await world.startWorker();
    const names = ['kept', 'erased', 'earlier', 'unstored', 'plain', 'retried', 'failed'];
    await run(world, names, '422', '--wait');
    const [, erased] = await Promise.all(
      ['kept', 'erased', 'earlier'].map((name) => world.deliver(correctionOf(world, name))),
    );
    await run(world, ['retried'], '', '--retry-failed', '--wait');
    const retry = idOf(world, 'retried#retry-1');
    for (const { code } of await Promise.all([erased.workflowId, retry].map((id) => world.cli('erase', id))))
      expect(code).toBe(0);
    // As the sweep does after a key window.
    await world.store.delete(tombstoneKey(retry));
    // As release 0.2.0 stored it.
    await world.store.delete(`${deliveryPrefix(idOf(world, 'earlier'))}corrections/`);
    const intent = join(world.directory, 'store', intentKey(idOf(world, 'earlier')));
    const stored = JSON.parse(readFileSync(intent, 'utf8'));
    rmSync(intent);
    writeFileSync(intent, JSON.stringify({ ...stored, definition: 1 }));

    await worker.stop();
    await isListed(world, await world.submit(correctionOf(world, 'unstored')));
    const plain = correctionOf(world, 'plain');
    const workflowId = workflowIdOf(plain.subject, plain.key);
    const options = { workflowId, taskQueue: world.env.Z29C_TASK_QUEUE, args: [plain] };
    await world.temporal.workflow.start('deliverDocument', options);
    await isListed(world, workflowId);

    const retried = await run(world, names, '', '--retry-failed');
    expect(notesOf(retried)).toEqual(
      Object.fromEntries(
        names.slice(0, -1).map((name) => [`invoice-${name}`, expect.stringContaining('a correction of it')]),
      ),
    );
    expect(retried.json.retried).toBe(1);
  },
  (config) => Object.assign(config, { index: { type: 'none' } }),
);

worldTest(
  'a retry that was already waiting gives way to a correction',
  async (world) => {
    const worker = await world.startWorker();
    await run(world, ['stored', 'recorded'], '422', '--wait');
    await run(world, ['stored'], '', '--retry-failed', '--hold', '--express');
    await Promise.all(['stored', 'recorded'].map((name) => world.deliver(correctionOf(world, name))));
    await steer(world, 'approve', 'run.csv');
    const batch = { subject: world.subject, name: 'run.csv' };
    await eventually(async () => (await world.client.batches.status(batch))?.endedAt);
    expect((await world.client.batches.status(batch))!.counts).toMatchObject({ refused: 1 });

    // Its plan was made before the correction, and its turn to be recorded came after.
    const late = { key: 'invoice-recorded#retry-1', corrects: idOf(world, 'recorded') };
    expect(await world.deliver(world.command('opaque', late))).toMatchObject({
      state: 'cancelled',
      steps: [{ reason: expect.stringContaining('a correction of it') }],
    });
    expect(world.sandbox.requests.filter(({ committed }) => committed)).toMatchObject([
      { destination: 'keyed' },
      { destination: 'keyed' },
    ]);
    await worker.stop();
  },
  (config) => Object.assign(config, { index: { type: 'none' } }),
);

test.concurrent('what a person cancelled is not sent again, by the command line or the API', async () => {
  const world = await createGatewayWorld();
  await world.startWorker();
  const gateway = await openGateway(world);
  try {
    await untilIndexed(world.configFile);
    await run(world, ['failed'], '422', '--wait');
    await steer(world, 'pause', 'run.csv');
    await run(world, ['own', 'batch'], '');
    await world.act(await world.wait(idOf(world, 'own'), ({ steps }) => steps[0].hold), 'cancel');
    await steer(world, 'cancel', 'run.csv');
    await world.wait(idOf(world, 'batch'), 'cancelled');
    await Promise.all(['own', 'batch'].map((name) => world.closed(idOf(world, name))));
    const retried = async (run) => (await gateway.call(`GET /v1/batches/run.csv/retry?run=${run}`)).json.rows;
    expect([await retried(1), await retried(2)]).toMatchObject([[{ key: 'invoice-failed#retry-1' }], []]);

    const names = ['failed', 'own', 'batch'];
    expect(notesOf(await run(world, names, '', '--retry-failed', '--wait'))).toEqual({
      'invoice-own': expect.stringContaining('reviewer cancelled it'),
      'invoice-batch': expect.stringContaining('its batch was cancelled'),
    });
    expect(world.sandbox.effects()).toHaveLength(1);
    await run(world, names, '', '--retry-cancelled', '--wait');
    expect(world.effects(idOf(world, 'batch#retry-1'), 'step')).toHaveLength(1);
    expect(world.sandbox.effects()).toHaveLength(2);
  } finally {
    await gateway.stop();
    await world.close();
  }
});
