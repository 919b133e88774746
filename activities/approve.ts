import type { Approval } from '../protocol/action';
import { iso } from '../protocol/clock';
import { stopOf } from '../protocol/rules/decide';
import { type StoredVerdict, writeApproval } from '../store/records';
import type { Step } from './step';

/** Why the step cannot be approved. It names no revision, since what an approver saw is the document. */
function rejectionOf(step: Step, { artifactDigest }: Approval): string | undefined {
  const { artifact, deps } = step.delivery;
  const { approval, send } = step.facts();
  // A worker that lacks the destination cannot know that it asks for none.
  if (!step.needsApproval && step.isConfigured) return 'Nothing here waits for approval.';
  if (approval) return `${approval.author} has already approved it.`;
  if (step.journals.settled || stopOf(send.ledger, send.terms, deps.clock.now()))
    return 'It is too late: nothing more is sent.';
  if (!artifact) return 'The document has yet to be made, so nobody can have seen it.';
  if (artifactDigest === artifact.digest) return undefined;
  return `artifactDigest: is not that of this delivery's document, ${artifact.digest}. Look at that one first.`;
}

/** Approves those of the steps that wait for it. */
export async function approve(
  steps: Step[],
  action: Approval,
): Promise<Pick<StoredVerdict, 'status' | 'reason'>> {
  const isOurs = (step: Step): boolean => step.ownApproval?.action.key === action.key;
  for (const step of steps.filter((each) => !rejectionOf(each, action))) {
    const { deps, workflowId } = step.delivery;
    step.ownApproval = await writeApproval(deps.store, workflowId, step.id, action, iso(deps.clock.now()));
  }
  if (steps.some(isOurs)) return { status: 'applied' };
  const step = steps.find(({ needsApproval }) => needsApproval) ?? steps[0];
  return { status: 'rejected', reason: step && rejectionOf(step, action) };
}
