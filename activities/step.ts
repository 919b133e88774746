import { StoredStep } from '../delivery/stored-step';
import type { Destination } from '../destinations/destinations';
import type { ActInput } from '../protocol/activities';
import { iso } from '../protocol/clock';
import { inDependencyOrder } from '../protocol/command';
import type { Entry } from '../protocol/journal';
import { ERASED_FAILURE } from '../protocol/names';
import { messageOf } from '../protocol/problems';
import { grantedDestination } from '../protocol/rules/approval';
import type { Outage, Route, Terms } from '../protocol/rules/contract';
import { decide, type Move } from '../protocol/rules/decide';
import { workingEffect } from '../protocol/rules/permissions';
import { type BatchLog, readOwnBatchLog } from '../store/batch-log';
import { isSuperseded } from '../store/corrections';
import { checkStoreId } from '../store/identity';
import { type Journal, StepJournals, type Writer } from '../store/journal';
import { deliveryPrefix } from '../store/layout';
import { type Artifact, type Intent, readArtifact, readIntent, readTombstone } from '../store/records';
import type { Breaker } from './breaker';
import type { Dependencies } from './dependencies';
import { recordLostTime } from './lost-time';

export class ErasedError extends Error {
  override readonly name = ERASED_FAILURE;

  constructor() {
    super('The delivery was erased.');
  }
}

/** Throws if the store has lost its latest writes. Returns the restores that were accepted. */
export const checkStore = async ({ checkpoints }: Dependencies): Promise<string[]> =>
  (await checkpoints?.check()) ?? [];

/** Deletes what an execution wrote after an erasure had passed, and stops that execution. */
export async function stopIfErased({ store }: Dependencies, workflowId: string): Promise<void> {
  if (!(await readTombstone(store, workflowId))) return;
  await store.delete(deliveryPrefix(workflowId));
  throw new ErasedError();
}

/** Asks a workflow to read its journals again. A failure loses nothing: the news is stored, and its timers go on. */
export async function refreshRun({ runs, log }: Dependencies, workflowId: string): Promise<void> {
  await runs.refresh(workflowId).catch((error: unknown) => {
    log.warn({ workflowId, error: messageOf(error) }, 'could not tell a workflow of news');
  });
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
    readonly batch: BatchLog | undefined,
    private readonly seen: ActInput['seen'],
    /** Those that had been accepted before anything here was read. */
    readonly restores: string[],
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
    const restores = await checkStore(deps);
    const [intent, artifact] = await Promise.all([
      readIntent(store, workflowId),
      readArtifact(store, workflowId),
    ]);
    if (intent)
      return new StoredDelivery(
        deps,
        workflowId,
        intent,
        artifact,
        await readOwnBatchLog(store, intent),
        seen,
        restores,
      );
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
    const step = await new Step(this, spec, journals, destination, earlier).readApproval(this.deps.store);
    await recordLostTime(step);
    // A journal that was restored from an older backup would make a sent document look unsent.
    if (journals.revision < (this.seen?.[id] ?? 0)) {
      await stopIfErased(this.deps, this.workflowId);
      throw new Error(`The store has lost journal entries of the step "${id}". Restore them.`);
    }
    await step.noteDestination();
    step.isSuperseded = !journals.settled && (await isSuperseded(this.deps.store, this.intent.command));
    return step;
  }
}

/** A delivery step as one execution sees it: its journals as far as they were read, under today's config. */
export class Step extends StoredStep<Destination, StoredDelivery> {
  /** It is a retry, and someone has corrected what it retries. */
  isSuperseded = false;
  private isProbing = false;

  override holds(): ReturnType<StoredStep['holds']> & Pick<Terms, 'superseded'> {
    return { ...super.holds(), superseded: this.isSuperseded };
  }

  /**
   * Notes the destination that an approval is asked for, and the one that has outdated an approval. Any other change is
   * left for `approve` to find, so that the approver hears of it.
   */
  async noteDestination(): Promise<void> {
    if (!this.needsApproval || this.journals.settled) return;
    const { records } = this.approvals;
    const { destination, destinationBasis } = this.whatGoes();
    const grants = this.batchTerms()?.grants ?? [];
    if (!destinationBasis || records.at(-1)?.destination === destinationBasis) return;
    if (!records.length && grants.length && grants.every((grant) => grantedDestination(grant, destination)))
      return;
    if (records.length && !grants.length && !records.some(({ action }) => action)) return;
    const { store, clock } = this.delivery.deps;
    await this.approvals.tryAppend(store, { at: iso(clock.now()), destination: destinationBasis });
  }

  private get breaker(): Breaker | undefined {
    return this.delivery.deps.breakers?.get(this.spec.destination);
  }

  /** Makes an attempt that `decide` has allowed. In an outage that uses up the probe, for all but this attempt. */
  async asProbe(attempt: () => Promise<void>): Promise<void> {
    this.isProbing = true;
    this.breaker?.noteProbe();
    await attempt().finally(() => {
      this.isProbing = false;
    });
  }

  private outage(): Outage | undefined {
    const last = this.journals.working.ledger.entries.at(-1);
    const outage = this.breaker?.outageFor(this.subject, last?.type === 'decision' ? Date.parse(last.at) : 0);
    if (!outage) return undefined;
    const since = Math.max(outage.since, Date.parse(last?.at ?? this.delivery.intent.recordedAt));
    return { ...outage, since, mayProbe: outage.mayProbe || this.isProbing };
  }

  protected override health(): Pick<Route, 'outage' | 'recoveredAt'> {
    return { outage: this.outage(), recoveredAt: this.breaker?.recoveredAt };
  }

  nextMove(now: number): Move {
    const { ledger, terms } = workingEffect(this.facts());
    return decide(ledger, terms, now);
  }

  writer(journal: Journal): Writer {
    const { deps, workflowId, attemptId, intent } = this.delivery;
    const kind = journal === this.journals.send ? 'send' : 'withdrawal';
    const where = { workflowId, stepId: this.id, destination: this.spec.destination, kind } as const;
    return {
      clock: deps.clock,
      attemptId,
      confirm: async () => deps.checkpoints?.recheck(this.delivery.restores),
      onAppend: (entry, ledger) => {
        deps.log.info({ ...where, attemptId, result: resultOf(entry) }, entry.type);
        deps.checkpoints?.owe();
        deps.onAppend?.({ ...where, intent, entry, ledger, computeHeldMs: () => this.computeHeldMs() });
        const { retry } = this.destination ?? {};
        const attempted = retry && { workflowId, subject: this.subject, retry, tries: ledger.tries.length };
        for (const id of (attempted && this.breaker?.observe(entry, attempted)) ?? [])
          void refreshRun(deps, id);
      },
      onWriteError: (error) =>
        deps.log.warn({ ...where, attemptId, error: messageOf(error) }, 'journal write failed'),
    };
  }

  /**
   * Writes the seal, or starts the review, that the journal calls for. Only the step's own activity
   * may start a review: to any other, a send that is in flight looks like a lost reply.
   */
  async conclude({ review }: { review: boolean }): Promise<void> {
    // After a restore, a receipt that was just found can bring a withdrawal to light.
    if (this.delivery.restores.length && this.journals.send.ledger.receipts.length)
      await this.journals.refreshWithdrawals();
    for (;;) {
      const journal = this.journals.working;
      const move = this.nextMove(this.delivery.deps.clock.now());
      if (move.do === 'seal') {
        await journal.tryAppend(
          { type: 'seal', state: move.state, reason: move.reason },
          this.writer(journal),
        );
      } else if (move.do === 'review' && review && !journal.ledger.review) {
        await journal.tryAppend({ type: 'review', reason: move.reason }, this.writer(journal));
      } else {
        return;
      }
    }
  }
}

/** An entry in a word. Its messages stay out of the log, since a destination may quote the document. */
function resultOf(entry: Entry): string | undefined {
  switch (entry.type) {
    case 'claim':
      return undefined;
    case 'miss':
      return entry.failure.kind;
    case 'outcome':
      return entry.outcome.status;
    case 'finding':
      return entry.finding.status;
    case 'report':
      return entry.report.status;
    case 'decision':
      return entry.action.action;
    case 'review':
    case 'seal':
      return entry.reason.code;
  }
}
