// The stops that earlier deliveries cause: a number that has gone, and an address that is dead.
import { invoiceSpec } from '../support/batch-reading';
import { sheetForm } from '../support/batches';
import { useGateway } from '../support/gateway';
import { untilIndexed, withIndex } from '../support/index-rows';
import { smtpError, smtpRig } from '../support/stand-ins/smtp';
import { eventually } from '../support/waiting';
import { worldTest } from '../support/world';

const unknown = new Set(['gone@example.com', 'left@example.com']);
let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await smtpRig({
    onRcptTo: ({ address }, _, done) =>
      done(unknown.has(address) ? smtpError(550, '5.1.1 User unknown') : undefined),
  });
});
afterAll(() => relay.close());
const { world, gateway } = useGateway(({ destinations }) => {
  destinations.mail = relay.settings;
});

const invoice = (number, more = {}) => JSON.parse(invoiceSpec({ number, ...more })).document;
const send = (number, deliveries, more = {}) =>
  world.deliver(world.command(deliveries, { document: invoice(number), ...more }));
const mailTo = (...to) => [{ destination: 'mail', params: { to } }];
const specFor = ({ subject }, deliveries: object[] = [{ destination: 'opaque' }]) =>
  invoiceSpec({}, { subject, deliveries });
const runIn = (place, numbers, ...flags) =>
  place.cli(
    'batch',
    place.file('a.csv', `number\n${numbers.join('\n')}`),
    '--spec',
    place.file('s.yaml', specFor(place)),
    '--json',
    ...flags,
  );
const ask = async (number, more = {}, as?) =>
  (
    await gateway.call('POST /v1/stops', {
      as,
      body: { title: 'Invoice', number, destinations: ['opaque'], ...more },
    })
  ).json.stops;

test('a sheet stops at a number that has gone, or that it holds twice, until that is allowed', async () => {
  expect((await runIn(world, ['00101'], '--wait')).code).toBe(0);
  const numbers = ['00101', '101', 'INV-0042', 'inv 42', '2026-1-11', '2026-11-1'];
  const stopped = await runIn(world, numbers);
  expect([stopped.code, stopped.json.error.problems]).toMatchObject([
    2,
    [
      {
        kind: 'repeated-number',
        row: 3,
        message: expect.stringMatching(/^Invoice 101 .* Invoice 00101 was sent to Customer on \d{4}-/),
      },
      { kind: 'repeated-number', row: 5, message: expect.stringContaining('Invoice INV-0042 is in row 4') },
    ],
  ]);
  expect(world.sandbox.effects()).toHaveLength(1);
  const allowed = await runIn(world, numbers, '--allow', 'repeated-number', '--wait');
  expect(allowed.json).toMatchObject({ new: 5, warnings: [{ row: 3 }, { row: 5 }] });
  expect((await runIn(world, numbers)).json).toMatchObject({ alreadyRecorded: 6, warnings: [] });
});

test('what may have an effect is a repeat; what had none, or is of another kind, destination or subject, is not', async () => {
  await Promise.all([send('R-1', 'opaque:422'), send('R-2', 'opaque:lose-reply')]);
  const notBefore = new Date(Date.now() + 86_400_000).toISOString();
  await world.wait(
    await world.submit(world.command('opaque', { document: invoice('R-3'), notBefore })),
    'delivering',
  );
  await eventually(async () => (await ask('r3'))[0]?.message.includes('is scheduled to go'));
  await eventually(async () => (await ask('r2'))[0]?.message.includes('may have been sent'));
  await eventually(async () => !(await ask('r1')).length);
  expect([
    await ask('R-2', { title: 'Credit note' }),
    await ask('R-2', { destinations: ['keyed'] }),
    await ask('R-2', {}, 'stranger'),
  ]).toEqual([[], [], []]);
});

test('an address that the relay does not know stops a sheet, until it has taken a mail', async () => {
  const [failed] = await Promise.all([
    send('B-1', mailTo('gone@example.com')),
    send('B-2', mailTo('ana@example.com', 'left@example.com')),
  ]);
  const addresses = ['Gone <GONE@example.com>', 'ana@example.com', 'left@example.com'];
  const dead = async () => (await ask(undefined, { addresses })).map(({ address }) => address).sort();
  await eventually(async () => (await dead()).length === 2);
  const check = async (more = {}) => {
    const spec = JSON.stringify({ ...JSON.parse(specFor(world, mailTo('{Email}'))), ...more });
    const body = sheetForm('b.csv', 'number,Email\nB-3,ana@example.com\nB-4,gone@example.com', { spec });
    return (await gateway.call('POST /v1/batches/checks', { body })).json.stops;
  };
  expect(await check()).toMatchObject([
    {
      kind: 'bounced-address',
      first: [
        { row: 3, column: 'Email', message: expect.stringMatching(/^Invoice B-4 .*mailbox does not exist/) },
      ],
    },
  ]);
  expect(await check({ corrects: failed.workflowId })).toEqual([]);
  unknown.delete('gone@example.com');
  await send('B-5', mailTo('gone@example.com'));
  await eventually(async () => (await dead()).join() === 'left@example.com');
});

worldTest(
  'a command that only Temporal has is a repeat, an outdated index stops new rows, and none is a warning',
  async (own) => {
    const worker = await own.startWorker();
    await untilIndexed(own.configFile);
    await worker.stop();
    await own.submit(own.command('opaque', { document: invoice('009') }));
    await eventually(async () =>
      (await own.cli('list', '--subject', own.subject, '--json')).stdout.includes('009'),
    );
    expect((await runIn(own, ['9'])).json.error.problems).toMatchObject([
      { message: expect.stringContaining('Invoice 009 has been on its way') },
    ]);

    await withIndex(own.configFile, (index) =>
      index.use(({ db }) => db.insertInto('z29c_index_outdated').values({ part: 0, token: 'old' }).execute()),
    );
    expect((await runIn(own, ['10'])).json.error.problems).toMatchObject([
      { kind: 'repeated-number', message: expect.stringContaining('still being built') },
    ]);
    own.configure((config) => {
      config.index = { type: 'none' };
    });
    expect((await runIn(own, ['10'])).json).toMatchObject({
      new: 1,
      warnings: [{ message: expect.stringContaining('no search index') }],
    });
  },
);
