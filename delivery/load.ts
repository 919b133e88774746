// A delivery's status as the store has it, with no run to ask.

import { type Command, inDependencyOrder } from '../protocol/command';
import { presentStatus } from '../protocol/present';
import type { Reason } from '../protocol/reasons';
import type { Snapshot, StepView } from '../protocol/snapshot';
import { isOpen, overallState } from '../protocol/states';
import type { Status } from '../protocol/status';
import { emptySnapshot, firstSnapshot } from '../protocol/view';
import { readBatchOf } from '../store/batch-log';
import { StepJournals } from '../store/journal';
import { type Artifact, readArtifact, readIntent, readTombstone } from '../store/records';
import type { Store } from '../store/store';
import { type DestinationTerms, type Records, StoredStep } from './stored-step';

export interface Sources {
  store: Store;
  destinations: { get(name: string): Promise<DestinationTerms | undefined> };
}

/** `reason`: why the preparation stopped. */
export function snapshotOf({ intent, artifact }: Records, steps: StepView[], reason?: Reason): Snapshot {
  const snapshot: Snapshot = {
    ...firstSnapshot(intent.command, Date.parse(intent.recordedAt), 0, intent),
    definition: intent.definition,
    digest: intent.digest,
    keyExpiresAt: intent.keyExpiresAt,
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
}

export async function readStored(
  { store, destinations }: Sources,
  workflowId: string,
  now = Date.now(),
): Promise<Stored | { erasedAt: string; digest: string } | undefined> {
  const intent = await readIntent(store, workflowId);
  let stored: Stored | undefined;
  if (intent) {
    const { command } = intent;
    const loaded = new Map<string, StoredStep>();
    const records: Records = { workflowId, intent, batch: await readBatchOf(store, intent) };
    const inOrder = (ids: string[]): StoredStep[] => ids.flatMap((id) => loaded.get(id) ?? []);
    for (const spec of inDependencyOrder(command.deliveries)) {
      const journals = await new StepJournals(store, workflowId, spec.id).refresh();
      const destination = await destinations.get(spec.destination);
      const step = new StoredStep(records, spec, journals, destination, inOrder(spec.after));
      loaded.set(spec.id, await step.readApproval(store));
    }
    // After the journals, so that no send is seen without its document.
    records.artifact = await readArtifact(store, workflowId);
    const steps = inOrder(command.deliveries.map(({ id }) => id));
    const views = steps.map((step) => step.view(now));
    stored = { command, artifact: records.artifact, steps, snapshot: snapshotOf(records, views) };
  }
  // Last, since an erasure writes it before it deletes anything.
  return (await readTombstone(store, workflowId)) ?? stored;
}

/** For a delivery of which Temporal has no run. */
export const withoutRun = (snapshot: Snapshot): Snapshot =>
  isOpen(snapshot.state) ? { ...snapshot, state: 'interrupted' } : snapshot;

export const erasedStatus = (
  workflowId: string,
  { digest, erasedAt }: { digest: string; erasedAt: string },
): Status => presentStatus(workflowId, emptySnapshot({ state: 'erased', digest }, Date.parse(erasedAt)));
