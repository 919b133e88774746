// What a batch's log means for each of its deliveries. An approval, a schedule and a cancellation cover only what came
// before them, since people use one name every month. A pause covers everything.

import type { z } from 'zod';
import type { OutdatedApproval } from '../snapshot';
import type * as stored from '../stored/approvals';
import { type Approver, type Basis, type Grant, listChanges } from './approval';
import { isSamePerson } from './same-person';

export type BatchEntry = z.output<typeof stored.batchEntry>;
export type BatchEntryOf<Type extends BatchEntry['type']> = Extract<BatchEntry, { type: Type }>;

/** A delivery, or a part: the rows that one entry added. */
export interface Member {
  /** The position of that entry. A delivery that was recorded by itself has none, and is placed by its time. */
  batchPart?: number;
  recordedAt: string;
  batchBegunAt?: string;
  sender?: string;
  senderIdentity?: string;
}

export interface BatchTerms {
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

const actionIn = (entry: BatchEntry): BatchEntryOf<'action'>['action'] | undefined =>
  entry.type === 'action' && !entry.rejected ? entry.action : undefined;

/** A cancellation lifts a pause, since it leaves nothing to hold. */
export function isPaused(log: readonly BatchEntry[]): boolean {
  const names = log.map((entry) => actionIn(entry)?.action);
  return names.findLast((name) => name === 'pause' || name === 'resume' || name === 'cancel') === 'pause';
}

/** What a newcomer takes over, so that running a held file again without its flags sends nothing. */
function holdsAfter(log: readonly BatchEntry[]): Pick<BatchTerms, 'held' | 'notBefore'> {
  let [held, notBefore] = [false, undefined as string | undefined];
  // Until a held part has ended, a newcomer could take the key of one of its rows, and go with what nobody approved.
  const open = new Set<number>();
  for (const [position, entry] of log.entries()) {
    const action = actionIn(entry);
    if (entry.type === 'add' && entry.basis) open.add(position);
    if (entry.type === 'basis') open.add(entry.part);
    if (entry.type === 'end') open.delete(entry.part);
    if (action?.action === 'cancel') open.clear();
    if (entry.type === 'add') held ||= entry.hold;
    if (
      entry.type === 'add' &&
      entry.notBefore &&
      !(Date.parse(notBefore ?? '') > Date.parse(entry.notBefore))
    )
      notBefore = entry.notBefore;
    if (action?.action === 'schedule') notBefore = action.notBefore;
    if (action?.action === 'approve') held = false;
    if (action?.action === 'cancel') [held, notBefore] = [false, undefined];
  }
  return { held: held || open.size > 0, notBefore };
}

/** Who cancelled the batch at that time or later. */
const cancellerSince = (log: readonly BatchEntry[], time: string): string | undefined =>
  log
    .flatMap((entry) => (Date.parse(entry.at) >= Date.parse(time) ? (actionIn(entry) ?? []) : []))
    .find(({ action }) => action === 'cancel')?.author;

const isBySender = (entry: BatchEntry, { sender, senderIdentity }: Member): boolean =>
  entry.type === 'action' &&
  isSamePerson(
    { name: entry.action.author, identity: entry.authorIdentity },
    { name: sender, identity: senderIdentity },
  );

type Approvals = Pick<BatchTerms, 'approval' | 'grants' | 'basis' | 'outdated'>;

/** For a row, from the entries after the one that added it. */
function approvalsOfPart(log: readonly BatchEntry[], part: number, member: Member): Approvals {
  const add = log[part];
  let basis = add?.type === 'add' ? add.basis : undefined;
  let standing: Grant | undefined;
  let outdated: Approvals['outdated'];
  let hasEnded = false;
  const grants: Grant[] = [];
  for (const [offset, entry] of log.slice(part).entries()) {
    const action = actionIn(entry);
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
const grantsCovering = (later: readonly BatchEntry[], member: Member): Grant[] =>
  later.flatMap((entry) => {
    if (entry.type !== 'action' || entry.rejected || !entry.covers || isBySender(entry, member)) return [];
    const { recordedAt } = member;
    const [{ from = recordedAt, until }, time] = [entry.covers, Date.parse(recordedAt)];
    const wasSeen = Date.parse(from) <= time && time <= Date.parse(until);
    return wasSeen ? { author: entry.action.author, at: entry.at, basis: entry.basis, seenUntil: until } : [];
  });

function approvalsOf(log: readonly BatchEntry[], joined: number, member: Member): Approvals {
  const grants = grantsCovering(log.slice(joined), member);
  const [first] = grants;
  if (member.batchPart === undefined)
    return first ? { approval: { author: first.author, at: first.at }, grants } : {};
  const own = approvalsOfPart(log, member.batchPart, member);
  // One with no basis, as 0.2.0 wrote them, would let any change pass.
  const all = [...(own.grants ?? []), ...grants.filter(({ basis }) => basis)];
  return { ...own, grants: all.length ? all : undefined };
}

export function batchTerms(log: readonly BatchEntry[], member: Member): BatchTerms {
  const { batchPart, recordedAt, batchBegunAt } = member;
  const time = Date.parse(recordedAt);
  const joined =
    batchPart === undefined ? log.findLastIndex(({ at }) => Date.parse(at) < time) + 1 : batchPart + 1;
  if (joined > log.length)
    throw new Error("The store has lost entries of this delivery's batch. Restore them.");
  const terms: BatchTerms = { paused: isPaused(log), ...holdsAfter(log.slice(0, joined)) };
  const add = log[batchPart ?? -1];
  if (add?.type === 'add') terms.notBefore = add.notBefore ?? terms.notBefore;
  if (batchBegunAt) terms.cancelledBy = cancellerSince(log, batchBegunAt);
  for (const entry of log.slice(joined)) {
    const action = actionIn(entry);
    if (action?.action === 'schedule') terms.notBefore = action.notBefore;
    if (action?.action === 'cancel') terms.cancelledBy ??= action.author;
  }
  return { ...terms, ...approvalsOf(log, joined, member) };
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

/** Its rows are being released, or may yet be. */
export const isLive = ({ end, cancelledBy }: Part): boolean => !end && !cancelledBy;

export const awaitsApproval = (part: Part): boolean => isLive(part) && part.held && !part.approval;

export const mayRelease = (part: Part, now: number): boolean =>
  isLive(part) && !awaitsApproval(part) && !part.paused && !(Date.parse(part.notBefore ?? '') > now);

/** This month's parts: those since the batch last began afresh. A retry belongs with what it retries. */
export function currentParts(log: readonly BatchEntry[]): Part[] {
  const parts = partsOf(log);
  const isOverBy = (position: number, { end, position: from }: Part): boolean =>
    (end !== undefined && log.indexOf(end) < position) ||
    log.slice(from, position).some((entry) => actionIn(entry)?.action === 'cancel');
  const first = parts.findLastIndex(
    ({ add, position }, index) =>
      !add.retry && parts.slice(0, index).every((part) => isOverBy(position, part)),
  );
  return parts.slice(Math.max(0, first));
}

/** When the deliveries that the batch shows begin. Not at a retry, since what it retries came earlier. */
export const shownSince = ([first]: Part[]): string | undefined =>
  first?.add.retry ? undefined : first?.add.at;
