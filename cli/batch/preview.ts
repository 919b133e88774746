// Writes every document and message of a batch into a folder.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import type { CheckedCommand } from '../../batch/check-batch';
import type { RowProblem } from '../../batch/drafts';
import { readWrittenCommand } from '../../batch/written-command';
import type { Documents } from '../../documents/documents';
import type { Command } from '../../protocol/command';
import { safeFilename } from '../../protocol/filename';
import { describeProblems, messageOf } from '../../protocol/problems';
import { excerpt } from '../../protocol/reasons';
import { valueText } from '../../protocol/words/effects';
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

const messagesOf = ({ key, deliveries }: Command): string =>
  [
    `Key: ${key}`,
    ...deliveries.map(({ id, destination, params }) =>
      [
        `Step ${id}, to ${destination}`,
        ...Object.entries(params).map(([name, value]) => `${name}: ${valueText(value)}`),
      ].join('\n'),
    ),
  ].join('\n\n');

/** Returns the rows whose documents cannot be made. */
export async function writePreviews(
  folder: string,
  commands: CheckedCommand[],
  documents: Documents,
  readUpload: (subject: string, digest: string) => Promise<Uint8Array | undefined>,
): Promise<RowProblem[]> {
  const digits = String(commands.reduce((most, { rows }) => Math.max(most, rows[0] ?? 0), 0)).length;

  async function write({ json, rows: [row = 0] }: CheckedCommand): Promise<RowProblem[]> {
    const { command, pdf } = await readWrittenCommand(JSON.parse(json), '.');
    const { template, data, upload = '', filename = command.key } = command.document;
    const name = excerpt(safeFilename(filename, 'document').slice(0, -'.pdf'.length), MAX_NAME_CHARACTERS);
    const stem = join(folder, `row-${String(row).padStart(digits, '0')} ${name}`);
    writeFileSync(`${stem}.txt`, `${messagesOf(command)}\n`);
    for (const { id, params } of command.deliveries) {
      // The mark tells a browser the encoding, which a mail states in a header.
      if (typeof params.html === 'string') writeFileSync(`${stem}.${id}.html`, `\ufeff${params.html}`);
    }
    const result = template ? await documents.render(template, data, command.subject) : undefined;
    if (result?.status === 'stopped')
      return [{ row, message: `its document cannot be made: ${result.message}` }];
    if (result?.status === 'invalid-data') return [{ row, message: describeProblems(result.problems) }];
    const bytes = result?.bytes ?? pdf ?? (await readUpload(command.subject, upload));
    if (!bytes) return [{ row, message: "its upload cannot be read here; use the workers' config" }];
    writeFileSync(`${stem}.pdf`, bytes);
    return [];
  }

  const problems = await withProgress('Previewing', commands.length, (step) =>
    pMap(commands, (command) => write(command).finally(step), { concurrency: availableParallelism() }),
  );
  return problems.flat();
}
