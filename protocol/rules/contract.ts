import { z } from 'zod';

/** What a destination promises. Each claim keeps a copy, so a later edit cannot strengthen it. */
export const contractSchema = z.object({
  version: z.string(),
  /** For this long, the destination drops a repeat under the same key. */
  dedupeWindowMs: z.number().optional(),
  lookup: z
    .object({
      /** How long after an outcome an effect may still become visible. */
      settleMs: z.number(),
      provesAbsence: z.boolean(),
      /** Identifies where the question goes: absence somewhere else proves nothing. */
      source: z.string(),
    })
    .optional(),
  clockSkewMs: z.number(),
});
export type Contract = z.output<typeof contractSchema>;

/** Only what both promise. */
export function weaker(a: Contract, b: Contract): Contract {
  return {
    version: a.version,
    clockSkewMs: Math.max(a.clockSkewMs, b.clockSkewMs),
    dedupeWindowMs: a.dedupeWindowMs && b.dedupeWindowMs && Math.min(a.dedupeWindowMs, b.dedupeWindowMs),
    lookup: a.lookup &&
      b.lookup && {
        settleMs: Math.max(a.lookup.settleMs, b.lookup.settleMs),
        provesAbsence:
          a.lookup.provesAbsence && b.lookup.provesAbsence && a.lookup.source === b.lookup.source,
        source: a.lookup.source,
      },
  };
}

export interface RetryPolicy {
  /** The budget: tries before a step blocks or, in doubt, goes to review. */
  attempts: number;
  initialMs: number;
  maxMs: number;
  /** How long a step may be blocked before it fails. By default it never does. */
  giveUpMs?: number;
}

/** What a send would be, under today's config. */
export interface Route {
  endpoint: string;
  requestDigest: string;
  contract: Contract;
  retry: RetryPolicy;
  timeoutMs: number;
}

/** Everything besides the journal and the time that bears on a step's next move. */
export interface Terms {
  /** Missing when the destination is not in the config. */
  route?: Route;
  deadline?: number;
  /** What the steps in `after` allow. */
  gate: 'open' | 'held' | 'skip';
}
