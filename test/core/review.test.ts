import { ACTION_LABELS } from '../../protocol/action-table';
import { effectKeyOf } from '../../protocol/identity';
import { readEvidence } from '../../store/evidence';
import { eventually } from '../support/waiting';
import { keyOf, useWorld } from '../support/world';

const world = useWorld();

const inReview = async (delivery = 'opaque:lose-reply', more?) =>
  world.wait(await world.submit(world.command(delivery, more)), 'needs-review');
const allowed = ({ steps }) => steps[0].actions.filter((one) => one.allowed).map(({ action }) => action);
const rejected = (reason) => ({ status: 'rejected', reason: expect.stringContaining(reason) });

test.concurrent('attach-receipt delivers without sending, and the evidence says who, when and why', async () => {
  const status = await inReview();
  expect(allowed(status)).toEqual(['attach-receipt', 'authorize-duplicate', 'waive', 'cancel']);
  const otherDigest = `sha256:${'0'.repeat(64)}`;
  expect(await world.act(status, 'attach-receipt', { artifactDigest: otherDigest })).toEqual(
    rejected('artifactDigest'),
  );
  expect(await world.act(status, 'attach-receipt', { reference: 'R-1', author: 'Ana' })).toEqual({
    status: 'applied',
  });

  const { state, steps } = (await world.client.status(status.workflowId))!;
  expect([state, steps[0].receipt]).toMatchObject([
    'delivered',
    { via: 'manual', reference: 'R-1', author: 'Ana' },
  ]);
  expect((await world.journal(status.workflowId, 'opaque')).at(-1)).toMatchObject({
    at: steps[0].receipt!.at,
    action: { author: 'Ana', evidence: 'Seen in the portal', reason: 'Same key' },
  });
  expect(world.requests(status.workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('authorize-duplicate allows one more send, under a new key, however often it is repeated', async () => {
  const command = world.command('opaque');
  world.fault(command, 'opaque', { reply: 'lose' });
  const status = await world.deliver(command);
  const action = world.action(status, 'authorize-duplicate');
  const verdicts = await Promise.all(
    [1, 2, 3].map(() => world.client.act(status.workflowId, action, { timeoutMs: 60_000 })),
  );
  expect(verdicts.map((verdict) => verdict.status).sort()).toEqual([
    'already-applied',
    'already-applied',
    'applied',
  ]);

  const { steps } = await world.wait(status.workflowId, 'delivered');
  expect(steps[0]).toMatchObject({
    effectKey: effectKeyOf(status.workflowId, 'opaque', 2),
    reasonCode: 'possible-duplicate',
  });
  expect(world.effects(status.workflowId, 'opaque')).toHaveLength(2);
});

test.concurrent('an authorised repeat whose reply is lost too goes back to review', async () => {
  const status = await inReview();
  await world.act(status, 'authorize-duplicate');
  const again = await world.wait(
    status.workflowId,
    ({ state, steps }) => state === 'needs-review' && steps[0].attempts === 2,
  );
  expect(world.effects(status.workflowId, 'opaque')).toHaveLength(2);
  expect(await world.act(again, 'waive')).toEqual({ status: 'applied' });
  expect((await world.handle(status.workflowId).result()).state).toBe('unresolved');
});

test.concurrent('retry-safely renews the budget under the same key, and is refused where that is not safe', async () => {
  const keyed = await inReview('keyed:lose-reply,500,500,500');
  expect(allowed(keyed)).toContain('retry-safely');
  expect(await world.act(keyed, 'retry-safely')).toEqual({ status: 'applied' });
  expect((await world.wait(keyed.workflowId, 'delivered')).steps[0].receipt!.via).toBe('replay');
  expect(world.effects(keyed.workflowId, 'keyed')).toHaveLength(1);

  const opaque = await inReview();
  expect(await world.act(opaque, 'retry-safely')).toEqual(
    rejected('no longer enforces the key, or never did'),
  );
  expect(await world.act(opaque, 'check-status')).toEqual(rejected('cannot be asked'));
  expect(world.requests(opaque.workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent.each([
  ['lose-reply', 'delivered'],
  ['lose-request', 'needs-review'],
])('check-status after %s asks and never sends', async (fault, state) => {
  const command = world.command(`lookup:${fault}`);
  const mend = world.sandbox.onRequest(({ method, key }) =>
    method === 'GET' && key === keyOf(command, 'lookup') ? { commit: false } : undefined,
  );
  const status = await world.deliver(command);
  expect(status.steps[0]).toMatchObject({ state: 'outcome-unknown', reasonCode: 'lookup-failed' });
  mend();

  expect(await world.act(status, 'check-status')).toEqual({ status: 'applied' });
  const checked = await world.wait(status.workflowId);
  expect(checked.state).toBe(state);
  expect(world.requests(status.workflowId, 'lookup')).toHaveLength(1);
  if (state === 'needs-review') {
    expect(checked.steps[0].reasonCode).toBe('safe-to-retry');
    expect(await world.act(checked, 'retry-safely')).toEqual({ status: 'applied' });
    await world.wait(status.workflowId, 'delivered');
  }
  expect(world.effects(status.workflowId, 'lookup')).toHaveLength(1);
});

test.concurrent('of two opposite decisions one applies, the other learns why not, and each keeps its verdict', async () => {
  const status = await inReview();
  const { workflowId } = status;
  const actions = [
    world.action(status, 'attach-receipt', { author: 'Ana' }),
    world.action(status, 'waive', { author: 'Ben' }),
  ];
  const send = (action) => world.client.act(workflowId, action, { timeoutMs: 60_000 });
  const verdicts = await Promise.all(actions.map(send));
  const won = verdicts.findIndex((verdict) => verdict.status === 'applied');
  const [winner, loser] = [actions[won], actions[1 - won]];
  expect(verdicts[1 - won]).toEqual(rejected(`${winner.author} chose “${ACTION_LABELS[winner.action]}”`));

  await world.closed(workflowId);
  expect(await send(winner)).toEqual({ status: 'already-applied' });
  expect(await send(loser)).toEqual(verdicts[1 - won]);
  expect(await send({ ...winner, author: 'Someone else' })).toMatchObject({ status: 'key-conflict' });
  expect((await world.closed(workflowId)).status.name).toBe('COMPLETED');
  const { actions: trail } = (await readEvidence(world.store, workflowId))!;
  expect(trail.map((one) => one.status).sort()).toEqual(['applied', 'rejected']);
  expect(world.requests(workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('bad signals are rejected with their field, and harm nothing', async () => {
  const status = await inReview();
  const handle = world.handle(status.workflowId);
  const waive = world.action(status, 'waive');
  const bad = {
    'must be an object whose "action" is one of': { key: 'a', action: 'mark-successful', author: 'x' },
    'residualRisk: is required': { ...waive, key: 'b', residualRisk: undefined },
    'evidence: must be at most 2000': { ...waive, key: 'c', evidence: 'x'.repeat(2001) },
    'longer than 10000 characters': { ...waive, key: 'd', evidence: 'x'.repeat(500_000) },
    'is not a step of this delivery': { ...waive, key: 'e', step: 'other' },
    'is still a placeholder': { ...waive, key: 'f', author: '<YOUR NAME>' },
    'The step has changed since you read it': { ...waive, key: 'g', stepRevision: 1 },
  };
  await handle.signal('act');
  await handle.signal('no-such-signal');
  for (const junk of [null, 7, 'waive', [], { key: {} }, new Uint8Array([1]), ...Object.values(bad)])
    await handle.signal('act', junk);
  const notJson = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{ not json') };
  await world.temporal.workflowService.signalWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: status.workflowId },
    signalName: 'act',
    input: { payloads: [notJson] },
  });
  await eventually(async () => ((await handle.query('verdict', 'g')) as any).status !== 'pending', 30_000);
  for (const [reason, { key }] of Object.entries(bad))
    expect(await handle.query('verdict', key)).toEqual(rejected(reason));

  expect(await world.client.status(status.workflowId)).toEqual(status);
  // An action that was malformed has not used up its key.
  expect(await world.client.act(status.workflowId, { ...waive, key: 'b' })).toEqual({ status: 'applied' });
});

test.concurrent("Temporal's UI has the story, and its signal resolves the review through the Temporal CLI", async () => {
  const key = `*inv* [x](http://127.0.0.1/) <b>${world.subject}`;
  const command = world.command('opaque', { key });
  world.fault(command, 'opaque', { reply: { status: 500, body: '![x](http://127.0.0.1/a.png) <img>' } });
  const { workflowId, steps } = await world.deliver(command);
  const handle = world.handle(workflowId);

  const description = await handle.describe();
  expect(await description.staticSummary()).toContain(
    'letter (\\*inv\\* \\[x\\](http\\://127.0.0.1/) \\<b\\>',
  );
  expect(description.searchAttributes).toMatchObject({
    Z29cState: ['needs-review'],
    Z29cSubject: [world.subject],
    Z29cKey: [key],
    Z29cDestinations: ['opaque'],
  });
  const { events } = await handle.fetchHistory();
  const summaries = events!
    .filter((event) => event.activityTaskScheduledEventAttributes || event.timerStartedEventAttributes)
    .map((event) => JSON.parse(Buffer.from(event.userMetadata!.summary!.data!).toString()));
  expect(summaries.slice(0, 3)).toEqual([
    'record the intent and make the document',
    'send to opaque (attempt 1)',
    'Wait, then look for a late outcome at opaque, which needs review',
  ]);

  const { currentDetails }: any = await handle.query('__temporal_workflow_metadata');
  expect(currentDetails).toContain(steps[0].effectKey);
  expect(currentDetails).toContain('\\!\\[x\\](http\\://127.0.0.1/a.png) \\<img\\>');
  const signal = /```json\n([^`]*"attach-receipt"[^`]*)```/
    .exec(currentDetails)![1]
    .replace(/<[A-Z ]+>/g, 'filled in');
  const sent = await world.temporalCli(
    'workflow',
    'signal',
    '--workflow-id',
    workflowId,
    '--name',
    'act',
    '--input',
    signal,
  );
  expect(sent.code).toBe(0);
  expect((await handle.result()).steps[0].receipt.via).toBe('manual');
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('a signal that is nested thousands of levels deep is rejected, and the review goes on', async () => {
  const status = await world.deliver(world.command('opaque:lose-reply'));
  const { workflowId } = status;
  const levels = 100_000;
  const data = Buffer.from(`{"key":"deep","action":${'['.repeat(levels)}${']'.repeat(levels)}}`);
  await world.temporal.workflowService.signalWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId },
    signalName: 'act',
    input: { payloads: [{ metadata: { encoding: Buffer.from('json/plain') }, data }] },
  });
  expect((await world.act(status, 'waive')).status).toBe('applied');
  expect(await world.handle(workflowId).query('verdict', 'deep')).toMatchObject({ status: 'rejected' });
});
