// The index's tables, and the migrations that make them. Both databases have the same.

import { type Generated, type Kysely, type RawBuilder, sql } from 'kysely';
import type { StepMeasures } from '../../protocol/figures';
import { PARTS } from '../layout';

export interface DeliveryColumns {
  workflowId: string;
  subject: string;
  state: string;
  outcome: string;
  batch: string | null;
  batchPart: number | null;
  corrects: string | null;
  copyOf: string | null;
  /** Times are in milliseconds, and flags are 0 or 1. */
  recordedAt: number;
  reviewSince: number | null;
  attention: number;
  /** It is blocked, or is in review and has a blocked step. */
  blocked: number;
  /** These two order the writes of a row: see `Row`. */
  revision: number;
  observedAt: number;
  /** These two are JSON. */
  snapshot: string;
  document: string;
  words: string;
}

export interface Tables {
  /** One row. */
  z29c_index: { version: number; storeId: string };
  z29c_index_deliveries: DeliveryColumns & { id: Generated<number> };
  z29c_index_steps: StepMeasures & {
    delivery: number;
    position: number;
    destination: string;
    blocked: number;
    waitMs: number | null;
  };
  z29c_index_identifiers: { identifier: number; delivery: number };
  /** The parts of the store that have yet to be read. `token` tells this index from one that was deleted. */
  z29c_index_unread: { part: number; token: string };
  /** The parts whose rows an earlier release wrote. They are served until they have been written again. */
  z29c_index_outdated: { part: number; token: string };
}
export type Database = Kysely<Tables>;

/** With more candidates than this, reading the newest rows fills a page sooner than sorting them does. */
export const MAX_CANDIDATES = 2000;

/** What differs between SQLite and PostgreSQL. */
export interface Engine {
  db: Database;
  /** The types of a numbered primary key, and of text that sorts by its bytes. */
  types: { id: string; bytewise: string };
  /** Statements that index the column `words` by trigrams. */
  textIndex: string[];
  /** Begins each transaction that writes. `exclusive`: no other such may run beside it. */
  prepareWrite(transaction: Database, exclusive: boolean): Promise<void>;
  /** The rows that may hold all of these texts, unless there are too many. */
  candidates(texts: string[]): Promise<number[] | undefined>;
  /** Follows the table's name in a query that gives its ids. */
  byId: RawBuilder<unknown>;
  /** Gets rid of what deleted rows left behind. */
  purge(): Promise<void>;
  /** After many rows have changed. */
  analyse(): Promise<void>;
  /** False once its file was deleted or replaced. */
  isCurrent(): boolean;
}

const everyPart = (token: string): string =>
  `values ${Array.from({ length: PARTS }, (_, part) => `(${part}, '${token}')`)}`;

/** A new index has nothing to write again. */
const outdateAll = (token: string): string =>
  `insert into z29c_index_outdated select * from (${everyPart(token)}) parts
    where (select count(*) from z29c_index_unread) < ${PARTS} or exists (select 1 from z29c_index_deliveries)`;

/** Add to the end, and change none. One that needs the rows written again fills `z29c_index_outdated`. */
export const MIGRATIONS: ((engine: Engine, token: string) => string[])[] = [
  ({ types, textIndex }, token) => [
    `create table z29c_index_deliveries (
      id ${types.id}, "workflowId" ${types.bytewise} not null unique, subject text not null, state text not null,
      outcome text not null, batch text, corrects text, "recordedAt" bigint not null, "reviewSince" bigint,
      attention smallint not null, blocked smallint not null,
      revision integer not null, "observedAt" bigint not null,
      words text not null, document text not null, snapshot text not null)`,
    ...Object.entries({
      time: '("recordedAt", "workflowId")',
      subject: '(subject, "recordedAt", "workflowId")',
      state: '(state, subject, "recordedAt", "workflowId")',
      attention: '(subject, attention, "recordedAt", "workflowId") where attention = 1',
      blocked: '(subject, blocked, "recordedAt", "workflowId") where blocked = 1',
      batch: '(batch, subject, "recordedAt", "workflowId") where batch is not null',
      corrects: '(corrects, subject) where corrects is not null',
    }).map(([name, columns]) => `create index z29c_index_by_${name} on z29c_index_deliveries ${columns}`),
    ...textIndex,
    `create table z29c_index_steps (
      delivery bigint not null, position smallint not null, destination text not null, blocked smallint not null,
      attempts integer not null, resolution text not null, duplicated smallint not null,
      "mayBeDuplicated" smallint not null, "windowExpired" smallint not null, "waitMs" bigint,
      primary key (delivery, position))`,
    'create index z29c_index_by_destination on z29c_index_steps (destination, delivery)',
    'create table z29c_index_identifiers (delivery bigint not null, identifier bigint not null, primary key (delivery, identifier))',
    'create index z29c_index_by_identifier on z29c_index_identifiers (identifier)',
    'create table z29c_index_unread (part smallint primary key, token text not null)',
    `insert into z29c_index_unread ${everyPart(token)}`,
  ],
  () => [
    'alter table z29c_index_deliveries add column "copyOf" text',
    'create index z29c_index_by_original on z29c_index_deliveries ("copyOf", subject) where "copyOf" is not null',
  ],
  (_, token) => [
    'create table z29c_index_outdated (part smallint primary key, token text not null)',
    outdateAll(token),
    // Until its part is read again, a bounce for some recipients counts as one for all.
    `update z29c_index_deliveries set state = case outcome when 'bounced' then 'bounced' else 'duplicated' end
      where state = 'delivered' and outcome in ('bounced', 'duplicated', 'copy-remains')`,
  ],
  (_, token) => [
    'alter table z29c_index_deliveries add column "batchPart" integer',
    'delete from z29c_index_outdated',
    outdateAll(token),
  ],
];

const readState = (db: Database): Promise<Tables['z29c_index'] | undefined> =>
  db.selectFrom('z29c_index').selectAll().executeTakeFirst();

/** Brings the tables up to date, and returns whose they are. An index that is up to date is only read. */
export async function migrate(engine: Engine, storeId: string, migrations = MIGRATIONS): Promise<string> {
  const known = await readState(engine.db).catch(() => undefined);
  if (known?.version === migrations.length) return known.storeId;
  return engine.db.transaction().execute(async (db) => {
    await engine.prepareWrite(db, true);
    await sql`create table if not exists z29c_index (version integer not null, "storeId" text not null)`.execute(
      db,
    );
    const state = (await readState(db)) ?? { version: 0, storeId };
    if (state.version > migrations.length)
      throw new Error('a later release of Z29C has changed it; upgrade this one');
    for (const migration of migrations.slice(state.version)) {
      for (const statement of migration(engine, crypto.randomUUID())) await sql.raw(statement).execute(db);
    }
    await db.deleteFrom('z29c_index').execute();
    await db
      .insertInto('z29c_index')
      .values({ ...state, version: migrations.length })
      .execute();
    return state.storeId;
  });
}
