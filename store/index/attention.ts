// Whether a delivery needs attention depends on its corrections, so its row changes when theirs do.
import { sql } from 'kysely';
import { type Attention, awaitsCorrection, findAttention, type Relative } from '../../protocol/attention';
import { presentStatus } from '../../protocol/present';
import { snapshotSchema } from '../../protocol/snapshot';
import type { Status } from '../../protocol/status';
import { upgradeSnapshot } from '../../protocol/stored/snapshots';
import type { Database, DeliveryColumns } from './tables';

/** Keeps a statement well below both databases' limits on parameters. */
const IDS_AT_ONCE = 500;

type Member = Pick<DeliveryColumns, 'workflowId' | 'attention' | 'revision' | 'observedAt'> & {
  status: Status;
};
type Selected = Omit<Member, 'status'> & Pick<DeliveryColumns, 'corrects' | 'snapshot'>;

/** These deliveries, and all that `corrects` links to them in either direction. */
async function readFamilies(db: Database, workflowIds: string[]): Promise<Member[]> {
  const members = new Map<string, Member>();
  const asked = new Set(workflowIds);
  const queue = [...asked];
  while (queue.length) {
    const ids = sql.join(queue.splice(0, IDS_AT_ONCE));
    const select = sql`select "workflowId", corrects, attention, revision, "observedAt", snapshot from z29c_index_deliveries`;
    const { rows } = await sql<Selected>`${select} where "workflowId" in (${ids})
      union all ${select} where corrects is not null and corrects in (${ids})`.execute(db);
    for (const { corrects, snapshot, ...row } of rows) {
      if (members.has(row.workflowId)) continue;
      // An erased row has none, and a later release's may not be readable.
      const read = snapshot && snapshotSchema.safeParse(JSON.parse(snapshot)).data;
      if (!read) continue;
      members.set(row.workflowId, { ...row, status: presentStatus(row.workflowId, upgradeSnapshot(read)) });
      for (const id of [row.workflowId, corrects]) if (id && !asked.has(id) && asked.add(id)) queue.push(id);
    }
  }
  return [...members.values()];
}

/** Only the store checks whose delivery a plain client's command names, so the subjects are compared here too. */
function createJudge(members: Member[]): (status: Status) => Attention | undefined {
  const statuses = members.map(({ status }) => status);
  const byId = new Map(statuses.map((status) => [status.workflowId, status]));
  const corrections = new Map<string, Status[]>();
  for (const status of statuses) {
    if (status.corrects)
      corrections.set(status.corrects, [...(corrections.get(status.corrects) ?? []), status]);
  }
  function listRelatives({ workflowId, subject, corrects, recordedAt }: Status): Relative[] {
    const descend = (from: Set<string>): Set<string> => {
      for (const id of from)
        for (const next of corrections.get(id) ?? []) if (next.subject === subject) from.add(next.workflowId);
      return from;
    };
    const ancestors = new Set(corrects ? [corrects] : []);
    for (const id of ancestors) ancestors.add(byId.get(id)?.corrects ?? id);
    const own = descend(new Set([workflowId]));
    return [...descend(new Set([...own, ...ancestors]))].flatMap((id) => {
      const status = byId.get(id);
      const isLater = status?.subject === subject && (own.has(id) || status.recordedAt > recordedAt);
      return isLater && id !== workflowId ? { status, isCorrection: own.has(id) } : [];
    });
  }
  return (status) => findAttention(status, awaitsCorrection(status) ? listRelatives(status) : []);
}

/** Gives each status its `attention`. A status may be newer than its row. */
export async function addAttention(db: Database, statuses: Status[]): Promise<Status[]> {
  const ids = statuses
    .filter(awaitsCorrection)
    .flatMap(({ workflowId, corrects }) => [workflowId, corrects ?? workflowId]);
  const judge = createJudge(await readFamilies(db, ids));
  return statuses.map((status) => {
    const attention = judge(status);
    return attention ? { ...status, attention } : status;
  });
}

/** Brings the column up to date for these deliveries and their relatives. No other such transaction may run beside it. */
export async function updateAttention(db: Database, workflowIds: string[]): Promise<void> {
  const members = await readFamilies(db, workflowIds);
  const judge = createJudge(members);
  for (const { status, attention: before, ...row } of members) {
    const attention = Number(judge(status) !== undefined);
    if (attention === before) continue;
    // A writer that has moved the row meanwhile found nothing in it that a correction could change.
    await db
      .updateTable('z29c_index_deliveries')
      .set({ attention })
      .where((where) => where.and(row))
      .execute();
  }
}

/** For the rows of 0.2.0, which had other rules: those that it listed, and those that it overlooked. */
export async function upgradeAttention(db: Database): Promise<void> {
  const { rows } = await sql<{ workflowId: string }>`select "workflowId" from z29c_index_deliveries
    where attention = 1 or snapshot like '%"withdrawal":%' or snapshot like '%"duplicates":%'`.execute(db);
  const ids = rows.map(({ workflowId }) => workflowId);
  while (ids.length) await updateAttention(db, ids.splice(0, IDS_AT_ONCE));
}
