// A command keeps the rules of the release that accepted it, and a new one is held to today's.
import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { Z29cClient } from '../../client/client';
import { commandDigest, parseCommand } from '../../protocol/command';
import { FIRST_DEFINITION, WORKFLOW_TYPE } from '../../protocol/names';
import { readBatchLog } from '../../store/batch-log';
import { BatchRows } from '../../store/batch-rows';
import { PARTS } from '../../store/layout';
import { readIntent } from '../../store/records';
import { sheetForm } from '../support/batches';
import { createGatewayWorld, openGateway, type TestGateway, TOKENS } from '../support/gateway';
import { withIndex } from '../support/index-rows';
import { readPdf } from '../support/pdf';
import { smtpRig } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';
import { idOf, type World } from '../support/world';

const INVOICE = {
  number: 'RE-1',
  date: '2026-12-01',
  locale: 'de',
  currency: 'EUR',
  seller: { name: 'Werkstatt' },
  customer: { name: 'Müller' },
  items: [{ description: 'Wartung', unitPrice: '100' }],
  taxRate: '19',
};
/** Release 0.2.0 billed 100,19 € for it. */
const AMBIGUOUS = { taxRate: '0.19' };
const REFUSAL = [{ field: 'document.data.taxRate', message: expect.stringContaining('"0.19%"') }];

let [world, gateway, relay] = [] as unknown as [World, TestGateway, Awaited<ReturnType<typeof smtpRig>>];
/** They wait in Temporal before any worker runs. */
let [waiting, scheduled]: any[] = [];

const invoiceMail = (data: object = {}, params: object = {}, more: object = {}) =>
  world.command([{ destination: 'mail', params: { to: `to-${randomUUID()}@example.com`, ...params } }], {
    document: { template: 'invoice', data: { ...INVOICE, ...data } },
    ...more,
  });
/** With the memo that the library and the gateway of 0.2.0 wrote. */
const acceptAsReleased = (command) =>
  world.client.submit(command, { origin: { definition: FIRST_DEFINITION } });
const post = ({ subject, key, ...body }: any) => gateway.call('POST /v1/deliveries', { key, body });

async function mailOf(command) {
  await eventually(() => readIntent(world.store, idOf(command)));
  await eventually(
    async () => (await gateway.call(`GET /v1/deliveries/${idOf(command)}`)).json.state === 'delivered',
  );
  const mails = relay.messages.filter(({ recipients }) => recipients[0] === command.deliveries[0].params.to);
  expect(mails).toHaveLength(1);
  const [{ subject, text, attachments }] = mails;
  const { filename, content } = attachments[0];
  return { subject, text: text.trim(), filename, printed: () => readPdf(Buffer.from(content)).text };
}

async function expectAsItWas(command) {
  const { printed, ...mail } = await mailOf(command);
  const name = `${idOf(command)}.pdf`;
  expect(mail).toEqual({ subject: name, text: name, filename: name });
  expect(printed()).toContain('100,19');
}

beforeAll(async () => {
  relay = await smtpRig();
  world = await createGatewayWorld(({ destinations }) =>
    Object.assign(destinations, { mail: relay.settings }),
  );
  waiting = invoiceMail(AMBIGUOUS);
  scheduled = invoiceMail(
    AMBIGUOUS,
    {},
    { approval: true, notBefore: new Date(Date.now() + 2000).toISOString() },
  );
  gateway = await openGateway(world);
  for (const command of [waiting, scheduled]) await acceptAsReleased(command);
});
afterAll(async () => {
  await gateway.stop();
  await world.close();
  await relay.close();
});

/** What each entry point answers to the command. */
async function answersTo(command) {
  const viaLibrary = async (options: object) => {
    const client = Z29cClient.fromEnvironment(options, world.env);
    const result = await client.submit(command).catch((error) => ({ status: error.problems }));
    await client.close();
    return result.status;
  };
  const [api, check, cli] = await Promise.all([
    post(command),
    gateway.call('POST /v1/checks', { body: command }),
    world.cli('send', world.file(`${command.key}.json`, command), '--json'),
  ]);
  return {
    api: api.json.problems ?? api.json.status,
    check: check.json.problems ?? check.json.known?.status,
    cli: cli.json.error?.problems ?? cli.json.status,
    config: await viaLibrary({ config: world.configFile }),
    gateway: await viaLibrary({ gateway: { url: gateway.url, token: TOKENS.both } }),
  };
}
const everywhere = (answer) => ({ api: answer, check: answer, cli: answer, config: answer, gateway: answer });

test('one that no worker has seen is a repeat at every entry point, and then goes as it was', async () => {
  expect(await readIntent(world.store, idOf(waiting))).toBeUndefined();
  expect(await answersTo(waiting)).toEqual(everywhere('already-accepted'));
  await world.startWorker();
  await expectAsItWas(waiting);
  expect((await post(waiting)).json.status).toBe('already-accepted');
});

test('a scheduled and held one goes as it was once it is approved', async () => {
  const held = await world.wait(idOf(scheduled), ({ artifact }) => artifact);
  expect(await world.act(held, 'approve')).toMatchObject({ status: 'applied' });
  await expectAsItWas(scheduled);
});

test.each([false, true])(
  'stored rows go as they were (express: %s), and their file is a repeat',
  async (express) => {
    const batch = { subject: world.subject, name: `stored-${express}` };
    const written = invoiceMail(AMBIGUOUS, {}, { metadata: { batch: batch.name } });
    const command = parseCommand(written);
    const rows = new BatchRows(world.store, world.subject);
    const digest = commandDigest(command);
    await rows.writeChunk(0, [{ rows: [1], workflowId: idOf(command), digest }], [JSON.stringify(command)]);
    // As 0.2.0 wrote it, with no definition.
    const entry = { type: 'add', ticket: 't', key: 'k', requestDigest: '', rows: rows.id, digest } as const;
    const counts = { chunks: 1, documents: 1, expected: { new: 1 }, totals: { EUR: '100.19' } };
    const log = await readBatchLog(world.store, batch);
    await log.tryAppend({ ...entry, ...counts, hold: false, express }, Date.now());
    const check = async (content) =>
      (
        await gateway.call('POST /v1/batches/checks', {
          body: sheetForm('rows.jsonl', JSON.stringify(content), { name: batch.name }),
        })
      ).json;

    const preview = await gateway.call(`GET /v1/batches/${batch.name}/rows/0/document`);
    expect(readPdf(preview.bytes).text).toContain('100,19');
    expect((await check(written)).plan.expected).toEqual({ waiting: 1 });
    await world.client.batches.refresh(batch);
    await expectAsItWas(written);
    if (express) return;
    const again = await world.cli('batch', world.file('rows.jsonl', written), '--json');
    expect(again.json).toMatchObject({ new: 0, alreadyRecorded: 1 });
    expect((await check({ ...written, key: 'another' })).problems.first).toMatchObject([
      { row: 1, message: expect.stringContaining('"0.19%"') },
    ]);
  },
);

test("a copy has the original's bytes, and as a new command the template's words", async () => {
  const copy = invoiceMail({}, {}, { document: { from: idOf(waiting) } });
  expect((await post(copy)).status).toBe(201);
  const { subject, text, printed } = await mailOf(copy);
  expect([subject, text, printed()]).toEqual([
    'Rechnung RE-1 von Werkstatt',
    expect.stringContaining('100,19'),
    expect.stringContaining('100,19'),
  ]);
});

test('a reminder of a paid invoice goes if it was accepted, and is refused if it is new', async () => {
  const reminder = () => invoiceMail({ prepaid: '119' }, { message: 'reminder' });
  const [accepted, viaApi, unchecked] = [reminder(), reminder(), reminder()];
  await acceptAsReleased(accepted);
  expect((await mailOf(accepted)).subject).toContain('RE-1');
  const field = 'deliveries[0].params.message';
  expect((await post(viaApi)).json.problems).toEqual([
    { field, message: expect.stringContaining('nothing is due') },
  ]);
  expect(await world.deliver(unchecked)).toMatchObject({
    digest: '',
    reason: expect.stringContaining(field),
  });
});

test('a new ambiguous command is refused at every entry point, and its key stays free', async () => {
  const command = invoiceMail(AMBIGUOUS);
  expect(await answersTo(command)).toEqual(everywhere(REFUSAL));
  expect(await world.client.status(idOf(command))).toBeUndefined();
});

test.each([
  ['the library with no config', (command) => world.submit(command)],
  [
    'a plain Temporal client',
    (command) =>
      world.temporal.workflow.start(WORKFLOW_TYPE, {
        workflowId: idOf(command),
        taskQueue: world.client.temporal.taskQueue,
        args: [command],
      }),
  ],
])('from %s, the worker refuses it, and the mended command goes under its key', async (_, start) => {
  const command = invoiceMail(AMBIGUOUS);
  await start(command);
  await world.closed(idOf(command));
  expect(await world.client.status(idOf(command))).toMatchObject({
    state: 'failed',
    digest: '',
    reason: expect.stringContaining('document.data.taxRate'),
  });
  expect(await readIntent(world.store, idOf(command))).toBeUndefined();
  await world.submit({ ...command, document: invoiceMail().document });
  const { printed, ...mail } = await mailOf(command);
  expect(printed()).toContain('119,00');
  expect(mail).toEqual({
    subject: 'Rechnung RE-1 von Werkstatt',
    text: expect.stringContaining('119,00'),
    filename: 'Rechnung RE-1.pdf',
  });
});

test.each([
  [{ items: [{ description: 'Wartung', unitPrice: '1.234,50' }] }, 'items[0].unitPrice'],
  [{ items: [{ description: 'Wartung', unitPrice: 0.1 + 0.2 }] }, 'items[0].unitPrice'],
  [{ taxRate: '19,5' }, 'taxRate'],
])('the worker refuses the amount in %j too, and leaves the key free', async (data, field) => {
  const command = invoiceMail(data);
  await world.closed(await world.submit(command));
  expect(await world.client.status(idOf(command))).toMatchObject({
    digest: '',
    reason: expect.stringContaining(`document.data.${field}`),
  });
  await world.submit({ ...command, document: invoiceMail().document });
  expect((await mailOf(command)).text).toContain('119,00');
});

test('a new mail keeps its own words, less control characters, and an attachment alone gets no invoice text', async () => {
  const attachments = [
    { template: 'letter', data: { title: 'Hours', body: 'Eight.' }, filename: 'Hours.pdf' },
  ];
  const worded = invoiceMail({}, { text: 'Bitte \x1bzahlen\0.' });
  const partial = invoiceMail({}, {}, { attachments });
  partial.deliveries[0].files = ['Hours.pdf'];
  const archived = invoiceMail();
  archived.deliveries.push({ destination: 'keyed' });
  for (const command of [worded, partial, archived]) await world.submit(command);
  expect(await mailOf(worded)).toMatchObject({ subject: 'Rechnung RE-1.pdf', text: 'Bitte zahlen.' });
  expect(await mailOf(partial)).toMatchObject({ subject: 'Hours.pdf', text: 'Hours.pdf' });
  // An archive may rely on a name that no other document has.
  expect((await mailOf(archived)).filename).toBe(`${idOf(archived)}.pdf`);
});

test("the rows that an earlier release indexed are found in their customer's language once a worker has run", async () => {
  const found = async () =>
    (await gateway.call('GET /v1/deliveries?q=Rechnung+mueller')).json.deliveries.length;
  await eventually(async () => (await found()) === relay.messages.length);
  await withIndex(world.configFile, (index) =>
    index.use(async ({ db }) => {
      await sql`update z29c_index_deliveries set words = ' invoice muller '`.execute(db);
      expect(await found()).toBeLessThan(relay.messages.length);
      for (let part = 0; part < PARTS; part++)
        await sql`insert into z29c_index_outdated values (${part}, 'earlier')`.execute(db);
    }),
  );
  await eventually(async () => (await found()) === relay.messages.length);
});
