import type { z } from 'zod';
import type { Failure } from '../journal';
import type { ReasonCode } from '../reasons';
import type * as v1 from '../stored/v1';

export type Contract = z.output<typeof v1.contract>;

/** Only what both promise. */
export function weaker(a: Contract, b: Contract): Contract {
  return {
    version: a.version,
    clockSkewMs: Math.max(a.clockSkewMs, b.clockSkewMs),
    dedupeWindowMs: a.dedupeWindowMs && b.dedupeWindowMs && Math.min(a.dedupeWindowMs, b.dedupeWindowMs),
    reportWaitMs:
      a.reportWaitMs === undefined || b.reportWaitMs === undefined
        ? undefined
        : Math.min(a.reportWaitMs, b.reportWaitMs),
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

/** One step after another has failed at the destination, so its steps wait for a probe to get through. */
export interface Outage {
  since: number;
  /** The subject's own last failure there. */
  failure: Failure;
  /** It needs an operator, or has outlasted a step's budget. */
  blocked: boolean;
  /** This step may be the next probe. */
  mayProbe: boolean;
}

/** What a send would be, under today's config. */
export interface Route {
  endpoint: string;
  requestDigest: string;
  contract: Contract;
  retry: RetryPolicy;
  timeoutMs: number;
  outage?: Outage;
  /** When the destination came back, or this worker first knew it. An earlier failure may have been mended. */
  recoveredAt?: number;
}

/** Everything besides the journal and the time that bears on a step's next move. */
export interface Terms {
  /** Missing when the destination is not in the config, or not for this subject. */
  route?: Route;
  /** A withdrawal has no route although its destination is in the config. */
  changed?: boolean;
  deadline?: number;
  /** These three hold a send back: see `findHold`. */
  unapproved?: boolean;
  paused?: boolean;
  notBefore?: number;
  /** Who cancelled its batch. */
  cancelledBy?: string;
  /** It is a retry, and this has taken its place since it was planned. */
  superseded?: 'correction' | 'fallback';
  /** What the other steps allow: those in `after`, and the one that it stands in for. */
  gate: 'open' | 'held' | 'standby' | 'skip';
  /** With `skip`, where `after` is not the reason. */
  skipFor?: ReasonCode;
}
