// What the index says of batches. It is for showing them: no count decides a send.
import { sql } from 'kysely';
import type { BatchName } from '../../protocol/batch';
import type { Filter } from '../../protocol/search';
import type { WorkflowState } from '../../protocol/states';
import type { SummaryKind } from '../../protocol/words/summary';
import { buildConditions } from './read';
import type { Engine } from './schema';

/** Deliveries that stand alike. `latest`: when the last was recorded. */
export interface Group {
  state: WorkflowState;
  outcome: SummaryKind;
  count: number;
  latest: number;
}

export async function readGroups({ db }: Engine, filter: Filter): Promise<Group[]> {
  const { rows } =
    await sql<Group>`select d.state, d.outcome, count(*) as count, max(d."recordedAt") as latest
    from z29c_index_deliveries d where ${buildConditions(filter)} group by d.state, d.outcome`.execute(db);
  return rows;
}

export async function readBatchNames(
  { db }: Engine,
  subject: string | undefined,
  limit: number,
): Promise<(BatchName & { latest: number })[]> {
  // The subject is compared as an expression, so that only the batches' own index is read.
  const isOwn = subject === undefined ? sql`` : sql`and d.subject || '' = ${subject}`;
  const { rows } = await sql<BatchName & { latest: number }>`
    select d.subject, d.batch as name, max(d."recordedAt") as latest from z29c_index_deliveries d
    where d.batch is not null ${isOwn} group by d.batch, d.subject order by latest desc limit ${limit}`.execute(
    db,
  );
  return rows;
}
