// A row's file, read from the chosen ZIP, since the gateway keeps nothing of a check.
import { hash } from 'fast-sha256';
import type { BatchRow } from '../../../protocol/batch-api';
import { withoutExtension } from '../../../protocol/filename';
import { MAX_UPLOAD_BYTES, mediaTypeOfUpload } from '../../../protocol/upload';

/** So many are unpacked before the page gets a turn. */
const FILES_AT_ONCE = 50;
const [STORED, DEFLATED] = [0, 8];

const formatDigest = (hash: Uint8Array): string =>
  `sha256:${Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('')}`;

/** It is found by its digest, so what is shown is what would go, however its name is encoded. */
export async function readFromZip(
  zip: Blob,
  { upload, filename = '', about }: BatchRow['document'],
  signal?: AbortSignal,
): Promise<Blob | undefined> {
  const { unzipSync } = await import('fflate');
  const bytes = new Uint8Array(await zip.arrayBuffer());
  const names: string[] = [];
  unzipSync(bytes, {
    filter({ name, originalSize, compression }) {
      if (originalSize <= MAX_UPLOAD_BYTES && [STORED, DEFLATED].includes(compression)) names.push(name);
      return false;
    },
  });
  const clues = [withoutExtension(filename), about?.number].flatMap((clue) => clue?.toLowerCase() || []);
  const likely = new Set(names.filter((name) => clues.some((clue) => name.toLowerCase().includes(clue))));

  for (const queue of [[...likely], names.filter((name) => !likely.has(name))]) {
    while (queue.length) {
      signal?.throwIfAborted();
      const wanted = new Set(queue.splice(0, FILES_AT_ONCE));
      const files = Object.values(unzipSync(bytes, { filter: ({ name }) => wanted.has(name) }));
      const found = files.find((content) => formatDigest(hash(content)) === upload);
      if (found) return new Blob([found as BlobPart], { type: mediaTypeOfUpload(found, filename) });
      await new Promise((resolve) => setTimeout(resolve));
    }
  }
  return undefined;
}
