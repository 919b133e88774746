import { randomUUID } from 'node:crypto';
import type { Dependencies, Log, Runs } from '../activities/dependencies';
import { TemporalRunReader } from '../client/run-reader';
import type { Temporal } from '../client/temporal';
import type { Config } from '../config/config';
import { Indexer } from '../delivery/index/indexer';
import { openDestinations } from '../destinations/destinations';
import { createDocuments } from '../documents/create-documents';
import { createDescriber } from '../documents/describe';
import { documentSettings } from '../documents/settings';
import { systemClock } from '../protocol/clock';
import { initialiseStore } from '../store/identity';
import { openIndex } from '../store/index/search-index';
import { openStore, storeSettings } from '../store/open-store';
import { vaultIn } from '../store/sealed-value';
import type { Store } from '../store/store';

/** Reads all of the config that a worker uses, so that a mistake in it shows at start. `identify` comes last, as it may wait. */
export async function createDependencies(
  config: Config,
  runs: Runs,
  log: Log,
  identify = initialiseStore,
): Promise<Dependencies> {
  const destinations = await openDestinations(
    config,
    vaultIn(() => store),
  );
  const documents = createDocuments(documentSettings(config));
  const store: Store = await openStore(config.read(['store'], storeSettings), config.directory);
  const storeId = await identify(store);
  return { store, storeId, clock: systemClock, destinations, documents, runs, log, newAttemptId: randomUUID };
}

/** Nothing where there is no index. */
export function startIndexer(
  config: Config,
  { store, destinations, log }: Dependencies,
  temporal: Temporal,
): Indexer | undefined {
  const index = openIndex(config, store);
  const describe = createDescriber(documentSettings(config));
  return (
    index && new Indexer({ index, store, destinations, describe, runs: new TemporalRunReader(temporal) }, log)
  );
}
