// What the index says of batches. It is for showing them: no count decides a send.
import { sql } from 'kysely';
import type { BatchName } from '../../protocol/batch';
import type { Filter } from '../../protocol/search';
import { type Hold, SETTLED_STATES, type WorkflowState } from '../../protocol/states';
import type { SummaryKind } from '../../protocol/words/summary';
import { buildConditions } from './read';
import type { Engine } from './schema';

/** Deliveries that stand alike. `latest`: when the last was recorded. */
export interface Group {
  state: WorkflowState;
  outcome: SummaryKind;
  hold?: Hold | null;
  count: number;
  latest: number;
}

export async function readGroups({ db }: Engine, filter: Filter): Promise<Group[]> {
  const { rows } =
    await sql<Group>`select d.state, d.outcome, d.hold, count(*) as count, max(d."recordedAt") as latest
    from z29c_index_deliveries d where ${buildConditions(filter)} group by d.state, d.outcome, d.hold`.execute(
      db,
    );
  return rows;
}

/** A name, and when the first and the last delivery was recorded under it by itself. */
export type UsedName = BatchName & { earliest: number; latest: number };

export async function readBatchNames(
  { db }: Engine,
  subject: string | undefined,
  limit: number,
): Promise<UsedName[]> {
  // The subject is compared as an expression, so that only the batches' own index is read.
  const isOwn = subject === undefined ? sql`` : sql`and d.subject || '' = ${subject}`;
  const { rows } = await sql<UsedName>`
    select d.subject, d.batch as name, min(d."recordedAt") as earliest, max(d."recordedAt") as latest from z29c_index_deliveries d
    where d.batch is not null and d."batchPart" is null ${isOwn} group by d.batch, d.subject order by latest desc limit ${limit}`.execute(
    db,
  );
  return rows;
}

/** How many of them ended without success, and were then delivered by a correction, or by a correction of that. */
export async function countSentLater({ db }: Engine, filter: Filter & { subject: string }): Promise<number> {
  const states = SETTLED_STATES.filter((state) => state !== 'delivered');
  const { rows } = await sql<{ count: number }>`
    with recursive later (original, "workflowId", state) as (
      select d."workflowId", d."workflowId", d.state from z29c_index_deliveries d
      where ${buildConditions(filter)} and d.state || '' in (${sql.join(states)})
      union
      select later.original, c."workflowId", c.state from later cross join z29c_index_deliveries c
      where c.corrects = later."workflowId" and c.subject = ${filter.subject}
    ) select count(distinct original) as count from later where state = 'delivered'`.execute(db);
  return rows[0]?.count ?? 0;
}
