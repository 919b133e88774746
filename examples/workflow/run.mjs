// Runs that workflow on a worker of the service's own: node run.mjs SUBJECT KEY DESTINATION
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';

const [subject, key, destination] = process.argv.slice(2);
const address = process.env.TEMPORAL_ADDRESS;
const taskQueue = `renewals-${randomUUID()}`;
const workflowsPath = fileURLToPath(new URL('workflows.js', import.meta.url));

const connection = await NativeConnection.connect({ address });
const worker = await Worker.create({ connection, taskQueue, workflowsPath });
const client = new Client({ connection: await Connection.connect({ address }) });
const args = [{ subject, key, destination, taskQueue: process.env.Z29C_TASK_QUEUE, wait: true }];
const result = await worker.runUntil(
  client.workflow.execute('renew', { workflowId: taskQueue, taskQueue, args }),
);
console.log(JSON.stringify(result));
await Promise.all([connection.close(), client.connection.close()]);
