import type { z } from 'zod';
import { type Clock, iso, pause } from '../protocol/clock';
import { SECOND } from '../protocol/duration';
import { shortHash } from '../protocol/identity';
import { type Draft, type Entry, entrySchema } from '../protocol/journal';
import { messageOf } from '../protocol/problems';
import { settledState } from '../protocol/rules/decide';
import { type Ledger, readLedger } from '../protocol/rules/ledger';
import { link } from '../protocol/stored/restore';
import { entryKey, journalStem } from './layout';
import { DamagedRecordError, encodeRecord, readRecord } from './records';
import type { Store } from './store';

/** About three seconds in all. After that the activity fails, and the step shows as blocked. */
const WRITE_TRIES = 6;
const FIRST_WRITE_PAUSE_MS = 100;
const MAX_WRITE_PAUSE_MS = 5 * SECOND;
/** A long journal is read in growing batches, since a remote store pays a round trip for each. */
const MAX_PARALLEL_READS = 32;

export interface Writer {
  clock: Clock;
  /** New for each execution. It makes an entry's bytes unique, which is how a writer knows its own. */
  attemptId: string;
  /** Throws if what the writer has read may no longer hold. An outcome is written regardless. */
  confirm?(): Promise<void>;
  /** Called by the one writer that stored the entry. */
  onAppend(entry: Entry, ledger: Ledger): void;
  onWriteError(error: unknown): void;
}

const spanOf = (entries: readonly Entry[]): number =>
  entries.reduce((sum, { gap }) => sum + 1 + (gap?.skip ?? 0), 0);

export const linkedEntry = entrySchema.and(link);
export const linkTo = (entry: Entry | undefined): string | undefined =>
  entry && shortHash(entry.by).slice(0, 8);

/** An outcome is its own claim's. Only a gap gets one from another writer, which is the receipt that Temporal knew. */
function answersLostClaim(before: readonly Entry[], entry: Entry): boolean {
  if (entry.type !== 'outcome') return false;
  const claim = before[entry.claim];
  if (claim?.type !== 'claim') return true;
  return claim.gap ? entry.outcome.status !== 'accepted' : claim.by !== entry.by;
}

/** A send that was under way when the store went back writes on, after entries that are gone. That says nothing here. */
function following(before: readonly Entry[], { follows, ...entry }: z.output<typeof linkedEntry>): Entry {
  if (follows === undefined || (follows === linkTo(before.at(-1)) && !answersLostClaim(before, entry)))
    return entry;
  const { at } = entry;
  const finding = {
    status: 'cannot-tell',
    message: 'this entry followed one that the store has lost',
  } as const;
  return { v: 1, at, by: 'restore', type: 'finding', generation: 1, startedAt: at, finding, clears: [] };
}

/** One effect's append-only journal, as far as it has been read. */
export class Journal {
  ledger: Ledger = readLedger([]);

  constructor(
    private readonly store: Store,
    private readonly stem: string,
  ) {}

  get length(): number {
    return this.ledger.entries.length;
  }

  /** Its entries, with those that a restored store has lost. */
  get span(): number {
    return spanOf(this.ledger.entries);
  }

  /** Where the entry at that position lies, or is to go. */
  placeOf(position: number): number {
    return spanOf(this.ledger.entries.slice(0, position));
  }

  keyAt(position: number): string {
    return entryKey(this.stem, this.placeOf(position));
  }

  async refresh(): Promise<this> {
    const entries = [...this.ledger.entries];
    const known = entries.length;
    for (let ended = false; !ended; ) {
      const width = Math.min(MAX_PARALLEL_READS, 1 + Math.floor((entries.length - known) / 4));
      const next = spanOf(entries);
      const batch = await Promise.all(
        Array.from({ length: width }, (_, offset) =>
          readRecord(this.store, entryKey(this.stem, next + offset), linkedEntry),
        ),
      );
      for (const entry of batch) {
        if (entry) entries.push(following(entries, entry));
        ended = !entry;
        if (!entry || entries.at(-1)?.gap) break;
      }
    }
    try {
      if (entries.length > this.length) this.ledger = readLedger(entries);
    } catch (error) {
      throw new DamagedRecordError(`${messageOf(error)}, in the store's ${this.stem}*`);
    }
    return this;
  }

  /**
   * Appends right after the entries that were read, or returns false having read what others wrote there.
   * So whatever was decided from `ledger` still holds when this returns true.
   */
  async tryAppend(draft: Draft, writer: Writer, at = writer.clock.now()): Promise<boolean> {
    const before = this.ledger.entries;
    const entry = {
      v: draft.type === 'report' ? 2 : 1,
      at: iso(at),
      by: writer.attemptId,
      ...draft,
    } as Entry;
    const key = this.keyAt(before.length);
    // An outcome is the only record of what a destination said, so its writer never gives up.
    const tries = draft.type === 'outcome' ? Number.POSITIVE_INFINITY : WRITE_TRIES;
    for (let failures = 0; ; failures++) {
      if (draft.type !== 'outcome') await writer.confirm?.();
      try {
        if (await this.write(key, encodeRecord({ ...entry, follows: linkTo(before.at(-1)) }))) break;
        await this.refresh();
        return false;
      } catch (error) {
        if (failures + 1 >= tries) throw error;
        writer.onWriteError(error);
        await pause(writer.clock, Math.min(MAX_WRITE_PAUSE_MS, FIRST_WRITE_PAUSE_MS * 2 ** failures));
      }
    }
    this.ledger = readLedger([...before, entry]);
    writer.onAppend(entry, this.ledger);
    return true;
  }

  /** For facts, which hold whatever else has been written. */
  async append(draft: Draft, writer: Writer): Promise<void> {
    while (!(await this.tryAppend(draft, writer)));
  }

  /** A put that failed may have landed, so a taken key can be our own entry. */
  private async write(key: string, bytes: Uint8Array): Promise<boolean> {
    if (await this.store.putIfAbsent(key, bytes)) return true;
    const winner = await this.store.get(key);
    if (!winner) throw new Error(`The store's ${key} was deleted while it was being written`);
    return Buffer.compare(winner, bytes) === 0;
  }
}

/** A step's journals: one for its send, and one for each withdrawal that was requested. */
export class StepJournals {
  readonly send: Journal;
  /** All but the last are sealed. The last may be empty: the next request goes there. */
  private readonly opened: Journal[] = [];

  constructor(
    private readonly store: Store,
    private readonly workflowId: string,
    private readonly stepId: string,
  ) {
    this.send = new Journal(store, journalStem(workflowId, stepId));
  }

  async refresh(): Promise<this> {
    await this.send.refresh();
    return this.send.ledger.receipts.length ? this.refreshWithdrawals() : this;
  }

  async refreshWithdrawals(): Promise<this> {
    while ((await this.latestWithdrawal().refresh()).ledger.seal);
    return this;
  }

  /** The withdrawal that is under way or done, else the empty journal for the next one. */
  latestWithdrawal(): Journal {
    const last = this.opened.at(-1);
    if (last && !last.ledger.seal) return last;
    const next = new Journal(this.store, journalStem(this.workflowId, this.stepId, this.opened.length + 1));
    this.opened.push(next);
    return next;
  }

  get withdrawals(): Journal[] {
    return this.opened.filter((journal) => journal.length);
  }

  get all(): Journal[] {
    return [this.send, ...this.withdrawals];
  }

  /** The journal of what the step is working on. */
  get working(): Journal {
    return this.withdrawals.at(-1) ?? this.send;
  }

  get revision(): number {
    return this.all.reduce((sum, journal) => sum + journal.span, 1);
  }

  get settled(): boolean {
    return settledState(this.working.ledger) !== undefined;
  }
}
