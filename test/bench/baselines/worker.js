// The worker of the bare baseline.
const { DefaultLogger, NativeConnection, Runtime, Worker } = require('@temporalio/worker');
const activities = require('./job');

async function main() {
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
