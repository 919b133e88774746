import type { Parcel } from '../delivery/stored-step';
import type { FileFacts, SentFile, Shipment } from '../destinations/adapter';
import { cleanFinding } from '../destinations/answers';
import { ONE_FILE_ONLY } from '../destinations/check';
import type { Destination } from '../destinations/destinations';
import { TimedCall } from '../destinations/timed-call';
import type { Advanced, AdvanceInput } from '../protocol/activities';
import { iso } from '../protocol/clock';
import { filesOf } from '../protocol/files';
import { effectKeyOf } from '../protocol/identity';
import type { Failure, Finding } from '../protocol/journal';
import { describeProblems, messageOf, problemsOf } from '../protocol/problems';
import { mayLeaveOutDeferred } from '../protocol/rules/decide';
import { clearedByAbsence, type Question } from '../protocol/rules/doubt';
import { claimsInDoubt } from '../protocol/rules/ledger';
import { withdrawalTarget, workingEffect } from '../protocol/rules/permissions';
import type { Artifact, StoredFile } from '../store/records';
import { registerKey } from '../store/report-keys';
import { Attempt, wasOvertaken } from './attempt';
import type { Dependencies } from './dependencies';
import { verifiedBytes } from './document';
import { refreshRun, type Step, StoredDelivery, stopIfErased } from './step';
import { stepResult } from './step-result';

/**
 * Makes the step's next move if it is due: at most one effect at the destination. Safe to repeat at any time.
 * `inHand` may be out of date, like anything that was read: a claim succeeds only where the journal still ends.
 */
export async function advance(
  deps: Dependencies,
  workflowId: string,
  { stepId, queued, unserved, parked, ...known }: AdvanceInput,
  inHand?: StoredDelivery,
): Promise<Advanced> {
  const delivery = inHand ?? (await StoredDelivery.load(deps, workflowId, known));
  const [step, linked] = await Promise.all([delivery.step(stepId), delivery.linkedSteps()]);
  const report = (options?: { queued: boolean }): Advanced => ({
    ...stepResult(step, options),
    ...(linked.length && { others: linked.flatMap((other) => (other === step ? [] : stepResult(other))) }),
  });
  // Through the destination's queue the move may reach a worker that knows more of the outage than this one.
  if (parked) return report({ queued: true });
  const { destination, parcel } = step;
  const { artifact } = delivery;
  const now = deps.clock.now();
  const move = step.nextMove(now);
  // A review cannot be taken back, and a worker that has the destination may need none.
  if (move.do === 'review' && !step.isConfigured && !unserved && !step.journals.working.ledger.review) {
    const { plan, ...result } = report();
    return { ...result, plan: { ...plan, queued: true } };
  }

  if ((move.do === 'send' || move.do === 'look-up') && move.at <= now && destination && artifact && parcel) {
    const { limits } = deps;
    const release = !limits
      ? () => {}
      : queued
        ? await limits.admitQueuedCall(destination, delivery.intent.command.subject)
        : limits.admitCall(destination);
    if (!release) return report({ queued: true });
    const ready = { step, destination, artifact, parcel };
    await (move.do === 'send'
      ? step.asProbe(() => sendOrWithdraw(ready))
      : lookUp(ready, move.question)
    ).finally(release);
  }

  await step.conclude({ review: true });
  // A report goes into the send's journal, which no write to a withdrawal's reads again.
  if (step.journals.withdrawals.length) await step.journals.send.refresh();
  for (const each of await delivery.refreshLinkedSteps()) await each.conclude({ review: false });
  await stopIfErased(deps, workflowId);
  await deps.checkpoints?.recheck(delivery.restores);
  return report();
}

/** A step that has all it needs to reach its destination. */
interface ReadyStep {
  step: Step;
  destination: Destination;
  artifact: Artifact;
  parcel: Parcel;
}

const factsOf = ({ filename, digest, bytes, mediaType }: StoredFile): FileFacts => ({
  filename,
  digest,
  size: bytes,
  ...(mediaType && { mediaType }),
});

function shipment({ step, destination, parcel }: ReadyStep, effectKey: string): Shipment<unknown> {
  const { workflowId, intent } = step.delivery;
  const { document, attachments, message } = parcel;
  return {
    effectKey,
    workflowId,
    stepId: step.id,
    recordedAt: intent.recordedAt,
    params: destination.parseParams(step.spec.params),
    document: factsOf(document),
    ...(attachments.length && { attachments: attachments.map(factsOf) }),
    ...(message && { message }),
  };
}

/** Why no request can be made at all. */
function obstacleOf({ step, destination }: ReadyStep): Failure | undefined {
  if (destination.trouble) return { kind: 'credentials', message: destination.trouble };
  const problems = problemsOf(() => destination.parseParams(step.spec.params));
  return problems.length ? { kind: 'invalid', message: describeProblems(problems) } : undefined;
}

/** Why the destination would get less than the step asks for. */
function shortfallOf({ step, destination, parcel }: ReadyStep): Failure | undefined {
  if (parcel.attachments.length && !destination.takesSeveralFiles)
    return { kind: 'invalid', message: `files: ${ONE_FILE_ONLY}` };
  if (destination.isMail && step.spec.params.message && !parcel.message)
    return { kind: 'invalid', message: 'params.message: the template had none of that name' };
  return undefined;
}

function sendOrWithdraw(ready: ReadyStep): Promise<void> {
  const { deps, intent } = ready.step.delivery;
  if (ready.step.journals.withdrawals.length) return withdraw(ready);
  const bytes = filesOf(ready.parcel).reduce((sum, file) => sum + file.bytes, 0);
  return deps.limits?.withDocument(intent.command.subject, bytes, () => send(ready)) ?? send(ready);
}

async function send(ready: ReadyStep): Promise<void> {
  const { step, destination, artifact, parcel } = ready;
  const attempt = new Attempt(step, destination);
  const obstacle = obstacleOf(ready) ?? shortfallOf(ready);
  if (obstacle) return attempt.miss(obstacle);
  const { attachments: _, ...request } = shipment(ready, step.facts().send.key);
  const { asksForReports } = step;
  const { generation } = step.journals.send.ledger;
  const files: SentFile[] = [];
  for (const file of filesOf(parcel)) {
    const bytes = await verifiedBytes(step.delivery, artifact, file);
    if (typeof bytes === 'string') return attempt.miss({ kind: 'integrity', message: bytes });
    files.push({ ...factsOf(file), bytes });
  }
  const [document, ...attachments] = files as [SentFile, ...SentFile[]];
  const { deps, workflowId } = step.delivery;
  const reportSecret = asksForReports && (await registerKey(deps.store, workflowId, step.id, generation));
  const { ledger, terms } = step.facts().send;
  const leavesOutDeferred = destination.isMail && mayLeaveOutDeferred(ledger, terms, deps.clock.now());
  const sending = {
    ...request,
    document,
    ...(attachments.length && { attachments }),
    ...(reportSecret && { reportSecret }),
    ...(leavesOutDeferred && { leavesOutDeferred }),
  };
  return attempt.run((call) => destination.adapter.send(sending, call));
}

async function withdraw(ready: ReadyStep): Promise<void> {
  const { step, destination } = ready;
  const obstacle = obstacleOf(ready) ?? (await confirmReference(ready));
  const attempt = new Attempt(step, destination);
  if (obstacle) return attempt.miss(obstacle);
  const facts = step.facts();
  const { receipt } = withdrawalTarget(facts);
  const perform = destination.adapter.withdraw?.bind(destination.adapter);
  if (!perform || !receipt || !facts.withdrawal)
    throw new Error('A withdrawal needs a receipt and an adapter that can withdraw');
  if (facts.withdrawable?.byReference && !receipt.reference) {
    const message = 'the destination has given no reference for this document, so nothing was withdrawn';
    return attempt.miss({ kind: 'invalid', message });
  }
  const deliveredKey = effectKeyOf(step.delivery.workflowId, step.id, receipt.generation);
  const request = { ...shipment(ready, facts.withdrawal.key), deliveredKey, reference: receipt.reference };
  return attempt.run((call) => perform(request, call));
}

/** Asks the destination for a document that only a reviewer has seen. What it finds is kept, so a replay sends the same. */
async function confirmReference(ready: ReadyStep): Promise<Failure | undefined> {
  const facts = ready.step.facts();
  const { receipt, needsLookup } = withdrawalTarget(facts);
  if (!needsLookup || claimsInDoubt(workingEffect(facts).ledger).length) return undefined;
  for (let generation = receipt?.generation ?? 0; generation >= 1; generation--) {
    const finding = await lookUp(ready, { generation, claims: [], settleMs: 0, provesAbsence: false });
    if (finding.status === 'found') break;
    if (finding.status === 'cannot-tell' && facts.withdrawable?.byReference)
      return { kind: 'transient', message: `could not confirm the reference: ${finding.message}` };
  }
  return undefined;
}

async function lookUp(ready: ReadyStep, question: Question): Promise<Finding> {
  const { step, destination } = ready;
  const { deps, workflowId, attemptId } = step.delivery;
  const { generation } = question;
  const journal = step.journals.send;
  const since = journal.length;
  const startedAt = deps.clock.now();
  const timer = new TimedCall(deps.clock, destination.timeoutMs);
  const cannotTell = (message: string): Finding => ({ status: 'cannot-tell', message });
  const ask = async (): Promise<Finding | undefined> =>
    destination.adapter.lookup?.(shipment(ready, effectKeyOf(workflowId, step.id, generation)), {
      signal: timer.signal,
    });
  const answer = await Promise.race([
    ask().catch((error: unknown) => cannotTell(messageOf(error))),
    timer.overdue.then(() => cannotTell(timer.timeoutMessage)),
  ]);
  timer.stop();

  const finding = cleanFinding(answer, destination);
  const clears = finding.status === 'absent' ? clearedByAbsence(question, startedAt) : [];
  await journal.append(
    { type: 'finding', generation, startedAt: iso(startedAt), finding, clears },
    step.writer(journal),
  );
  const isNews = finding.status === 'found' || clears.length > 0;
  if (isNews && wasOvertaken(journal, attemptId, since)) await refreshRun(deps, workflowId);
  return finding;
}
