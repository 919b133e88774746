import { readFileSync, statSync } from 'node:fs';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { InvalidInputError, messageOf } from '../protocol/problems';

/** Several times the largest command, since indentation and escapes take room in a file. */
const MAX_TEXT_FILE_BYTES = 8 * 1024 * 1024;

const ADVICE: Record<string, string> = {
  ENOENT: 'there is no such file; check the path',
  EISDIR: 'is a folder; name a file',
};

/** Nothing if the bytes are not text in that encoding, or in the one that their byte-order mark names. */
export function decodeText(bytes: Uint8Array, encoding = 'utf-8'): string | undefined {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? encoding, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** A file that a person wrote. `what` and the path go into the error. */
export function readTextFile(what: string, path: string, maxBytes = MAX_TEXT_FILE_BYTES): string {
  try {
    if (statSync(path).size > maxBytes)
      throw new Error(`is larger than the limit of ${maxBytes / 2 ** 20} MiB for a file`);
    const text = decodeText(readFileSync(path));
    if (text === undefined || text.includes('\0'))
      throw new Error('is not UTF-8 text; save it with the encoding UTF-8');
    return text;
  } catch (error) {
    const message = ADVICE[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new InvalidInputError(what, [{ field: path, message }]);
  }
}
