import { cpSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { TemporalLostRuns } from '../../client/lost-runs';
import { batchIdOf, effectKeyOf } from '../../protocol/identity';
import { batchWhen, patientDestination, steer } from '../support/batches';
import { faultyStore } from '../support/faulty-store';
import { accessRules, openGateway } from '../support/gateway';
import { checkpointNoted, identityCheck, idOfRow, runBatch, sendsNothingTwice } from '../support/lost-writes';
import { eventually, gate } from '../support/waiting';
import { idOf, statesOf, type World, worldTest } from '../support/world';

function backUp({ directory }: World) {
  const [store, backup, lost] = ['store', 'backup', 'lost'].map((name) => join(directory, name));
  cpSync(store, backup, { recursive: true, filter: (path) => !/\/store\/(index|tmp)\/./.test(path) });
  return async () => {
    rmSync(lost, { recursive: true, force: true });
    renameSync(store, lost);
    renameSync(backup, store);
  };
}

worldTest('a directory that is put back from a backup sends nothing twice, in either lane', (world) =>
  sendsNothingTwice(world, async () => backUp(world)),
);

worldTest(
  'what a person stopped in the lost time stays stopped, and what only waited goes on',
  async (world) => {
    const worker = await world.startWorker();
    const [waiting, cancelled] = await Promise.all(
      [1, 2].map(async () =>
        world.wait(
          await world.submit(world.command('opaque', { approval: true })),
          ({ steps }) => steps[0].hold,
        ),
      ),
    );
    await runBatch(world, 'held.csv', ['h1,a,opaque,'], '--hold');
    await batchWhen(world, 'held.csv', ({ state }) => state === 'needs-approval');
    for (const name of ['unread', 'by-temporal'])
      await runBatch(world, `${name}.csv`, [`${name},a,opaque,`], '--hold');
    const putBack = backUp(world);
    const unstored = await world.submit(world.command('opaque', { approval: true }));
    await world.wait(unstored, ({ artifact }) => artifact);
    await world.act(cancelled, 'cancel');
    await steer(world, 'cancel', 'held.csv');
    await batchWhen(world, 'held.csv', ({ endedAt }) => endedAt);
    await worker.stop();
    await steer(world, 'cancel', 'unread.csv');
    for (const id of [unstored, batchIdOf(world.subject, 'by-temporal.csv')]) await world.handle(id).cancel();
    await putBack();

    const { said } = await identityCheck(world, '--accept-restore');
    for (const name of ['held', 'unread', 'by-temporal'])
      expect(said).toMatch(new RegExp(`paused.*${name}\\.csv`));
    await world.startWorker();
    await steer(world, 'approve', 'held.csv');
    await batchWhen(world, 'held.csv', ({ state }) => state === 'paused');
    await eventually(async () => (await world.journal(cancelled.workflowId, 'opaque')).length);
    for (const id of [cancelled.workflowId, unstored]) await world.wait(id, 'cancelled');
    expect((await world.act(waiting, 'approve')).status).toBe('applied');
    await world.wait(waiting.workflowId, 'delivered');
    expect(world.sandbox.effects()).toHaveLength(1);
    expect(await world.client.status(idOfRow(world, 'h1'))).toBeUndefined();
  },
);

worldTest("Temporal's Cancel outlasts a restore that dies as it resets the run", async (world) => {
  const worker = await world.startWorker();
  const putBack = backUp(world);
  const workflowId = await world.submit(world.command('opaque', { approval: true }));
  await world.wait(workflowId, ({ artifact }) => artifact);
  await checkpointNoted();
  await worker.stop();
  await world.handle(workflowId).cancel();
  await putBack();

  const { workflowService } = world.temporal;
  const reset = workflowService.resetWorkflowExecution.bind(workflowService);
  workflowService.resetWorkflowExecution = (async (request) => {
    await reset(request);
    throw new Error('The command died.');
  }) as any;
  const runs = new TemporalLostRuns(world.client.temporal);
  const [run] = await eventually(async () => (await runs.deliveries(undefined)).get(workflowId));
  await expect(runs.rewind(run)).rejects.toThrow('The command died.');

  await identityCheck(world, '--accept-restore');
  await world.startWorker();
  await world.wait(workflowId, 'cancelled');
  expect(world.sandbox.effects()).toEqual([]);
});

worldTest(
  'a fallback that went in the lost time does not go again, and one that stood by still does',
  async (world) => {
    const worker = await world.startWorker();
    const putBack = backUp(world);
    const deliver = (fault) =>
      world.deliver(world.command([`lookup:${fault}`, { destination: 'opaque', fallbackFor: 'lookup' }]));
    const before = [await deliver('ok'), await deliver('422')];
    await worker.stop();
    await putBack();
    await identityCheck(world, '--accept-restore');
    await world.startWorker();
    for (const status of before) {
      await eventually(async () => (await world.journal(status.workflowId, 'lookup')).length);
      await world.closed(status.workflowId);
      expect(statesOf(await world.wait(status.workflowId, 'delivered'))).toEqual(statesOf(status));
    }
    expect(before.map(({ steps }) => steps[1].state)).toEqual(['standby', 'delivered']);
    expect(world.sandbox.effects()).toHaveLength(2);
  },
);

worldTest('an express row that only Temporal remembers is not called unrecorded', async (world) => {
  world.configure((config) => Object.assign(config, { access: accessRules(world.subject) }));
  const worker = await world.startWorker();
  const putBack = backUp(world);
  await runBatch(world, 'express.csv', ['e1,a,opaque,'], '--express', '--wait');
  await worker.stop();
  await putBack();
  await identityCheck(world, '--accept-restore');
  const ask = async (row) => {
    const { code, stderr } = await world.cli('status', idOfRow(world, row));
    return [code, stderr];
  };
  expect(await ask('e1')).toEqual([4, expect.stringContaining('may have been sent')]);
  expect(await ask('e2')).toEqual([1, expect.stringContaining('never recorded')]);
  const gateway = await openGateway(world);
  const codeOf = async (path) => (await gateway.call(`GET /v1/${path}`)).json.code;
  expect(await codeOf('operations/invoice-e1')).toBe('recording-unknown');
  expect(await codeOf('operations/invoice-e2')).toBe('not-found');
  // Another subject could ask by the ID.
  expect(await codeOf(`deliveries/${idOfRow(world, 'e1')}`)).toBe('not-found');
  await gateway.stop();
  expect(world.sandbox.effects()).toHaveLength(1);
});

worldTest('a second send that a reviewer may have caused in the lost time is in doubt too', async (world) => {
  await world.startWorker();
  const putBack = backUp(world);
  const [asked, left] = await Promise.all(
    [1, 2].map(() => world.deliver(world.command('opaque:lose-reply'))),
  );
  await checkpointNoted();
  await putBack();
  // To Temporal, an action that cannot be applied looks like one whose effect was lost with the store.
  await world.handle(asked.workflowId).signal('act', world.action(asked, 'authorize-duplicate'));
  await world.handle(left.workflowId).signal('refresh');
  for (const { workflowId } of [asked, left])
    await eventually(async () => (await world.handle(workflowId).describe()).raw.pendingActivities?.length);
  await identityCheck(world, '--accept-restore');
  const readKeys = async ({ workflowId }) =>
    (await world.wait(workflowId, ({ steps }) => steps[0].reason?.includes('older copy'))).steps[0]
      .keysInDoubt;
  expect(await readKeys(asked)).toEqual([1, 2].map((nth) => effectKeyOf(asked.workflowId, 'opaque', nth)));
  expect(await readKeys(left)).toEqual(left.steps[0].keysInDoubt);
  expect(world.sandbox.effects()).toHaveLength(2);
});

worldTest(
  'a run that waits is not taken for idle if Temporal has once given up on its send',
  async (world) => {
    world.configure(({ destinations }) =>
      Object.assign(destinations.opaque, { retry: { initial: '1h', max: '1h' } }),
    );
    const store = faultyStore();
    const [retried, calm] = [1, 2].map(() => world.command('opaque:429'));
    let failures = 0;
    // An execution tries a write six times.
    store.onPut(idOf(retried), ({ type, write }) =>
      type === 'claim' && failures++ < 6 ? Promise.reject(new Error('the disk is away')) : write(),
    );
    await world.startWorker({ adapt: store.adapt });
    for (const command of [retried, calm])
      await world.wait(await world.submit(command), ({ steps }) => steps[0].reasonCode === 'backoff');
    await eventually(
      async () => !(await world.handle(idOf(retried)).describe()).raw.pendingActivities?.length,
    );
    const runs = await eventually(async () => {
      const listed = await new TemporalLostRuns(world.client.temporal).deliveries(undefined);
      return listed.size === 2 && listed.get(idOf(calm))![0].isIdle && listed;
    });
    expect([failures, runs.get(idOf(retried))![0].isIdle]).toEqual([7, false]);
  },
);

/** The worker takes no more tasks, and ends the activity that waits at `held`. Temporal then has an answer that no run has heard. */
async function stopDuring(world: World, held, { adapt = (deps) => deps, meanwhile = async () => {} } = {}) {
  const worker = await world.startWorker({ adapt });
  await held.reached;
  const stopped = worker.stop();
  // Its polls end a moment later.
  await sleep(2000);
  await meanwhile();
  held.open();
  await stopped;
}

function holdReplies({ sandbox }: World) {
  const replies = gate();
  sandbox.onRequest(() => ({ after: replies.pass }));
  return replies;
}

worldTest(
  'a send that ended while its worker was stopping does not go again, and one that timed out in its queue goes',
  async (world) => {
    await (await world.startWorker()).stop();
    const putBack = backUp(world);
    const ids = await Promise.all([1, 2].map(() => world.submit(world.command('opaque'))));
    const listPending = async () =>
      (await Promise.all(ids.map((id) => world.handle(id).describe()))).flatMap(({ raw }) =>
        raw.pendingActivities!.map(({ activityType }) => activityType!.name),
      );
    const replies = holdReplies(world);
    const bothScheduled = eventually(async () => (await listPending()).join() === 'advance,advance');
    await stopDuring(world, { ...replies, reached: Promise.all([replies.reached, bothScheduled]) });
    await eventually(async () => !(await listPending()).length);
    for (const id of ids) expect((await world.client.status(id))?.state).toBe('delivering');
    expect(world.sandbox.effects()).toHaveLength(1);
    await putBack();

    await identityCheck(world, '--accept-restore');
    await world.startWorker();
    for (const id of ids) {
      await eventually(async () => (await world.journal(id, 'opaque')).length === 2);
      await world.closed(id);
      expect([(await world.wait(id)).state, world.effects(id, 'opaque').length]).toEqual(['delivered', 1]);
    }
  },
  (config) => Object.assign(patientDestination(config), { concurrency: 1 }),
);

worldTest(
  'a send whose worker was killed goes to review, although its retry only timed out in its queue',
  async (world) => {
    const worker = await world.spawnWorker();
    const putBack = backUp(world);
    const replies = holdReplies(world);
    const workflowId = await world.submit(world.command('opaque'));
    await replies.reached;
    await checkpointNoted();
    await worker.kill();
    replies.open();
    await eventually(async () => !(await world.handle(workflowId).describe()).raw.pendingActivities?.length);
    await putBack();

    await identityCheck(world, '--accept-restore');
    await world.startWorker();
    expect([(await world.wait(workflowId)).state, world.sandbox.effects().length]).toEqual([
      'needs-review',
      1,
    ]);
  },
  (config) => Object.assign(patientDestination(config), { concurrency: 1 }),
);

worldTest('a document that was made while its worker was stopping is made again', async (world) => {
  const worker = await world.startWorker();
  const putBack = backUp(world);
  // Its checkpoint shows that the store has gone back.
  await world.deliver(world.command('keyed'));
  await worker.stop();
  const [store, intent] = [faultyStore(), gate()];
  const workflowId = await world.submit(world.command('opaque', { approval: true }));
  store.onPut(workflowId, ({ write }) => intent.pass().then(write));
  await stopDuring(world, intent, { adapt: store.adapt });
  expect((await world.handle(workflowId).describe()).raw.pendingActivities).toEqual([]);
  expect((await world.client.status(workflowId))?.state).toBe('recorded');
  await putBack();

  await identityCheck(world, '--accept-restore');
  await world.startWorker();
  const held = await world.wait(workflowId, ({ artifact }) => artifact);
  expect((await world.act(held, 'approve')).status).toBe('applied');
  await world.wait(workflowId, 'delivered');
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

worldTest(
  'a batch is paused if it has yet to answer a cancellation, although a chunk has ended since',
  async (world) => {
    await (await world.startWorker()).stop();
    await runBatch(world, 'run.csv', ['e1,a,opaque,'], '--express');
    const putBack = backUp(world);
    const run = world.handle(batchIdOf(world.subject, 'run.csv'));
    await stopDuring(world, holdReplies(world), {
      meanwhile: () => run.signal('act', { key: 'stop', action: 'cancel', author: 'Ben' }),
    });
    expect((await run.describe()).raw.pendingActivities).toEqual([]);
    await putBack();

    expect((await identityCheck(world, '--accept-restore')).said).toMatch(/paused.*run\.csv/);
    expect((await steer(world, 'show', 'run.csv')).json.state).toBe('paused');
  },
  patientDestination,
);

worldTest('a batch that was terminated before any worker read it is not started again', async (world) => {
  await (await world.startWorker()).stop();
  await runBatch(world, 'run.csv', ['e1,a,opaque,'], '--express');
  const run = world.handle(batchIdOf(world.subject, 'run.csv'));
  await run.terminate();
  const putBack = backUp(world);
  const worker = await world.startWorker();
  // Its checkpoint shows that the store has gone back.
  await world.deliver(world.command('keyed'));
  await worker.stop();
  await putBack();
  // Nor for another workflow that only names it.
  await world.temporal.workflow.start('deliverBatch', {
    workflowId: `stray-${world.subject}`,
    taskQueue: world.env.Z29C_TASK_QUEUE,
    args: [{ subject: world.subject, name: 'run.csv' }],
  });

  expect((await identityCheck(world, '--accept-restore')).said).toContain('Work goes on from this copy');
  expect((await run.describe()).status.name).toBe('TERMINATED');
});

worldTest('a second restore is noticed, and a whole store has nothing to accept', async (world) => {
  const sent: any[] = [];
  for (const round of [1, 2]) {
    const worker = await world.startWorker();
    expect((await identityCheck(world, '--accept-restore')).said).toContain('no restore to accept');
    const putBack = backUp(world);
    sent.push(world.command('opaque'));
    await world.deliver(sent.at(-1));
    await worker.stop();
    await putBack();
    await expect(world.startWorker()).rejects.toThrow('--accept-restore');
    await identityCheck(world, '--accept-restore');
    expect(world.sandbox.effects()).toHaveLength(round);
  }
  await world.startWorker();
  for (const workflowId of sent.map(idOf)) {
    await eventually(async () => (await world.journal(workflowId, 'opaque')).length === 2);
    await world.wait(workflowId, 'delivered');
  }
  expect(world.sandbox.effects()).toHaveLength(2);
});
