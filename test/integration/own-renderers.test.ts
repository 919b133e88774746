// Deliveries of templates that are not Typst: a main.js that never gives the same bytes twice, and an HTML page.
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findBrowser } from '../../documents/html/find-browser';
import { digestOfBytes, workflowIdOf } from '../../protocol/identity';
import { mediaTypeOfName } from '../../protocol/media-types';
import { readArtifact, readDocument } from '../../store/records';
import { sheetOf, specFor } from '../support/batches';
import { templateFiles, writeFiles } from '../support/documents';
import { unpack } from '../support/exports';
import { accessRules, openGateway } from '../support/gateway';
import { useClosing } from '../support/stand-ins/serving';
import { smtpRig } from '../support/stand-ins/smtp';
import { eventually, gate } from '../support/waiting';
import { worldTest } from '../support/world';

const closing = useClosing();

/** Returns how to read all that it has made. */
function addTemplate(world) {
  const log = world.file('made.log', '');
  const source = `module.exports = ({ data }) => {
    const bytes = data.number + ' ' + crypto.randomUUID();
    require('node:fs').appendFileSync(${JSON.stringify(log)}, bytes + '\\n');
    return { bytes, extension: 'docx' };
  }`;
  writeFiles(
    join(world.directory, 'templates'),
    templateFiles('random', source, { title: 'Quote' }, 'main.js'),
  );
  world.configure((config) => Object.assign(config, { templates: 'templates' }));
  return (): string[] => readFileSync(log, 'utf8').trim().split('\n');
}

for (const [lane, flags] of [
  ['a run for each key', []],
  ['the express lane', ['--express']],
] as const) {
  worldTest(
    `in ${lane}, two kills and a lost reply leave one effect, whose bytes are the stored ones`,
    async (world) => {
      const made = addTemplate(world);
      const destinations = ['keyed', 'lookup', 'opaque'];
      const ids = destinations.map((_, row) => workflowIdOf(world.subject, `invoice-${row}`));
      const replies = gate();
      world.sandbox.onRequest(({ method, nth }) =>
        method === 'POST' ? [{ after: replies.pass }, { reply: 'lose' as const }][nth - 1] : undefined,
      );

      // The first worker dies when it has stored its bytes, and not yet the record that names them.
      const first = world.spawn([join(__dirname, '../support/holding-worker.js')], {
        HOLD_AT: 'bytes stored',
      });
      await first.prints('worker ready');
      const sheet = sheetOf(
        world,
        'run.csv',
        destinations.map((to, row) => `${row},1,${to},`),
      );
      const spec = specFor(world, { template: 'random', data: { number: '{number}' } });
      expect((await world.cli('batch', sheet, '--spec', spec, ...flags)).code).toBe(0);
      await eventually(() => first.output.stdout.match(/^held$/gm)?.length === ids.length);
      await first.kill();
      const abandoned = made();

      // The second dies when each destination has committed.
      const second = await world.spawnWorker();
      await eventually(() => world.sandbox.effects().length === ids.length);
      await second.kill();
      replies.open();

      await world.spawnWorker();
      for (const [row, id] of ids.entries()) {
        await eventually(() => world.client.status(id));
        const { artifact } = await world.wait(
          id,
          destinations[row] === 'opaque' ? 'needs-review' : 'delivered',
        );
        const stored: any = await readDocument(world.store, id, (await readArtifact(world.store, id))!);
        expect(world.effects(id, 'step')).toMatchObject([{ documentDigest: digestOfBytes(stored) }]);
        expect(artifact!.digest).toBe(digestOfBytes(stored));
        expect(made().slice(abandoned.length)).toContain(String(stored));
      }
      expect(world.requests(ids[0], 'step').map(({ committed }) => committed)).toEqual([true, false, false]);
      expect([abandoned.length, new Set(made()).size]).toEqual([ids.length, 2 * ids.length]);
    },
  );
}

worldTest(
  'its type and ending hold in a preview, a mail, a copy, a download and an export',
  async (world) => {
    addTemplate(world);
    const relay = await closing(smtpRig());
    world.configure((config) => {
      config.destinations.mail = relay.settings;
      config.access = accessRules(world.subject);
    });
    await world.startWorker();
    const gateway = await openGateway(world);
    await closing({ close: gateway.stop });
    const type = mediaTypeOfName('a.docx');
    const document = { template: 'random', data: { number: 'Q-1' } };
    const mail = [{ destination: 'mail', params: { to: 'ana@example.com' } }];

    const { workflowId } = await world.deliver(world.command(mail, { document }));
    await world.deliver(world.command(mail, { document: { from: workflowId, filename: 'Copy.pdf' } }));
    const download = await gateway.call(`GET /v1/deliveries/${workflowId}/document`);
    expect(download.headers).toMatchObject({
      'content-type': type,
      'content-disposition': 'attachment; filename="Quote Q-1.docx"',
    });
    expect(
      relay.messages.flatMap(({ attachments }) =>
        attachments.map(({ filename, mimeType, content }) => [
          filename,
          mimeType,
          Buffer.from(content as any),
        ]),
      ),
    ).toEqual([
      ['Quote Q-1.docx', type, download.bytes],
      ['Copy.docx', type, download.bytes],
    ]);
    expect((await gateway.call('POST /v1/previews', { body: document })).headers).toMatchObject({
      'content-type': type,
      'content-disposition': expect.stringMatching(/\.docx"$/),
    });

    await world.cli(
      'batch',
      sheetOf(world, 'run.csv', ['7,1,keyed,']),
      '--spec',
      specFor(world, document),
      '--preview',
      'seen',
    );
    expect(readFileSync(join(world.directory, 'seen/row-2 invoice-7.docx'), 'utf8')).toMatch(/^Q-1 /);
    expect(await world.cli('render', 'random', '--out', 'a.pdf')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('must end in .docx'),
    });

    await world.cli('export', '--subject', world.subject, '--out', 'all.zip');
    const { names, read } = unpack(join(world.directory, 'all.zip'));
    const exported = names.filter((name) => name.startsWith('documents/'));
    expect(exported.map((name) => [name.slice(-5), read(name)])).toEqual(
      Array(2).fill(['.docx', download.bytes]),
    );
  },
);

worldTest(
  'an HTML document blocks while there is no browser, and goes once there is one, with no restart',
  async (world) => {
    writeFiles(join(world.directory, 'templates'), templateFiles('page', 'Hello', {}, 'main.html'));
    world.configure((config) =>
      Object.assign(config, { templates: 'templates', render: { browser: './browser' } }),
    );
    await world.startWorker();
    const blocked = await world.deliver(
      world.command('opaque', { document: { template: 'page', data: {} } }),
    );
    expect(blocked).toMatchObject({
      state: 'blocked',
      reasonCode: 'no-browser',
      reason: expect.stringContaining('render.browser'),
    });
    symlinkSync(findBrowser() as string, join(world.directory, 'browser'));
    await world.act(blocked, 'resume');
    const { workflowId, artifact } = await world.wait(blocked.workflowId, 'delivered');
    expect(world.effects(workflowId, 'opaque')).toMatchObject([{ documentDigest: artifact!.digest }]);
    expect((await readArtifact(world.store, workflowId))!.lineage).toMatchObject({
      template: 'page',
      renderer: expect.stringMatching(/^Chromium /),
    });
  },
);
