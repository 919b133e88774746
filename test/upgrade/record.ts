// `npm run fixtures`: records what later releases must still read. CONTRIBUTING.md says when to run it.

import { equal } from 'node:assert/strict';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Argument, Command } from 'commander';
import { eraseDelivery } from '../../activities/erasure';
import { createDocuments } from '../../documents/create-documents';
import { version } from '../../package.json';
import { systemClock } from '../../protocol/clock';
import { FORMATS, GOLDEN_NAMES, goldenData, goldenFile, xmlsOf } from '../e-invoices/golden';
import { faultyStore } from '../support/faulty-store';
import { ROOT } from '../support/processes';
import startTemporal from '../support/start-temporal';
import stopTemporal from '../support/stop-temporal';
import { collect, eventually, gate } from '../support/waiting';
import { createWorld, idOf, type World } from '../support/world';
import { type Build, buildAt } from './build';
import { writeHistory } from './history-file';
import { recordBuild, writeJson } from './record-build';
import { recordInstallation } from './record-installation';
import {
  checksumOf,
  GOLDEN_DOCUMENTS,
  INCOMPATIBLE_HISTORY,
  openRelease,
  refuseIfReleased,
  releaseFolder,
} from './releases';
import { HELD, SCENARIOS } from './scenarios';

const folder = releaseFolder(version);

function empty(path: string) {
  rmSync(path, { recursive: true, force: true });
  mkdirSync(path, { recursive: true });
}

async function recordDocuments() {
  const documents = createDocuments({ fonts: [], render: { timeoutMs: 60_000, memoryMb: 2048 } });
  empty(GOLDEN_DOCUMENTS);
  for (const { name, sample } of await documents.templates()) {
    const result = await documents.render(name, sample);
    if (result.status !== 'rendered') throw new Error(`${name} did not render: ${JSON.stringify(result)}`);
    writeJson(join(GOLDEN_DOCUMENTS, `${name}.json`), sample);
    writeFileSync(join(GOLDEN_DOCUMENTS, `${name}.pdf`), result.bytes);
  }
  for (const format of FORMATS)
    for (const [index, xml] of (await xmlsOf(documents, format, GOLDEN_NAMES.map(goldenData))).entries())
      writeFileSync(goldenFile(`${GOLDEN_NAMES[index]}.${format}.xml`), xml);
  await documents.close();
}

async function saveHistory(world: World, name: string, workflowId: string) {
  const { stdout } = await world.temporalCli(
    'workflow',
    'show',
    '--workflow-id',
    workflowId,
    '--output',
    'json',
  );
  writeHistory(join(folder, 'histories', `${name}.json`), JSON.parse(stdout));
  console.log(`recorded ${name}`);
  return stdout;
}

/** Waits of an hour keep a delivery where it is while the others are recorded. */
function addPatientDestinations({ destinations }) {
  const { keyed, lookup, opaque } = destinations;
  const retry = { initial: '1h', max: '1h' };
  destinations['patient-keyed'] = { ...keyed, retry, contract: { dedupe: { window: '24h' } } };
  destinations['patient-lookup'] = {
    ...lookup,
    contract: { lookup: { ...lookup.contract.lookup, settle: '1h' } },
  };
  destinations['one-at-a-time'] = { ...opaque, concurrency: 1, timeout: '30m' };
}

async function recordDeliveries() {
  const world = await createWorld(addPatientDestinations);
  const held = gate();
  const store = faultyStore();
  const commandOf = (key, deliveries, more?) => world.command(deliveries, { subject: 'acme', key, ...more });
  world.sandbox.onRequest(({ url }) =>
    url.searchParams.get('hold') === HELD ? { after: held.pass } : undefined,
  );
  store.onPut(idOf({ subject: 'acme', key: 'store-failing' }), () =>
    Promise.reject(new Error('the disk is full')),
  );
  try {
    const erased = commandOf('erased', 'keyed');
    await saveHistory(world, 'recorded', await world.submit(erased));
    await world.startWorker({
      adapt(deps) {
        const render = async (template, data) => {
          if (data.title === HELD) await held.pass();
          return deps.documents.render(template, data);
        };
        return { ...store.adapt(deps), documents: { ...deps.documents, render } };
      },
    });
    await world.wait(idOf(erased), 'delivered');
    await eventually(
      async () =>
        (await eraseDelivery(
          { store: world.store, runs: world.client, clock: systemClock },
          idOf(erased),
        )) === 'erased',
    );

    const deliveries: any[] = [{ name: 'erased', workflowId: idOf(erased), command: erased }];
    for (const [name, { deliveries: steps, more, reach, shows }] of Object.entries(SCENARIOS)) {
      const command = commandOf(name, steps, more);
      const workflowId = await world.submit(command);
      await reach(world, workflowId);
      const history = await saveHistory(world, name, workflowId);
      if (name === 'delivered')
        writeHistory(INCOMPATIBLE_HISTORY, JSON.parse(history.replaceAll('"advance"', '"send"')));
      if (shows) deliveries.push({ name, workflowId, command });
    }
    // A copy of an index that is in use may be torn. The installations have one. A probe is no record.
    const filter = (path) =>
      !['index', 'probes'].some((name) => path === join(world.directory, 'store', name));
    for (const name of ['store', 'z29c.yaml'])
      cpSync(join(world.directory, name), join(folder, name), { recursive: true, filter });
    return deliveries;
  } finally {
    held.open();
    await world.close();
  }
}

/** The two other workflows, and a delivery that starts one of them. The sandbox refuses the webhook, so it waits. */
async function recordNoticeAndSweep() {
  const world = await createWorld((config, sandbox) => {
    config.notifications = { url: `${sandbox.url}/webhook`, secret: `whsec_${'A'.repeat(32)}` };
  });
  try {
    await world.startWorker();
    const { workflowId } = await world.deliver(
      world.command('opaque:lose-reply', { subject: 'acme', key: 'notified' }),
    );
    const notice = await eventually(async () => {
      const [run] = await collect(world.temporal.workflow.list({ query: "WorkflowType = 'sendNotice'" }));
      return (
        run && (await world.temporal.workflow.getHandle(run.workflowId).describe()).historyLength > 4 && run
      );
    });
    await saveHistory(world, 'in-review-with-a-notice', workflowId);
    await saveHistory(world, 'notice', notice.workflowId);
    await world.temporal.workflow.execute('sweepStore', {
      workflowId: 'sweep',
      taskQueue: world.env.Z29C_TASK_QUEUE,
    });
    await saveHistory(world, 'sweep', 'sweep');
  } finally {
    await world.close();
  }
}

async function withTemporal(record: () => Promise<void>) {
  await startTemporal();
  try {
    await record();
  } finally {
    await stopTemporal();
  }
}

async function recordRelease() {
  empty(folder);
  mkdirSync(join(folder, 'histories'));
  const deliveries = await recordDeliveries();
  const at = new Date();
  const release = await openRelease(version, at.getTime());
  for (const delivery of deliveries) {
    delivery.rebuilt = await release.rebuild(delivery);
    equal(
      delivery.rebuilt.steps[0]?.state,
      SCENARIOS[delivery.name]?.shows,
      `${delivery.name} is in another state`,
    );
  }
  await release.close();
  writeJson(join(folder, 'deliveries.json'), { at, deliveries });
  await recordNoticeAndSweep();
  await recordInstallation('directory', saveHistory);
  await recordInstallation('postgres');
  await completeRelease(buildAt(ROOT));
}

async function completeRelease(build: Build) {
  await recordBuild(build);
  console.log(
    `For RELEASED in test/upgrade/releases.ts, the checksum is ${checksumOf(releaseFolder(build.version))}`,
  );
}

void new Command('npm run fixtures --')
  .addArgument(new Argument('[part]', 'by default, both').choices(['documents', 'release']))
  .option('--from <folder>', 'a built checkout of an earlier release: add only the fixtures that it lacks')
  .action(async (part, { from }) => {
    if (from) return withTemporal(() => completeRelease(buildAt(resolve(from))));
    if (part !== 'documents') refuseIfReleased(version);
    if (part !== 'release') await recordDocuments();
    if (part !== 'documents') await withTemporal(recordRelease);
  })
  .parseAsync();
