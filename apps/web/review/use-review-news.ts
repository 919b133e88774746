import { useEffect, useRef } from 'react';
import { workingState } from '../../../protocol/states';
import { idOf, nameOf, type Target } from '../actions/targets';
import { announce } from '../shell/announcer';
import { sentenceOf } from '../ui/reason';

/** Speaks when a step is in review for another reason than it last was, as when sending again has become safe. */
export function useReviewNews(targets: Target[]): void {
  // Kept while a step is away, since a look-up takes it out of review for a moment.
  const reasons = useRef(new Map<string, string | undefined>()).current;
  useEffect(() => {
    for (const target of targets) {
      const { step } = target;
      if (!step || workingState(step) !== 'outcome-unknown') continue;
      const [last, reason] = [reasons.get(idOf(target)), sentenceOf(step.withdrawal ?? step)];
      if (last && reason && reason !== last) announce(`${nameOf(target)}: ${reason}`);
      reasons.set(idOf(target), reason);
    }
  });
}
