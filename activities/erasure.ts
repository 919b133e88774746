import pMap from 'p-map';
import { type Clock, iso } from '../protocol/clock';
import { isOpen } from '../protocol/states';
import { StepJournals } from '../store/journal';
import {
  deliveryPrefix,
  deliveryShard,
  INTENT_NAME,
  SHARDS,
  uploadPrefix,
  uploadsOfSubject,
  workflowIdIn,
} from '../store/layout';
import { type Intent, readArtifact, readIntent, readTombstone, writeTombstone } from '../store/records';
import type { Store } from '../store/store';
import type { Runs } from './dependencies';

export interface Eraser {
  store: Store;
  runs: Runs;
  clock: Clock;
}

/** `open`: it may still send or needs a decision, so it was left whole. Cancel or waive it first. */
export type Erasure = 'erased' | 'open' | 'not-found';

export const readJournals = (
  store: Store,
  workflowId: string,
  { command }: Intent,
): Promise<StepJournals[]> =>
  Promise.all(command.deliveries.map(({ id }) => new StepJournals(store, workflowId, id).refresh()));

/** Safe to repeat: an erasure that was cut short is finished by the next, or by the sweep. */
export async function eraseDelivery(
  eraser: Eraser,
  workflowId: string,
  { upload = true } = {},
): Promise<Erasure> {
  const { store, runs, clock } = eraser;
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
  if (upload && document?.upload) await store.delete(uploadPrefix(subject, document.upload));
  await store.delete(deliveryPrefix(workflowId));
  await runs.deleteRuns(workflowId);
  return 'erased';
}

export async function* deliveriesIn(store: Store, shard: string): AsyncIterable<string> {
  for await (const key of store.list(deliveryShard(shard))) {
    const workflowId = key.endsWith(`/${INTENT_NAME}`) ? workflowIdIn(key) : undefined;
    if (workflowId) yield workflowId;
  }
}

/** Deleting a run takes Temporal seconds, most of them spent waiting. */
const PARALLEL_ERASURES = 20;

/** Reads every intent in the store, which holds deliveries that Temporal has forgotten. */
export async function eraseSubject(
  eraser: Eraser,
  name: string,
): Promise<{ erased: string[]; open: string[] }> {
  const { store, runs } = eraser;
  const subject = name.normalize('NFC');
  const found = new Set<string>();
  for await (const { workflowId } of runs.list({ subject })) found.add(workflowId);
  for (const shard of SHARDS) {
    for await (const workflowId of deliveriesIn(store, shard)) {
      if ((await readIntent(store, workflowId))?.command.subject === subject) found.add(workflowId);
    }
  }

  const workflowIds = [...found].sort();
  const erasures = await pMap(workflowIds, (id) => eraseDelivery(eraser, id, { upload: false }), {
    concurrency: PARALLEL_ERASURES,
  });
  const those = (erasure: Erasure): string[] => workflowIds.filter((_, index) => erasures[index] === erasure);
  const open = those('open');
  // An open delivery that has no document yet may be about to copy an upload.
  const documents = await pMap(open, (id) => readArtifact(store, id), { concurrency: PARALLEL_ERASURES });
  if (documents.every(Boolean)) await store.delete(uploadsOfSubject(subject));
  return { erased: those('erased'), open };
}
