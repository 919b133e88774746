import pMap from 'p-map';
import { type ActionInput, parseAction, type Verdict } from '../protocol/action';
import type { ActionName } from '../protocol/action-table';
import { listDismissible } from '../protocol/attention';
import { shortHash } from '../protocol/identity';
import { isStepOpen, workingState } from '../protocol/states';
import type { Status, StepStatus } from '../protocol/status';
import type { ActOptions } from './act';
import type { Z29cClient } from './client';
import { isNamed, rootMessage } from './errors';

/** An action less what each row supplies. `step` limits it to the steps of that ID. */
export type Decision = { action: ActionName; key: string; author: string; step?: string } & Partial<
  Record<'reason' | 'evidence' | 'residualRisk' | 'reference', string> & { dependants: 'skip' | 'run' }
>;

export type RowVerdict = Verdict & { workflowId: string; step?: string; key?: string };

const PARALLEL_ACTIONS = 8;

/** The steps that the decision is about. Whether each still allows it is for the workflow to say. */
function stepsMeant({ action, step: id }: Decision, row: Status): StepStatus[] {
  const { steps } = row;
  if (id) return steps.filter((step) => step.id === id);
  if (action === 'dismiss') return listDismissible(row);
  if (action === 'withdraw' || action === 'link-duplicate') return steps.filter(({ receipt }) => receipt);
  return steps.filter((step) => workingState(step) === 'outcome-unknown');
}

/** One action for each step that the decision means, with a derived key and the revision that was seen. */
export function actionsFor(decision: Decision, row: Status): ActionInput[] {
  const { action, step } = decision;
  // The revision is part of it, so that the same decision on a later list is a new action.
  const key = (seen: Status | StepStatus): string =>
    shortHash('action', decision.key, row.workflowId, 'id' in seen ? seen.id : null, seen.revision);
  if (action === 'approve')
    return row.artifact ? [{ ...decision, action, key: key(row), artifactDigest: row.artifact.digest }] : [];
  // These are about a whole delivery, and a blocked step's revision changes with each try.
  if (!step && (action === 'cancel' || action === 'resume')) return [{ ...decision, action, key: key(row) }];
  return stepsMeant(decision, row).map((seen) => {
    const moves = isStepOpen(workingState(seen)) && workingState(seen) !== 'outcome-unknown';
    return {
      ...decision,
      key: key(seen),
      step: seen.id,
      stepRevision: moves && (action === 'cancel' || action === 'resume') ? undefined : seen.revision,
      ...(action === 'attach-receipt' && { artifactDigest: row.artifact?.digest }),
    } as ActionInput;
  });
}

/** Applies one decision to rows that `list` gave. Repeating the call repeats each action under its own key. */
export async function actOnMany(
  client: Z29cClient,
  rows: Status[],
  decision: Decision,
  options: ActOptions = {},
): Promise<RowVerdict[]> {
  const planned = rows.map((row) => ({ workflowId: row.workflowId, actions: actionsFor(decision, row) }));
  // A bad field is the same in every row, and must stop the decision before any of it is applied.
  for (const { actions } of planned) actions.forEach(parseAction);

  const verdicts = await pMap(
    planned,
    async ({ workflowId, actions }): Promise<RowVerdict[]> => {
      if (!actions.length)
        return [{ workflowId, status: 'rejected', reason: `It has no step that ${decision.action} is for.` }];
      return Promise.all(
        actions.map(async (action) => {
          const verdict = await client.act(workflowId, action, options).catch(
            (error: unknown): Verdict => ({
              status: isNamed(error, 'DeliveryNotFoundError') ? 'rejected' : 'pending',
              reason: rootMessage(error),
            }),
          );
          return { workflowId, step: action.step, key: action.key, ...verdict };
        }),
      );
    },
    { concurrency: PARALLEL_ACTIONS },
  );
  return verdicts.flat();
}
