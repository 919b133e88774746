import { readFile, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { type Command, parseCommand } from '../../../protocol/command';
import { fieldOfFile, type LocalFiles, MAX_ATTACHMENTS } from '../../../protocol/files';
import { digestOfBytes } from '../../../protocol/identity';
import { extensionOf, PDF } from '../../../protocol/media-types';
import { InvalidInputError, isInvalidInput, messageOf, type Problem } from '../../../protocol/problems';
import {
  checkUploadSize,
  MAX_UPLOAD_BYTES,
  mediaTypeOfUpload,
  TOO_LARGE_TOGETHER,
} from '../../../protocol/upload';
import type { NamedFiles } from './named-files';

const namesFile = z.looseObject({ file: z.string() });

export const INVISIBLE = /[\p{Cf}\p{Cc}]|[^\S ]/u;

export const formatCodePoint = (character: string): string =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;

/** Two identities that look the same must be the same, or a retyped file would send its document again. */
function checkIdentity(command: Command): void {
  const problems = (['subject', 'key'] as const).flatMap((field) => {
    const [hidden] = INVISIBLE.exec(command[field]) ?? [];
    if (hidden) return { field, message: `holds the invisible ${formatCodePoint(hidden)}; type it again` };
    const padded = command[field] !== command[field].trim();
    return padded ? { field, message: 'begins or ends with a space; remove it' } : [];
  });
  if (problems.length) throw new InvalidInputError('command', problems);
}

function refuseSource(position: number, message: string): never {
  throw new InvalidInputError('command', [{ field: `${fieldOfFile(position)}.file`, message }]);
}

/** A command from a person's file. The caller stores `files` before it submits the command. */
export async function readWrittenCommand(
  written: unknown,
  directory: string,
): Promise<{ command: Command; files: LocalFiles }> {
  const files = new Map<string, Uint8Array>();
  const uploads = new Map<number, object>();
  let bytes = 0;
  // One more than a command may hold, so that too many are refused as such before all are read.
  for (const { position, source } of localSources(written).slice(0, MAX_ATTACHMENTS + 2)) {
    const { file, ...rest } = source;
    const { content, digest, filename } = await readLocal(directory, file, rest.filename, position);
    bytes += content.length;
    if (bytes > MAX_UPLOAD_BYTES) refuseSource(position, TOO_LARGE_TOGETHER);
    files.set(digest, content);
    uploads.set(position, { ...rest, filename, upload: digest });
  }
  const command = parseCommand(withSources(written, uploads));
  checkIdentity(command);
  return { command, files };
}

/** The document and the attachments that name a `file`, of a command that may be anything. */
export function localSources(written: unknown): { position: number; source: z.output<typeof namesFile> }[] {
  const { document, attachments } = (written ?? {}) as { document?: unknown; attachments?: unknown };
  return [document, ...(Array.isArray(attachments) ? attachments : [])].flatMap((each, position) => {
    const source =
      (each as { file?: unknown } | null)?.file === undefined ? undefined : namesFile.safeParse(each).data;
    return source ? { position, source } : [];
  });
}

/** The command with these in the place of its files, by position. */
function withSources(written: unknown, sources: ReadonlyMap<number, object>): unknown {
  if (!sources.size) return written;
  const { document, attachments } = written as { document?: unknown; attachments?: unknown };
  return {
    ...(written as object),
    document: sources.get(0) ?? document,
    ...(Array.isArray(attachments) && {
      attachments: attachments.map((each, index) => sources.get(index + 1) ?? each),
    }),
  };
}

/** The command with the paths at which its files were found. `onMissing` hears each name that is not there. */
export async function withFoundFiles(
  written: unknown,
  files: NamedFiles,
  onMissing: (name: string) => void,
): Promise<unknown> {
  const sources = new Map<number, object>();
  const problems: Problem[] = [];
  for (const { position, source } of localSources(written).slice(0, MAX_ATTACHMENTS + 2)) {
    const found = await files.find(source.file, position === 0);
    if ('path' in found) {
      const filename = source.filename ?? found.filename;
      sources.set(position, { ...source, file: found.path, ...(filename !== undefined && { filename }) });
      continue;
    }
    if (found.isMissing) onMissing(source.file);
    const message = `${JSON.stringify(source.file)} ${found.problem}`;
    problems.push({ field: `${fieldOfFile(position)}.file`, message });
  }
  if (problems.length) throw new InvalidInputError('command', problems);
  return withSources(written, sources);
}

/** Every row of a batch may attach the same terms, and each row is read several times. */
const recent = new LRUCache<string, { content: Uint8Array; digest: string }>({
  maxSize: 2 * MAX_UPLOAD_BYTES,
  sizeCalculation: ({ content }) => content.length + 1,
});

async function readLocal(
  directory: string,
  file: string,
  stated: unknown,
  position: number,
): Promise<{ content: Uint8Array; digest: string; filename: unknown }> {
  const path = resolve(directory, file);
  try {
    const { size, ctimeMs } = await stat(path);
    checkUploadSize(size);
    const stamp = `${size} ${ctimeMs} ${path}`;
    const content = recent.get(stamp)?.content ?? (await readFile(path));
    const digest = recent.get(stamp)?.digest ?? digestOfBytes(content);
    recent.set(stamp, { content, digest });
    const own = extensionOf(path);
    // A name without an ending takes the file's own, as a PDF's always has.
    const isBare =
      typeof stated === 'string' && !extensionOf(stated) && mediaTypeOfUpload(content, path) !== PDF;
    const filename = isBare ? `${stated}.${own}` : (stated ?? basename(path));
    if (
      mediaTypeOfUpload(content, String(filename)) !==
      mediaTypeOfUpload(content, own ? path : String(filename))
    )
      throw new InvalidInputError('upload', [
        { field: '', message: `is of another type than its filename says; end that in .${own}` },
      ]);
    return { content, digest, filename };
  } catch (error) {
    const cause = isInvalidInput(error) ? error.problems[0]?.message : `cannot be read (${messageOf(error)})`;
    return refuseSource(position, `${file} ${cause}`);
  }
}
