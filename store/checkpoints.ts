// An older copy of the store makes a sent document look unsent. So workers write checkpoints into the store and note
// the latest in Temporal, and a store that lacks the noted one sends nothing.
import { randomUUID } from 'node:crypto';
import type { z } from 'zod';
import { type Clock, iso } from '../protocol/clock';
import { SECOND } from '../protocol/duration';
import * as stored from '../protocol/stored/restore';
import { CHECKPOINTS, checkpointKey, dayOfCheckpoint, workflowIdIn } from './layout';
import { encodeRecord, readRecord, readTombstone } from './records';
import type { Store } from './store';

/** While it is busy, a worker writes one this often. */
const CHECKPOINT_MS = 2 * SECOND;
/** No work goes on with older news from Temporal, or while a claim has waited this long for its checkpoint. */
const MAX_AGE_MS = 3 * SECOND;
/** Checks that come this close together share one read. */
const SHARED_MS = 200;
/** Another worker may note its own at the same moment. */
const NOTE_TRIES = 10;

export type Checkpoint = z.output<typeof stored.checkpoint>;

/** Remembers the latest checkpoint's key outside the store. */
export interface CheckpointRegistry {
  /** `replace` does nothing, and returns false, if another key was noted since. */
  latest(): Promise<{ key?: string; replace(key: string): Promise<boolean> }>;
}

export const BEHIND =
  'has lost its latest writes, as after a restore or a failover, so nothing is sent. Put back a newer copy if there is one. Otherwise run "z29c doctor --accept-restore"';

export class StoreBehindError extends Error {
  override readonly name = 'StoreBehindError';

  constructor() {
    super(`The store ${BEHIND}.`);
  }
}

export const readCheckpoint = (store: Store, key: string): Promise<Checkpoint | undefined> =>
  readRecord(store, key, stored.checkpoint);

/** The newest that the store itself holds. */
export async function newestCheckpoint(store: Store): Promise<Checkpoint | undefined> {
  let newest = '';
  for await (const key of store.list(CHECKPOINTS)) if (key > newest) newest = key;
  return newest ? readCheckpoint(store, newest) : undefined;
}

/** Throws a `StoreBehindError` unless the store holds the noted one. Returns the restores that were accepted. */
export async function verifyCheckpoint(store: Store, key: string | undefined): Promise<string[]> {
  if (!key) return (await newestCheckpoint(store))?.restores ?? [];
  const checkpoint = await readCheckpoint(store, key);
  if (!checkpoint) throw new StoreBehindError();
  return checkpoint.restores;
}

export async function writeCheckpoint(store: Store, now: number, restores: string[]): Promise<string> {
  const key = checkpointKey(iso(now), randomUUID());
  await store.putIfAbsent(key, encodeRecord({ v: 3, at: iso(now), restores }));
  return key;
}

/** One worker's checks and checkpoints. */
export class Checkpoints {
  private noted?: { key: Promise<string | undefined>; askedAt: number };
  private verified?: { at: number; restores: string[] };
  /** The claims that no noted checkpoint follows yet, oldest first. */
  private readonly claims: { key: string; at: number; restores: string }[] = [];
  private isOwed = false;
  private writing?: Promise<void>;
  private cancelTimer?: () => void;
  private wroteAt = Number.NEGATIVE_INFINITY;
  private isClosed = false;

  constructor(
    private readonly store: Store,
    private readonly registry: CheckpointRegistry,
    private readonly clock: Clock,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Throws if the store is behind. Returns the restores that were accepted. */
  async check(): Promise<string[]> {
    const { verified } = this;
    return verified && !this.isOld(verified.at, SHARED_MS) ? verified.restores : this.verify();
  }

  /** Throws unless the store is still the one that an execution read when `check` gave it `restores`. */
  async recheck(restores: string[]): Promise<void> {
    if ((await this.check()).join() !== restores.join())
      throw new Error('The store was restored after this attempt had read it.');
  }

  /** For a claim that has just been stored. A send follows, so no earlier answer will do. */
  async confirm(key: string, restores: string[]): Promise<void> {
    this.verified = undefined;
    await this.recheck(restores);
    this.claims.push({ key, at: this.clock.now(), restores: restores.join() });
    this.owe();
  }

  /** Something was written that a checkpoint should follow. */
  owe(): void {
    this.isOwed = true;
    if (this.cancelTimer || this.writing || this.isClosed) return;
    const waitMs = Math.min(CHECKPOINT_MS, this.wroteAt + CHECKPOINT_MS - this.clock.now());
    this.cancelTimer = this.clock.after(Math.max(0, waitMs), () => void this.write().catch(this.onError));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.cancelTimer?.();
    await this.writing?.catch(() => {});
    if (this.isOwed) await this.write().catch(this.onError);
  }

  /** A clock may be set back. */
  private isOld(time: number, maxMs = MAX_AGE_MS): boolean {
    return Math.abs(this.clock.now() - time) > maxMs;
  }

  private async verify(): Promise<string[]> {
    const [oldest] = this.claims;
    if (oldest && this.isOld(oldest.at)) await this.write();
    const at = this.clock.now();
    if (!this.noted || this.isOld(this.noted.askedAt))
      this.noted = { askedAt: at, key: this.registry.latest().then(({ key }) => key) };
    try {
      const restores = await verifyCheckpoint(this.store, await this.noted.key);
      this.verified = { at, restores };
      return restores;
    } catch (error) {
      // An operator may have accepted the restore since we asked.
      this.noted = this.verified = undefined;
      throw error;
    }
  }

  private write(): Promise<void> {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    this.writing ??= this.writeAndNote().finally(() => {
      this.writing = undefined;
      this.wroteAt = this.clock.now();
      if (this.isOwed) this.owe();
    });
    return this.writing;
  }

  private async writeAndNote(): Promise<void> {
    const { store, clock } = this;
    const claims = [...this.claims];
    this.isOwed = false;
    try {
      for (let tries = 0; tries < NOTE_TRIES; tries++) {
        const askedAt = clock.now();
        const noted = await this.registry.latest();
        const restores = await verifyCheckpoint(store, noted.key);
        const written = await writeCheckpoint(store, clock.now(), restores);
        // After the write, which must not land in a store that went back meanwhile and so make it look whole.
        const isWhole = await this.holds(noted.key, claims, restores.join());
        // Noting a key that no store has stops every worker.
        const key = isWhole ? written : checkpointKey(iso(clock.now()), randomUUID());
        if (!(await noted.replace(key))) continue;
        this.claims.splice(0, claims.length);
        this.noted = { askedAt, key: Promise.resolve(key) };
        if (noted.key && dayOfCheckpoint(noted.key) < dayOfCheckpoint(key)) await this.prune(noted.key);
        return;
      }
      throw new Error("Temporal did not note the store's checkpoint");
    } catch (error) {
      // Temporal already says that the store is behind, which is all that these could add.
      if (error instanceof StoreBehindError) this.claims.splice(0, claims.length);
      else this.isOwed = true;
      throw error;
    }
  }

  private async holds(
    noted: string | undefined,
    claims: Checkpoints['claims'],
    restores: string,
  ): Promise<boolean> {
    const { store } = this;
    const isThere = async (key: string): Promise<unknown> =>
      (await store.get(key)) ?? readTombstone(store, workflowIdIn(key) ?? '');
    // An accepted restore has dealt with the claims before it.
    const keys = claims.filter((claim) => claim.restores === restores).map(({ key }) => key);
    return (
      (!noted || Boolean(await store.get(noted))) && (await Promise.all(keys.map(isThere))).every(Boolean)
    );
  }

  /** Two days of use are kept, so that a Temporal which has lost its own latest writes still finds the noted one. */
  private async prune(before: string): Promise<void> {
    const days = new Set<string>();
    for await (const key of this.store.list(CHECKPOINTS)) days.add(dayOfCheckpoint(key));
    for (const day of days) if (day < dayOfCheckpoint(before)) await this.store.delete(day);
  }
}
