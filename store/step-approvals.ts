// A step's own approvals, and the notes of its destination. None is taken back, so they need no place in the journal.
import type { z } from 'zod';
import { stepApproval } from '../protocol/stored/approvals';
import { approvalKey } from './layout';
import { encodeRecord, readRecord } from './records';
import type { Store } from './store';

type StepApproval = z.output<typeof stepApproval>;

export class StepApprovals {
  /** As far as they have been read. */
  readonly records: StepApproval[] = [];

  constructor(
    private readonly workflowId: string,
    private readonly stepId: string,
  ) {}

  async refresh(store: Store): Promise<void> {
    for (let position = this.records.length; ; position++) {
      const record = await readRecord(
        store,
        approvalKey(this.workflowId, this.stepId, position),
        stepApproval,
      );
      if (!record) return;
      this.records[position] = record;
    }
  }

  /** Appends right after those that were read, or fails to. Either way it then reads what is there. */
  async tryAppend(store: Store, record: Omit<StepApproval, 'v'>): Promise<void> {
    await store.putIfAbsent(
      approvalKey(this.workflowId, this.stepId, this.records.length),
      encodeRecord({ v: 3, ...record }),
    );
    await this.refresh(store);
  }

  has(actionKey: string): boolean {
    return this.records.some(({ action }) => action?.key === actionKey);
  }

  /** For an approval whose writer could not tell: the destination as it was last noted by then, or else first after. */
  destinationAt(time: string): string | undefined {
    const known = this.records.filter(({ destination }) => destination);
    return (known.findLast(({ at }) => at <= time) ?? known[0])?.destination;
  }
}
