// The baselines that run where they are called: no engine, or with DBOS_URL, DBOS. Each message is a list of invoices.
const pMap = require('p-map');
const { post, render } = require('./job');

const IN_FLIGHT = 32;

async function withDbos(systemDatabaseUrl) {
  const { DBOS } = require('@dbos-inc/dbos-sdk');
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl, logLevel: 'error' });
  async function deliver(data) {
    const path = await DBOS.runStep(() => render(data), { name: 'render' });
    return DBOS.runStep(() => post(path), { name: 'post' });
  }
  const workflow = DBOS.registerWorkflow(deliver);
  await DBOS.launch();
  return workflow;
}

async function main() {
  const { DBOS_URL } = process.env;
  const deliver = DBOS_URL ? await withDbos(DBOS_URL) : async (data) => post(await render(data));
  process.on('message', (invoices) =>
    pMap(invoices, (data) => deliver(data), { concurrency: IN_FLIGHT }).then(() => process.send('done')),
  );
  console.log('worker ready');
}

main();
