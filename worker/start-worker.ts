import { setTimeout as sleep } from 'node:timers/promises';
import type { Worker } from '@temporalio/worker';
import pino, { type Logger } from 'pino';
import type { Registry } from 'prom-client';
import { createActivities } from '../activities/activities';
import type { Dependencies } from '../activities/dependencies';
import { readNotifications } from '../activities/notify';
import { TemporalBatchRuns } from '../client/batch-runs';
import { Z29cClient } from '../client/client';
import { type TemporalSettings, temporalSettings } from '../client/connection';
import { isUnanswered, rootMessage } from '../client/errors';
import { TemporalHealthReader } from '../client/health-reader';
import { TemporalStoreRegistry } from '../client/store-registry';
import { type Config, loadConfig } from '../config/config';
import { readNexusEntries } from '../config/nexus';
import { startTracing } from '../config/tracing';
import { listConfigured } from '../delivery/health/sources';
import { watchHealth } from '../delivery/health/watch';
import { SECOND } from '../protocol/duration';
import { Checkpoints } from '../store/checkpoints';
import { verifyStore } from '../store/identity';
import type { Store } from '../store/store';
import { createWriteCheck } from '../store/write-check';
import { createWorkers } from './create-workers';
import { createDependencies, startIndexer } from './dependencies';
import { createMetrics } from './metrics';
import { nexusQueueOptions } from './nexus';
import { queueOptions } from './queues';
import { ensureMailboxSchedules, ensureSweepSchedule } from './schedule';

export interface StartWorkerOptions {
  /** A config, or its file. By default it is found as the command line finds it. */
  config?: Config | string;
  /** For Temporal's variables and the config's placeholders. */
  env?: NodeJS.ProcessEnv;
  log?: Logger;
  /** Wraps or replaces what the activities work with, such as the store. */
  adapt?(dependencies: Dependencies): Dependencies;
  /** A prom-client registry, to which the worker adds its metrics. */
  metrics?: Registry;
}

export interface RunningWorker {
  /** Resolves after `stop`, and rejects if the worker fails. */
  stopped: Promise<void>;
  /** Whether each thing that the worker needs is there now. */
  check(): Promise<Record<'polling' | 'temporal' | 'store', boolean>>;
  /** Takes no new work, and returns when the sends under way have their outcomes. */
  stop(): Promise<void>;
}

const RECONNECT_MS = SECOND;

async function untilAnswered<Result>(
  call: () => Promise<Result>,
  { connection }: TemporalSettings,
  log: Logger,
): Promise<Result> {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!isUnanswered(error)) throw error;
      log.warn(
        { address: connection.address, error: rootMessage(error) },
        'Temporal does not answer; waiting for it',
      );
      await sleep(RECONNECT_MS);
    }
  }
}

/** Starts a worker in this process. It returns once Temporal has answered, however long that takes. */
export async function startWorker(options: StartWorkerOptions = {}): Promise<RunningWorker> {
  const { env = process.env, log = pino(), adapt = (same) => same } = options;
  const config = typeof options.config === 'object' ? options.config : loadConfig(options.config, env);
  const settings = temporalSettings(env);
  const tracing = startTracing((message) => log.warn(message));
  const client = Z29cClient.fromEnvironment({ interceptors: tracing?.client }, env);
  const cleanUps: (() => Promise<void>)[] = [() => client.close(), async () => tracing?.flush()];
  const cleanUp = async (): Promise<void> =>
    void (await Promise.allSettled(cleanUps.map((close) => close())));

  // Before the wait for Temporal, so that a mistake shows at once.
  readNotifications(config);
  readNexusEntries(config);
  const observers = options.metrics && createMetrics(options.metrics);
  const registry = new TemporalStoreRegistry(client.temporal);
  const workers: Worker[] = [];
  const isPolling = (): boolean => workers.every((worker) => worker.getState() === 'RUNNING');
  let dependencies: Dependencies;
  try {
    const identify = (store: Store): Promise<string> =>
      untilAnswered(
        async () => {
          await client.keyWindowMs();
          return verifyStore(store, registry);
        },
        settings,
        log,
      );
    const given = await createDependencies(config, client, log, identify);
    const checkpoints = new Checkpoints(given.store, registry, given.clock, (error) =>
      log.warn({ error: rootMessage(error) }, 'could not note a checkpoint'),
    );
    dependencies = adapt({ ...given, checkpoints, ...observers });
    cleanUps.push(() => dependencies.documents.close());
    const indexer = startIndexer(config, dependencies, client.temporal);
    if (indexer) cleanUps.push(() => indexer.close());
    const activities = createActivities(
      dependencies,
      config,
      new TemporalBatchRuns(client.temporal),
      indexer,
    );
    await untilAnswered(() => ensureSweepSchedule(client.temporal), settings, log);
    const { destinations } = dependencies;
    const configured = await listConfigured(destinations);
    await untilAnswered(() => ensureMailboxSchedules(client.temporal, destinations), settings, log);
    const queues = [
      ...(await queueOptions(settings.taskQueue, activities, destinations)),
      ...nexusQueueOptions(config, dependencies, client, settings),
    ].map((queue) => ({ ...queue, interceptors: tracing?.worker }));
    const created = await untilAnswered(
      () => createWorkers(queues, settings, client.temporal),
      settings,
      log,
    );
    cleanUps.push(() => created.connection.close());
    workers.push(...created.workers);
    const temporal = new TemporalHealthReader(client.temporal, isPolling);
    const sources = { store: dependencies.store, configured, temporal, index: indexer?.sources.index };
    const stopWatching = watchHealth(sources, log, options.metrics);
    cleanUps.unshift(async () => stopWatching());
  } catch (error) {
    await cleanUp();
    throw error;
  }

  const shutDown = (): void => {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
  };
  // If one queue's worker fails, the others stop too: half a worker would look alive.
  const runs = workers.map((worker) => worker.run().finally(shutDown));
  const stopped = Promise.allSettled(runs).then(async () => {
    await dependencies.checkpoints?.close();
    await cleanUp();
    await Promise.all(runs);
  });
  const takesWrites = createWriteCheck(dependencies.store);
  return {
    stopped,
    async check() {
      const { namespace } = settings;
      const [temporal, store] = await Promise.allSettled([
        client.temporal.call(({ workflowService }) => workflowService.describeNamespace({ namespace })),
        takesWrites(),
      ]);
      return {
        polling: isPolling(),
        temporal: temporal.status === 'fulfilled',
        store: store.status === 'fulfilled' && store.value,
      };
    },
    stop() {
      shutDown();
      return stopped;
    },
  };
}
