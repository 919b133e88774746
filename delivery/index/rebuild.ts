// Brings rows into line with the store, and with what only Temporal knows.
import { setImmediate as nextTurn } from 'node:timers/promises';
import pMap from 'p-map';
import { isOpen, type WorkflowState } from '../../protocol/states';
import type { RowState, SearchIndex } from '../../store/index/search-index';
import type { Erased, Row } from '../../store/index/write';
import { SHARDS } from '../../store/layout';
import { noteOwedRows } from '../../store/owed-rows';
import { DamagedRecordError, deliveriesIn, tombstonesIn } from '../../store/records';
import { loadDelivery, type RunReader } from '../load';
import { makeRow, PARALLEL_READS, type RowSources, runRow, withCommand } from './rows';

export interface IndexSources extends RowSources {
  index: SearchIndex;
  runs: RunReader;
}

export interface Refreshed {
  read: number;
  /** The errors of those whose records cannot be read. */
  damaged: string[];
}

export const ROWS_AT_ONCE = 100;

async function currentRow(
  sources: IndexSources,
  workflowId: string,
  known?: RowState,
): Promise<Row | Erased | undefined> {
  // A directory store answers at once, so without this a rebuild would keep sends waiting.
  await nextTurn();
  const loaded = await loadDelivery(sources, workflowId);
  if (loaded && ('erasedAt' in loaded || !isOpen(loaded.snapshot.state)))
    return makeRow(sources, workflowId, loaded);
  const run = await sources.runs.read(workflowId);
  // Anything that the run has said since `known` was read stays.
  const observedAt = known?.observedAt ?? 0;
  if (loaded)
    return makeRow(sources, workflowId, loaded, {
      snapshot: run?.snapshot,
      observedAt: Math.max(1, observedAt),
    });
  if (!run || run.snapshot.state === 'erased') return undefined;
  const command = await run.command();
  const row = runRow(workflowId, run.snapshot, observedAt);
  return command ? withCommand(sources, row, command) : row;
}

/** Writes each delivery's row afresh. One that is ahead of the store, as after a restore, is taken back. */
export async function refreshRows(sources: IndexSources, workflowIds: string[]): Promise<Refreshed> {
  const { index } = sources;
  const result: Refreshed = { read: 0, damaged: [] };
  for (let from = 0; from < workflowIds.length; from += ROWS_AT_ONCE) {
    const some = workflowIds.slice(from, from + ROWS_AT_ONCE);
    // Before the store, so that a row which is ahead of it cannot just be newer.
    const states = await index.states(some);
    const [changes, stale]: [(Row | Erased)[], RowState[]] = [[], []];
    const refresh = async (workflowId: string): Promise<void> => {
      const known = states.get(workflowId);
      try {
        const row = await currentRow(sources, workflowId, known);
        if (row) changes.push(row);
        if (row && 'erasedAt' in row) return;
        if (row) result.read++;
        const isAhead =
          known &&
          (!row ||
            known.revision > row.revision ||
            (known.revision === row.revision && known.observedAt > row.observedAt));
        if (isAhead) stale.push(known);
      } catch (error) {
        if (!(error instanceof DamagedRecordError)) throw error;
        result.damaged.push(error.message);
      }
    };
    await pMap(some, refresh, { concurrency: PARALLEL_READS });
    await index.write(changes, stale);
  }
  return result;
}

/** For a change that no run will see to. While the index is away, the store keeps a note for workers and readers. */
export async function refreshOrOwe(
  sources: IndexSources,
  subject: string,
  workflowId: string,
): Promise<void> {
  await refreshRows(sources, [workflowId]).catch(() => noteOwedRows(sources.store, subject, [workflowId]));
}

/**
 * Refreshes the rows of one shard. With `doubtful`, only those that may be wrong: it lists the store's names, and reads
 * the records of deliveries that are open, or that only one side has.
 */
export async function refreshShard(
  sources: IndexSources,
  shard: string,
  which: 'all' | 'doubtful',
): Promise<Refreshed> {
  const states = await sources.index.states({ shard });
  const stored = new Map<string, 'kept' | 'erased'>();
  for await (const workflowId of deliveriesIn(sources.store, shard)) stored.set(workflowId, 'kept');
  for await (const workflowId of tombstonesIn(sources.store, shard)) stored.set(workflowId, 'erased');
  const agree = (workflowId: string): boolean => {
    const { state, revision } = states.get(workflowId) ?? {};
    if (!state || !revision || isOpen(state as WorkflowState)) return false;
    return stored.get(workflowId) === (state === 'erased' ? 'erased' : 'kept');
  };
  const workflowIds = [...new Set([...stored.keys(), ...states.keys()])];
  return refreshRows(sources, which === 'all' ? workflowIds : workflowIds.filter((id) => !agree(id)));
}

/** Reads the whole store into the index, while workers go on writing to both. */
export async function reindex(sources: IndexSources, onShard?: () => void): Promise<Refreshed> {
  const unread = [...(await sources.index.unread()), ...(await sources.index.outdated())];
  const result: Refreshed = { read: 0, damaged: [] };
  for (const shard of SHARDS) {
    const { read, damaged } = await refreshShard(sources, shard, 'all');
    result.read += read;
    result.damaged.push(...damaged);
    onShard?.();
  }
  for (const part of unread) await sources.index.markRead(part);
  return result;
}
