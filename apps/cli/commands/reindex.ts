import { TemporalStoreRegistry } from '../../../client/store-registry';
import { catchUpFully } from '../../../delivery/index/catch-up';
import { reindex } from '../../../delivery/index/rebuild';
import { openDestinations } from '../../../destinations/destinations';
import { verifyStore } from '../../../store/identity';
import { SHARDS } from '../../../store/layout';
import { withProgress } from '../batch/progress';
import { type CliCommand, EXIT, lines, oneLine } from '../result';

export const command: CliCommand<{ fresh?: boolean }> = {
  configure(declared) {
    declared.option(
      '--fresh',
      'delete the index first; needed only if it is damaged, or was made from another store',
    );
  },
  async run(_, options, context) {
    // A row says what may be done at each destination, so these need their secrets, as in a worker.
    const destinations = await openDestinations(context.config());
    const sources = { ...(await context.finder()).indexed, destinations };
    // Rebuilding from a wrong or empty store would delete every row.
    await verifyStore(sources.store, new TemporalStoreRegistry(context.client().temporal));
    if (options.fresh) await sources.index.drop();
    const { read, damaged } = await withProgress('Indexing', SHARDS.length, (step) => reindex(sources, step));
    await catchUpFully(sources, undefined);
    await sources.index.purge();
    const text = lines(
      `Indexed ${read} ${read === 1 ? 'delivery' : 'deliveries'}.`,
      damaged.length && 'These could not be read, and were left as they were:',
      damaged.map(oneLine).join('\n'),
    );
    return { json: { indexed: read, damaged }, text, exit: damaged.length ? EXIT.refused : EXIT.done };
  },
};
