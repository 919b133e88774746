// Tests the ledger.js of docs/guides/destinations.md. Put this beside it, and run: node --test ledger-conformance.js
const { once } = require('node:events');
const { createServer } = require('node:http');
const { buffer } = require('node:stream/consumers');
const { test } = require('node:test');
const { CuttingProxy, destinationConformance } = require('z29c/testing');

async function start() {
  const held = [];
  const server = createServer(async (request, response) => {
    const id = held.push({ bytes: await buffer(request) });
    response.writeHead(201).end(JSON.stringify({ id }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy = await CuttingProxy.start(server.address().port);
  return {
    settings: { type: 'module', module: './ledger.js', options: { url: `http://127.0.0.1:${proxy.port}` } },
    held: () => held,
    loseReply: () => proxy.loseReply(({ text }) => text.startsWith('HTTP/1.1 201')),
    goDown: () => proxy.close().then(() => () => proxy.listen()),
    close: () => Promise.all([proxy.close(), server.close()]),
  };
}

// The empty list takes further capabilities to test, such as 'lookup'.
for (const { name, run } of destinationConformance([], start)) test(name, run);
