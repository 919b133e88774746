import { Context } from '@temporalio/activity';
import { NativeConnection, Worker } from '@temporalio/worker';
import { sandboxNameOf } from '../plan';

const TIMEOUT_MS = 5000;

/** It sends a stable key, which is all that a careful author can do without a journal. */
async function send({ document, deliveries: [{ destination }] }) {
  const response = await fetch(`${process.env.SANDBOX_URL}/${sandboxNameOf(destination)}/documents`, {
    method: 'POST',
    headers: {
      'idempotency-key': Context.current().info.workflowExecution.workflowId,
      'content-disposition': `attachment; filename="${document.filename}"`,
    },
    body: JSON.stringify(document.data),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return (await response.json()).id;
}

async function connect() {
  // The harness may have killed Temporal just now, and kills this process when the run ends.
  for (let tries = 1; ; tries++) {
    try {
      return await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
    } catch (error) {
      if (tries === 120) throw error;
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
  }
}

async function main() {
  const worker = await Worker.create({
    connection: await connect(),
    taskQueue: 'plain',
    workflowBundle: { codePath: 'bundle.js' },
    activities: { send },
  });
  console.log('ready');
  await worker.run();
}

void main();
