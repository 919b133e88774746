// A ZIP of the files that a sheet's rows name. Its names are only compared, and only what a row names is unpacked.
import { isUtf8 } from 'node:buffer';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';
import iconv from 'iconv-lite';
import { type Entry, fromBufferPromise, getFileNameLowLevel } from 'yauzl';
import { ZIP_LIMITS } from '../../../protocol/batch-api';
import { extensionOf } from '../../../protocol/media-types';
import { InvalidInputError, isInvalidInput, messageOf } from '../../../protocol/problems';
import { MAX_UPLOAD_BYTES, mediaTypeOfUpload } from '../../../protocol/upload';
import { ambiguous, type FoundFile, foldName, type NamedFiles, withEndings } from './named-files';

/** macOS adds an entry for each file, and folders have theirs. */
const MAX_ENTRIES = 4 * ZIP_LIMITS.files;
const MAX_NAME_BYTES = 500;
const MAX_DEPTH = 20;
/** Windows writes names in its language's DOS code page, and does not say which. The name in the sheet decides. */
const CODE_PAGES = ['cp850', 'cp437', 'cp852', 'cp857', 'cp866', 'cp737', 'cp932', 'cp936', 'cp949', 'cp950'];
const UNICODE_PATH_FIELD = 0x7075;
const [STORED, DEFLATED] = [0, 8];
const [UNIX_TYPE, UNIX_LINK] = [0o170000, 0o120000];
/** What macOS and Windows add by themselves. */
const LITTER = /(^|\/)(__MACOSX\/|\._[^/]*$|\.DS_Store$|Thumbs\.db$|desktop\.ini$)/i;
const OUTSIDE = /^\/|^[a-z]:|(^|\/)\.\.(\/|$)/i;

interface ZipFile {
  entry: Entry;
  name: string;
  found?: Promise<FoundFile>;
}

function refuse(message: string): never {
  throw new InvalidInputError('ZIP', [{ field: 'files', message }]);
}

const inMb = (bytes: number): string => `${bytes / 2 ** 20} MB`;

/** Each way to read the entry's name, the likeliest first. macOS writes UTF-8 and does not flag it. */
function readNames({ fileNameRaw: raw, generalPurposeBitFlag, extraFields }: Entry): string[] {
  if (raw.length > MAX_NAME_BYTES)
    refuse(`has a name of more than the limit of ${MAX_NAME_BYTES} bytes; shorten it`);
  const names = isUtf8(raw)
    ? [raw.toString()]
    : CODE_PAGES.map((page) => iconv.decode(raw, page)).filter((name) => !name.includes('\ufffd'));
  if (extraFields.some(({ id }) => id === UNICODE_PATH_FIELD))
    names.unshift(getFileNameLowLevel(generalPurposeBitFlag, raw, extraFields, false));
  return names.map((name) => name.replaceAll('\\', '/').normalize('NFC'));
}

const splitPath = (name: string): string[] => name.split(/[/\\]/).filter((part) => part && part !== '.');

function checkEntry(entry: Entry, name: string): void {
  const refuseIt = (message: string): never => refuse(`holds ${JSON.stringify(name)}, which ${message}`);
  if (/\p{Cc}/u.test(name)) refuseIt('has a control character in its name; rename it');
  if (splitPath(name).length > MAX_DEPTH) refuseIt(`lies more than ${MAX_DEPTH} folders deep; move it up`);
  if (((entry.externalFileAttributes >>> 16) & UNIX_TYPE) === UNIX_LINK)
    refuseIt('is a link; put the file itself in');
  if (entry.isEncrypted()) refuseIt('is encrypted; make the ZIP again with no password');
  if (![STORED, DEFLATED].includes(entry.compressionMethod))
    refuseIt('is packed by an unusual method; make the ZIP again with Deflate');
  if (entry.uncompressedSize > MAX_UPLOAD_BYTES)
    refuseIt(`is larger than the limit of ${inMb(MAX_UPLOAD_BYTES)} for a file; compress or split it`);
}

async function readZip(bytes: Buffer, directory: string): Promise<NamedFiles> {
  // The library stops an entry that unpacks to more than the size which it states.
  const zip = await fromBufferPromise(bytes, { decodeStrings: false, validateEntrySizes: true });
  const tooMany = `holds more than the limit of ${ZIP_LIMITS.files} files; split the batch`;
  if (zip.entryCount > MAX_ENTRIES) refuse(tooMany);
  const files: ZipFile[] = [];
  const byPath = new Map<string, ZipFile>();
  /** A row may leave out the folders above a file. */
  const byEnding = new Map<string, Set<ZipFile>>();
  let unpackedBytes = 0;
  for await (const entry of zip.eachEntry()) {
    const names = readNames(entry);
    const [name = ''] = names;
    if (OUTSIDE.test(name))
      refuse(
        `holds ${JSON.stringify(name)}, whose path leads outside it; make it again from the files' folder`,
      );
    if (name.endsWith('/') || LITTER.test(name)) continue;
    checkEntry(entry, name);
    const file = { entry, name };
    if (files.push(file) > ZIP_LIMITS.files) refuse(tooMany);
    unpackedBytes += entry.uncompressedSize;
    if (unpackedBytes > ZIP_LIMITS.unpackedBytes)
      refuse(`unpacks to more than the limit of ${inMb(ZIP_LIMITS.unpackedBytes)}; split the batch`);
    const readings = names.map((each) => splitPath(foldName(each)));
    const path = readings[0]?.join('/') ?? '';
    if (byPath.has(path)) refuse(`holds two files called ${JSON.stringify(name)}; keep one`);
    byPath.set(path, file);
    for (const ending of readings.flatMap((parts) => parts.map((_, from) => parts.slice(from).join('/'))))
      byEnding.set(ending, (byEnding.get(ending) ?? new Set()).add(file));
  }
  if (!files.length) refuse('holds no files; make it again');

  let unpacked = 0;
  async function unpack({ entry, name }: ZipFile): Promise<FoundFile> {
    const path = join(directory, `${unpacked++}.${extensionOf(name) ?? 'bin'}`);
    const content = await zip
      .openReadStreamPromise(entry)
      .then(buffer)
      .catch(() => undefined);
    if (!content || crc32(content) !== entry.crc32)
      return { problem: 'is damaged in the ZIP; make the ZIP again' };
    try {
      mediaTypeOfUpload(content, name);
    } catch (error) {
      if (isInvalidInput(error)) return { problem: error.problems[0]?.message ?? '' };
      throw error;
    }
    writeFileSync(path, content);
    return { path };
  }

  const named = new Set<ZipFile>();
  return {
    async find(written) {
      for (const name of withEndings(written)) {
        const wanted = splitPath(foldName(name)).join('/');
        const whole = byPath.get(wanted);
        const [file, other] = whole ? [whole] : (byEnding.get(wanted) ?? []);
        if (!file) continue;
        named.add(file).add(other ?? file);
        if (other) return ambiguous([file.name, other.name]);
        file.found ??= unpack(file);
        const found = await file.found;
        return 'path' in found ? { ...found, filename: splitPath(name).at(-1) } : found;
      }
      return { problem: 'is not in the ZIP; add it, or correct its name', isMissing: true };
    },
    listUnused: () => files.filter((file) => !named.has(file)).map(({ name }) => name),
  };
}

/** Files are unpacked into `directory`. Throws an `InvalidInputError` for a ZIP that cannot be taken as a whole. */
export async function openZip(bytes: Buffer, directory: string): Promise<NamedFiles> {
  mkdirSync(directory, { recursive: true });
  return readZip(bytes, directory).catch((error: unknown) => {
    if (isInvalidInput(error)) throw error;
    return refuse(
      `cannot be read as a ZIP (${messageOf(error).split('. ')[0]}); make it again as one ZIP file with no password`,
    );
  });
}
