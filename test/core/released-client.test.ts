// Services upgrade their client long after the workers, and programs that call the HTTP API never do.

import type { Z29cClient } from '../../client/client';
import type { Status } from '../../protocol/status';
import { goldenData } from '../e-invoices/golden';
import { EVENT_SECRET, signed } from '../support/events';
import { useGateway } from '../support/gateway';
import { collect, eventually } from '../support/waiting';
import { idOf } from '../support/world';
import { releasedClient } from '../upgrade/frozen-package';
import { apiBreaks } from '../upgrade/openapi';
import { readFixture, releases } from '../upgrade/releases';

const { world, gateway } = useGateway(({ destinations }) => {
  destinations.patient = { ...destinations.opaque, retry: { initial: '1h', max: '1h' } };
  destinations.private = { ...destinations.opaque, subjects: ['someone-else'] };
  destinations.reporting = { ...destinations.opaque, events: { secret: EVENT_SECRET } };
  destinations.down = destinations.patient;
  destinations.blind = {
    ...destinations.keyed,
    contract: { withdraw: destinations.keyed.contract.withdraw },
  };
});

const reach = async (deliveries: string, until: string | ((status: Status) => unknown), more?: object) =>
  world.wait(await world.submit(world.command(deliveries, more)), until);

async function afterAction(status: Status, action: string, until: string | ((status: Status) => unknown)) {
  expect(await world.act(status, action)).toMatchObject({ status: 'applied' });
  return world.wait(status.workflowId, until);
}

/**
 * Each brings a delivery to rest with today's client and returns its status, which every released client
 * must then read, find, list and wait for. Add one for each new thing that a status can hold.
 */
const SCENARIOS: Record<string, () => Promise<Status>> = {
  delivered: () => reach('keyed:lose-reply', 'delivered'),
  refused: () => reach('opaque:422', 'failed'),
  blocked: () => reach('patient:401', 'blocked'),
  'backing off': () => reach('patient:429', ({ steps }) => steps[0].reasonCode === 'backoff'),
  'in review': () => reach('opaque:lose-reply', 'needs-review'),
  'with data that the template refuses': () =>
    reach('opaque', 'failed', { document: { template: 'letter', data: {} } }),
  "at another subject's destination": () => reach('private', 'blocked'),
  async parked() {
    await Promise.all([1, 2, 3, 4, 5].map(() => reach('down:401', 'blocked')));
    return reach('down:401', 'blocked');
  },
  'denied a withdrawal for a reason that 0.1.0 lacks': async () =>
    afterAction(await reach('blind:lose-reply', 'needs-review'), 'attach-receipt', 'delivered'),
  async abridged() {
    const deliveries = Array.from({ length: 20 }, (_, index) => ({
      id: `step-${index}`,
      destination: 'opaque',
      params: { long: true },
    }));
    const reply = { status: 201, body: JSON.stringify({ id: '語'.repeat(1000) }) };
    world.sandbox.onRequest(({ url }) => (url.searchParams.has('long') ? { reply } : undefined));
    return world.wait(
      await world.submit(world.command(deliveries)),
      ({ state, steps }) => state === 'delivered' && steps.some(({ abridged }) => abridged),
    );
  },
  async 'acted on after Temporal had forgotten it'() {
    const { workflowId } = await reach('lookup', 'delivered');
    await world.closed(workflowId);
    await world.client.deleteRuns(workflowId);
    await gateway.call(`POST /v1/deliveries/${workflowId}/actions`, {
      key: 'late',
      body: { action: 'withdraw' },
    });
    return world.wait(workflowId, 'withdrawn');
  },
  async 'a copy, with an attachment'() {
    const { workflowId: from } = await reach('opaque', 'delivered');
    return reach('opaque', 'delivered', {
      document: { from },
      attachments: [{ from, filename: 'Again.pdf' }],
    });
  },
  async 'of a file that is not a PDF'() {
    const command = world.command('opaque', { document: { file: world.file('data.xml', '<a/>') } });
    await world.cli('send', world.file('xml.json', command));
    return world.wait(idOf(command), 'delivered');
  },
  'of an XRechnung': () =>
    reach('opaque', 'delivered', {
      document: { template: 'invoice', data: { ...goldenData('invoice'), format: 'xrechnung' } },
    }),
  'waiting for a report': () => reach('reporting:lose-reply', ({ steps }) => steps[0].listening),
  async 'settled by a bounce'() {
    const { workflowId, steps } = await reach('reporting:lose-reply', ({ steps }) => steps[0].listening);
    await gateway.call(
      'POST /v1/events/reporting',
      signed({ effectKey: steps[0].effectKey, status: 'bounced' }),
    );
    return world.wait(workflowId, 'delivered');
  },
  scheduled: () =>
    reach('opaque', ({ steps }) => steps[0].hold === 'scheduled', { notBefore: '2999-01-01T00:00:00Z' }),
  'held for approval': () => reach('opaque', ({ steps }) => steps[0].hold === 'approval', { approval: true }),
  approved: async () =>
    afterAction(
      await reach('opaque', ({ steps }) => steps[0].hold === 'approval', { approval: true }),
      'approve',
      'delivered',
    ),
  async 'in a paused batch'() {
    await world.client.batches.act(
      { subject: world.subject, name: 'paused' },
      { action: 'pause', key: 'pause', author: 'Ana' },
      { timeoutMs: 90_000 },
    );
    return reach('opaque', ({ steps }) => steps[0].hold === 'paused', { metadata: { batch: 'paused' } });
  },
  async 'released by a stored batch'() {
    const command = world.command('opaque');
    await world.cli('batch', world.file('stored.jsonl', command), '--at', '2020-01-01T00:00:00Z', '--wait');
    return world.wait(idOf(command), 'delivered');
  },
  async 'handed over by the express lane'() {
    const command = world.command('opaque:lose-reply');
    await world.cli('batch', world.file('express.jsonl', command), '--express', '--wait');
    return world.wait(idOf(command), 'needs-review');
  },
  waived: async () => afterAction(await reach('opaque:lose-reply', 'needs-review'), 'waive', 'unresolved'),
  withdrawn: async () =>
    afterAction(
      await reach('lookup', 'delivered'),
      'withdraw',
      ({ steps }) => steps[0].withdrawal?.state === 'delivered',
    ),
};

/** What a program decides by. */
const essence = ({ workflowId, state, digest, artifact, steps }: Status) => ({
  workflowId,
  state,
  digest,
  document: artifact?.digest,
  steps: steps.map(({ id, state, effectKey, receipt }) => ({
    id,
    state,
    effectKey,
    reference: receipt?.reference,
  })),
});

describe.each(releases())('release %s', (version) => {
  const library = releasedClient(version);
  let client: Z29cClient;
  beforeAll(() => {
    client = library.Z29cClient.fromEnvironment({ callTimeoutMs: 30_000 }, world.env);
  });
  afterAll(() => client.close());

  test.concurrent.each(Object.keys(SCENARIOS))('reads a delivery that is %s', async (name) => {
    const status = await SCENARIOS[name]();
    const { workflowId, subject, key, state } = status;
    const listed = await eventually(async () =>
      (await collect(client.list({ subject, state }))).find(
        (row) => row.workflowId === workflowId && row.revision >= status.revision,
      ),
    );
    const read = [
      await client.status(workflowId),
      await client.findByKey(subject!, key!),
      await client.wait(workflowId, { until: (seen) => seen.state === state }),
      listed,
    ];
    for (const each of read) expect(essence(each!)).toEqual(essence(status));
  });

  test.concurrent("submits once, whichever release's client repeats it", async () => {
    const command = world.command('opaque');
    const { status, workflowId }: any = await client.submit(command);
    expect(status).toBe('accepted');
    expect(await client.wait(workflowId)).toMatchObject({ state: 'delivered' });
    for (const either of [client, world.client]) {
      expect(await either.submit(command)).toMatchObject({ status: 'already-accepted', workflowId });
      const other = { ...command, deliveries: [{ destination: 'keyed' }] };
      expect(await either.submit(other)).toMatchObject({ status: 'key-conflict' });
    }
    expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
  });

  test.concurrent('settles a review, and then acts on the closed delivery', async () => {
    const { workflowId }: any = await client.submit(world.command(['opaque:lose-reply', 'lookup']));
    const status = await client.wait(workflowId, {
      until: ({ steps }) => steps[0]?.state === 'outcome-unknown' && steps[1]?.state === 'delivered',
    });
    const act = (action) => client.act(workflowId, action, { timeoutMs: 90_000 });
    const attach = world.action(status, 'attach-receipt', { step: 'opaque' });
    expect(await act(world.action(status, 'retry-safely', { step: 'opaque' }))).toMatchObject({
      status: 'rejected',
    });
    expect(await act(attach)).toMatchObject({ status: 'applied' });
    expect(await act(attach)).toMatchObject({ status: 'already-applied' });
    await world.closed(workflowId);

    expect(await act(world.action(status, 'withdraw', { step: 'lookup' }))).toMatchObject({
      status: 'applied',
    });
    await client.wait(workflowId, { until: ({ steps }) => steps[1].withdrawal?.state === 'delivered' });
    expect(world.requests(workflowId, 'opaque')).toHaveLength(1);
    expect(world.sandbox.requests.filter(({ method }) => method === 'DELETE')).not.toEqual([]);
  });

  test.concurrent('decides on many rows at once', async () => {
    const row = await client.status((await reach('opaque:lose-reply', 'needs-review')).workflowId);
    const decision = { action: 'waive', key: 'many', author: 'Ana', residualRisk: 'None' };
    const verdicts = await library.actOnMany(client, [row], decision, { timeoutMs: 90_000 });
    expect(verdicts).toMatchObject([{ status: 'applied' }]);
    await world.wait(row!.workflowId, 'unresolved');
  });

  test("has an OpenAPI document that today's only adds to", async () => {
    const { json } = await gateway.call('GET /openapi.json');
    // Evidence shows a journal as it is stored, so it passes on a later release's reasons.
    const passedOn = /\/evidence 200\..*\.reason\.code may now be any value$/;
    // Only a token that the config gives the new role has it.
    const ownRole = /\/session 200\.roles\[\] may now be approver$/;
    const breaks = apiBreaks(readFixture(version, 'openapi.json'), json);
    expect(breaks.filter((text) => !passedOn.test(text) && !ownRole.test(text))).toEqual([]);
  });
});

test('the OpenAPI check finds what is gone, stricter or unforeseen, and lets the rest grow', () => {
  const [old, changed] = [readFixture('0.1.0', 'openapi.json'), readFixture('0.1.0', 'openapi.json')];
  const only = ({ paths, components }, path) => ({ components, paths: { [path]: paths[path] } });
  const request = changed.paths['/v1/deliveries'].post.requestBody.content['application/json'].schema;
  const status = changed.components.schemas.Status;
  request.properties.later = { type: 'string' };
  request.properties.deliveries.maxItems++;
  status.properties.later = { type: 'string' };
  expect(apiBreaks(old, changed)).toEqual([]);

  delete changed.paths['/v1/uploads'];
  delete request.properties.deadline;
  request.required.push('later');
  request.properties.deliveries.maxItems = 2;
  status.properties.state.enum.push('paused');
  status.required = status.required.filter((name) => name !== 'steps');
  expect(apiBreaks(only(old, '/v1/uploads'), changed)).toEqual(['PUT /v1/uploads is gone']);
  expect(apiBreaks(old, changed)).toEqual(
    expect.arrayContaining([
      'POST /v1/deliveries body.deadline is gone',
      'POST /v1/deliveries body.later is now required',
      'POST /v1/deliveries body.deliveries has a tighter maxItems',
      'GET /v1/operations/{key} 200.state may now be paused',
      'GET /v1/operations/{key} 200.steps is now optional',
    ]),
  );
});
