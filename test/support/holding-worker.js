// A real worker that stops each delivery at HOLD_AT and prints "held", so that a test can kill or
// freeze it there. When its standard input ends, it lets them all go on, finishes its work and exits.
const { Worker } = require('@temporalio/worker');
const { startWorker } = require('z29c/worker');

const point = process.env.HOLD_AT;
const released = new Promise((resolve) => process.stdin.resume().on('end', resolve));
async function holdAt(here) {
  if (here !== point) return;
  console.log('held');
  await released;
}

const holdingStore = (store) => ({
  get: (key) => store.get(key),
  list: (prefix) => store.list(prefix),
  delete: (key) => store.delete(key),
  async putIfAbsent(key, bytes) {
    const type = key.includes('.send.') && JSON.parse(Buffer.from(bytes)).type;
    if (key.endsWith('artifact.json')) await holdAt('bytes stored');
    if (type === 'claim') await holdAt('before claim');
    if (type === 'outcome') await holdAt('reply read');
    const stored = await store.putIfAbsent(key, bytes);
    if (type) await holdAt(`${type} committed`);
    return stored;
  },
});

// A receipt is decoded when the server hands a completed activity's result to the workflow.
const holdingCodec = {
  encode: async (payloads) => payloads,
  async decode(payloads) {
    if (payloads.some(({ data }) => Buffer.from(data ?? '').includes('"receipt"')))
      await holdAt('activity completed');
    return payloads;
  },
};
const create = Worker.create.bind(Worker);
Worker.create = (options) => create({ ...options, dataConverter: { payloadCodecs: [holdingCodec] } });

startWorker({ adapt: (deps) => ({ ...deps, store: holdingStore(deps.store) }) }).then(async (worker) => {
  console.log('worker ready');
  // A frozen worker's open polls would swallow tasks for a minute, so a test first has it stop polling.
  process.stdin.once('data', () => {
    void worker.stop();
    setTimeout(() => console.log('not polling'), 1000);
  });
  await released;
  await worker.stop();
});
