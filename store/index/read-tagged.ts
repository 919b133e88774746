// The rows that carry a tag. They are only candidates: hashes can collide, and a row keeps a tag that no longer holds.
import { sql } from 'kysely';
import { type DocumentFacts, documentFactsSchema } from '../../protocol/document-facts';
import { type Snapshot, snapshotSchema } from '../../protocol/snapshot';
import { upgradeSnapshot } from '../../protocol/stored/snapshots';
import type { Engine } from './schema';
import { hashIdentifier } from './words';

/** For each tag. A service may send one number, or to one address, a million times. */
const MAX_ROWS = 20;

export interface TaggedRow {
  workflowId: string;
  subject: string;
  /** Nothing for a row that this release cannot read. */
  parse(): { snapshot: Snapshot; facts: DocumentFacts } | undefined;
}

interface Columns extends Omit<TaggedRow, 'parse'> {
  identifier: number;
  snapshot: string;
  document: string;
}

function parseRow({ snapshot, document }: Columns): ReturnType<TaggedRow['parse']> {
  const read = snapshotSchema.safeParse(JSON.parse(snapshot)).data;
  const facts = documentFactsSchema.safeParse(JSON.parse(document)).data;
  return read && facts && { snapshot: upgradeSnapshot(read), facts };
}

/** The newest rows of each tag, newest first. Those that are in one of the states `last` come after all others. */
export async function readTagged(
  { db }: Engine,
  tags: string[],
  last: string[] = [],
): Promise<Map<string, TaggedRow[]>> {
  const byHash = new Map(tags.map((tag) => [hashIdentifier(tag), tag]));
  const isLast = last.length ? sql`d.state in (${sql.join(last)}),` : sql``;
  // The hashes are numbers, and more than parameters are quick for. A cross join makes SQLite begin with them.
  const { rows } = await sql<Columns>`
    select r.identifier, d."workflowId", d.subject, d.snapshot, d.document from (
      select i.identifier, d.id,
        row_number() over (partition by i.identifier order by ${isLast} d."recordedAt" desc) as place
      from z29c_index_identifiers i cross join z29c_index_deliveries d
      where i.identifier in (${sql.raw([...byHash.keys()].join())}) and d.id = i.delivery
    ) r cross join z29c_index_deliveries d where d.id = r.id and r.place <= ${MAX_ROWS} order by r.place`.execute(
    db,
  );
  const found = new Map<string, TaggedRow[]>();
  for (const row of rows) {
    const { workflowId, subject } = row;
    const tag = byHash.get(row.identifier) ?? '';
    found.set(tag, [...(found.get(tag) ?? []), { workflowId, subject, parse: () => parseRow(row) }]);
  }
  return found;
}
