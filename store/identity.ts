// Another store holds other journals, in which a sent document would look unsent. So does an empty one.
import { randomUUID } from 'node:crypto';
import { InvalidInputError } from '../protocol/problems';
import * as v1 from '../protocol/stored/v1';
import { BEHIND, type CheckpointRegistry, StoreBehindError, verifyCheckpoint } from './checkpoints';
import { IDENTITY_KEY } from './layout';
import { decodeRecord, readRecord, writeRecord } from './records';
import type { Store } from './store';

const EMPTY = 'is empty or not mounted, but Temporal knows of an earlier one';
const MISSING = 'The store is empty or not mounted: its store.json is missing.';

export async function readStoreId(store: Store): Promise<string | undefined> {
  return (await readRecord(store, IDENTITY_KEY, v1.identity))?.id;
}

export function checkStoreId(found: string | undefined, pinned: string): void {
  if (found === pinned) return;
  throw new Error(
    found
      ? `This worker's store (${found}) is not the one that holds the delivery (${pinned}). Give every worker the same store.`
      : MISSING,
  );
}

/** Remembers the store's id outside the store. */
export interface StoreRegistry extends CheckpointRegistry {
  /** Nothing before the first installation. No `id` where only 0.1.0 has run, which noted none. */
  read(): Promise<{ id?: string } | undefined>;
  /** Notes the id unless there is one, and returns the one that stands. */
  register(id: string): Promise<string>;
}

/** The store's id, which it is given if it has none. Only for a first installation, or on an operator's word. */
export async function initialiseStore(store: Store): Promise<string> {
  return (await writeRecord(store, IDENTITY_KEY, v1.identity, { v: 1, id: randomUUID() })).id;
}

function refuse(found: string): never {
  const message = `${found}. Mount the store that was used so far, restore it as docs/guides/backup.md says, or correct the config. To go on with this one, run "z29c doctor --adopt-store": what was sent before can then be sent again`;
  throw new InvalidInputError('config', [{ field: 'store', message }]);
}

/** For a store that has no id: that is right only before the first installation. */
export async function refuseUnlessFirst(registry: StoreRegistry): Promise<void> {
  if (await registry.read()) refuse(EMPTY);
}

/** Returns the store's id, or throws an `InvalidInputError` if the deliveries so far are not all in this store. */
export async function verifyStore(store: Store, registry: StoreRegistry): Promise<string> {
  // In this order, since another process that starts now writes the store before the registry.
  const known = await registry.read();
  if (known && !(await readStoreId(store))) refuse(EMPTY);
  // Also where it has an id, since a first write makes a remote store prove itself.
  const id = await initialiseStore(store);
  const registered = known?.id ?? (await registry.register(id));
  if (registered !== id) refuse(`has the id ${id}, but the one that Temporal knows is ${registered}`);
  await verifyCheckpoint(store, (await registry.latest()).key).catch((error: unknown) => {
    if (!(error instanceof StoreBehindError)) throw error;
    throw new InvalidInputError('config', [{ field: 'store', message: BEHIND }]);
  });
  return id;
}

/**
 * The store, failing whenever it is not the first one that was seen through it: an answer from any other would be
 * false. Until one has been seen, each write waits for `beforeBlindWrite`.
 */
export function pinStore(store: Store, beforeBlindWrite?: () => Promise<unknown>): Store {
  let pinned: string | undefined;
  let passed: Uint8Array | undefined;
  const check = async (): Promise<void> => {
    const bytes = await store.get(IDENTITY_KEY);
    // This runs beside every read and write, and parsing would be a third of its cost.
    if (bytes && passed && !Buffer.compare(bytes, passed)) return;
    const found = bytes && decodeRecord(IDENTITY_KEY, bytes, v1.identity).id;
    pinned ??= found;
    if (pinned) checkStoreId(found, pinned);
    passed = bytes;
  };
  // A volume can come back between any two calls, so what matters is done or seen on both sides of a check.
  const checkVolume = store.remote ? async (): Promise<void> => {} : check;
  return {
    remote: store.remote,
    async putIfAbsent(key, bytes, options) {
      await (pinned ? checkVolume() : check());
      if (!pinned && key !== IDENTITY_KEY) await beforeBlindWrite?.();
      const stored = await store.putIfAbsent(key, bytes, options);
      await check();
      if (store.remote) return stored;
      const held = await store.get(key);
      if (stored && (!held || Buffer.compare(held, bytes)))
        throw new Error(`The store was away while ${key} was written.`);
      return stored;
    },
    async get(key) {
      let bytes = await store.get(key);
      while (!store.remote) {
        const before = bytes;
        await check();
        bytes = await store.get(key);
        if (before && bytes ? !Buffer.compare(before, bytes) : before === bytes) break;
      }
      return bytes;
    },
    async *list(prefix) {
      await checkVolume();
      yield* store.list(prefix);
      await checkVolume();
    },
    async delete(keyOrPrefix) {
      await check();
      await store.delete(keyOrPrefix);
      await checkVolume();
    },
  };
}
