// The status of a batch's run, as the store has it.
import Decimal from 'decimal.js';
import { type BatchCounts, type BatchState, type BatchStatus, sumCounts, totalOf } from '../protocol/batch';
import { iso } from '../protocol/clock';
import { batchIdOf } from '../protocol/identity';
import {
  awaitsApproval,
  type BatchEntry,
  batchTerms,
  isLive,
  isOpenPart,
  isPaused,
  mayRelease,
  type Part,
  partsIn,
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

type Event = BatchStatus['log'][number];

function describeEntry(entry: BatchEntry, position: number, parts: Part[]): Event[] {
  const { at } = entry;
  if (entry.type === 'action') {
    const { action, rejected } = entry;
    const notBefore = action.action === 'schedule' ? action.notBefore : undefined;
    const { run, author, reason } = action;
    return [{ at, event: action.action, run, author, reason, notBefore, rejected }];
  }
  const { run, add } =
    parts.find((part) => part.position === (entry.type === 'add' ? position : entry.part)) ?? {};
  // The end of a direct part says only that its rows are recorded.
  if (entry.type === 'end') return add?.direct ? [] : [{ at, event: 'end', run }];
  if (entry.type === 'basis')
    return entry.changes.length ? [{ at, event: 'change', run, reason: entry.changes.join(', ') }] : [];
  const { retry, author, documents, notBefore } = entry;
  return [{ at, event: retry ? 'retry' : 'add', run, author, documents, notBefore }];
}

/** A run's own, and the actions on the whole batch until it had ended and the next had begun. */
function listEvents({ entries, parts }: BatchLog, run: number): Event[] {
  const [own, next] = [parts[run - 1], parts[run]];
  const endsAt = own && isOpenPart(own) ? entries.length : entries.indexOf(own?.end as BatchEntry);
  const last = Math.max(endsAt, next?.position ?? entries.length);
  return entries.flatMap((entry, position) => {
    const isInTime = position > (own?.position ?? -1) && position < last;
    return describeEntry(entry, position, parts).filter((event) =>
      event.run === undefined ? isInTime : event.run === run,
    );
  });
}

function findState(part: Part, now: number): BatchState {
  if (awaitsApproval(part)) return 'needs-approval';
  if (isLive(part)) return mayRelease(part, now) ? 'sending' : part.paused ? 'paused' : 'scheduled';
  return part.add.direct ? 'recorded' : 'ended';
}

/** A part that has yet to end, with the chunks that have been released. */
export interface OpenPart extends Part {
  released: Map<number, ChunkResult['counts']>;
}

export const readOpenParts = ({ parts, store, batch }: BatchLog, run?: number): Promise<OpenPart[]> =>
  Promise.all(
    partsIn(parts, run)
      .filter(isOpenPart)
      .map(async (part) => ({
        ...part,
        released: await new BatchRows(store, batch.subject, part.add.rows).released(),
      })),
  );

/** Those of a part that has yet to end are as each chunk left them. */
async function readCounts(log: BatchLog, { add, end, run }: Part): Promise<BatchCounts> {
  if (end) return sumCounts(end.counts);
  const {
    conflict: conflicts,
    'already-recorded': alreadyRecorded,
    'failed-before': failedBefore,
  } = add.expected;
  const [open] = await readOpenParts(log, run);
  const known = open
    ? sumCounts(...open.released.values())
    : sumCounts({ conflicts, alreadyRecorded, failedBefore });
  return { ...known, unreleased: add.documents - totalOf(known) };
}

/** Of that run. With none, of the latest, but with the log and the approval's digest of them all. */
export async function readBatchStatus(log: BatchLog, now: number, asked?: number): Promise<BatchStatus> {
  const { entries, batch, parts } = log;
  const run = asked ?? parts.length;
  const part = parts[run - 1];
  const { add, end } = part ?? {};
  const waiting = partsIn(parts, asked).filter(awaitsApproval);
  const counts = part ? await readCounts(log, part) : sumCounts();
  const events = listEvents(log, run);

  // The latest run also takes in what is recorded one by one from now on.
  const newest = batchTerms(entries, { recordedAt: iso(now) });
  const isLatest = run === parts.length;
  const terms = part && (isLive(part) || add?.direct) ? part : isLatest ? newest : undefined;
  const time = terms?.cancelledBy ? 0 : Date.parse(terms?.notBefore ?? '');
  const isCancelled = events.some(({ event, rejected }) => event === 'cancel' && !rejected);
  const paused = isPaused(entries, run);
  let state = part ? findState(part, now) : 'recorded';
  if (!part || !isLive(part)) {
    if (isLatest && paused) state = 'paused';
    else if (time > now) state = 'scheduled';
    else if (isCancelled) state = 'cancelled';
  }

  const others = parts.filter((each) => each !== part && isLive(each));
  const mendedBy = parts.filter((each) =>
    each.add.mends?.some((one) => one.name === batch.name && one.run === run),
  );
  return {
    ...batch,
    workflowId: batchIdOf(batch.subject, batch.name),
    run,
    runs: parts.length,
    author: add?.author,
    mends: add?.mends,
    mendedBy: mendedBy.length ? mendedBy.map((each) => each.run) : undefined,
    openRuns: others.length
      ? others.map((each) => ({
          run: each.run,
          state: findState(each, now),
          total: each.add.documents,
          totals: each.add.totals,
        }))
      : undefined,
    state,
    paused,
    notBefore: time > now ? iso(time) : undefined,
    since: add?.at,
    express: add?.express,
    endedAt: add?.direct ? undefined : end?.at,
    total: totalOf(counts),
    counts,
    retried: add?.expected.retry ?? 0,
    totals: add?.totals ?? {},
    expected: add?.expected ?? {},
    digest: waitingDigest(waiting),
    outdatedApproval: findOutdatedApproval(waiting),
    senders: [...new Set(waiting.flatMap(({ add }) => add.author ?? []))],
    addedBy: waiting.flatMap(({ add }) =>
      add.author ? { name: add.author, identity: add.authorIdentity } : [],
    ),
    log: (asked === undefined
      ? entries.flatMap((entry, position) => describeEntry(entry, position, parts))
      : events
    ).slice(-SHOWN_ENTRIES),
  };
}
