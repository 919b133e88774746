import { useEffect, useRef } from 'react';
import { workingState } from '../../../protocol/states';
import { formatTarget, type Target, toTargetId } from '../actions/targets';
import { announce } from '../shell/announcer';
import { formatReason } from '../ui/reason';

/** Speaks when a step is in review for another reason than it last was, as when sending again has become safe. */
export function useReviewNews(targets: Target[]): void {
  // Kept while a step is away, since a look-up takes it out of review for a moment.
  const reasons = useRef(new Map<string, string | undefined>()).current;
  useEffect(() => {
    for (const target of targets) {
      const { step } = target;
      if (!step || workingState(step) !== 'outcome-unknown') continue;
      const [last, reason] = [reasons.get(toTargetId(target)), formatReason(step.withdrawal ?? step)];
      if (last && reason && reason !== last) announce(`${formatTarget(target)}: ${reason}`);
      reasons.set(toTargetId(target), reason);
    }
  });
}
