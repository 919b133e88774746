import pMap from 'p-map';
import { countOfRow } from '../../delivery/batch-row';
import { loadStatus } from '../../delivery/load';
import { type BatchCounts, hasOnlyDeliveries, sumCounts, totalOf } from '../../protocol/batch';
import type { Part } from '../../protocol/rules/batch-log';
import type { BatchLog } from '../../store/batch-log';
import { BatchRows } from '../../store/batch-rows';
import { type OpenPart, readOpenParts } from '../../store/batch-status';
import type { BatchDependencies } from './dependencies';
import { nextChunks } from './progress';
import { releaseChunk } from './release';

const PARALLEL_READS = 8;

/** Nothing while any row is under way. Only the chunks that may have changed are read again. */
async function countRows(
  deps: BatchDependencies,
  rows: BatchRows,
  part: OpenPart,
): Promise<BatchCounts | undefined> {
  let sum = sumCounts();
  for (const chunk of [...part.released.keys(), ...nextChunks(part)]) {
    let counts = part.released.get(chunk);
    if (!counts || counts.underWay || counts.waitingForPerson) {
      const { refusals = {} } = (await rows.result(chunk)) ?? {};
      const each = await pMap(
        (await rows.manifest(chunk)) ?? [],
        async (name) =>
          refusals[name.workflowId]
            ? 'refused'
            : countOfRow(part, name, await loadStatus(deps, name.workflowId, deps.batchRuns)),
        { concurrency: PARALLEL_READS },
      );
      counts = sumCounts(...each.map((count) => ({ [count]: 1 })));
    }
    if (counts.underWay) return undefined;
    sum = sumCounts(sum, counts);
  }
  return sumCounts(sum, { unreleased: part.add.documents - totalOf(sum) });
}

/** Ends a part that was released or cancelled, once each of its deliveries has settled or needs a person. */
export async function endPart(
  deps: BatchDependencies,
  log: BatchLog,
  { position, add, run }: Part,
  signal: AbortSignal,
): Promise<void> {
  const rows = new BatchRows(deps.store, log.batch.subject, add.rows);
  const [part] = await readOpenParts(log, run);
  if (part) {
    if (!part.cancelledBy && nextChunks(part).length) return;
    // Gives a run to each row that a dead worker left open.
    for (const chunk of add.express ? nextChunks(part) : [])
      await releaseChunk(deps, log, part, chunk, signal);
    const counts = await countRows(deps, rows, part);
    if (!counts) return;
    await log.endPart(position, counts, deps.newAttemptId(), deps.clock.now());
  }
  await rows.deleteCommands();
  for (const [chunk, counts] of await rows.released())
    if (hasOnlyDeliveries(counts)) await rows.deleteLabels(chunk);
}
