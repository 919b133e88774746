// The same with Temporal's client alone, as in any language: node plain-client.mjs SUBJECT KEY DESTINATION
import { createHash } from 'node:crypto';
import { Client, Connection, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';

const [subject, key, destination] = process.argv.slice(2).map((text) => text.normalize('NFC'));
const data = {
  title: 'Renewal notice',
  date: '2026-12-01',
  recipient: 'Example Customer',
  body: 'It renews on 1 January.',
};
const command = { subject, key, document: { template: 'letter', data }, deliveries: [{ destination }] };

// For an array of strings, compact JSON with no needless escapes is the RFC 8785 form.
const hash = createHash('sha256')
  .update(JSON.stringify(['deliver', subject, key]))
  .digest('hex');
const workflowId = `delivery-${hash.slice(0, 32)}`;

const connection = await Connection.connect({ address: process.env.TEMPORAL_ADDRESS });
const client = new Client({ connection });
const start = () =>
  client.workflow.start('deliverDocument', {
    workflowId,
    taskQueue: process.env.Z29C_TASK_QUEUE ?? 'z29c',
    args: [command],
  });

// Starting a closed ID again is safe: the new run sends nothing, and fails with KeyConflict if the command differs.
const handle = await start().catch((error) => {
  if (error instanceof WorkflowExecutionAlreadyStartedError) return client.workflow.getHandle(workflowId);
  throw error;
});
const status = await handle.result();
console.log(workflowId, status.state, status.steps[0].receipt?.reference);
await connection.close();
