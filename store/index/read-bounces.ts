// What the index says of recent bounces, for all subjects together.
import { sql } from 'kysely';
import { presentStatus } from '../../protocol/present';
import { snapshotSchema } from '../../protocol/snapshot';
import type { Status } from '../../protocol/status';
import { buildConditions } from './read';
import type { Engine } from './schema';

/** The deliveries recorded since then that ended as bounced or partly delivered, or whose bounce released a fallback. */
export async function readBounced({ db }: Engine, from: number): Promise<Status[]> {
  // The state is compared as an expression, so that only the period is read and not ten years of bounces.
  const { rows } = await sql<{ workflowId: string; snapshot: string }>`
    select d."workflowId", d.snapshot from z29c_index_deliveries d
    where d."recordedAt" >= ${from}
      and (d.state || '' in ('bounced', 'partly-delivered') or d.snapshot like '%"fallbackCause":"bounced"%')`.execute(
    db,
  );
  return rows.map(({ workflowId, snapshot }) =>
    presentStatus(workflowId, snapshotSchema.parse(JSON.parse(snapshot))),
  );
}

export async function countRecorded({ db }: Engine, destination: string, from: number): Promise<number> {
  const { rows } = await sql<{ count: number }>`
    select count(*) as count from z29c_index_deliveries d where ${buildConditions({ destination, from })}`.execute(
    db,
  );
  return rows[0]?.count ?? 0;
}
