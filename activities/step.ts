import { loadDelivery } from '../delivery/load';
import { StoredStep } from '../delivery/stored-step';
import type { Destination } from '../destinations/destinations';
import type { ActInput } from '../protocol/activities';
import { iso } from '../protocol/clock';
import { hasFallbacks, listFallbacks } from '../protocol/fallbacks';
import type { Entry } from '../protocol/journal';
import { ERASED_FAILURE } from '../protocol/names';
import { messageOf } from '../protocol/problems';
import { grantedDestination } from '../protocol/rules/approval';
import type { Outage, Route, Terms } from '../protocol/rules/contract';
import { decide, type Move } from '../protocol/rules/decide';
import type { Turn } from '../protocol/rules/fallback';
import { workingEffect } from '../protocol/rules/permissions';
import { inDependencyOrder, listPrerequisites } from '../protocol/step-order';
import { type BatchLog, readOwnBatchLog } from '../store/batch-log';
import { isReplaced, isSuperseded, listAttempts } from '../store/corrections';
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
  private readonly loading = new Map<string, Promise<Step>>();
  private readonly loaded = new Map<string, Step>();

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
    const step = this.loading.get(id) ?? this.loadStep(id);
    this.loading.set(id, step);
    return step;
  }

  /** Each after those that it waits for. */
  steps(): Promise<Step[]> {
    return Promise.all(inDependencyOrder(this.intent.command.deliveries).map(({ id }) => this.step(id)));
  }

  /** All of its steps if it has fallbacks, since each then bears on the others. Otherwise none. */
  async linkedSteps(): Promise<Step[]> {
    return hasFallbacks(this.intent.command.deliveries) ? this.steps() : [];
  }

  /** Reads their journals again. Last first, so that no step is seen to have gone without what let it go. */
  async refreshLinkedSteps(): Promise<Step[]> {
    const steps = await this.linkedSteps();
    for (const { journals } of steps.toReversed()) await journals.refresh();
    return steps;
  }

  /** A retry may have waited for days since it was planned. */
  private async findSuperseder(id: string): Promise<Terms['superseded']> {
    const { command } = this.intent;
    if (!command.corrects) return undefined;
    if (await isSuperseded(this.deps.store, command)) return 'correction';
    for (const attempt of listAttempts(command).slice(0, -1)) {
      if (!hasFallbacks((await readIntent(this.deps.store, attempt))?.command.deliveries ?? [])) continue;
      const loaded = await loadDelivery(this.deps, attempt, this.deps.clock.now());
      const fallbacks = loaded && 'snapshot' in loaded ? listFallbacks({ id }, loaded.snapshot.steps) : [];
      if (fallbacks.some(({ state, receipt, doubts }) => doubts?.length || (receipt && state !== 'bounced')))
        return 'fallback';
    }
    return undefined;
  }

  private async loadStep(id: string): Promise<Step> {
    const { deliveries } = this.intent.command;
    const spec = deliveries.find((delivery) => delivery.id === id);
    if (!spec) throw new Error(`The stored intent has no step "${id}"`);
    const [journals, destination] = await Promise.all([
      new StepJournals(this.deps.store, this.workflowId, id).refresh(),
      this.deps.destinations.get(spec.destination),
      Promise.all(listPrerequisites(spec, deliveries).map((other) => this.step(other))),
    ]);
    const step = await new Step(this, spec, journals, destination, this.loaded).readApproval(this.deps.store);
    this.loaded.set(id, step);
    await recordLostTime(step);
    // A journal that was restored from an older backup would make a sent document look unsent.
    if (journals.revision < (this.seen?.[id] ?? 0)) {
      await stopIfErased(this.deps, this.workflowId);
      throw new Error(`The store has lost journal entries of the step "${id}". Restore them.`);
    }
    await step.noteDestination();
    if (!journals.settled) step.superseded = await this.findSuperseder(id);
    await step.readCorrections();
    return step;
  }
}

/** A delivery step as one execution sees it: its journals as far as they were read, under today's config. */
export class Step extends StoredStep<Destination, StoredDelivery> {
  superseded: Terms['superseded'];
  /** It is a fallback, and a correction has taken its place. */
  private isReplaced = false;
  private isProbing = false;

  /** Only once its turn has come, so that a delivery which stands by looks the same to those who read no corrections. */
  protected override turn(): Turn | undefined {
    const turn = super.turn();
    return turn?.gate === 'open' && this.isReplaced
      ? { ...turn, gate: 'skip', skipFor: 'fallback-replaced' }
      : turn;
  }

  async readCorrections(): Promise<void> {
    if (this.journals.settled || this.turn()?.gate !== 'open') return;
    this.isReplaced = await isReplaced(this.delivery.deps.store, this.delivery.intent.command, this.spec);
  }

  /** Reads again what can stop a send from outside its own journal. */
  async refreshTerms(): Promise<void> {
    await this.delivery.batch?.refresh();
    if (!this.spec.fallbackFor) return;
    await this.delivery.refreshLinkedSteps();
    await this.readCorrections();
  }

  override holds(): ReturnType<StoredStep['holds']> & Pick<Terms, 'superseded'> {
    return { ...super.holds(), superseded: this.superseded };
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
