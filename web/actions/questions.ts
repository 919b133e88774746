// What each action does, and what it asks before it is sent.
import type { ActionName } from '../../protocol/names';

export interface Question {
  field: 'evidence' | 'reason' | 'reference' | 'residualRisk';
  label: string;
  hint?: string;
  required?: boolean;
}

export interface ActionGuide {
  summary: string;
  /** Missing for a harmless action, which is sent at once. */
  questions?: Question[];
  /** The harm that it may do. */
  warning?: string;
}

const REASON: Question = { field: 'reason', label: 'Reason' };
const EVIDENCE: Question = {
  field: 'evidence',
  label: 'Evidence',
  hint: 'A link, or what you saw and where.',
};
const REFERENCE: Question = {
  field: 'reference',
  label: 'Reference',
  hint: 'The destination’s own name for it.',
};
const RISK: Question = {
  field: 'residualRisk',
  label: 'Residual risk',
  hint: 'What could go wrong, and why that is acceptable. It is kept with your name.',
  required: true,
};

export const GUIDES: Record<ActionName, ActionGuide> = {
  'check-status': { summary: 'Asks the destination again. Sends nothing.' },
  'retry-safely': { summary: 'Sends it again where that cannot make a second copy.' },
  'attach-receipt': {
    summary: 'You found it at the destination. Sends nothing.',
    questions: [
      { ...EVIDENCE, required: true },
      { ...REASON, hint: 'Why that is this document, and not a similar one.', required: true },
      REFERENCE,
    ],
  },
  'authorize-duplicate': {
    summary: 'Sends it once more, under a new key.',
    warning: 'If the first attempt arrived, the destination will have it twice.',
    questions: [RISK, EVIDENCE],
  },
  waive: {
    summary: 'Sends nothing more, and records that nobody knows.',
    warning: 'It may never have arrived, and Z29C will stop trying to find out.',
    questions: [RISK],
  },
  resume: { summary: 'Goes on from where it stopped. Nothing is sent twice.' },
  cancel: {
    summary: 'Sends nothing more. What has arrived stays, and what is unknown stays unknown.',
    questions: [REASON],
  },
  withdraw: { summary: 'Asks the destination to take the document back.', questions: [REASON] },
  'link-duplicate': {
    summary: 'Records a second copy that you found there.',
    questions: [
      { ...REFERENCE, hint: 'The destination’s name for the second copy.', required: true },
      { ...EVIDENCE, required: true },
    ],
  },
};
