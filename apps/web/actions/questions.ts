// What each action asks before it is sent.
import type { ActionName } from '../../../protocol/action-table';
import type { EffectKind } from '../../../protocol/words/effects';

export interface Question {
  field: 'evidence' | 'reason' | 'reference' | 'residualRisk';
  label: string;
  hint?: string;
  required?: boolean;
}

export type Answers = Record<string, string>;

const REASON: Question = { field: 'reason', label: 'Reason' };
const EVIDENCE: Question = {
  field: 'evidence',
  label: 'Evidence',
  hint: 'A link, or what you saw and where.',
};
const REFERENCE: Question = {
  field: 'reference',
  label: 'Reference',
  hint: 'The destination’s own name for it. A later withdrawal may need it.',
};
const RISK: Question = {
  field: 'residualRisk',
  label: 'Residual risk',
  hint: 'What could go wrong, and why that is acceptable. It is kept with your name.',
  required: true,
};

/** None for a harmless action, which is sent at once. */
export function listQuestions(action: ActionName, kind: EffectKind): Question[] {
  switch (action) {
    case 'attach-receipt':
      return [
        { ...EVIDENCE, required: true },
        { ...REASON, hint: 'Why that is this document, and not a similar one.', required: true },
        ...(kind === 'send' ? [REFERENCE] : []),
      ];
    case 'authorize-duplicate':
      return [RISK, EVIDENCE];
    case 'waive':
      return [RISK];
    case 'check-status':
    case 'retry-safely':
    case 'resume':
      return [];
    case 'link-duplicate':
      return [
        { ...REFERENCE, hint: 'The destination’s name for the second copy.', required: true },
        { ...EVIDENCE, required: true },
      ];
    case 'dismiss':
      return [{ ...REASON, hint: 'Why nothing is left to do. It is kept with your name.', required: true }];
    default:
      return [REASON];
  }
}

/** What the person typed for an action that is in the outbox. */
export const answersIn = (action: Record<string, unknown>): (Question & { text: string })[] =>
  [RISK, EVIDENCE, REASON, REFERENCE].flatMap((question) => {
    const text = action[question.field];
    return typeof text === 'string' ? { ...question, text } : [];
  });
