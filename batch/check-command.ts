// What a worker would find wrong with a command, found before it is recorded and its key is spent.
import type { Config } from '../config/config';
import { deliveryProblems } from '../destinations/check';
import { destinationType } from '../destinations/destinations';
import type { DataCheck } from '../documents/data-schema';
import type { Documents } from '../documents/documents';
import type { Command } from '../protocol/command';
import { type FileSource, filesOf, inFile, NEEDS_TEMPLATE } from '../protocol/files';
import type { Problem } from '../protocol/problems';
import type { LocalFiles } from './written-command';

export interface CommandChecks {
  documents: Documents;
  /** With no config, only the worker can know the destinations, and what the store holds. */
  config?: Config;
  /** Reads the files that are not rendered. */
  readKept?(
    command: Command,
    local: LocalFiles,
  ): Promise<{
    faults: Problem[];
    files: ({ lineage: Pick<FileSource, 'template' | 'data'> } | undefined)[];
  }>;
}

export const needsStore = (command: Command, local: LocalFiles): boolean =>
  filesOf(command).some(({ upload, from }) => from || (upload && !local.has(upload)));

async function messageProblems(
  { documents }: CommandChecks,
  config: Config,
  { subject, document, deliveries }: Command,
  { template, data }: Pick<FileSource, 'template' | 'data'>,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const [index, { destination, params }] of deliveries.entries()) {
    if (typeof params.message !== 'string' || !destinationType(config, destination)?.isMail) continue;
    const field = `deliveries[${index}].params.message`;
    // A copy's data has its defaults in it already.
    const result = template
      ? await documents.message(template, data, params.message, subject, Boolean(document.from))
      : undefined;
    if (result?.status !== 'composed') problems.push({ field, message: result?.message ?? NEEDS_TEMPLATE });
  }
  return problems;
}

export async function checkCommand(
  checks: CommandChecks,
  command: Command,
  local: LocalFiles = new Map(),
): Promise<DataCheck> {
  const { documents, config, readKept } = checks;
  const { subject, document } = command;
  const [problems, warnings]: [Problem[], Problem[]] = [[], []];
  for (const [position, { template, data }] of filesOf(command).entries()) {
    if (!template) continue;
    const found = await documents.inspect(template, data, subject);
    problems.push(...inFile(position, found.problems));
    warnings.push(...inFile(position, found.warnings));
  }
  const kept = needsStore(command, local) ? await readKept?.(command, local) : undefined;
  problems.push(...(kept?.faults ?? []).map(({ field, message }) => ({ field, message })));
  if (!config) return { problems, warnings };
  problems.push(...deliveryProblems(config, command));
  const content = document.from ? kept?.files[0]?.lineage : document;
  if (!problems.length && content)
    problems.push(...(await messageProblems(checks, config, command, content)));
  return { problems, warnings };
}
