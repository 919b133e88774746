// What a batch's log means for each of its deliveries. An approval, a schedule and a cancellation cover only what came
// before them, since people use one name every month. A pause covers everything. An action that names a run covers only that.

import type { z } from 'zod';
import type { RunSpan } from '../search';
import type { OutdatedApproval } from '../snapshot';
import type * as stored from '../stored/approvals';
import { type Approver, type Basis, type Grant, listChanges } from './approval';
import { isSamePerson } from './same-person';

export type BatchEntry = z.output<typeof stored.batchEntry>;
export type BatchEntryOf<Type extends BatchEntry['type']> = Extract<BatchEntry, { type: Type }>;

/** A delivery, or a part: the rows that one entry added, which people know as a run. */
export interface Member {
  /** The position of that entry. A delivery that was recorded by itself has none, and is placed by its time. */
  batchPart?: number;
  recordedAt: string;
  batchBegunAt?: string;
  sender?: string;
  senderIdentity?: string;
}

export interface BatchTerms {
  /** The number of its part, or of the last one before it. */
  run: number;
  paused: boolean;
  /** It joined a batch that was held for approval. */
  held: boolean;
  /** The one that lets a part's rows be released. Each delivery is still compared with the `grants`. */
  approval?: Approver;
  grants?: Grant[];
  /** That of its part, as it was last noted. */
  basis?: Basis;
  /** What has changed since its part was added or last approved, and the position of the entry that last said so. */
  outdated?: OutdatedApproval & { position: number };
  notBefore?: string;
  cancelledBy?: string;
}

/** With a `run`, only an action that covers it. */
const actionIn = (entry: BatchEntry, run?: number): BatchEntryOf<'action'>['action'] | undefined =>
  entry.type === 'action' && !entry.rejected && (run === undefined || (entry.action.run ?? run) === run)
    ? entry.action
    : undefined;

const countRuns = (log: readonly BatchEntry[]): number => log.filter(({ type }) => type === 'add').length;

/** By default, for the next run. A cancellation lifts a pause, since it leaves nothing to hold. */
export function isPaused(log: readonly BatchEntry[], run = countRuns(log) + 1): boolean {
  const names = log.map((entry) => actionIn(entry, run)?.action);
  return names.findLast((name) => name === 'pause' || name === 'resume' || name === 'cancel') === 'pause';
}

interface Hold {
  isUnapproved?: boolean;
  /** Until a held part has ended, a newcomer could take the key of one of its rows, and go with what nobody approved. */
  isOpen?: boolean;
  notBefore?: string;
}

/** What a newcomer takes over, so that running a held file again without its flags sends nothing. */
export function holdsAfter(log: readonly BatchEntry[]): Pick<BatchTerms, 'held' | 'notBefore'> {
  const byRun: Hold[] = [{}];
  const byPosition = new Map<number, Hold>();
  for (const [position, entry] of log.entries()) {
    if (entry.type === 'add') {
      const hold = { isUnapproved: entry.hold, isOpen: Boolean(entry.basis), notBefore: entry.notBefore };
      byRun.push(hold);
      byPosition.set(position, hold);
    }
    if (entry.type === 'basis' || entry.type === 'end')
      Object.assign(byPosition.get(entry.part) ?? {}, { isOpen: entry.type === 'basis' });
    const action = actionIn(entry);
    for (const hold of action ? byRun.filter((_, run) => (action.run ?? run) === run) : []) {
      if (action?.action === 'schedule') hold.notBefore = action.notBefore;
      if (action?.action === 'approve') hold.isUnapproved = false;
      if (action?.action === 'cancel')
        Object.assign(hold, { isUnapproved: false, isOpen: false, notBefore: undefined });
    }
  }
  const times = byRun.flatMap(({ notBefore }) => notBefore ?? []);
  return {
    held: byRun.some(({ isUnapproved, isOpen }) => isUnapproved || isOpen),
    notBefore: times.sort((a, b) => Date.parse(a) - Date.parse(b)).at(-1),
  };
}

/** Who cancelled the run at that time or later. */
export const findCanceller = (log: readonly BatchEntry[], time: string, run: number): string | undefined =>
  log
    .flatMap((entry) => (Date.parse(entry.at) >= Date.parse(time) ? (actionIn(entry, run) ?? []) : []))
    .find(({ action }) => action === 'cancel')?.author;

const isBySender = (entry: BatchEntry, { sender, senderIdentity }: Member): boolean =>
  entry.type === 'action' &&
  isSamePerson(
    { name: entry.action.author, identity: entry.authorIdentity },
    { name: sender, identity: senderIdentity },
  );

type Approvals = Pick<BatchTerms, 'approval' | 'grants' | 'basis' | 'outdated'>;

/** For a row, from the entries after the one that added it. */
function approvalsOfPart(log: readonly BatchEntry[], part: number, run: number, member: Member): Approvals {
  const add = log[part];
  let basis = add?.type === 'add' ? add.basis : undefined;
  let standing: Grant | undefined;
  let outdated: Approvals['outdated'];
  let hasEnded = false;
  const grants: Grant[] = [];
  for (const [offset, entry] of log.slice(part).entries()) {
    const action = actionIn(entry, run);
    hasEnded ||= entry.type === 'end' && entry.part === part;
    if (entry.type === 'basis' && entry.part === part) {
      basis = entry.basis;
      if (entry.changes.length) {
        const { author, at }: Partial<Approver> = standing ?? outdated ?? {};
        outdated = {
          author,
          at,
          changes: listChanges(outdated?.changes ?? [], entry.changes),
          position: part + offset,
        };
        standing = undefined;
      } else if (standing) standing.basis = basis;
    }
    // Whoever approves next month's rows is not told what changed in this month's.
    if (action?.action !== 'approve' || isBySender(entry, member) || standing || (hasEnded && outdated))
      continue;
    standing = { author: action.author, at: entry.at, basis };
    outdated = undefined;
    grants.push(standing);
  }
  return { approval: standing && { author: standing.author, at: standing.at }, grants, basis, outdated };
}

/** The approvals whose authors saw the delivery itself. */
const grantsCovering = (later: readonly BatchEntry[], run: number, member: Member): Grant[] =>
  later.flatMap((entry) => {
    if (entry.type !== 'action' || !actionIn(entry, run) || !entry.covers || isBySender(entry, member))
      return [];
    const { recordedAt } = member;
    const [{ from = recordedAt, until }, time] = [entry.covers, Date.parse(recordedAt)];
    const wasSeen = Date.parse(from) <= time && time <= Date.parse(until);
    return wasSeen ? { author: entry.action.author, at: entry.at, basis: entry.basis, seenUntil: until } : [];
  });

function approvalsOf(log: readonly BatchEntry[], joined: number, run: number, member: Member): Approvals {
  const grants = grantsCovering(log.slice(joined), run, member);
  const add = log[member.batchPart ?? -1];
  const [first] = grants;
  // The digest of an approval names only rows that are stored.
  if (member.batchPart === undefined || (add?.type === 'add' && add.direct))
    return first ? { approval: { author: first.author, at: first.at }, grants } : {};
  const own = approvalsOfPart(log, member.batchPart, run, member);
  // One with no basis, as 0.2.0 wrote them, would let any change pass.
  const all = [...(own.grants ?? []), ...grants.filter(({ basis }) => basis)];
  return { ...own, grants: all.length ? all : undefined };
}

export function batchTerms(log: readonly BatchEntry[], given: Member): BatchTerms {
  // A restored store may have lost the entry of a direct part. That held no terms, so its rows go by their time.
  const add = log[given.batchPart ?? -1];
  const member =
    given.batchBegunAt && !(add?.type === 'add' && add.direct) ? { ...given, batchPart: undefined } : given;
  const { batchPart, recordedAt, batchBegunAt } = member;
  const time = Date.parse(recordedAt);
  const joined =
    batchPart === undefined ? log.findLastIndex(({ at }) => Date.parse(at) < time) + 1 : batchPart + 1;
  if (joined > log.length)
    throw new Error("The store has lost entries of this delivery's batch. Restore them.");
  const before = log.slice(0, joined);
  const run = countRuns(before);
  const terms: BatchTerms = { run, paused: isPaused(log, run), ...holdsAfter(before) };
  if (add?.type === 'add' && batchPart !== undefined) terms.notBefore = add.notBefore ?? terms.notBefore;
  if (batchBegunAt) terms.cancelledBy = findCanceller(log, batchBegunAt, run);
  for (const entry of log.slice(joined)) {
    const action = actionIn(entry, run);
    if (action?.action === 'schedule') terms.notBefore = action.notBefore;
    if (action?.action === 'cancel') terms.cancelledBy ??= action.author;
  }
  return { ...terms, ...approvalsOf(log, joined, run, member) };
}

export interface Part extends BatchTerms {
  position: number;
  add: BatchEntryOf<'add'>;
  end?: BatchEntryOf<'end'>;
}

export function partsOf(log: readonly BatchEntry[]): Part[] {
  return log.flatMap((add, position) => {
    if (add.type !== 'add') return [];
    const end = log.find(
      (entry): entry is BatchEntryOf<'end'> => entry.type === 'end' && entry.part === position,
    );
    const member = {
      batchPart: position,
      recordedAt: add.at,
      sender: add.author,
      senderIdentity: add.authorIdentity,
    };
    return { position, add, end, ...batchTerms(log, member) };
  });
}

/** Its commands are stored, and the batch's workflow has yet to end it. */
export const isOpenPart = ({ add, end }: Part): boolean => !end && !add.direct;

/** Its rows are being released, or may yet be. */
export const isLive = (part: Part): boolean => isOpenPart(part) && !part.cancelledBy;

export const awaitsApproval = (part: Part): boolean => isLive(part) && part.held && !part.approval;

export const mayRelease = (part: Part, now: number): boolean =>
  isLive(part) && !awaitsApproval(part) && !part.paused && !(Date.parse(part.notBefore ?? '') > now);

/** The part of that number, or all of them. */
export const partsIn = (parts: Part[], run: number | undefined): Part[] =>
  parts.filter((part) => part.run === (run ?? part.run));

/** Which deliveries belong to a run. */
export function findSpan(parts: Part[], run: number): RunSpan {
  const [own, next] = [parts[run - 1], parts[run]];
  // As in `batchTerms`, a delivery that was recorded in the millisecond of an entry came before it.
  return {
    part: own?.position ?? -1,
    from: own ? Date.parse(own.add.at) + 1 : 0,
    to: next ? Date.parse(next.add.at) + 1 : Number.MAX_SAFE_INTEGER,
  };
}

export function isInSpan({ part, from, to }: RunSpan, { batchPart, recordedAt }: Member): boolean {
  const time = Date.parse(recordedAt);
  return batchPart === undefined ? from <= time && time < to : batchPart === part;
}
