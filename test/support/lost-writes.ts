// What an operator does with a store that has lost its latest writes, whatever the kind of store.
import { setTimeout as sleep } from 'node:timers/promises';
import { workflowIdOf } from '../../protocol/identity';
import { sheetOf, specFor, steer } from './batches';
import { CLI } from './processes';
import { eventually } from './waiting';
import { LETTER, type World } from './world';

const DOCUMENT = { template: 'letter', data: { ...LETTER, title: '{amount}' } };

export const runBatch = (world: World, name: string, rows: string[], ...flags: string[]) =>
  world.cli('batch', sheetOf(world, name, rows), '--spec', specFor(world, DOCUMENT), '--json', ...flags);

export const idOfRow = (world: World, row: string) => workflowIdOf(world.subject, `invoice-${row}`);

export async function identityCheck(world: World, ...flags: string[]) {
  const { code, json } = await world.cli('doctor', '--json', ...flags);
  return { code, said: JSON.stringify(json.checks.find(({ name }) => name === 'store identity')) };
}

/** A worker notes a checkpoint within a few seconds of a claim, and one that is killed cannot be asked. */
export const checkpointNoted = () => sleep(5000);

/** `copy` makes the backup, and returns how to put it back. The worker runs on throughout. */
export async function sendsNothingTwice(world: World, copy: () => Promise<() => Promise<unknown>>) {
  await world.spawnWorker();
  await world.deliver(world.command('opaque'));
  const putBack = await copy();

  const batches = (...flags: string[]) =>
    Promise.all([
      runBatch(world, 'runs.csv', ['r1,a,opaque,', 'r2,a,lookup,'], ...flags),
      runBatch(world, 'express.csv', ['e1,a,opaque,', 'e2,a,lookup,'], '--express', ...flags),
    ]);
  expect((await batches('--wait')).map(({ code }) => code)).toEqual([0, 0]);
  const inReview = await world.deliver(world.command('opaque:lose-reply'));
  expect([inReview.state, world.sandbox.effects().length]).toEqual(['needs-review', 6]);
  await checkpointNoted();
  await putBack();

  expect(await identityCheck(world)).toEqual({ code: 1, said: expect.stringContaining('--accept-restore') });
  const second = await world.spawn([CLI, 'worker']).ended;
  expect([second.code, second.stderr]).toEqual([2, expect.stringContaining('--accept-restore')]);
  await batches();
  await world.handle(inReview.workflowId).signal('refresh');
  const fresh = await world.submit(world.command('opaque'));
  await world.blockedBy(fresh, 'lost its latest writes');
  expect(world.sandbox.effects()).toHaveLength(6);

  const accepted = await identityCheck(world, '--accept-restore');
  expect(accepted.said).toMatch(/Work goes on from this copy.*express\.csv/);
  expect(JSON.parse(accepted.said).status).toBe('warning');
  expect((await identityCheck(world)).said).not.toContain('--accept-restore');
  await world.wait(fresh, 'delivered');
  // It was run again before the restore was accepted, and to Temporal that looks like a lost cancellation.
  expect(accepted.said).toMatch(/paused.*express\.csv/);
  await steer(world, 'resume', 'express.csv');
  await batches('--wait');
  const ends = { r1: 'delivered', r2: 'delivered', e1: 'needs-review', e2: 'delivered' };
  for (const [row, state] of Object.entries(ends)) {
    // An express row that a look-up settles has no run to wait on.
    await eventually(
      async () => (await world.cli('status', idOfRow(world, row), '--json')).json.state === state,
    );
    expect(world.requests(idOfRow(world, row), 'step')).toHaveLength(1);
  }
  const reviewed = await world.wait(inReview.workflowId, ({ steps }) =>
    steps[0].reason?.includes('older copy'),
  );
  expect((await world.act(reviewed, 'attach-receipt', { reference: 'seen' })).status).toBe('applied');
  await world.wait(inReview.workflowId, 'delivered');

  const next = await runBatch(world, 'next.csv', ['n1,a,opaque,'], '--express', '--wait');
  expect([next.code, world.sandbox.effects().length]).toEqual([0, 8]);
}
