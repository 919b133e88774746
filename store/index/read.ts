// The questions that the index answers, in one SQL for both databases.

import { type RawBuilder, sql } from 'kysely';
import type { z } from 'zod';
import type { Figures } from '../../protocol/api';
import { iso } from '../../protocol/clock';
import { documentFactsSchema } from '../../protocol/document-facts';
import { type Counts, sumUp, type Tally } from '../../protocol/figures';
import { presentStatus } from '../../protocol/present';
import type { Filter, PageOptions } from '../../protocol/search';
import { snapshotSchema } from '../../protocol/snapshot';
import { isOpen, type WorkflowState } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import { upgradeSnapshot } from '../../protocol/stored/snapshots';
import { normaliseText } from '../../protocol/unicode';
import { emptySnapshot } from '../../protocol/view';
import { addAttention } from './attention';
import { type Engine, MAX_CANDIDATES } from './schema';
import { parseQuery } from './words';

type Condition = RawBuilder<unknown>;
const all = (conditions: (Condition | false | undefined)[]): Condition =>
  sql.join(conditions.filter(Boolean), sql` and `);

export function buildConditions({
  subject,
  state,
  destination,
  batch,
  span,
  from,
  to,
  attention,
  hold,
  blockedSteps,
}: Filter): Condition {
  const toDestination = destination !== undefined && sql`s.destination = ${destination}`;
  const hasStep = (...conditions: (Condition | false)[]): Condition =>
    sql`exists (select 1 from z29c_index_steps s where ${all([sql`s.delivery = d.id`, ...conditions])})`;
  // Without a subject these have no index in the page's order. Passing it by saves sorting every match for each page.
  const column = (name: string): Condition =>
    sql.raw(subject === undefined ? `d.${name} || ''` : `d.${name}`);
  return all([
    // An erased row has no subject.
    subject === undefined && sql`d.state <> 'erased'`,
    subject !== undefined && (subject ? sql`d.subject = ${normaliseText(subject)}` : sql`1 = 0`),
    state === 'blocked' && blockedSteps
      ? sql`d.blocked = 1 and (d.state = 'blocked' or ${hasStep(sql`s.blocked = 1`, toDestination)})`
      : state && sql`${isOpen(state) ? sql`d.state` : column('state')} = ${state}`,
    toDestination && hasStep(toDestination),
    batch !== undefined && sql`${column('batch')} = ${normaliseText(batch)}`,
    span &&
      sql`(d."batchPart" = ${span.part} or (d."batchPart" is null and d."recordedAt" >= ${span.from} and d."recordedAt" < ${span.to}))`,
    from !== undefined && sql`d."recordedAt" >= ${from}`,
    to !== undefined && sql`d."recordedAt" < ${to}`,
    attention && sql`d.attention = 1`,
    hold && sql`d.hold = ${hold}`,
  ]);
}

/** Rows that match equally well, as what follows `from`. Nothing when there is none. */
type Tier = () => Promise<Condition | undefined>;

/** Best first: the text names the delivery, or has its whole words, or has parts of them. No row is in two. */
async function tiersOf(engine: Engine, filter: Filter): Promise<Tier[]> {
  const among = (ids: number[] | undefined, ...conditions: (Condition | false)[]): Condition | undefined => {
    if (ids?.length === 0) return undefined;
    // The ids are numbers from the database, and there can be more of them than parameters are quick for.
    const where = all([
      ids && sql.raw(`d.id in (${ids.map(Number)})`),
      buildConditions(filter),
      ...conditions,
    ]);
    return sql`z29c_index_deliveries d ${ids ? engine.byId : sql``} where ${where}`;
  };
  const few = async (table: 'steps' | 'identifiers', where: Condition): Promise<number[] | undefined> => {
    const { rows } = await sql<{ delivery: number }>`select delivery from ${sql.raw(`z29c_index_${table}`)}
      where ${where} limit ${MAX_CANDIDATES + 1}`.execute(engine.db);
    return rows.length > MAX_CANDIDATES ? undefined : rows.map(({ delivery }) => delivery);
  };
  const { q, destination } = filter;
  if (!q?.trim())
    return [
      async () => among(destination ? await few('steps', sql`destination = ${destination}`) : undefined),
    ];

  const { spellings, identifiers } = parseQuery(q);
  const names = sql`identifier in (${sql.join(identifiers)})`;
  const isNamed = sql`d.id in (select delivery from z29c_index_identifiers where ${names})`;
  // There can be many: a destination may answer every send with one reference, such as "OK".
  const found = await few('identifiers', names);
  const named: Tier = async () => among(found, !found && isNamed);
  if (!spellings.length) return [named];
  // Words hold only letters and digits, so none can be a wildcard.
  const hasAll = (texts: string[]): Condition => all(texts.map((text) => sql`d.words like ${`%${text}%`}`));
  const has = (lists: string[][]): Condition => sql`(${sql.join(lists.map(hasAll), sql` or `)})`;
  const candidates = async (lists: string[][]): Promise<number[] | undefined> => {
    const found = await Promise.all(lists.map((texts) => engine.candidates(texts)));
    return found.every((ids) => ids !== undefined) ? found.flat() : undefined;
  };
  const whole = spellings.map((words) => words.map((word) => ` ${word} `));
  const notNamed = found?.length !== 0 && sql`not ${isNamed}`;
  return [
    named,
    async () => among(await candidates(whole), has(whole), notNamed),
    async () => among(await candidates(spellings), has(spellings), notNamed, sql`not ${has(whole)}`),
  ];
}

const CURSOR = /^([0-2])\.(-?\d{1,16})\.(delivery-[0-9a-f]{32})$/;
export const isIndexCursor = (cursor: string): boolean => CURSOR.test(cursor);

interface Listed {
  workflowId: string;
  subject: string;
  state: WorkflowState;
  recordedAt: number;
  snapshot: string;
  document: string;
}

/** What a status gains from the index. */
type Additions = Pick<Status, 'document' | 'correctedBy' | 'copies'>;

/** For each delivery, those that name it in this column, oldest first. */
async function followersOf(
  { db }: Engine,
  column: 'corrects' | 'copyOf',
  workflowIds: string[],
): Promise<Map<string, string[]>> {
  const followers = new Map<string, string[]>();
  if (!workflowIds.length) return followers;
  // Only the store checks whose delivery a plain client's command names, so the subjects are compared here too.
  // Sorted afterwards: to save a sort, SQLite would read all of the subject's rows.
  const { rows } = await sql<{ original: string; workflowId: string; at: number }>`
    select d."workflowId" as original, c."workflowId", c."recordedAt" as at
    from z29c_index_deliveries d cross join z29c_index_deliveries c
    where d."workflowId" in (${sql.join(workflowIds)}) and c.${sql.id(column)} = d."workflowId" and c.subject = d.subject`.execute(
    db,
  );
  rows.sort((a, b) => a.at - b.at || a.workflowId.localeCompare(b.workflowId));
  for (const { original, workflowId } of rows)
    followers.set(original, [...(followers.get(original) ?? []), workflowId]);
  return followers;
}

export const correctionsOf = (engine: Engine, workflowIds: string[]): Promise<Map<string, string[]>> =>
  followersOf(engine, 'corrects', workflowIds);

/** A later release may have written it, and one such row must not fail a list. */
const fromJson = <Schema extends z.ZodType>(schema: Schema, text: string): z.output<Schema> | undefined =>
  schema.safeParse(JSON.parse(text)).data;

function statusOf({ workflowId, subject, state, recordedAt, snapshot }: Listed): Status {
  const read = fromJson(snapshotSchema, snapshot);
  const status = presentStatus(
    workflowId,
    read ? upgradeSnapshot(read) : emptySnapshot({ state, subject }, recordedAt),
  );
  return read ? status : { ...status, reason: 'Its status is in a form that this release cannot read.' };
}

async function additionsFor(
  engine: Engine,
  workflowIds: string[],
): Promise<(workflowId: string, document: string | undefined) => Additions> {
  const corrections = await correctionsOf(engine, workflowIds);
  const copies = await followersOf(engine, 'copyOf', workflowIds);
  return (workflowId, document) => ({
    ...(document && document !== '{}' && { document: fromJson(documentFactsSchema, document) }),
    ...(corrections.has(workflowId) && { correctedBy: corrections.get(workflowId) }),
    ...(copies.has(workflowId) && { copies: copies.get(workflowId) }),
  });
}

/** A status from the store, with what only the index knows. */
export async function completeStatus(engine: Engine, status: Status): Promise<Status | undefined> {
  const { workflowId } = status;
  const row = await engine.db
    .selectFrom('z29c_index_deliveries')
    .select('document')
    .where('workflowId', '=', workflowId)
    .executeTakeFirst();
  const additions = (await additionsFor(engine, [workflowId]))(workflowId, row?.document);
  return (await addAttention(engine.db, [{ ...status, ...additions }]))[0];
}

export async function readPage(
  engine: Engine,
  { order, limit, cursor = '', total, ...filter }: PageOptions,
): Promise<{ deliveries: Status[]; next?: string; total?: number }> {
  const [, firstTier = 0, at, id] = CURSOR.exec(cursor) ?? [];
  const [beyond, direction] = order === 'oldest' ? [sql`>`, sql`asc`] : [sql`<`, sql`desc`];
  const found: (Listed & { tier: number })[] = [];
  let count = 0;
  for (const [tier, sourceOf] of (await tiersOf(engine, filter)).entries()) {
    const isWanted = tier >= Number(firstTier) && found.length <= limit;
    const source = (isWanted || total) && (await sourceOf());
    if (!source) continue;
    if (total)
      count +=
        (await sql<{ n: number }>`select count(*) as n from ${source}`.execute(engine.db)).rows[0]?.n ?? 0;
    if (!isWanted) continue;
    const after =
      id && tier === Number(firstTier)
        ? sql`and (d."recordedAt", d."workflowId") ${beyond} (${Number(at)}, ${id})`
        : sql``;
    const { rows } =
      await sql<Listed>`select d."workflowId", d.subject, d.state, d."recordedAt", d.snapshot, d.document from ${source} ${after}
      order by d."recordedAt" ${direction}, d."workflowId" ${direction} limit ${limit + 1 - found.length}`.execute(
        engine.db,
      );
    found.push(...rows.map((row) => ({ ...row, tier })));
  }
  const rows = found.slice(0, limit);
  const additions = await additionsFor(
    engine,
    rows.map(({ workflowId }) => workflowId),
  );
  const last = found.length > limit && rows.at(-1);
  return {
    deliveries: await addAttention(
      engine.db,
      rows.map((row) => ({ ...statusOf(row), ...additions(row.workflowId, row.document) })),
    ),
    ...(last && { next: `${last.tier}.${last.recordedAt}.${last.workflowId}` }),
    ...(total && { total: count }),
  };
}

export async function readReviews({ db }: Engine, subject?: string): Promise<Figures['reviews']> {
  const { rows } = await sql<{ open: number; since: number | null }>`
    select count(*) as open, min(d."reviewSince") as since from z29c_index_deliveries d
    where ${buildConditions({ subject, state: 'needs-review' })}`.execute(db);
  const { open = 0, since } = rows[0] ?? {};
  return { open, oldestSince: since ? iso(since) : undefined };
}

export async function readTally({ db }: Engine, filter: Filter): Promise<Tally> {
  const where = buildConditions(filter);
  const steps = sql`z29c_index_deliveries d cross join z29c_index_steps s where s.delivery = d.id and ${where}`;
  const measures = sql`s.attempts, s.resolution, s.duplicated, s."mayBeDuplicated", s."windowExpired"`;
  const rowsOf = async <Row>(query: RawBuilder<Row>): Promise<Row[]> => (await query.execute(db)).rows;
  // By nearest rank. Whole numbers divide to whole numbers in both databases.
  const waits = await rowsOf(sql<{ ms: number; n: number }>`select ms, n from (
      select s."waitMs" as ms, row_number() over (order by s."waitMs") as place, count(*) over () as n
      from ${steps} and s."waitMs" is not null
    ) ranked where place in ((n + 1) / 2, (n * 95 + 99) / 100) order by place`);
  const [median, p95 = median] = waits;
  return sumUp({
    deliveries: await rowsOf(sql<Counts['deliveries'][number]>`select d.state, d.outcome, count(*) as count
      from z29c_index_deliveries d where ${where} group by d.state, d.outcome`),
    steps: await rowsOf(
      sql<Counts['steps'][number]>`select ${measures}, count(*) as count from ${steps} group by ${measures}`,
    ),
    timeToReceipt: median && p95 && { steps: median.n, medianMs: median.ms, p95Ms: p95.ms },
  });
}
