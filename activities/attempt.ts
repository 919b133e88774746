import { inSpan } from '../config/tracing';
import type { EffectCall, Refusal } from '../destinations/adapter';
import { cleanOutcome } from '../destinations/answers';
import type { Destination } from '../destinations/destinations';
import { TimedCall } from '../destinations/timed-call';
import { iso } from '../protocol/clock';
import type { Draft, Failure, Outcome } from '../protocol/journal';
import { messageOf } from '../protocol/problems';
import { decide, findHold } from '../protocol/rules/decide';
import { SEND_ALLOWANCE_MS } from '../protocol/rules/doubt';
import { type Effect, workingEffect } from '../protocol/rules/permissions';
import type { Journal, Writer } from '../store/journal';
import { readTombstone } from '../store/records';
import { refreshRun, type Step } from './step';

/** Hands the request to the adapter. */
export type Perform = (call: EffectCall) => Promise<Outcome>;

/** One try at a send or a withdrawal. This is the only place that lets an adapter cause an effect. */
export class Attempt {
  private readonly journal: Journal;
  private readonly writer: Writer;
  private effect: Effect;
  private claiming?: Promise<void>;
  /** The position of our claim. */
  private claimed?: number;
  /** `claim()` has returned, so the effect may exist. */
  private released = false;
  /** The store failed while the claim was written, which is no fault of the destination's. */
  private storeError?: unknown;
  private ended = false;

  constructor(
    private readonly step: Step,
    private readonly destination: Destination,
  ) {
    this.journal = step.journals.working;
    this.writer = step.writer(this.journal);
    this.effect = workingEffect(step.facts());
  }

  async run(perform: Perform): Promise<void> {
    const timer = new TimedCall(this.writer.clock, this.destination.timeoutMs);
    const claim: EffectCall['claim'] = (refused) => {
      this.claiming ??= this.claim(timer, refused).finally(() => this.ended || timer.restart());
      return this.claiming;
    };
    const answer = (async (): Promise<unknown> => {
      if (!this.destination.adapter.claimsItself) await claim();
      const { name, type } = this.destination;
      const attributes = {
        'z29c.destination': name,
        'z29c.destination.type': type,
        'z29c.workflow_id': this.step.delivery.workflowId,
      };
      return inSpan(
        this.journal === this.step.journals.send ? 'send' : 'withdraw',
        { attributes },
        async (note) => {
          const outcome = await perform({ signal: timer.signal, claim });
          note?.({ 'z29c.outcome': cleanOutcome(outcome, this.destination).status });
          return outcome;
        },
      );
    })().catch((error: unknown): Outcome => ({ status: 'unknown', message: messageOf(error) }));

    const first = await Promise.race([answer, timer.overdue]);
    this.ended = true;
    timer.stop();
    await this.claiming?.catch(() => {});
    if (first !== 'overdue') return this.record(first);
    if (!this.released) return this.record({ status: 'unknown', message: timer.timeoutMessage });
    // The adapter may still send. Until it returns, its claim has no outcome, so no look-up can clear it.
    answer.then((late) => this.record(late, true)).catch((error: unknown) => this.writer.onWriteError(error));
  }

  /** Records a failure before the claim, unless another execution has moved the step on. */
  async miss(failure: Failure): Promise<void> {
    const { generation } = this.effect.ledger;
    while (this.maySend(this.writer.clock.now())) {
      if (await this.journal.tryAppend({ type: 'miss', generation, failure }, this.writer)) return;
    }
  }

  private maySend(now: number): boolean {
    const { ledger } = this.journal;
    const move = decide(ledger, this.effect.terms, now);
    // Another generation has another key than the request that we hold.
    return move.do === 'send' && move.at <= now && ledger.generation === this.effect.ledger.generation;
  }

  private async claim(timer: TimedCall, refused?: Refusal[]): Promise<void> {
    const { clock } = this.writer;
    const { route, deadline = Number.POSITIVE_INFINITY } = this.effect.terms;
    const checkTimer = (): void => {
      if (this.ended || timer.signal.aborted) throw new Error(timer.timeoutMessage);
    };
    checkTimer();
    // Until the claim is stored, the wait is ours and not the destination's.
    timer.stop();
    // Connecting may have taken long. A pause that is seen here costs the step no try.
    await this.readTermsAgain();
    let sendBy = 0;
    while (this.claimed === undefined) {
      const now = clock.now();
      if (!route || !this.maySend(now)) throw new Error('the journal no longer allows this send');
      sendBy = Math.min(now + SEND_ALLOWANCE_MS, deadline);
      const { endpoint, requestDigest, contract } = route;
      const { generation, entries } = this.journal.ledger;
      const claim = {
        type: 'claim',
        generation,
        requestDigest,
        endpoint,
        contract,
        sendBy: iso(sendBy),
        ...(refused?.length && { refused }),
      } as const;
      try {
        if (await this.journal.tryAppend(claim, this.writer, now)) this.claimed = entries.length;
      } catch (error) {
        this.storeError = error;
        throw error;
      }
    }

    // We may have been frozen for any length of time since the decision.
    const { deps, workflowId, restores } = this.step.delivery;
    await deps.checkpoints?.confirm(this.journal.keyAt(this.claimed), restores);
    if (await readTombstone(deps.store, workflowId)) throw new Error('the delivery was erased');
    await this.readTermsAgain();
    const { terms } = this.effect;
    if (terms.cancelledBy || terms.gate !== 'open' || findHold(terms, clock.now()))
      throw new Error('it was stopped just before it would have gone');
    if (clock.now() > sendBy) throw new Error('the claim took too long to store, so nothing was sent');
    checkTimer();
    this.released = true;
  }

  /** No conditional write orders a claim with its batch's pause, or with news of the step that it stands in for. This read does. */
  private async readTermsAgain(): Promise<void> {
    const { step } = this;
    if (this.journal !== step.journals.send || !(step.delivery.batch || step.spec.fallbackFor)) return;
    await step.refreshTerms().catch((error: unknown) => {
      this.storeError = error;
      throw error;
    });
    this.effect = { ...this.effect, terms: { ...this.effect.terms, ...step.holds(), ...step.gate() } };
  }

  /** `late`: the activity has returned without this answer. */
  private async record(answer: unknown, late = false): Promise<void> {
    let outcome = cleanOutcome(answer, this.destination);
    if (!this.released && outcome.status === 'unknown') {
      outcome = { ...outcome, status: 'no-effect', kind: 'transient' };
    }
    if (this.claimed !== undefined) {
      return this.recordFact({ type: 'outcome', claim: this.claimed, outcome }, this.claimed, late);
    }
    if (outcome.status === 'accepted') {
      // The adapter met the effect of an earlier attempt before it came to its claim.
      const { generation } = this.effect.ledger;
      const startedAt = iso(this.writer.clock.now());
      const finding = { ...outcome, status: 'found' } as const;
      const found = { type: 'finding', generation, startedAt, finding, clears: [] } satisfies Draft;
      return this.recordFact(found, this.journal.length, late);
    }
    if (this.storeError) throw this.storeError;
    if (outcome.status === 'no-effect') {
      const { status, ...failure } = outcome;
      await this.miss(failure);
    }
  }

  /** No workflow may be waiting for this writer any more, and the run may even have closed. */
  private async recordFact(fact: Draft, since: number, late: boolean): Promise<void> {
    await this.journal.append(fact, this.writer);
    if (late || wasOvertaken(this.journal, this.writer.attemptId, since))
      await refreshRun(this.step.delivery.deps, this.step.delivery.workflowId);
  }
}

/** Whether another execution has taken the step over, or a reviewer has closed it, from this position on. */
export const wasOvertaken = (journal: Journal, attemptId: string, position: number): boolean =>
  journal.ledger.entries
    .slice(position)
    .some((entry) => (entry.type === 'decision' ? entry.action.action === 'waive' : entry.by !== attemptId));
