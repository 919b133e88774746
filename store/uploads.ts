import { DAY } from '../protocol/duration';
import { digestOfBytes } from '../protocol/identity';
import { checkUpload } from '../protocol/upload';
import { UPLOADS, uploadPrefix } from './layout';
import type { Store } from './store';

/** Long enough for a worker outage over a holiday. A delivery keeps its own copy. */
export const UPLOAD_LIFETIME_MS = 7 * DAY;

/**
 * Checks the file, and says where it goes. The key holds the day, so that uploading again renews the lifetime,
 * and the size, which a listing does not give. It ends in `.pdf` for any type, since only a command names that.
 */
export function uploadKey(
  subject: string,
  content: Uint8Array,
  now: number,
): { digest: string; key: string } {
  checkUpload(content);
  const digest = digestOfBytes(content);
  return { digest, key: `${uploadPrefix(subject, digest)}${Math.floor(now / DAY)}-${content.length}.pdf` };
}

/** Zero for an upload of 0.1.0, whose key has no size. */
export const sizeInKey = (key: string): number => Number(/-(\d+)\.pdf$/.exec(key)?.[1] ?? 0);

/** Returns the digest for a file's `upload`. */
export async function writeUpload(
  store: Store,
  subject: string,
  content: Uint8Array,
  now: number,
): Promise<string> {
  const { digest, key } = uploadKey(subject, content, now);
  await store.putIfAbsent(key, content);
  return digest;
}

/** A `writeUpload` for a run of commands, which may all attach one file. */
export function uploadingOnce(
  store: Store,
  now: () => number,
): (subject: string, digest: string, read: () => Promise<Uint8Array | undefined>) => Promise<unknown> {
  const written = new Map<string, Promise<unknown>>();
  return (subject, digest, read) => {
    const prefix = uploadPrefix(subject, digest);
    const writing =
      written.get(prefix) ?? read().then((content) => content && writeUpload(store, subject, content, now()));
    written.set(prefix, writing);
    return writing;
  };
}

export async function readUpload(
  store: Store,
  subject: string,
  digest: string,
): Promise<Uint8Array | undefined> {
  for await (const key of store.list(uploadPrefix(subject, digest))) {
    const content = await store.get(key);
    if (content && digestOfBytes(content) === digest) return content;
  }
  return undefined;
}

export async function expireUploads(store: Store, now: number): Promise<void> {
  for await (const key of store.list(UPLOADS)) {
    const dayEnd = (Number.parseInt(key.slice(key.lastIndexOf('/') + 1), 10) + 1) * DAY;
    if (dayEnd + UPLOAD_LIFETIME_MS < now) await store.delete(key);
  }
}
