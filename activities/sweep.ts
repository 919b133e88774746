import type { SweepPage } from '../protocol/activities';
import { messageOf } from '../protocol/problems';
import { claimsInDoubt } from '../protocol/rules/ledger';
import { refreshShard } from '../search/rebuild';
import { deliveryPrefix, SHARDS, tombstoneKey, workflowIdIn } from '../store/layout';
import { deliveriesIn, type Intent, readIntent, readTombstone, tombstonesIn } from '../store/records';
import { expireUploads } from '../store/uploads';
import { PROBES } from '../store/write-check';
import type { Dependencies } from './dependencies';
import { type Eraser, eraseDelivery, readJournals } from './erasure';

/** One activity's share of the store, so that a worker's death repeats little. */
const SHARDS_PER_PAGE = 16;

type Retention = (subject: string) => number;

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

async function sweepTombstone({ store, runs, clock }: Eraser, workflowId: string): Promise<void> {
  const tombstone = await readTombstone(store, workflowId);
  if (!tombstone) return;
  // Finishes an erasure that was cut short, and takes what a frozen worker wrote after it.
  await store.delete(deliveryPrefix(workflowId));
  if (await runs.status(workflowId)) await runs.deleteRuns(workflowId);
  else if (Date.parse(tombstone.erasedAt) + (await runs.keyWindowMs()) < clock.now())
    await store.delete(tombstoneKey(workflowId));
}

async function eraseIfOld(eraser: Eraser, workflowId: string, retainMs: Retention): Promise<boolean> {
  const intent = await readIntent(eraser.store, workflowId);
  if (!intent || !(await isPastRetention(eraser, workflowId, intent, retainMs(intent.command.subject))))
    return false;
  // The upload expired long ago; one with that digest now is a newer delivery's.
  return (await eraseDelivery(eraser, workflowId, { upload: false, purge: false })) === 'erased';
}

/** Those that may be past their retention. With an index, the records of the others are not read. */
async function* candidatesIn(
  { store, clock, search }: Eraser,
  shard: string,
  retainMs: Retention,
): AsyncIterable<string> {
  if (!search) return yield* deliveriesIn(store, shard);
  for (const { workflowId, subject, recordedAt, state } of (await search.index.states({ shard })).values()) {
    if (state !== 'erased' && recordedAt + retainMs(subject) < clock.now()) yield workflowId;
  }
}

/** Erases what has been settled for longer than its retention, drops old tombstones and uploads, and checks the index. */
export async function sweep(
  eraser: Eraser & Partial<Pick<Dependencies, 'log'>>,
  retain: number | Retention,
  page: number,
): Promise<SweepPage> {
  const { store, clock, log, search } = eraser;
  const retainMs = typeof retain === 'number' ? (): number => retain : retain;
  if (page === 0) await Promise.all([expireUploads(store, clock.now()), store.delete(PROBES)]);
  const end = (page + 1) * SHARDS_PER_PAGE;
  let [erased, failed] = [0, 0];
  // One damaged record must not keep all that comes after it past its retention.
  const leave = (workflowId: string | undefined, error: unknown): void => {
    failed++;
    log?.warn({ workflowId, error: messageOf(error) }, 'the sweep left a delivery');
  };
  for (const shard of SHARDS.slice(end - SHARDS_PER_PAGE, end)) {
    for await (const id of tombstonesIn(store, shard))
      await sweepTombstone(eraser, id).catch((error) => leave(id, error));
    // A delivery that the index lacks would otherwise be kept for ever.
    const checked = search && (await refreshShard(search, shard, 'doubtful'));
    for (const error of checked?.damaged ?? []) leave(workflowIdIn(error), error);
    for await (const id of candidatesIn(eraser, shard, retainMs)) {
      if (await eraseIfOld(eraser, id, retainMs).catch((error) => leave(id, error))) erased++;
    }
  }
  if (end >= SHARDS.length) await search?.index.purge();
  return { erased, failed, next: end < SHARDS.length ? page + 1 : undefined };
}
