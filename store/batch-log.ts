// A batch's append-only log: the rows that were added, what people decided, and how each part ended.

import { LRUCache } from 'lru-cache';
import type { Verdict } from '../protocol/action';
import type { BatchAction, BatchCounts, BatchName } from '../protocol/batch';
import { iso } from '../protocol/clock';
import { digestOfJson } from '../protocol/identity';
import { type Basis, listChanges } from '../protocol/rules/approval';
import {
  awaitsApproval,
  type BatchEntry,
  type BatchEntryOf,
  isLive,
  type Part,
  partsIn,
  partsOf,
} from '../protocol/rules/batch-log';
import { isSamePerson, type Person } from '../protocol/rules/same-person';
import type { OutdatedApproval } from '../protocol/snapshot';
import { batchEntry } from '../protocol/stored/approvals';
import { changesText } from '../protocol/words/approvals';
import { batchLogStem, batchLogs, entryKey } from './layout';
import { encodeRecord, type Intent, readRecord } from './records';
import type { Store } from './store';

/** Every send of a batch reads its log, which grows by the month. So only the end is read again. */
const REMEMBERED_LOGS = 1000;
const remembered = new WeakMap<Store, LRUCache<string, readonly BatchEntry[]>>();

/** Rows ask for them many times over, and working them out takes longer as the log grows. */
const knownParts = new WeakMap<readonly BatchEntry[], Part[]>();

type Draft<Entry = BatchEntry> = Entry extends unknown ? Omit<Entry, 'v' | 'at' | 'subject' | 'name'> : never;

export class BatchLog {
  entries: readonly BatchEntry[] = [];
  private readonly stem: string;

  constructor(
    readonly store: Store,
    readonly batch: BatchName,
  ) {
    this.stem = batchLogStem(batch);
  }

  async refresh(): Promise<this> {
    const known = remembered.get(this.store)?.get(this.stem) ?? [];
    const last = known.at(-1);
    // Erasing a subject deletes its logs, and another may have begun under the name since.
    let entries = last && (await this.read(known.length - 1))?.ticket === last.ticket ? known : [];
    for (let entry = await this.read(entries.length); entry; entry = await this.read(entries.length))
      entries = [...entries, entry];
    if (entries !== known) {
      const cache = remembered.get(this.store) ?? new LRUCache({ max: REMEMBERED_LOGS });
      remembered.set(this.store, cache.set(this.stem, entries));
    }
    // Two steps may read at once, and the slower must not take the other's news away.
    if (entries.length >= this.entries.length) this.entries = entries;
    return this;
  }

  get parts(): Part[] {
    const parts = knownParts.get(this.entries) ?? partsOf(this.entries);
    knownParts.set(this.entries, parts);
    return parts;
  }

  /** Appends right after the entries that were read, or fails to. Either way it then reads what is there. */
  async tryAppend(draft: Draft, now: number): Promise<void> {
    // Deliveries are placed in the log by their time, so it must not run backwards.
    const at = iso(Math.max(now, Date.parse(this.entries.at(-1)?.at ?? iso(0))));
    const entry: BatchEntry = { v: 3, at, ...this.batch, ...draft };
    await this.store.putIfAbsent(entryKey(this.stem, this.entries.length), encodeRecord(entry));
    await this.refresh();
  }

  async endPart(part: number, counts: BatchCounts, ticket: string, now: number): Promise<void> {
    while (!this.entries.some((entry) => entry.type === 'end' && entry.part === part))
      await this.tryAppend({ type: 'end', part, counts, ticket }, now);
  }

  private read(position: number): Promise<BatchEntry | undefined> {
    return readRecord(this.store, entryKey(this.stem, position), batchEntry);
  }
}

export const readBatchLog = (store: Store, { subject, name }: BatchName): Promise<BatchLog> =>
  new BatchLog(store, { subject, name }).refresh();

/** The log that gates a delivery, whoever recorded it. */
export const readOwnBatchLog = async (
  store: Store,
  { command: { subject, metadata } }: Intent,
): Promise<BatchLog | undefined> =>
  metadata?.batch ? readBatchLog(store, { subject, name: metadata.batch }) : undefined;

/** Those that have a log. */
export async function* batchesIn(store: Store, subject?: string): AsyncIterable<BatchName> {
  for await (const key of store.list(batchLogs(subject))) {
    const first = key.endsWith(entryKey('/', 0)) && (await readRecord(store, key, batchEntry));
    if (first) yield { subject: first.subject, name: first.name };
  }
}

/** Names the rows that an approval would let go, and the last change to what they come to. */
export const waitingDigest = (parts: Part[]): string =>
  digestOfJson(
    parts
      .filter(awaitsApproval)
      .map(({ position, add, outdated }) => [position, add.digest, ...(outdated ? [outdated.position] : [])]),
  );

export function findOutdatedApproval(parts: Part[]): OutdatedApproval | undefined {
  const all = parts.filter(awaitsApproval).flatMap(({ outdated }) => outdated ?? []);
  const [first] = all;
  return (
    first && {
      author: first.author,
      at: first.at,
      changes: listChanges(...all.map(({ changes }) => changes)),
    }
  );
}

/** What the host that takes an approval knows of its config. */
export interface ApprovalCheck {
  /** Returns whether anything has changed that the log did not say. */
  noteChanges(): Promise<boolean>;
  readBasis(): Promise<Basis>;
}

/** `isNews`: something has changed of which the approver cannot have been told. */
function rejectionOf(action: BatchAction, author: Person, all: Part[], isNews: boolean): string | undefined {
  if ((action.run ?? 0) > all.length) return `The batch has no run ${action.run}.`;
  if (action.action !== 'approve') return undefined;
  const parts = partsIn(all, action.run);
  const waiting = parts.filter(awaitsApproval);
  if (waiting.some(({ add }) => isSamePerson(author, { name: add.author, identity: add.authorIdentity })))
    return `${action.author} added these rows, so another person must approve them.`;
  if (action.digest ? action.digest === waitingDigest(parts) : !isNews) return undefined;
  const outdated = findOutdatedApproval(parts);
  if (outdated) return `${changesText(outdated)} Look at the batch again, and then approve it.`;
  return waiting.length
    ? 'Other rows wait for approval than when you read the batch. Look at it again.'
    : 'Those rows no longer wait for approval.';
}

/** The deliveries that an approval covers besides stored rows: never last month's, which its author did not see. */
function findCovered(action: BatchAction, parts: Part[], now: number): BatchEntryOf<'action'>['covers'] {
  // A digest names only stored rows. Whoever gives one has seen other deliveries only if they say when.
  if (action.action !== 'approve' || (action.digest && !action.seenAt)) return undefined;
  const stored = parts.find(isLive) ?? parts.findLast(({ add }) => !add.direct && !add.retry);
  const first = action.seenAt ? parts.at(-1) : stored;
  return { from: action.run === undefined ? first?.add.at : undefined, until: action.seenAt ?? iso(now) };
}

/** Puts an action on record. It is in force once this returns. `ticket` names one request for a verdict. */
export async function controlBatch(
  log: BatchLog,
  { authorIdentity, ...action }: BatchAction & { authorIdentity?: string },
  ticket: string,
  now: number,
  check?: ApprovalCheck,
): Promise<Verdict> {
  const isOurs = (entry: BatchEntry): boolean => entry.type === 'action' && entry.action.key === action.key;
  const isNews = action.action === 'approve' && !log.entries.some(isOurs) && (await check?.noteChanges());
  for (;;) {
    const entry = log.entries.find(isOurs);
    if (entry?.type !== 'action') {
      const covers = findCovered(action, log.parts, now);
      const author = { name: action.author, identity: authorIdentity };
      const rejected = rejectionOf(action, author, log.parts, Boolean(isNews));
      const basis = covers && !rejected ? await check?.readBasis() : undefined;
      await log.tryAppend({ type: 'action', action, authorIdentity, ticket, rejected, covers, basis }, now);
      continue;
    }
    if (digestOfJson(entry.action) !== digestOfJson(action))
      return {
        status: 'key-conflict',
        reason: `This key belongs to another action (${entry.action.action}). Use a new key.`,
      };
    if (entry.rejected) return { status: 'rejected', reason: entry.rejected };
    return { status: entry.ticket === ticket ? 'applied' : 'already-applied' };
  }
}
