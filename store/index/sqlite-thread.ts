// One connection. SQLite's calls block, so on the main thread a lock or a long query would hold up every send.
import { parentPort, workerData } from 'node:worker_threads';
import Database from 'libsql';
import { LRUCache } from 'lru-cache';

export interface Request {
  sql: string;
  parameters: unknown[];
}
export type Reply = { rows: unknown[] } | { error: string };

/** Past this a writer has probably frozen, and the index counts as away. */
const BUSY_TIMEOUT_MS = 5000;
const SETTINGS = [
  `busy_timeout = ${BUSY_TIMEOUT_MS}`,
  'journal_mode = wal',
  // A run closes on the word that its row is written, so that must outlast a power cut.
  'synchronous = full',
  'secure_delete = on',
  // Sorts hold personal data, which must not spill into a temporary folder.
  'temp_store = memory',
  'cache_size = -16000',
];

/**
 * A statement with more has a shape for each number of rows, and is not kept. libsql frees a statement only when V8 collects
 * it, and in this thread's small heap V8 hardly ever collects what has been kept for a while.
 */
const MAX_KEPT_PARAMETERS = 100;

const { path, lock } = workerData as { path: string; lock: string };

let db: Database.Database | undefined;
let turn: Database.Database | undefined;
const statements = new LRUCache<string, Database.Statement>({ max: 100 });

function open(file: string, settings: string[]): Database.Database {
  const opened = new Database(file);
  for (const setting of settings) opened.exec(`pragma ${setting}`);
  return opened;
}

/**
 * Before 3.51.3, SQLite can lose pages if one connection begins the log afresh while another checkpoints it, and libsql
 * holds 3.45. A commit checkpoints after it has let go of SQLite's own lock, so writers also take turns at this one: an
 * empty database, since the system frees its lock when a process dies.
 */
function takeTurn(): void {
  turn ??= open(lock, [`busy_timeout = ${BUSY_TIMEOUT_MS}`, 'journal_mode = memory']);
  turn.exec('begin immediate');
}

function answer({ sql, parameters }: Request): Reply {
  try {
    db ??= open(path, SETTINGS);
    if (/^(begin|pragma wal_checkpoint)/.test(sql)) takeTurn();
    // A prepared statement that met a lock stays in progress, and no later transaction could commit beside it.
    if (/^(begin|commit|rollback)/.test(sql)) {
      db.exec(sql);
      return { rows: [] };
    }
    const statement = statements.get(sql) ?? db.prepare(sql);
    const rows = statement.all(parameters);
    if (parameters.length <= MAX_KEPT_PARAMETERS) statements.set(sql, statement);
    return { rows };
  } catch (error) {
    statements.delete(sql);
    return { error: (error as Error).message };
  } finally {
    if (turn?.inTransaction && !db?.inTransaction) turn.exec('rollback');
  }
}

parentPort?.on('message', (request: Request | undefined) => {
  if (request) return parentPort?.postMessage(answer(request));
  db?.close();
  turn?.close();
  parentPort?.close();
});
