import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import type { Z29cClient } from '../../../client/client';
import { TemporalStoreRegistry } from '../../../client/store-registry';
import type { Config } from '../../../config/config';
import { describeDatabase } from '../../../config/postgres';
import { isInvalidInput } from '../../../protocol/problems';
import { initialiseStore, readStoreId, verifyStore } from '../../../store/identity';
import { storeSettings } from '../../../store/open-store';
import { storeOf } from '../context';

const STORES_FILE = 'stores.json';

function describePlace(config: Config): string {
  const settings = config.read(['store'], storeSettings);
  if (settings.type === 'directory') return resolve(config.directory, settings.path);
  if (settings.type === 'postgres') return describeDatabase(settings.url);
  return `${settings.endpoint ?? 's3:'}/${settings.bucket}/${settings.prefix}`;
}

/**
 * One dev server serves the demo and the developer's own configs by turns, so it adopts the store of each. It keeps
 * the id that it saw at each place, and leaves it to the worker to refuse a place that has lost its store.
 */
export async function adoptDevStore(config: Config, directory: string, client: Z29cClient): Promise<void> {
  const place = describePlace(config);
  const file = join(directory, STORES_FILE);
  const seen = z
    .record(z.string(), z.string())
    .parse(existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {});
  const store = await storeOf(config);
  const registry = new TemporalStoreRegistry(client.temporal);
  const found = await readStoreId(store);
  // An id that only Temporal knows is one that "z29c doctor" adopted.
  const known = (await registry.read())?.id;
  if (seen[place] && known && (!found || ![seen[place], known].includes(found))) return;
  const id = await initialiseStore(store);
  await registry.adopt(id);
  writeFileSync(file, JSON.stringify({ ...seen, [place]: id }), { flush: true });
}

/** Why a worker would not start on the config's store, if it would not. */
export async function findStoreRefusal(config: Config, client: Z29cClient): Promise<string | undefined> {
  return verifyStore(await storeOf(config), new TemporalStoreRegistry(client.temporal)).then(
    () => undefined,
    (error: unknown) => (isInvalidInput(error) ? error.message : Promise.reject(error)),
  );
}
