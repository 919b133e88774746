// The test server has Temporal Cloud's limits: see support/start-temporal.ts.
import { randomBytes } from 'node:crypto';
import { Z29cClient } from '../../client';
import { readEvidence } from '../../store/evidence';
import { smtpRig } from '../support/stand-ins/smtp';
import { idOf, LETTER, worldTest } from '../support/world';

const twenty = (make) => Array.from({ length: 20 }, (_, index) => make(index));

worldTest(
  '20 mails to 50 recipients each settle, and the evidence keeps what the memo leaves out',
  async (world) => {
    const relay = await smtpRig();
    world.configure((config) => {
      config.destinations.mail = relay.settings;
    });
    await world.startWorker();
    const to = Array.from(
      { length: 50 },
      (_, index) => `accounts-payable-department-${index}@customer.example`,
    );
    const command = world.command(
      twenty((index) => ({ id: `mail-${index}`, destination: 'mail', params: { to } })),
    );
    const workflowId = await world.submit(command);
    expect((await world.closed(workflowId)).status.name).toBe('COMPLETED');
    const { state, steps } = (await world.client.status(workflowId))!;
    expect([state, relay.messages.length]).toEqual(['delivered', 20]);
    expect(steps.filter(({ abridged }) => abridged)).toEqual(
      steps.filter(({ receipt }) => !receipt!.details),
    );
    expect(steps.some(({ abridged }) => abridged)).toBe(true);
    const evidence = await readEvidence(world.store, workflowId);
    expect(evidence!.steps.map(({ journal }: any) => journal.at(-1).outcome.details.accepted)).toEqual(
      twenty(() => to),
    );
    await relay.close();
  },
);

worldTest('the longest names and replies fit, encrypted too', async (world) => {
  const wide = (length) => '語'.repeat(length);
  const nameOf = (index) => `${index}`.padEnd(64, '_');
  world.configure((config) => {
    config.destinations = { [nameOf('d')]: config.destinations.opaque };
  });
  const env = { ...world.env, Z29C_PAYLOAD_KEYS: `k:${randomBytes(32).toString('base64')}` };
  const client = Z29cClient.fromEnvironment({ callTimeoutMs: 30_000 }, env);
  await world.startWorker({ env });
  world.sandbox.onRequest(() => ({ reply: { status: 201, body: JSON.stringify({ id: wide(1000) }) } }));
  const command = world.command(
    twenty((index) => ({
      id: nameOf(index),
      destination: nameOf('d'),
      after: twenty(nameOf).slice(0, index),
    })),
    { subject: world.subject.padEnd(255, '語'), key: wide(255), metadata: { batch: wide(255) } },
  );
  expect((await client.submit(command)).status).toBe('accepted');
  await client.temporal.client.workflow.getHandle(idOf(command)).result();
  const action = {
    key: 'k',
    action: 'link-duplicate',
    author: wide(255),
    step: nameOf(0),
    reference: wide(255),
    evidence: wide(2000),
  };
  expect(await client.act(idOf(command), action as any, { timeoutMs: 60_000 })).toEqual({
    status: 'applied',
  });
  await client.temporal.client.workflow.getHandle(idOf(command)).result();
  expect((await client.status(idOf(command)))!.steps[0].duplicates).toHaveLength(1);
  expect(world.sandbox.effects()).toHaveLength(20);
  await client.close();
});

worldTest('a plain start just under the limit on a payload fails, and its run closes', async (world) => {
  await world.startWorker();
  const command = world.command('keyed', { document: { template: 'letter', data: { ...LETTER, body: '' } } });
  command.document.data.body = 'x'.repeat(2 * 1024 * 1024 - 60 - JSON.stringify(command).length);
  const options = { workflowId: idOf(command), taskQueue: world.env.Z29C_TASK_QUEUE, args: [command] };
  await world.temporal.workflow.start('deliverDocument', options);
  expect((await world.closed(idOf(command))).status.name).toBe('FAILED');
  expect((await world.client.status(idOf(command)))!.reason).toContain('larger than the limit of 1 MiB');
});
