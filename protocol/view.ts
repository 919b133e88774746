import { ACTIONS } from './action-table';
import { iso } from './clock';
import { type Command, commandDigest } from './command';
import { effectKeyOf, workflowIdOf } from './identity';
import { findResolution, generationsInDoubt, judgeArrival } from './measures';
import { DEFINITION_VERSION } from './names';
import { type Reason, reasonOf } from './reasons';
import type { Report } from './reports';
import { decide, findHold, findStopCause, releaseTime, settledState } from './rules/decide';
import { reportDueAt } from './rules/doubt';
import { claimsInDoubt, duplicatesIn, type Ledger, readLedger } from './rules/ledger';
import { type Effect, findDenial, isDismissed, type StepFacts } from './rules/permissions';
import type { EffectView, Origin, Snapshot, StepView } from './snapshot';
import type { Hold } from './states';

type Progress = Omit<EffectView, 'attempts' | 'effectKey'>;

function delivered(ledger: Ledger, lastChange: string): Progress {
  const [receipt] = ledger.receipts;
  const duplicates = duplicatesIn(ledger);
  let reason: Reason | undefined;
  if (duplicates.length) reason = reasonOf('duplicates');
  else if (generationsInDoubt(ledger).length) reason = reasonOf('possible-duplicate');
  else if (receipt?.partial) reason = reasonOf('partial');
  else if (ledger.cancellation) reason = reasonOf('too-late-to-cancel');
  return {
    state: 'delivered',
    since: receipt?.at ?? lastChange,
    receipt,
    reason,
    duplicates: duplicates.length ? duplicates : undefined,
  };
}

function progressOf({ ledger, terms }: Effect, recordedAt: string, now: number): Progress {
  const since = ledger.entries.at(-1)?.at ?? recordedAt;
  const move = decide(ledger, terms, now);
  if (move.do === 'nothing') {
    if (move.state === 'delivered') return delivered(ledger, since);
    if (ledger.waiver) return { state: 'waived', since: ledger.waiver.at, reason: reasonOf('waived') };
    return { state: move.state, since: ledger.seal?.at ?? since, reason: ledger.seal?.reason };
  }
  if (move.do === 'stand-by') return { state: 'standby', since };
  if (move.do === 'look-up' && move.requested)
    return { state: 'checking', since, reason: reasonOf('looking-up') };
  if (ledger.review) {
    const reason = move.do === 'review' ? move.reason : ledger.review.reason;
    return { state: 'outcome-unknown', since: ledger.review.at, reason };
  }
  // The last claim's owner may be waiting for its reply at this moment.
  const lastClaim = ledger.claims.at(-1);
  const isUnderWay =
    lastClaim?.entry.generation === ledger.generation && !lastClaim.outcome && !lastClaim.entry.gap;
  if (isUnderWay && !ledger.findings.length) return { state: 'sending', since };

  switch (move.do) {
    case 'hold':
      if (!move.for) return { state: 'waiting', since, reason: reasonOf('after') };
      return {
        state: claimsInDoubt(ledger).length ? 'checking' : 'waiting',
        since,
        nextAttemptAt: releaseTime(terms) > now ? iso(releaseTime(terms)) : undefined,
      };
    case 'seal':
      return { state: 'waiting', since };
    case 'review':
      return { state: 'checking', since };
    case 'listen':
      return { state: 'checking', since, nextAttemptAt: iso(move.until) };
    case 'look-up':
      return { state: 'checking', since, reason: reasonOf('looking-up'), nextAttemptAt: iso(move.at) };
    case 'send': {
      const nextAttemptAt = iso(move.at);
      if (move.repeat) return { state: 'checking', since, reason: reasonOf('replaying'), nextAttemptAt };
      const [first] = ledger.tries;
      if (move.blocked) {
        return {
          state: 'blocked',
          since: first ? iso(first.startedAt) : since,
          reason: move.blocked,
          nextAttemptAt,
        };
      }
      if (move.at <= now) return { state: 'sending', since };
      const reason = reasonOf('backoff', ledger.tries.at(-1)?.failure?.message);
      return { state: 'waiting', since, reason, nextAttemptAt };
    }
    case 'wait':
      return { state: move.blocked ? 'blocked' : 'waiting', since, reason: move.reason };
  }
}

function viewEffect(effect: Effect, recordedAt: string, now: number): EffectView {
  const { ledger, terms } = effect;
  const doubts = generationsInDoubt(ledger);
  const settled = settledState(ledger);
  return {
    ...progressOf(effect, recordedAt, now),
    attempts: ledger.attempts,
    effectKey: effect.key,
    // An empty list tells a reader not to assume the doubt that the state or the generation suggests.
    doubts: doubts.length || ledger.generation > 1 || ledger.review ? doubts : undefined,
    resolvedBy: settled && findResolution(ledger),
    cancelledBy: settled ? undefined : (ledger.cancellation?.action.author ?? terms.cancelledBy),
  };
}

const listPermissions = (step: StepFacts, now: number): StepView['permissions'] =>
  Object.fromEntries(ACTIONS.map((action) => [action, findDenial(action, step, now) ?? 'allowed']));

/** Not before there is a document to see, nor while a send is under way or a reviewer is needed. */
function shownHold(
  { send: { ledger, terms }, hasDocument }: StepFacts,
  { state }: EffectView,
  now: number,
): Hold | undefined {
  const mayWait = state === 'waiting' || state === 'checking' || state === 'blocked';
  return hasDocument && mayWait && !findStopCause(ledger, terms, now) ? findHold(terms, now) : undefined;
}

function reportsOf({ ledger, terms }: Effect, { state }: EffectView, now: number): Partial<StepView> {
  const those = (areLeads: boolean): Report[] | undefined => {
    const shown = ledger.reports.flatMap(({ entry: { at, report } }) => {
      const { lead = false, reference, ...said } = report;
      return lead === areLeads ? { ...said, at } : [];
    });
    return shown.length ? shown : undefined;
  };
  const isInDoubt = state === 'checking' || state === 'outcome-unknown';
  return {
    reports: those(false),
    leads: those(true),
    listening: (isInDoubt && reportDueAt(ledger, terms.route, now) !== undefined) || undefined,
  };
}

const countRemarks = ({ entries, reports, receipts }: Ledger): number =>
  reports.length -
  receipts.filter(({ reported }) => reported).length +
  entries.filter((entry) => entry.type === 'decision' && entry.action.action === 'dismiss').length;

function viewTurn(
  { fallbackFor, turn }: StepFacts,
  { state, reason }: EffectView,
): Partial<StepView> | undefined {
  if (!turn) return undefined;
  const { release, until, isOvertaken } = turn;
  return {
    fallbackFor,
    fallbackCause: release?.cause,
    standbyUntil: state === 'standby' && until ? iso(until) : undefined,
    reason: state === 'delivered' && isOvertaken ? reasonOf('fallback-duplicate') : reason,
  };
}

export function viewStep(step: StepFacts, now: number): StepView {
  const send = viewEffect(step.send, step.recordedAt, now);
  const hold = shownHold(step, send, now);
  const withdrawal = step.withdrawal && viewEffect(step.withdrawal, step.recordedAt, now);
  return {
    id: step.id,
    destination: step.destination,
    after: step.after.length ? step.after : undefined,
    revision: step.revision,
    ...send,
    ...viewTurn(step, send),
    ...(send.receipt && judgeArrival(step.send.ledger, step.recipients)),
    ...reportsOf(step.send, send, now),
    remarks: countRemarks(step.send.ledger) || undefined,
    dismissed: isDismissed(step) || undefined,
    hold,
    approval: step.approval,
    outdatedApproval: hold && step.outdatedApproval,
    // A withdrawal names one reference, so a step with duplicates is still at its destination.
    ...(withdrawal?.state === 'delivered' &&
      (send.duplicates
        ? { reason: reasonOf('copies-remain') }
        : { state: 'withdrawn', since: withdrawal.since })),
    withdrawal,
    withdrawalLimits: step.withdrawable?.limits,
    permissions: listPermissions(step, now),
  };
}

/** Those of an empty journal need no config. */
const FIRST_PERMISSIONS = listPermissions(
  { send: { ledger: readLedger([]), terms: { gate: 'held' } } } as StepFacts,
  0,
);

/** The status of a command that has just been recorded. */
export function firstSnapshot(
  command: Command,
  recordedAt: number,
  keyWindowMs: number,
  { sender, senderIdentity, batchPart, batchBegunAt, definition = DEFINITION_VERSION }: Origin = {},
): Snapshot {
  const workflowId = workflowIdOf(command.subject, command.key);
  const filesFrom = [...new Set(command.attachments?.flatMap(({ from }) => from ?? []))];
  return {
    v: 1,
    definition,
    digest: commandDigest(command),
    subject: command.subject,
    key: command.key,
    state: 'recorded',
    confirmedAt: command.confirmedAt,
    recordedAt: iso(recordedAt),
    keyExpiresAt: iso(recordedAt + keyWindowMs),
    batch: command.metadata?.batch,
    corrects: command.corrects,
    copyOf: command.document.from,
    filesFrom: filesFrom.length ? filesFrom : undefined,
    deadline: command.deadline,
    notBefore: command.notBefore,
    sender,
    senderIdentity,
    batchPart,
    batchBegunAt,
    steps: command.deliveries.map(({ id, destination, after, fallbackFor }) => ({
      id,
      destination,
      after: after.length ? after : undefined,
      ...(fallbackFor && { fallbackFor }),
      revision: 1,
      state: fallbackFor ? 'standby' : 'waiting',
      since: iso(recordedAt),
      attempts: 0,
      effectKey: effectKeyOf(workflowId, id, 1),
      permissions: FIRST_PERMISSIONS,
    })),
  };
}

/** The status of a run that holds no delivery: it was erased, or its command could not be recorded. */
export function emptySnapshot(
  fields: Pick<Snapshot, 'state'> & Partial<Snapshot>,
  recordedAt: number,
): Snapshot {
  return {
    v: 1,
    definition: DEFINITION_VERSION,
    digest: '',
    subject: '',
    key: '',
    recordedAt: iso(recordedAt),
    keyExpiresAt: iso(recordedAt),
    steps: [],
    ...fields,
  };
}
