import { setTimeout as sleep } from 'node:timers/promises';
import { digestOfBytes } from '../../protocol/identity';
import { readPdf } from '../support/pdf';
import { useClosing } from '../support/stand-ins/serving';
import { SFTP_CONTRACT } from '../support/stand-ins/sftp';
import { answersDot } from '../support/stand-ins/smtp';
import { INVOICE, statesOf, worldTest } from '../support/world';
import { mailpitRig } from './mailpit';
import { openSshRig } from './openssh';
import { useSeaweedFs } from './seaweedfs';

const seaweed = useSeaweedFs();
const closing = useClosing();

worldTest(
  'one command archives an invoice, then mails it and drops it on SFTP, with a reply lost at each',
  async (world) => {
    const [archive, mail, bank] = await Promise.all([
      closing(seaweed.destinationRig()),
      closing(mailpitRig()),
      closing(openSshRig()),
    ]);
    world.configure((config) => {
      config.destinations = {
        archive: archive.settings,
        mail: mail.settings,
        bank: { ...bank.settings, contract: SFTP_CONTRACT },
      };
    });
    await world.spawnWorker();
    const lost = [archive, mail, bank].map((rig) => rig.loseReply());
    const deliveries = [
      'archive',
      { destination: 'mail', after: ['archive'], params: mail.params },
      { destination: 'bank', after: ['archive'] },
    ];
    const document = { template: 'invoice', data: INVOICE, filename: 'INV-1042.pdf' };
    const file = world.file('command.json', world.command(deliveries, { document }));

    const { workflowId } = (await world.cli('send', file, '--wait', '--json')).json;
    const expected = { archive: 'delivered', mail: 'outcome-unknown', bank: 'delivered' };
    const status = await world.wait(workflowId, ({ steps }) =>
      steps.every(({ id, state }) => state === expected[id]),
    );
    expect(lost.map((fired) => fired())).toEqual([true, true, true]);
    const [archived, , dropped] = status.steps;
    expect([status.state, archived.receipt?.via, dropped.receipt?.via]).toEqual([
      'needs-review',
      'lookup',
      'lookup',
    ]);
    for (const step of ['mail', 'bank']) {
      const [claim] = await world.journal(workflowId, step);
      expect(Date.parse(claim.at)).toBeGreaterThanOrEqual(Date.parse(archived.receipt!.at));
    }

    // A relay cannot be asked, so a person finds the message there. Then the sender repeats its command.
    const [{ messageId }] = await mail.messages();
    await world.act(status, 'attach-receipt', { step: 'mail', reference: messageId });
    const repeated = await world.cli('send', file, '--wait', '--json');
    expect([repeated.code, statesOf(repeated.json)]).toEqual([0, { ...expected, mail: 'delivered' }]);
    for (const rig of [archive, mail, bank]) {
      const copies = (await rig.held()).map(({ filename, bytes }) => [filename, digestOfBytes(bytes)]);
      expect(copies).toEqual([['INV-1042.pdf', status.artifact!.digest]]);
    }
  },
);

worldTest('a relay that answers 30 seconds late is waited for, past any heartbeat', async (world) => {
  const mail = await closing(mailpitRig());
  world.configure(({ destinations }) => Object.assign(destinations, { mail: mail.settings }));
  await world.startWorker();
  const delayed = mail.proxy.cutOnce((passage) => (answersDot(passage) ? sleep(31_000, 'after') : undefined));
  const { state, steps } = await world.deliver(world.command([{ destination: 'mail', params: mail.params }]));
  expect([delayed(), state, steps[0].receipt?.via]).toEqual([true, 'delivered', 'response']);
  expect(await mail.held()).toHaveLength(1);
});

worldTest(
  'a German invoice arrives with a letter and an XML file, and its mail states the total',
  async (world) => {
    const mail = await closing(mailpitRig());
    const { seller, ...data } = INVOICE;
    world.configure((config) => {
      config.destinations = { mail: mail.settings };
      config.defaults = { [world.subject]: { invoice: { seller } } };
    });
    await world.startWorker();
    const xml = Buffer.from('<?xml version="1.0" encoding="UTF-8"?>\n<Stunden>7½</Stunden>\n');
    world.file('Stunden März.xml', xml);
    const letter = { title: 'Anschreiben', body: 'Vielen Dank für Ihren Auftrag.', locale: 'de' };
    const command = world.command(
      [{ destination: 'mail', params: { to: 'ana@example.com', message: 'default' } }],
      {
        document: { template: 'invoice', data: { ...data, locale: 'de-DE' }, filename: 'Rechnung.pdf' },
        attachments: [
          { template: 'letter', data: letter, filename: 'Anschreiben.pdf' },
          { file: 'Stunden März.xml' },
        ],
      },
    );
    expect((await world.cli('send', world.file('command.json', command), '--wait')).code).toBe(0);

    const [{ subject, text, html, attachments }, ...others] = await mail.messages();
    expect([subject, others]).toEqual(['Rechnung INV-1042 von Example Workshop Ltd', []]);
    const [invoice, cover, hours] = attachments.map(({ content }) => Buffer.from(content as ArrayBuffer));
    for (const words of [text, html, readPdf(invoice).text])
      expect(words).toMatch(/Gesamtbetrag.*1\.476,13\s€/s);
    expect([readPdf(cover).text, hours]).toEqual([expect.stringContaining(letter.body), xml]);
    expect(attachments.map(({ filename }) => filename)).toEqual([
      'Rechnung.pdf',
      'Anschreiben.pdf',
      'Stunden März.xml',
    ]);
  },
);
