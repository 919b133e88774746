// The worker of the bare baseline: our template and renderer, and no journal.
const { randomUUID } = require('node:crypto');
const { readFile, writeFile } = require('node:fs/promises');
const { join } = require('node:path');
const { DefaultLogger, NativeConnection, Runtime, Worker } = require('@temporalio/worker');
const { createDocuments } = require('../../../dist/documents/create-documents');

const [directory, url] = process.argv.slice(2);

async function main() {
  const documents = createDocuments({ fonts: [], render: { timeoutMs: 60_000, memoryMb: 2048 } });
  const activities = {
    async render(data) {
      const path = join(directory, `${randomUUID()}.pdf`);
      await writeFile(path, (await documents.render('invoice', data)).bytes);
      return path;
    },
    post: async (path) => (await fetch(url, { method: 'POST', body: await readFile(path) })).json(),
  };
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
  const worker = await Worker.create({
    connection,
    taskQueue: 'bare',
    activities,
    workflowsPath: require.resolve('./workflows'),
  });
  console.log('worker ready');
  await worker.run();
}

main();
