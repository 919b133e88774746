// What can be asked of the index, by the API and the command line alike.
import { z } from 'zod';
import { runQuery } from './batch-api';
import { DAY } from './duration';
import { instant, label, name } from './fields';
import { HOLDS, WORKFLOW_STATES, workingState } from './states';
import type { Status } from './status';

/** Room for any key, or for a link that was pasted. */
export const MAX_SEARCH_CHARACTERS = 500;

/** A date stands for its whole day in UTC. In milliseconds, `from` is the first of a period and `to` the first after it. */
const bound = (dayMs: number): z.ZodType<number, string> =>
  z
    .string()
    .refine(
      (text) => z.iso.date().or(instant).safeParse(text).success,
      'must be a date such as 2026-12-01, or a time with its zone such as 2026-12-01T00:00:00+01:00',
    )
    .transform((text) => Date.parse(text) + (text.includes('T') ? 0 : dayMs));

const periodFields = {
  from: bound(0).optional().describe('Recorded on this day in UTC or later, or from this instant.'),
  to: bound(DAY).optional().describe('Recorded on this day in UTC or earlier, or before this instant.'),
};

/** A period that ends before it starts would find nothing, which looks like an answer. */
export const periodInOrder = z.refine<{ from?: number; to?: number }>(
  ({ from = -Infinity, to = Infinity }) => !(from >= to),
  { path: ['to'], error: 'must not lie before the start of the period' },
);

export const periodSchema = z.strictObject(periodFields).check(periodInOrder);

export const filterFields = {
  q: z
    .string()
    .max(MAX_SEARCH_CHARACTERS, `must be at most ${MAX_SEARCH_CHARACTERS} characters`)
    .optional()
    .describe('Text to find. It is never query syntax. The best matches come first.'),
  state: z.enum(WORKFLOW_STATES).optional(),
  hold: z
    .enum(HOLDS)
    .optional()
    .describe(
      'Only those with a step that waits for this. Approval comes before a pause, and a pause before a schedule.',
    ),
  destination: name.optional(),
  batch: label.optional(),
  run: runQuery.shape.run.describe('With `batch`: only this run of it.'),
  ...periodFields,
};

/** One run of a batch: the rows of its part, and whatever was recorded by itself in its time. */
export interface RunSpan {
  part: number;
  from: number;
  to: number;
}

export interface Filter extends z.output<z.ZodObject<typeof filterFields>> {
  subject?: string;
  /** What the finder makes of `run`. */
  span?: RunSpan;
  attention?: boolean;
  /** With the state `blocked`: also those in review that have a blocked step. */
  blockedSteps?: boolean;
}

export interface PageOptions extends Filter {
  order: 'oldest' | 'recent';
  limit: number;
  cursor?: string;
  /** Also count the deliveries on all pages. */
  total?: boolean;
}

export const hasBlockedStep = ({ steps }: Status, destination?: string): boolean =>
  steps.some(
    (step) => workingState(step) === 'blocked' && step.destination === (destination ?? step.destination),
  );
