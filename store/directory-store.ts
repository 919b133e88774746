import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fsync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { LRUCache } from 'lru-cache';
import { IDENTITY_KEY } from './layout';
import type { PutOptions, Store } from './store';

const TEMPORARY = '.tmp-';
/** Covers the shards and the deliveries in flight. Forgetting one costs only another fsync. */
const REMEMBERED_DIRECTORIES = 4096;

const hasCode = (error: unknown, code: string): boolean => (error as NodeJS.ErrnoException).code === code;

async function unlessMissing<Value>(read: () => Value | Promise<Value>): Promise<Value | undefined> {
  try {
    return await read();
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

const flush = promisify(fsync);

/** Makes a new file of `bytes` durable, or with none, a directory's entries. */
async function sync(path: string, bytes?: Uint8Array): Promise<void> {
  const descriptor = openSync(path, bytes ? 'wx' : 'r');
  try {
    if (bytes) writeFileSync(descriptor, bytes);
    await flush(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * A store for the processes of one host, on a local file system with hard links. Calls that the page cache
 * answers are synchronous, since a trip through Node's thread pool costs several times as much as they do.
 */
export class DirectoryStore implements Store {
  private readonly root: string;
  private readonly identity: string;
  private readonly durable = new LRUCache<string, true>({ max: REMEMBERED_DIRECTORIES });

  constructor(root: string) {
    this.root = resolve(root);
    this.identity = join(this.root, IDENTITY_KEY);
  }

  async putIfAbsent(key: string, bytes: Uint8Array, options?: PutOptions): Promise<boolean> {
    const path = join(this.root, key);
    const hadIdentity = existsSync(this.identity);
    try {
      return await this.publish(path, bytes, options);
    } catch (error) {
      if (!hasCode(error, 'ENOENT')) throw error;
      // Another process deleted a directory that we remembered, unless the whole volume has gone meanwhile.
      this.durable.clear();
      if (hadIdentity && !existsSync(this.identity)) throw error;
      return this.publish(path, bytes, options);
    }
  }

  /** A link fails if its name is taken, and shows the file whole or not at all. */
  private async publish(path: string, bytes: Uint8Array, options?: PutOptions): Promise<boolean> {
    const directory = dirname(path);
    await this.makeDurable(directory);
    const temporary = join(directory, TEMPORARY + randomUUID());
    let stored = true;
    try {
      await sync(temporary, bytes);
      linkSync(temporary, path);
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw error;
      stored = false;
    } finally {
      await unlessMissing(() => unlinkSync(temporary));
    }
    // Also after losing, since the winner may have died before its own fsync.
    if (!options?.isFollowed) await sync(directory);
    return stored;
  }

  private async makeDurable(directory: string): Promise<void> {
    if (this.durable.get(directory)) return;
    if (directory !== this.root) await this.makeDurable(dirname(directory));
    // The store holds personal data, so a root that we create is its owner's alone.
    mkdirSync(directory, { recursive: true, mode: directory === this.root ? 0o700 : undefined });
    await sync(dirname(directory));
    this.durable.set(directory, true);
  }

  async get(key: string): Promise<Uint8Array | undefined> {
    const path = `${this.root}/${key}`;
    try {
      // Most reads find nothing, and asking first spares each of them an exception.
      return key === IDENTITY_KEY || statSync(path, { throwIfNoEntry: false })
        ? readFileSync(path)
        : undefined;
    } catch (error) {
      if (hasCode(error, 'ENOENT')) return undefined;
      throw error;
    }
  }

  async *list(prefix: string): AsyncIterable<string> {
    const path = join(this.root, prefix);
    // Most deliveries have no folder of actions, and an export asks for each.
    if (!statSync(path, { throwIfNoEntry: false })) return;
    const entries = await unlessMissing(() => readdir(path, { withFileTypes: true }));
    for (const entry of entries ?? []) {
      if (entry.isDirectory()) yield* this.list(`${prefix}${entry.name}/`);
      else if (!entry.name.startsWith(TEMPORARY)) yield prefix + entry.name;
    }
  }

  async delete(keyOrPrefix: string): Promise<void> {
    const path = join(this.root, keyOrPrefix);
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
    await unlessMissing(() => sync(dirname(path)));
  }
}
