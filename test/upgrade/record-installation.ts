// Uses every feature that stores something, with real processes, Postfix and PostgreSQL.
import { equal } from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { samplePdf } from '../../apps/testkit/rehearsal';
import { version } from '../../package.json';
import { batchIdOf, workflowIdOf } from '../../protocol/identity';
import { postfixRig } from '../servers/postfix';
import { startPostgres } from '../servers/postgres';
import { serverDirectory } from '../servers/server';
import { EVENT_SECRET, signed } from '../support/events';
import { accessRules, openGateway } from '../support/gateway';
import { untilIndexed } from '../support/index-rows';
import { collect, eventually, gate } from '../support/waiting';
import { createWorld, type World } from '../support/world';
import { askEverything, installationFolder, saveInstallation } from './installation';
import { writeJson } from './record-build';

type SaveHistory = (world: World, name: string, workflowId: string) => Promise<unknown>;

/** More than one chunk. */
const LONG_BATCH_ROWS = 150;

const invoice = (number: string, more: object = {}) => ({
  template: 'invoice',
  data: {
    number,
    date: '2026-12-01',
    currency: 'EUR',
    locale: 'de',
    seller: { name: 'Beispiel Werkstatt GmbH' },
    customer: { name: 'Müller & Söhne KG' },
    items: [{ description: 'Reparatur', unitPrice: '100.00', taxRate: '19' }],
    ...more,
  },
});

/** Amounts whose totals are easily changed by a new rule: 100.19, 99.00 and 212.00. */
const DELICATE_AMOUNTS = [
  { items: [{ description: 'Reparatur', unitPrice: '100.00', taxRate: '0.19%' }] },
  {
    items: [
      { description: 'Reparatur', unitPrice: '100.00', taxRate: '19' },
      { description: 'Nachlass', unitPrice: '-20.00', taxRate: '0' },
    ],
  },
  {
    taxRate: '20',
    items: [
      { description: 'Reparatur', unitPrice: '100.00' },
      { description: 'Ausfuhr', unitPrice: '200.00', taxRate: '0' },
    ],
    adjustments: [{ reason: 'Nachlass', amount: '-90.00', taxRate: '20' }],
  },
];

async function recordDeliveries(world: World, subject: string) {
  const commands: Record<string, any> = {};
  async function reach(key: string, deliveries, until, more: object = {}) {
    commands[key] = world.command(deliveries, { subject, key, document: invoice(key), ...more });
    const { code, stdout, stderr } = await world.cli('send', world.file('command.json', commands[key]));
    equal(code, 0, stdout + stderr);
    return world.wait(workflowIdOf(subject, key), until);
  }
  const mail = (to: string[], more?: object) => [{ destination: 'mail', params: { to, ...more } }];
  const hasReports = (count: number) => (status) => status.steps[0].reports?.length === count;

  world.file('hours.csv', 'day,hours\n2026-11-30,7.5\n');
  const attachments = [{ file: 'hours.csv' }, { ...invoice('annex'), filename: 'Annex.pdf' }];
  const both = mail(['ana@example.com', 'gone@example.com'], { message: 'default' });
  const mailed = await reach('mailed', both, hasReports(2), { attachments });
  await reach('copy', mail(['ana@example.com']), hasReports(1), { document: { from: mailed.workflowId } });
  const refused = await reach('refused', 'opaque:422', 'failed');
  await reach('correction', 'opaque', 'delivered', { corrects: refused.workflowId });

  const { workflowId, steps } = await reach(
    'event',
    'reporting:lose-reply',
    (status) => status.steps[0].listening,
  );
  const gateway = await openGateway(world);
  await gateway.call(
    'POST /v1/events/reporting',
    signed({ effectKey: steps[0].effectKey, status: 'delivered' }),
  );
  await gateway.stop();
  await world.wait(workflowId, 'delivered');

  const fallback = { destination: 'opaque', fallbackFor: 'reporting', fallbackWithin: '36500d' };
  await reach('standing-by', ['reporting', fallback], 'delivered');
  await reach('fell-back', ['reporting:422', fallback], 'delivered');
  world.file('own.pdf', samplePdf());
  const about = { title: 'Rechnung', number: 'own', customer: 'Müller', amount: '12.50', currency: 'EUR' };
  await reach('own-file', 'opaque', 'delivered', { document: { file: 'own.pdf', about, version: '1' } });
  await world.act(await reach('dismissed', 'opaque:422', 'failed'), 'dismiss', { reason: 'Sent by post' });

  const isHeld = (status) => status.steps[0].hold === 'approval';
  for (const [index, amounts] of DELICATE_AMOUNTS.entries())
    await reach(`held-${index}`, 'opaque', isHeld, {
      approval: true,
      document: invoice(`held-${index}`, amounts),
    });
  await reach('held-mail', mail(['ana@example.com']), isHeld, { approval: true });
  return commands;
}

async function recordBatches(world: World, subject: string, saveHistory?: SaveHistory) {
  const rowsOf: Record<string, object[]> = {};
  const steer = (what: string, name: string, ...more: string[]) =>
    world.cli('batches', what, name, '--subject', subject, '--author', 'Ben', '--json', ...more);
  const save = (name: string) => saveHistory?.(world, `batch-${name}`, batchIdOf(subject, name));
  async function add(name: string, rows: { to?: string; document?: object }[], ...flags: string[]) {
    rowsOf[name] = rows.map(({ to = 'opaque', document }, index) => {
      const key = `${name}-row-${index}`;
      return world.command(to, { subject, key, document: document ?? invoice(key) });
    });
    const file = world.file('rows.jsonl', rowsOf[name].map((row) => JSON.stringify(row)).join('\n'));
    const { code, stdout, stderr } = await world.cli('batch', file, '--name', name, ...flags);
    if (code === 2) throw new Error(stdout + stderr);
  }
  const NOW = ['--at', '2020-01-01T00:00:00Z'];
  const mixed = [{}, {}, { to: 'opaque:422' }, { to: 'opaque:lose-reply' }];
  const delicate = (name: string) => [
    {},
    ...DELICATE_AMOUNTS.map((amounts, index) => ({ document: invoice(`${name}-${index}`, amounts) })),
  ];

  await add('ended', mixed, ...NOW, '--wait');
  await add('express', mixed, '--express', '--wait');
  await add('direct', [{}, {}], '--wait');
  await add('cancelled', [{}, {}], '--hold');
  await steer('cancel', 'cancelled');
  await add('held', delicate('held'), '--hold', '--wait');
  await add('scheduled', [{}, {}], '--at', '2999-01-01T00:00:00Z');
  await add('paused', delicate('paused'), '--hold', '--express');
  await steer('pause', 'paused');
  await steer('approve', 'paused');

  world.file('notice.txt', 'Our bank details have not changed.\n');
  const long = Array(LONG_BATCH_ROWS).fill({ document: { file: 'notice.txt' } });
  for (const [name, flags, sendsBeforePause] of [
    ['half-released', NOW, 20],
    ['half-express', ['--express'], 105],
  ] as const) {
    const replies = gate();
    let sends = 0;
    const stopHolding = world.sandbox.onRequest(() =>
      ++sends > sendsBeforePause ? { after: replies.pass } : undefined,
    );
    await add(name, long, ...flags);
    await replies.reached;
    await steer('pause', name);
    stopHolding();
    replies.open();
    await eventually(async () => {
      const [sending] = await collect(world.client.list({ subject, state: 'delivering' }));
      return !sending || sending.steps[0].hold;
    });
  }
  // A direct run has no workflow.
  for (const name of Object.keys(rowsOf)) if (name !== 'direct') await save(name);
  return rowsOf;
}

/** The histories are the same for each store, so only one of them is given `saveHistory`. */
export async function recordInstallation(type: string, saveHistory?: SaveHistory) {
  const subject = `${type}-${version}`;
  const postfix = await postfixRig();
  const postgres = type === 'postgres' ? await startPostgres(serverDirectory('postgres')) : undefined;
  const world = await createWorld((config) => {
    const { opaque } = config.destinations;
    config.destinations = {
      opaque: { ...opaque, timeout: '3m' },
      reporting: { ...opaque, events: { secret: EVENT_SECRET } },
      mail: { ...postfix.settings, oauth: undefined, password: postfix.password },
    };
    config.access = accessRules(subject).filter((rule) => rule.subject === subject);
    if (postgres) config.store = config.index = { type, url: '${DATABASE_URL}' };
  });
  try {
    if (postgres) process.env.DATABASE_URL = world.env.DATABASE_URL = await postgres.createDatabase();
    const worker = await world.spawnWorker();
    const commands = await recordDeliveries(world, subject);
    const rows = await recordBatches(world, subject, saveHistory);
    const [reading] = await collect(
      world.temporal.workflow.list({
        query: "WorkflowType = 'readMailbox' AND ExecutionStatus = 'Completed'",
      }),
    );
    await saveHistory?.(world, 'mailbox', reading.workflowId);
    await world.temporal.schedule.getHandle(`${world.env.Z29C_TASK_QUEUE}-mailbox-mail`).delete();
    await untilIndexed(world.configFile);
    await worker.kill('SIGTERM');

    const folder = installationFolder(version, type);
    mkdirSync(folder, { recursive: true });
    const answers = await askEverything(world, subject);
    const sent = world.sandbox.effects().map(({ key }) => key);
    const at = new Date();
    writeJson(join(folder, 'answers.json'), {
      at,
      subject,
      sandboxUrl: world.sandbox.url,
      commands,
      rows,
      sent,
      ...answers,
    });
    saveInstallation(world, folder);
    console.log(`recorded the installation on ${type}`);
  } finally {
    delete process.env.DATABASE_URL;
    await world.close();
    await Promise.all([postfix.close(), postgres?.close()]);
  }
}
