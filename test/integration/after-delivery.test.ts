import { readEvidence } from '../../store/evidence';
import { readDocument } from '../../store/records';
import { collect, eventually } from '../support/waiting';
import { LETTER, useWorld } from '../support/world';

const world = useWorld();

const withdrawalsOf = ({ steps }) =>
  world.sandbox.effects().filter(({ withdraws }) => withdraws === steps[0].receipt.reference);
const onWithdrawal = ({ steps }, faults) => {
  const left = [...faults];
  world.sandbox.onRequest(({ method, name }) =>
    method === 'DELETE' && name === steps[0].receipt.reference ? left.shift() : undefined,
  );
  return () => expect(left).toEqual([]);
};

test.concurrent('a settled delivery is withdrawn once, by a new run, with the limits shown before and after', async () => {
  const status = await world.deliver(world.command('lookup'));
  const { workflowId } = status;
  const first = await world.closed(workflowId);
  expect(status.steps[0].withdrawalLimits).toBe('Only until it is printed.');

  const action = world.action(status, 'withdraw');
  expect(await world.client.act(workflowId, action)).toEqual({
    status: 'applied',
    reason: expect.stringContaining('Only until it is printed.'),
  });
  const { steps } = await world.wait(workflowId, 'withdrawn');
  expect(steps[0]).toMatchObject({
    state: 'withdrawn',
    receipt: status.steps[0].receipt,
    withdrawal: { limits: 'Only until it is printed.' },
  });
  expect(steps[0].withdrawal!.effectKey).not.toBe(steps[0].effectKey);
  expect((await world.closed(workflowId)).runId).not.toBe(first.runId);

  expect(await world.client.act(workflowId, action)).toMatchObject({ status: 'already-applied' });
  expect(await world.act(status, 'withdraw')).toMatchObject({ status: 'rejected' });
  expect(withdrawalsOf(status)).toHaveLength(1);
  expect(world.requests(workflowId, 'lookup')).toHaveLength(1);

  // Four runs, one row: the first run's "delivered" is no longer this delivery's state.
  const rowsIn = async (state?) =>
    (await collect(world.client.list({ state }))).filter((row) => row.workflowId === workflowId);
  await eventually(async () => (await rowsIn('withdrawn')).length && !(await rowsIn('delivered')).length);
  expect(await rowsIn()).toMatchObject([{ state: 'withdrawn' }]);
});

test.concurrent("a withdrawal's lost reply is replayed where the contract covers it", async () => {
  const status = await world.deliver(world.command('keyed'));
  const fired = onWithdrawal(status, [{ reply: 'lose' }]);
  await world.act(status, 'withdraw');
  expect((await world.wait(status.workflowId, 'withdrawn')).steps[0].withdrawal!.receipt!.via).toBe('replay');
  fired();
  expect(withdrawalsOf(status)).toHaveLength(1);
});

test.concurrent.each([
  ['attach-receipt', 'withdrawn'],
  ['waive', 'unresolved'],
])('a withdrawal in doubt is not repeated, and %s ends it as %s', async (action, state) => {
  const status = await world.deliver(world.command('lookup'));
  const fired = onWithdrawal(status, [{ reply: 'lose' }]);
  await world.act(status, 'withdraw');
  const doubt = await world.wait(status.workflowId, 'needs-review');
  fired();
  expect(doubt.steps[0]).toMatchObject({ state: 'delivered', withdrawal: { state: 'outcome-unknown' } });
  expect(await world.act(doubt, 'withdraw')).toMatchObject({ status: 'rejected' });
  expect(await world.act(doubt, action)).toEqual({ status: 'applied' });
  await world.wait(status.workflowId, state);
  expect(withdrawalsOf(status)).toHaveLength(1);
});

test.concurrent('a refused withdrawal leaves the step delivered, and another may be asked for', async () => {
  const status = await world.deliver(world.command('keyed'));
  onWithdrawal(status, [{ commit: false, reply: { status: 410, body: 'already printed' } }]);
  await world.act(status, 'withdraw');
  const refused = await world.wait(status.workflowId, ({ steps }) => steps[0].withdrawal?.state === 'failed');
  expect([refused.state, refused.steps[0].state, withdrawalsOf(status)]).toEqual([
    'delivered',
    'delivered',
    [],
  ]);
  expect(refused.steps[0].withdrawal!.reason).toContain('already printed');
  await world.act(refused, 'withdraw');
  await world.wait(status.workflowId, 'withdrawn');
  expect(withdrawalsOf(status)).toHaveLength(1);
});

test.concurrent('a withdrawal that was rejected stays rejected, even once it would be allowed', async () => {
  const status = await world.deliver(world.command('keyed:lose-reply,500*'));
  const early = world.action(status, 'withdraw');
  const verdict = await world.client.act(status.workflowId, early);
  expect(verdict).toEqual({ status: 'rejected', reason: 'The step has no delivery on record.' });
  await world.act(status, 'attach-receipt', {
    reference: world.effects(status.workflowId, 'keyed')[0].reference,
  });
  expect(await world.client.act(status.workflowId, early)).toEqual(verdict);

  const opaque = await world.deliver(world.command('opaque'));
  expect(await world.act(opaque, 'withdraw')).toEqual({
    status: 'rejected',
    reason: 'The destination cannot withdraw a document.',
  });
});

test.concurrent('a linked duplicate shows in the status, and the delivery no longer counts as a success', async () => {
  const command = world.command('opaque');
  const status = await world.deliver(command);
  const link = (reference) =>
    world.act(status, 'link-duplicate', { reference, evidence: 'The customer has two' });
  expect(await link(status.steps[0].receipt!.reference)).toMatchObject({ status: 'rejected' });
  expect(await link('R-2')).toEqual({ status: 'applied' });
  expect(await link('R-2')).toMatchObject({ status: 'rejected' });
  const { code, json } = await world.cli(
    'send',
    world.file(`${command.key}.json`, command),
    '--wait',
    '--json',
  );
  expect([code, json.steps[0]]).toMatchObject([
    1,
    { reasonCode: 'duplicates', duplicates: [{ reference: 'R-2', via: 'manual' }] },
  ]);
  expect(world.effects(status.workflowId, 'opaque')).toHaveLength(1);
});

test.concurrent('a step that arrived twice is not called withdrawn when one copy is', async () => {
  const status = await world.deliver(world.command('keyed'));
  await world.act(status, 'link-duplicate', { reference: 'R-2', evidence: 'The customer has two' });
  expect((await world.act(status, 'withdraw')).reason).toContain('only the first copy');
  const after = await world.wait(
    status.workflowId,
    ({ steps }) => steps[0].withdrawal?.state === 'delivered',
  );
  expect(after).toMatchObject({
    state: 'duplicated',
    steps: [{ state: 'duplicated', reasonCode: 'copies-remain' }],
  });
});

test.concurrent("a correction is a new delivery of the same subject, and the old one's record does not change", async () => {
  const old = await world.deliver(world.command('keyed'));
  const record = async () => [
    await readEvidence(world.store, old.workflowId),
    await readDocument(world.store, old.workflowId, old.artifact!),
  ];
  const before = await record();
  const document = { template: 'letter', data: { ...LETTER, body: 'Corrected.' } };
  const corrected = await world.deliver(world.command('keyed', { document, corrects: old.workflowId }));
  expect(corrected).toMatchObject({ state: 'delivered', corrects: old.workflowId });
  expect(corrected.artifact!.digest).not.toBe(old.artifact!.digest);
  expect([await record(), await world.client.status(old.workflowId)]).toEqual([before, old]);

  const foreign = world.command('keyed', { subject: `${world.subject}-other`, corrects: old.workflowId });
  await expect(world.client.submit(foreign)).rejects.toMatchObject({ problems: [{ field: 'corrects' }] });
  const unknown = await world.deliver(world.command('keyed', { corrects: `delivery-${'0'.repeat(32)}` }));
  expect([unknown.state, world.requests(unknown.workflowId, 'keyed')]).toEqual(['failed', []]);
  expect(unknown.reason).toContain('corrects: must be the workflow ID of a delivery of the same subject');
});
