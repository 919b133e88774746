import { DAY } from '../protocol/duration';
import { digestOfBytes } from '../protocol/identity';
import { checkUpload } from '../protocol/upload';
import { UPLOADS, uploadPrefix } from './layout';
import type { Store } from './store';

/** Long enough for a worker outage over a holiday. A delivery keeps its own copy. */
export const UPLOAD_LIFETIME_MS = 7 * DAY;

/**
 * Checks the PDF, and says where it goes. The key holds the day, so that uploading again renews the lifetime,
 * and the size, which a listing does not give.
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

/** Returns the digest for `document.upload`. */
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
