import { describeProblems } from '../protocol/problems';
import { type Reason, reasonOf } from '../protocol/reasons';
import type { Prepared, PrepareInput, StepReport } from '../protocol/reports';
import type { Snapshot } from '../protocol/snapshot';
import { isOpen, overallState } from '../protocol/states';
import { firstSnapshot } from '../protocol/view';
import { readArtifact } from '../store/artifacts';
import { checkStoreId, readStoreId } from '../store/store-id';
import { correctionProblems } from './corrections';
import type { Dependencies } from './dependencies';
import { generate } from './generate';
import { CONFLICT_MESSAGE, recordIntent } from './record-intent';
import { reportOn } from './report';
import type { Step } from './step';
import { StoredDelivery, stopIfErased } from './stored-delivery';

/** Records the intent, makes the document if there is none, and rebuilds the status from the store. */
export async function prepare(
  deps: Dependencies,
  workflowId: string,
  input: PrepareInput,
  notify: boolean,
): Promise<Prepared> {
  // Read again, since a store that was emptied under us would take an old intent for a new one.
  checkStoreId(await readStoreId(deps.store), input.storeId ?? deps.storeId);
  const recorded = await recordIntent(deps, workflowId, input);
  if (recorded.status !== 'recorded') return recorded;

  const { intent, restarted, conflict, keyExpiresAt } = recorded;
  const artifact = await readArtifact(deps.store, workflowId);
  const delivery = new StoredDelivery(deps, workflowId, intent, artifact, input.seen);
  const steps = await delivery.steps();
  const stopped = conflict ? undefined : await makeReady(delivery, steps);
  await stopIfErased(deps, workflowId);

  const reports = await Promise.all(
    intent.command.deliveries.map(async ({ id }) => reportOn(await delivery.step(id))),
  );
  const snapshot = { ...snapshotOf(delivery, reports, stopped), keyExpiresAt };
  if (conflict) {
    if (isOpen(snapshot.state)) snapshot.state = 'interrupted';
    return { status: 'refused', snapshot, type: 'KeyConflict', message: CONFLICT_MESSAGE };
  }
  const plans = Object.fromEntries(reports.map(({ view, plan }) => [view.id, plan]));
  return { status: 'open', snapshot, plans, restarted, notify };
}

/** Returns why the preparation stopped, if a person can mend that. */
async function makeReady(delivery: StoredDelivery, steps: Step[]): Promise<Reason | undefined> {
  const { deps, intent } = delivery;
  for (const step of steps) await step.conclude({ review: false });
  if (delivery.artifact || steps.every(({ journals }) => journals.settled)) return undefined;

  const problems = await correctionProblems(intent.command, deps.store, deps.runs);
  const reason = problems.length
    ? reasonOf('invalid-data', describeProblems(problems))
    : await generate(delivery);
  if (reason?.code !== 'invalid-data') return reason;
  for (const step of steps) {
    const journal = step.journals.send;
    // A claim means that a worker with another template did make the document.
    while (!step.journals.settled && !journal.ledger.claims.length) {
      await journal.tryAppend({ type: 'seal', state: 'failed', reason }, step.writer(journal));
    }
  }
  return reason;
}

function snapshotOf(
  { deps, intent, artifact }: StoredDelivery,
  reports: StepReport[],
  reason?: Reason,
): Snapshot {
  const snapshot: Snapshot = {
    ...firstSnapshot(intent.command, Date.parse(intent.recordedAt), 0),
    definition: intent.definition,
    digest: intent.digest,
    storeId: deps.storeId,
    reason,
    artifact: artifact && {
      digest: artifact.digest,
      bytes: artifact.bytes,
      filename: artifact.filename,
      template: artifact.lineage.template,
      at: artifact.at,
    },
    steps: reports.map(({ view }) => view),
  };
  return { ...snapshot, state: overallState(snapshot) };
}
