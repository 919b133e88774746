import { claimsInDoubt } from '../protocol/ledger';
import type { SweepPage } from '../protocol/reports';
import type { Intent } from '../store/intents';
import { deliveryPrefix, SHARDS, tombstoneShard, workflowIdIn } from '../store/layout';
import { readTombstone } from '../store/tombstones';
import { expireUploads } from '../store/uploads';
import { type Eraser, eraseDelivery, intentsIn, readJournals } from './erasure';

/** One activity's share of the store, so that a worker's death repeats little. */
const SHARDS_PER_PAGE = 16;

async function isPastRetention(
  { store, clock }: Eraser,
  workflowId: string,
  intent: Intent,
  retainMs: number,
): Promise<boolean> {
  const isOld = (at: string): boolean => Date.parse(at) + retainMs < clock.now();
  if (!isOld(intent.recordedAt)) return false;
  const journals = (await readJournals(store, workflowId, intent)).flatMap(({ all }) => all);
  return journals.every(({ ledger }) => {
    // A receipt answers for its own generation's claims; those of another may be a duplicate.
    const answered = ledger.receipts.map(({ generation }) => generation);
    const doubtful = claimsInDoubt(ledger).some(({ entry }) => !answered.includes(entry.generation));
    return ledger.entries.every(({ at }) => isOld(at)) && (Boolean(ledger.waiver) || !doubtful);
  });
}

async function sweepTombstones({ store, runs, clock }: Eraser, shard: string): Promise<void> {
  const keyWindowMs = await runs.keyWindowMs();
  for await (const key of store.list(tombstoneShard(shard))) {
    const workflowId = workflowIdIn(key);
    const tombstone = workflowId && (await readTombstone(store, workflowId));
    if (!tombstone) continue;
    // Finishes an erasure that was cut short, and takes what a frozen worker wrote after it.
    await store.delete(deliveryPrefix(workflowId));
    if (await runs.status(workflowId)) await runs.deleteRuns(workflowId);
    else if (Date.parse(tombstone.erasedAt) + keyWindowMs < clock.now()) await store.delete(key);
  }
}

/** Erases what has been settled for longer than `retainMs`, and drops old tombstones and uploads. */
export async function sweep(eraser: Eraser, retainMs: number, page: number): Promise<SweepPage> {
  const { store, clock } = eraser;
  if (page === 0) await expireUploads(store, clock.now());
  const end = (page + 1) * SHARDS_PER_PAGE;
  let erased = 0;
  for (const shard of SHARDS.slice(end - SHARDS_PER_PAGE, end)) {
    await sweepTombstones(eraser, shard);
    for await (const [workflowId, intent] of intentsIn(store, shard)) {
      if (!(await isPastRetention(eraser, workflowId, intent, retainMs))) continue;
      // The upload expired long ago; one with that digest now is a newer delivery's.
      if ((await eraseDelivery(eraser, workflowId, { upload: false })) === 'erased') erased++;
    }
  }
  return { erased, next: end < SHARDS.length ? page + 1 : undefined };
}
