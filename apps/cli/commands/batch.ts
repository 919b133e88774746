import { closeSync, openSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { Option } from 'commander';
import { Config } from '../../../config/config';
import { parseBatchName } from '../../../protocol/batch';
import { label } from '../../../protocol/fields';
import { InvalidInputError, messageOf, parseInput } from '../../../protocol/problems';
import { allowedSchema, STOP_KINDS } from '../../../protocol/stops';
import { type BatchLog, readBatchLog } from '../../../store/batch-log';
import { readKeptFiles } from '../../../store/kept-files';
import { type Plan, planBatch, willSend } from '../../service/batches/plan';
import {
  explainStops,
  findOpenProblems,
  findOpenStops,
  listStops,
  type Records,
} from '../../service/batches/stops';
import { type CheckedBatch, type CheckedCommand, inOrder } from '../../service/sheets/check-batch';
import { placeOf, quoted, type RowProblem, withHint } from '../../service/sheets/drafts';
import { type ReadOptions, readBatch } from '../../service/sheets/read-batch';
import { addHistoryStops } from '../../service/stops/sheet';
import { readOwnBatch, sendDirectly } from '../batch/direct';
import { checkPreviewFolder, type PreviewServices, writePreviews } from '../batch/preview';
import { withProgress } from '../batch/progress';
import { writeProblems } from '../batch/report';
import { storeBatch } from '../batch/store';
import { describeWarnings } from '../batch/summary';
import { planText } from '../batch/text';
import { type Context, durationFlag, timeFlag, usageError } from '../context';
import { type CliCommand, type CommonOptions, lines, paragraphs, printable, type Result } from '../result';
import { stopRequested } from '../stop-signal';

interface Options extends ReadOptions {
  dryRun?: boolean;
  wait?: boolean;
  timeout?: string;
  report?: string;
  name?: string;
  author?: string;
  hold?: boolean;
  express?: boolean;
  at?: string;
  retryFailed?: boolean;
  retryCancelled?: boolean;
  preview?: string;
  allow?: string;
}

/** More would scroll the first ones away. `--json` and `--report` give them all. */
const MAX_PROBLEMS_SHOWN = 100;

/** Found out now, rather than after an hour of sending. */
function checkReportPath(report: string, inputs: (string | undefined)[]): void {
  const idOf = (path = ''): string | undefined => {
    const stats = statSync(path, { throwIfNoEntry: false, bigint: true });
    return stats && `${stats.dev} ${stats.ino}`;
  };
  if (idOf(report) && inputs.map(idOf).includes(idOf(report))) {
    throw usageError('--report', 'would overwrite an input; name another file');
  }
  try {
    closeSync(openSync(report, 'a'));
  } catch (error) {
    throw usageError(
      '--report',
      `cannot be written (${messageOf(error)}); close it if it is open, or name another file`,
    );
  }
}

function refusal(problems: RowProblem[], showAll: boolean): InvalidInputError {
  const shown = problems
    .slice(0, showAll ? undefined : MAX_PROBLEMS_SHOWN)
    .map((problem) => ({ field: placeOf(problem), ...problem, message: withHint(problem) }));
  const more = problems.length - shown.length;
  const rest = more ? [{ field: '', message: `and ${more} more; --report writes them all to a file` }] : [];
  return new InvalidInputError('batch, so nothing was sent', [...shown, ...rest]);
}

/** A command to a line, since the whole may be longer than a string can be. */
function printCommands(commands: CheckedCommand[]): void {
  commands.forEach(({ json }, index) => void process.stdout.write(`${index ? ',' : '['}\n${json}`));
  process.stdout.write('\n]\n');
}

/** Its `name` is the batch's. */
type BatchOptions = Options & CommonOptions & { name: string };

/** The plan, and the log of the first row's batch. */
async function loadPlan(
  context: Context,
  commands: CheckedCommand[],
  { name, retryFailed, retryCancelled }: BatchOptions,
): Promise<{ plan: Plan; log: BatchLog }> {
  const [config, finder] = [context.config(), await context.finder()];
  const log = await readBatchLog(finder.store, parseBatchName({ subject: commands[0]?.subject, name }));
  const plan = await planBatch(commands, { config, finder, log, retryFailed, retryCancelled });
  return { plan, log };
}

async function dryRun(
  context: Context,
  { commands, warnings, unusedColumns = [] }: CheckedBatch,
  options: BatchOptions,
): Promise<Result | undefined> {
  const { json, retryFailed, preview } = options;
  if (json && !retryFailed) return void printCommands(commands);
  const config = context.configIfAny();
  const asked = config && loadPlan(context, commands, options);
  // A dry run needs no store, so one that cannot be asked only leaves out what it would say.
  const known = await (retryFailed ? asked : asked?.catch(() => undefined));
  const plan = known?.plan ?? (await planBatch(commands, { config: config ?? new Config({}) }));
  if (json) return void printCommands(plan.rows.filter(willSend));
  const rows = commands.reduce((sum, { rows }) => sum + rows.length, 0);
  const checked = lines(
    `Checked ${rows} row(s), which make ${commands.length} command(s)${warnings.length ? `, with ${warnings.length} warning(s)` : ''}. Nothing was sent; --json prints them.`,
    unusedColumns.length > 0 &&
      `The spec does not use these columns: ${unusedColumns.map(quoted).join(', ')}.`,
    !config && 'There is no config here, so the destinations were not checked. Nor were earlier deliveries.',
    config && !known && 'The store could not be asked which of them are recorded.',
    preview && `Their documents and messages are in ${preview}.`,
  );
  return { json: undefined, text: paragraphs(checked, planText(plan, known !== undefined)) };
}

export const command: CliCommand<Options> = {
  configure(declared) {
    declared
      .argument('<file>', 'CSV, TSV or XLSX with --spec, or JSON Lines of commands')
      .option('--spec <spec.yaml>', 'a command in which {column} stands for a cell')
      .option('--dry-run', 'check every row and send nothing; with --json, print the commands')
      .option(
        '--preview <folder>',
        'write every document and message there; it sends nothing, but may go with --hold',
      )
      .option('--hold', 'store the rows, and send nothing until "z29c batches approve"')
      .option('--at <time>', 'store the rows, and send them then, such as "2026-12-31 09:00 Europe/Berlin"')
      .option(
        '--express',
        'store the rows, and send them several times as fast, with no Temporal run for each',
      )
      .option('--retry-failed', 'also send again what failed, bounced or was partly refused')
      .addOption(
        new Option(
          '--retry-cancelled',
          'as --retry-failed, and also what a cancellation of the batch stopped',
        ).implies({ retryFailed: true }),
      )
      .option(
        '--allow <kinds>',
        `send in spite of these likely slips: ${STOP_KINDS.join(', ')}`,
        (kinds, earlier = '') => `${earlier},${kinds}`,
      )
      .option('--wait', 'wait until each delivery settles or needs a person')
      .option('--timeout <duration>', 'stop waiting after this long, such as 30m')
      .option('--report <file.csv>', 'write the result of each command, or every problem')
      .option('--locale <tag>', 'how the cells write numbers and dates, such as de or en-US')
      .option('--encoding <name>', 'of a text file that is not UTF-8, such as windows-1252')
      .option('--sheet <name>', 'of a workbook in which several have the columns')
      .option('--author <name>', 'who submits it, for the record of its run')
      .option('--name <name>', 'for "z29c list --batch" (default: the file\'s name)');
  },
  async run([file = ''], options, context) {
    const timeoutMs = durationFlag('--timeout', options.timeout);
    const notBefore = timeFlag('--at', options.at);
    const name = parseInput('usage', label, options.name ?? basename(file), ['--name']);
    const author = parseInput('usage', label.optional(), options.author, ['--author']);
    const allowed = parseInput('usage', allowedSchema, options.allow ?? '', ['--allow']);
    const { report, preview, hold, express, retryFailed, wait = false } = options;
    const isStored = Boolean(hold || notBefore || express);
    const isDry = options.dryRun || (preview !== undefined && !hold);
    if (report) checkReportPath(report, [file, options.spec, options.config]);
    if (preview !== undefined) checkPreviewFolder(preview);
    const config = retryFailed || (isStored && !isDry) ? context.config() : context.configIfAny();

    const services: PreviewServices = {
      config,
      documents: context.documents(),
      readKept:
        config && (async (command, local) => readKeptFiles({ store: await context.store(), local }, command)),
      withProgress: (total, work) => withProgress('Checking', total, work),
    };
    const batch = await readBatch(file, options, services);
    const { commands } = batch;
    const [first] = commands as [CheckedCommand];
    const named = { ...options, name: (isStored && options.name) || (first && readOwnBatch(first)) || name };
    const records: Records = {
      plan: config && (async (rows) => (await loadPlan(context, rows, named)).plan),
      runs: isDry ? undefined : context.client(),
    };
    const gaps = await addHistoryStops(commands, { ...records, finder: config && (() => context.finder()) });
    const warnings = inOrder([
      ...gaps,
      ...batch.warnings,
      ...listStops(commands).filter(({ kind }) => allowed.includes(kind)),
    ]);
    const stops = explainStops(
      await findOpenStops(commands, allowed, records),
      (kind) => `pass --allow ${kind}`,
    );
    let problems = inOrder([...(await findOpenProblems(batch, records)), ...stops]);
    if (preview !== undefined && !problems.length) {
      // A retry can differ from its row: it may keep the first file, and leave out who has the mail.
      const going = retryFailed ? (await loadPlan(context, commands, named)).plan.rows : commands;
      problems = await writePreviews(preview, going, services);
    }
    if (report && (problems.length || isDry)) writeProblems(report, problems, warnings);
    if (problems.length) throw refusal(problems, options.json === true);
    // Before anything is sent, and apart from the commands that a dry run prints.
    if (warnings.length) process.stderr.write(`${printable(describeWarnings(warnings))}\n\n`);
    if (isDry) return dryRun(context, { ...batch, warnings }, named);

    const stopping = new AbortController();
    void stopRequested().then(() => stopping.abort());
    const { signal } = stopping;
    // A plain batch needs no store. If there is none to ask, the workers keep it from taking a key that is held.
    const asked = config && loadPlan(context, commands, named);
    const planned = await (isStored || retryFailed ? asked : asked?.catch(() => undefined));
    // Only stored rows can be held with no change to their commands.
    if (planned && (isStored || planned.plan.isHeldRetry)) {
      const other = commands.find(({ subject }) => subject !== first.subject);
      const message = 'has another subject than the first row; a stored batch has one';
      if (other) throw refusal([{ row: other.rows[0], message }], false);
      const settings = { hold, notBefore, express, author, warnings, wait, timeoutMs, report, signal };
      return storeBatch(context, planned.log, planned.plan, settings);
    }

    const batchName = { subject: first.subject, name: named.name };
    return sendDirectly(context, commands, planned, {
      batchName,
      name,
      author,
      warnings,
      wait,
      timeoutMs,
      report,
      signal,
    });
  },
};
