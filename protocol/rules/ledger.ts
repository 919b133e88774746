import { DAY, HOUR, MINUTE } from '../duration';
import type { Entry, EntryOf, Failure } from '../journal';
import { isBadNews, type Report } from '../reports';
import type { Receipt } from '../snapshot';
import type { Route } from './contract';

export interface Claim {
  position: number;
  entry: EntryOf<'claim'>;
  outcome?: EntryOf<'outcome'>;
  /** A look-up proved that it had no effect. */
  cleared: boolean;
  /** An earlier claim of its generation was in doubt when it was made. */
  repeat: boolean;
}

/** A claim or a miss: one unit of the budget. */
export interface Try {
  position: number;
  by: string;
  startedAt: number;
  /** Until a claim has an outcome, the time of the claim. */
  endedAt: number;
  failure?: Failure;
}

/** What a journal amounts to. */
export interface Ledger {
  entries: readonly Entry[];
  generation: number;
  claims: Claim[];
  /** Holds every claim in doubt, and few others: a step that is blocked for months has thousands of claims. */
  suspects: Claim[];
  attempts: number;
  /** Those of this generation since its budget was last renewed. */
  tries: Try[];
  /** Each `Retry-After`: when it was heard, the time that it named, and whether a `resume` has followed. */
  retryAfters: { at: number; until: number; resumed?: boolean }[];
  /** Every sign of an effect, oldest first. Several may stand for one effect. */
  receipts: Receipt[];
  linkedDuplicates: Receipt[];
  findings: { position: number; entry: EntryOf<'finding'> }[];
  /** Leads too. */
  reports: { position: number; entry: EntryOf<'report'> }[];
  /** The position of the last `check-status`, or -1. */
  checkRequestedAt: number;
  /** Set from the start of a review until a reviewer lets the step send again. */
  review?: EntryOf<'review'>;
  seal?: EntryOf<'seal'>;
  cancellation?: EntryOf<'decision'>;
  waiver?: { at: string; author: string; dependants: 'skip' | 'run' };
  /** The last one, until something new goes wrong. `revision` is the step's just before it. */
  dismissal?: { position: number; revision: number; troubles: number };
}

export const isInDoubt = ({ outcome, cleared }: Claim): boolean =>
  !cleared && (!outcome || outcome.outcome.status === 'unknown');

export const claimsInDoubt = (ledger: Ledger, generation?: number): Claim[] =>
  ledger.suspects.filter(
    (claim) => isInDoubt(claim) && (generation === undefined || claim.entry.generation === generation),
  );

/** What the destination has said of one generation's send. Leads are left out. */
export const listReports = ({ reports }: Ledger, of: number): Report[] =>
  reports.flatMap(({ entry: { at, generation, report } }) =>
    generation === of && !report.lead ? { ...report, at } : [],
  );

/** A daily quota is the longest wait that a destination can mean. */
const MAX_RETRY_AFTER_MS = DAY;
const LONG_WAIT_MS = HOUR;
/** Clocks that are kept in time differ by far less. */
const CLOCK_TOLERANCE_MS = MINUTE;

/** Whether a clock that was wrong wrote `time`, which cannot really be after `later`. Nothing may be timed from it. */
export const isAhead = (time: number, later: number, clockSkewMs: number): boolean =>
  time > later + clockSkewMs + CLOCK_TOLERANCE_MS;

/** A wait that a person should hear of, and may override. */
export const isLongWait = (ms: number, { retry }: Route): boolean => ms > Math.max(retry.maxMs, LONG_WAIT_MS);

/** The latest time that a `Retry-After` named. */
export function notBefore({ retryAfters }: Ledger, route: Route, now: number): number {
  return retryAfters
    .filter(
      ({ at, until, resumed }) =>
        !isAhead(at, now, route.contract.clockSkewMs) && !(resumed && isLongWait(until - at, route)),
    )
    .reduce((latest, { until }) => Math.max(latest, until), 0);
}

export function readLedger(entries: readonly Entry[]): Ledger {
  const ledger: Ledger = {
    entries,
    generation: 1,
    claims: [],
    suspects: [],
    attempts: 0,
    tries: [],
    retryAfters: [],
    receipts: [],
    linkedDuplicates: [],
    findings: [],
    reports: [],
    checkRequestedAt: -1,
  };
  entries.forEach((entry, position) => {
    post(ledger, entry, position);
    if (ledger.dismissal && (entry.type === 'claim' || countTroubles(ledger) > ledger.dismissal.troubles))
      ledger.dismissal = undefined;
  });
  return ledger;
}

function post(ledger: Ledger, entry: Entry, position: number): void {
  const at = Date.parse(entry.at);
  switch (entry.type) {
    case 'claim': {
      const repeat = claimsInDoubt(ledger, entry.generation).length > 0;
      const claim = { position, entry, cleared: false, repeat };
      ledger.claims.push(claim);
      // A restored store may have lost the decision that began it, or hold a seal that was wrongly made since.
      ledger.generation = Math.max(ledger.generation, entry.generation);
      if (entry.gap) ledger.seal = undefined;
      ledger.suspects = [...claimsInDoubt(ledger), claim];
      ledger.attempts++;
      ledger.tries.push({ position, by: entry.by, startedAt: at, endedAt: at });
      break;
    }
    case 'miss':
      ledger.attempts++;
      ledger.tries.push({ position, by: entry.by, startedAt: at, endedAt: at, failure: entry.failure });
      honourRetryAfter(ledger, at, entry.failure.retryAfterMs);
      break;
    case 'outcome':
      postOutcome(ledger, entry, at);
      break;
    case 'finding':
      postFinding(ledger, entry, position);
      break;
    case 'report':
      postReport(ledger, entry, position);
      break;
    case 'review':
      ledger.review = entry;
      break;
    case 'decision':
      postDecision(ledger, entry, position);
      break;
    case 'seal':
      ledger.seal = entry;
      break;
  }
}

function honourRetryAfter(ledger: Ledger, at: number, retryAfterMs: number | undefined): void {
  if (retryAfterMs) ledger.retryAfters.push({ at, until: at + Math.min(retryAfterMs, MAX_RETRY_AFTER_MS) });
}

function postOutcome(ledger: Ledger, entry: EntryOf<'outcome'>, at: number): void {
  const claim = ledger.claims.findLast(({ position }) => position === entry.claim);
  if (!claim) throw new Error(`The journal is damaged: entry ${entry.claim} is not a claim`);
  claim.outcome = entry;
  const { outcome } = entry;
  if (outcome.status === 'accepted') {
    const { status, ...proof } = outcome;
    const { generation, contract } = claim.entry;
    const via = claim.repeat ? 'replay' : 'response';
    const receipt = { via, ...proof, contractVersion: contract.version, at: entry.at, generation } as const;
    // A report can overtake the reply, which says more: whom the relay refused, for one.
    const overtaker = ledger.receipts.findIndex((each) => each.reported && each.generation === generation);
    ledger.receipts[overtaker < 0 ? ledger.receipts.length : overtaker] = receipt;
    return;
  }
  honourRetryAfter(ledger, at, outcome.retryAfterMs);
  const attempt = ledger.tries.findLast(({ position }) => position === entry.claim);
  if (!attempt) return;
  attempt.endedAt = at;
  if (outcome.status === 'no-effect') attempt.failure = outcome;
}

/** Evidence that names no claim is put down to its generation's last one: its contract, and whom it left out. */
function stamp(
  ledger: Ledger,
  at: string,
  generation: number,
): Pick<Receipt, 'contractVersion' | 'at' | 'generation' | 'partial' | 'details'> {
  const { contract, refused } =
    ledger.claims.findLast(({ entry }) => entry.generation <= generation)?.entry ?? {};
  return {
    contractVersion: contract?.version ?? 'none',
    at,
    generation,
    ...(refused && { partial: true, details: { refused } }),
  };
}

function postFinding(ledger: Ledger, entry: EntryOf<'finding'>, position: number): void {
  ledger.findings.push({ position, entry });
  for (const claim of ledger.claims) claim.cleared ||= entry.clears.includes(claim.position);
  if (entry.finding.status !== 'found') return;
  const { status, ...proof } = entry.finding;
  ledger.receipts.push({ via: 'lookup', ...proof, ...stamp(ledger, entry.at, entry.generation) });
}

/** Whatever it says, even that the mail bounced, the destination must first have taken the mail. */
function postReport(ledger: Ledger, entry: EntryOf<'report'>, position: number): void {
  ledger.reports.push({ position, entry });
  const { generation, at, report } = entry;
  if (report.lead || ledger.receipts.some((each) => each.generation === generation && each.via !== 'manual'))
    return;
  const { reference } = report;
  ledger.receipts.push({
    via: 'lookup',
    reported: true,
    ...(reference && { reference }),
    ...stamp(ledger, at, generation),
  });
}

function postDecision(ledger: Ledger, entry: EntryOf<'decision'>, position: number): void {
  const { action, at } = entry;
  const manual = (reference: string | undefined): Receipt => ({
    via: 'manual',
    ...(reference && { reference }),
    author: action.author,
    ...stamp(ledger, at, ledger.generation),
  });
  switch (action.action) {
    case 'authorize-duplicate':
    case 'retry-safely':
      if (action.action === 'authorize-duplicate') ledger.generation++;
      ledger.review = undefined;
      ledger.tries = [];
      break;
    case 'resume':
      ledger.tries = [];
      for (const retryAfter of ledger.retryAfters) retryAfter.resumed = true;
      break;
    case 'check-status':
      ledger.checkRequestedAt = position;
      break;
    case 'attach-receipt':
      ledger.receipts.push(manual(action.reference));
      break;
    case 'link-duplicate':
      ledger.linkedDuplicates.push(manual(action.reference));
      break;
    case 'waive':
      ledger.waiver = { at, author: action.author, dependants: action.dependants };
      break;
    case 'cancel':
      ledger.cancellation ??= entry;
      break;
    case 'dismiss':
      ledger.dismissal = { position, revision: action.stepRevision ?? 0, troubles: countTroubles(ledger) };
      break;
  }
}

/** How much has gone wrong with a send that the destination took. */
export const countTroubles = (ledger: Ledger): number =>
  ledger.reports.filter(({ entry }) => isBadNews(entry.report)).length +
  ledger.receipts.filter(({ partial }) => partial).length +
  duplicatesIn(ledger).length;

/** Receipts that prove a second effect, and those that reviewers linked. */
export function duplicatesIn({ receipts, linkedDuplicates }: Ledger): Receipt[] {
  const answered = ({ via }: Receipt): boolean => via === 'response' || via === 'replay';
  const isSecondEffect = (a: Receipt, b: Receipt): boolean => {
    const differ = Boolean(a.reference && b.reference && a.reference !== b.reference);
    // A reviewer may have found any generation's effect, and a look-up may spell a reference differently.
    if (a.generation !== b.generation) return differ || (a.via !== 'manual' && b.via !== 'manual');
    return differ && answered(a) && answered(b);
  };
  const listEffects = (signs: Receipt[]): Receipt[] => {
    const found: Receipt[] = [];
    for (const sign of signs) if (found.every((known) => isSecondEffect(known, sign))) found.push(sign);
    return found;
  };
  const all = listEffects(receipts);
  // A reviewer's receipt may fit each of two effects that the destination has confirmed, but stands for only one.
  const isFirst = ({ reference }: Receipt): number => Number(reference === receipts[0]?.reference);
  const confirmed = listEffects(receipts.filter(({ via }) => via !== 'manual')).sort(
    (a, b) => isFirst(b) - isFirst(a),
  );
  const effects = confirmed.length > all.length ? confirmed : all;
  return [...effects.slice(1), ...linkedDuplicates];
}
