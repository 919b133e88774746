import { MemoryStore } from '../../apps/testkit/memory-store';
import { initialiseStore } from '../../store/identity';
import { SearchIndex } from '../../store/index/search-index';
import { indexConformance, invoiceRow } from '../support/index-conformance';
import { indexRows, untilIndexed } from '../support/index-rows';
import { eventually } from '../support/waiting';
import { createWorld, idOf, worldTest } from '../support/world';
import { query, startPostgres, usePostgres } from './postgres';

describe('the conformance suite, under the strictest isolation', () => {
  const postgres = usePostgres({ settings: { default_transaction_isolation: 'serializable' } });
  indexConformance(async () => ({ type: 'postgres', url: await postgres.createDatabase() }));

  test('pg_trgm may lie in a schema that is off the search path', async () => {
    const [url, store] = [await postgres.createDatabase(), new MemoryStore()];
    await query(url, 'create schema "Extensions"; create extension pg_trgm schema "Extensions"');
    await initialiseStore(store);
    const index = new SearchIndex({ type: 'postgres', url }, store);
    try {
      await index.write([invoiceRow('1042', { customer: 'Qxzjwk Holdings' }), invoiceRow('1043')]);
      expect(await index.use((engine) => engine.candidates(['qxzjwk']))).toHaveLength(1);
    } finally {
      await index.close();
    }
  });

  test('a PostgreSQL store has its index in the same database, with no configuration', async () => {
    const url = await postgres.createDatabase();
    const world = await createWorld((config) => {
      config.store = { type: 'postgres', url };
    });
    try {
      await world.spawnWorker();
      const { workflowId } = await world.deliver(world.command('keyed'));
      await world.closed(workflowId);
      expect((await world.cli('search', 'RENEWAL', '--json')).json).toMatchObject([{ workflowId }]);
      expect(await query(url, 'select state from z29c_index_deliveries')).toEqual([{ state: 'delivered' }]);
    } finally {
      await world.close();
    }
  });
});

worldTest(
  'sends go on while the index is killed, and then dropped; it ends as a fresh one would',
  async (world) => {
    const postgres = await startPostgres(world.directory);
    try {
      const url = await postgres.createDatabase();
      world.configure((config) => {
        config.index = { type: 'postgres', url };
      });
      await Promise.all([world.spawnWorker(), world.spawnWorker()]);
      await untilIndexed(world.configFile);
      const ids: string[] = [];
      async function deliverSome() {
        const commands = [1, 2, 3, 4, 5, 6].map(() => world.command('keyed:lose-reply'));
        ids.push(...commands.map(idOf));
        for (const { state } of await Promise.all(commands.map(world.deliver)))
          expect(state).toBe('delivered');
      }
      const first = deliverSome();
      await eventually(() => world.sandbox.effects().length);
      await postgres.kill();
      await Promise.all([first, deliverSome()]);
      expect((await world.handle(ids.at(-1)!).describe()).status.name).toBe('RUNNING');
      expect((await world.cli('list', '--json')).json).toHaveLength(12);

      await postgres.start();
      await Promise.all(ids.map(world.closed));
      expect(Object.values(await indexRows(world.configFile)).map(({ state }) => state)).toEqual(
        ids.map(() => 'delivered'),
      );
      await query(
        url,
        'drop table z29c_index, z29c_index_deliveries, z29c_index_steps, z29c_index_identifiers, z29c_index_unread, z29c_index_outdated',
      );
      await deliverSome();
      await Promise.all(ids.map(world.closed));
      await untilIndexed(world.configFile);

      const kept = await indexRows(world.configFile);
      expect(await world.cli('reindex', '--fresh', '--json')).toMatchObject({
        code: 0,
        json: { indexed: 18 },
      });
      expect(kept).toEqual(await indexRows(world.configFile));
      expect(ids.map((id) => world.effects(id, 'keyed').length)).toEqual(ids.map(() => 1));
    } finally {
      await postgres.close();
    }
  },
);
