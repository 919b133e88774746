import { TemporalStoreRegistry } from '../../../client/store-registry';
import { loadConfig } from '../../../config/config';
import { catchUpFully } from '../../../delivery/index/catch-up';
import { reindex } from '../../../delivery/index/rebuild';
import { openDestinations } from '../../../destinations/destinations';
import { verifyStore } from '../../../store/identity';
import { SHARDS } from '../../../store/layout';
import { openFinder } from '../../service/finder';
import { withProgress } from '../batch/progress';
import { storeOf, withClient } from '../context';
import { type CliCommand, EXIT, oneLine } from '../result';

export const command: CliCommand<{ fresh?: boolean }> = {
  configure(declared) {
    declared.option(
      '--fresh',
      'delete the index first; needed only if it is damaged, or was made from another store',
    );
  },
  async run(_, options) {
    const config = loadConfig(options.config);
    // A row says what may be done at each destination, so these need their secrets, as in a worker.
    const [store, destinations] = [await storeOf(config), await openDestinations(config)];
    const { read, damaged } = await withClient(async (client) => {
      const finder = openFinder(config, { client, store, destinations });
      try {
        const sources = finder.indexed;
        // Rebuilding from a wrong or empty store would delete every row.
        await verifyStore(store, new TemporalStoreRegistry(client.temporal));
        if (options.fresh) await sources.index.drop();
        const result = await withProgress('Indexing', SHARDS.length, (step) => reindex(sources, step));
        await catchUpFully(sources, undefined);
        await sources.index.purge();
        return result;
      } finally {
        await finder.close();
      }
    });
    const lines = [`Indexed ${read} ${read === 1 ? 'delivery' : 'deliveries'}.`];
    if (damaged.length)
      lines.push('These could not be read, and were left as they were:', ...damaged.map(oneLine));
    return {
      json: { indexed: read, damaged },
      text: lines.join('\n'),
      exit: damaged.length ? EXIT.refused : EXIT.done,
    };
  },
};
