// How rows get into the index, and out of it.
import { type RawBuilder, sql } from 'kysely';
import { awaitsCorrection, findAttention } from '../../protocol/attention';
import type { DocumentFacts } from '../../protocol/document-facts';
import { measureStep, reviewSince, waitOf } from '../../protocol/figures';
import { fingerprintRow, presentStatus } from '../../protocol/present';
import { hasBlockedStep } from '../../protocol/search';
import type { Snapshot } from '../../protocol/snapshot';
import { holdOn, workingState } from '../../protocol/states';
import type { Status } from '../../protocol/status';
import { deliverySummary } from '../../protocol/words/summary';
import { updateAttention } from './attention';
import type { Database, DeliveryColumns } from './tables';
import { hashIdentifier } from './words';

/** A write replaces a row whose `revision` is lower, or is the same while its `observedAt` is no higher. */
export interface Row {
  workflowId: string;
  snapshot: Snapshot;
  /** The status's, or 0 while the store holds nothing of the delivery. */
  revision: number;
  /** When a run said this, by Temporal's clock. 0 for what the store says, since only a run knows that it is stopped. */
  observedAt: number;
  /** Left out when the command could not be read. The row then keeps what it had. */
  content?: { document: DocumentFacts; words: string };
  identifiers: string[];
}

export interface Erased {
  workflowId: string;
  erasedAt: string;
}

/** An erased delivery keeps an empty row at this revision, which no late writer can pass. */
export const ERASED_REVISION = 2 ** 31 - 1;
const NO_CONTENT = { document: '{}', words: '' };
/** Keeps a statement well below both databases' limits on parameters. */
const VALUES_AT_ONCE = 1000;

function columnsOf(
  { workflowId, snapshot, revision, observedAt, content }: Row,
  status: Status,
): DeliveryColumns {
  const since = status.state === 'needs-review' && reviewSince(status);
  return {
    workflowId,
    subject: status.subject,
    state: status.state,
    outcome: deliverySummary(status).kind,
    batch: status.batch ?? null,
    batchPart: status.batchPart ?? null,
    corrects: status.corrects ?? null,
    copyOf: status.copyOf ?? null,
    recordedAt: Date.parse(status.recordedAt),
    reviewSince: since ? Date.parse(since) : null,
    attention: Number(findAttention(status) !== undefined),
    hold: holdOn(status) ?? null,
    blocked: Number(
      status.state === 'blocked' || (status.state === 'needs-review' && hasBlockedStep(status)),
    ),
    revision,
    observedAt,
    snapshot: JSON.stringify(snapshot),
    ...(content ? { document: JSON.stringify(content.document), words: content.words } : NO_CONTENT),
  };
}

function markerOf({ workflowId, erasedAt }: Erased): DeliveryColumns {
  return {
    workflowId,
    subject: '',
    state: 'erased',
    outcome: 'erased',
    batch: null,
    batchPart: null,
    corrects: null,
    copyOf: null,
    recordedAt: Date.parse(erasedAt),
    reviewSince: null,
    attention: 0,
    hold: null,
    blocked: 0,
    revision: ERASED_REVISION,
    observedAt: 0,
    snapshot: '',
    ...NO_CONTENT,
  };
}

/** A key can be used again once its tombstone has expired, which makes a delivery that is younger than the erasure. */
const MOVES_FORWARD = sql<boolean>`(excluded.revision, excluded."observedAt") >= (d.revision, d."observedAt")
  or (d.revision = ${sql.lit(ERASED_REVISION)} and excluded.revision > 0 and excluded."recordedAt" > d."recordedAt")`;

/** An erased delivery and a refused command leave nothing of their data, whatever the row showed before. */
const keepsNothing = ({ state, revision }: DeliveryColumns): boolean =>
  state === 'erased' || (state === 'failed' && !revision);
const KEEPS_NOTHING = sql<boolean>`excluded.state = 'erased' or (excluded.state = 'failed' and excluded.revision = 0)`;

/** The command could not be read, or its template has gone, so that only the row still knows what the document is. */
const KNOWS_LESS = sql<boolean>`excluded.words = ''
  or (d.revision > 0 and d.document like '%"title":%' and excluded.document not like '%"title":%')`;

/** Returns the ids of the rows that it changed, by workflow ID. */
async function upsert(db: Database, rows: DeliveryColumns[]): Promise<Map<string, number>> {
  const names = Object.keys(rows[0] ?? {}) as (keyof DeliveryColumns)[];
  const newValue = (name: string): RawBuilder<unknown> =>
    name in NO_CONTENT
      ? sql`case when (${KNOWS_LESS}) and not (${KEEPS_NOTHING}) then d.${sql.id(name)} else excluded.${sql.id(name)} end`
      : sql`excluded.${sql.id(name)}`;
  const { rows: changed } = await sql<{ id: number; workflowId: string }>`
    insert into z29c_index_deliveries as d (${sql.join(names.map((name) => sql.id(name)))})
    values ${sql.join(rows.map((row) => sql`(${sql.join(names.map((name) => row[name]))})`))}
    on conflict ("workflowId") do update set ${sql.join(names.map((name) => sql`${sql.id(name)} = ${newValue(name)}`))}
    where ${MOVES_FORWARD} returning id, "workflowId"`.execute(db);
  return new Map(changed.map(({ workflowId, id }) => [workflowId, id]));
}

async function deleteParts(db: Database, table: 'steps' | 'identifiers', ids: number[]): Promise<void> {
  if (ids.length) await db.deleteFrom(`z29c_index_${table}`).where('delivery', 'in', ids).execute();
}

function* slices<Item>(items: Item[]): Iterable<Item[]> {
  for (let from = 0; from < items.length; from += VALUES_AT_ONCE)
    yield items.slice(from, from + VALUES_AT_ONCE);
}

type Stale = Pick<DeliveryColumns, 'workflowId' | 'revision' | 'observedAt'>;

/** The deliveries whose change can alter a relative's attention, or whose own depends on one. */
export const listLinked = (changes: (Row | Erased)[], stale: Stale[]): string[] =>
  [
    ...stale,
    ...changes.filter(
      (row) =>
        'erasedAt' in row ||
        row.snapshot.corrects ||
        awaitsCorrection(presentStatus(row.workflowId, row.snapshot)),
    ),
  ].map(({ workflowId }) => workflowId);

/**
 * At most one change for each delivery, inside the caller's transaction, which is exclusive if any is `linked`.
 * Returns the marks of the rows that moved.
 */
export async function applyChanges(
  db: Database,
  changes: (Row | Erased)[],
  stale: Stale[],
  linked: string[],
): Promise<Map<string, string>> {
  // First, since a row that is erased or deleted no longer says what it corrected.
  const originals: string[] = [];
  for (const ids of slices(linked)) {
    const rows = await db
      .selectFrom('z29c_index_deliveries')
      .select('corrects')
      .where('workflowId', 'in', ids)
      .execute();
    originals.push(...rows.flatMap(({ corrects }) => corrects ?? []));
  }
  await deleteRows(db, stale);
  const marks = await writeRows(db, changes);
  await updateAttention(db, [...linked, ...originals]);
  return marks;
}

async function writeRows(db: Database, changes: (Row | Erased)[]): Promise<Map<string, string>> {
  const marks = new Map<string, string>();
  // In one order, or two writers could each hold a row that the other needs.
  const sorted = changes.toSorted((a, b) => (a.workflowId < b.workflowId ? -1 : 1));
  for (const slice of slices(sorted)) {
    const rows = slice.map((row) =>
      'erasedAt' in row ? { row } : { row, status: presentStatus(row.workflowId, row.snapshot) },
    );
    const columns = rows.map(({ row, status }) => (status ? columnsOf(row, status) : markerOf(row)));
    const ids = await upsert(db, columns);
    if (!ids.size) continue;
    await deleteParts(db, 'steps', [...ids.values()]);
    const emptied = columns.filter(keepsNothing).flatMap(({ workflowId }) => ids.get(workflowId) ?? []);
    await deleteParts(db, 'identifiers', emptied);
    const written = rows.flatMap(({ row, status }) => {
      const delivery = ids.get(row.workflowId);
      return status && delivery !== undefined ? { row, status, delivery } : [];
    });
    const steps = written.flatMap(({ status, delivery }) =>
      status.steps.map((step, position) => ({
        delivery,
        position,
        destination: step.destination,
        blocked: Number(workingState(step) === 'blocked'),
        waitMs: waitOf(status, step) ?? null,
        ...measureStep(step),
      })),
    );
    const identifiers = written.flatMap(({ row, delivery }) =>
      [...new Set(row.identifiers.flatMap((text) => hashIdentifier(text) ?? []))].map((identifier) => ({
        delivery,
        identifier,
      })),
    );
    for (const values of slices(steps)) await db.insertInto('z29c_index_steps').values(values).execute();
    for (const values of slices(identifiers))
      await db
        .insertInto('z29c_index_identifiers')
        .values(values)
        .onConflict((taken) => taken.doNothing())
        .execute();
    for (const { row } of written) marks.set(row.workflowId, fingerprintRow(row.snapshot));
  }
  return marks;
}

/** Only while each is as it was read, since a worker may have written it meanwhile. */
async function deleteRows(db: Database, rows: Stale[]): Promise<void> {
  for (const { workflowId, revision, observedAt } of rows) {
    const deleted = await db
      .deleteFrom('z29c_index_deliveries')
      .where((where) => where.and({ workflowId, revision, observedAt }))
      .returning('id')
      .executeTakeFirst();
    if (!deleted) continue;
    await deleteParts(db, 'steps', [deleted.id]);
    await deleteParts(db, 'identifiers', [deleted.id]);
  }
}
