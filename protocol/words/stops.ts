// What people are told of a stop, and how they allow it.
import type { StopKind } from '../stops';

export const STOP_WORDS: Record<StopKind, { label: string; allow: string }> = {
  'doubled-line': { label: 'A line is there twice', allow: 'Bill the repeated lines too' },
  'empty-cell': {
    label: 'A quantity or a tax rate is empty',
    allow: 'Bill an empty quantity as 1, and an empty rate without tax',
  },
  'early-due-date': {
    label: 'A due date lies before the date of its document',
    allow: 'Send it with that due date',
  },
};
