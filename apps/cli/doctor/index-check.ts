import type { Config } from '../../../config/config';
import { readStoreId } from '../../../store/identity';
import { openIndex, type SearchIndex } from '../../../store/index/search-index';
import { PARTS, SHARDS } from '../../../store/layout';
import { openStore, storeSettings } from '../../../store/open-store';
import { deliveriesIn, readIntent } from '../../../store/records';
import type { Store } from '../../../store/store';
import { type Finding, failed, warning } from './check';

/** Enough to notice a worker that writes no rows, and few enough to stay quick on a large store. */
const COMPARED = 2000;
/** A row is written within a second or two of its intent. */
const YOUNG_MS = 60_000;

/** Compares the store's names with the rows, shard by shard from a random one. */
async function countMissing(
  index: SearchIndex,
  store: Store,
): Promise<{ compared: number; missing: number }> {
  const first = Math.floor(Math.random() * SHARDS.length);
  let [compared, missing] = [0, 0];
  for (const shard of [...SHARDS.slice(first), ...SHARDS.slice(0, first)]) {
    if (compared >= COMPARED) break;
    const rows = await index.states({ shard });
    for await (const workflowId of deliveriesIn(store, shard)) {
      compared++;
      const intent = rows.has(workflowId) ? undefined : await readIntent(store, workflowId);
      if (intent && Date.parse(intent.recordedAt) < Date.now() - YOUNG_MS) missing++;
    }
  }
  return { compared, missing };
}

export async function indexFinding(config: Config): Promise<Finding> {
  const store = await openStore(config.read(['store'], storeSettings), config.directory);
  const index = openIndex(config, store);
  if (!index)
    return 'there is none, so lists come from Temporal; add "index" to the config for search and export';
  const where = index.settings.type === 'sqlite' ? `SQLite at ${index.settings.path}` : 'PostgreSQL';
  if (!(await readStoreId(store))) return `${where}; the first worker makes it`;
  try {
    if (await index.isOfEarlierRelease()) return `${where}; the first worker of this release upgrades it`;
    const unread = await index.unread();
    if (unread.length) {
      const found = `${where}; ${unread.length} of the store's ${PARTS} parts have yet to be indexed`;
      return warning(found, 'A running worker does that by itself. Or run "z29c reindex".');
    }
    await index.checkWritable();
    const { compared, missing } = await countMissing(index, store);
    if (!missing)
      return `${where}; writable, and it has each of the ${compared} deliveries that were compared`;
    const remedy =
      'Run "z29c reindex". Check that every worker is of this release, and has this index in its config.';
    return failed(`${where}; it lacks ${missing} of ${compared} deliveries`, remedy);
  } finally {
    await index.close();
  }
}
