import type { AdvanceInput, StepReport } from '../protocol/reports';
import type { Dependencies } from './dependencies';
import type { Destination } from './destinations/destinations';
import { lookUp, sendOrWithdraw } from './moves';
import { reportOn } from './report';
import { StoredDelivery, stopIfErased } from './stored-delivery';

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
