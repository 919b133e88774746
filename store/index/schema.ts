// The migrations that make the index's tables, in either database.

import { type RawBuilder, sql } from 'kysely';
import { HOLDS, OPEN_STATES } from '../../protocol/states';
import { PARTS } from '../layout';
import { upgradeAttention } from './attention';
import type { Database, Tables } from './tables';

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

type Statement = string | ((db: Database) => Promise<void>);

/** Add to the end, and change none. One that needs the rows written again fills `z29c_index_outdated`. */
export const MIGRATIONS: ((engine: Engine, token: string) => Statement[])[] = [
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
    'alter table z29c_index_deliveries add column hold text',
    `update z29c_index_deliveries
      set hold = case ${HOLDS.map((hold) => `when snapshot like '%"hold":"${hold}"%' then '${hold}'`).join(' ')} end
      where state in (${OPEN_STATES.map((state) => `'${state}'`)})`,
    'create index z29c_index_by_hold on z29c_index_deliveries (subject, hold, "recordedAt", "workflowId") where hold is not null',
    upgradeAttention,
    'delete from z29c_index_outdated',
    outdateAll(token),
  ],
];

const readState = (db: Database): Promise<Tables['z29c_index'] | undefined> =>
  db.selectFrom('z29c_index').selectAll().executeTakeFirst();

export async function isOfEarlierRelease({ db }: Engine): Promise<boolean> {
  const state = await readState(db).catch(() => undefined);
  return state !== undefined && state.version < MIGRATIONS.length;
}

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
      for (const statement of migration(engine, crypto.randomUUID()))
        await (typeof statement === 'string' ? sql.raw(statement).execute(db) : statement(db));
    }
    await db.deleteFrom('z29c_index').execute();
    await db
      .insertInto('z29c_index')
      .values({ ...state, version: migrations.length })
      .execute();
    return state.storeId;
  });
}
