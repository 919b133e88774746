// A table of each delivery's latest status and searchable facts. It is derived from the store, and decides no send.
import { resolve } from 'node:path';
import { z } from 'zod';
import type { Config } from '../../config/config';
import { postgresUrl } from '../../config/postgres';
import { messageOf } from '../../protocol/problems';
import { readStoreId } from '../identity';
import { ID_PREFIX, INDEX_FILE } from '../layout';
import { storeSettings } from '../open-store';
import type { Store } from '../store';
import type { Engine } from './schema';
import type { Database, DeliveryColumns, Tables } from './tables';
import type { Erased, Row } from './write';

/** The config's `index`. */
export const indexSettings = z.discriminatedUnion(
  'type',
  [
    z.strictObject({
      type: z.literal('sqlite'),
      path: z.string().min(1).describe('The database file, for an installation on one host.'),
    }),
    z.strictObject({ type: z.literal('postgres'), url: postgresUrl }),
    z.strictObject({ type: z.literal('none') }),
  ],
  { error: 'must have the type "sqlite", "postgres" or "none"' },
);
export type IndexSettings = Exclude<z.output<typeof indexSettings>, { type: 'none' }>;

export class IndexUnavailableError extends Error {
  override readonly name = 'IndexUnavailableError';
}

export type RowState = Pick<
  DeliveryColumns,
  'workflowId' | 'subject' | 'state' | 'recordedAt' | 'revision' | 'observedAt'
>;
const ROW_STATE = ['workflowId', 'subject', 'state', 'recordedAt', 'revision', 'observedAt'] as const;

/** Kysely and the drivers are loaded with the first question, which most commands never ask. */
const load = {
  schema: (): typeof import('./schema') => require('./schema'),
  write: (): typeof import('./write') => require('./write'),
  sqlite: (): typeof import('./sqlite') => require('./sqlite'),
  postgres: (): typeof import('./postgres') => require('./postgres'),
};

export class SearchIndex {
  private engine?: Promise<Engine>;
  private checked?: Promise<void>;
  private isClosed = false;

  constructor(
    readonly settings: IndexSettings,
    private readonly store: Store,
  ) {}

  /** Any failure becomes an `IndexUnavailableError`, and the next call starts afresh. */
  async use<Result>(work: (engine: Engine) => Promise<Result>): Promise<Result> {
    try {
      const engine = await this.connect();
      this.checked ??= this.check(engine);
      await this.checked;
      const result = await work(engine);
      if (!engine.isCurrent()) throw new Error('its file was replaced');
      return result;
    } catch (error) {
      this.checked = undefined;
      throw new IndexUnavailableError(`The index is not available: ${messageOf(error)}`);
    }
  }

  /** Any other question migrates such an index, after which the release that made it cannot open it. */
  isOfEarlierRelease(): Promise<boolean> {
    return this.connect().then(load.schema().isOfEarlierRelease, () => false);
  }

  private async connect(): Promise<Engine> {
    if (this.isClosed) throw new Error('it was closed');
    const known = this.engine;
    const engine = await known?.catch(() => undefined);
    if (engine?.isCurrent()) return engine;
    if (this.engine === known) {
      this.checked = undefined;
      const { settings } = this;
      // The store is asked first, so that no file is made under a mount point whose volume is away.
      this.engine = Promise.all([this.storeId(), engine?.db.destroy()]).then(() =>
        settings.type === 'sqlite'
          ? load.sqlite().openSqlite(settings.path)
          : load.postgres().openPostgres(settings.url),
      );
    }
    return this.engine as Promise<Engine>;
  }

  private async storeId(): Promise<string> {
    const id = await readStoreId(this.store);
    if (!id) throw new Error('the store is not mounted, or no worker has used it');
    return id;
  }

  private async check(engine: Engine): Promise<void> {
    const storeId = await this.storeId();
    if ((await load.schema().migrate(engine, storeId)) !== storeId)
      throw new Error('it was made from another store. Give this one its own, or run "z29c reindex --fresh"');
  }

  private transaction<Result>(work: (db: Database) => Promise<Result>, exclusive = false): Promise<Result> {
    return this.use((engine) =>
      engine.db.transaction().execute(async (db) => {
        await engine.prepareWrite(db, exclusive);
        return work(db);
      }),
    );
  }

  /**
   * Durable when it returns. `stale` rows are deleted first, and a change that would take a row back is ignored.
   * Returns the `fingerprintRow` of each row that was written.
   */
  async write(changes: (Row | Erased)[], stale: RowState[] = []): Promise<Map<string, string>> {
    if (!changes.length && !stale.length) return new Map();
    const { applyChanges, listLinked } = load.write();
    const linked = listLinked(changes, stale);
    return this.transaction((db) => applyChanges(db, changes, stale, linked), linked.length > 0);
  }

  async checkWritable(): Promise<void> {
    await this.transaction((db) =>
      db
        .updateTable('z29c_index')
        .set(({ ref }) => ({ version: ref('version') }))
        .execute(),
    );
  }

  /** Call it after erasing. */
  purge(): Promise<void> {
    return this.use((engine) => engine.purge());
  }

  /** Of these deliveries, or of all in a shard of the store. */
  async states(of: string[] | { shard: string }): Promise<Map<string, RowState>> {
    if (Array.isArray(of) && !of.length) return new Map();
    const rows = await this.use(({ db }) => {
      const query = db.selectFrom('z29c_index_deliveries').select(ROW_STATE);
      if (Array.isArray(of)) return query.where('workflowId', 'in', of).execute();
      const first = ID_PREFIX + of.shard;
      return query.where('workflowId', '>=', first).where('workflowId', '<', `${first}g`).execute();
    });
    return new Map(rows.map((row) => [row.workflowId, row]));
  }

  async ofSubject(subject: string): Promise<string[]> {
    const rows = await this.use(({ db }) =>
      db.selectFrom('z29c_index_deliveries').select('workflowId').where('subject', '=', subject).execute(),
    );
    return rows.map(({ workflowId }) => workflowId);
  }

  /** The parts of the store that are not in it yet. With none, it is whole. */
  unread(): Promise<Tables['z29c_index_unread'][]> {
    return this.use(({ db }) => db.selectFrom('z29c_index_unread').selectAll().execute());
  }

  outdated(): Promise<Tables['z29c_index_outdated'][]> {
    return this.use(({ db }) => db.selectFrom('z29c_index_outdated').selectAll().execute());
  }

  /** A token belongs to one of the two lists. */
  async markRead(part: Tables['z29c_index_unread']): Promise<void> {
    await this.transaction(async (db) => {
      for (const table of ['z29c_index_unread', 'z29c_index_outdated'] as const)
        await db
          .deleteFrom(table)
          .where((where) => where.and(part))
          .execute();
    });
    if (!(await this.unread()).length) await this.use((engine) => engine.analyse());
  }

  /** Deletes it, whatever state it is in. The next call makes an empty one. */
  async drop(): Promise<void> {
    await this.storeId();
    if (this.settings.type === 'sqlite') load.sqlite().deleteSqlite(this.settings.path);
    else await load.postgres().dropPostgres(await this.connect());
    this.checked = undefined;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await (await this.engine?.catch(() => undefined))?.db.destroy();
  }
}

/** The config's index, or else the one that goes with its store. The S3 store has none. Opening touches nothing. */
export function openIndex(config: Config, store: Store): SearchIndex | undefined {
  const of = config.read(['store'], storeSettings);
  const settings = config.read(['index'], indexSettings.optional()) ?? defaultFor(of);
  if (settings.type === 'none') return undefined;
  if (settings.type === 'postgres') return new SearchIndex(settings, store);
  return new SearchIndex({ ...settings, path: resolve(config.directory, settings.path) }, store);
}

function defaultFor(store: z.output<typeof storeSettings>): z.output<typeof indexSettings> {
  // Inside the store's folder, since processes may share that volume and nothing else.
  if (store.type === 'directory') return { type: 'sqlite', path: `${store.path}/${INDEX_FILE}` };
  return store.type === 'postgres' ? { type: 'postgres', url: store.url } : { type: 'none' };
}
