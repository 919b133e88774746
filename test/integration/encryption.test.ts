import { randomBytes } from 'node:crypto';
import { createPayloadCodec, Z29cClient } from '../../client';
import { collect, eventually } from '../support/waiting';
import { LETTER, worldTest } from '../support/world';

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
    await expect(world.client.status(workflowId)).rejects.toThrow();
    expect((await world.cli('status', workflowId)).stderr).toContain('Set Z29C_PAYLOAD_KEYS');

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
