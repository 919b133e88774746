import { readFileSync, statSync } from 'node:fs';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import { InvalidInputError, messageOf } from '../protocol/problems';

/** Every row is checked before the first is sent, so all are held in memory: about 1 GB at this limit. */
export const MAX_ROWS = 250_000;
/** Room for that many rows of an invoice run. */
const MAX_TEXT_MB = 100;

export function refuseFile(path: string, message: string): never {
  throw new InvalidInputError('batch', [{ field: path, message }]);
}

export function readBytes(path: string, maxMb = MAX_TEXT_MB, remedy = 'split it'): Buffer {
  try {
    if (statSync(path).size > maxMb * 2 ** 20)
      throw new Error(`is larger than the limit of ${maxMb} MB; ${remedy}`);
    return readFileSync(path);
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    return refuseFile(path, isMissing ? 'there is no such file; check the path' : messageOf(error));
  }
}

export function checkRowCount(path: string, rows: number): void {
  if (rows > MAX_ROWS) refuseFile(path, `has more than the limit of ${MAX_ROWS} rows; split it`);
}

/** A byte-order mark settles the encoding. Nothing is guessed, since a wrong guess would misprint names. */
export function readText(path: string, encoding = 'utf-8'): string {
  if ([null, 'replacement'].includes(normalizeEncoding(encoding))) {
    refuseFile(
      '--encoding',
      `"${encoding}" is not known; use a name such as windows-1252, utf-16le or shift_jis`,
    );
  }
  const text = legacyHookDecode(readBytes(path), encoding);
  // UTF-16 with no mark reads as UTF-8 with a NUL beside each letter.
  const damage = text.search(/\ufffd|\0[^\0]\0/);
  if (damage < 0) return text;
  return refuseFile(
    path,
    `line ${text.slice(0, damage).split(/\r\n?|\n/).length} is not ${encoding} text; pass --encoding, such as windows-1252 for Excel in western Europe, or save the file as CSV UTF-8 or XLSX`,
  );
}
