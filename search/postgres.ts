import { Kysely, PostgresDialect, sql } from 'kysely';
import { openPool } from '../config/postgres';
import { MINUTE } from '../protocol/duration';
import type { Engine, Tables } from './schema';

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
];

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
      'create index z29c_index_words on z29c_index_deliveries using gin (words gin_trgm_ops) with (gin_pending_list_limit = 256)',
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
    // Its planner chooses between the trigrams and the newest rows by itself.
    candidates: async () => undefined,
    byId: sql``,
    purge: () => run(`vacuum (analyze, index_cleanup on) ${TABLES}`),
    analyse: () => run(`analyze ${TABLES}`),
    isCurrent: () => true,
  };
}

export async function dropPostgres({ db }: Engine): Promise<void> {
  await sql.raw(`drop table if exists ${TABLES}`).execute(db);
}
