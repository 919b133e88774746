// Outages, changed configs and damaged stores: none fails a delivery, and none causes a second effect.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Config } from '../../config/config';
import { documentKey } from '../../store/layout';
import { JAPANESE_FONTS } from '../support/documents';
import { faultyStore } from '../support/faulty-store';
import { checkpointNoted } from '../support/lost-writes';
import { ROOT } from '../support/processes';
import { collect, eventually, gate } from '../support/waiting';
import { contracts, idOf, LETTER, worldTest } from '../support/world';

/** The send has lost its reply, and the worker has stopped before it could do anything about that. */
async function loseReplyAndStop(world, command, step) {
  const worker = await world.startWorker();
  const reply = gate();
  world.fault(command, step, { after: reply.pass, reply: 'lose' });
  const workflowId = await world.submit(command);
  await reply.reached;
  const stopped = worker.stop();
  reply.open();
  await stopped;
  expect((await world.journal(workflowId, step)).at(-1)).toMatchObject({ outcome: { status: 'unknown' } });
  return workflowId;
}

function ownLetter(world) {
  const folder = join(world.directory, 'templates', 'own');
  cpSync(join(ROOT, 'documents/templates', 'letter'), folder, { recursive: true });
  const source = join(folder, 'main.typ');
  return { edit: () => writeFileSync(source, `${readFileSync(source, 'utf8')}\nEdited.`) };
}
const withTemplates = (config) => {
  config.templates = 'templates';
};
const own = { document: { template: 'own', data: LETTER } };

worldTest("when the receipt's write fails, only the write is repeated", async (world) => {
  const store = faultyStore();
  await world.startWorker(store);
  const command = world.command('opaque');
  let failures = 0;
  store.onPut(idOf(command), async ({ type, write }) => {
    if (type === 'outcome' && ++failures <= 3) throw new Error('no space left');
    return write();
  });
  const { workflowId, steps } = await world.deliver(command);
  expect([failures, steps[0].receipt?.via]).toEqual([4, 'response']);
  expect(world.requests(workflowId, 'opaque')).toHaveLength(1);

  // A write that lands and reports an error is known by its bytes.
  const other = world.command('opaque');
  const reported = new Set();
  store.onPut(idOf(other), async ({ key, write }) => {
    const stored = await write();
    if (!reported.has(key) && reported.add(key)) throw new Error('timed out');
    return stored;
  });
  await world.wait(await world.submit(other), 'delivered');
  expect((await world.journal(idOf(other), 'opaque')).map(({ type }) => type)).toEqual(['claim', 'outcome']);
  expect(world.requests(idOf(other), 'opaque')).toHaveLength(1);
});

worldTest('a store that is down blocks the preparation, which goes on when it is resumed', async (world) => {
  const store = faultyStore();
  await world.startWorker(store);
  store.down = true;
  const status = await world.blockedBy(await world.submit(world.command('opaque')), 'the disk is away');
  const resumed = world.act(status, 'resume');
  const hasSignal = ({ events }) => events.some((event) => event.workflowExecutionSignaledEventAttributes);
  await eventually(async () => hasSignal(await world.handle(status.workflowId).fetchHistory()));
  store.down = false;
  expect(await resumed).toEqual({ status: 'applied' });
  await world.wait(status.workflowId, 'delivered');
  expect(world.effects(status.workflowId, 'opaque')).toHaveLength(1);
});

worldTest('a lost reply, then refused connections for ever, is unknown', async (world) => {
  const workflowId = await loseReplyAndStop(world, world.command('keyed'), 'keyed');
  await world.sandbox.close();
  await world.startWorker();
  expect((await world.wait(workflowId)).steps[0]).toMatchObject({
    state: 'outcome-unknown',
    attempts: 4,
    reasonCode: 'budget-spent',
  });
  expect(world.effects(workflowId, 'keyed')).toHaveLength(1);
});

worldTest(
  'with workers down until the dedupe window has passed, nothing is sent again',
  async (world) => {
    const workflowId = await loseReplyAndStop(world, world.command('keyed'), 'keyed');
    const [claim] = await world.journal(workflowId, 'keyed');
    await eventually(() => Date.now() > Date.parse(claim.at) + 12_000);
    await world.startWorker();
    const status = await world.wait(workflowId);
    expect(status.steps[0]).toMatchObject({ state: 'outcome-unknown', reasonCode: 'window-expired' });
    expect(await world.act(status, 'retry-safely')).toMatchObject({ status: 'rejected' });
    expect(world.requests(workflowId, 'keyed')).toHaveLength(1);
  },
  ({ destinations: { keyed } }) => {
    keyed.timeout = '5s';
    keyed.contract.dedupe = { window: '12s' };
    keyed.contract.withdraw = undefined;
  },
);

worldTest('a template that is edited between attempts does not change the bytes', async (world) => {
  const template = ownLetter(world);
  world.configure(withTemplates);
  const workflowId = await loseReplyAndStop(world, world.command('keyed', own), 'keyed');
  template.edit();
  await world.startWorker();
  await world.wait(workflowId, 'delivered');
  const [first, second] = world.requests(workflowId, 'keyed');
  expect(second.headers['content-digest']).toBe(first.headers['content-digest']);
  expect(world.effects(workflowId, 'keyed')).toHaveLength(1);
});

worldTest('a URL that changes between attempts gets no send while one is in doubt', async (world) => {
  const workflowId = await loseReplyAndStop(world, world.command('keyed'), 'keyed');
  world.configure((config, { url }) => {
    config.destinations.keyed.url = `${url}/opaque/documents`;
  });
  await world.startWorker();
  expect((await world.wait(workflowId)).steps[0]).toMatchObject({
    state: 'outcome-unknown',
    reasonCode: 'config-changed',
  });
  expect(world.requests(workflowId, 'keyed')).toHaveLength(1);
});

worldTest('a clock that moves on between attempts ends the repeats', async (world) => {
  const workflowId = await loseReplyAndStop(world, world.command('keyed'), 'keyed');
  await world.startWorker({
    adapt: (deps) => ({ ...deps, clock: { ...deps.clock, now: () => Date.now() + 7_200_000 } }),
  });
  expect((await world.wait(workflowId)).steps[0].reasonCode).toBe('window-expired');
  expect(world.requests(workflowId, 'keyed')).toHaveLength(1);
});

worldTest('a worker with another store does not send', async (world) => {
  const workflowId = await loseReplyAndStop(world, world.command('keyed'), 'keyed');
  const config = { store: { type: 'directory', path: 'other' }, destinations: contracts(world.sandbox.url) };
  expect(
    (await world.cli('doctor', '--adopt-store', '--config', world.file('other.yaml', config))).stdout,
  ).toContain('adopted');
  const stranger = await world.startWorker({ config: new Config(config, { directory: world.directory }) });
  await world.blockedBy(workflowId, 'is not the one that holds the delivery');
  expect(world.requests(workflowId, 'keyed')).toHaveLength(1);
  await stranger.stop();
  await world.cli('doctor', '--adopt-store');
  await world.startWorker();
  await world.wait(workflowId, 'delivered');
  expect(world.effects(workflowId, 'keyed')).toHaveLength(1);
});

worldTest(
  'a store that has lost journal entries does not send again, in an open run or a new one',
  async (world) => {
    await world.startWorker();
    const statuses = await Promise.all(
      ['opaque', 'opaque:lose-reply'].map((delivery) => world.deliver(world.command(delivery))),
    );
    await world.closed(statuses[0].workflowId);
    // A claim that is lost before its checkpoint would stop the whole store.
    await checkpointNoted();
    const [store, whole] = ['store', 'whole'].map((name) => join(world.directory, name));
    cpSync(store, whole, { recursive: true });
    for (const key of await collect(world.store.list('deliveries/')))
      if (key.includes('.send.')) await world.store.delete(key);

    for (const { workflowId } of statuses) {
      await world.client.refresh(workflowId);
      await eventually(() =>
        world.logs.some((line) => line.workflowId === workflowId && /lost journal entries/.test(line.error)),
      );
    }
    cpSync(whole, store, { recursive: true, force: false });
    await world.closed(statuses[0].workflowId);
    expect(await world.act(statuses[1], 'attach-receipt')).toEqual({ status: 'applied' });
    expect(world.sandbox.effects()).toHaveLength(2);
  },
);

worldTest(
  'lost bytes are made again; bytes that differ stop the step, which asks for a corrected request',
  async (world) => {
    const template = ownLetter(world);
    world.configure(withTemplates);
    const worker = await world.startWorker();
    const gated = [
      { id: 'first', destination: 'opaque', params: { fault: 'lose-reply' } },
      { destination: 'keyed', after: ['first'] },
    ];
    const [lost, damaged, changed] = await Promise.all(
      [1, 2, 3].map(() => world.deliver(world.command(gated, own))),
    );
    const path = ({ workflowId, artifact }) =>
      join(world.directory, 'store', documentKey(workflowId, artifact.digest));
    const go = (status) => world.act(status, 'attach-receipt', { step: 'first' });

    rmSync(path(lost));
    await go(lost);
    await world.wait(lost.workflowId, 'delivered');
    expect(world.effects(lost.workflowId, 'keyed')).toMatchObject([
      { documentDigest: lost.artifact!.digest },
    ]);

    await worker.stop();
    template.edit();
    writeFileSync(path(damaged), '%PDF-1.7 something else');
    rmSync(path(changed));
    await world.startWorker();
    for (const status of [damaged, changed]) {
      await go(status);
      const blocked = await world.wait(status.workflowId, 'blocked');
      expect(blocked.steps[1].reasonCode).toBe('integrity');
      expect(await world.act(blocked, 'resume', { step: 'keyed' })).toEqual({
        status: 'rejected',
        reason: expect.stringContaining('create a corrected request'),
      });
      expect(world.requests(status.workflowId, 'keyed')).toEqual([]);
    }
  },
);

worldTest(
  'a missing font stops the preparation before any send, and it goes on once the font is there',
  async (world) => {
    const worker = await world.startWorker();
    const status = await world.deliver(
      world.command('opaque', { document: { template: 'letter', data: { ...LETTER, body: '請求書' } } }),
    );
    expect(status).toMatchObject({ state: 'blocked', reasonCode: 'missing-glyph' });
    expect(await world.act(status, 'resume')).toEqual({ status: 'applied' });
    expect(world.requests(status.workflowId, 'opaque')).toEqual([]);

    await worker.stop();
    world.configure((config) => {
      config.fonts = [JAPANESE_FONTS];
    });
    await world.startWorker();
    await world.wait(status.workflowId, 'delivered');
    expect(world.effects(status.workflowId, 'opaque')).toHaveLength(1);
  },
);

worldTest('a rejected password blocks, and a rotated secret is picked up with no restart', async (world) => {
  world.file('token', 'the-old-password\n');
  world.configure(({ destinations }) => {
    destinations.opaque.headers = { Authorization: 'Bearer ${file:token}' };
    destinations.patient = { ...destinations.opaque, retry: { max: '1h' } };
  });
  world.sandbox.onRequest(({ headers: { authorization } }) =>
    authorization === 'Bearer the-new-password'
      ? undefined
      : { commit: false, reply: { status: 401, body: `bad: ${authorization}` } },
  );
  await world.startWorker();
  const [quick, patient] = await Promise.all(
    ['opaque', 'patient'].map((name) => world.deliver(world.command(name))),
  );
  expect(patient.steps[0]).toMatchObject({ state: 'blocked', reasonCode: 'credentials', attempts: 1 });
  rmSync(join(world.directory, 'token'));
  await world.wait(quick.workflowId, ({ steps }) => steps[0].reason?.includes('there is no such file'));

  world.file('token', 'the-new-password\n');
  await world.wait(quick.workflowId, 'delivered');
  expect(world.requests(patient.workflowId, 'patient')).toHaveLength(1);
  expect(await world.act(patient, 'resume')).toEqual({ status: 'applied' });
  await world.wait(patient.workflowId, 'delivered');
  expect(world.sandbox.effects()).toHaveLength(2);

  const kept = JSON.stringify([patient, await world.journal(patient.workflowId, 'patient'), world.logs]);
  expect(kept).toContain('bad: Bearer [secret]');
  expect(kept).not.toContain('the-old-password');
});

worldTest(
  'a destination that leaves the config blocks its unsent steps, and leaves those in doubt to review',
  async (world) => {
    const worker = await world.startWorker();
    const [blocked, doubt] = await Promise.all(
      ['opaque:401*', 'opaque:lose-reply'].map((one) => world.deliver(world.command(one))),
    );
    await worker.stop();
    world.configure((config) => {
      delete config.destinations.opaque;
    });
    await world.startWorker();
    const removed = await world.wait(
      blocked.workflowId,
      ({ steps }) => steps[0].reasonCode === 'destination-removed',
    );
    expect(removed.state).toBe('blocked');
    expect(await world.act(doubt, 'authorize-duplicate')).toEqual({
      status: 'rejected',
      reason: 'The destination is not in the config.',
    });
    expect((await world.client.status(doubt.workflowId))!.state).toBe('needs-review');
  },
);
