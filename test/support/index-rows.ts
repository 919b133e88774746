import { loadConfig } from '../../config/config';
import { openIndex } from '../../store/index/search-index';
import { openStore, storeSettings } from '../../store/open-store';
import { startProcess } from './processes';
import { eventually } from './waiting';

export async function withIndex(configFile: string, use) {
  const config = loadConfig(configFile);
  const index = openIndex(config, await openStore(config.read(['store'], storeSettings), config.directory))!;
  return use(index).finally(() => index.close());
}

export const untilIndexed = (configFile: string, timeoutMs?: number) =>
  withIndex(configFile, (index) =>
    eventually(
      () =>
        index.unread().then(
          ({ length }) => !length,
          () => false,
        ),
      timeoutMs,
    ),
  );

/** All that the index holds, by workflow ID, less what only orders its writes. */
export const indexRows = (configFile: string): Promise<Record<string, any>> =>
  withIndex(configFile, (index) =>
    index.use(async ({ db }) => {
      const all = (table, order) => db.selectFrom(`z29c_index_${table}`).selectAll().orderBy(order).execute();
      const rows = new Map();
      for (const { id, observedAt, snapshot, ...row } of await all('deliveries', 'workflowId'))
        rows.set(id, { ...row, snapshot: snapshot && JSON.parse(snapshot), steps: [], identifiers: [] });
      for (const { delivery, ...step } of await all('steps', 'position')) rows.get(delivery).steps.push(step);
      for (const { delivery, identifier } of await all('identifiers', 'identifier'))
        rows.get(delivery).identifiers.push(identifier);
      return Object.fromEntries([...rows.values()].map((row) => [row.workflowId, row]));
    }),
  );

/** Holds SQLite's write lock from another process, as a writer that froze would. Returns how to kill that writer. */
export async function lockSqlite(path: string, write = 'delete from z29c_index_steps') {
  const script = `const db = new (require(${JSON.stringify(require.resolve('libsql'))}))(process.argv[1]);
    db.exec('pragma busy_timeout = 60000; begin immediate; ${write}');
    console.log('locked');
    process.stdin.resume();`;
  const holder = startProcess(process.execPath, ['-e', script, path], {});
  await holder.prints('locked');
  return () => holder.kill();
}
