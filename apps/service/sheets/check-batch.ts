import { dirname } from 'node:path';
import { type CommandChecks, checkCommand } from '../../../delivery/check-command';
import { needsApproval } from '../../../destinations/check';
import type { DataCheck } from '../../../documents/data-schema';
import { createDescriber, type Describe } from '../../../documents/describe';
import { documentSettings } from '../../../documents/settings';
import { type Command, commandDigest } from '../../../protocol/command';
import { workflowIdOf } from '../../../protocol/identity';
import { isInvalidInput, type Problem } from '../../../protocol/problems';
import type { RowLabel } from '../../../store/batch-rows';
import { labelRow } from '../batches/label';
import { type Draft, type Drafts, type OutgoingRow, quoted, type RowProblem, type RowStop } from './drafts';
import { type NamedFiles, openFolder } from './named-files';
import { readWrittenCommand, withFoundFiles } from './written-command';

/** A command that has passed every check. */
export interface CheckedCommand {
  rows: number[];
  subject: string;
  key: string;
  workflowId: string;
  digest: string;
  hasFile: boolean;
  /** The command as `z29c send` takes it. As text, it needs a fraction of the memory. */
  json: string;
  /** What a plan would otherwise parse and total the command again for. */
  label?: RowLabel;
  needsApproval?: boolean;
  /** It may be sent only once a person allows their kinds. */
  stops?: RowStop[];
  /** What is compared with earlier deliveries. A copy, a correction and a program's command have none. */
  outgoing?: OutgoingRow;
}

export interface CheckedBatch {
  commands: CheckedCommand[];
  /** In the order of the rows, after those of the spec. Nothing may be sent unless there are none. */
  problems: RowProblem[];
  /** By workflow ID, those of the problems that do not stand if an earlier release has accepted that command. */
  refusals: Map<string, RowProblem[]>;
  /** In the same order, and then the unused files. They stop nothing. */
  warnings: RowProblem[];
  /** The sheet's headings that the spec does not name. */
  unusedColumns?: string[];
  /** As the rows name them. Each is among the problems too. */
  missingFiles: string[];
  /** Each is among the warnings too. */
  unusedFiles: string[];
}

export interface BatchChecks extends CommandChecks {
  /** Changes a command before it is checked, or throws an `InvalidInputError`. */
  adapt?(command: unknown): unknown;
  /** By default, those beside the batch's own file. */
  files?: NamedFiles;
}

export const inOrder = (problems: RowProblem[]): RowProblem[] =>
  [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()].sort(
    (a, b) => Number(Boolean(a.file)) - Number(Boolean(b.file)) || (a.row ?? 0) - (b.row ?? 0),
  );

export async function checkBatch(
  path: string,
  source: Drafts,
  services: BatchChecks,
  step?: () => void,
): Promise<CheckedBatch> {
  const checked = new Map<string, CheckedCommand>();
  const refusals = new Map<string, RowProblem[]>();
  const { problems, warnings, unusedColumns } = source;
  const reword = (findings: RowProblem[], areWarnings = false): RowProblem[] =>
    source.reword?.(findings, areWarnings) ?? findings;

  const named = services.files ?? openFolder(dirname(path));
  const missingFiles = new Set<string>();
  const numbered = new Map<string, { number: string; row?: number }>();
  let describeDocument: Describe | undefined;

  /** A cell that was filled down would send one customer's invoice to another. */
  function checkNumber({ upload, about }: Command['document'], row?: number): Problem[] {
    if (!upload || !about?.number) return [];
    const first = numbered.get(upload) ?? { number: about.number, row };
    numbered.set(upload, first);
    if (first.number === about.number) return [];
    const message = `gives the same file as row ${first.row}, whose number is ${quoted(first.number)}; give each number its own file`;
    return [{ field: 'document.file', message }];
  }

  async function admit({ command: drafted, rows, stops, describe, locate }: Draft): Promise<DataCheck> {
    const adapted = services.adapt ? services.adapt(drafted) : drafted;
    const written = await withFoundFiles(adapted, named, (name) => missingFiles.add(name));
    const { command, files } = await readWrittenCommand(written, '.');
    const { subject, key } = command;
    const hasFile = files.size > 0;
    const [workflowId, digest] = [workflowIdOf(subject, key), commandDigest(command)];
    const earlier = checked.get(workflowId);
    if (earlier && earlier.digest !== digest) {
      const message = `${quoted(key)} is also that of row ${earlier.rows[0]}, which differs; keep one`;
      return { problems: [{ field: 'key', message }], warnings: [] };
    }
    if (earlier) earlier.rows.push(...rows);
    else
      checked.set(workflowId, {
        rows,
        subject,
        key,
        workflowId,
        digest,
        hasFile,
        json: JSON.stringify(written),
        ...(stops?.length && { stops }),
        ...(describe && !command.corrects && !command.document.from && { outgoing: describe(command) }),
      });
    const found = await checkCommand(services, command, files);
    if (files.has(command.document.upload ?? ''))
      found.problems.push(...checkNumber(command.document, rows[0]));
    const { config } = services;
    if (config && !earlier && !found.problems.length) {
      // Right after the check, whose totals are still at hand.
      describeDocument ??= createDescriber(documentSettings(config));
      const label = labelRow(workflowId, command, describeDocument(command.document, subject).facts);
      Object.assign(checked.get(workflowId) ?? {}, { label, needsApproval: needsApproval(config, command) });
    }
    const refused = found.refusals?.flatMap((refusal) => locate(refusal) ?? []) ?? [];
    if (refused.length) refusals.set(workflowId, [...(refusals.get(workflowId) ?? []), ...refused]);
    return found;
  }

  for (const draft of source.drafts) {
    const { locate } = draft;
    const found = await admit(draft).catch((error) => {
      if (isInvalidInput(error)) return { problems: error.problems, warnings: [] };
      throw error;
    });
    problems.push(...found.problems.flatMap((problem) => locate(problem) ?? []));
    warnings.push(...found.warnings.flatMap((warning) => locate(warning, true) ?? []));
    step?.();
  }
  const unusedFiles = named.listUnused();
  const unsent = unusedFiles.map((file) => ({
    file,
    message: `no row names ${JSON.stringify(file)}, so it is not sent`,
  }));
  return {
    commands: [...checked.values()],
    problems: inOrder(reword([...problems, ...[...refusals.values()].flat()])),
    refusals: new Map([...refusals].map(([workflowId, refused]) => [workflowId, reword(refused)])),
    warnings: inOrder([...reword(warnings, true), ...unsent]),
    unusedColumns,
    missingFiles: [...missingFiles],
    unusedFiles,
  };
}
