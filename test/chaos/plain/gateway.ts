// The control's API. It refuses a used workflow ID, so a sender's repeat is never the cause of a duplicate.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { Client, Connection } from '@temporalio/client';

const CALL_TIMEOUT_MS = 5000;
const channelArgs = { 'grpc.max_reconnect_backoff_ms': 2000 };
const client = new Client({
  connection: Connection.lazy({ address: process.env.TEMPORAL_ADDRESS, channelArgs }),
});

async function submit(request) {
  const workflowId = request.headers['idempotency-key'];
  const options = { workflowId, taskQueue: 'plain', workflowIdReusePolicy: 'REJECT_DUPLICATE' };
  try {
    await client.workflow.start('deliver', { ...options, args: [await json(request)] });
    return [201, { workflowId }];
  } catch (error) {
    if (error.name === 'WorkflowExecutionAlreadyStartedError') return [200, { workflowId }];
    throw error;
  }
}

async function status(request) {
  const handle = client.workflow.getHandle(request.url.split('/').at(-1));
  try {
    const state =
      { RUNNING: 'delivering', COMPLETED: 'delivered' }[(await handle.describe()).status.name] ?? 'failed';
    const receipt = state === 'delivered' ? { reference: await handle.result() } : undefined;
    return [200, { state, steps: [{ state, receipt }] }];
  } catch (error) {
    if (error.name === 'WorkflowNotFoundError') return [404, {}];
    throw error;
  }
}

createServer(async (request, response) => {
  const [code, body] = await client
    .withDeadline(Date.now() + CALL_TIMEOUT_MS, () => (request.method === 'POST' ? submit : status)(request))
    .catch((error) => [503, { detail: error.message }]);
  response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}).listen(Number(process.argv.at(-1)), '127.0.0.1', () => console.log('ready'));
