// A journal's entries as today's code writes them. docs/architecture.md says what each means.
import type { z } from 'zod';
import type { Reason } from './reasons';
import * as v1 from './stored/v1';

export const outcomeSchema = v1.outcome;
export const findingSchema = v1.finding;

export type Failure = z.output<typeof v1.failure>;
export type Outcome = z.output<typeof outcomeSchema>;
export type Finding = z.output<typeof findingSchema>;

type WithReason<Stored> = Stored extends { reason: object }
  ? Omit<Stored, 'reason'> & { reason: Reason }
  : Stored;
export type Entry = WithReason<z.output<typeof v1.entry>>;
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;

/** A reason's code may be a later release's, as in a status. */
export const entrySchema = v1.entry as z.ZodType<Entry>;

/** An entry before the journal stamps it. */
export type Draft = { [Type in Entry['type']]: Omit<EntryOf<Type>, 'v' | 'at' | 'by'> }[Entry['type']];
