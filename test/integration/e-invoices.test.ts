import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { digestOfBytes } from '../../protocol/identity';
import { documentKey } from '../../store/layout';
import { readArtifact } from '../../store/records';
import { goldenData, goldenFile } from '../e-invoices/golden';
import { useGateway } from '../support/gateway';
import { readPdf } from '../support/pdf';
import { useClosing } from '../support/stand-ins/serving';
import { smtpRig } from '../support/stand-ins/smtp';
import { worldTest } from '../support/world';

const invoice = goldenData('invoice');
const XML = readFileSync(goldenFile('invoice.xrechnung.xml'));
const document = { template: 'invoice', data: { ...invoice, format: 'xrechnung' }, filename: 'RE-1042' };
const closing = useClosing();

let relay: Awaited<ReturnType<typeof smtpRig>>;
beforeAll(async () => {
  relay = await closing(smtpRig());
});
const { world, gateway } = useGateway(({ destinations }) => {
  destinations.mail = relay.settings;
});
const mailTo = (to) => ({ destination: 'mail', params: { to, message: 'default' } });
const filesTo = (address) =>
  relay.messages
    .filter(({ recipients }) => recipients.includes(address))
    .flatMap(({ attachments }) =>
      attachments.map(({ filename, content }) => [filename, Buffer.from(content)] as any),
    );

test.concurrent('an XRechnung goes once to a partner that loses its reply, and by mail with its PDF', async () => {
  const { workflowId, state } = await world.deliver(
    world.command(['keyed:lose-reply', mailTo('ana@example.com')], { document }),
  );
  expect([state, world.requests(workflowId, 'keyed').length]).toEqual(['delivered', 2]);
  expect(world.effects(workflowId, 'keyed')).toMatchObject([{ documentDigest: digestOfBytes(XML) }]);
  const files = filesTo('ana@example.com');
  expect(files).toEqual([
    ['RE-1042.xml', XML],
    ['RE-1042.pdf', expect.any(Buffer)],
  ]);
  expect(readPdf(files[1][1]).text).toContain('603,01');
});

test.concurrent('its PDF is made again if the stored one is gone', async () => {
  const workflowId = await world.submit(
    world.command([mailTo('bo@example.com')], { document, approval: true }),
  );
  const held = await world.wait(workflowId, ({ steps, artifact }) => artifact && steps[0].hold);
  const { digest } = (await readArtifact(world.store, workflowId))!.attachments![0];
  rmSync(join(world.directory, 'store', documentKey(workflowId, digest)));
  await world.act(held, 'approve');
  await world.wait(workflowId, 'delivered');
  expect(filesTo('bo@example.com').map(([, bytes]) => digestOfBytes(bytes))).toEqual([
    digestOfBytes(XML),
    digest,
  ]);
});

test.concurrent('a copy has both files, each once', async () => {
  const { workflowId: from } = await world.deliver(world.command('keyed', { document }));
  const reminder = (to) => [{ destination: 'mail', params: { to, message: 'reminder' } }];
  const pdf = { from, fromFile: 'RE-1042.pdf' };
  for (const [to, more, names] of [
    ['cy@example.com', { document: { from } }, ['RE-1042.xml', 'RE-1042.pdf']],
    [
      'di@example.com',
      { document: { from }, attachments: [{ ...pdf, filename: 'A.pdf' }] },
      ['RE-1042.xml', 'A.pdf'],
    ],
  ] as const) {
    await world.deliver(world.command(reminder(to), more));
    expect(filesTo(to).map(([name]) => name)).toEqual(names);
    expect(relay.messages.find(({ recipients }) => recipients.includes(to))!.text).toContain('603,01');
  }
});

test.concurrent('a preview is the PDF, unless the XML is asked for', async () => {
  const body = { template: 'invoice', data: document.data };
  const preview = (headers?) => gateway.call('POST /v1/previews', { body, headers });
  expect(readPdf((await preview()).bytes).text).toContain('Rechnung');
  expect((await preview({ accept: 'application/xml' })).bytes).toEqual(XML);
});

test.concurrent('what the format lacks is refused by field, and the key stays free', async () => {
  const data = { ...document.data, customer: { ...invoice.customer, country: undefined } };
  const body = { document: { ...document, data }, deliveries: [{ destination: 'keyed' }] };
  const { status, json } = await gateway.call('POST /v1/deliveries', { key: 'lacking', body });
  expect([status, json.detail]).toEqual([
    400,
    expect.stringContaining('customer.country: is needed for XRechnung'),
  ]);
  expect((await gateway.call('GET /v1/operations/lacking')).status).toBe(404);
});

worldTest(
  'a batch names the row and the column, and takes the seller and a logo from the defaults',
  async (own) => {
    const { seller, bank, currency, date, dueDate } = invoice;
    own.file('logo.svg', '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle r="9"/></svg>');
    own.configure((config) => {
      const defaults = { format: 'factur-x', seller, bank, currency, date, dueDate, logo: './logo.svg' };
      config.defaults = { [own.subject]: { invoice: defaults } };
    });
    const data = {
      number: '{Nr}',
      customer: { name: 'Customer', country: '{Land?}' },
      items: { $rows: { description: 'Work', unitPrice: '{Betrag}', taxRate: '19' } },
    };
    const spec = { subject: own.subject, key: '{Nr}', document: { template: 'invoice', data } };
    own.file('spec.yaml', stringify({ ...spec, deliveries: [{ destination: 'opaque' }] }));
    const sheet = own.file('run.csv', 'Nr,Land,Betrag\n1,DE,10\n2,,20\n');
    const refused = await own.cli('batch', sheet, '--spec', 'spec.yaml');
    expect([refused.code, refused.stdout + refused.stderr]).toEqual([
      2,
      expect.stringMatching(/row 3.*Land.*is needed for Factur-X/is),
    ]);

    writeFileSync(sheet, 'Nr,Land,Betrag\n1,DE,10\n2,AT,20\n');
    await own.startWorker();
    expect((await own.cli('batch', sheet, '--spec', 'spec.yaml', '--wait')).code).toBe(0);
    expect(own.sandbox.effects()).toHaveLength(2);
  },
);
