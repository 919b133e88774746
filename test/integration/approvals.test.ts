import { appendFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { Config } from '../../config/config';
import { createDocuments } from '../../documents/create-documents';
import { documentSettings } from '../../documents/settings';
import { workflowIdOf } from '../../protocol/identity';
import { readArtifact } from '../../store/records';
import { opaqueRows, sheetOf, specFor, steer, useWebhook } from '../support/batches';
import { ROOT } from '../support/processes';
import { eventually } from '../support/waiting';
import { worldTest } from '../support/world';

const webhook = useWebhook();
const [APPROVED_IBAN, OTHER_IBAN] = ['DE02120300000000202051', 'DE89370400440532013000'];

const batchOf = ({ subject }) => ({ subject, name: 'run.csv' });
const hold = (world, ...flags) =>
  world.cli('batch', sheetOf(world, 'run.csv', opaqueRows(2)), '--spec', specFor(world), '--hold', ...flags);
const signal = (world, action, more = {}) =>
  world.client.batches.act(
    batchOf(world),
    { action, key: crypto.randomUUID(), author: 'Ben', ...more },
    { timeoutMs: 90_000 },
  );

/** Until it has ended, or waits for an approval again. */
const atRest = (world) =>
  eventually(async () => {
    const status = await world.client.batches.status(batchOf(world));
    return (status?.endedAt || status?.outdatedApproval) && status;
  });
const ended = (world) => eventually(async () => (await world.client.batches.status(batchOf(world)))?.endedAt);
const artifactOf = (world, row) => readArtifact(world.store, workflowIdOf(world.subject, `invoice-${row}`));

function ownInvoice(world, folder) {
  cpSync(join(ROOT, 'documents/templates/invoice'), join(world.directory, folder, 'invoice'), {
    recursive: true,
  });
  return join(world.directory, folder, 'invoice/main.typ');
}

for (const lane of [[], ['--express']])
  worldTest(`rows ${lane} wait again when the bank account changes after their approval`, async (world) => {
    const bankWith = (iban) =>
      world.configure((config) => {
        config.defaults = { [world.subject]: { invoice: { bank: { iban } } } };
        config.notifications = webhook.settings();
      });
    bankWith(APPROVED_IBAN);
    const { digest, workflowId } = (await hold(world, '--json', ...lane)).json;
    await steer(world, 'pause', 'run.csv');
    expect((await steer(world, 'approve', 'run.csv', '--digest', digest)).json.status).toBe('applied');
    bankWith(OTHER_IBAN);
    await world.startWorker();
    await signal(world, 'resume');

    const waiting = await atRest(world);
    expect(world.sandbox.requests).toEqual([]);
    expect(waiting).toMatchObject({
      state: 'needs-approval',
      counts: { unreleased: 2 },
      outdatedApproval: { author: 'Ben', changes: ['the default "bank.iban" of "invoice"'] },
    });
    await webhook.heard(workflowId, 'batch.needs-approval');
    const { stdout } = await world.cli('batches', 'show', 'run.csv', '--subject', world.subject);
    expect(stdout).toContain('Since Ben approved it, this has changed: the default "bank.iban" of "invoice"');
    expect(stdout).toContain(`--digest ${waiting.digest}`);

    expect(await signal(world, 'approve', { digest })).toMatchObject({ status: 'rejected' });
    expect(await signal(world, 'approve', { digest: waiting.digest })).toMatchObject({ status: 'applied' });
    await ended(world);
    expect(world.sandbox.effects()).toHaveLength(2);
    expect((await artifactOf(world, 0))!.lineage.defaults).toEqual({ bank: { iban: OTHER_IBAN } });
  });

worldTest('a template or a destination that changes is named, even before the approval', async (world) => {
  const source = ownInvoice(world, 'templates');
  world.configure((config) => Object.assign(config, { templates: 'templates' }));
  const { digest } = (await hold(world, '--json')).json;
  appendFileSync(source, '\nPay at once.\n');
  expect((await steer(world, 'approve', 'run.csv', '--digest', digest)).json).toMatchObject({
    status: 'rejected',
    reason: expect.stringContaining('template'),
  });

  // With no digest too, an approver hears of a change before they can approve it.
  appendFileSync(source, '\nThank you.\n');
  for (const status of ['rejected', 'applied'])
    expect((await steer(world, 'approve', 'run.csv')).json.status).toBe(status);
  appendFileSync(source, '\nPay to another account.\n');
  world.configure(({ destinations }) => Object.assign(destinations.opaque, { url: destinations.keyed.url }));
  await world.startWorker();
  expect((await atRest(world)).outdatedApproval?.changes).toEqual([
    'the template "invoice"',
    'the destination "opaque"',
  ]);
  expect(world.sandbox.requests).toEqual([]);
});

worldTest(
  'what a second worker makes of another template is not sent until it has been seen',
  async (world) => {
    appendFileSync(ownInvoice(world, 'other'), '\nPay to another account.\n');
    const other = createDocuments(
      documentSettings(new Config({ templates: 'other' }, { directory: world.directory })),
    );
    // The rows are released with the approved template, and made with the other.
    await world.startWorker({
      adapt: (deps) => ({ ...deps, documents: { ...deps.documents, render: other.render } }),
    });
    try {
      await hold(world);
      await signal(world, 'approve');
      await ended(world);
      expect(world.sandbox.requests).toEqual([]);
      const outdatedApproval = { author: 'Ben', changes: ['the template "invoice"'] };
      const show = async () =>
        (await world.cli('batches', 'show', 'run.csv', '--subject', world.subject, '--json')).json;
      await eventually(async () => (await show()).awaitingApproval === 2);
      expect(await show()).toMatchObject({ state: 'needs-approval', outdatedApproval });

      const first = await world.wait(workflowIdOf(world.subject, 'invoice-0'), ({ steps }) => steps[0].hold);
      expect(first.steps[0]).toMatchObject({ hold: 'approval', outdatedApproval });
      await world.act(first, 'approve');
      await world.wait(first.workflowId, 'delivered');
      expect(world.sandbox.effects()).toMatchObject([{ documentDigest: first.artifact!.digest }]);
      // The other document exists by now, so an approval of the batch is for its very bytes.
      await signal(world, 'approve');
      await eventually(() => world.sandbox.effects().length === 2);
    } finally {
      await other.close();
    }
  },
);

worldTest('a delivery waits again when its destination moves, but not for a new password', async (world) => {
  const withSecret = (secret, path) =>
    world.configure((config) => {
      const { destinations } = config;
      config.notifications = webhook.settings();
      destinations.moved = { type: 'http', url: `${world.sandbox.url}/${path}/documents` };
      destinations.rotated = {
        type: 'http',
        url: `${world.sandbox.url}/opaque/documents`,
        headers: { Authorization: `Bearer ${secret}` },
      };
    });
  withSecret('the-first-secret', 'opaque');
  const first = await world.startWorker();
  await signal(world, 'pause');
  const more = { approval: true, metadata: { batch: 'run.csv' } };
  const workflowId = await world.submit(world.command(['moved', 'rotated'], more));
  const status = await world.wait(workflowId, ({ steps }) => steps[0].hold === 'approval');
  await world.act(status, 'approve', { author: 'Dee' });
  await first.stop();

  withSecret('the-second-secret', 'keyed');
  await world.startWorker();
  await signal(world, 'resume');
  const { steps } = await world.wait(workflowId, ({ steps }) => steps[1].receipt);
  expect(steps[0]).toMatchObject({
    hold: 'approval',
    outdatedApproval: { author: 'Dee', changes: ['the destination "moved"'] },
  });
  expect(world.requests(workflowId, 'moved')).toEqual([]);
  expect((await world.cli('status', workflowId)).stdout).toContain(
    'this has changed: the destination "moved"',
  );
  await eventually(() => webhook.about(workflowId).filter(({ type }) => /approval/.test(type)).length === 2);

  expect(await world.act(status, 'approve', { author: 'Eli' })).toMatchObject({ status: 'applied' });
  const delivered = await world.wait(workflowId, 'delivered');
  expect(delivered.steps.map(({ approval }) => approval?.author)).toEqual(['Eli', 'Dee']);
  expect(world.requests(workflowId, 'moved')).toMatchObject([{ destination: 'keyed' }]);
});

worldTest(
  'an approval that waited for a worker is not taken for a destination that has moved since',
  async (world) => {
    const moveTo = (path) =>
      world.configure(({ destinations }) => {
        destinations.moved = { type: 'http', url: `${world.sandbox.url}/${path}/documents` };
      });
    moveTo('opaque');
    const first = await world.startWorker();
    const workflowId = await world.submit(world.command('moved', { approval: true }));
    const status = await world.wait(workflowId, ({ steps }) => steps[0].hold);
    await first.stop();
    moveTo('keyed');
    const [verdict] = await Promise.all([world.act(status, 'approve'), world.startWorker()]);
    expect(verdict).toMatchObject({
      status: 'rejected',
      reason: expect.stringContaining('the destination "moved"'),
    });
    expect(world.sandbox.requests).toEqual([]);
    await world.act(status, 'approve');
    await world.wait(workflowId, 'delivered');
  },
);

worldTest(
  "a batch's approval does not cover a document that is made later, with another account",
  async (world) => {
    const bankWith = (iban) =>
      world.configure((config) => {
        config.defaults = { [world.subject]: { invoice: { bank: { iban } } } };
        config.destinations.opaque.approval = 'required';
      });
    bankWith(APPROVED_IBAN);
    await world.cli('batch', sheetOf(world, 'run.csv', opaqueRows(1)), '--spec', specFor(world));
    await eventually(async () => (await steer(world, 'approve', 'run.csv')).json.status === 'applied');
    bankWith(OTHER_IBAN);
    await world.startWorker();
    const workflowId = workflowIdOf(world.subject, 'invoice-0');
    const { steps } = await world.wait(workflowId, ({ steps }) => steps[0].hold || steps[0].receipt);
    expect(steps[0].outdatedApproval?.changes).toEqual(['the default "bank.iban" of "invoice"']);
    expect(world.sandbox.requests).toEqual([]);
  },
);

worldTest(
  'a plain run cannot take an approved row’s key, and a retry needs an approval again',
  async (world) => {
    const run = (rows, ...flags) =>
      world.cli('batch', sheetOf(world, 'run.csv', rows), '--spec', specFor(world), '--json', ...flags);
    await run(['0,10,opaque,', '1,10,opaque,422'], '--hold');
    await steer(world, 'approve', 'run.csv');
    expect((await run(['0,99,opaque,'])).json).toMatchObject({ new: 0, conflicts: 1 });
    await world.startWorker();
    await ended(world);
    expect(await run(['1,10,opaque,'], '--retry-failed', '--wait')).toMatchObject({
      code: 3,
      json: { state: 'needs-approval' },
    });
    expect(world.sandbox.effects()).toHaveLength(1);
    await signal(world, 'approve');
    await eventually(() => world.sandbox.effects().length === 2);
  },
);
