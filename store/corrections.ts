import { CORRECTION_PROBLEM, type Command } from '../protocol/command';
import type { Problem } from '../protocol/problems';
import { readIntent } from './records';
import type { Store } from './store';

export async function correctionProblems(
  { subject, corrects }: Command,
  store: Store,
  runs: { status(workflowId: string): Promise<{ subject: string } | undefined> },
): Promise<Problem[]> {
  if (!corrects) return [];
  // The store outlives Temporal's record, and Temporal has it before any worker does.
  const owner =
    (await readIntent(store, corrects))?.command.subject ?? (await runs.status(corrects))?.subject;
  return owner === subject ? [] : [CORRECTION_PROBLEM];
}
