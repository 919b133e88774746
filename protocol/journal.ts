// A journal's entries as today's code writes them. docs/architecture.md says what each means.
import { z } from 'zod';
import type { BounceCause } from './bounce-causes';
import type { Reason } from './reasons';
import { storedAction } from './stored/action';
import * as v1 from './stored/v1';
import * as v2 from './stored/v2';

export const outcomeSchema = v1.outcome;
export const findingSchema = v1.finding;

export type Failure = z.output<typeof v1.failure>;
export type Outcome = z.output<typeof outcomeSchema>;
export type StoredReport = z.output<typeof v2.report>;
export type Finding = z.output<typeof findingSchema>;

type WithReason<Stored> = Stored extends { reason: object }
  ? Omit<Stored, 'reason'> & { reason: Reason }
  : Stored;
const storedEntry = z.discriminatedUnion('type', [
  ...v1.entry.options,
  v1.anyEntry.extend({ type: z.literal('decision'), action: storedAction }),
  v2.reportEntry,
]);

/** A reason's code may be a later release's, as in a status. */
export type Entry = WithReason<z.output<typeof storedEntry>> & Pick<z.output<typeof v1.anyEntry>, 'gap'>;
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;
export const entrySchema = storedEntry as z.ZodType<Entry>;

/** What a report says of one recipient. */
export interface Verdict extends Omit<StoredReport, 'lead' | 'cause'> {
  cause?: BounceCause;
  /** The addresses that led to `recipient`. With no `recipient`: the one that the returned mail went to. */
  aliases?: string[];
}

/** A report before it is tied to its step. */
export interface IncomingReport extends Verdict {
  effectKey: string;
  /** For one that its sender has not signed: the secret that it returned, if any. */
  unsigned?: { secret?: string };
}

/** An entry before the journal stamps it. */
export type Draft = { [Type in Entry['type']]: Omit<EntryOf<Type>, 'v' | 'at' | 'by'> }[Entry['type']];
