import type { SweepPage } from '../protocol/activities';
import { messageOf } from '../protocol/problems';
import { claimsInDoubt } from '../protocol/rules/ledger';
import { deliveryPrefix, SHARDS, tombstoneShard, workflowIdIn } from '../store/layout';
import { type Intent, readIntent, readTombstone } from '../store/records';
import { expireUploads } from '../store/uploads';
import { PROBES } from '../store/write-check';
import type { Dependencies } from './dependencies';
import { deliveriesIn, type Eraser, eraseDelivery, readJournals } from './erasure';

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

async function sweepTombstone(
  { store, runs, clock }: Eraser,
  workflowId: string,
  key: string,
): Promise<void> {
  const tombstone = await readTombstone(store, workflowId);
  if (!tombstone) return;
  // Finishes an erasure that was cut short, and takes what a frozen worker wrote after it.
  await store.delete(deliveryPrefix(workflowId));
  if (await runs.status(workflowId)) await runs.deleteRuns(workflowId);
  else if (Date.parse(tombstone.erasedAt) + (await runs.keyWindowMs()) < clock.now()) await store.delete(key);
}

async function eraseIfOld(eraser: Eraser, workflowId: string, retainMs: number): Promise<boolean> {
  const intent = await readIntent(eraser.store, workflowId);
  if (!intent || !(await isPastRetention(eraser, workflowId, intent, retainMs))) return false;
  // The upload expired long ago; one with that digest now is a newer delivery's.
  return (await eraseDelivery(eraser, workflowId, { upload: false })) === 'erased';
}

/** Erases what has been settled for longer than `retainMs`, and drops old tombstones and uploads. */
export async function sweep(
  eraser: Eraser & Partial<Pick<Dependencies, 'log'>>,
  retainMs: number,
  page: number,
): Promise<SweepPage> {
  const { store, clock, log } = eraser;
  if (page === 0) await Promise.all([expireUploads(store, clock.now()), store.delete(PROBES)]);
  const end = (page + 1) * SHARDS_PER_PAGE;
  let [erased, failed] = [0, 0];
  // One damaged record must not keep all that comes after it past its retention.
  const leave =
    (workflowId: string) =>
    (error: unknown): void => {
      failed++;
      log?.warn({ workflowId, error: messageOf(error) }, 'the sweep left a delivery');
    };
  for (const shard of SHARDS.slice(end - SHARDS_PER_PAGE, end)) {
    for await (const key of store.list(tombstoneShard(shard))) {
      const workflowId = workflowIdIn(key);
      if (workflowId) await sweepTombstone(eraser, workflowId, key).catch(leave(workflowId));
    }
    for await (const workflowId of deliveriesIn(store, shard)) {
      if (await eraseIfOld(eraser, workflowId, retainMs).catch(leave(workflowId))) erased++;
    }
  }
  return { erased, failed, next: end < SHARDS.length ? page + 1 : undefined };
}
