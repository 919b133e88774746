// Runs that workflow in the namespace "billing": node --test nexus.test.mjs
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { workflowIdOf } from 'z29c/client';
import { startSandbox } from 'z29c/testing';

// As "z29c dev" does, the sandbox makes an endpoint with the name of each entry's task queue.
const sandbox = await startSandbox({ config: { nexus: [{ taskQueue: 'z29c-billing', subject: 'acme' }] } });

const [namespace, taskQueue] = ['billing', 'renewals'];
const connection = await NativeConnection.connect({ address: sandbox.env.TEMPORAL_ADDRESS });
await connection.workflowService.registerNamespace({
  namespace,
  workflowExecutionRetentionPeriod: { seconds: 86_400 },
});
const workflowsPath = fileURLToPath(new URL('workflows.js', import.meta.url));
const worker = await Worker.create({ connection, namespace, taskQueue, workflowsPath });
const running = worker.run();
after(async () => {
  worker.shutdown();
  await running;
  await connection.close();
  await sandbox.stop();
});

const LETTER = { title: 'Renewal notice', body: 'It renews on 1 January.' };
const client = new Client({ connection, namespace });
const begin = (key, data = LETTER) =>
  client.workflow.start('renew', { workflowId: randomUUID(), taskQueue, args: [key, data] });
const renew = async (key, data) => (await begin(key, data)).result().catch(({ cause }) => cause.type);

async function awaitReview(key) {
  while (!(await sandbox.client.findByKey('acme', key))) await sleep(100);
  return sandbox.client.wait(workflowIdOf('acme', key));
}

test('bad data leaves the key free, a repeat sends nothing, and another command is a conflict', async () => {
  assert.equal(await renew('C-1', { title: 'It has no body' }), 'InvalidCommand');
  assert.deepEqual(await renew('C-1'), { alreadyStarted: false, state: 'delivered' });
  assert.deepEqual(await renew('C-1'), { alreadyStarted: true, state: 'delivered' });
  assert.equal(await renew('C-1', { ...LETTER, body: 'Another text.' }), 'KeyConflict');
  assert.equal(sandbox.effects().length, 1);
});

test('a caller waits through a review, which another caller does not end by being cancelled', async () => {
  sandbox.loseNextReply();
  const [patient, cancelled] = [await begin('C-2'), await begin('C-2')];
  const { workflowId, state, steps, artifact } = await awaitReview('C-2');
  assert.equal(state, 'needs-review');
  await cancelled.cancel();
  await assert.rejects(cancelled.result());

  await sandbox.client.act(workflowId, {
    key: randomUUID(),
    action: 'attach-receipt',
    author: 'Ana',
    stepRevision: steps[0].revision,
    artifactDigest: artifact.digest,
    evidence: 'It is in the portal.',
    reason: 'The file is the same.',
  });
  assert.equal((await patient.result()).state, 'delivered');
  assert.equal(sandbox.effects(steps[0].effectKey).length, 1);
});
