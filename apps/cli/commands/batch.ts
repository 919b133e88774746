import { closeSync, openSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { Option } from 'commander';
import type { Z29cClient } from '../../../client/client';
import { Config, loadConfig } from '../../../config/config';
import { createDocuments } from '../../../documents/create-documents';
import { documentSettings } from '../../../documents/settings';
import { type BatchName, type BatchStatus, parseBatchName } from '../../../protocol/batch';
import { label } from '../../../protocol/fields';
import { InvalidInputError, messageOf, parseInput } from '../../../protocol/problems';
import { allowedSchema, STOP_KINDS } from '../../../protocol/stops';
import { type BatchLog, readBatchLog } from '../../../store/batch-log';
import { readBatchStatus } from '../../../store/batch-status';
import { readKeptFiles } from '../../../store/kept-files';
import type { Store } from '../../../store/store';
import { holdRetries, isHeldRetry, type Plan, planBatch, willSend } from '../../service/batches/plan';
import { findOpenProblems, findOpenStops, listStops, type Records } from '../../service/batches/stops';
import type { Finder } from '../../service/finder';
import { type CheckedBatch, type CheckedCommand, inOrder } from '../../service/sheets/check-batch';
import { placeOf, quoted, type RowProblem } from '../../service/sheets/drafts';
import { type BatchServices, type ReadOptions, readBatch } from '../../service/sheets/read-batch';
import { checkPreviewFolder, type PreviewServices, writePreviews } from '../batch/preview';
import { withProgress } from '../batch/progress';
import { writeProblems, writeReport } from '../batch/report';
import { sendAll, waitForAll } from '../batch/send';
import { storeBatch } from '../batch/store';
import { describeWarnings, summarise } from '../batch/summary';
import { batchCommand, planText } from '../batch/text';
import {
  configIfAny,
  durationFlag,
  storeOf,
  timeFlag,
  usageError,
  usingFinder,
  withClient,
} from '../context';
import { type CliCommand, type CommonOptions, printable, type Result } from '../result';
import { stopRequested } from '../stop-signal';

interface Options extends ReadOptions {
  dryRun?: boolean;
  wait?: boolean;
  timeout?: string;
  report?: string;
  name?: string;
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

function servicesFor(config: Config | undefined): PreviewServices & BatchServices {
  let store: Promise<Store> | undefined;
  const readKept =
    (opened: Config): PreviewServices['readKept'] =>
    async (command, local) => {
      store ??= storeOf(opened);
      return readKeptFiles({ store: await store, local }, command);
    };
  return {
    config,
    documents: createDocuments(documentSettings(config ?? new Config({}))),
    readKept: config && readKept(config),
    withProgress: (total, work) => withProgress('Checking', total, work),
  };
}

function refusal(problems: RowProblem[], showAll: boolean): InvalidInputError {
  const shown = problems
    .slice(0, showAll ? undefined : MAX_PROBLEMS_SHOWN)
    .map((problem) => ({ field: placeOf(problem), ...problem }));
  const more = problems.length - shown.length;
  const rest = more ? [{ field: '', message: `and ${more} more; --report writes them all to a file` }] : [];
  return new InvalidInputError('batch, so nothing was sent', [...shown, ...rest]);
}

/** A command to a line, since the whole may be longer than a string can be. */
function printCommands(commands: CheckedCommand[]): void {
  commands.forEach(({ json }, index) => void process.stdout.write(`${index ? ',' : '['}\n${json}`));
  process.stdout.write('\n]\n');
}

const ownBatchOf = ({ json }: CheckedCommand): string | undefined => JSON.parse(json).metadata?.batch;

type Planned = { name: string } & Pick<Options, 'retryFailed' | 'retryCancelled'>;

/** Gives `use` the plan, and the log of the first row's batch. */
function withPlan<Value>(
  config: Config,
  commands: CheckedCommand[],
  { name, retryFailed, retryCancelled }: Planned,
  use: (
    plan: Plan,
    log: BatchLog,
    parts: { config: Config; client: Z29cClient; finder: Finder },
  ) => Promise<Value>,
): Promise<Value> {
  return withClient((client) =>
    usingFinder(config, client, async (finder) => {
      const log = await readBatchLog(finder.store, parseBatchName({ subject: commands[0]?.subject, name }));
      const plan = await planBatch(commands, { config, finder, log, retryFailed, retryCancelled });
      return use(holdRetries(plan, log), log, {
        config,
        client,
        finder,
      });
    }),
  );
}

/** The problems that stand, with the stops that are not allowed among them. */
async function findProblems(
  batch: CheckedBatch,
  config: Config | undefined,
  { allowed, isDry, ...planned }: Planned & { allowed: string[]; isDry: boolean },
): Promise<RowProblem[]> {
  const plan =
    config && ((rows: CheckedCommand[]) => withPlan(config, rows, planned, async (found) => found));
  async function find(records: Records): Promise<RowProblem[]> {
    const stopped = (await findOpenStops(batch.commands, allowed, records)).map((stop) => ({
      ...stop,
      message: `${stop.message}; if that is meant, pass --allow ${stop.kind}`,
    }));
    return inOrder([...(await findOpenProblems(batch, records)), ...stopped]);
  }
  return isDry ? find({ plan }) : withClient((runs) => find({ plan, runs }));
}

async function dryRun(
  { commands, warnings, unusedColumns = [] }: CheckedBatch,
  name: string,
  config: Config | undefined,
  options: Options & CommonOptions,
): Promise<Result | undefined> {
  const { json, retryFailed, preview } = options;
  if (json && !retryFailed) return void printCommands(commands);
  const asked = config && withPlan(config, commands, { ...options, name }, async (plan) => plan);
  // A dry run needs no store, so one that cannot be asked only leaves out what it would say.
  const known = await (retryFailed ? asked : asked?.catch(() => undefined));
  const plan = known ?? (await planBatch(commands, { config: config ?? new Config({}) }));
  if (json) return void printCommands(plan.rows.filter(willSend));
  const rows = commands.reduce((sum, { rows }) => sum + rows.length, 0);
  const lines = [
    `Checked ${rows} row(s), which make ${commands.length} command(s)${warnings.length ? `, with ${warnings.length} warning(s)` : ''}. Nothing was sent; --json prints them.`,
    unusedColumns.length > 0 &&
      `The spec does not use these columns: ${unusedColumns.map(quoted).join(', ')}.`,
    !config && 'There is no config here, so the destinations were not checked.',
    config && !known && 'The store could not be asked which of them are recorded.',
    preview && `Their documents and messages are in ${preview}.`,
    planText(plan, known !== undefined) && `\n${planText(plan, known !== undefined)}`,
  ];
  return { json: undefined, text: lines.filter(Boolean).join('\n') };
}

/** It gives nothing when the status cannot be read, which stops no submission: each delivery reads the log for itself. */
function statusReader(
  client: Z29cClient,
  config: Config | undefined,
  batch: BatchName,
): () => Promise<BatchStatus | undefined> {
  let store: Promise<Store> | undefined;
  const read = async (): Promise<BatchStatus | undefined> => {
    store ??= config && storeOf(config);
    return store
      ? (await readBatchStatus(await readBatchLog(await store, batch), Date.now())).status
      : client.batches.status(batch);
  };
  return () => read().catch(() => undefined);
}

/** Rows that join a batch take over its holds, of which their sender may not know. */
function holdNote(status: BatchStatus | undefined): string | undefined {
  if (status?.paused)
    return `This batch is paused, so its rows wait. To go on: ${batchCommand(status, 'resume')}`;
  if (status?.state === 'needs-approval')
    return `This batch is held, so its rows wait. To approve it: ${batchCommand(status, 'approve')}`;
  return status?.notBefore && `This batch is scheduled, so its rows wait until ${status.notBefore}.`;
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
      .option('--retry-failed', 'also send again the steps that provably had no effect')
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
      .option('--name <name>', 'for "z29c list --batch" (default: the file\'s name)');
  },
  async run([file = ''], options) {
    const timeoutMs = durationFlag('--timeout', options.timeout);
    const notBefore = timeFlag('--at', options.at);
    const name = parseInput('usage', label, options.name ?? basename(file), ['--name']);
    const allowed = parseInput('usage', allowedSchema, options.allow ?? '', ['--allow']);
    const { report, preview, hold, express, retryFailed, wait = false } = options;
    const isStored = Boolean(hold || notBefore || express);
    const isDry = options.dryRun || (preview !== undefined && !hold);
    if (report) checkReportPath(report, [file, options.spec, options.config]);
    if (preview !== undefined) checkPreviewFolder(preview);
    const configured =
      retryFailed || (isStored && !isDry) ? loadConfig(options.config) : configIfAny(options);

    const services = servicesFor(configured);
    const batch = await readBatch(file, options, services);
    const { commands } = batch;
    const warnings = inOrder([
      ...batch.warnings,
      ...listStops(commands).filter(({ kind }) => allowed.includes(kind)),
    ]);
    const [first] = commands as [CheckedCommand];
    const batchName = (isStored && options.name) || (first && ownBatchOf(first)) || name;
    let problems = await findProblems(batch, configured, { ...options, name: batchName, allowed, isDry });
    if (preview !== undefined && !problems.length)
      problems = await writePreviews(preview, commands, services);
    if (report && (problems.length || isDry)) writeProblems(report, problems, warnings);
    if (problems.length) throw refusal(problems, options.json === true);
    // Before anything is sent, and apart from the commands that a dry run prints.
    if (warnings.length) process.stderr.write(`${printable(describeWarnings(warnings))}\n\n`);
    if (isDry) return dryRun({ ...batch, warnings }, batchName, configured, options);

    const stopping = new AbortController();
    void stopRequested().then(() => stopping.abort());
    const { signal } = stopping;
    const retry =
      retryFailed && configured && !isStored
        ? await withPlan(configured, commands, { ...options, name: batchName }, async (plan, log) => ({
            rows: plan.rows,
            isHeld: isHeldRetry(plan, log),
          }))
        : undefined;
    // Only stored rows can be held with no change to their commands.
    if ((isStored || retry?.isHeld) && configured) {
      const other = commands.find(({ subject }) => subject !== first.subject);
      if (other)
        throw refusal(
          [{ row: other.rows[0], message: 'has another subject than the first row; a stored batch has one' }],
          false,
        );
      const settings = { hold, notBefore, express, retryFailed, warnings, wait, timeoutMs, report, signal };
      return withPlan(configured, commands, { ...options, name: batchName }, (plan, log, parts) =>
        storeBatch(parts, log, plan, settings),
      );
    }

    // A PDF goes into the store, which only a config can name.
    const config =
      configured ?? (commands.some(({ hasFile }) => hasFile) ? loadConfig(options.config) : undefined);
    return withClient(async (client) => {
      const status = statusReader(client, config, { subject: first.subject, name: batchName });
      const canceller = async (since: string): Promise<string | undefined> =>
        (await status())?.log.find(({ event, at }) => event === 'cancel' && at >= since)?.author;
      const reportRows = await sendAll(client, retry?.rows ?? commands, { name, config, signal, canceller });
      const allAnswered = reportRows.every(({ result }) => result !== 'unknown' && result !== 'not-tried');
      const note = allAnswered ? holdNote(await status()) : undefined;
      if (wait && allAnswered) await waitForAll(client, reportRows, signal, timeoutMs);
      if (report) writeReport(report, reportRows, warnings);
      return summarise(name, reportRows, wait, warnings, note);
    });
  },
};
