import { randomUUID } from 'node:crypto';
import { link, mkdir, open, readdir, readFile, rm, unlink, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { Store } from './store';

const TEMPORARY = '.tmp-';
/** Covers the shards and the deliveries in flight. Forgetting one costs only another fsync. */
const REMEMBERED_DIRECTORIES = 4096;

const hasCode = (error: unknown, code: string): boolean => (error as NodeJS.ErrnoException).code === code;

async function unlessMissing<Value>(read: Promise<Value>): Promise<Value | undefined> {
  try {
    return await read;
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

async function syncDirectory(path: string): Promise<void> {
  const handle = await open(path, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** A store for the processes of one host, on a file system with hard links. */
export class DirectoryStore implements Store {
  private readonly root: string;
  private readonly durable = new LRUCache<string, true>({ max: REMEMBERED_DIRECTORIES });

  constructor(root: string) {
    this.root = resolve(root);
  }

  async putIfAbsent(key: string, bytes: Uint8Array): Promise<boolean> {
    const path = join(this.root, key);
    try {
      return await this.publish(path, bytes);
    } catch (error) {
      if (!hasCode(error, 'ENOENT')) throw error;
      // Another process deleted a directory that we remembered.
      this.durable.clear();
      return this.publish(path, bytes);
    }
  }

  /** A link fails if its name is taken, and shows the file whole or not at all. */
  private async publish(path: string, bytes: Uint8Array): Promise<boolean> {
    const directory = dirname(path);
    await this.makeDurable(directory);
    const temporary = join(directory, TEMPORARY + randomUUID());
    let stored = true;
    try {
      await writeFile(temporary, bytes, { flag: 'wx', flush: true });
      await link(temporary, path);
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw error;
      stored = false;
    } finally {
      await unlessMissing(unlink(temporary));
    }
    // Also after losing, since the winner may have died before its own fsync.
    await syncDirectory(directory);
    return stored;
  }

  private async makeDurable(directory: string): Promise<void> {
    if (this.durable.get(directory)) return;
    if (directory !== this.root) await this.makeDurable(dirname(directory));
    // The store holds personal data, so a root that we create is its owner's alone.
    await mkdir(directory, { recursive: true, mode: directory === this.root ? 0o700 : undefined });
    await syncDirectory(dirname(directory));
    this.durable.set(directory, true);
  }

  get(key: string): Promise<Uint8Array | undefined> {
    return unlessMissing(readFile(join(this.root, key)));
  }

  async *list(prefix: string): AsyncIterable<string> {
    for (const entry of (await unlessMissing(readdir(join(this.root, prefix), { withFileTypes: true }))) ??
      []) {
      if (entry.isDirectory()) yield* this.list(`${prefix}${entry.name}/`);
      else if (!entry.name.startsWith(TEMPORARY)) yield prefix + entry.name;
    }
  }

  async delete(keyOrPrefix: string): Promise<void> {
    const path = join(this.root, keyOrPrefix);
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
    await unlessMissing(syncDirectory(dirname(path)));
  }
}
