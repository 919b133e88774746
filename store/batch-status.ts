// A batch's status as the store has it.
import Decimal from 'decimal.js';
import { type BatchState, type BatchStatus, sumCounts, totalOf } from '../protocol/batch';
import { iso } from '../protocol/clock';
import { batchIdOf } from '../protocol/identity';
import {
  awaitsApproval,
  type BatchEntry,
  batchTerms,
  currentParts,
  isLive,
  isPaused,
  mayRelease,
  type Part,
  shownSince,
} from '../protocol/rules/batch-log';
import { type BatchLog, findOutdatedApproval, waitingDigest } from './batch-log';
import { BatchRows, type ChunkResult } from './batch-rows';

const SHOWN_ENTRIES = 100;

/** No sum of amounts runs out of these digits. */
const Exact = Decimal.clone({ precision: 60 });

/** Adds an amount to the sum of its currency, which keeps as many decimal places as either has. */
export function addAmount(totals: BatchStatus['totals'], currency: string, amount: string): void {
  const sum = totals[currency] ?? '0';
  const places = Math.max(...[sum, amount].map((text) => text.split('.')[1]?.length ?? 0));
  totals[currency] = new Exact(sum).plus(amount).toFixed(places);
}

function eventOf(entry: BatchEntry): BatchStatus['log'][number] {
  const { at } = entry;
  if (entry.type === 'end') return { at, event: 'end' };
  if (entry.type === 'basis') return { at, event: 'change', reason: entry.changes.join(', ') };
  if (entry.type === 'add') {
    const { retry, author, documents, notBefore } = entry;
    return { at, event: retry ? 'retry' : 'add', author, documents, notBefore };
  }
  const { action, rejected } = entry;
  const notBefore = action.action === 'schedule' ? action.notBefore : undefined;
  return { at, event: action.action, author: action.author, reason: action.reason, notBefore, rejected };
}

function stateOf(log: readonly BatchEntry[], parts: Part[], isScheduled: boolean, now: number): BatchState {
  if (parts.some(awaitsApproval)) return 'needs-approval';
  if (isPaused(log)) return 'paused';
  if (parts.some((part) => mayRelease(part, now))) return 'sending';
  if (isScheduled) return 'scheduled';
  const isCancellation = (entry: BatchEntry): boolean =>
    entry.type === 'action' && entry.action.action === 'cancel';
  if (log.findLastIndex(isCancellation) > (parts.at(-1)?.position ?? -1)) return 'cancelled';
  return parts.length ? 'ended' : 'recorded';
}

/** A part that has yet to end, with the chunks that have been released. */
export interface OpenPart extends Part {
  released: Map<number, ChunkResult['counts']>;
}

export interface StoredBatch {
  status: BatchStatus;
  open: OpenPart[];
}

/** Each document counts once, so a retry takes over those that it sends. */
function countParts(parts: Part[], open: OpenPart[]): Pick<BatchStatus, 'counts' | 'retried'> {
  let [counts, retried] = [sumCounts(), 0];
  for (const { position, add, end } of parts) {
    const released = sumCounts(...(open.find((part) => part.position === position)?.released.values() ?? []));
    const own = sumCounts(end?.counts ?? { ...released, unreleased: add.documents - totalOf(released) });
    if (add.retry) {
      // What a cancelled retry never released stays as it was.
      if (end) own.unreleased = 0;
      const again = Math.min(add.expected.retry ?? 0, totalOf(own));
      const before = Math.min(counts.failedBefore, again);
      const [unsuccessful, unreleased] = [
        Math.min(counts.unsuccessful, again - before),
        Math.min(counts.unreleased, totalOf(own) - again),
      ];
      counts = sumCounts(counts, {
        failedBefore: -before,
        unsuccessful: -unsuccessful,
        unreleased: -unreleased,
      });
      retried += again - before;
    }
    counts = sumCounts(counts, own);
  }
  return { counts, retried };
}

/** The counts of a part that has yet to end are as each chunk left them. */
export async function readBatchStatus(log: BatchLog, now: number): Promise<StoredBatch> {
  const { entries, batch, store } = log;
  const parts = currentParts(entries);
  const open = await Promise.all(
    log.parts
      .filter(({ end }) => !end)
      .map(async (part) => ({
        ...part,
        released: await new BatchRows(store, batch.subject, part.add.rows).released(),
      })),
  );
  const { counts, retried } = countParts(parts, open);
  const [totals, expected]: [BatchStatus['totals'], BatchStatus['expected']] = [{}, {}];
  // What is yet to go, and afterwards all that went. A retry sends what is already in that sum.
  const live = parts.filter(isLive);
  for (const { add } of live.length ? live : parts.filter(({ add }, index) => !add.retry || !index)) {
    for (const [currency, amount] of Object.entries(add.totals)) addAmount(totals, currency, amount);
    for (const [standing, count] of Object.entries(add.expected))
      expected[standing] = (expected[standing] ?? 0) + count;
  }
  const [notBefore] = [...live, batchTerms(entries, { recordedAt: iso(now) })]
    .flatMap((each) => (Date.parse(each.notBefore ?? '') > now ? iso(Date.parse(each.notBefore ?? '')) : []))
    .sort();
  const status: BatchStatus = {
    ...batch,
    workflowId: batchIdOf(batch.subject, batch.name),
    state: stateOf(entries, parts, notBefore !== undefined, now),
    paused: isPaused(entries),
    notBefore,
    since: shownSince(parts),
    express: parts.some(({ add }) => add.express) || undefined,
    endedAt: parts.every(({ end }) => end)
      ? parts
          .map(({ end }) => end?.at)
          .sort()
          .at(-1)
      : undefined,
    total: totalOf(counts),
    counts,
    retried,
    totals,
    expected,
    digest: waitingDigest(parts),
    outdatedApproval: findOutdatedApproval(parts),
    senders: [...new Set(parts.filter(awaitsApproval).flatMap(({ add }) => add.author ?? []))],
    addedBy: parts
      .filter(awaitsApproval)
      .flatMap(({ add }) => (add.author ? { name: add.author, identity: add.authorIdentity } : [])),
    log: entries
      .filter((entry) => entry.type !== 'basis' || entry.changes.length)
      .slice(-SHOWN_ENTRIES)
      .map(eventOf),
  };
  return { status, open };
}
