// No subject can read, change, stop or starve another's work.
import { randomBytes } from 'node:crypto';
import { Z29cClient } from '../../client';
import { accessRules, letterTo, openGateway } from '../support/gateway';
import { collect, eventually, gate } from '../support/waiting';
import { idOf, LETTER, type World, worldTest } from '../support/world';

const times = (count, make) => Promise.all(Array.from({ length: count }, make));
const otherOf = (world: World) => ({ subject: `other-${world.subject}` });
const deletions = (world: World) =>
  world.sandbox.requests.filter(({ method }) => method === 'DELETE').map(({ name }) => name);

/** The other subject's reviewer attaches `reference` to a send in doubt. */
async function attachAsOther(world: World, delivery: string, reference: string | undefined) {
  const doubt = await world.deliver(world.command(delivery, otherOf(world)));
  await world.act(doubt, 'attach-receipt', { reference });
  return world.wait(doubt.workflowId, 'delivered');
}

function withArchives(config) {
  const { keyed, lookup } = config.destinations;
  const unsure = { ...lookup.contract.lookup, provesAbsence: false };
  config.destinations = {
    blind: { ...keyed, contract: { withdraw: keyed.contract.withdraw } },
    asked: { ...lookup, contract: { ...lookup.contract, lookup: unsure } },
  };
}

worldTest(
  "a typed reference cannot withdraw another subject's document",
  async (world) => {
    await world.startWorker();
    const [blind, asked] = (await world.deliver(world.command(['blind', 'asked']))).steps.map(
      ({ receipt }) => receipt!.reference,
    );

    const unconfirmable = await attachAsOther(world, 'blind:lose-request', blind);
    expect(await world.act(unconfirmable, 'withdraw')).toEqual({
      status: 'rejected',
      reason: expect.stringContaining('A reviewer typed the reference'),
    });
    const unconfirmed = await attachAsOther(world, 'asked:lose-request', asked);
    await world.act(unconfirmed, 'withdraw');
    await world.wait(unconfirmed.workflowId, ({ steps }) => steps[0].withdrawal?.state === 'failed');
    expect(deletions(world)).toEqual([]);

    // Its own document is there, but the look-up was away at the time.
    const end = world.sandbox.onRequest(({ method }) =>
      method === 'GET' ? { reply: { status: 503 } } : undefined,
    );
    const mistyped = await attachAsOther(world, 'asked:lose-reply', asked);
    end();
    const [own] = world.effects(mistyped.workflowId, 'asked');
    await world.act(mistyped, 'withdraw');
    await world.wait(mistyped.workflowId, 'withdrawn');
    expect(deletions(world)).toEqual([own.reference]);
  },
  withArchives,
);

worldTest(
  "a typed reference is enough at a destination that is the subject's alone, but a missing one is not",
  async (world) => {
    world.configure((config) => {
      config.destinations.blind.subjects = [otherOf(world).subject];
    });
    await world.startWorker();
    const nameless = await attachAsOther(world, 'blind:lose-reply', undefined);
    expect(nameless.steps[0].actions).toContainEqual({
      action: 'withdraw',
      allowed: false,
      reason: expect.stringContaining('has no reference'),
    });
    const doubt = await world.deliver(world.command('blind:lose-reply', otherOf(world)));
    const [{ reference }] = world.effects(doubt.workflowId, 'blind');
    await world.act(doubt, 'attach-receipt', { reference });
    await world.act(doubt, 'withdraw');
    await world.wait(doubt.workflowId, 'withdrawn');
    expect(deletions(world)).toEqual([reference]);
  },
  withArchives,
);

worldTest(
  "a destination's subjects hide it from the others, and are checked again before a send",
  async (world) => {
    world.configure((config) => {
      config.access = accessRules(world.subject);
      config.destinations.opaque.subjects = [world.subject];
    });
    const worker = await world.startWorker();
    const gateway = await openGateway(world);
    const namesFor = async (as) =>
      (await gateway.call('GET /v1/capabilities', { as })).json.destinations.map(({ name }) => name);
    expect(await namesFor('both')).toContain('opaque');
    expect(await namesFor('stranger')).not.toContain('opaque');
    const submit = (as) => gateway.call('POST /v1/deliveries', { as, key: 'k', body: letterTo('opaque') });
    expect((await submit('stranger')).json.problems).toEqual([
      {
        field: 'deliveries[0].destination',
        message: expect.stringMatching(/use one of: keyed, lookup, both$/),
      },
    ]);
    await world.wait((await submit('both')).json.workflowId, 'delivered');
    await gateway.stop();

    const unchecked = await world.deliver(world.command('opaque', otherOf(world)));
    expect([unchecked.state, world.requests(unchecked.workflowId, 'opaque')]).toEqual(['blocked', []]);
    await worker.stop();
    world.configure((config) => void config.destinations.opaque.subjects.push(otherOf(world).subject));
    await world.startWorker();
    await world.wait(unchecked.workflowId, 'delivered');
  },
);

worldTest(
  "one subject's renders hold up neither another's letter nor anyone's action",
  async (world) => {
    const slow = gate();
    let held = 0;
    await world.startWorker({
      adapt(deps) {
        const render = async (template, data) => {
          if (data.title === 'slow' && ++held) await slow.pass();
          return deps.documents.render(template, data);
        };
        return { ...deps, documents: { ...deps.documents, render } };
      },
    });
    try {
      const submitSlow = () =>
        world.submit(
          world.command('opaque', { document: { template: 'letter', data: { ...LETTER, title: 'slow' } } }),
        );
      const rendering = await submitSlow();
      await slow.reached;
      // More than the slots that 0.1.0 had for all work.
      const others: any[] = await times(44, submitSlow);
      const queued = await submitSlow();
      await eventually(() => held >= 24);

      const letter = await world.wait(
        await world.submit(world.command('opaque:lose-reply', otherOf(world))),
        'needs-review',
      );
      expect(await world.act(letter, 'waive')).toEqual({ status: 'applied' });
      expect((await world.wait(queued, 'preparing')).reason).toBeUndefined();
      for (const workflowId of [rendering, queued]) {
        await world.client.act(
          workflowId,
          { key: 'k', action: 'cancel', author: 'clerk' },
          { timeoutMs: 60_000 },
        );
        expect((await world.handle(workflowId).result()).state).toBe('cancelled');
      }
      // An action that changes nothing must not leave its delivery without a next move.
      await world.client.act(
        others[0],
        { key: 'k', action: 'withdraw', author: 'clerk' },
        { timeoutMs: 60_000 },
      );
      slow.open();
      for (const workflowId of others) await world.wait(workflowId, 'delivered');
      expect(world.sandbox.effects()).toHaveLength(others.length + 1);
    } finally {
      slow.open();
    }
  },
  (config) => {
    config.destinations = { opaque: config.destinations.opaque };
  },
);

worldTest(
  'subjects take turns at a destination with limits',
  async (world) => {
    await world.startWorker();
    const replies = gate();
    world.sandbox.onRequest(() => ({ after: replies.pass }));
    const queue = async (more?) =>
      world.wait(await world.submit(world.command('opaque', more)), 'delivering');
    const backlog: any[] = await times(20, () => queue());
    const late = await queue(otherOf(world));
    await eventually(
      async () => (await world.handle(late.workflowId).describe()).raw.pendingActivities?.length,
    );
    replies.open();
    for (const { workflowId } of [late, ...backlog]) await world.wait(workflowId, 'delivered');
    expect(world.sandbox.requests.findIndex(({ key }) => key === late.steps[0].effectKey)).toBeLessThan(6);
  },
  (config) => {
    Object.assign(config.destinations.opaque, { concurrency: 1, rate: '5/s', timeout: '5m' });
  },
);

worldTest('a start or a signal under an unknown key spoils neither a list nor a review', async (world) => {
  const worker = await world.startWorker();
  const env = { ...world.env, Z29C_PAYLOAD_KEYS: `unknown:${randomBytes(32).toString('base64')}` };
  const stranger = Z29cClient.fromEnvironment({ callTimeoutMs: 30_000 }, env);
  const review = await world.deliver(world.command('opaque:lose-reply'));
  const command = world.command('keyed');
  await stranger.submit(command);
  await stranger.temporal.client.workflow
    .getHandle(review.workflowId)
    .signal('act', world.action(review, 'waive'));

  const rows = await eventually(async () => {
    const listed = await collect(world.client.list({ subject: world.subject }));
    return listed.length === 2 && listed;
  });
  expect(rows.find(({ key }) => key === command.key)).toMatchObject({
    state: 'recorded',
    reason: expect.stringContaining('Z29C_PAYLOAD_KEYS'),
  });
  expect(await world.act(review, 'waive')).toEqual({ status: 'applied' });

  // The start was sound, so it goes on once the workers have its key.
  await worker.stop();
  await world.startWorker({ env });
  expect((await stranger.wait(idOf(command), { timeoutMs: 90_000 })).state).toBe('delivered');
  await stranger.close();
});
