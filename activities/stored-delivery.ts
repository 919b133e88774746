import { inDependencyOrder } from '../protocol/command';
import { ERASED_FAILURE } from '../protocol/names';
import type { ActInput } from '../protocol/reports';
import { type Artifact, readArtifact } from '../store/artifacts';
import { type Intent, readIntent } from '../store/intents';
import { deliveryPrefix } from '../store/layout';
import { StepJournals } from '../store/step-journals';
import { checkStoreId } from '../store/store-id';
import { readTombstone } from '../store/tombstones';
import type { Dependencies } from './dependencies';
import { Step } from './step';

export class ErasedError extends Error {
  override readonly name = ERASED_FAILURE;

  constructor() {
    super('The delivery was erased.');
  }
}

/** Deletes what an execution wrote after an erasure had passed, and stops that execution. */
export async function stopIfErased({ store }: Dependencies, workflowId: string): Promise<void> {
  if (!(await readTombstone(store, workflowId))) return;
  await store.delete(deliveryPrefix(workflowId));
  throw new ErasedError();
}

/** A delivery as the store has it, for the length of one execution. */
export class StoredDelivery {
  readonly attemptId: string;
  private readonly loaded = new Map<string, Promise<Step>>();

  constructor(
    readonly deps: Dependencies,
    readonly workflowId: string,
    readonly intent: Intent,
    public artifact: Artifact | undefined,
    private readonly seen: ActInput['seen'],
  ) {
    this.attemptId = deps.newAttemptId();
  }

  static async load(
    deps: Dependencies,
    workflowId: string,
    { storeId, seen }: Pick<ActInput, 'storeId' | 'seen'>,
  ): Promise<StoredDelivery> {
    checkStoreId(deps.storeId, storeId);
    const { store } = deps;
    const [intent, artifact] = await Promise.all([
      readIntent(store, workflowId),
      readArtifact(store, workflowId),
    ]);
    if (intent) return new StoredDelivery(deps, workflowId, intent, artifact, seen);
    await stopIfErased(deps, workflowId);
    throw new Error('The store does not hold this delivery. Check that it is mounted and whole.');
  }

  step(id: string): Promise<Step> {
    const step = this.loaded.get(id) ?? this.loadStep(id);
    this.loaded.set(id, step);
    return step;
  }

  /** Each after those that it waits for. */
  steps(): Promise<Step[]> {
    return Promise.all(inDependencyOrder(this.intent.command.deliveries).map(({ id }) => this.step(id)));
  }

  private async loadStep(id: string): Promise<Step> {
    const spec = this.intent.command.deliveries.find((delivery) => delivery.id === id);
    if (!spec) throw new Error(`The stored intent has no step "${id}"`);
    const [journals, destination, earlier] = await Promise.all([
      new StepJournals(this.deps.store, this.workflowId, id).refresh(),
      this.deps.destinations.get(spec.destination),
      Promise.all(spec.after.map((other) => this.step(other))),
    ]);
    // A journal that was restored from an older backup would make a sent document look unsent.
    if (journals.revision < (this.seen?.[id] ?? 0)) {
      await stopIfErased(this.deps, this.workflowId);
      throw new Error(`The store has lost journal entries of the step "${id}". Restore them.`);
    }
    return new Step(this, spec, journals, destination, earlier);
  }
}
