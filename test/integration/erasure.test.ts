import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eraseSubject } from '../../activities/erasure';
import { sweep } from '../../activities/sweep';
import { listRuns } from '../../client/list';
import { systemClock } from '../../protocol/clock';
import { DAY } from '../../protocol/duration';
import { deliveryPrefix } from '../../store/layout';
import { readIntent, readTombstone } from '../../store/records';
import { readUpload, writeUpload } from '../../store/uploads';
import { collect, eventually } from '../support/waiting';
import { idOf, LETTER, worldTest } from '../support/world';

const PDF = Buffer.from('%PDF-1.7\nPrivate upload\n%%EOF\n');

function storeText({ directory }) {
  const files = readdirSync(join(directory, 'store'), { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isFile(),
  );
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1')).join('\n');
}
const runsOf = (world, workflowId) =>
  collect(listRuns(world.client.temporal, `WorkflowId = '${workflowId}'`));

worldTest('an erasure leaves no document, recipient or free text, and no repeat can send', async (world) => {
  await world.startWorker();
  const command = world.command(
    [{ destination: 'opaque', params: { fault: 'lose-reply', to: 'Private recipient' } }],
    {
      key: `Private key ${world.subject}`,
      document: { template: 'letter', data: { ...LETTER, body: 'Private body' }, filename: 'Private name' },
    },
  );
  const status = await world.deliver(command);
  const { workflowId } = status;
  expect(await world.cli('erase', workflowId, '--json')).toMatchObject({
    code: 1,
    json: { erased: [], open: [workflowId] },
  });
  await world.act(status, 'attach-receipt', { evidence: 'Private evidence' });
  await world.closed(workflowId);
  await world.act(status, 'link-duplicate', { reference: 'Private reference', evidence: 'Private too' });
  await world.closed(workflowId);
  const runs = await eventually(
    async () => (await runsOf(world, workflowId)).length === 2 && runsOf(world, workflowId),
  );
  expect(storeText(world)).toMatch(/Private/);

  expect(await world.cli('erase', workflowId, '--json')).toMatchObject({
    code: 0,
    json: { erased: [workflowId], open: [] },
  });
  expect(storeText(world)).not.toMatch(new RegExp(`Private|%PDF|${world.subject}`));
  expect(await runsOf(world, workflowId)).toEqual([]);
  for (const { runId } of runs)
    await expect(world.handle(workflowId, runId).fetchHistory()).rejects.toThrow();

  const repeat = await world.cli('send', world.file('repeat.json', command), '--wait', '--json');
  expect([repeat.code, repeat.json.state, await world.client.status(workflowId)]).toEqual([
    1,
    'erased',
    undefined,
  ]);
  expect((await world.deliver(command)).state).toBe('erased');
  expect(await world.client.submit({ ...command, deadline: '2030-01-01T00:00:00Z' })).toMatchObject({
    status: 'key-conflict',
  });
  expect(await world.act(status, 'withdraw')).toEqual({
    status: 'rejected',
    reason: 'The delivery was erased.',
  });
  expect(world.requests(workflowId, 'opaque')).toHaveLength(1);
  expect(storeText(world)).not.toMatch(/Private/);
});

worldTest(
  "erasing a subject takes what Temporal has forgotten, names what is open, and spares others'",
  async (world) => {
    await world.startWorker();
    const upload = await writeUpload(world.store, world.subject, PDF, Date.now());
    const commands = [
      world.command('keyed', { document: { upload } }),
      world.command('keyed'),
      world.command('opaque:lose-reply'),
      world.command('opaque:lose-reply'),
      world.command('keyed', { subject: `${world.subject}-other` }),
    ];
    await Promise.all(commands.map(world.deliver));
    const [uploaded, forgotten, open, interrupted, other] = commands.map(idOf);
    await world.client.deleteRuns(forgotten);
    await world.handle(interrupted).terminate();

    const { code, json } = await world.cli('erase', '--subject', world.subject, '--json');
    expect([code, json]).toEqual([
      1,
      { erased: [uploaded, forgotten].sort(), open: [open, interrupted].sort() },
    ]);
    expect(storeText(world)).not.toContain('Private upload');
    for (const kept of [open, interrupted, other]) expect(await readIntent(world.store, kept)).toBeDefined();
  },
);

worldTest(
  'the scheduled sweep erases what is settled and old, and later drops its tombstone',
  async (world) => {
    await world.startWorker();
    const commands = [world.command('keyed'), ...[1, 2, 3].map(() => world.command('opaque'))];
    for (const command of commands.slice(1)) world.fault(command, 'opaque', { reply: 'lose' });
    const [delivered, open, waived, repeated] = await Promise.all(commands.map(world.deliver));
    await world.act(waived, 'waive');
    await world.act(repeated, 'authorize-duplicate');
    await world.wait(repeated.workflowId, 'delivered');
    const [stale, fresh] = await Promise.all(
      [9, 1].map((age) => writeUpload(world.store, `s${age}`, PDF, Date.now() - age * DAY)),
    );

    const schedule = world.temporal.schedule.getHandle(`${world.env.Z29C_TASK_QUEUE}-sweep`);
    await schedule.trigger();
    const started = await eventually(async () => (await schedule.describe()).info.recentActions[0]);
    expect(await world.handle(started.action.workflow.workflowId).result()).toEqual({ erased: 2 });
    const kept = await Promise.all(
      [delivered, waived, open, repeated].map(({ workflowId }) => readIntent(world.store, workflowId)),
    );
    expect(kept.map(Boolean)).toEqual([false, false, true, true]);
    expect(
      [await readUpload(world.store, 's9', stale), await readUpload(world.store, 's1', fresh)].map(Boolean),
    ).toEqual([false, true]);

    const sweepAfter = async (days) => {
      const eraser = {
        store: world.store,
        runs: world.client,
        clock: { ...systemClock, now: () => Date.now() + days * DAY },
      };
      for (let page: number | undefined = 0; page !== undefined; )
        page = (await sweep(eraser, () => 400 * DAY, page)).next;
    };
    // A repeat puts the command back into Temporal, and the next sweep takes it out again.
    await world.deliver(commands[0]);
    await sweepAfter(29);
    expect(await world.client.status(delivered.workflowId)).toBeUndefined();
    expect(await readTombstone(world.store, delivered.workflowId)).toBeDefined();
    await sweepAfter(31);
    expect(await readTombstone(world.store, delivered.workflowId)).toBeUndefined();
    expect(await readIntent(world.store, open.workflowId)).toBeDefined();
  },
  (config) => {
    config.store.retain = '1ms';
  },
);

worldTest(
  'a damaged record fails the sweep, which still erases all else',
  async (world) => {
    await world.startWorker();
    const delivered = await Promise.all([1, 2].map(() => world.deliver(world.command('keyed'))));
    const [damaged, whole] = delivered.map(({ workflowId }) => workflowId).sort();
    writeFileSync(join(world.directory, 'store', deliveryPrefix(damaged), 'intent.json'), '{');
    const taskQueue = world.env.Z29C_TASK_QUEUE;
    await expect(
      world.temporal.workflow.execute('sweepStore', { taskQueue, workflowId: taskQueue }),
    ).rejects.toMatchObject({
      cause: { message: expect.stringContaining('erased 1, and had to leave 1') },
    });
    expect(await readTombstone(world.store, whole)).toBeDefined();
    expect(world.logs).toContainEqual(
      expect.objectContaining({ workflowId: damaged, msg: 'the sweep left a delivery' }),
    );
  },
  (config) => {
    config.store.retain = '1ms';
  },
);

worldTest('erasing a subject keeps the upload of an open delivery that has yet to copy it', async (world) => {
  const upload = await writeUpload(world.store, world.subject, PDF, Date.now());
  const workflowId = await world.submit(world.command('keyed', { document: { upload } }));
  await eventually(async () => (await collect(world.client.list())).length);
  const eraser = { store: world.store, runs: world.client, clock: systemClock };
  expect(await eraseSubject(eraser, world.subject)).toEqual({ erased: [], open: [workflowId] });
  await world.startWorker();
  expect((await world.wait(workflowId)).state).toBe('delivered');
});
