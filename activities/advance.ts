import type { Shipment } from '../destinations/adapter';
import { cleanFinding } from '../destinations/answers';
import type { Destination } from '../destinations/destinations';
import { TimedCall } from '../destinations/timed-call';
import type { AdvanceInput, StepReport } from '../protocol/activities';
import { iso } from '../protocol/clock';
import { effectKeyOf } from '../protocol/identity';
import type { Finding } from '../protocol/journal';
import { describeProblems, messageOf, problemsOf } from '../protocol/problems';
import { clearedByAbsence, type Question } from '../protocol/rules/doubt';
import type { Artifact } from '../store/records';
import { Attempt, announce, wasOvertaken } from './attempt';
import type { Dependencies } from './dependencies';
import { verifiedBytes } from './document';
import { reportOn } from './report';
import { type Step, StoredDelivery, stopIfErased } from './step';

/** Decides whether a call may use a slot of the shared task queue. It returns how to give the slot back. */
export type Admit = (destination: Destination) => (() => void) | undefined;

/** Makes the step's next move if it is due: at most one call to the destination. Safe to repeat at any time. */
export async function advance(
  deps: Dependencies,
  workflowId: string,
  { stepId, queued, ...known }: AdvanceInput,
  admit: Admit,
): Promise<StepReport> {
  const delivery = await StoredDelivery.load(deps, workflowId, known);
  const step = await delivery.step(stepId);
  const { destination } = step;
  const { artifact } = delivery;
  const now = deps.clock.now();
  const move = step.nextMove(now);

  if ((move.do === 'send' || move.do === 'look-up') && move.at <= now && destination && artifact) {
    const release = queued ? () => {} : admit(destination);
    if (!release) {
      const { view, plan } = reportOn(step);
      return { view, plan: { ...plan, queued: true } };
    }
    const ready = { step, destination, artifact };
    await (move.do === 'send' ? sendOrWithdraw(ready) : lookUp(ready, move.question)).finally(release);
  }

  await step.conclude({ review: true });
  await stopIfErased(deps, workflowId);
  return reportOn(step);
}

// The three things that a step asks of its destination.

/** A step that has all it needs to reach its destination. */
export interface ReadyStep {
  step: Step;
  destination: Destination;
  artifact: Artifact;
}

function shipment({ step, destination, artifact }: ReadyStep, effectKey: string): Shipment<unknown> {
  const { workflowId, intent } = step.delivery;
  return {
    effectKey,
    workflowId,
    stepId: step.id,
    recordedAt: intent.recordedAt,
    params: destination.parseParams(step.spec.params),
    document: { filename: artifact.filename, digest: artifact.digest, size: artifact.bytes },
  };
}

export async function sendOrWithdraw(ready: ReadyStep): Promise<void> {
  const { step, destination, artifact } = ready;
  const { adapter, trouble } = destination;
  const { send, withdrawal } = step.facts();
  const attempt = new Attempt(step, destination);
  if (trouble) return attempt.miss({ kind: 'credentials', message: trouble });
  const problems = problemsOf(() => destination.parseParams(step.spec.params));
  if (problems.length) return attempt.miss({ kind: 'invalid', message: describeProblems(problems) });

  if (withdrawal) {
    const withdraw = adapter.withdraw?.bind(adapter);
    const [receipt] = send.ledger.receipts;
    if (!withdraw || !receipt)
      throw new Error('A withdrawal needs a receipt and an adapter that can withdraw');
    const deliveredKey = effectKeyOf(step.delivery.workflowId, step.id, receipt.generation);
    const request = { ...shipment(ready, withdrawal.key), deliveredKey, reference: receipt.reference };
    return attempt.run((call) => withdraw(request, call));
  }

  const bytes = await verifiedBytes(step.delivery, artifact);
  if (typeof bytes === 'string') return attempt.miss({ kind: 'integrity', message: bytes });
  const request = shipment(ready, send.key);
  return attempt.run((call) => adapter.send({ ...request, document: { ...request.document, bytes } }, call));
}

export async function lookUp(ready: ReadyStep, question: Question): Promise<void> {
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
  if (isNews && wasOvertaken(journal, attemptId, since)) await announce(step.delivery);
}
