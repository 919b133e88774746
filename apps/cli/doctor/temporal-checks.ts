import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '@temporalio/client';
import type { Z29cClient } from '../../../client/client';
import { temporalSettings } from '../../../client/connection';
import { isRefusal } from '../../../client/errors';
import { countPollers, TemporalHealthReader } from '../../../client/health-reader';
import { TemporalLostRuns } from '../../../client/lost-runs';
import { TemporalStoreRegistry } from '../../../client/store-registry';
import type { Temporal } from '../../../client/temporal';
import type { NexusEntry } from '../../../config/nexus';
import { judgeWorker } from '../../../delivery/health/findings';
import type { BatchName } from '../../../protocol/batch';
import { systemClock } from '../../../protocol/clock';
import { DAY, formatDuration, MINUTE, SECOND } from '../../../protocol/duration';
import { destinationQueue, SEARCH_ATTRIBUTES } from '../../../protocol/names';
import { acceptRestore } from '../../../store/accept-restore';
import { initialiseStore, readStoreId, verifyStore } from '../../../store/identity';
import type { Store } from '../../../store/store';
import { ensureEndpoint, findEndpoints } from '../nexus-endpoints';
import { type Check, check, type Finding, failed, skipped, warning } from './check';

/** A week covers a client that was offline, or a job that is run again after a holiday. */
const ADVISED_KEY_WINDOW_MS = 7 * DAY;

/** The API's numbers for the types, and the Temporal CLI's names. */
const ATTRIBUTE_TYPES = { KEYWORD: [2, 'Keyword'], KEYWORD_LIST: [7, 'KeywordList'] } as const;
const NEXUS_QUEUE = 3;

type Attribute = keyof typeof SEARCH_ATTRIBUTES;
const typeOf = (name: Attribute): (typeof ATTRIBUTE_TYPES)[keyof typeof ATTRIBUTE_TYPES] =>
  ATTRIBUTE_TYPES[SEARCH_ATTRIBUTES[name]];

/** By a query, since Temporal Cloud does not let a client list them. */
async function missingAttributes(temporal: Temporal): Promise<Attribute[]> {
  const missing: Attribute[] = [];
  for (const name of Object.keys(SEARCH_ATTRIBUTES) as Attribute[]) {
    await temporal
      .call(({ workflow }) => workflow.count(`${name} = 'z29c doctor'`))
      .catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
        missing.push(name);
      });
  }
  return missing;
}

async function searchAttributes(temporal: Temporal, fix: boolean): Promise<Finding> {
  const missing = await missingAttributes(temporal);
  if (!missing.length) return 'all are there';
  const { namespace } = temporal;
  if (!fix) {
    const flags = missing.map((name) => `--name ${name} --type ${typeOf(name)[1]}`).join(' ');
    const remedy = `Run "z29c doctor --fix", or: temporal operator search-attribute create --namespace ${namespace} ${flags}`;
    return failed(`missing: ${missing.join(', ')}`, remedy);
  }
  const types = Object.fromEntries(missing.map((name) => [name, typeOf(name)[0]]));
  const { operatorService } = temporal.client.connection as Connection;
  await temporal.call(
    () => operatorService.addSearchAttributes({ namespace, searchAttributes: types }),
    MINUTE,
  );
  const created = `created ${missing.join(', ')}`;
  // Temporal caches the attributes, and refuses a send until it has seen the new ones.
  for (const until = Date.now() + 2 * MINUTE; Date.now() < until; await sleep(SECOND / 2))
    if (!(await missingAttributes(temporal)).length) return created;
  return failed(`${created}, but Temporal does not show them yet`, 'Run "z29c doctor" again in a minute.');
}

async function workers(temporal: Temporal, destinations: string[]): Promise<Finding> {
  const { taskQueue } = temporal;
  const verdict = judgeWorker(await new TemporalHealthReader(temporal).workerAnswers());
  if (verdict.status !== 'ok') return verdict;
  const counts = await Promise.all(
    destinations.map((name) => countPollers(temporal, destinationQueue(taskQueue, name))),
  );
  const unserved = destinations.filter((_, index) => !counts[index]);
  if (!unserved.length) return `${verdict.found} on the task queue ${taskQueue}`;
  const remedy =
    'Restart the workers with this config. Until one knows a destination, its steps are blocked.';
  return failed(`no worker knows ${unserved.join(', ')}`, remedy);
}

async function nexus(temporal: Temporal, { taskQueue, subject }: NexusEntry, fix: boolean): Promise<Finding> {
  if (!(await countPollers(temporal, taskQueue, NEXUS_QUEUE)))
    return failed(
      `no worker serves ${taskQueue}`,
      'Restart the workers with this config. Until then, callers wait.',
    );
  // Temporal Cloud keeps its endpoints elsewhere, and lets no client list them.
  const listed = await findEndpoints(temporal, taskQueue).catch((error: unknown) =>
    isRefusal(error) ? undefined : Promise.reject(error),
  );
  if (!listed) return `${taskQueue} sends as ${subject}; this client may not list the endpoints`;
  const names = fix && !listed.length ? await ensureEndpoint(temporal, taskQueue) : listed;
  if (names.length) return `the endpoint ${names.join(', ')} sends as ${subject}`;
  const flags = `--name ${taskQueue} --target-namespace ${temporal.namespace} --target-task-queue ${taskQueue}`;
  return failed(
    `no endpoint leads to ${taskQueue}`,
    `Run "z29c doctor --fix", or: temporal operator nexus endpoint create ${flags}`,
  );
}

/** Nothing older was tried. */
const OLDEST_SERVER = '1.31';

export function versionFinding(version: string): Finding {
  if (!/^\d+\.\d+/.test(version)) return 'the server does not say';
  if (version.localeCompare(OLDEST_SERVER, 'en', { numeric: true }) >= 0) return version;
  return warning(version, `Upgrade Temporal to ${OLDEST_SERVER} or later. Z29C is tested on nothing older.`);
}

async function retention(client: Z29cClient, retainMs: number | undefined): Promise<Finding> {
  const windowMs = await client.keyWindowMs();
  const found = `keys are known for ${formatDuration(windowMs)}`;
  if (windowMs < ADVISED_KEY_WINDOW_MS) {
    const remedy = `Lengthen it: temporal operator namespace update --namespace ${client.temporal.namespace} --retention 720h`;
    return warning(found, remedy);
  }
  if (retainMs === undefined || retainMs >= windowMs) return found;
  return warning(
    `${found}, but store.retain is ${formatDuration(retainMs)} for some subject`,
    'Lengthen store.retain, or the sweep erases deliveries before their keys expire.',
  );
}

async function restore(temporal: Temporal, store: Store): Promise<{ found: string; todo?: string }> {
  const registry = new TemporalStoreRegistry(temporal);
  const accepted = await acceptRestore(store, registry, new TemporalLostRuns(temporal), systemClock);
  if (!accepted) return { found: 'It has lost no writes, so there is no restore to accept.' };
  const { endsAt, deliveries, express, paused } = accepted;
  const names = (batches: BatchName[]): string =>
    batches.map(({ subject, name }) => `${name} of ${subject}`).join(', ');
  const todo = [
    express.length &&
      `Run these express batches again (a list of batches may lack them): ${names(express)}. Their rows may have been sent, and that puts them on record.`,
    paused.length && `These batches are paused until you have checked them: ${names(paused)}.`,
  ];
  return {
    found: `Work goes on from this copy, which ends ${endsAt ? `at about ${endsAt}` : 'before its first checkpoint'}. Deliveries that are settled from Temporal's records, looked up or reviewed: ${deliveries}.`,
    todo: todo.filter(Boolean).join(' '),
  };
}

async function storeIdentity(temporal: Temporal, store: Store, setup: Setup): Promise<Finding> {
  const registry = new TemporalStoreRegistry(temporal);
  if (setup.adoptStore) await registry.adopt(await initialiseStore(store));
  const known = await registry.read();
  if (!known) return 'no worker has started yet, so any store will do';
  const isOurs = known.id !== undefined && known.id === (await readStoreId(store));
  const accepted = setup.acceptRestore && isOurs ? await restore(temporal, store) : undefined;
  const identity = `${setup.adoptStore ? 'adopted' : 'Temporal knows'} the store ${await verifyStore(store, registry)}`;
  const found = accepted ? `${identity}. ${accepted.found}` : identity;
  return accepted?.todo ? warning(found, accepted.todo) : found;
}

const NOT_ACCEPTED: Check = {
  name: 'store identity',
  status: 'failed',
  found: 'the store was not accepted, since that needs Temporal',
  remedy: 'Start Temporal, and run this command again.',
};

interface Setup {
  fix?: boolean;
  adoptStore?: boolean;
  acceptRestore?: boolean;
  destinations: string[];
  nexusEntries: NexusEntry[];
  retainMs?: number;
  store?: Store;
}

export async function temporalChecks(client: Z29cClient, setup: Setup): Promise<Check[]> {
  const { address } = temporalSettings().connection;
  const { fix = false, destinations, retainMs, store } = setup;
  const { temporal } = client;
  const connection = await check(
    'connection',
    `Check that Temporal runs at ${address}, and TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS_*. "z29c dev" runs a local one.`,
    async () => {
      await client.keyWindowMs();
      return `${address}, namespace ${temporal.namespace}`;
    },
  );
  if (connection.status !== 'ok')
    return [
      connection,
      ...skipped(['server version', 'retention', 'search attributes', 'workers'], 'no connection'),
      ...(setup.acceptRestore || setup.adoptStore ? [NOT_ACCEPTED] : []),
    ];
  return [
    connection,
    await check('server version', 'Let this client ask for the system info.', async () =>
      versionFinding(
        (await temporal.call(({ workflowService }) => workflowService.getSystemInfo({}))).serverVersion,
      ),
    ),
    await check('retention', 'Let this client describe its namespace.', () => retention(client, retainMs)),
    await check(
      'search attributes',
      'Have an administrator create them; on Temporal Cloud, in the settings of the namespace. docs/guides/production.md lists them.',
      () => searchAttributes(temporal, fix),
    ),
    ...(store
      ? [
          await check('store identity', 'Workers and gateways do not start until this is mended.', () =>
            storeIdentity(temporal, store, setup),
          ),
        ]
      : []),
    await check('workers', 'Let this client describe task queues, and start and query workflows.', () =>
      workers(temporal, destinations),
    ),
    ...(await Promise.all(
      setup.nexusEntries.map((entry) =>
        check('nexus', 'Have an administrator create the endpoint; see docs/guides/workflows.md.', () =>
          nexus(temporal, entry, fix),
        ),
      ),
    )),
  ];
}
