import { type Clock, iso, pause } from '../protocol/clock';
import { SECOND } from '../protocol/duration';
import { type Draft, type Entry, entrySchema } from '../protocol/journal';
import { type Ledger, readLedger } from '../protocol/ledger';
import { entryKey } from './layout';
import { encodeRecord, readRecord } from './records';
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
  /** Called by the one writer that stored the entry. */
  onAppend(entry: Entry, ledger: Ledger): void;
  onWriteError(error: unknown): void;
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

  async refresh(): Promise<this> {
    const entries = [...this.ledger.entries];
    const known = entries.length;
    for (let ended = false; !ended; ) {
      const width = Math.min(MAX_PARALLEL_READS, 1 + Math.floor((entries.length - known) / 4));
      const batch = await Promise.all(
        Array.from({ length: width }, (_, offset) =>
          readRecord(this.store, entryKey(this.stem, entries.length + offset), entrySchema),
        ),
      );
      for (const entry of batch) {
        ended ||= !entry;
        if (entry && !ended) entries.push(entry);
      }
    }
    if (entries.length > this.length) this.ledger = readLedger(entries);
    return this;
  }

  /**
   * Appends right after the entries that were read, or returns false having read what others wrote there.
   * So whatever was decided from `ledger` still holds when this returns true.
   */
  async tryAppend(draft: Draft, writer: Writer, at = writer.clock.now()): Promise<boolean> {
    const before = this.ledger.entries;
    const entry: Entry = { v: 1, at: iso(at), by: writer.attemptId, ...draft };
    const key = entryKey(this.stem, before.length);
    // An outcome is the only record of what a destination said, so its writer never gives up.
    const tries = draft.type === 'outcome' ? Number.POSITIVE_INFINITY : WRITE_TRIES;
    for (let failures = 0; ; failures++) {
      try {
        if (await this.write(key, encodeRecord(entry))) break;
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
