import { setTimeout as sleep } from 'node:timers/promises';
import { readEvidence } from '../../store/evidence';
import { intentKey } from '../../store/layout';
import { useWebhook } from '../support/batches';
import { faultyStore } from '../support/faulty-store';
import { letterTo, useGateway } from '../support/gateway';
import { eventually, gate } from '../support/waiting';
import { idOf, statesOf, worldTest } from '../support/world';

const webhook = useWebhook();
const { world, gateway } = useGateway((config) => {
  config.notifications = webhook.settings();
  config.destinations.guarded = { ...config.destinations.opaque, approval: 'required' };
});

const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();
const held = (workflowId, hold, within = world) =>
  within.wait(workflowId, ({ steps }) => steps.some((step) => step.hold === hold));
const batchAction = (within, name, action, key = action) =>
  within.client.batches.act(
    { subject: within.subject, name },
    { action, key, author: 'Ben' },
    { timeoutMs: 90_000 },
  );

test.concurrent('a scheduled delivery has its document, and goes once and not early, through a reset and a restart', async () => {
  const notBefore = inSeconds(15);
  const workflowId = await world.submit(world.command('opaque', { notBefore }));
  const status = await held(workflowId, 'scheduled');
  expect(status).toMatchObject({
    state: 'delivering',
    notBefore,
    artifact: {},
    steps: [{ state: 'waiting', nextAttemptAt: notBefore }],
  });
  await world.reset(workflowId);
  await world.handle(workflowId).terminate();
  await world.act(status, 'resume');
  await world.wait(workflowId, 'delivered');
  const requests = world.requests(workflowId, 'opaque');
  expect(requests).toHaveLength(1);
  expect(requests[0].at).toBeGreaterThanOrEqual(Date.parse(notBefore));
});

test.concurrent('a scheduled delivery can be cancelled, and an earlier release could not read it', async () => {
  const file = world.file('later.json', world.command('opaque'));
  const { stdout } = await world.cli('send', file, '--at', '2999-06-01 09:00 Europe/Berlin');
  expect(stdout).toContain('It goes no earlier than 2999-06-01T07:00:00.000Z');
  const status = await held(/delivery-\w+/.exec(stdout)![0], 'scheduled');
  expect(JSON.parse(String(await world.store.get(intentKey(status.workflowId)))).v).toBe(3);
  await world.act(status, 'cancel');
  expect((await world.wait(status.workflowId, 'cancelled')).steps[0].hold).toBeUndefined();
  expect(world.requests(status.workflowId, 'opaque')).toEqual([]);
});

test.concurrent('a time is part of the command, and must lie before its deadline', async () => {
  const command = world.command('opaque', { notBefore: '2999-01-01T01:00:00+01:00' });
  await world.submit(command);
  expect(
    await world.client.submit({ ...command, notBefore: '2999-01-01T00:00:00Z', approval: false }),
  ).toMatchObject({ status: 'already-accepted' });
  expect(await world.client.submit({ ...command, notBefore: undefined })).toMatchObject({
    status: 'key-conflict',
  });
  await expect(
    world.client.submit(world.command('opaque', { notBefore: inSeconds(60), deadline: inSeconds(30) })),
  ).rejects.toThrow('must be later than notBefore');
});

test.concurrent('an approval is announced, names the document, and can be a plain signal', async () => {
  const command = world.command(['opaque', { destination: 'keyed', after: ['opaque'] }], { approval: true });
  const { code, json: status } = await world.cli(
    'send',
    world.file('approval.json', command),
    '--wait',
    '--json',
  );
  const { workflowId } = status;
  expect([code, ...status.steps.map(({ hold }) => hold)]).toEqual([3, 'approval', 'approval']);
  await webhook.heard(workflowId, 'delivery.needs-approval');
  expect(await world.act(status, 'approve', { artifactDigest: `sha256:${'0'.repeat(64)}` })).toMatchObject({
    status: 'rejected',
    reason: expect.stringContaining('artifactDigest'),
  });
  expect(await world.act(status, 'resume')).toMatchObject({ status: 'rejected' });
  await world.reset(workflowId);
  await held(workflowId, 'approval');
  expect(world.requests(workflowId, 'opaque')).toEqual([]);

  const approval = world.action(status, 'approve', { author: 'Dee', reason: 'Checked' });
  await world.handle(workflowId).signal('act', approval);
  const { steps } = await world.wait(workflowId, 'delivered');
  expect(steps.map((step) => step.approval?.author)).toEqual(['Dee', 'Dee']);
  expect(await world.client.act(workflowId, approval)).toMatchObject({ status: 'already-applied' });
  expect(await world.act(status, 'approve')).toMatchObject({
    status: 'rejected',
    reason: 'Dee has already approved it.',
  });
  const evidence = await readEvidence(world.store, workflowId);
  expect(
    evidence!.actions.filter(({ status, action }) => status === 'applied' && action.action === 'approve'),
  ).toMatchObject([{ action: approval }]);
  expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
  expect(webhook.about(workflowId).filter(({ type }) => type.includes('approval'))).toHaveLength(1);
});

test.concurrent('a deadline ends the wait for an approval', async () => {
  const workflowId = await world.submit(world.command('opaque', { approval: true, deadline: inSeconds(6) }));
  const status = await world.wait(workflowId, 'failed');
  // On a busy machine the deadline passes before the document is made.
  const artifactDigest = status.artifact?.digest ?? `sha256:${'0'.repeat(64)}`;
  expect(await world.act(status, 'approve', { artifactDigest })).toMatchObject({ status: 'rejected' });
  expect(world.requests(workflowId, 'opaque')).toEqual([]);
});

test.concurrent('a destination can ask for approval, which takes the role and a second person', async () => {
  const body = letterTo('guarded', undefined, {
    deliveries: [{ destination: 'guarded' }, { destination: 'keyed' }],
  });
  const { workflowId } = (await gateway.call('POST /v1/deliveries', { as: 'boss', key: 'guarded', body }))
    .json;
  // Repeating it does not make another person its sender.
  await gateway.call('POST /v1/deliveries', { as: 'sender', key: 'guarded', body });
  const status = await world.wait(workflowId, ({ steps }) => steps[0].hold && steps[1].receipt);
  expect(status.sender).toBe('Eli');
  await eventually(async () =>
    (await gateway.call('GET /v1/deliveries?hold=approval', { as: 'approver' })).json.deliveries.some(
      (row) => row.workflowId === workflowId,
    ),
  );
  const act = async (as, action: object = { action: 'approve', artifactDigest: status.artifact!.digest }) =>
    (await gateway.call(`POST /v1/deliveries/${workflowId}/actions`, { as, key: `by-${as}`, body: action }))
      .status;
  expect([
    await act('both'),
    await act('boss'),
    await act('stranger'),
    await act('approver', { action: 'withdraw', step: 'keyed' }),
  ]).toEqual([403, 403, 404, 403]);
  expect(world.requests(workflowId, 'guarded')).toEqual([]);
  expect(await act('approver')).toBe(200);
  await world.wait(workflowId, 'delivered');
  expect(world.effects(workflowId, 'guarded')).toHaveLength(1);
});

test.concurrent('a pause holds a repeat whose reply was lost, and keeps it in doubt', async () => {
  const command = world.command('keyed', { metadata: { batch: 'repeat' } });
  const reply = gate();
  world.fault(command, 'keyed', { after: reply.pass, reply: 'lose' });
  const workflowId = await world.submit(command);
  await reply.reached;
  await batchAction(world, 'repeat', 'pause');
  reply.open();
  expect(statesOf(await held(workflowId, 'paused'))).toEqual({ keyed: 'checking' });
  await sleep(1000);
  expect(world.requests(workflowId, 'keyed')).toMatchObject([{ committed: true }]);
  await batchAction(world, 'repeat', 'resume');
  expect((await world.wait(workflowId, 'delivered')).steps[0].receipt!.via).toBe('replay');
  expect(world.effects(workflowId, 'keyed')).toHaveLength(1);
});

test.concurrent("a batch's cancellation stops what waits, but not a later delivery or another subject's", async () => {
  const inBatch = (more) =>
    world.submit(world.command('opaque', { metadata: { batch: 'monthly' }, ...more }));
  const later = { notBefore: '2999-01-01T00:00:00Z' };
  const [ours, theirs] = [
    await inBatch(later),
    await inBatch({ ...later, subject: `other-${world.subject}` }),
  ];
  await Promise.all([held(ours, 'scheduled'), held(theirs, 'scheduled')]);
  await batchAction(world, 'monthly', 'cancel');
  expect((await world.wait(ours, 'cancelled')).steps[0].reason).toContain('Ben cancelled its batch');
  await world.wait(await inBatch({}), 'delivered');
  await world.client.refresh(theirs);
  expect((await world.client.status(theirs))!.steps[0].hold).toBe('scheduled');
});

worldTest('a worker that froze before its claim landed does not send after a pause', async (own) => {
  const store = faultyStore();
  await own.startWorker({ adapt: store.adapt });
  const command = own.command('opaque', { metadata: { batch: 'frozen' } });
  const claim = gate();
  store.onPut(idOf(command), async ({ type, write }) => {
    if (type === 'claim') await claim.pass();
    return write();
  });
  const workflowId = await own.submit(command);
  await claim.reached;
  await batchAction(own, 'frozen', 'pause');
  claim.open();
  await held(workflowId, 'paused', own);
  expect(await own.journal(workflowId, 'opaque')).toMatchObject([
    { type: 'claim' },
    { outcome: { status: 'no-effect', message: expect.stringContaining('stopped just before') } },
  ]);
  expect(own.requests(workflowId, 'opaque')).toEqual([]);

  await batchAction(own, 'frozen', 'resume');
  await own.wait(workflowId, 'delivered');
  expect(own.effects(workflowId, 'opaque')).toHaveLength(1);
});

worldTest('an approval counts though it reaches a worker that lacks the destination', async (own) => {
  const addGuarded = ({ destinations }) =>
    Object.assign(destinations, { guarded: { ...destinations.opaque, approval: 'required' } });
  own.configure(addGuarded);
  const first = await own.startWorker();
  const status = await held(await own.submit(own.command('guarded')), 'approval', own);
  await first.stop();

  own.configure(({ destinations }) => delete destinations.guarded);
  const second = await own.startWorker();
  const approval = { action: 'approve', key: 'yes', author: 'Dee', artifactDigest: status.artifact.digest };
  expect(await own.client.act(status.workflowId, approval, { timeoutMs: 90_000 })).toEqual({
    status: 'applied',
  });
  await second.stop();

  own.configure(addGuarded);
  await own.startWorker();
  await own.act(status, 'resume');
  await own.wait(status.workflowId, 'delivered');
  expect(own.sandbox.effects()).toHaveLength(1);
});
