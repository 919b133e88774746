import { LRUCache } from 'lru-cache';
import { MINUTE } from '../protocol/duration';
import { uploadsOfSubject } from './layout';
import type { Store } from './store';
import { sizeInKey, uploadKey } from './uploads';

/** A week of 7,000 scans a day, at 200 KB each. */
export const DEFAULT_UPLOAD_QUOTA_MB = 10_000;
/** A small file still takes an inode and a line of each listing. */
const MIN_CHARGE_BYTES = 64 * 1024;
/** Listing at every upload would make a bulk load quadratic. Other processes' uploads and erasures show this late. */
const RECOUNT_MS = MINUTE;
const REMEMBERED_SUBJECTS = 10_000;

const chargeFor = (key: string): number => Math.max(sizeInKey(key), MIN_CHARGE_BYTES);

/** Keeps one subject's uploads from filling the store that all share. */
export class UploadQuota {
  private readonly usage = new LRUCache<string, { bytes: number }>({
    max: REMEMBERED_SUBJECTS,
    ttl: RECOUNT_MS,
    fetchMethod: async (subject) => {
      let bytes = 0;
      for await (const key of this.store.list(uploadsOfSubject(subject))) bytes += chargeFor(key);
      return { bytes };
    },
  });

  constructor(
    private readonly store: Store,
    private readonly limitMb = DEFAULT_UPLOAD_QUOTA_MB,
  ) {}

  /** Its subject is what found no room. */
  get refusal(): string {
    return `would take this subject's uploads past their quota of ${this.limitMb} MB; each expires after a week, or an operator can raise store.uploadQuotaMb`;
  }

  /** As `writeUpload`, but it returns nothing, and stores nothing, when the subject has no room. */
  async write(subject: string, content: Uint8Array, now: number): Promise<string | undefined> {
    const { digest, key } = uploadKey(subject, content, now);
    const used = await this.usage.forceFetch(subject);
    const charge = chargeFor(key);
    // A repeat takes no more room.
    if (used.bytes + charge > this.limitMb * 2 ** 20) return (await this.store.get(key)) && digest;
    // Before the write, so that uploads which arrive together cannot all take the last of it.
    used.bytes += charge;
    let stored = false;
    try {
      stored = await this.store.putIfAbsent(key, content);
    } finally {
      if (!stored) used.bytes -= charge;
    }
    return digest;
  }
}
