import { settledState } from '../protocol/decide';
import { Journal } from './journal';
import { journalStem } from './layout';
import type { Store } from './store';

/** A step's journals: one for its send, and one for each withdrawal that was requested. */
export class StepJournals {
  readonly send: Journal;
  /** All but the last are sealed. The last may be empty: the next request goes there. */
  private readonly opened: Journal[] = [];

  constructor(
    private readonly store: Store,
    private readonly workflowId: string,
    private readonly stepId: string,
  ) {
    this.send = new Journal(store, journalStem(workflowId, stepId));
  }

  async refresh(): Promise<this> {
    await this.send.refresh();
    if (!this.send.ledger.receipts.length) return this;
    while ((await this.latestWithdrawal().refresh()).ledger.seal);
    return this;
  }

  /** The withdrawal that is under way or done, else the empty journal for the next one. */
  latestWithdrawal(): Journal {
    const last = this.opened.at(-1);
    if (last && !last.ledger.seal) return last;
    const next = new Journal(this.store, journalStem(this.workflowId, this.stepId, this.opened.length + 1));
    this.opened.push(next);
    return next;
  }

  get withdrawals(): Journal[] {
    return this.opened.filter((journal) => journal.length);
  }

  get all(): Journal[] {
    return [this.send, ...this.withdrawals];
  }

  /** The journal of what the step is working on. */
  get working(): Journal {
    return this.withdrawals.at(-1) ?? this.send;
  }

  get revision(): number {
    return this.all.reduce((sum, journal) => sum + journal.length, 1);
  }

  get settled(): boolean {
    return settledState(this.working.ledger) !== undefined;
  }
}
