// Writes every document and message of a batch into a folder.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { needsStore } from '../../../delivery/check-command';
import { destinationType } from '../../../destinations/destinations';
import type { Command } from '../../../protocol/command';
import { safeFilename, withoutExtension } from '../../../protocol/filename';
import { chooseMessage, filesOf, findContent, inFile, type LocalFiles } from '../../../protocol/files';
import { mediaTypeOfName, PDF, usualExtension } from '../../../protocol/media-types';
import { describeProblems, messageOf } from '../../../protocol/problems';
import { excerpt } from '../../../protocol/reasons';
import { mediaTypeOfUpload } from '../../../protocol/upload';
import { valueText } from '../../../protocol/words/effects';
import type { KeptFile, readKeptFiles } from '../../../store/kept-files';
import type { CheckedCommand } from '../../service/sheets/check-batch';
import type { RowProblem } from '../../service/sheets/drafts';
import type { BatchServices } from '../../service/sheets/read-batch';
import { readWrittenCommand } from '../../service/sheets/written-command';
import { usageError } from '../context';
import { withProgress } from './progress';

/** Leaves room for the row's number and a step's ID, in any script. */
const MAX_NAME_CHARACTERS = 40;
const OURS = /^row-\d+ .*\.(pdf|txt|html)$/;

export function checkPreviewFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
  } catch (error) {
    throw usageError('--preview', `cannot be written (${messageOf(error)}); name another folder`);
  }
  // A file of an earlier preview would pass for a row of this one.
  if (readdirSync(folder).some((name) => OURS.test(name)))
    throw usageError('--preview', 'holds an earlier preview; empty it, or name another folder');
}

export interface PreviewServices extends BatchServices {
  readKept?(command: Command, local: LocalFiles): ReturnType<typeof readKeptFiles>;
}

const shortName = (filename: string): string =>
  excerpt(
    withoutExtension(safeFilename(filename, 'document', mediaTypeOfName(filename))),
    MAX_NAME_CHARACTERS,
  );

/** Each step's params, with the words of a template's message in the place of its name. */
async function composeParams(
  { documents, config }: PreviewServices,
  command: Command,
  kept: KeptFile | undefined,
): Promise<Record<string, unknown>[]> {
  const { subject, document, deliveries } = command;
  const { template, data } = findContent(kept?.lineage ?? document);
  return Promise.all(
    deliveries.map(async ({ destination, params, files }) => {
      const name = chooseMessage(command, { params, files });
      const isMail = !config || destinationType(config, destination)?.isMail;
      if (!template || name === undefined || !isMail) return params;
      const result = await documents.message(template, data, name, subject, Boolean(kept));
      return result.status === 'composed' ? { ...params, ...result.message } : params;
    }),
  );
}

function writeMessages(stem: string, { key, deliveries }: Command, params: Record<string, unknown>[]): void {
  const steps = deliveries.map(({ id, destination, files }, index) => {
    const { html } = params[index] ?? {};
    // The mark tells a browser the encoding, which a mail states in a header.
    if (typeof html === 'string') writeFileSync(`${stem}.${id}.html`, `\ufeff${html}`);
    const fields = Object.entries({ ...params[index], files }).filter(([, value]) => value !== undefined);
    return [
      `Step ${id}, to ${destination}`,
      ...fields.map(([name, value]) => `${name}: ${valueText(value)}`),
    ].join('\n');
  });
  writeFileSync(`${stem}.txt`, `${[`Key: ${key}`, ...steps].join('\n\n')}\n`);
}

/** Returns the rows whose documents cannot be made. */
export async function writePreviews(
  folder: string,
  commands: CheckedCommand[],
  services: PreviewServices,
): Promise<RowProblem[]> {
  const digits = String(commands.reduce((most, { rows }) => Math.max(most, rows[0] ?? 0), 0)).length;

  async function write({ json, rows: [row = 0] }: CheckedCommand): Promise<RowProblem[]> {
    const { command, files } = await readWrittenCommand(JSON.parse(json), '.');
    const kept = needsStore(command, files) ? await services.readKept?.(command, files) : undefined;
    const stem = join(
      folder,
      `row-${String(row).padStart(digits, '0')} ${shortName(command.document.filename ?? command.key)}`,
    );
    writeMessages(stem, command, await composeParams(services, command, kept?.files[0]));
    for (const [position, { template, data, upload = '', filename }] of filesOf(command).entries()) {
      const result = template ? await services.documents.render(template, data, command.subject) : undefined;
      if (result?.status === 'stopped')
        return [{ row, message: `its document cannot be made: ${result.message}` }];
      if (result?.status === 'invalid-data')
        return [{ row, message: describeProblems(inFile(position, result.problems)) }];
      const content = result?.bytes ?? kept?.files[position]?.content ?? files.get(upload);
      if (!content)
        return [{ row, message: "one of its files cannot be read here; use the workers' config" }];
      const mediaType = result
        ? (result.mediaType ?? PDF)
        : (kept?.files[position]?.mediaType ?? mediaTypeOfUpload(content, filename));
      const extension = usualExtension(mediaType);
      // A document that is text must not take the name of the row's messages.
      const part = position
        ? ` - ${position} ${shortName(filename ?? '')}`
        : extension === 'txt'
          ? ' - document'
          : '';
      writeFileSync(`${stem}${part}.${extension}`, content);
      if (result?.readable && !position) writeFileSync(`${stem}.pdf`, result.readable);
    }
    return [];
  }

  const problems = await withProgress('Previewing', commands.length, (step) =>
    pMap(commands, (command) => write(command).finally(step), { concurrency: availableParallelism() }),
  );
  return problems.flat();
}
