// What a worker would find wrong with a command, found before it is recorded and its key is spent.
import type { Config } from '../config/config';
import { deliveryProblems } from '../destinations/check';
import { destinationType } from '../destinations/destinations';
import { checkAbout } from '../documents/about';
import type { DataCheck } from '../documents/data-schema';
import type { Documents } from '../documents/documents';
import type { Command } from '../protocol/command';
import {
  chooseMessage,
  type FileSource,
  filesOf,
  findContent,
  inFile,
  type LocalFiles,
  NEEDS_TEMPLATE,
} from '../protocol/files';
import type { Problem } from '../protocol/problems';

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

async function checkMessages(
  { documents }: CommandChecks,
  config: Config,
  command: Command,
  { template, data }: Pick<FileSource, 'template' | 'data'>,
): Promise<{ problems: Problem[]; refusals: Problem[] }> {
  const { subject, document, deliveries } = command;
  const [problems, refusals]: [Problem[], Problem[]] = [[], []];
  for (const [index, step] of deliveries.entries()) {
    const name = chooseMessage(command, step);
    if (name === undefined || !destinationType(config, step.destination)?.isMail) continue;
    const field = `deliveries[${index}].params.message`;
    // A copy's data has its defaults in it already.
    const result = template
      ? await documents.message(template, data, name, subject, Boolean(document.from))
      : undefined;
    if (result?.status === 'composed') {
      if (result.refusal) refusals.push({ field, message: result.refusal });
    } else if (name === step.params.message)
      problems.push({ field, message: result?.message ?? NEEDS_TEMPLATE });
    else if (result && !result.isMissing) refusals.push({ field, message: result.message });
  }
  return { problems, refusals };
}

export async function checkCommand(
  checks: CommandChecks,
  command: Command,
  local: LocalFiles = new Map(),
): Promise<DataCheck> {
  const { documents, config, readKept } = checks;
  const { subject, document } = command;
  const [problems, refusals, warnings]: [Problem[], Problem[], Problem[]] = [[], [], []];
  refusals.push(...checkAbout(document.about));
  for (const [position, { template, data }] of filesOf(command).entries()) {
    if (!template) continue;
    const found = await documents.inspect(template, data, subject);
    problems.push(...inFile(position, found.problems));
    refusals.push(...inFile(position, found.refusals ?? []));
    warnings.push(...inFile(position, found.warnings));
  }
  const kept = needsStore(command, local) ? await readKept?.(command, local) : undefined;
  problems.push(...(kept?.faults ?? []).map(({ field, message }) => ({ field, message })));
  if (!config) return { problems, refusals, warnings };
  problems.push(...deliveryProblems(config, command));
  const content = document.from ? kept?.files[0]?.lineage : document;
  if (problems.length || !content) return { problems, refusals, warnings };
  const inMessages = await checkMessages(checks, config, command, findContent(content));
  return { problems: inMessages.problems, refusals: [...refusals, ...inMessages.refusals], warnings };
}
