import { readFile, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { z } from 'zod';
import { digestOfBytes } from '../protocol/identity';
import { InvalidInputError, isInvalidInput, messageOf } from '../protocol/problems';
import { checkUpload, checkUploadSize } from '../store/uploads';

const namesFile = z.looseObject({ document: z.looseObject({ file: z.string() }) });

/** Turns `document.file` into `document.upload`. The caller stores `pdf` before it submits the command. */
export async function readDocumentFile(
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
