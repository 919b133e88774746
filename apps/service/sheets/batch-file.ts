import { readFileSync, statSync } from 'node:fs';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import { decodeText } from '../../../config/text-file';
import { InvalidInputError, messageOf } from '../../../protocol/problems';
import { MAX_FILE_MB, MAX_LINES, MAX_ROWS } from './limits';

export function refuseFile(path: string, message: string): never {
  throw new InvalidInputError('batch', [{ field: path, message }]);
}

export function readBytes(path: string): Buffer {
  try {
    if (statSync(path).size > MAX_FILE_MB * 2 ** 20)
      throw new Error(`is larger than the limit of ${MAX_FILE_MB} MB; split it`);
    return readFileSync(path);
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    return refuseFile(path, isMissing ? 'there is no such file; check the path' : messageOf(error));
  }
}

export function checkRowCount(path: string, rows: number, lines = rows): void {
  if (lines > MAX_LINES)
    refuseFile(path, `has more than the limit of ${MAX_LINES} lines; remove the empty ones`);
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
  const bytes = readBytes(path);
  const text = decodeText(bytes, encoding);
  // UTF-16 with no mark reads as UTF-8 with a NUL beside each letter.
  if (text !== undefined && !/\0[^\0]\0/.test(text)) return text;
  const [readable = ''] = legacyHookDecode(bytes, encoding).split(/\ufffd|\0/, 1);
  const line = readable.split(/\r\n?|\n/, MAX_ROWS).length;
  return refuseFile(
    path,
    `line ${line} is not ${encoding} text; pass --encoding, such as windows-1252 for Excel in western Europe, or save the file as CSV UTF-8 or XLSX`,
  );
}
