// Which way a document went, and why. Workflows import this folder, so it imports no zod.
import type { FallbackCause } from '../fallbacks';
import { hadNoEffect, hasArrived } from '../states';
import type { StepStatus } from '../status';
import { lookUp } from './look-up';

const CAUSES: Record<FallbackCause, string> = {
  failed: 'failed',
  bounced: 'bounced',
  waived: 'was closed without knowing',
};

/** Such as "mail bounced". Nothing unless the step's turn has come. */
export const causeText = ({ fallbackFor, fallbackCause }: StepStatus): string | undefined =>
  fallbackCause && `${fallbackFor} ${lookUp(CAUSES, fallbackCause) ?? 'did not arrive'}`;

/** Nothing for a step that is no fallback. */
export function fallbackText(step: StepStatus): string | undefined {
  const { state, fallbackFor, fallbackCause, standbyUntil } = step;
  if (!fallbackFor) return undefined;
  if (state === 'standby')
    return standbyUntil
      ? `It goes only if ${fallbackFor} bounces by ${standbyUntil.slice(0, 16).replace('T', ' ')} UTC.`
      : `It goes only if ${fallbackFor} fails or bounces.`;
  const hadTurn = fallbackCause && (state === 'failed' || !hadNoEffect(state));
  return hadTurn
    ? `It is the fallback, used because ${causeText(step)}.`
    : `It is the fallback for ${fallbackFor}.`;
}

/** A sentence for each fallback that took the document there. */
export const wayTexts = (steps: StepStatus[]): string[] =>
  steps.flatMap((step) =>
    hasArrived(step.state) && step.fallbackCause ? `It went by ${step.id}, because ${causeText(step)}.` : [],
  );
