// A worker's writer of rows. It gathers changes into transactions, and never keeps a send waiting.

import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { WORKFLOW_ID } from '../../protocol/identity';
import { INDEX_WAIT_MS } from '../../protocol/names';
import { revisionOf } from '../../protocol/present';
import { messageOf } from '../../protocol/problems';
import type { Snapshot } from '../../protocol/snapshot';
import { isOpen } from '../../protocol/states';
import type { Tables } from '../../store/index/tables';
import { shardsOf } from '../../store/layout';
import { readOwedRows } from '../../store/owed-rows';
import { loadDelivery, type Stored } from '../load';
import { type IndexSources, ROWS_AT_ONCE, refreshRows, refreshShard } from './rebuild';
import { makeRow, PARALLEL_READS, readRows, runRow } from './rows';

/** Most deliveries settle within this, and so are written once. */
const GATHER_MS = 1000;
/** Each holds one of the worker's slots, of which sends must never run short. */
const MAX_WAITING = 16;
/** While other deliveries are under way, writes keep this far apart, so that rows share a transaction. */
const PACE_MS = 400;
const WATCH_MS = 2000;

interface Change {
  dueAt: number;
  /** Each gets the mark of the row that was written, or '' if that is not known. */
  waiting: ((mark: string) => void)[];
}

interface Log {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

export class Indexer {
  private readonly changes = new Map<string, Change>();
  private timer?: NodeJS.Timeout;
  private writing?: { since: number; done: Promise<void> };
  private nextWriteAt = 0;
  private isAway = false;
  private waiting = 0;
  private readonly stopping = new AbortController();
  private readonly watching: Promise<void>;

  constructor(
    readonly sources: IndexSources,
    private readonly log: Log,
  ) {
    this.watching = this.watch();
  }

  /** The delivery has changed in the store. Returns its row's mark, or '' when that is not waited for or not known. */
  async note(workflowId: string, { wait }: { wait: boolean }): Promise<string> {
    if (this.isAway) return '';
    const change = this.changes.get(workflowId) ?? { dueAt: Date.now() + GATHER_MS, waiting: [] };
    this.changes.set(workflowId, change);
    const isStuck = this.writing && Date.now() - this.writing.since > INDEX_WAIT_MS;
    if (!wait || isStuck || this.waiting >= MAX_WAITING) {
      this.flush();
      return '';
    }
    this.waiting++;
    return new Promise<string>((resolve) => {
      const timer = setTimeout(resolve, INDEX_WAIT_MS, '');
      change.dueAt = 0;
      change.waiting.push((mark) => {
        clearTimeout(timer);
        resolve(mark);
      });
      this.flush();
    }).finally(() => this.waiting--);
  }

  /** For a run whose row is stale. It waits for as long as the index is away. */
  async writeRun(workflowId: string, run: Snapshot, observedAt: number, signal: AbortSignal): Promise<void> {
    // A plain client may have started the run under any ID, and it will be refused.
    if (!WORKFLOW_ID.test(workflowId)) return;
    while (this.isAway) await sleep(WATCH_MS / 4, undefined, { signal });
    const loaded = await loadDelivery(this.sources, workflowId).catch((error: unknown) => {
      // The store is what stopped this run, and people must see that in the list.
      if (!run.reason || !isOpen(run.state)) throw error;
    });
    if (!loaded && !run.reason)
      throw new Error('The store does not hold this delivery. Check that it is whole.');
    const row = loaded ? makeRow(this.sources, workflowId, loaded, { snapshot: run, observedAt }) : undefined;
    const revision = run.storeId ? revisionOf(run) : 0;
    await this.watched(
      this.sources.index.write([row ?? { ...runRow(workflowId, run, observedAt), revision }]),
    );
  }

  /** For deliveries that have no run. False if the index is away or slow, and the caller must see to them later. */
  async tryWrite(workflowIds: string[], inHand?: ReadonlyMap<string, Stored>): Promise<boolean> {
    if (this.isAway) return false;
    const rows = await readRows(this.sources, workflowIds, inHand);
    const writing = this.watched(this.sources.index.write(rows)).then(
      () => true,
      () => false,
    );
    return Promise.race([writing, sleep(WATCH_MS, false, { ref: false })]);
  }

  /** Writes what is left, and closes the index. */
  async close(): Promise<void> {
    this.stopping.abort();
    for (const change of this.changes.values()) change.dueAt = 0;
    this.flush();
    await Promise.all([this.watching, this.writing?.done]);
    await this.sources.index.close();
  }

  private flush(): void {
    if (this.writing) return;
    clearTimeout(this.timer);
    const now = Date.now();
    const due = [...this.changes].filter(([, { dueAt }]) => dueAt <= now).slice(0, ROWS_AT_ONCE);
    if (!due.length) {
      if (this.changes.size) this.timer = setTimeout(() => this.flush(), GATHER_MS / 2).unref();
      return;
    }
    const canGather = due.length < this.changes.size && due.length < MAX_WAITING / 2;
    if (canGather && now < this.nextWriteAt) {
      this.timer = setTimeout(() => this.flush(), this.nextWriteAt - now).unref();
      return;
    }
    this.nextWriteAt = now + PACE_MS;
    for (const [workflowId] of due) this.changes.delete(workflowId);
    // What fails here is not tried again: each run learns that its row is stale, and sees to it.
    const done = this.write(due.map(([workflowId]) => workflowId))
      .catch(() => new Map<string, string>())
      .then((marks) => {
        for (const [workflowId, { waiting }] of due)
          for (const tell of waiting) tell(marks.get(workflowId) ?? '');
        this.writing = undefined;
        this.flush();
      });
    this.writing = { since: now, done };
  }

  private async write(workflowIds: string[]): Promise<Map<string, string>> {
    if (this.isAway) return new Map();
    const read = (workflowId: string): ReturnType<typeof readRows> =>
      readRows(this.sources, [workflowId]).catch(() => []);
    const rows = (await pMap(workflowIds, read, { concurrency: PARALLEL_READS })).flat();
    return this.watched(this.sources.index.write(rows));
  }

  private async watched<Result>(call: Promise<Result>): Promise<Result> {
    try {
      const result = await call;
      if (this.isAway) this.log.info({}, 'the index is back');
      this.isAway = false;
      return result;
    } catch (error) {
      if (!this.isAway) this.log.warn({ error: messageOf(error) }, 'the index is away; sends go on');
      this.isAway = true;
      throw error;
    }
  }

  /** Notices when the index is back, fills it when it is new or was deleted, and writes outdated and owed rows. */
  private async watch(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const unread = await this.watched(this.sources.index.unread()).catch(() => []);
      if (!this.isAway) await this.writeOwedRows().catch(() => {});
      const parts = unread.length ? unread : await this.sources.index.outdated().catch(() => []);
      // At random, so that several workers share the work with no need to agree.
      const next = parts[Math.floor(Math.random() * parts.length)];
      // Of an unread part, what another worker, or this one before it died, has written is not read again.
      if (!(next && (await this.fill(next, unread.length ? 'doubtful' : 'all'))))
        await sleep(WATCH_MS, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  private async writeOwedRows(): Promise<void> {
    const { store } = this.sources;
    for await (const { key, workflowIds, busyUntil } of readOwedRows(store)) {
      if (busyUntil > Date.now() || this.stopping.signal.aborted) continue;
      await refreshRows(this.sources, workflowIds);
      await store.delete(key);
    }
  }

  private async fill(unread: Tables['z29c_index_unread'], which: 'all' | 'doubtful'): Promise<boolean> {
    try {
      let deliveries = 0;
      for (const shard of shardsOf(unread.part)) {
        if (this.stopping.signal.aborted) return false;
        const { read, damaged } = await refreshShard(this.sources, shard, which);
        for (const error of damaged) this.log.warn({ error }, 'a delivery was left out of the index');
        deliveries += read;
      }
      await this.sources.index.markRead(unread);
      if (deliveries) this.log.info({ part: unread.part, deliveries }, 'indexed a part of the store');
      return true;
    } catch (error) {
      this.log.warn({ error: messageOf(error) }, 'could not index a part of the store; trying again');
      return false;
    }
  }
}
