import type { Prepared, PrepareInput } from '../protocol/activities';
import { awaitsBounce } from '../protocol/fallbacks';
import { isStepOpen, overallState } from '../protocol/states';
import { listPrerequisites } from '../protocol/step-order';
import { advance } from './advance';
import type { Dependencies } from './dependencies';
import { prepare } from './prepare';
import type { StoredDelivery } from './step';

/**
 * What a delivery's run does when all goes well, with no run: `prepare`, and then one `advance` for each step. It never
 * waits or tries again. The caller gives a run to whatever this leaves open.
 */
export async function firstPass(
  deps: Dependencies,
  workflowId: string,
  input: PrepareInput,
): Promise<Prepared & { delivery?: StoredDelivery }> {
  let delivery: StoredDelivery | undefined;
  const prepared = await prepare(deps, workflowId, input, false, (loaded) => {
    // Loading it again also finds a correction that was made during the render, and a receipt that a restore has lost.
    if (!loaded.intent.command.corrects && !loaded.restores.length) delivery = loaded;
  });
  // Whoever recorded it first may be sending it now, and to us that would look like a lost reply.
  if (prepared.status !== 'open' || prepared.restarted || prepared.snapshot.reason) return prepared;

  const views = new Map(prepared.snapshot.steps.map((view) => [view.id, view]));
  const passes = new Map<string, Promise<void>>();
  const pass = (stepId: string): Promise<void> => {
    if (!passes.has(stepId)) passes.set(stepId, advanceOnce(stepId));
    return passes.get(stepId) as Promise<void>;
  };
  async function advanceOnce(stepId: string): Promise<void> {
    const { after = [], fallbackFor } = views.get(stepId) ?? {};
    await Promise.all(listPrerequisites({ id: stepId, after, fallbackFor }, [...views.values()]).map(pass));
    const view = views.get(stepId);
    // What a bounce releases is left to a run, which whoever took the report may be starting now.
    if (!view || !isStepOpen(view.state) || view.hold || awaitsBounce(view, [...views.values()])) return;
    // A rate holds over all workers, and only Temporal's queue can keep it.
    if ((await deps.destinations.get(view.destination))?.ratePerSecond) return;
    const result = await advance(deps, workflowId, { stepId, storeId: deps.storeId, queued: true }, delivery);
    for (const each of [result, ...(result.others ?? [])]) views.set(each.view.id, each.view);
  }
  // A send that is under way is waited for, even if another step's has failed.
  for (const result of await Promise.allSettled([...views.keys()].map(pass))) {
    if (result.status === 'rejected') throw result.reason;
  }
  const snapshot = { ...prepared.snapshot, steps: [...views.values()] };
  return { ...prepared, delivery, snapshot: { ...snapshot, state: overallState(snapshot) } };
}
