// How far a mailbox has been read. Nothing is ever overwritten, so each new place is a record, and the old ones then go.
import { randomUUID } from 'node:crypto';
import type { z } from 'zod';
import * as v2 from '../protocol/stored/v2';
import { encodeRecord, readRecord } from './records';
import type { Store } from './store';

export type Cursor = Omit<z.output<typeof v2.mailboxCursor>, 'v'>;

export class MailboxCursor {
  private keys: string[] = [];

  constructor(
    private readonly store: Store,
    private readonly prefix: string,
  ) {}

  /** Where a crash has left several, the oldest: a mail that is read twice does no harm. */
  async read(): Promise<Cursor | undefined> {
    const cursors: Cursor[] = [];
    for await (const key of this.store.list(this.prefix)) {
      this.keys.push(key);
      const cursor = await readRecord(this.store, key, v2.mailboxCursor);
      if (cursor) cursors.push(cursor);
    }
    return cursors.sort((a, b) => a.at.localeCompare(b.at))[0];
  }

  async write(cursor: Cursor): Promise<void> {
    const key = `${this.prefix}${randomUUID()}.json`;
    await this.store.putIfAbsent(key, encodeRecord({ v: 2, ...cursor }));
    for (const old of this.keys) await this.store.delete(old);
    this.keys = [key];
  }
}
