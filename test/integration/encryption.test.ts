import { randomBytes } from 'node:crypto';
import { createPayloadCodec, Z29cClient } from '../../client';
import { accessRules, openGateway, TOKENS } from '../support/gateway';
import { imapRig } from '../support/stand-ins/imap';
import { useClosing } from '../support/stand-ins/serving';
import { collect, eventually } from '../support/waiting';
import { LETTER, worldTest } from '../support/world';

const closing = useClosing();
const newKey = (name) => `${name}:${randomBytes(32).toString('base64')}`;

/** Every string and byte string of a Temporal message. */
const textOf = (value) =>
  ArrayBuffer.isView(value)
    ? Buffer.from(value as any).toString()
    : value && typeof value === 'object'
      ? Object.values(value).map(textOf).join(' ')
      : String(value);

worldTest(
  'with keys, Temporal holds no personal data, and a key can be rotated under an open review',
  async (world) => {
    const [old, next] = [newKey('old'), newKey('next')];
    const envWith = (keys) => ({ ...world.env, Z29C_PAYLOAD_KEYS: keys });
    const [before, after, stranger] = [old, `${next},${old}`, next].map((keys) =>
      Z29cClient.fromEnvironment({ callTimeoutMs: 30_000 }, envWith(keys)),
    );
    const worker = await world.startWorker({ env: envWith(old) });
    const command = world.command(
      [
        { destination: 'opaque', params: { fault: 'lose-reply', to: 'Private recipient' } },
        { destination: 'keyed' },
      ],
      {
        document: { template: 'letter', filename: 'Private name', data: { ...LETTER, body: 'Private body' } },
      },
    );
    world.fault(command, 'keyed', { commit: false, reply: { status: 400, body: 'Private refusal' } });
    const { workflowId }: any = await before.submit(command);
    const status = await before.wait(workflowId);
    await expect(stranger.status(workflowId)).rejects.toThrow();
    await expect(world.client.status(workflowId)).rejects.toThrow('Set Z29C_PAYLOAD_KEYS');
    // Whoever has the store needs no key to read it.
    expect((await world.cli('status', workflowId, '--json')).json.state).toBe(status.state);

    await worker.stop();
    await world.startWorker({ env: envWith(`${next},${old}`) });
    expect(await after.submit(command)).toMatchObject({ status: 'already-accepted' });
    const action = world.action(status, 'attach-receipt', { step: 'opaque', evidence: 'Private evidence' });
    expect(await after.act(workflowId, action, { timeoutMs: 60_000 })).toEqual({ status: 'applied' });
    await after.wait(workflowId);
    // The closed run's command is read with the old key, and passed on under the new.
    const { runId } = await after.temporal.client.workflow.getHandle(workflowId).describe();
    expect(await after.act(workflowId, action, { timeoutMs: 60_000 })).toEqual({ status: 'already-applied' });
    await eventually(async () => (await collect(after.list({ state: 'partly-delivered' }))).length === 1);
    expect((await stranger.status(workflowId))!.steps[1].reason).toContain('Private refusal');

    const { workflowService } = world.temporal;
    for (const execution of [{ workflowId, runId }, { workflowId }]) {
      const request = { namespace: 'default', execution };
      const held = textOf([
        await workflowService.getWorkflowExecutionHistory(request),
        await workflowService.describeWorkflowExecution(request),
      ]);
      expect(held).toContain(world.subject);
      expect(held).not.toContain('Private');
    }
    expect(world.effects(workflowId, 'opaque')).toHaveLength(1);
    await Promise.all([before, after, stranger].map((client) => client.close()));
  },
);

worldTest('schedules that were made under a key go on once it is dropped', async (world) => {
  const imap = await closing(imapRig());
  const mail = {
    type: 'smtp',
    url: 'smtp://127.0.0.1:1',
    from: 'billing@example.com',
    mailbox: imap.settings,
  };
  world.configure(({ destinations }) => Object.assign(destinations, { mail }));
  const [before, after] = ['old', 'next'].map((name) => ({ ...world.env, Z29C_PAYLOAD_KEYS: newKey(name) }));
  const [old, next] = [before, after].map((env) => Z29cClient.fromEnvironment({}, env).temporal.client);
  const taskQueue = world.env.Z29C_TASK_QUEUE;
  const ids = ['mailbox-mail', 'sweep'].map((name) => `${taskQueue}-${name}`);
  // As 0.2.0 made it, and as an operator then paused it.
  await old.schedule.create({
    scheduleId: ids[0],
    spec: { intervals: [{ every: '5m' }] },
    state: { paused: true },
    action: {
      type: 'startWorkflow',
      workflowType: 'readMailbox',
      args: ['mail'],
      taskQueue,
      staticSummary: 'Read',
    },
  });
  // Each run is also handed the last one's result.
  async function runEach(client, count) {
    const results: unknown[] = [];
    for (const handle of ids.map((id) => client.schedule.getHandle(id))) {
      await handle.trigger('BUFFER_ALL');
      const { action } = await eventually(async () => (await handle.describe()).info.recentActions[count]);
      results.push(
        await client.workflow
          .getHandle(action.workflow.workflowId, action.workflow.firstExecutionRunId)
          .result(),
      );
    }
    return results;
  }

  const first = await world.startWorker({ env: after });
  imap.mails.set(1, 'Subject: Hello\r\n\r\n');
  expect(await runEach(next, 0)).toEqual([{ mails: 1, reports: 0 }, { erased: 0 }]);
  await first.stop();
  await world.startWorker({ env: before });
  imap.mails.set(2, 'Subject: Again\r\n\r\n');
  expect(await runEach(old, 1)).toEqual([{ mails: 1, reports: 0 }, { erased: 0 }]);
  expect(await world.temporal.schedule.getHandle(ids[0]).describe()).toMatchObject({
    state: { paused: true },
    spec: { intervals: [{ every: 60_000 }] },
  });
  await Promise.all([old, next].map(({ connection }) => connection.close()));
});

worldTest(
  "Temporal's CLI and UI read an encrypted run through the gateway, for an operator alone",
  async (world) => {
    const [token, temporalUi] = [`operator-${randomBytes(12).toString('hex')}`, 'http://127.0.0.1:8233'];
    world.configure((config) => {
      config.access = [
        ...accessRules(world.subject),
        { token, subject: 'ops', name: 'Op', roles: ['reviewer'], operator: true },
      ];
      config.gateway = { temporalUi };
    });
    const env = { ...world.env, Z29C_PAYLOAD_KEYS: newKey('k') };
    const gateway = await openGateway(world, { env });
    try {
      const document = { template: 'letter', filename: 'Private name', data: LETTER };
      const body = { document, deliveries: [{ destination: 'opaque' }] };
      const { workflowId } = (await gateway.call('POST /v1/deliveries', { key: 'a', body })).json;
      const show = async (...more) =>
        (await world.temporalCli('workflow', 'show', '--workflow-id', workflowId, '--detailed', ...more))
          .stdout;
      const through = (each) =>
        show('--codec-endpoint', `${gateway.url}/v1/codec`, '--codec-auth', `Bearer ${each}`);
      expect(await through(token)).toContain('Private name');
      for (const shown of [await show(), await through(TOKENS.both)]) expect(shown).not.toContain('Private');

      const plain = { payloads: [{ metadata: { encoding: btoa('json/plain') }, data: btoa('"a"') }] };
      const encode = (headers?) => gateway.call('POST /v1/codec/encode', { as: token, body: plain, headers });
      const sealed = (await encode()).json;
      expect([sealed, (await encode({ 'x-namespace': 'another' })).json]).toEqual([
        expect.not.objectContaining(plain),
        plain,
      ]);
      const cookieOf = async (as) =>
        (await gateway.call('PUT /v1/session', { as })).headers['set-cookie'].split(';')[0];
      const fromPage = async (origin, as) =>
        gateway.call('POST /v1/codec/decode', {
          as: null,
          body: sealed,
          headers: { origin, 'sec-fetch-site': 'same-site', cookie: await cookieOf(as) },
        });
      expect(await fromPage(temporalUi, token)).toMatchObject({
        json: plain,
        headers: { 'access-control-allow-origin': temporalUi },
      });
      expect([
        (await fromPage('http://127.0.0.1:9', token)).status,
        (await fromPage(temporalUi, 'both')).status,
      ]).toEqual([403, 403]);
    } finally {
      await gateway.stop();
    }
  },
);

test('a payload that was changed, a wrong key and a malformed key are each named', async () => {
  const key = newKey('k');
  const plain = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('"a\nb"') };
  const [sealed] = await createPayloadCodec(key).encode([plain]);
  expect(await createPayloadCodec(key).decode([sealed, plain])).toEqual([plain, plain]);
  await expect(createPayloadCodec(newKey('k')).decode([sealed])).rejects.toThrow(
    'does not open with the key "k"',
  );
  await expect(createPayloadCodec(newKey('other')).decode([sealed])).rejects.toThrow(
    '"k", which is not in Z29C_PAYLOAD_KEYS',
  );
  sealed.data![20] ^= 1;
  await expect(createPayloadCodec(key).decode([sealed])).rejects.toThrow('does not open');
  expect(() => createPayloadCodec('k:short')).toThrow('32 bytes in base64');
});
