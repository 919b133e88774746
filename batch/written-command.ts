import { readFile, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { z } from 'zod';
import { type Command, parseCommand } from '../protocol/command';
import { digestOfBytes } from '../protocol/identity';
import { InvalidInputError, isInvalidInput, messageOf } from '../protocol/problems';
import { checkUpload, checkUploadSize } from '../protocol/upload';

const namesFile = z.looseObject({ document: z.looseObject({ file: z.string() }) });

export const INVISIBLE = /[\p{Cf}\p{Cc}]|[^\S ]/u;

export const codeOf = (character: string): string =>
  `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;

/** Two identities that look the same must be the same, or a retyped file would send its document again. */
function checkIdentity(command: Command): void {
  const problems = (['subject', 'key'] as const).flatMap((field) => {
    const [hidden] = INVISIBLE.exec(command[field]) ?? [];
    if (hidden) return { field, message: `holds the invisible ${codeOf(hidden)}; type it again` };
    const padded = command[field] !== command[field].trim();
    return padded ? { field, message: 'begins or ends with a space; remove it' } : [];
  });
  if (problems.length) throw new InvalidInputError('command', problems);
}

/** A command from a person's file. The caller stores `pdf` before it submits the command. */
export async function readWrittenCommand(
  written: unknown,
  directory: string,
): Promise<{ command: Command; pdf?: Uint8Array }> {
  const { input, pdf } = await readDocumentFile(written, directory);
  const command = parseCommand(input);
  checkIdentity(command);
  return { command, pdf };
}

/** Turns `document.file` into `document.upload`. */
async function readDocumentFile(
  input: unknown,
  directory: string,
): Promise<{ input: unknown; pdf?: Uint8Array }> {
  const command = namesFile.safeParse(input).data;
  if (!command) return { input };
  const { file, ...document } = command.document;
  const path = resolve(directory, file);
  try {
    checkUploadSize((await stat(path)).size);
    const pdf = await readFile(path);
    checkUpload(pdf);
    return {
      input: { ...command, document: { filename: basename(path), ...document, upload: digestOfBytes(pdf) } },
      pdf,
    };
  } catch (error) {
    const cause = isInvalidInput(error) ? error.problems[0]?.message : `cannot be read (${messageOf(error)})`;
    throw new InvalidInputError('command', [{ field: 'document.file', message: `${path} ${cause}` }]);
  }
}
