// Today's processes on what a release left behind: they give its answers, and finish its work with no second effect.
import { samplePdf } from '../../apps/testkit/rehearsal';
import { loadConfig } from '../../config/config';
import { openDestinations } from '../../destinations/destinations';
import { batchIdOf, digestOfBytes, effectKeyOf, workflowIdOf } from '../../protocol/identity';
import { openIndex } from '../../store/index/search-index';
import { documentKey, mailboxPrefix } from '../../store/layout';
import { MailboxCursor } from '../../store/mailbox-cursor';
import { openStore, storeSettings } from '../../store/open-store';
import { filesIn, readArtifact, readIntent } from '../../store/records';
import { signed } from '../support/events';
import { openGateway } from '../support/gateway';
import { eventually } from '../support/waiting';
import { createWorld, type World } from '../support/world';
import {
  askEverything,
  installationFolder,
  releasesWithInstallations,
  restoreInstallation,
  STORE_TYPES,
} from '../upgrade/installation';
import { postfixRig } from './postfix';
import { usePostgres } from './postgres';

const postgres = usePostgres();

const pick = (from, names: string[]) => Object.fromEntries(names.map((name) => [name, from[name]]));
const byKey = (rows, names: string[]) => Object.fromEntries(rows.map((row) => [row.key, pick(row, names)]));
const EXPORTED =
  'number customer amount currency recipients recordedAt deliveredAt reference refused state filename digest effectKey batch corrects correctedBy'.split(
    ' ',
  );

/** Less the wording, which a release may change. */
const essence = ({ batches, exported, found }) => ({
  batches: Object.entries<any>(batches).map(([name, { status, report }]) => ({
    name,
    ...pick(status, ['state', 'total', 'totals']),
    counts: { sentLater: 0, erased: 0, ...status.counts },
    log: status.log
      .filter(({ event }) => event !== 'change')
      .map((event) => pick(event, ['at', 'event', 'author', 'documents', 'notBefore'])),
    report: report.map((row) => pick(row, ['rows', 'key', 'state'])),
  })),
  exported: byKey(exported, EXPORTED),
  found: byKey(found, ['workflowId', 'digest', 'state']),
});

describe.each(releasesWithInstallations().flatMap((version) => STORE_TYPES.map((type) => [version, type])))(
  'release %s on %s',
  (version, type) => {
    let world: World;
    let postfix: Awaited<ReturnType<typeof postfixRig>>;
    let recorded;
    let config;
    let store;
    let afterDoctor;
    /** The sandbox has another address than the recorded one, which outdates such a release's approvals. */
    const notesDestinations = version !== '0.2.0';
    const id = (key: string) => workflowIdOf(recorded.subject, key);
    const steer = (what: string, name: string, ...more: string[]) =>
      world.cli('batches', what, name, '--subject', recorded.subject, '--author', 'Ben', '--json', ...more);

    beforeAll(async () => {
      [world, postfix] = await Promise.all([createWorld(), postfixRig()]);
      const url = type === 'postgres' ? await postgres.createDatabase() : undefined;
      recorded = restoreInstallation(world, installationFolder(version, type), url);
      config = loadConfig(world.configFile, world.env);
      store = await openStore(config.read(['store'], storeSettings), config.directory);
      world.configure(({ destinations: { mail } }) =>
        Object.assign(mail, { url: postfix.settings.url, mailbox: undefined }),
      );
      const { checks } = (await world.cli('doctor', '--json')).json;
      const { ok: isVerified } = (await world.cli('doctor', '--verify', '--json')).json;
      const index = openIndex(config, store)!;
      afterDoctor = { checks, isVerified, isOfEarlierRelease: await index.isOfEarlierRelease() };
      await index.close();
      await world.spawnWorker();
      // This Temporal lacks the release's runs, whose histories are replayed elsewhere. A repeat starts each again.
      for (const { workflowId, state } of recorded.exported) {
        if (state === 'delivered' || state === 'failed') continue;
        await world.client.submit((await readIntent(store, workflowId))!.command);
        await world.wait(workflowId, ({ artifact }) => artifact);
      }
      for (const { status } of Object.values<any>(recorded.batches)) {
        if (status.endedAt) continue;
        const { subject, name } = status;
        const start = { workflowId: batchIdOf(subject, name), taskQueue: world.env.Z29C_TASK_QUEUE };
        await world.temporal.workflow.start('deliverBatch', { ...start, args: [{ subject, name }] });
      }
    });
    afterAll(() => Promise.all([world.close(), postfix.close()]));

    test('doctor leaves the index to the release, which may still be running', () => {
      expect(afterDoctor).toMatchObject({ isVerified: true, isOfEarlierRelease: version === '0.2.0' });
      expect(afterDoctor.checks).toContainEqual(expect.objectContaining({ name: 'index', status: 'ok' }));
    });

    test('gives the same batches, reports, export and search', async () => {
      const expected = essence(recorded);
      // As the changelog says since 0.2.0: a bounce is no success, and a copy bills nothing.
      expected.found.mailed.state = 'partly-delivered';
      expected.exported.copy.amount = '';
      if (notesDestinations) {
        expected.batches.find(({ name }) => name === 'paused')!.state = 'needs-approval';
        await eventually(async () => (await steer('show', 'paused')).json.state === 'needs-approval');
      }
      const answers = await askEverything(world, recorded.subject);
      expect(essence(answers)).toEqual(expected);
      for (const name of ['ended', 'held']) {
        const { status, report } = answers.batches[name];
        expect([status.run, report.every(({ number, amount }) => number && amount)]).toEqual([1, true]);
      }
      expect(world.sandbox.requests).toEqual([]);
    });

    test("has a mail's attachments and reports, and the mailbox's place", async () => {
      const files = filesIn((await readArtifact(store, id('mailed')))!);
      expect(files.slice(1).map(({ filename }) => filename)).toEqual(['hours.csv', 'Annex.pdf']);
      for (const { digest, mediaType } of files)
        expect(digestOfBytes(await store.get(documentKey(id('mailed'), digest, mediaType)))).toBe(digest);
      const { steps } = (await world.cli('status', id('mailed'), '--json')).json;
      expect(steps[0].reports.map(({ recipient, status }) => `${recipient} ${status}`).sort()).toEqual([
        'ana@example.com delivered',
        'gone@example.com bounced',
      ]);
      const { mailbox } = (await (await openDestinations(config)).get('mail'))!.adapter;
      expect(await new MailboxCursor(store, mailboxPrefix('mail', mailbox!.identity)).read()).toMatchObject({
        uid: expect.any(Number),
      });
    });

    test('takes a repeat of what it accepted for one, even if its amounts would now be refused', async () => {
      const send = async (command) => (await world.cli('send', world.file('a.json', command), '--json')).json;
      const doubtful = recorded.commands['held-0'];
      expect(await send(doubtful)).toMatchObject({ status: 'already-accepted' });
      if (version === '0.2.0')
        expect(JSON.stringify(await send({ ...doubtful, key: 'new' }))).toContain('0.19%');

      const rows = world.file('rows.jsonl', recorded.rows.held.map((row) => JSON.stringify(row)).join('\n'));
      const add = (name: string) => world.cli('batch', rows, '--name', name, '--hold', '--json');
      expect((await add('held')).json).toMatchObject({ state: 'needs-approval', total: 4 });
      expect((await add('another')).json).toMatchObject({ status: 'already-added', name: 'held', run: 1 });
    });

    test('sends what was held or left, once, for the amounts that the release gave', async () => {
      const held = Object.keys(recorded.commands).filter((key) => key.startsWith('held-'));
      // The first approval after a change is rejected, and names the change.
      for (let round = notesDestinations ? 2 : 1; round > 0; round--) {
        for (const key of held) await world.act(await world.client.status(id(key)), 'approve');
        for (const name of notesDestinations ? ['held', 'paused'] : ['held']) await steer('approve', name);
      }
      const released = ['held', 'paused', 'half-released', 'half-express'];
      for (const name of released.slice(1)) await steer('resume', name);
      for (const name of released) await world.handle(batchIdOf(recorded.subject, name)).result();
      for (const key of held) await world.wait(id(key), 'delivered');

      const rows = released.flatMap((name) => recorded.rows[name].map(({ key }) => key));
      const due = [...rows, ...held.filter((key) => key !== 'held-mail')]
        .map((key) => effectKeyOf(id(key), 'opaque', 1))
        .filter((key) => !recorded.sent.includes(key));
      expect(
        world.sandbox
          .effects()
          .map(({ key }) => key)
          .sort(),
      ).toEqual(due.sort());
      await eventually(() => postfix.mailsOf('ana').length === 1);

      const { batches, exported } = await askEverything(world, recorded.subject);
      for (const name of released)
        expect(batches[name].status.counts.delivered).toBe(recorded.rows[name].length);
      const amounts = byKey(exported, ['amount']);
      const doubtful = ['100.19', '99.00', '212.00'];
      for (const prefix of ['held-', 'held-row-', 'paused-row-']) {
        const first = prefix === 'held-' ? 0 : 1;
        expect(doubtful.map((_, index) => amounts[`${prefix}${first + index}`].amount)).toEqual(doubtful);
      }
    });

    if (version !== '0.2.0')
      test('sends a fallback that stood by once its bounce comes, and knows a file that is made again', async () => {
        const gateway = await openGateway(world, { config: loadConfig(world.configFile, world.env) });
        const bounce = { effectKey: effectKeyOf(id('standing-by'), 'reporting', 1), status: 'bounced' };
        await gateway.call('POST /v1/events/reporting', signed(bounce)).finally(() => gateway.stop());
        await world.wait(id('standing-by'), ({ steps }) => steps[1].state === 'delivered');
        world.file('own.pdf', samplePdf());
        const again = await world.cli('send', world.file('a.json', recorded.commands['own-file']), '--json');
        expect(again.json.status).toBe('already-accepted');
        const counts = ['standing-by', 'fell-back', 'own-file'].map(
          (key) => world.effects(id(key), 'opaque').length,
        );
        expect(counts).toEqual([1, 0, 0]);
      });
  },
);
