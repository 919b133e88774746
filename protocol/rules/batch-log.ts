// What a batch's log means for each of its deliveries. An approval, a schedule and a cancellation cover only what came
// before them, since people use one name every month. A pause covers everything.
import type { z } from 'zod';
import type * as v2 from '../stored/v2';

export type BatchEntry = z.output<typeof v2.batchEntry>;
export type BatchEntryOf<Type extends BatchEntry['type']> = Extract<BatchEntry, { type: Type }>;

/** A delivery, or a part: the rows that one entry added. */
export interface Member {
  /** The position of that entry. A delivery that was recorded by itself has none, and is placed by its time. */
  batchPart?: number;
  recordedAt: string;
  batchBegunAt?: string;
  sender?: string;
}

export interface BatchTerms {
  paused: boolean;
  /** It joined a batch that was held for approval. */
  held: boolean;
  approval?: { author: string; at: string };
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
  for (const entry of log) {
    const action = actionIn(entry);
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
  return { held, notBefore };
}

/** Who cancelled the batch at that time or later. */
const cancellerSince = (log: readonly BatchEntry[], time: string): string | undefined =>
  log
    .flatMap((entry) => (Date.parse(entry.at) >= Date.parse(time) ? (actionIn(entry) ?? []) : []))
    .find(({ action }) => action === 'cancel')?.author;

export function batchTerms(
  log: readonly BatchEntry[],
  { batchPart, recordedAt, batchBegunAt, sender }: Member,
): BatchTerms {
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
    if (entry.type !== 'action' || action?.action !== 'approve' || action.author === sender) continue;
    const { from = recordedAt, until = '' } = entry.covers ?? {};
    const wasSeen = add || (Date.parse(from) <= time && time <= Date.parse(until));
    if (wasSeen) terms.approval ??= { author: action.author, at: entry.at };
  }
  return terms;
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
    const member = { batchPart: position, recordedAt: add.at, sender: add.author };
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
