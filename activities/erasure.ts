import pMap from 'p-map';
import { type Clock, iso, pause } from '../protocol/clock';
import { isOpen, type WorkflowState } from '../protocol/states';
import type { Status } from '../protocol/status';
import { normaliseText } from '../protocol/unicode';
import { type IndexSources, refreshRows, refreshShard } from '../search/rebuild';
import { StepJournals } from '../store/journal';
import { deliveryPrefix, SHARDS, uploadPrefix, uploadsOfSubject } from '../store/layout';
import {
  deliveriesIn,
  type Intent,
  readArtifact,
  readIntent,
  readTombstone,
  writeTombstone,
} from '../store/records';
import type { Store } from '../store/store';
import type { Runs } from './dependencies';

export interface Eraser {
  store: Store;
  runs: Runs & { list(filter: { subject: string; state?: WorkflowState }): AsyncIterable<Status> };
  clock: Clock;
  /** Without it, the index keeps an erased delivery's row until the next sweep. */
  search?: IndexSources;
}

/** `open`: it may still send or needs a decision, so it was left whole. Cancel or waive it first. */
export type Erasure = 'erased' | 'open' | 'not-found';

export const readJournals = (
  store: Store,
  workflowId: string,
  { command }: Intent,
): Promise<StepJournals[]> =>
  Promise.all(command.deliveries.map(({ id }) => new StepJournals(store, workflowId, id).refresh()));

/** A page of a list takes two of the ten list calls a second that a self-hosted Temporal allows. */
const ROWS_PER_PAGE = 100;
const PAUSE_MS = 500;

async function* listSlowly(
  { runs, clock }: Eraser,
  subject: string,
  state?: WorkflowState,
): AsyncIterable<Status> {
  let rows = 0;
  for await (const status of runs.list({ subject, state })) {
    yield status;
    if (++rows % ROWS_PER_PAGE === 0) await pause(clock, PAUSE_MS);
  }
}

const MAY_LACK_DOCUMENT = ['recorded', 'preparing', 'blocked', 'interrupted'] as const;

/** Whether a delivery of the subject may yet have to copy this upload, or without a digest, any. */
async function isUploadNeeded(eraser: Eraser, subject: string, digest?: string): Promise<boolean> {
  for (const state of MAY_LACK_DOCUMENT) {
    for await (const { workflowId, artifact } of listSlowly(eraser, subject, state)) {
      if (artifact || (await readArtifact(eraser.store, workflowId))) continue;
      // Until a worker has stored the intent, any upload may be its document.
      const intent = await readIntent(eraser.store, workflowId);
      const upload = intent?.command.document.upload;
      if (!intent || (upload && upload === (digest ?? upload))) return true;
    }
  }
  return false;
}

/** Safe to repeat: an erasure that was cut short is finished by the next, or by the sweep. */
export async function eraseDelivery(
  eraser: Eraser,
  workflowId: string,
  { upload = true, purge = true } = {},
): Promise<Erasure> {
  const { store, runs, clock, search } = eraser;
  const [status, intent] = await Promise.all([runs.status(workflowId), readIntent(store, workflowId)]);
  if (!(await readTombstone(store, workflowId))) {
    if (!status && !intent) return 'not-found';
    if (status && isOpen(status.state)) return 'open';
    if (intent && !(await readJournals(store, workflowId, intent)).every(({ settled }) => settled))
      return 'open';
    if (status?.digest && !intent) {
      throw new Error(`The configured store does not hold ${workflowId}. Use the config of the workers.`);
    }
    if (intent)
      await writeTombstone(store, workflowId, { v: 1, digest: intent.digest, erasedAt: iso(clock.now()) });
  }
  const { subject = '', document } = intent?.command ?? {};
  if (upload && document?.upload) {
    // This waits for Temporal's list, which by then also shows a delivery that was accepted a moment ago.
    await runs.deleteRuns(workflowId);
    if (!(await isUploadNeeded(eraser, subject, document.upload)))
      await store.delete(uploadPrefix(subject, document.upload));
  }
  await store.delete(deliveryPrefix(workflowId));
  await runs.deleteRuns(workflowId);
  // Last, so that an index which is away keeps nothing else from going.
  if (search) await refreshRows(search, [workflowId]);
  if (purge) await search?.index.purge();
  return 'erased';
}

/** The subject's deliveries in one shard. The index spares reading every intent, and is first checked against the store's names. */
async function* ownedIn({ store, search }: Eraser, subject: string, shard: string): AsyncIterable<string> {
  if (search) {
    const { damaged } = await refreshShard(search, shard, 'doubtful');
    if (damaged.length) throw new Error(damaged[0]);
    for (const row of (await search.index.states({ shard })).values())
      if (row.subject === subject) yield row.workflowId;
    return;
  }
  for await (const workflowId of deliveriesIn(store, shard)) {
    if ((await readIntent(store, workflowId))?.command.subject === subject) yield workflowId;
  }
}

/** Deleting a run takes Temporal seconds, most of them spent waiting. */
const PARALLEL_ERASURES = 20;

/** Also those that Temporal has forgotten. */
export async function eraseSubject(
  eraser: Eraser,
  name: string,
): Promise<{ erased: string[]; open: string[] }> {
  const { store, search } = eraser;
  const subject = normaliseText(name);
  const found = new Set<string>();
  for await (const { workflowId } of listSlowly(eraser, subject)) found.add(workflowId);
  for (const shard of SHARDS)
    for await (const workflowId of ownedIn(eraser, subject, shard)) found.add(workflowId);

  const workflowIds = [...found].sort();
  const erase = async (workflowId: string): Promise<Erasure> => {
    // The index only suggests: the store says whose it is.
    const owner = (await readIntent(store, workflowId))?.command.subject ?? subject;
    return owner === subject
      ? eraseDelivery(eraser, workflowId, { upload: false, purge: false })
      : 'not-found';
  };
  const erasures = await pMap(workflowIds, erase, { concurrency: PARALLEL_ERASURES });
  await search?.index.purge();
  const those = (erasure: Erasure): string[] => workflowIds.filter((_, index) => erasures[index] === erasure);
  const open = those('open');
  // An open delivery that has no document yet may be about to copy an upload. So may one that came meanwhile.
  const documents = await pMap(open, (id) => readArtifact(store, id), { concurrency: PARALLEL_ERASURES });
  if (documents.every(Boolean) && !(await isUploadNeeded(eraser, subject)))
    await store.delete(uploadsOfSubject(subject));
  return { erased: those('erased'), open };
}
