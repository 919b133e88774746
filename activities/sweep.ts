import { LRUCache } from 'lru-cache';
import { type IndexSources, refreshShard } from '../delivery/index/rebuild';
import type { SweepPage } from '../protocol/activities';
import { SECOND } from '../protocol/duration';
import { FIRST_DEFINITION } from '../protocol/names';
import { messageOf } from '../protocol/problems';
import { claimsInDoubt } from '../protocol/rules/ledger';
import { expireBatchRows } from '../store/batch-rows';
import { noteCorrection } from '../store/corrections';
import { expireSignatures } from '../store/event-signatures';
import type { RowState } from '../store/index/search-index';
import { deliveryPrefix, PARTS, shardsOf, tombstoneKey } from '../store/layout';
import { type Intent, readIntent, readTombstone, tombstonesIn } from '../store/records';
import { eraseStoredRows, findStoredRows, type StoredRows } from '../store/stored-rows';
import { expireUploads } from '../store/uploads';
import { PROBES } from '../store/write-check';
import type { Dependencies } from './dependencies';
import { candidatesIn, type EraseOptions, type Eraser, eraseDelivery, readJournals } from './erasure';
import { neededOriginals } from './needed-files';

type Retention = (subject: string) => number;

/** Temporal's lists are too slow to ask before each erasure whether a copy is waiting. */
const ASK_AGAIN_MS = 10 * SECOND;
const REMEMBERED_SUBJECTS = 1000;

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
  const { command } = (await readIntent(store, workflowId)) ?? {};
  if (command) await eraseStoredRows(store, await findStoredRows(store, command.subject), command);
  await store.delete(deliveryPrefix(workflowId));
  if (await runs.status(workflowId)) await runs.deleteRuns(workflowId);
  else if (Date.parse(tombstone.erasedAt) + (await runs.keyWindowMs()) < clock.now())
    await store.delete(tombstoneKey(workflowId));
}

async function eraseIfOld(
  eraser: Eraser,
  workflowId: string,
  retainMs: Retention,
  options: EraseOptions,
): Promise<boolean> {
  const intent = await readIntent(eraser.store, workflowId);
  // Release 0.2.0 left no record of a correction, and with no index only Temporal knows of it, for a while.
  if (intent?.definition === FIRST_DEFINITION)
    await noteCorrection(eraser.store, eraser.runs, workflowId, intent.command);
  if (!intent || !(await isPastRetention(eraser, workflowId, intent, retainMs(intent.command.subject))))
    return false;
  // The upload expired long ago; one with that digest now is a newer delivery's.
  return (
    (await eraseDelivery({ ...eraser, search: undefined }, workflowId, { ...options, upload: false })) ===
    'erased'
  );
}

/** Erases what has been settled for longer than its retention, drops old tombstones and uploads, and checks the index. */
export async function sweep(
  eraser: Eraser & Partial<Pick<Dependencies, 'log'>>,
  retainMs: Retention,
  page: number,
): Promise<SweepPage> {
  const { store, clock, log, search } = eraser;
  if (page === 0)
    await Promise.all([
      expireUploads(store, clock.now()),
      expireSignatures(store, clock.now()),
      store.delete(PROBES),
    ]);
  // One activity takes one part of the store, so that a worker's death repeats little.
  const isLast = page === PARTS - 1;
  let [erased, failed] = [0, 0];
  // One damaged record must not keep all that comes after it past its retention.
  const leave = (workflowId: string | undefined, error: unknown): void => {
    failed++;
    log?.warn({ workflowId, error: messageOf(error) }, 'the sweep left a delivery');
  };
  if (page === 0)
    await expireBatchRows(store, retainMs, clock.now()).catch((error) => leave(undefined, error));
  const needed = new LRUCache<string, Set<string>>({
    max: REMEMBERED_SUBJECTS,
    ttl: ASK_AGAIN_MS,
    fetchMethod: (subject) => neededOriginals(eraser, subject),
  });
  const rows = new LRUCache<string, StoredRows>({
    max: REMEMBERED_SUBJECTS,
    ttl: ASK_AGAIN_MS,
    fetchMethod: (subject) => findStoredRows(store, subject),
  });
  const options: EraseOptions = {
    originals: (subject) => needed.forceFetch(subject),
    storedRows: (subject) => rows.forceFetch(subject),
  };
  for (const shard of shardsOf(page)) {
    for await (const id of tombstonesIn(store, shard))
      await sweepTombstone(eraser, id).catch((error) => leave(id, error));
    const mayBeOld = ({ subject, recordedAt }: RowState): boolean =>
      recordedAt + retainMs(subject) < clock.now();
    for await (const id of candidatesIn(eraser, shard, mayBeOld)) {
      if (await eraseIfOld(eraser, id, retainMs, options).catch((error) => leave(id, error))) erased++;
    }
  }
  // Empties the rows of what was erased, and mends any other that may be wrong.
  const mendIndex = async (sources: IndexSources): Promise<void> => {
    for (const shard of shardsOf(page)) await refreshShard(sources, shard, 'doubtful');
    if (isLast) await sources.index.purge();
  };
  if (search) await mendIndex(search).catch((error) => leave(undefined, error));
  return { erased, failed, next: isLast ? undefined : page + 1 };
}
