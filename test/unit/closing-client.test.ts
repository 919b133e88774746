import { ROOT, startProcess } from '../support/processes';

// In a process of its own, since the fault was an exception that nothing can catch.
const PROGRAM = `
const { Z29cClient } = require('z29c/client');
let attempts = 0;
const server = require('node:net').createServer((socket) => {
  attempts++;
  socket.destroy();
});
server.listen(0, '127.0.0.1', async () => {
  const client = Z29cClient.fromEnvironment({}, { TEMPORAL_PORT: String(server.address().port) });
  const waiting = client.wait('delivery-' + '0'.repeat(32)).catch((error) => error);
  do await require('node:timers/promises').setTimeout(300);
  while (!attempts);
  await client.close();
  server.close();
  console.log((await waiting) instanceof Error ? 'rejected' : 'answered');
});`;

test('closing a client while it waits to call Temporal again fails that call, and nothing else', async () => {
  const ended = await startProcess(process.execPath, ['-e', PROGRAM], { cwd: ROOT }).ended;
  expect(ended).toMatchObject({ code: 0, stdout: 'rejected\n' });
});
