import { Kysely, PostgresDialect, sql } from 'kysely';
import { openPool } from '../../config/postgres';
import { MINUTE } from '../../protocol/duration';
import { type Engine, MAX_CANDIDATES } from './schema';
import type { Database, Tables } from './tables';

const CONNECTIONS = 4;
/** Room for a year's figures, and for a vacuum. */
const QUERY_TIMEOUT_MS = 2 * MINUTE;
/** Any number will do, as long as it is ours. */
const MIGRATION_LOCK = 0x7a323969;
const TABLES = [
  'z29c_index',
  'z29c_index_deliveries',
  'z29c_index_steps',
  'z29c_index_identifiers',
  'z29c_index_unread',
  'z29c_index_outdated',
];

/** A text that this many of the newest rows hold counts as common. */
const [COMMON_IN, SAMPLED_ROWS] = [10, 100];

/** A common word's trigrams cost the text index far more than they rule out, and all invoices hold "invoice". */
async function candidatesFor(db: Database, texts: string[]): Promise<number[] | undefined> {
  const { rows: sample } = await sql<{ words: string }>`select words from z29c_index_deliveries
    order by id desc limit ${sql.lit(SAMPLED_ROWS)}`.execute(db);
  const rare = texts.filter(
    (text) => text.length >= 3 && sample.filter(({ words }) => words.includes(text)).length < COMMON_IN,
  );
  if (!rare.length) return undefined;
  const matches = sql.join(
    rare.map((text) => sql`words like ${`%${text}%`}`),
    sql` and `,
  );
  const { rows } = await sql<{ id: number }>`select id from z29c_index_deliveries where ${matches}
    limit ${sql.lit(MAX_CANDIDATES + 1)}`.execute(db);
  return rows.length > MAX_CANDIDATES ? undefined : rows.map(({ id }) => id);
}

export function openPostgres(url: string): Engine {
  const pool = openPool(url, { max: CONNECTIONS, queryTimeoutMs: QUERY_TIMEOUT_MS });
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  const run = async (statement: string): Promise<void> => void (await sql.raw(statement).execute(db));
  return {
    db,
    types: { id: 'bigserial primary key', bytewise: 'text collate "C"' },
    textIndex: [
      'create extension if not exists pg_trgm',
      // Every search reads the whole of the list of new entries, so it is kept short.
      // The extension may have been installed in a schema that is off the search path, as some hosts do.
      `do $$ begin execute format(
        'create index z29c_index_words on z29c_index_deliveries using gin (words %s.gin_trgm_ops) with (gin_pending_list_limit = 256)',
        (select extnamespace::regnamespace from pg_extension where extname = 'pg_trgm')); end $$`,
    ],
    async prepareWrite(transaction, exclusive) {
      // A stricter default would fail writers that meet, where this one lets them take turns.
      await sql`set transaction isolation level read committed`.execute(transaction);
      // A writer that froze loses its locks, and a commit is durable whatever the server's default.
      await sql`select set_config('idle_in_transaction_session_timeout', '10s', true),
        set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`.execute(
        transaction,
      );
      if (exclusive) await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(transaction);
    },
    candidates: (texts) => candidatesFor(db, texts),
    byId: sql``,
    purge: () => run(`vacuum (analyze, index_cleanup on) ${TABLES}`),
    analyse: () => run(`analyze ${TABLES}`),
    isCurrent: () => true,
  };
}

export async function dropPostgres({ db }: Engine): Promise<void> {
  await sql.raw(`drop table if exists ${TABLES}`).execute(db);
}
