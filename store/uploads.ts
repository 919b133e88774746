import { DAY } from '../protocol/duration';
import { digestOfBytes } from '../protocol/identity';
import { checkUpload } from '../protocol/upload';
import { UPLOADS, uploadPrefix } from './layout';
import type { Store } from './store';

/** Long enough for a worker outage over a holiday. A delivery keeps its own copy. */
export const UPLOAD_LIFETIME_MS = 7 * DAY;

/** Returns the digest for `document.upload`. The key holds the day, so uploading again renews the lifetime. */
export async function writeUpload(
  store: Store,
  subject: string,
  content: Uint8Array,
  now: number,
): Promise<string> {
  checkUpload(content);
  const digest = digestOfBytes(content);
  await store.putIfAbsent(`${uploadPrefix(subject, digest)}${Math.floor(now / DAY)}.pdf`, content);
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
