import type { DatabaseError, Pool } from 'pg';
import { describeDatabase, openPool } from '../config/postgres';
import { messageOf } from '../protocol/problems';
import { gather } from './gather';
import { IDENTITY_KEY } from './layout';
import type { Store } from './store';

/** A call holds a connection for only one statement, so a few serve a whole worker. */
const CONNECTIONS = 10;
/** Reads and writes that are asked for together share a statement, and so its planning and its commit. */
const STATEMENTS_AT_ONCE = 2;
const KEYS_IN_STATEMENT = 64;
const BYTES_IN_STATEMENT = 2 ** 20;
const LIST_PAGE = 1000;
/** Each may be a 25 MB document, and the statement must end within its timeout. */
const DELETE_PAGE = 100;

const UNDEFINED_TABLE = '42P01';
const SERIALIZATION_FAILURE = '40001';
const PRIMARY_ONLY = 'It needs the primary server: a standby may lack the record of a send';
const ADVICE: Record<string, string> = {
  '25006': PRIMARY_ONLY,
  '42501':
    'It needs SELECT, INSERT and DELETE on z29c_store, and CREATE on its schema until that table is there',
};
const GONE = `it has lost its ${IDENTITY_KEY}, or holds another store's. Restore the table z29c_store`;

/** Without the lock, "IF NOT EXISTS" fails for all but one of those who run it at once. */
const CREATE_TABLE = `
  SELECT pg_advisory_xact_lock(hashtext('z29c_store'));
  CREATE TABLE IF NOT EXISTS z29c_store (key text COLLATE "C" PRIMARY KEY, value bytea NOT NULL)`;

/**
 * One statement that does `work`, and says where it ran: behind a pooler or a moving address, the next may run elsewhere.
 * For the same reason it asks for a durable commit itself. $1 is the identity that is expected, if any.
 */
const statement = (work: string, answer: string): string => `
  WITH found AS (SELECT encode(value, 'hex') AS identity FROM z29c_store WHERE key = '${IDENTITY_KEY}'),
    ours AS (SELECT WHERE $1::text IS NULL OR $1 = (SELECT identity FROM found)),
    work AS (${work})
  SELECT pg_is_in_recovery() AS standby, (SELECT identity FROM found), (SELECT ${answer} FROM work) AS answer,
    set_config('synchronous_commit',
      CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)`;

/** The values come as one, which travels as bytes where an array would be text. In key order, no two inserts deadlock. */
const PUT = statement(
  `INSERT INTO z29c_store (key, value)
    SELECT key, substring($3::bytea FROM start FOR size) FROM ours, unnest($2::text[], $4::int[], $5::int[]) AS put (key, start, size)
    ORDER BY key COLLATE "C" ON CONFLICT (key) DO NOTHING RETURNING key`,
  'json_agg(key)',
);
/** A third shorter than the hex in which the server would send it. */
const GET = statement(
  'SELECT key, value FROM z29c_store WHERE key = ANY ($2)',
  "json_object_agg(key, encode(value, 'base64'))",
);
/** With a limit that it can see and stale statistics, the planner sorts the whole range for every page. */
const LIST = statement(
  'SELECT key FROM z29c_store WHERE key > $2 AND key < $3 ORDER BY key LIMIT (SELECT $4::int)',
  'json_agg(key ORDER BY key)',
);
const DELETE = statement('DELETE FROM z29c_store USING ours WHERE key = ANY ($2) RETURNING 1', 'count(*)');

interface Reply<Answer> {
  standby: boolean;
  identity?: string | null;
  answer?: Answer | null;
}

type Put = [key: string, bytes: Uint8Array];

/** One caller's error must not name another's keys. */
const nameKeys = ([first = '', ...others]: string[]): string => (others.length ? 'several keys' : first);

const codeOf = (error: unknown): string => (error as DatabaseError).code ?? '';

/**
 * A store for workers on several hosts, in one table, which the first write makes. Once it has seen the store's identity,
 * it fails without it: a dropped or emptied table must not read as "nothing was sent".
 */
export class PostgresStore implements Store {
  readonly remote = true;
  private readonly pool: Pool;
  private readonly where: string;
  private identity?: string;
  private readonly put = gather((puts: Put[]) => this.putAll(puts), {
    callsAtOnce: STATEMENTS_AT_ONCE,
    weigh: ([, bytes]) => Math.max(1 / KEYS_IN_STATEMENT, bytes.length / BYTES_IN_STATEMENT),
  });
  private readonly getRecord = gather((keys: string[]) => this.getAll(keys), {
    callsAtOnce: STATEMENTS_AT_ONCE,
    weigh: () => 1 / KEYS_IN_STATEMENT,
  });

  constructor(url: string) {
    this.pool = openPool(url, { max: CONNECTIONS, applicationName: 'z29c-store' });
    this.where = describeDatabase(url);
  }

  putIfAbsent(key: string, bytes: Uint8Array): Promise<boolean> {
    // A large one must not keep claims waiting.
    return bytes.length > BYTES_IN_STATEMENT
      ? this.putAll([[key, bytes]]).then(([stored]) => stored === true)
      : this.put([key, bytes]);
  }

  get(key: string): Promise<Uint8Array | undefined> {
    // Only a record is known to be small.
    return key.endsWith('.json') ? this.getRecord(key) : this.getAll([key]).then(([bytes]) => bytes);
  }

  private async putAll(puts: Put[]): Promise<boolean[]> {
    // Of two for one key, the first may win and the second has lost.
    const firsts = puts.filter(([key], index) => puts.findIndex(([other]) => other === key) === index);
    const [keys, sizes] = [firsts.map(([key]) => key), firsts.map(([, bytes]) => bytes.length)];
    const starts = sizes.map((_, index) => sizes.slice(0, index).reduce((sum, size) => sum + size, 1));
    const values = Buffer.concat(firsts.map(([, bytes]) => bytes));
    const stored = await this.run<string[]>('write', nameKeys(keys), PUT, [keys, values, starts, sizes]);
    return puts.map((put) => firsts.includes(put) && Boolean(stored?.includes(put[0])));
  }

  private async getAll(keys: string[]): Promise<(Uint8Array | undefined)[]> {
    const unique = [...new Set(keys)];
    const found = new Map(
      Object.entries((await this.run<Record<string, string>>('read', nameKeys(unique), GET, [unique])) ?? {}),
    );
    return keys.map((key) => (found.has(key) ? Buffer.from(found.get(key) ?? '', 'base64') : undefined));
  }

  async *list(prefix: string): AsyncIterable<string> {
    for await (const keys of this.pages(prefix, LIST_PAGE)) yield* keys;
  }

  async delete(keyOrPrefix: string): Promise<void> {
    const pages = keyOrPrefix.endsWith('/') ? this.pages(keyOrPrefix, DELETE_PAGE) : [[keyOrPrefix]];
    for await (const keys of pages) await this.run('delete', keyOrPrefix, DELETE, [keys]);
  }

  private async *pages(prefix: string, size: number): AsyncIterable<string[]> {
    // Keys are printable ASCII, all of which sorts before this.
    const end = `${prefix}\x7f`;
    for (let after: string | undefined = prefix; after !== undefined; ) {
      const keys: string[] = (await this.run<string[]>('list', prefix, LIST, [after, end, size])) ?? [];
      if (keys.length) yield keys;
      after = keys[size - 1];
    }
  }

  private async run<Answer>(
    verb: string,
    key: string,
    text: string,
    values: unknown[],
  ): Promise<Answer | undefined> {
    const expected = this.identity;
    try {
      const { standby, identity, answer } = await this.ask<Answer>(text, expected, values);
      if (standby) throw new Error(`the server is a standby. ${PRIMARY_ONLY}`);
      if (expected && identity !== expected) throw new Error(GONE);
      this.identity ??= identity ?? undefined;
      return answer ?? undefined;
    } catch (error) {
      const said = [messageOf(error), ADVICE[codeOf(error)]].filter(Boolean).join('. ');
      // With no cause: the driver's errors can carry the connection, and so its password.
      throw new Error(`The store could not ${verb} ${key} in ${this.where}: ${said}`);
    }
  }

  /** Where there is no table, only the first write of a new store makes one. */
  private async ask<Answer>(
    text: string,
    expected: string | undefined,
    values: unknown[],
  ): Promise<Reply<Answer>> {
    try {
      return await this.query(text, [expected, ...values]);
    } catch (error) {
      if (codeOf(error) !== UNDEFINED_TABLE) throw error;
    }
    if (expected || text !== PUT) return this.query('SELECT pg_is_in_recovery() AS standby', []);
    await this.pool.query(CREATE_TABLE);
    return this.query(text, [expected, ...values]);
  }

  private async query<Answer>(text: string, values: unknown[]): Promise<Reply<Answer>> {
    try {
      return (await this.pool.query(text, values)).rows[0];
    } catch (error) {
      if (codeOf(error) !== SERIALIZATION_FAILURE) throw error;
    }
    // The server's default isolation is stricter, and rolled it back. Saying ours costs two more round trips.
    const client = await this.pool.connect();
    let committed = false;
    try {
      await client.query('BEGIN ISOLATION LEVEL READ COMMITTED');
      const { rows } = await client.query(text, values);
      await client.query('COMMIT');
      committed = true;
      return rows[0];
    } finally {
      client.release(!committed);
    }
  }
}

/** How the server could lose a write that it has answered, as far as an ordinary role can see. */
export async function durabilityRisk(url: string): Promise<string | undefined> {
  const { rows } = await openPool(url, { max: 1 }).query(`
    SELECT current_setting('fsync') = 'off' AS unsynced,
      current_setting('synchronous_standby_names') = '' AND EXISTS (SELECT FROM pg_stat_replication) AS lagging`);
  if (rows[0].unsynced) return 'the server has fsync off, so a power cut can lose the record of a send';
  if (rows[0].lagging) return 'no standby is synchronous, so a failover can lose the record of a send';
  return undefined;
}
