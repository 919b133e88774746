import { once } from 'node:events';
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { NOTES } from '../../apps/service/export/delivery';
import { LIMITS } from '../../apps/service/limiter';
import { digestOfBytes } from '../../protocol/identity';
import { documentKey } from '../../store/layout';
import { deliveryFiles, rowsOf, unpack, writeFiles } from '../support/exports';
import { createGatewayWorld, openGateway, TOKENS } from '../support/gateway';
import { untilIndexed } from '../support/index-rows';
import { CLI, startProcess } from '../support/processes';
import { smtpRig } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';
import { INVOICE, worldTest } from '../support/world';
import { readFixture, releaseFolder } from '../upgrade/releases';

describe('what a worker delivered', () => {
  let relay, world, gateway;
  const to = ['a@example.com', 'b@example.com', 'c@example.com', '550@example.com'];
  const invoice = (number, more = {}) => ({
    template: 'invoice',
    data: { ...INVOICE, number, ...more },
    filename: 'Invoice.pdf',
  });
  const exported = (out, ...more) => world.cli('export', '--subject', world.subject, '--out', out, ...more);
  let [first, correction, reviewed, withdrawn, foreign]: any[] = [];

  afterAll(async () => {
    await gateway?.stop();
    await Promise.all([world?.close(), relay?.close()]);
  });
  beforeAll(async () => {
    relay = await smtpRig();
    world = await createGatewayWorld((config) => {
      config.destinations.mail = relay.settings;
    });
    await world.startWorker();
    gateway = await openGateway(world);
    const steps = ['keyed:lose-reply', 'lookup:lose-reply', { destination: 'mail', params: { to } }];
    first = await world.deliver(
      world.command(steps, { document: invoice('1042'), metadata: { batch: 'March' } }),
    );
    const items = [{ description: 'Refund', quantity: '-1', unitPrice: '12.50' }];
    const credit = invoice('1043', { items, taxRate: '0' });
    correction = await world.deliver(
      world.command('keyed', { document: credit, corrects: first.workflowId }),
    );
    reviewed = await world.deliver(world.command('opaque:lose-reply'));
    await world.act(reviewed, 'attach-receipt', { author: 'Ben', reference: 'portal-7' });
    withdrawn = await world.deliver(world.command('keyed'));
    await world.act(withdrawn, 'withdraw', { reason: 'Sent in error' });
    foreign = await world.deliver(world.command('keyed', { subject: `other-${world.subject}` }));
    for (const { workflowId } of [first, correction, reviewed, withdrawn, foreign])
      await world.closed(workflowId);
    await untilIndexed(world.configFile);
  });

  test('is in the CSV with its recipients, its reference and how that is known', async () => {
    const { code, stdout } = await exported('all.csv');
    expect([code, stdout]).toEqual([0, 'Wrote all.csv: 4 deliveries in 6 rows.\n']);
    const path = join(world.directory, 'all.csv');
    expect(statSync(path).mode & 0o777).toBe(0o600);
    const referenceAt = (step) =>
      world
        .effects(first.workflowId, step)
        .map(({ reference }) => reference)
        .join();
    const ofFirst = {
      number: '1042',
      batch: 'March',
      correctedBy: correction.workflowId,
      digest: first.artifact.digest,
    };
    expect(rowsOf(readFileSync(path))).toMatchObject([
      {
        ...ofFirst,
        outcome: 'Delivered',
        reference: referenceAt('keyed'),
        knownBy: expect.stringContaining('safe repeat'),
        deliveredAt: first.steps[0].receipt.at,
      },
      {
        ...ofFirst,
        outcome: 'Delivered',
        reference: referenceAt('lookup'),
        knownBy: expect.stringContaining('look-up'),
      },
      {
        ...ofFirst,
        outcome: 'Partly delivered',
        recipients: `${to.join('; ')} (refused)`,
        reference: relay.messages[0].messageId,
      },
      { number: '1043', amount: '-12.50', corrects: first.workflowId, knownBy: 'The destination’s reply' },
      { outcome: 'Resolved manually', reviewer: 'Ben', reference: 'portal-7' },
      { outcome: 'Withdrawn', withdrawnAt: expect.stringMatching(/Z$/) },
    ]);
    expect((await gateway.call('GET /v1/exports/deliveries.csv')).bytes).toEqual(readFileSync(path));
  });

  test('is in the ZIP that a link gives a signed-in browser, byte for byte as it was received', async () => {
    const cookie = (await gateway.call('PUT /v1/session', { as: 'reviewer' })).headers['set-cookie'].split(
      ';',
    )[0];
    const route =
      'GET /v1/exports/deliveries.zip?from=2020-01-01T00:00:00%2B01:00&to=2100-01-01T00:00:00%2B01:00';
    const { headers, bytes } = await gateway.call(route, { as: null, headers: { cookie } });
    expect(headers).toMatchObject({
      'content-type': 'application/zip',
      'content-disposition': 'attachment; filename="deliveries-2020-01-01-to-2099-12-31.zip"',
      'cache-control': 'no-store',
    });
    const { names, rows, read } = unpack(world.file('link.zip', bytes));
    expect(names).toHaveLength(9);
    expect(rows[2].documentFile).toMatch(/ Invoice 1042 /);
    expect(read(rows[2].documentFile)).toEqual(relay.held()[0].bytes);
    const evidence = await gateway.call(`GET /v1/deliveries/${first.workflowId}/evidence`);
    expect(JSON.parse(read(rows[2].evidenceFile).toString())).toEqual(evidence.json);
  });

  test('is given only to its own subject', async () => {
    const route = 'GET /v1/exports/deliveries.csv';
    expect(rowsOf((await gateway.call(route, { as: 'stranger' })).bytes)).toMatchObject([
      { workflowId: foreign.workflowId },
    ]);
    expect((await gateway.call(`${route}?subject=${world.subject}`, { as: 'stranger' })).status).toBe(400);
    expect((await gateway.call(route, { as: null })).status).toBe(401);
  });

  test('belongs to the one period that holds its recording', async () => {
    const count = async (query) =>
      rowsOf((await gateway.call(`GET /v1/exports/deliveries.csv?${query}`)).bytes).length;
    expect([
      await count(`to=${correction.recordedAt}`),
      await count(`from=${correction.recordedAt}`),
    ]).toEqual([3, 3]);
    expect(await count(`to=${withdrawn.recordedAt.slice(0, 10)}`)).toBe(6);
    expect((await exported('none.csv', '--to', '2020-01-01')).stdout).toContain(
      'None of that subject is on record',
    );
  });

  test.each([
    ['--out', ['a.xlsx']],
    ['--out', ['no/folder.csv']],
    ['--from', ['a.csv', '--from', '31.12.2026']],
    ['--to', ['a.csv', '--from', '2026-02-01', '--to', '2026-01-31']],
  ])('a bad %s is refused: %j', async (field, [out, ...more]) => {
    expect(await exported(out, ...more, '--json')).toMatchObject({
      code: 2,
      json: { error: { problems: [{ field }] } },
    });
  });

  test('with a damaged document, the command says so', async () => {
    writeFileSync(
      join(world.directory, 'store', documentKey(first.workflowId, first.artifact.digest)),
      'rot',
    );
    const { code, json } = await exported('gaps.zip', '--json');
    expect([code, json]).toMatchObject([
      1,
      { complete: false, documents: 3, notes: { 'document-damaged': 1 } },
    ]);
    expect(unpack(join(world.directory, 'gaps.zip')).rows[0]).toMatchObject({
      documentFile: '',
      note: NOTES['document-damaged'],
    });
  });
});

worldTest(
  'a store of 0.1.0, of which Temporal knows nothing, is exported once it is indexed',
  async (world) => {
    for (const name of ['store', 'z29c.yaml'])
      cpSync(join(releaseFolder('0.1.0'), name), join(world.directory, name), { recursive: true });
    const exported = () => world.cli('export', '--subject', 'acme', '--out', 'old.zip');
    expect(await exported()).toMatchObject({ code: 4, stderr: expect.stringContaining('z29c reindex') });
    expect(existsSync(join(world.directory, 'old.zip'))).toBe(false);

    await world.cli('reindex');
    expect(await exported()).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`2 deliveries: ${NOTES['not-made-yet']}`),
    });
    const { rows, read } = unpack(join(world.directory, 'old.zip'));
    const kept = readFixture('0.1.0', 'deliveries.json').deliveries.filter(({ name }) => name !== 'erased');
    expect(rows.filter(({ note }) => note).map(({ key }) => key)).toEqual([
      'preparing',
      'preparation-stopped',
    ]);
    for (const { workflowId, rebuilt } of kept) {
      const own = rows.filter((row) => row.workflowId === workflowId);
      expect(own.map(({ reference }) => reference)).toEqual(
        rebuilt.steps.map(({ receipt }) => receipt?.reference ?? ''),
      );
      expect(digestOfBytes(read(own[0].documentFile))).toBe(rebuilt.document);
    }
    expect(rows.find(({ key }) => key === 'waived')).toMatchObject({
      outcome: 'Closed without knowing',
      deliveredAt: '',
    });
    expect(rows.find(({ key }) => key === 'sending').details).toBe(
      'It may have arrived. Its run has ended, so it waits to be resumed.',
    );
  },
);

worldTest('a request that no worker has seen has its row, and the export is not complete', async (world) => {
  const worker = await world.startWorker();
  await untilIndexed(world.configFile);
  await worker.stop();
  const workflowId = await world.submit(world.command('keyed'));
  const { code, stdout } = await eventually(async () => {
    const result = await world.cli('export', '--subject', world.subject, '--out', 'early.csv');
    return !result.stdout.includes('0 deliveries') && result;
  });
  expect([code, stdout]).toEqual([1, expect.stringContaining(`1 delivery: ${NOTES['not-stored']}`)]);
  expect(rowsOf(readFileSync(join(world.directory, 'early.csv')))).toMatchObject([
    { workflowId, overall: 'Recorded' },
  ]);
});

describe('an export that is larger than any buffer', () => {
  const ZIP = '/v1/exports/deliveries.zip';
  const headers = { authorization: `Bearer ${TOKENS.both}` };
  let world, gateway, store;
  beforeAll(async () => {
    world = await createGatewayWorld();
    store = join(world.directory, 'store');
    const worker = await world.startWorker();
    await untilIndexed(world.configFile);
    await worker.stop();
    const pdf = Buffer.alloc(2 ** 20);
    for (let n = 0; n < 100; n++)
      writeFiles(store, deliveryFiles(`k${n}`, { subject: world.subject, pdf }).files);
    await world.cli('reindex');
    gateway = await openGateway(world);
  });
  afterAll(async () => {
    await gateway?.stop();
    await world?.close();
  });

  /** Its body is not read until the test does so. */
  async function begin(url = gateway.url) {
    // A reset is reported to the request too. The tests look for it in the body.
    const request = get(url + ZIP, { agent: false, headers }).on('error', () => {});
    const [response] = await once(request, 'response');
    return response;
  }
  async function whileAway(during) {
    renameSync(store, `${store}-away`);
    return during().finally(() => renameSync(`${store}-away`, store));
  }

  test('is one of a few for its subject, holds up nobody else, and gives up its place when the reader leaves', async () => {
    const readers = await Promise.all(Array.from({ length: LIMITS.exports.atOnce }, () => begin()));
    expect(readers.map(({ statusCode }) => statusCode)).toEqual(readers.map(() => 200));
    expect(await gateway.call(`GET ${ZIP}`)).toMatchObject({ status: 429, json: { code: 'rate-limited' } });
    expect((await gateway.call(`GET ${ZIP}`, { as: 'stranger' })).status).toBe(200);
    expect((await gateway.call('GET /v1/deliveries')).status).toBe(200);
    readers.pop().destroy();
    await eventually(async () => (await fetch(gateway.url + ZIP, { method: 'HEAD', headers })).ok);
    expect(unpack(world.file('whole.zip', await buffer(readers.pop()))).rows).toHaveLength(100);
    for (const reader of readers) reader.destroy();
  });

  test.each(['--http1.1', '--http1.0'])(
    'makes curl %s fail when the store goes away midway',
    async (version) => {
      const args = [
        '-sS',
        '--noproxy',
        '*',
        version,
        '-H',
        `Authorization: Bearer ${TOKENS.both}`,
        gateway.url + ZIP,
      ];
      const curl = startProcess('curl', args);
      curl.child.stdout.removeAllListeners('data').pause();
      await eventually(() => curl.child.stdout.readableLength);
      const { code, stderr } = await whileAway(() => curl.child.stdout.resume() && curl.ended);
      expect([code, stderr]).toEqual([56, expect.stringContaining('reset')]);
    },
  );

  test('does not keep a gateway from stopping', async () => {
    const other = await openGateway(world);
    const reader = await begin(other.url);
    await other.stop();
    await expect(buffer(reader)).rejects.toMatchObject({ code: 'ECONNRESET' });
  });

  test.each([
    ['it is interrupted', (command) => command.kill('SIGINT'), { signal: 'SIGINT' }],
    [
      'the store goes away',
      (command) => whileAway(() => command.ended),
      { stderr: expect.stringContaining('not mounted') },
    ],
  ])('leaves an earlier file as it was when %s', async (_, fault, ending) => {
    const out = world.file('kept.zip', 'earlier');
    const partials = () => readdirSync(world.directory).filter((name) => name.endsWith('.partial'));
    const command = world.spawn([CLI, 'export', '--subject', world.subject, '--out', out]);
    const watcher = watch(world.directory);
    await once(watcher, 'change');
    command.child.kill('SIGSTOP');
    watcher.close();
    expect(partials()).toHaveLength(1);
    const ended = fault(command);
    command.child.kill('SIGCONT');
    expect(await ended).toMatchObject(ending);
    expect([readFileSync(out, 'utf8'), partials()]).toEqual(['earlier', []]);
  });
});
