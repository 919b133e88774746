import { once } from 'node:events';
import { chmodSync, chownSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { Semaphore } from 'async-mutex';
import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  Kysely,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
} from 'kysely';
import { packageFile } from '../../config/package-file';
import { type Engine, MAX_CANDIDATES } from './schema';
import type { Reply } from './sqlite-thread';
import type { Database, Tables } from './tables';

/** So that a year's figures and a waiting writer still leave one for a search. Each starts only when it is needed. */
const CONNECTIONS = 3;
/** Of a long text, only this many are weighed, and only the rarest few are looked up. */
const MAX_TRIGRAMS = 40;
const RAREST = 4;
/** A trigram's rarity is judged by how far into the table its rows reach this number. */
const SAMPLED_ROWS = 200;
/** One that is this much more common than the rarest would cost more than it rules out. */
const TOO_COMMON = 20;
const CREATION_MS = 2000;

const lockOf = (path: string): string => `${path}-lock`;

class Connection implements DatabaseConnection {
  private readonly thread: Worker;

  constructor(path: string) {
    this.thread = new Worker(packageFile('dist', 'store', 'index', 'sqlite-thread.js'), {
      workerData: { path, lock: lockOf(path) },
      execArgv: [],
    });
    this.thread.on('error', () => {}).unref();
  }

  get isAlive(): boolean {
    return this.thread.threadId >= 0;
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    if (!this.isAlive) throw new Error("SQLite's thread has ended");
    this.thread.ref();
    this.thread.postMessage({ sql, parameters });
    const [reply] = (await once(this.thread, 'message').finally(() => this.thread.unref())) as [Reply];
    if ('error' in reply) throw new Error(reply.error);
    return { rows: reply.rows as Row[] };
  }

  streamQuery(): never {
    throw new Error('The index is read in pages');
  }

  async close(): Promise<void> {
    if (!this.isAlive) return;
    this.thread.ref();
    this.thread.postMessage(undefined);
    await once(this.thread, 'exit');
  }
}

function threadDriver(path: string): Driver {
  const slots = new Semaphore(CONNECTIONS);
  const idle: Connection[] = [];
  const run = async (connection: DatabaseConnection, statement: string): Promise<void> =>
    void (await connection.executeQuery(CompiledQuery.raw(statement)));
  return {
    init: async () => {},
    async acquireConnection() {
      await slots.acquire();
      const last = idle.pop();
      return last?.isAlive ? last : new Connection(path);
    },
    async releaseConnection(connection: Connection) {
      idle.push(connection);
      slots.release();
    },
    // A transaction that began by reading would fail at its first write, where this one waits its turn.
    beginTransaction: (connection) => run(connection, 'begin immediate'),
    commitTransaction: (connection) => run(connection, 'commit'),
    // After a full disk, SQLite has already rolled back.
    rollbackTransaction: (connection) => run(connection, 'rollback').catch(() => {}),
    destroy: () =>
      slots.runExclusive(
        async () => void (await Promise.all(idle.splice(0).map((one) => one.close()))),
        CONNECTIONS,
      ),
  };
}

const sidecars = (path: string): string[] => [`${path}-wal`, `${path}-shm`];

export function deleteSqlite(path: string): void {
  for (const file of [...sidecars(path), path, lockOf(path)]) rmSync(file, { force: true });
}

/** False if it was there. */
function createFile(path: string): boolean {
  const directory = dirname(path);
  // What "sudo z29c" makes here must stay the workers' to write.
  const giveToParent = (made: string): void => {
    const { uid, gid } = statSync(dirname(made));
    if (process.getuid?.() === 0 && uid !== 0) chownSync(made, uid, gid);
  };
  try {
    if (mkdirSync(directory, { recursive: true })) giveToParent(directory);
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
    giveToParent(path);
    // It holds personal data, so it is its owner's alone unless the folder was shared with a group.
    if (statSync(directory).mode & 0o020) chmodSync(path, 0o660);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    return false;
  }
}

async function createIfMissing(path: string): Promise<void> {
  createFile(lockOf(path));
  if (createFile(path)) {
    // Those of a file that was deleted may still be in use, and sharing them would corrupt this one.
    for (const file of sidecars(path)) rmSync(file, { force: true });
  } else {
    const until = Date.now() + CREATION_MS;
    while (!statSync(path).size && Date.now() < until) await sleep(20);
  }
}

function trigramsOf(text: string): string[] {
  const characters = [...text];
  return characters.slice(2).map((_, index) => characters.slice(index, index + 3).join(''));
}

/** FTS5 reads through every row of each trigram that it is given, and all invoices share those of "invoice". */
async function candidatesFor(db: Database, texts: string[]): Promise<number[] | undefined> {
  const trigrams = [...new Set(texts.flatMap(trigramsOf))]
    .slice(0, MAX_TRIGRAMS)
    .map((trigram) => `"${trigram}"`);
  if (!trigrams.length) return undefined;
  const { rows: weighed } = await sql<{ trigram: string; reach: number }>`select value as trigram, coalesce(
      (select rowid from z29c_index_words where z29c_index_words match value limit 1 offset ${SAMPLED_ROWS}), 1e15
    ) as reach from json_each(${JSON.stringify(trigrams)}) order by reach desc limit ${RAREST}`.execute(db);
  const rare = weighed.filter(({ reach }) => reach * TOO_COMMON >= (weighed[0]?.reach ?? 0));
  const { rows } = await sql<{ id: number }>`select rowid as id from z29c_index_words
    where z29c_index_words match ${rare.map(({ trigram }) => trigram).join(' ')} limit ${MAX_CANDIDATES + 1}`.execute(
    db,
  );
  return rows.length > MAX_CANDIDATES ? undefined : rows.map(({ id }) => id);
}

const INSERT = 'insert into z29c_index_words (rowid, words) values (new.id, new.words);';
const DELETE =
  "insert into z29c_index_words (z29c_index_words, rowid, words) values ('delete', old.id, old.words);";

export async function openSqlite(path: string): Promise<Engine> {
  await createIfMissing(path);
  // Its log is made with the first query. A write to a file that has been deleted would be lost with no error.
  const inodes = new Map<string, string>();
  const isCurrent = (): boolean =>
    [path, lockOf(path), ...sidecars(path)].every((file) => {
      const found = statSync(file, { throwIfNoEntry: false });
      const inode = found && `${found.dev} ${found.ino}`;
      if (inode && !inodes.has(file) && (hasConnected || !sidecars(path).includes(file)))
        inodes.set(file, inode);
      return !inodes.has(file) || inodes.get(file) === inode;
    });
  let hasConnected = false;
  isCurrent();
  const db = new Kysely<Tables>({
    log({ level }) {
      hasConnected ||= level === 'query';
    },
    dialect: {
      createDriver: () => threadDriver(path),
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
    },
  });
  return {
    db,
    types: { id: 'integer primary key', bytewise: 'text' },
    textIndex: [
      `create virtual table z29c_index_words using fts5(words, content = 'z29c_index_deliveries', content_rowid = 'id',
        tokenize = 'trigram case_sensitive 1', detail = none, columnsize = 0)`,
      // Otherwise a deleted row's words stay in the file until some later merge.
      "insert into z29c_index_words (z29c_index_words, rank) values ('secure-delete', 1)",
      `create trigger z29c_index_insert after insert on z29c_index_deliveries begin ${INSERT} end`,
      `create trigger z29c_index_delete after delete on z29c_index_deliveries begin ${DELETE} end`,
      `create trigger z29c_index_update after update of words on z29c_index_deliveries when old.words <> new.words
        begin ${DELETE} ${INSERT} end`,
    ],
    prepareWrite: async () => {},
    candidates: (texts) => candidatesFor(db, texts),
    // It has no statistics, and would rather read a subject's million rows in order than sort ten.
    byId: sql`not indexed`,
    async purge() {
      const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db);
      if (rows[0]?.busy)
        throw new Error('another process is using it, so its log still holds what was erased');
    },
    analyse: async () => {},
    isCurrent,
  };
}
