// Loads a delivery from the store, and makes its status. The memo and the index hold copies of that.

import type { Command } from '../protocol/command';
import { presentStatus, revisionOf } from '../protocol/present';
import type { Reason } from '../protocol/reasons';
import { batchTerms } from '../protocol/rules/batch-log';
import type { Snapshot, StepView } from '../protocol/snapshot';
import { isOpen, overallState } from '../protocol/states';
import type { Status } from '../protocol/status';
import { inDependencyOrder } from '../protocol/step-order';
import { emptySnapshot, firstSnapshot } from '../protocol/view';
import { readOwnBatchLog } from '../store/batch-log';
import { StepJournals } from '../store/journal';
import { type Artifact, readArtifact, readIntent, readTombstone, type Tombstone } from '../store/records';
import type { Store } from '../store/store';
import { type DestinationTerms, type Records, StoredStep } from './stored-step';

export interface Sources {
  store: Store;
  destinations: { get(name: string): Promise<DestinationTerms | undefined> };
}

/** Runs whose rows the index may lack: no worker has seen them, one is at work on them, or they were stopped or refused. */
export type RunKind = 'recorded' | 'running' | 'cut-short';

/** `client/run-reader.ts` provides it. */
export interface RunReader {
  /** The latest run's memo; nothing when there is no run. `command` gives its argument, if that is valid. */
  read(
    workflowId: string,
  ): Promise<{ snapshot: Snapshot; command(): Promise<Command | undefined> } | undefined>;
  /** Newest first. */
  list(kind: RunKind, subject?: string): AsyncIterable<Status>;
}

/** `reason`: why the preparation stopped. */
export function makeSnapshot(
  { intent, artifact, batch }: Records,
  steps: StepView[],
  reason?: Reason,
): Snapshot {
  const snapshot: Snapshot = {
    ...firstSnapshot(intent.command, Date.parse(intent.recordedAt), 0, intent),
    definition: intent.definition,
    digest: intent.digest,
    keyExpiresAt: intent.keyExpiresAt,
    batchRun: batch && batchTerms(batch.entries, intent).run,
    reason,
    artifact: artifact && {
      digest: artifact.digest,
      bytes: artifact.bytes,
      filename: artifact.filename,
      template: artifact.lineage.template,
      at: artifact.at,
      mediaType: artifact.mediaType,
      attachments: artifact.attachments?.length,
    },
    steps,
  };
  return { ...snapshot, state: overallState(snapshot) };
}

export interface Stored {
  command: Command;
  artifact?: Artifact;
  /** An open state is the one that a run would show. Whether there is a run, only Temporal knows. */
  snapshot: Snapshot;
  steps: StoredStep[];
  /** It is a row of an express batch that has yet to end, and so needs no run of its own. */
  isInExpressLane: boolean;
}

export type Loaded = Stored | Tombstone | undefined;

export async function loadDelivery(
  { store, destinations }: Sources,
  workflowId: string,
  now = Date.now(),
): Promise<Loaded> {
  const intent = await readIntent(store, workflowId);
  let stored: Stored | undefined;
  if (intent) {
    const { command } = intent;
    const loaded = new Map<string, StoredStep>();
    const records: Records = { workflowId, intent, batch: await readOwnBatchLog(store, intent) };
    // Last first, so that no step is seen to have gone without what let it go.
    for (const spec of inDependencyOrder(command.deliveries).reverse()) {
      const journals = await new StepJournals(store, workflowId, spec.id).refresh();
      const destination = await destinations.get(spec.destination);
      const step = new StoredStep(records, spec, journals, destination, loaded);
      loaded.set(spec.id, await step.readApproval(store));
    }
    // After the journals, so that no send is seen without its document.
    records.artifact = await readArtifact(store, workflowId);
    const steps = command.deliveries.flatMap(({ id }) => loaded.get(id) ?? []);
    const views = steps.map((step) => step.view(now));
    const part = records.batch?.parts.find(({ position }) => position === intent.batchPart);
    const isInExpressLane = Boolean(part?.add.express && !part.end);
    stored = {
      command,
      artifact: records.artifact,
      steps,
      snapshot: makeSnapshot(records, views),
      isInExpressLane,
    };
  }
  // Last, since an erasure writes it before it deletes anything.
  return (await readTombstone(store, workflowId)) ?? stored;
}

export const interrupted = (snapshot: Snapshot): Snapshot =>
  isOpen(snapshot.state) ? { ...snapshot, state: 'interrupted' } : snapshot;

/**
 * The store alone says how a delivery has settled. Of an open one, Temporal says whether a run is at work on it, and
 * what stops that run. A memo that is up to date is taken, since its worker also knew which destinations are down.
 */
export function currentSnapshot({ snapshot, isInExpressLane }: Stored, run: Snapshot | undefined): Snapshot {
  if (!isOpen(snapshot.state) || (!run && isInExpressLane)) return snapshot;
  if (!run || run.state === 'interrupted' || !(run.digest || isOpen(run.state))) return interrupted(snapshot);
  if (run.digest !== snapshot.digest) return snapshot;
  const stopped = { ...snapshot, reason: run.reason };
  if (revisionOf(run) < revisionOf(snapshot)) return { ...stopped, state: overallState(stopped) };
  const steps = run.steps.map((step, index) => (step.abridged && snapshot.steps[index]) || step);
  return { ...stopped, state: run.state, steps };
}

/** Where the store has nothing, the run is all there is: no worker has stored its command yet, or one has refused it. */
export function makeStatus(
  workflowId: string,
  loaded: Loaded,
  run: Snapshot | undefined,
): Status | undefined {
  if (loaded && 'erasedAt' in loaded)
    return presentStatus(
      workflowId,
      emptySnapshot({ state: 'erased', digest: loaded.digest }, Date.parse(loaded.erasedAt)),
    );
  const snapshot = loaded ? currentSnapshot(loaded, run) : run;
  return snapshot && presentStatus(workflowId, snapshot);
}

/** Temporal is asked only about what has not settled. Without `runs`, an open delivery is taken to have a run. */
export async function completeStatus(
  workflowId: string,
  loaded: Loaded,
  runs?: RunReader,
): Promise<Status | undefined> {
  const stored = loaded && 'snapshot' in loaded ? loaded.snapshot : undefined;
  if (!runs || (loaded && !isOpen(stored?.state ?? 'erased'))) return makeStatus(workflowId, loaded, stored);
  const run = (await runs.read(workflowId))?.snapshot;
  // A run with no digest recorded nothing, and left the key free.
  return makeStatus(workflowId, loaded, run?.digest ? run : undefined);
}

export const loadStatus = async (
  sources: Sources,
  workflowId: string,
  runs?: RunReader,
): Promise<Status | undefined> => completeStatus(workflowId, await loadDelivery(sources, workflowId), runs);
