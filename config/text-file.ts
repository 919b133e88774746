import { readFileSync, statSync } from 'node:fs';
import { InvalidInputError, messageOf } from '../protocol/problems';

/** Several times the largest command, since indentation and escapes take room in a file. */
const MAX_TEXT_FILE_BYTES = 8 * 1024 * 1024;

const ADVICE: Record<string, string> = {
  ENOENT: 'there is no such file; check the path',
  EISDIR: 'is a folder; name a file',
};

const BYTE_ORDER_MARKS = { efbbbf: 'utf-8', fffe: 'utf-16le', feff: 'utf-16be' };

/** Node's own misreads some older encodings. This one is ESM only, which Jest cannot load, so Unicode does without it. */
const loadLegacyDecoder = (): typeof TextDecoder => require('@exodus/bytes/encoding.js').TextDecoder;

/** Nothing if the bytes are not text in that encoding, or in the one that their byte-order mark names. */
export function decodeText(bytes: Uint8Array, encoding = 'utf-8'): string | undefined {
  const start = Buffer.from(bytes.subarray(0, 3)).toString('hex');
  const name = Object.entries(BYTE_ORDER_MARKS).find(([mark]) => start.startsWith(mark))?.[1] ?? encoding;
  const Decoder = name.startsWith('utf-') ? TextDecoder : loadLegacyDecoder();
  try {
    return new Decoder(name, { fatal: true }).decode(bytes);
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
