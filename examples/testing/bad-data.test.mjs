// A plain Temporal client, which checks nothing, sends bad data: node --test bad-data.test.mjs
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Client, Connection } from '@temporalio/client';
import { workflowIdOf } from 'z29c/client';
import { startSandbox } from 'z29c/testing';

const sandbox = await startSandbox();
const connection = await Connection.connect({ address: sandbox.env.TEMPORAL_ADDRESS });
after(() => connection.close().then(sandbox.stop));

const start = (key, document) =>
  new Client({ connection }).workflow.start('deliverDocument', {
    workflowId: workflowIdOf('acme', key),
    taskQueue: 'z29c',
    args: [{ subject: 'acme', key, document, deliveries: [{ destination: 'opaque' }] }],
  });
const letterOf = (date) => ({ template: 'letter', data: { title: 'Renewal', body: 'It renews.', date } });

test('the run fails with InvalidCommand, and the mended command uses the key', async () => {
  const { cause } = await (await start('C-1', letterOf('soon'))).result().catch((error) => error);
  assert.equal(cause.type, 'InvalidCommand');
  assert.match(cause.message, /document\.data\.date/);

  assert.equal((await (await start('C-1', letterOf('2026-12-01'))).result()).state, 'delivered');
  assert.equal(sandbox.effects().length, 1);
});

test('a template that an operator has yet to add blocks the delivery', async () => {
  const { workflowId } = await start('C-2', { template: 'reminder', data: {} });
  const { state, reasonCode } = await sandbox.client.wait(workflowId);
  assert.deepEqual([state, reasonCode], ['blocked', 'unknown-template']);
});
