import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { digestOfBytes } from '../../protocol/identity';
import { deliveryPrefix } from '../../store/layout';
import { readArtifact } from '../../store/records';
import { openGateway, useGateway } from '../support/gateway';
import { readPdf } from '../support/pdf';
import { ROOT } from '../support/processes';
import { resendRig } from '../support/stand-ins/resend';
import { useClosing } from '../support/stand-ins/serving';
import { smtpRig } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';
import { INVOICE, idOf, LETTER, worldTest } from '../support/world';

const XML = Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?>\r\n<a>Privat\xe4</a>', 'latin1');
const CSV = Buffer.from('Day,Hours\nPrivate,7.5\n');
const invoice = { template: 'invoice', data: INVOICE, filename: 'Invoice.pdf' };
const closing = useClosing();

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await closing(smtpRig());
});
const { world, gateway } = useGateway(({ destinations }) => {
  destinations.mail = relay.settings;
  destinations.archive = { type: 'folder', path: 'archive' };
  const options = { url: 'http://127.0.0.1:1', token: 'unused' };
  destinations.old = { type: 'module', module: join(ROOT, 'examples/ledger-destination.js'), options };
});

const mailsTo = (address) => relay.messages.filter(({ recipients }) => recipients.includes(address));
const filesIn = ({ attachments }) =>
  attachments.map(({ filename, mimeType, content }) => [
    filename,
    mimeType,
    digestOfBytes(Buffer.from(content)),
  ]);
const mail = (to, more = {}) => ({ destination: 'mail', params: { to, message: 'default' }, ...more });
const put = async (body, as?) =>
  (
    await gateway.call('PUT /v1/uploads', {
      body,
      as,
      headers: { 'content-type': 'application/octet-stream' },
    })
  ).json.upload;
const post = ({ subject, key, ...body }, as?) => gateway.call('POST /v1/deliveries', { key, body, as });
const get = (workflowId, path, as?) => gateway.call(`GET /v1/deliveries/${workflowId}/${path}`, { as });

test.concurrent('a mail takes every file, and each other step the one that it names', async () => {
  const earlier = await world.deliver(world.command('keyed'));
  const attachments = [
    { filename: 'Cover letter', template: 'letter', data: { ...LETTER, body: 'With compliments.' } },
    { filename: 'data.xml', upload: await put(XML) },
    { filename: 'Earlier.pdf', from: earlier.workflowId },
  ];
  const steps = [mail('all@example.com'), 'opaque', { destination: 'archive', files: ['data.xml'] }];
  const { json } = await post(world.command(steps, { document: invoice, attachments }));
  const { workflowId, artifact } = await world.wait(json.workflowId, 'delivered');

  const [sent, ...others] = mailsTo('all@example.com');
  expect([filesIn(sent), others]).toEqual([
    [
      ['Invoice.pdf', 'application/pdf', artifact!.digest],
      ['Cover letter.pdf', 'application/pdf', expect.any(String)],
      ['data.xml', 'application/xml', digestOfBytes(XML)],
      ['Earlier.pdf', 'application/pdf', earlier.artifact!.digest],
    ],
    [],
  ]);
  expect(readPdf(Buffer.from(sent.attachments[1].content)).text).toContain('With compliments.');
  expect(world.effects(workflowId, 'opaque')).toMatchObject([{ documentDigest: artifact!.digest }]);
  expect(readFileSync(join(world.directory, 'archive', 'data.xml'))).toEqual(XML);

  expect(await get(workflowId, 'files/2')).toMatchObject({
    bytes: XML,
    headers: {
      'content-disposition': 'attachment; filename="data.xml"',
      'content-security-policy': expect.stringContaining('sandbox'),
      'x-content-type-options': 'nosniff',
    },
  });
  expect([
    (await get(workflowId, 'files/4')).status,
    (await get(workflowId, 'files/2', 'stranger')).status,
  ]).toEqual([404, 404]);
});

test.concurrent('what cannot be sent is refused before it is recorded', async () => {
  const upload = await put(CSV);
  const large = await Promise.all([1, 2].map((fill) => put(Buffer.alloc(13 * 2 ** 20, fill))));
  const { workflowId: from } = await world.deliver(world.command('keyed'));
  const both = { attachments: [{ filename: 'a.csv', upload }], document: invoice };
  const old = { destination: 'old', params: { account: '1' }, files: ['Invoice.pdf', 'a.csv'] };
  const cases: [object, RegExp, string?][] = [
    [world.command([old], both), /files: names several files/],
    [
      world.command('keyed', {
        attachments: large.map((each, n) => ({ filename: `${n}.zip`, upload: each })),
      }),
      /25 MB together/,
    ],
    [world.command('keyed', { attachments: [{ filename: 'a.exe', upload }] }), /end its filename in one of/],
    [
      world.command('keyed', { attachments: [{ filename: 'a', template: 'letter', data: {} }] }),
      /attachments\[0\]\.data\.title/,
    ],
    [world.command([mail('x@example.com')]), /letter has no message "default"/],
    [
      world.command([mail('x@example.com')], { document: { upload, filename: 'a.csv' } }),
      /needs a document that a template made/,
    ],
    [world.command('keyed', both), /not an upload of this subject/, 'stranger'],
    [world.command('keyed', { document: { from } }), /of the same subject/, 'stranger'],
  ];
  for (const [command, words, as] of cases) {
    const { status, json } = await post(command as any, as);
    expect([status, json.detail]).toEqual([400, expect.stringMatching(words)]);
    expect((await gateway.call(`GET /v1/operations/${(command as any).key}`, { as })).status).toBe(404);
  }
  // The library cannot check, so the worker must not hand the module only the first.
  const { state, reason } = await world.deliver(world.command([old], both));
  expect([state, reason]).toEqual(['failed', expect.stringContaining('takes one at a time')]);
  const stolen = await world.deliver(
    world.command('opaque', { subject: `other-${world.subject}`, document: { from } }),
  );
  expect([stolen.state, world.effects(stolen.workflowId, 'opaque')]).toEqual(['failed', []]);
});

test.concurrent('a copy has the same bytes, is linked both ways, and outlives its original', async () => {
  const original = await world.deliver(world.command([mail('first@example.com')], { document: invoice }));
  const step = { destination: 'mail', params: { to: 'second@example.com', message: 'reminder' } };
  const command = world.command([step], { document: { from: original.workflowId } });
  const [{ json }] = await Promise.all([post(command), post(command)]);
  const copy = await world.wait(json.workflowId, 'delivered');
  expect(copy.copyOf).toBe(original.workflowId);
  expect(mailsTo('second@example.com').map(filesIn)).toEqual(mailsTo('first@example.com').map(filesIn));
  expect(mailsTo('second@example.com')).toMatchObject([
    { subject: 'Payment reminder for invoice INV-1042', text: expect.stringContaining('1,476.13') },
  ]);
  const read = async (workflowId) => (await gateway.call(`GET /v1/deliveries/${workflowId}`)).json;
  await eventually(async () => (await read(original.workflowId)).copies?.[0] === copy.workflowId);
  expect((await read(copy.workflowId)).document).toMatchObject({ number: 'INV-1042', amount: '1476.13' });

  expect((await world.cli('erase', original.workflowId)).code).toBe(0);
  expect(digestOfBytes((await get(copy.workflowId, 'document')).bytes)).toBe(original.artifact!.digest);
});

test.concurrent("a sheet's rows attach a common file and their own, in both lanes", async () => {
  world.file('terms.txt', 'Our terms');
  world.file('hours-1.csv', CSV);
  const spec = world.file('files.yaml', {
    subject: world.subject,
    key: 'row-{to}',
    document: invoice,
    attachments: [{ file: 'terms.txt' }, { file: '{hours?}' }],
    deliveries: [mail('{to}')],
  });
  for (const lane of ['default', 'express']) {
    const sheet = world.file(
      `${lane}.csv`,
      `to,hours\n${lane}1@example.com,hours-1.csv\n${lane}2@example.com,`,
    );
    const flags = ['--allow', 'repeated-number', ...(lane === 'express' ? ['--express'] : [])];
    expect((await world.cli('batch', sheet, '--spec', spec, '--wait', ...flags)).code).toBe(0);
    const names = (row) =>
      mailsTo(`${lane}${row}@example.com`).map((sent) => filesIn(sent).map(([name]) => name));
    expect([names(1), names(2)]).toEqual([
      [['Invoice.pdf', 'terms.txt', 'hours-1.csv']],
      [['Invoice.pdf', 'terms.txt']],
    ]);
  }
  const missing = await world.cli(
    'batch',
    world.file('bad.csv', 'to,hours\na@example.com,gone.csv'),
    '--spec',
    spec,
  );
  expect([missing.code, missing.stderr]).toEqual([
    2,
    expect.stringMatching(/row 2.*gone\.csv.*is not there/),
  ]);
});

worldTest('a replay after the template was edited is the same request', async (world) => {
  const resend = await closing(resendRig());
  const folder = join(world.directory, 'templates', 'invoice');
  cpSync(join(ROOT, 'documents/templates', 'invoice'), folder, { recursive: true });
  world.configure((config) => {
    config.templates = 'templates';
    config.destinations.mail = { ...resend.settings, retry: { initial: '10s', max: '10s' } };
  });
  const first = await world.spawnWorker();
  const lost = resend.loseReply();
  const attachments = [{ filename: 'Second.pdf', template: 'invoice', data: INVOICE }];
  const workflowId = await world.submit(
    world.command([mail('ana@example.com')], { document: invoice, attachments }),
  );
  await world.wait(workflowId, ({ steps }) => steps[0].state === 'checking');
  await first.kill();
  expect([lost(), resend.requests.length]).toEqual([true, 1]);

  writeFileSync(join(folder, 'messages', 'default.subject.liquid'), 'Edited');
  writeFileSync(join(folder, 'main.typ'), '#set document(title: "Edited")\nEdited');
  await world.startWorker();
  expect((await world.wait(workflowId, 'delivered')).steps[0].receipt?.via).toBe('replay');
  expect(resend.requests[1].body.equals(resend.requests[0].body)).toBe(true);
  expect(resend.emails).toMatchObject([{ subject: 'Invoice INV-1042 from Example Workshop Ltd' }]);
});

worldTest(
  "defaults fill a subject's data and its lineage, and a change of them is no conflict",
  async (world) => {
    const withSeller = (name) =>
      world.configure((config) => {
        config.defaults = { [world.subject]: { invoice: { currency: 'EUR', seller: { name } } } };
        config.access = [{ token: 'a'.repeat(32), subject: world.subject, name: 'Ana', roles: ['sender'] }];
      });
    withSeller('First Name Ltd');
    await world.startWorker();
    const { seller, currency, ...data } = INVOICE;
    const command = world.command('keyed', { document: { template: 'invoice', data } });
    const file = world.file('command.json', command);
    const { workflowId } = (await world.cli('send', file, '--wait', '--json')).json;
    expect((await readArtifact(world.store, workflowId))?.lineage).toMatchObject({
      defaults: { seller: { name: 'First Name Ltd' } },
    });

    withSeller('Second Name Ltd');
    expect((await world.cli('send', file, '--wait')).code).toBe(0);
    expect(world.effects(workflowId, 'keyed')).toHaveLength(1);
    const served = await openGateway(world);
    const read = (path) => served.call(`GET /v1/deliveries/${workflowId}${path}`, { as: 'a'.repeat(32) });
    expect(readPdf((await read('/document')).bytes).text).toContain('First Name Ltd');
    expect((await read('')).json.document).toMatchObject({ amount: '1476.13', currency: 'EUR' });
    await served.stop();

    const other = await world.cli('send', world.file('other.json', { ...command, subject: 'another' }));
    expect([other.code, other.stderr]).toEqual([2, expect.stringContaining('document.data.seller')]);
  },
);

worldTest('an erasure reaches every file, but none that an open copy has yet to take', async (world) => {
  await world.startWorker();
  world.file('data.xml', XML);
  world.file('hours.csv', CSV);
  const command = world.command('keyed', { attachments: [{ file: 'data.xml' }, { file: 'hours.csv' }] });
  const { workflowId: from } = (
    await world.cli('send', world.file('command.json', command), '--wait', '--json')
  ).json;
  const attachments = [{ filename: 'Cover.pdf', template: 'missing', data: {} }];
  const copy = await world.deliver(world.command('keyed', { document: { from }, attachments }));
  expect(copy.state).toBe('blocked');
  await eventually(async () => {
    for await (const { workflowId } of world.client.list({ subject: world.subject, state: 'blocked' }))
      return workflowId;
  });
  expect((await world.cli('erase', from, '--json')).json).toMatchObject({ erased: [], open: [from] });

  await world.act(copy, 'cancel');
  await eventually(async () => (await world.cli('erase', from)).code === 0);
  const left = readdirSync(join(world.directory, 'store'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'));
  expect(left.join()).not.toMatch(/Privat|%PDF/);
});

worldTest('an attachment whose bytes changed in the store stops the whole mail', async (world) => {
  world.configure(({ destinations }) => Object.assign(destinations, { mail: relay.settings }));
  await world.startWorker();
  world.file('hours.csv', CSV);
  const command = world.command([mail('damaged@example.com')], {
    document: invoice,
    attachments: [{ file: 'hours.csv' }],
    approval: true,
  });
  await world.cli('send', world.file('command.json', command));
  const held = await world.wait(idOf(command), ({ steps }) => steps[0].hold === 'approval');
  const folder = join(world.directory, 'store', deliveryPrefix(held.workflowId));
  const stored = join(folder, readdirSync(folder).find((name) => name.endsWith('.bin'))!);
  rmSync(stored);
  writeFileSync(stored, 'Other');
  await world.act(held, 'approve');
  const { steps } = await world.wait(held.workflowId, 'blocked');
  expect(steps[0].reason).toContain('attachment 1 have changed');
  expect(mailsTo('damaged@example.com')).toEqual([]);
});
