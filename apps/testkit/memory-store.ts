import type { Store } from '../../store/store';

/** For a rehearsal, whose journal need not outlive it. */
export class MemoryStore implements Store {
  private readonly entries = new Map<string, Uint8Array>();

  async putIfAbsent(key: string, bytes: Uint8Array): Promise<boolean> {
    if (this.entries.has(key)) return false;
    this.entries.set(key, Uint8Array.from(bytes));
    return true;
  }

  async get(key: string): Promise<Uint8Array | undefined> {
    return this.entries.get(key)?.slice();
  }

  async *list(prefix: string): AsyncIterable<string> {
    yield* [...this.entries.keys()].filter((key) => key.startsWith(prefix));
  }

  async delete(keyOrPrefix: string): Promise<void> {
    this.entries.delete(keyOrPrefix);
    if (keyOrPrefix.endsWith('/')) for await (const key of this.list(keyOrPrefix)) this.entries.delete(key);
  }
}
