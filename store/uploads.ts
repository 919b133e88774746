import { DAY } from '../protocol/duration';
import { digestOfBytes } from '../protocol/identity';
import { InvalidInputError } from '../protocol/problems';
import { UPLOADS, uploadPrefix } from './layout';
import type { Store } from './store';

/** 25 MB: the most that common mail relays take, and small enough to hold in memory for each send. */
export const MAX_UPLOAD_BYTES = 25 * 1024 * 1024;
/** Long enough for a worker outage over a holiday. A delivery keeps its own copy. */
export const UPLOAD_LIFETIME_MS = 7 * DAY;
/** Readers look for the header in the first 1,024 bytes of a PDF, and for the trailer in the last. */
const MARKER_RANGE_BYTES = 1024;

const refuse = (message: string): never => {
  throw new InvalidInputError('upload', [{ field: 'document', message }]);
};

export function checkUploadSize(bytes: number): void {
  if (bytes > MAX_UPLOAD_BYTES) refuse('is larger than the limit of 25 MB; compress or split the PDF');
}

export function checkUpload(content: Uint8Array): void {
  checkUploadSize(content.length);
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  if (!bytes.subarray(0, MARKER_RANGE_BYTES).includes('%PDF-')) refuse('is not a PDF; export it as one');
  const end = bytes.findLastIndex((byte) => byte !== 0) + 1;
  if (!bytes.subarray(Math.max(0, end - MARKER_RANGE_BYTES), end).includes('%%EOF')) {
    refuse('is a PDF that was cut short; copy or export it again');
  }
}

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
