// What the index has seen of deliveries, which shows the loss of records that nothing in the store points to.
import type { Snapshot } from '../../protocol/snapshot';
import { ID_PREFIX } from '../layout';
import type { Engine } from './schema';

export interface Seen {
  hasArtifact: boolean;
  /** By step. */
  revisions: Record<string, number>;
}

/** A row has a revision once the store has held its delivery. */
const selectStored = ({ db }: Engine) =>
  db
    .selectFrom('z29c_index_deliveries')
    .select(['workflowId', 'snapshot'])
    .where('revision', '>', 0)
    .where('state', '<>', 'erased');

const describeRows = (rows: { workflowId: string; snapshot: string }[]): Map<string, Seen> =>
  new Map(
    rows.map(({ workflowId, snapshot }) => {
      const { artifact, steps }: Snapshot = JSON.parse(snapshot);
      return [
        workflowId,
        {
          hasArtifact: Boolean(artifact),
          revisions: Object.fromEntries(steps.map(({ id, revision }) => [id, revision])),
        },
      ];
    }),
  );

export const readSeen = async (engine: Engine, workflowIds: string[]): Promise<Map<string, Seen>> =>
  describeRows(await selectStored(engine).where('workflowId', 'in', workflowIds).execute());

/** In the order of their IDs, after the one given. */
export const readSeenInShard = async (
  engine: Engine,
  shard: string,
  after: string,
  limit: number,
): Promise<Map<string, Seen>> =>
  describeRows(
    await selectStored(engine)
      .where('workflowId', '>', after || ID_PREFIX + shard)
      .where('workflowId', '<', `${ID_PREFIX}${shard}g`)
      .orderBy('workflowId')
      .limit(limit)
      .execute(),
  );
