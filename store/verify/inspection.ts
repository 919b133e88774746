// One look at some of the store's records, which notes what is wrong with them and goes on.
import type { z } from 'zod';
import { digestOfBytes } from '../../protocol/identity';
import { messageOf } from '../../protocol/problems';
import { readStoreId } from '../identity';
import { hex } from '../layout';
import { type DamagedRecordError, decodeRecord } from '../records';
import { type Store, throwUnavailable } from '../store';

export interface Fault {
  key: string;
  problem: 'damaged' | 'missing';
  detail: string;
}

export class Inspection {
  /** By key, the first that was found. */
  readonly faults = new Map<string, Fault>();
  /** The size of each record that is there. */
  readonly sizes = new Map<string, number>();

  constructor(readonly store: Store) {}

  note(key: string, problem: Fault['problem'], detail: string): void {
    if (!this.faults.has(key)) this.faults.set(key, { key, problem, detail });
  }

  /** `because` says why it must be there. Without that, one that has gone is no fault. */
  private async get(key: string, because?: string): Promise<Uint8Array | undefined> {
    try {
      const bytes = await this.store.get(key);
      if (bytes) this.sizes.set(key, bytes.length);
      else if (because) this.note(key, 'missing', because);
      return bytes;
    } catch (error) {
      // One file of a volume can be unreadable. A server's error, or a volume that has gone, says nothing of a record.
      if (this.store.remote) throwUnavailable(error);
      await readStoreId(this.store).catch(throwUnavailable);
      this.sizes.set(key, 0);
      return void this.note(key, 'damaged', `it cannot be read: ${messageOf(error)}`);
    }
  }

  async read<Schema extends z.ZodType>(
    key: string,
    schema: Schema,
    because?: string,
  ): Promise<z.output<Schema> | undefined> {
    const bytes = await this.get(key, because);
    try {
      return bytes && decodeRecord(key, bytes, schema);
    } catch (error) {
      return void this.note(key, 'damaged', (error as DamagedRecordError).flaw);
    }
  }

  /** For a file, whose key holds its digest. */
  async readFile(key: string, because?: string): Promise<void> {
    const bytes = await this.get(key, because);
    if (bytes && !key.includes(hex(digestOfBytes(bytes))))
      this.note(key, 'damaged', 'its bytes do not have its digest');
  }

  /** For a record that is read and counted with others. */
  async require(key: string, because: string): Promise<void> {
    await this.get(key, because);
    this.sizes.delete(key);
  }
}

export async function listKeys(store: Store, prefix: string): Promise<string[]> {
  const keys: string[] = [];
  for await (const key of store.list(prefix)) keys.push(key);
  return keys;
}

/** The position that ends an entry's key. */
export const parsePosition = (key: string): number => Number(/(\d+)\.json$/.exec(key)?.[1]);
/** Of a run of missing entries, as many as are named. A stray name must not make a million. */
export const MAX_MISSING = 100;
