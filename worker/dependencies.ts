import { randomUUID } from 'node:crypto';
import type { Dependencies, Log, Runs } from '../activities/dependencies';
import type { Config } from '../config/config';
import { openDestinations } from '../destinations/destinations';
import { createDocuments } from '../documents/create-documents';
import { documentSettings } from '../documents/settings';
import { systemClock } from '../protocol/clock';
import { initialiseStore } from '../store/identity';
import { openStore, storeSettings } from '../store/open-store';

/** Reads all of the config that a worker uses, so that a mistake in it shows at start. `identify` comes last, as it may wait. */
export async function createDependencies(
  config: Config,
  runs: Runs,
  log: Log,
  identify = initialiseStore,
): Promise<Dependencies> {
  const destinations = await openDestinations(config);
  const documents = createDocuments(documentSettings(config));
  const store = await openStore(config.read(['store'], storeSettings), config.directory);
  const storeId = await identify(store);
  return { store, storeId, clock: systemClock, destinations, documents, runs, log, newAttemptId: randomUUID };
}
