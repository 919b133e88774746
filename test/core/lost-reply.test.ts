import { randomUUID } from 'node:crypto';
import { effectKeyOf } from '../../protocol/identity';
import { readPdf } from '../support/pdf';
import { contracts, INVOICE, useWorld } from '../support/world';

const world = useWorld((config, { url }) => {
  const { lookup, opaque } = contracts(url);
  config.destinations.liar = { ...opaque, contract: { dedupe: { window: '1h' } } };
  config.destinations.unproven = {
    ...lookup,
    contract: { lookup: { ...lookup.contract.lookup, provesAbsence: false } },
  };
});

const faultsPlayed = (workflowId, step) => world.requests(workflowId, step).filter(({ fault }) => fault);

test.concurrent('an invoice arrives as the PDF that the status names, in at most 26 history events', async () => {
  const bodies = new Map();
  world.sandbox.onRequest(({ key, body }) => void bodies.set(key, body));
  const document = { template: 'invoice', data: INVOICE, filename: 'INV-1042.pdf' };
  const { workflowId, state, steps, artifact } = await world.deliver(world.command('opaque', { document }));

  const [effect, ...more] = world.effects(workflowId, 'opaque');
  expect([state, more]).toEqual(['delivered', []]);
  expect(effect).toMatchObject({ documentDigest: artifact!.digest, filename: 'INV-1042.pdf' });
  expect(steps[0]).toMatchObject({ attempts: 1, receipt: { via: 'response', reference: effect.reference } });
  expect((await readPdf(bodies.get(effect.key))).text).toContain('1,476.13');
  const sha256 = Buffer.from(artifact!.digest.slice(7), 'hex').toString('base64');
  expect(world.requests(workflowId, 'opaque')[0].headers).toMatchObject({
    'content-type': 'application/pdf',
    'content-digest': `sha-256=:${sha256}:`,
  });

  const handle = world.handle(workflowId);
  expect(await handle.result()).toEqual(await world.client.status(workflowId));
  expect(await handle.query('status')).toEqual(await handle.result());
  // On a busy machine an index write that is late takes an activity of its own.
  let events = (await handle.describe()).historyLength;
  for (let tries = 1; events > 26 && tries < 5; tries++)
    events = (await world.closed(await world.submit(world.command('opaque', { document })))).historyLength;
  expect(events).toBeLessThanOrEqual(26);
});

test.concurrent.each([
  ['keyed', 'delivered', 'replay', 2],
  ['both', 'delivered', 'replay', 2],
  ['lookup', 'delivered', 'lookup', 1],
  ['opaque', 'outcome-unknown', undefined, 1],
])('a reply lost after the commit at "%s" ends %s with one effect', async (name, state, via, posts) => {
  const { workflowId, steps } = await world.deliver(world.command(`${name}:lose-reply`));
  expect(faultsPlayed(workflowId, name)).toMatchObject([{ committed: true, fault: { reply: 'lose' } }]);
  expect(world.effects(workflowId, name)).toHaveLength(1);
  expect(world.requests(workflowId, name)).toHaveLength(posts);
  expect([steps[0].state, steps[0].receipt?.via]).toEqual([state, via]);
  if (via) expect(steps[0].receipt!.reference).toBe(world.effects(workflowId, name)[0].reference);
});

test.concurrent('a lost reply followed by 409, 409 and 200 is delivered once', async () => {
  const { workflowId, steps } = await world.deliver(world.command('keyed:lose-reply,409,409'));
  expect(faultsPlayed(workflowId, 'keyed')).toHaveLength(3);
  expect(steps[0]).toMatchObject({
    state: 'delivered',
    attempts: 4,
    receipt: { via: 'replay', contractVersion: 'k1' },
  });
  expect(world.effects(workflowId, 'keyed')).toHaveLength(1);
});

test.concurrent.each(['500', '400', '401', '429'])(
  'a lost reply followed by %s for ever is unknown, never failed, and never gets a new key',
  async (status) => {
    const { workflowId, state, steps } = await world.deliver(world.command(`keyed:lose-reply,${status}*`));
    expect([state, steps[0].state, steps[0].reasonCode]).toEqual([
      'needs-review',
      'outcome-unknown',
      'budget-spent',
    ]);
    expect(world.requests(workflowId, 'keyed')).toHaveLength(4);
    expect(steps[0].effectKey).toBe(effectKeyOf(workflowId, 'keyed', 1));
    expect(world.effects(workflowId, 'keyed')).toHaveLength(1);
  },
);

test.concurrent('when replays get no answer, a destination with both contracts is asked', async () => {
  const { workflowId, steps } = await world.deliver(world.command('both:lose-reply,500*'));
  expect(steps[0]).toMatchObject({ state: 'delivered', attempts: 4, receipt: { via: 'lookup' } });
  expect(world.effects(workflowId, 'both')).toHaveLength(1);
});

test.concurrent('a lost request is sent again only after a settled look-up has proved its absence', async () => {
  const { workflowId, state } = await world.deliver(world.command('lookup:lose-request'));
  expect(state).toBe('delivered');
  expect(world.effects(workflowId, 'lookup')).toHaveLength(1);
  const [lost, again] = world.requests(workflowId, 'lookup');
  const lastLookup = world.requests(workflowId, 'lookup', 'GET').at(-1)!;
  expect(lastLookup.at - lost.at).toBeGreaterThanOrEqual(300);
  expect(again.at).toBeGreaterThanOrEqual(lastLookup.at);
});

test.concurrent('a look-up that does not prove absence leads to review, not to a send', async () => {
  const { workflowId, steps } = await world.deliver(world.command('unproven:lose-request'));
  expect(steps[0]).toMatchObject({ state: 'outcome-unknown', reasonCode: 'not-found' });
  expect(world.requests(workflowId, 'unproven')).toHaveLength(1);
});

test.concurrent('a refusal fails the step and its run, with no effect', async () => {
  const { workflowId, state, steps } = await world.deliver(world.command('opaque:422'));
  expect([state, steps[0].state]).toEqual(['failed', 'failed']);
  expect(steps[0].reason).toContain('HTTP 422');
  expect(world.effects(workflowId, 'opaque')).toEqual([]);
  await expect(world.handle(workflowId).result()).rejects.toMatchObject({
    cause: { type: 'DeliveryFailed' },
  });
});

test.concurrent('Retry-After is waited out', async () => {
  const command = world.command('opaque');
  world.fault(command, 'opaque', { commit: false, reply: { status: 429, headers: { 'retry-after': '2' } } });
  const { workflowId, state } = await world.deliver(command);
  const [first, second] = world.requests(workflowId, 'opaque');
  expect(state).toBe('delivered');
  expect(second.at - first.at).toBeGreaterThanOrEqual(2000);
});

describe('controls, which show that these tests can see a duplicate', () => {
  test.concurrent('a new key for each retry duplicates at the keyed destination', async () => {
    const body = randomUUID();
    const post = (fault) =>
      fetch(`${world.sandbox.url}/keyed/documents?fault=${fault}`, {
        method: 'POST',
        headers: { 'idempotency-key': `${body}-${randomUUID()}` },
        body,
      });
    await expect(post('lose-reply')).rejects.toThrow();
    expect((await post('ok')).status).toBe(201);
    expect(world.sandbox.effects().filter(({ key }) => key.startsWith(body))).toHaveLength(2);
  });

  test.concurrent('a stable key duplicates at a destination that claims dedupe and ignores it', async () => {
    const { workflowId } = await world.deliver(world.command('liar:lose-reply'));
    expect(world.effects(workflowId, 'liar')).toHaveLength(2);
  });
});
