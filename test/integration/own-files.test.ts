import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { Z29cClient } from '../../client/client';
import { MAX_FORM_BYTES } from '../../protocol/batch-api';
import { digestOfBytes } from '../../protocol/identity';
import { uploadPrefix } from '../../store/layout';
import { readArtifact, readDocument } from '../../store/records';
import { readUpload } from '../../store/uploads';
import { sheetForm } from '../support/batches';
import { rowsOf } from '../support/exports';
import { TOKENS, useGateway } from '../support/gateway';
import { untilIndexed } from '../support/index-rows';
import { ABOUT, freshPdf, OWN_FILE_HEADER, ownFileSpec, pdfSaying, zipOf } from '../support/own-files';
import { useClosing } from '../support/stand-ins/serving';
import { smtpRig } from '../support/stand-ins/smtp';
import { eventually, gate } from '../support/waiting';
import { idOf, keyOf, worldTest } from '../support/world';

const closing = useClosing();
let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await closing(smtpRig());
});
const { world, gateway } = useGateway((config) => {
  config.destinations.mail = relay.settings;
  config.store.uploadQuotaMb = 5;
});

const connect = (options, env = world.env) =>
  closing(Promise.resolve(Z29cClient.fromEnvironment({ callTimeoutMs: 30_000, ...options }, env)));
const byGateway = (token = TOKENS.sender) => connect({ gateway: { url: gateway.url, token } });
const mailsTo = (address) => relay.messages.filter(({ recipients }) => recipients.includes(address));
const get = async (path) => (await gateway.call(`GET ${path}`)).json;
const isStored = async (bytes, where = world) =>
  Boolean(await readUpload(where.store, where.subject, digestOfBytes(bytes)));

test.concurrent('a service’s own file is mailed, found, exported and stopped like a rendered one', async () => {
  const client = await byGateway();
  const bytes = freshPdf();
  const mail = (to) => ({ destination: 'mail', params: { to } });
  const command = world.command([mail('own@example.com')], { document: { bytes, about: ABOUT } });
  const { workflowId } = (await client.submit(command)) as any;
  await world.wait(workflowId, 'delivered');
  const copy = await world.deliver(
    world.command([mail('copy@example.com')], { document: { from: workflowId } }),
  );

  for (const address of ['own@example.com', 'copy@example.com']) {
    expect(mailsTo(address)).toMatchObject([
      {
        subject: 'Rechnung 2026-117',
        text: expect.stringContaining('Betrag: 1.234,50'),
        attachments: [{ filename: 'Rechnung 2026-117.pdf' }],
      },
    ]);
    expect(Buffer.from(mailsTo(address)[0].attachments[0].content)).toEqual(bytes);
  }
  await untilIndexed(world.configFile);
  const { locale, ...facts } = { ...ABOUT, amount: '1234.50' };
  expect((await get('/v1/deliveries?q=muller+2026-117&order=oldest')).deliveries).toMatchObject([
    { workflowId, document: facts },
    { workflowId: copy.workflowId, document: facts },
  ]);
  const exported = rowsOf((await gateway.call('GET /v1/exports/deliveries.csv')).bytes);
  expect(Object.values(exported.find((row) => Object.values(row).includes(command.key)))).toEqual(
    expect.arrayContaining(Object.values(facts)),
  );
  const again = { title: 'Rechnung', number: '2026/117', destinations: ['mail'], addresses: [] };
  expect((await gateway.call('POST /v1/stops', { body: again })).json.stops).toMatchObject([
    { kind: 'repeated-number' },
  ]);
  expect((await get('/v1/capabilities')).uploadMessages).toEqual(['default']);
});

test.concurrent('the API warns against a new key for a file that was made again with no version', async () => {
  const client = await byGateway();
  const { subject, key, ...command } = world.command('opaque');
  const post = async () => {
    const upload = await client.upload(freshPdf(), { subject });
    return gateway.call('POST /v1/deliveries', { key, body: { ...command, document: { upload } } });
  };
  expect((await post()).status).toBe(201);
  expect(await post()).toMatchObject({ status: 422, json: { detail: expect.stringContaining('version') } });
});

test.concurrent.each(['gateway', 'config'])(
  'by the %s, a file that is made again is a repeat only under its version, and is not kept',
  async (way) => {
    const client = await (way === 'gateway' ? byGateway() : connect({ config: world.configFile }));
    const [first, second, third] = [freshPdf(), freshPdf(), freshPdf()];
    const command = world.command('opaque');
    const submit = async (bytes, version?) =>
      (await client.submit({ ...command, document: { bytes, version } })).status;
    expect([await submit(first, '1'), await submit(second, '1')]).toEqual(['accepted', 'already-accepted']);
    await world.wait(idOf(command), 'delivered');
    expect([await submit(third, '1'), await submit(third, '2'), await submit(first)]).toEqual([
      'already-accepted',
      'key-conflict',
      'key-conflict',
    ]);
    expect(world.effects(idOf(command), 'opaque')).toMatchObject([{ documentDigest: digestOfBytes(first) }]);

    expect((await world.cli('erase', idOf(command))).code).toBe(0);
    expect(await submit(first, '1')).toBe('already-accepted');
    expect(await Promise.all([first, second, third].map((bytes) => isStored(bytes)))).toEqual([
      false,
      false,
      false,
    ]);
  },
);

test.concurrent('an upload belongs to one subject, and needs a way to the store', async () => {
  const bytes = freshPdf();
  const byConfig = await connect({ config: world.configFile });
  await expect(world.client.upload(bytes)).rejects.toThrow('"gateway" or "config"');
  await expect(byConfig.upload(bytes)).rejects.toThrow('upload(bytes, { subject })');
  const stranger = await byGateway(TOKENS.stranger);
  await expect(stranger.submit(world.command('opaque', { document: { bytes } }))).rejects.toThrow('subject');
  expect(await isStored(bytes)).toBe(false);

  const uploads = [
    await (await byGateway()).upload(bytes),
    await byConfig.upload(new Uint8Array(freshPdf()).buffer, { subject: world.subject }),
  ];
  for (const upload of uploads)
    expect(await world.deliver(world.command('opaque', { document: { upload } }))).toMatchObject({
      state: 'delivered',
      artifact: { digest: upload },
    });
});

worldTest(
  'with bytes that are never the same twice, lost replies and a kill give one effect',
  async (own) => {
    const victim = await own.spawnWorker();
    const command = own.command('keyed');
    const made: Buffer[] = [];
    const submit = (client) => {
      made.push(freshPdf());
      const document = { bytes: made.at(-1), about: ABOUT, version: '1' };
      return client.submit({ ...command, document }, { attempts: 1 });
    };
    // The first request is committed and its worker killed. The second is committed, and its reply lost.
    const killed = gate();
    own.sandbox.onRequest(({ method, nth }) =>
      method !== 'POST' || nth > 2
        ? undefined
        : nth === 1
          ? { after: () => killed.pass() }
          : { reply: 'lose' },
    );
    const startWithDetails = (input, next) => next(input).then(() => Promise.reject(new Error('reply lost')));
    const options = { config: own.configFile };
    const unlucky = await connect(
      { ...options, interceptors: { workflow: [{ startWithDetails }] } },
      own.env,
    );
    const client = await connect(options, own.env);

    await expect(submit(unlucky)).rejects.toMatchObject({ name: 'RecordingUnknownError' });
    expect((await submit(client)).status).toBe('already-accepted');
    await eventually(() => own.sandbox.effects(keyOf(command, 'keyed')).length);
    expect((await victim.kill()).signal).toBe('SIGKILL');
    killed.open();
    expect((await submit(client)).status).toBe('already-accepted');
    await own.startWorker();

    const { workflowId } = await own.wait(idOf(command), 'delivered');
    const stored = await readDocument(own.store, workflowId, (await readArtifact(own.store, workflowId))!);
    expect(Buffer.from(stored)).toEqual(made[0]);
    expect(own.requests(workflowId, 'keyed')).toHaveLength(3);
    expect(own.sandbox.effects()).toMatchObject([{ documentDigest: digestOfBytes(made[0]) }]);
  },
);

describe('a sheet with its files', () => {
  const steps = [{ destination: 'opaque' }, { destination: 'mail', params: { to: '{to}' } }];
  const sheet = (rows) => [`${OWN_FILE_HEADER},to`, ...rows].join('\n');
  const row = (number, to = `${number}@example.com`) => `${number},Ana,2026-12-01,10.25,${number}.pdf,${to}`;
  function formOf(
    name,
    rows,
    files,
    fields = {},
    spec = ownFileSpec(world.subject, steps, { version: '1' }),
  ) {
    const form = sheetForm(name, sheet(rows), { spec, ...fields });
    if (files) form.set('files', new File([Buffer.isBuffer(files) ? files : zipOf(files)], 'pdfs.zip'));
    return form;
  }
  const check = async (body) => (await gateway.call('POST /v1/batches/checks', { body })).json;
  const add = (key, body) => gateway.call('POST /v1/batches', { key, body });
  const ended = (name) =>
    eventually(async () => ((status) => status.endedAt && status)(await get(`/v1/batches/${name}`)));
  const mailed = (address) => mailsTo(address).map(({ attachments }) => Buffer.from(attachments[0].content));
  const archived = (number) =>
    world
      .effects(idOf({ subject: world.subject, key: `own-${number}` }), 'opaque')
      .map((each) => each.documentDigest);

  test.concurrent('each file that is missing or unused is named, and a bad ZIP is refused', async () => {
    const files = { 'top/m1.PDF': freshPdf(), 'top/m3.pdf': Buffer.from('<html>'), 'top/m9.pdf': freshPdf() };
    const form = (zip) => formOf('missing.csv', [row('m1'), row('m2'), row('m3')], zip);
    expect(await check(form(files))).toMatchObject({
      missingFiles: ['m2.pdf'],
      unusedFiles: ['top/m9.pdf'],
      warnings: { first: [{ message: 'no row names "top/m9.pdf", so it is not sent' }] },
      problems: {
        first: [
          {
            row: 3,
            column: 'pdf',
            message: 'Invoice m2: "m2.pdf" is not in the ZIP; add it, or correct its name',
          },
          { row: 4, column: 'pdf', message: 'Invoice m3: "m3.pdf" is not a PDF; export it as one' },
        ],
      },
    });
    expect((await add('missing', form(files))).status).toBe(400);
    expect(await check(form({ '../m1.pdf': freshPdf() }))).toMatchObject({
      status: 400,
      problems: [{ field: 'files', message: expect.stringContaining('leads outside') }],
    });
    expect((await check(form(undefined))).problems.first[0].message).toContain('needs a ZIP');

    // With a ZIP too, no row reads a file of the gateway's host.
    const secret = world.file('secret.pdf', freshPdf());
    const rows = [`s1,Ana,2026-12-01,1,${secret},s@example.com`];
    expect((await check(formOf('host.csv', rows, files))).missingFiles).toEqual([secret]);
    const large = { 'q1.pdf': pdfSaying('x'.repeat(6 * 2 ** 20)) };
    expect((await add('quota', formOf('quota.csv', [row('q1')], large))).json).toMatchObject({
      status: 413,
      detail: expect.stringContaining('quota of 5 MB'),
    });
  });

  test.concurrent('a form that states too great a length is refused before it is sent', async () => {
    const headers = {
      authorization: `Bearer ${TOKENS.stranger}`,
      'content-type': 'multipart/form-data; boundary=a',
      'content-length': MAX_FORM_BYTES + 1,
    };
    const sending = request(`${gateway.url}/v1/batches/checks`, { method: 'POST', headers });
    const answered = new Promise((resolve) => sending.on('response', resolve).on('error', () => {}));
    sending.write('--a');
    expect(await answered).toMatchObject({ statusCode: 413 });
    sending.destroy();
  });

  // One after the other, since a subject may have only four forms under way.
  test.each(['default', 'express'])(
    'in the %s lane it is held, totalled and retried, and the first bytes go',
    async (lane) => {
      const [name, one, two] = [`${lane}.csv`, `${lane}1`, `${lane}2`];
      const make = () => ({ [`${one}.pdf`]: freshPdf(), [`${two}.pdf`]: freshPdf() });
      const first = make();
      const fields = { hold: 'true', express: String(lane === 'express') };
      const form = (files, to = '550@example.com', more = {}) =>
        formOf(name, [row(one), row(two, to)], files, { ...fields, ...more });
      const approve = async (key) => {
        const body = { action: 'approve', digest: (await get(`/v1/batches/${name}`)).digest };
        expect(
          (await gateway.call(`POST /v1/batches/${name}/actions`, { as: 'approver', key, body })).status,
        ).toBe(200);
        return ended(name);
      };
      expect((await add(lane, form(first))).json.batch).toMatchObject({
        state: 'needs-approval',
        totals: { EUR: '20.50' },
      });
      for (const key of [lane, `${lane}-again`])
        expect((await add(key, form(make()))).json.status).toBe('already-added');
      const shown = await gateway.call(`GET /v1/batches/${name}/rows/0/document`, { as: 'approver' });
      expect(shown.bytes).toEqual(first[`${one}.pdf`]);
      await approve(`${lane}-first`);
      expect((await check(form(make()))).plan.expected).toEqual({
        'already-recorded': 1,
        'failed-before': 1,
      });

      await add(`${lane}-retry`, form(make(), `${two}@example.com`, { retryFailed: 'true' }));
      await approve(`${lane}-retry`);
      for (const number of [one, two]) {
        expect(mailed(`${number}@example.com`)).toEqual([first[`${number}.pdf`]]);
        expect(archived(number)).toEqual([digestOfBytes(first[`${number}.pdf`])]);
      }
      expect(mailsTo(`${two}@example.com`)[0].subject).toBe(`Invoice ${two}`);

      const renamed = ownFileSpec(world.subject, steps, {}, 'other-{number}');
      expect((await check(formOf('other.csv', [row(one)], make(), {}, renamed))).stops).toMatchObject([
        { kind: 'repeated-number' },
      ]);
    },
  );

  test('from a folder, a retry sends the first bytes even after their upload has expired', async () => {
    mkdirSync(join(world.directory, 'pdfs'));
    const spec = world.file(
      'own.yaml',
      ownFileSpec(world.subject, steps, { file: 'pdfs/{pdf}', version: '1' }),
    );
    const run = (bytes, to, ...flags) => {
      world.file('pdfs/f1.pdf', bytes);
      return world.cli(
        'batch',
        world.file('folder.csv', sheet([row('f1', to)])),
        '--spec',
        spec,
        '--wait',
        ...flags,
      );
    };
    const first = freshPdf();
    world.file('pdfs/f2.pdf', freshPdf());
    expect((await run(first, '550@example.com')).stderr).toContain('no row names "pdfs/f2.pdf"');
    await world.store.delete(uploadPrefix(world.subject, digestOfBytes(first)));
    const preview = join(world.directory, 'retry-preview');
    await run(freshPdf(), 'f1@example.com', '--retry-failed', '--preview', preview);
    const shown = readdirSync(preview).filter((name) => name.endsWith('.pdf'));
    expect(shown.map((name) => digestOfBytes(readFileSync(join(preview, name))))).toEqual([
      digestOfBytes(first),
    ]);
    expect((await run(freshPdf(), 'f1@example.com', '--retry-failed')).code).toBe(0);
    expect([mailed('f1@example.com'), archived('f1')]).toEqual([[first], [digestOfBytes(first)]]);
  });
});
