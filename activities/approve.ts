import type { Approval } from '../protocol/action';
import { iso } from '../protocol/clock';
import { changesSince } from '../protocol/rules/approval';
import { findStopCause } from '../protocol/rules/decide';
import { changesText } from '../protocol/words/approvals';
import type { StoredVerdict } from '../store/records';
import type { Step } from './step';

/** Why the step cannot be approved. It names no revision, since what an approver saw is the document. */
function rejectionOf(step: Step, { artifactDigest }: Approval): string | undefined {
  const { artifact, deps } = step.delivery;
  const { approval, send } = step.facts();
  // A worker that lacks the destination cannot know that it asks for none.
  if (!step.needsApproval && step.isConfigured) return 'Nothing here waits for approval.';
  if (approval) return `${approval.author} has already approved it.`;
  if (step.journals.settled || findStopCause(send.ledger, send.terms, deps.clock.now()))
    return 'It is too late: nothing more is sent.';
  if (!artifact) return 'The document has yet to be made, so nobody can have seen it.';
  if (artifactDigest === artifact.digest) return undefined;
  return `artifactDigest: is not that of this delivery's document, ${artifact.digest}. Look at that one first.`;
}

function record(
  { approvals, delivery: { deps } }: Step,
  destination: string | undefined,
  action?: Approval,
): Promise<void> {
  return approvals.tryAppend(deps.store, { at: iso(deps.clock.now()), action, destination });
}

/** An approval may have waited for a worker, whose config is newer than what the approver saw. */
async function noteUnseenChanges(step: Step, { author }: Approval): Promise<string[]> {
  const going = step.whatGoes();
  const at = iso(step.delivery.deps.clock.now());
  const changes = changesSince({ author, at }, step.approvals.records.at(-1)?.destination, going);
  if (changes.length) await record(step, going.destinationBasis);
  return changes;
}

/** Approves those of the steps that wait for it. */
export async function approve(
  steps: Step[],
  action: Approval,
): Promise<Pick<StoredVerdict, 'status' | 'reason'>> {
  const isOurs = (step: Step): boolean => step.approvals.has(action.key);
  const waits = (step: Step): boolean => !isOurs(step) && !rejectionOf(step, action);
  const changes = (
    await Promise.all(steps.filter(waits).map((step) => noteUnseenChanges(step, action)))
  ).flat();
  if (changes.length)
    return {
      status: 'rejected',
      reason: `${changesText({ changes })} Look at it again, and then approve it.`,
    };
  for (const step of steps) while (waits(step)) await record(step, step.whatGoes().destinationBasis, action);
  if (steps.some(isOurs)) return { status: 'applied' };
  const step = steps.find(({ needsApproval }) => needsApproval) ?? steps[0];
  return { status: 'rejected', reason: step && rejectionOf(step, action) };
}
