// After a restore, puts into a step's journals what may have happened to it in the time that the store has lost.
import { iso } from '../protocol/clock';
import type { Delivery } from '../protocol/command';
import { listPredecessors } from '../protocol/fallbacks';
import type { Draft } from '../protocol/journal';
import { settledState } from '../protocol/rules/decide';
import { workingEffect } from '../protocol/rules/permissions';
import { type Journal, StepJournals, type Writer } from '../store/journal';
import { isSealUnseen, type LostStep, readLoss, shortDigest } from '../store/lost-deliveries';
import type { Artifact, Intent } from '../store/records';
import { registerKey } from '../store/report-keys';
import type { Dependencies } from './dependencies';

interface Step {
  id: string;
  spec: Delivery;
  journals: StepJournals;
  asksForReports: boolean;
  delivery: {
    deps: Dependencies;
    workflowId: string;
    intent: Intent;
    artifact?: Artifact;
    restores: string[];
    step(id: string): Promise<Step>;
  };
  facts(): Parameters<typeof workingEffect>[0];
  writer(journal: Journal): Writer;
}

/** Left unused after a gap, since a worker that knew the lost entries may still write to the next few. */
const SPARE_POSITIONS = 1000;
/** Equal to no digest, endpoint or contract of today's, so no repeat counts as safe and no look-up proves absence. */
const UNKNOWN = 'unknown';

const gapIn = ({ ledger }: Journal, restore: string): number =>
  ledger.entries.findIndex(({ gap }) => gap?.restore === restore);

class Loss {
  constructor(
    private readonly step: Step,
    private readonly restore: string,
    private readonly shown: LostStep,
    private readonly isSameCommand: boolean,
    private readonly hasRun: boolean,
  ) {}

  async record(): Promise<void> {
    const { journals } = this.step;
    const { deps, workflowId } = this.step.delivery;
    const { generation, seal, receipt, withdrawalGeneration } = this.shown;
    const { send } = journals;
    while (gapIn(send, this.restore) < 0) {
      const isSettled =
        settledState(send.ledger) !== undefined && !(this.hasRun && isSealUnseen(journals, this.shown));
      if (isSettled && !this.hasRun) break;
      if (this.step.asksForReports) await registerKey(deps.store, workflowId, this.step.id, generation);
      const draft = isSettled ? this.note() : seal ? ({ type: 'seal', ...seal } as Draft) : this.claim(send);
      await this.appendGap(send, draft, isSettled ? undefined : receipt?.at);
    }
    await this.recordReceipt();
    if (withdrawalGeneration) await this.recordWithdrawal();
  }

  /** Also while the send has no receipt yet, so that no new request can come between that receipt and this gap. */
  private async recordWithdrawal(): Promise<void> {
    const { deps, workflowId } = this.step.delivery;
    const journals = await new StepJournals(deps.store, workflowId, this.step.id).refreshWithdrawals();
    while (!journals.withdrawals.some((journal) => gapIn(journal, this.restore) >= 0)) {
      const journal = journals.latestWithdrawal();
      if (settledState(journal.ledger)) break;
      await this.appendGap(journal, this.claim(journal));
    }
    await this.step.journals.refresh();
  }

  private appendGap(journal: Journal, draft: Draft, at?: string): Promise<boolean> {
    // Runs and the index ignore a status whose revision is lower than one that they have seen.
    const skip = SPARE_POSITIONS + Math.max(0, this.shown.revision - this.step.journals.revision);
    const entry = { ...draft, gap: { restore: this.restore, skip } } as Draft;
    return journal.tryAppend(entry, this.step.writer(journal), at ? Date.parse(at) : undefined);
  }

  /** It stands for whatever was sent. With no outcome it stays in doubt, like a frozen worker's. */
  private claim(journal: Journal): Draft {
    const isSend = journal === this.step.journals.send;
    // What a look-up finds under this key may be another command's document.
    const route = isSend && this.isSameCommand ? workingEffect(this.step.facts()).terms.route : undefined;
    return {
      type: 'claim',
      generation: Math.max(
        journal.ledger.generation,
        isSend ? this.shown.generation : (this.shown.withdrawalGeneration ?? 1),
      ),
      requestDigest: UNKNOWN,
      endpoint: route?.endpoint ?? UNKNOWN,
      contract: {
        version: route?.contract.version ?? UNKNOWN,
        lookup: route?.contract.lookup,
        clockSkewMs: 0,
      },
      sendBy: iso(this.step.delivery.deps.clock.now()),
    };
  }

  /** Changes nothing, and only carries the gap. */
  private note(): Draft {
    const { generation } = this.step.journals.send.ledger;
    const startedAt = iso(this.step.delivery.deps.clock.now());
    const finding = { status: 'cannot-tell', message: 'the store lost later entries' } as const;
    return { type: 'finding', generation, startedAt, finding, clears: [] };
  }

  /** Only beside the very bytes that went, which may first have to be made again. */
  private async recordReceipt(): Promise<void> {
    const { send } = this.step.journals;
    if (!this.shown.receipt) return;
    const { at, document, ...proof } = this.shown.receipt;
    if (document !== this.step.delivery.artifact?.digest) return;
    const claim = gapIn(send, this.restore);
    const outcome = { status: 'accepted', ...proof } as const;
    while (!send.ledger.receipts.length && send.ledger.entries[claim]?.type === 'claim')
      await send.tryAppend({ type: 'outcome', claim, outcome }, this.step.writer(send), Date.parse(at));
    await this.recordReports(proof.reference);
  }

  private async recordReports(reference: string | undefined): Promise<void> {
    const { send } = this.step.journals;
    for (const { at, ...report } of this.shown.reports ?? []) {
      const isKnown = (): boolean =>
        send.ledger.reports.some(
          ({ entry: { report: known } }) =>
            !known.lead && known.status === report.status && known.recipient === report.recipient,
        );
      while (send.ledger.receipts.length && !isKnown())
        await send.tryAppend(
          { type: 'report', generation: 1, report: { ...report, reference } },
          this.step.writer(send),
          Date.parse(at),
        );
    }
  }
}

/** The express lane sends no fallback for a step that a destination has taken. Only a run does, which Temporal would show. */
async function isLeftToRun({ spec, delivery }: Step): Promise<boolean> {
  for (const { id } of listPredecessors(spec, delivery.intent.command.deliveries)) {
    const { receipts, seal, entries } = (await delivery.step(id)).journals.send.ledger;
    if (receipts.length && !seal && !entries.some(({ gap }) => gap)) return true;
  }
  return false;
}

/** Safe to repeat. It comes before anything else is decided about the step. */
export async function recordLostTime(step: Step): Promise<void> {
  const { deps, workflowId, intent, restores } = step.delivery;
  for (const restore of restores) {
    const loss = await readLoss(deps.store, workflowId, restore);
    const shown = loss?.steps
      ? loss.steps.find(({ id }) => id === step.id)
      : loss && { id: step.id, revision: 1, generation: 1 };
    if (!loss || !shown || (!loss.steps && (await isLeftToRun(step)))) continue;
    const isSameCommand = loss.command === shortDigest(intent.digest);
    const { id, revision, generation } = shown;
    await new Loss(
      step,
      restore,
      isSameCommand ? shown : { id, revision, generation },
      isSameCommand,
      Boolean(loss.steps),
    ).record();
  }
}
