import pMap from 'p-map';
import { type IndexSources, refreshRows } from '../delivery/index/rebuild';
import { asSibling } from '../delivery/stored-step';
import { type Clock, iso } from '../protocol/clock';
import { uploadsOf } from '../protocol/files';
import { batchIdOf } from '../protocol/identity';
import { isOpenPart } from '../protocol/rules/batch-log';
import { judgeTurn } from '../protocol/rules/fallback';
import { claimsInDoubt } from '../protocol/rules/ledger';
import { isOpen, type WorkflowState } from '../protocol/states';
import type { Status } from '../protocol/status';
import { normaliseText } from '../protocol/unicode';
import { batchesIn, readBatchLog } from '../store/batch-log';
import { noteCorrection } from '../store/corrections';
import type { RowState } from '../store/index/search-index';
import { StepJournals } from '../store/journal';
import {
  batchLogs,
  batchRows,
  deliveryPrefix,
  SHARDS,
  uploadPrefix,
  uploadsOfSubject,
} from '../store/layout';
import { deleteLosses } from '../store/lost-deliveries';
import {
  deliveriesIn,
  type Intent,
  readArtifact,
  readIntent,
  readTombstone,
  writeTombstone,
} from '../store/records';
import { deleteReportKeys } from '../store/report-keys';
import type { Store } from '../store/store';
import { eraseLabels, eraseStoredRows, findStoredRows, type StoredRows } from '../store/stored-rows';
import type { Runs } from './dependencies';
import { listSlowly, neededOriginals, neededUploads } from './needed-files';

export interface Eraser {
  store: Store;
  runs: Runs & { list(filter: { subject: string; state?: WorkflowState }): AsyncIterable<Status> };
  clock: Clock;
  /** Without it, the index keeps an erased delivery's row until the next sweep. */
  search?: IndexSources;
}

/** `open`: it may still send, needs a decision, or has yet to be copied, so it was left whole. */
export type Erasure = 'erased' | 'open' | 'not-found';

export const readJournals = (
  store: Store,
  workflowId: string,
  { command }: Intent,
): Promise<StepJournals[]> =>
  Promise.all(command.deliveries.map(({ id }) => new StepJournals(store, workflowId, id).refresh()));

export interface EraseOptions {
  /** False leaves its uploads. */
  upload?: boolean;
  /** For many erasures, which ask Temporal once for each subject. */
  originals?(subject: string): Promise<Set<string>>;
  /** Likewise, they read each subject's open batches once. */
  storedRows?(subject: string): Promise<StoredRows>;
}

/** A fallback that stands by keeps nothing from being erased. Its claim would meet the tombstone. */
async function hasSettled(store: Store, workflowId: string, { command }: Intent): Promise<boolean> {
  const steps = await Promise.all(
    command.deliveries.map(async (spec) => ({
      spec,
      journals: await new StepJournals(store, workflowId, spec.id).refresh(),
    })),
  );
  return steps.every(
    ({ spec, journals }) =>
      journals.settled ||
      (judgeTurn(spec, steps.map(asSibling))?.gate === 'standby' &&
        !claimsInDoubt(journals.send.ledger).length),
  );
}

/** A row that never went has only its label in a run's report, and its key stays free. */
async function eraseUnsentRow(store: Store, workflowId: string): Promise<Erasure> {
  const stored = await findStoredRows(store);
  const places = stored.get(workflowId);
  if (!places) return 'not-found';
  if (places.some(({ command }) => command)) return 'open';
  await eraseLabels(stored, workflowId);
  return 'erased';
}

/** Safe to repeat: an erasure that was cut short is finished by the next, or by the sweep. */
export async function eraseDelivery(
  eraser: Eraser,
  workflowId: string,
  {
    upload = true,
    originals = (subject) => neededOriginals(eraser, subject),
    storedRows = (subject) => findStoredRows(eraser.store, subject),
  }: EraseOptions = {},
): Promise<Erasure> {
  const { store, runs, clock, search } = eraser;
  const [status, intent] = await Promise.all([runs.status(workflowId), readIntent(store, workflowId)]);
  if (!(await readTombstone(store, workflowId))) {
    if (!status && !intent) return eraseUnsentRow(store, workflowId);
    if (status && isOpen(status.state)) return 'open';
    if (intent && !(await hasSettled(store, workflowId, intent))) return 'open';
    if (intent && (await originals(intent.command.subject)).has(workflowId)) return 'open';
    if (status?.digest && !intent) {
      throw new Error(`The configured store does not hold ${workflowId}. Use the config of the workers.`);
    }
    if (intent) {
      // Release 0.2.0 left no record of a correction.
      await noteCorrection(store, runs, workflowId, intent.command);
      await writeTombstone(store, workflowId, { v: 1, digest: intent.digest, erasedAt: iso(clock.now()) });
    }
  }
  if (intent) await eraseStoredRows(store, await storedRows(intent.command.subject), intent.command);
  const uploads = upload && intent ? uploadsOf(intent.command) : [];
  if (intent && uploads.length) {
    const { subject } = intent.command;
    // This waits for Temporal's list, which by then also shows a delivery that was accepted a moment ago.
    await runs.deleteRuns(workflowId);
    const needed = await neededUploads(eraser, subject);
    for (const digest of uploads) {
      if (needed !== 'any' && !needed.has(digest)) await store.delete(uploadPrefix(subject, digest));
    }
  }
  for (const { id } of intent?.command.deliveries ?? []) {
    const { send } = await new StepJournals(store, workflowId, id).refresh();
    await deleteReportKeys(store, workflowId, id, send.ledger.generation);
  }
  await store.delete(deliveryPrefix(workflowId));
  await deleteLosses(store, workflowId);
  await runs.deleteRuns(workflowId);
  await eraseRows(search, [workflowId]);
  return 'erased';
}

/** Comes last, so that an index which is away keeps nothing else from going. */
export async function eraseRows(search: IndexSources | undefined, workflowIds: string[]): Promise<void> {
  if (!search) return;
  await refreshRows(search, workflowIds);
  await search.index.purge();
}

/** The shard's deliveries, less those whose rows rule them out. One that has no row is never ruled out. */
export async function* candidatesIn(
  { store, search }: Eraser,
  shard: string,
  mayFit: (row: RowState) => boolean,
): AsyncIterable<string> {
  const rows = await search?.index.states({ shard }).catch(() => undefined);
  for await (const workflowId of deliveriesIn(store, shard)) {
    const row = rows?.get(workflowId);
    if (!row?.revision || row.state === 'erased' || mayFit(row)) yield workflowId;
  }
}

/** Returns the workflow IDs of those that have yet to end. The logs stay while they may gate anything. */
async function eraseBatches(
  { store, runs }: Eraser,
  subject: string,
  hasOpenDeliveries: boolean,
): Promise<string[]> {
  const [all, open]: [string[], string[]] = [[], []];
  for await (const batch of batchesIn(store, subject)) {
    const workflowId = batchIdOf(subject, batch.name);
    all.push(workflowId);
    if ((await readBatchLog(store, batch)).parts.some(isOpenPart)) open.push(workflowId);
  }
  if (open.length || hasOpenDeliveries) return open;
  await pMap(all, (workflowId) => runs.deleteRuns(workflowId), { concurrency: PARALLEL_ERASURES });
  await store.delete(batchRows(subject));
  await store.delete(batchLogs(subject));
  return [];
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
  for (const shard of SHARDS) {
    for await (const workflowId of candidatesIn(eraser, shard, (row) => row.subject === subject)) {
      if ((await readIntent(store, workflowId))?.command.subject === subject) found.add(workflowId);
    }
  }

  const workflowIds = [...found].sort();
  const originals = await neededOriginals(eraser, subject);
  const rows = await findStoredRows(store, subject);
  const erase = (id: string): Promise<Erasure> =>
    eraseDelivery({ ...eraser, search: undefined }, id, {
      upload: false,
      originals: async () => originals,
      storedRows: async () => rows,
    });
  const erasures = await pMap(workflowIds, erase, { concurrency: PARALLEL_ERASURES });
  const those = (erasure: Erasure): string[] => workflowIds.filter((_, index) => erasures[index] === erasure);
  const open = those('open');
  // An open delivery that has no document yet may be about to copy an upload. So may one that came meanwhile.
  const documents = await pMap(open, (id) => readArtifact(store, id), { concurrency: PARALLEL_ERASURES });
  const needed = documents.every(Boolean) ? await neededUploads(eraser, subject) : 'any';
  if (needed !== 'any' && !needed.size) await store.delete(uploadsOfSubject(subject));
  const openBatches = await eraseBatches(eraser, subject, open.length > 0);
  // Also the rows that an earlier erasure left, because the index was away.
  await eraseRows(
    search,
    search ? [...new Set([...those('erased'), ...(await search.index.ofSubject(subject))])] : [],
  );
  return { erased: those('erased'), open: [...open, ...openBatches] };
}
