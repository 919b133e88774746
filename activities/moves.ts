// The three things that a step asks of its destination.
import { iso } from '../protocol/clock';
import { clearedByAbsence, type Question } from '../protocol/doubt';
import { effectKeyOf } from '../protocol/identity';
import type { Finding } from '../protocol/journal';
import { describeProblems, messageOf, problemsOf } from '../protocol/problems';
import type { Artifact } from '../store/artifacts';
import { cleanFinding } from './answers';
import { Attempt } from './attempt';
import type { Shipment } from './destinations/adapter';
import type { Destination } from './destinations/destinations';
import { verifiedBytes } from './generate';
import { announce, wasOvertaken } from './late-news';
import type { Step } from './step';
import { TimedCall } from './timed-call';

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
