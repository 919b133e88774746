// What one subject's flood at the gateway costs another, on every route that takes a body, and on the costly reads.
import { randomBytes, randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, request } from 'undici';
import { MAX_SHEET_BYTES, ZIP_LIMITS } from '../../protocol/batch-api';
import { digestOfBytes } from '../../protocol/identity';
import { MAX_INPUT_BYTES } from '../../protocol/json';
import { MAX_UPLOAD_BYTES } from '../../protocol/upload';
import { sheetForm } from '../support/batches';
import { EVENT_SECRET, signed } from '../support/events';
import { pdfSaying, zipOf } from '../support/own-files';
import { eventually } from '../support/waiting';
import { median, ratio, show, timed, times } from './measure';
import { invoice } from './rig';

const CLIENTS = 16;
const PROBES = 7;
const WARM_UP = 10;
const SLOW_MS = 5000;
/** The shortest Retry-After. */
const RETRY_MS = 1000;
const TOKENS = { a: randomUUID(), b: randomUUID() };
const LETTER = { template: 'letter', data: { title: 'Notice', body: 'Hello.' } };
const deliveries = [{ destination: 'sink' }];

const items = Array.from({ length: 10_000 }, (_, line) => ({
  description: `Consulting and support, item ${line}`,
  quantity: '3',
  unitPrice: '19.99',
  taxRate: '19',
}));
const LARGE = { template: 'invoice', data: { ...invoice(), items } };

/** Spaces fill what a route's fields cannot. */
function largest(value: object, bytes = MAX_INPUT_BYTES) {
  const json = Buffer.from(JSON.stringify(value));
  return Buffer.concat([json, Buffer.alloc(bytes - json.length, ' ')]);
}

async function sheetOf(name: string, rows: object[] | string, fields = {}) {
  const content = typeof rows === 'string' ? rows : rows.map((row) => JSON.stringify(row)).join('\n');
  const encoded = new Response(sheetForm(name, content, fields));
  const headers = { 'content-type': encoded.headers.get('content-type') };
  return { body: Buffer.from(await encoded.arrayBuffer()), headers };
}

/** A held row for each of `count` files. */
function zippedSheet(name: string, count: number, makeFile: (row: number) => unknown) {
  const names = Array.from({ length: count }, (_, row) => `${name}-${row}.pdf`);
  const zip = zipOf(Object.fromEntries(names.map((file, row) => [file, makeFile(row)])));
  const rows = names.map((file) => ({ key: file, document: { file }, deliveries }));
  return sheetOf(`${name}.jsonl`, rows, { hold: 'true', files: new File([zip], 'pdfs.zip') });
}

/** Stores what the reads are about, and returns a request for each route, by its `operationId`. */
async function prepare(call) {
  const pdf = Buffer.concat([
    Buffer.from('%PDF-1.7\n'),
    randomBytes(MAX_UPLOAD_BYTES - 15),
    Buffer.from('\n%%EOF'),
  ]);
  const uploadDocument = { route: 'PUT /v1/uploads', body: pdf };
  await call(uploadDocument);
  // The data is large, and the document is the upload, which spares a render of 10,000 lines.
  const attachments = [{ template: 'any', data: LARGE.data, filename: 'a.pdf' }];
  const { workflowId } = await call({
    route: 'POST /v1/deliveries',
    body: JSON.stringify({ document: { upload: digestOfBytes(pdf) }, attachments, deliveries }),
  });
  const delivery = `/v1/deliveries/${workflowId}`;
  const rows = Array.from({ length: Math.floor(MAX_SHEET_BYTES / MAX_INPUT_BYTES) }, (_, row) => ({
    key: `large-${row}`,
    document: LARGE,
    deliveries,
  }));
  const sheet = await sheetOf('large.jsonl', rows, { hold: 'true' });
  await call({ route: 'POST /v1/batches', ...sheet });
  const refused = Array.from({ length: 200 }, (_, row) => ({
    key: `refused-${row}`,
    document: LETTER,
    deliveries: [{ destination: 'refusing' }],
  }));
  await call({
    route: 'POST /v1/batches',
    ...(await sheetOf('refused.jsonl', refused, { express: 'true' })),
  });
  const [large, failed] = ['/v1/batches/large.jsonl', '/v1/batches/refused.jsonl'];
  await eventually(async () => (await call({ route: `GET ${failed}` })).endedAt, 300_000);
  await eventually(async () => (await call({ route: `GET ${delivery}` })).state === 'delivered');

  const cancel = { route: `POST ${delivery}/actions`, key: 'same', gives: 409 };
  await call({ ...cancel, body: '{ "action": "cancel" }' });

  const post = (path: string, value: object, more = {}) => ({
    route: `POST ${path}`,
    body: largest(value),
    ...more,
  });
  const payloads = Array.from({ length: 100_000 }, () => ({
    metadata: { encoding: 'anNvbi9wbGFpbg==' },
    data: 'e30=',
  }));
  const codec = (verb) => ({ route: `POST /v1/codec/${verb}`, body: largest({ payloads }, 6 * 2 ** 20) });
  const detail = 'x'.repeat(MAX_INPUT_BYTES - 100);
  const table = `number,note\n${`1,${'x'.repeat(500)}\n`.repeat(MAX_SHEET_BYTES / 512)}`;
  return {
    act: { ...cancel, body: largest({ action: 'cancel' }) },
    submitDelivery: post('/v1/deliveries', { document: LARGE, deliveries }),
    checkCommand: post('/v1/checks', { subject: 'a', key: 'new', document: LARGE, deliveries }),
    preview: post('/v1/previews', LARGE),
    previewMessage: post('/v1/previews/message', { document: LARGE, message: 'default' }),
    getWarnings: post('/v1/warnings', LARGE),
    findStops: post('/v1/stops', { title: 'Invoice', number: '1', destinations: ['sink'], addresses: [] }),
    uploadDocument,
    createLock: post('/v1/session/locks', { owner: 'a'.repeat(32) }),
    actOnBatch: post(`${large}/actions`, { action: 'pause' }, { key: 'same' }),
    retryBatch: post(`${failed}/retry`, { digest: digestOfBytes(pdf) }, { gives: 400 }),
    postEvent: () => {
      const { body, headers } = signed({ effectKey: 'none', status: 'delivered', detail });
      return { route: 'POST /v1/events/sink', body, headers };
    },
    decodePayloads: codec('decode'),
    encodePayloads: codec('encode'),
    readColumns: { route: 'POST /v1/batches/columns', ...(await sheetOf('table.csv', table)) },
    checkBatch: { route: 'POST /v1/batches/checks', ...sheet },
    addBatch: { route: 'POST /v1/batches', ...sheet },
    'the largest ZIP': {
      route: 'POST /v1/batches',
      ...(await zippedSheet('many', ZIP_LIMITS.files, () => [
        pdfSaying(randomBytes(10_300).toString('hex')),
        { level: 0 },
      ])),
    },
    'a small ZIP that unpacks to the limit': {
      route: 'POST /v1/batches/checks',
      ...(await zippedSheet('packed', 10, (row) => pdfSaying(String(row).repeat(MAX_UPLOAD_BYTES - 100)))),
    },
    'a copy of 25 MB': {
      route: 'POST /v1/checks',
      body: JSON.stringify({ subject: 'a', key: 'new', document: { from: workflowId }, deliveries }),
    },
    getDocument: { route: `GET ${delivery}/document` },
    getEvidence: { route: `GET ${delivery}/evidence` },
    getCapabilities: { route: 'GET /v1/capabilities' },
    listDeliveries: { route: 'GET /v1/deliveries?q=e&limit=100&total=true' },
    getFigures: { route: 'GET /v1/figures?period=365d' },
    exportCsv: { route: 'GET /v1/exports/deliveries.csv' },
    exportZip: { route: 'GET /v1/exports/deliveries.zip' },
    listBatches: { route: 'GET /v1/batches' },
    listBatchRows: { route: `GET ${large}/rows` },
    getBatchDocument: { route: `GET ${large}/rows/0/document` },
    getBatchReport: { route: `GET ${failed}/report.csv` },
    checkRetry: { route: `GET ${failed}/retry` },
  };
}

/** `ONLY=preview,act` measures those routes alone. */
export async function fairness(rig) {
  const access = Object.entries(TOKENS).map(([subject, token]) => ({
    token,
    subject,
    name: subject,
    roles: ['sender', 'reviewer'],
    operator: true,
  }));
  const subjects = Object.keys(TOKENS);
  rig.configure({
    access,
    templates: [{ path: rig.templates({ any: 'Any data' }), subjects }],
    gateway: { requestsPerMinute: 1_000_000 },
    destinations: {
      sink: { type: 'http', url: rig.url, subjects, events: { secret: EVENT_SECRET } },
      refusing: { type: 'http', url: `${rig.url}/refuse`, subjects },
    },
  });
  // Without a key, the codec's routes would have nothing to do.
  rig.env.Z29C_PAYLOAD_KEYS = `k:${randomBytes(32).toString('base64')}`;
  const { worker } = await rig.z29c('fairness');
  const startGateway = () => rig.gateway('fairness', join(rig.directory, 'z29c.yaml'));
  let gateway = await startGateway();
  const dispatcher = new Agent({ headersTimeout: 0 });

  /** False if the gateway says that the subject has too much under way. */
  async function call(asked, { as = 'a', signal = undefined as AbortSignal | undefined, reads = true } = {}) {
    const { route, body, headers, key = randomUUID(), gives } = asked;
    const [method, path] = route.split(' ');
    const answer = await request(gateway.url + path, {
      method,
      body,
      signal,
      dispatcher,
      headers: {
        authorization: `Bearer ${TOKENS[as]}`,
        'idempotency-key': key,
        'content-type': 'application/json',
        ...headers,
      },
    });
    const { statusCode } = answer;
    if (statusCode >= 300 && statusCode !== 429 && statusCode !== gives)
      throw new Error(`${route} answered ${statusCode}: ${await answer.body.text()}`);
    if (reads && statusCode !== 429) return answer.body.json() as any;
    for await (const _ of answer.body);
    return statusCode !== 429;
  }

  const floods = await prepare(call);
  const { paths } = await call({ route: 'GET /openapi.json' });
  const missing = Object.values<any>(paths)
    .flatMap((methods) => Object.values<any>(methods))
    .filter(({ requestBody, operationId }) => requestBody && !(operationId in floods));
  if (missing.length) throw new Error(`No flood for ${missing.map(({ operationId }) => operationId)}`);

  const letter = () =>
    timed(async () => {
      const asked = { route: 'POST /v1/deliveries', body: JSON.stringify({ document: LETTER, deliveries }) };
      if (!(await call(asked, { as: 'b' }))) throw new Error('The other subject was refused');
    });
  await times(WARM_UP, letter);
  show('ms', ...['one', 'holds', 'at rest', 'median', 'longest', 'ratio'].map((title) => title.padStart(7)));
  const [ofBodies, ofOthers]: number[][] = [[], []];
  for (const [name, given] of Object.entries<any>(floods)) {
    if (process.env.ONLY?.split(',').includes(name) === false) continue;
    // Only an action needs the worker, which would otherwise take the cores to render what the floods submit.
    if (name !== 'act') await worker.kill();
    const flood = typeof given === 'function' ? given() : given;
    const alone = () =>
      timed(async () => {
        if (!(await call(flood, { reads: false }))) throw new Error(`${name} was refused at rest`);
      });
    // The first may start a thread, so it counts only if it is so slow that this hardly matters.
    const [one, holds] = await whileProbing(call, async () => {
      const first = await alone();
      return first > SLOW_MS ? first : median(await times(3, alone));
    });
    const atRest = median(await times(PROBES, letter));

    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const clients = times(
      CLIENTS,
      async () => {
        while (!stop.signal.aborted) {
          const served = await call(flood, { signal: stop.signal, reads: false }).catch((error) => {
            if (!stop.signal.aborted) throw error;
          });
          if (!served) await sleep(RETRY_MS);
        }
      },
      CLIENTS,
    );
    const waits = await times(PROBES, () => sleep(Math.min(one, 400) * (0.5 + Math.random())).then(letter));
    stop.abort();
    await clients;
    const added = Math.max(...waits) - atRest;
    if (flood.body?.length >= MAX_INPUT_BYTES / 2) ofBodies.push(added / one);
    else ofOthers.push(added);
    const figures = [one, holds, atRest, median(waits), Math.max(...waits)].map((ms) => ms.toFixed(0));
    show(name, ...[...figures, (added / one).toFixed(2)].map((text) => text.padStart(7)));

    // What the flood left behind must end before the next route is timed.
    if (one < SLOW_MS / 5) await sleep(one * 4);
    else {
      await gateway.kill();
      gateway = await startGateway();
      await times(WARM_UP, letter);
    }
  }
  await dispatcher.destroy();
  ratio('largest bodies: the longest added wait, over one', Math.max(0, ...ofBodies), 'at most', 3);
  show('other requests: the longest added wait, in ms', Math.max(0, ...ofOthers).toFixed(0));
}

/** The work's result, and the longest that the gateway left `/healthz` unanswered meanwhile. */
async function whileProbing(call, work: () => Promise<number>) {
  let [isDone, longest] = [false, 0];
  const probe = async () => {
    while (!isDone) {
      longest = Math.max(longest, await timed(() => call({ route: 'GET /healthz' })));
      await sleep(10);
    }
    return longest;
  };
  return Promise.all([work().finally(() => (isDone = true)), probe()]);
}
