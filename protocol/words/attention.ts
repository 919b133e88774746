// The next step about a delivery, in a person's words.
import type { NextStep } from '../states';
import { lookUp } from './look-up';

const TEXTS: Record<NextStep, string> = {
  review: 'Find out what happened, and decide.',
  resume: 'Put right what stops it, and resume it.',
  'fix-address': 'Send it to the right address.',
  'send-again': 'Put right what kept it from arriving, and send it again.',
  'check-bounce': 'Ask the recipients whether they have it. Then send a correction, or dismiss this.',
  correct: 'Send a corrected request.',
  'remove-copy': 'Have the unwanted copy removed at the destination, and then dismiss this.',
  'ask-recipient': 'Ask the recipient whether they have it, and then dismiss this.',
  'await-correction': 'Its correction has not arrived yet.',
};

export const nextStepText = (next: NextStep): string => lookUp(TEXTS, next) ?? next;
