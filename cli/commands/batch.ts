import { closeSync, openSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import type { CheckedCommand } from '../../batch/check-batch';
import type { RowProblem } from '../../batch/drafts';
import { type BatchServices, type ReadOptions, readBatch } from '../../batch/read-batch';
import { Config, loadConfig } from '../../config/config';
import { createDocuments } from '../../documents/create-documents';
import { documentSettings } from '../../documents/settings';
import { label } from '../../protocol/fields';
import { InvalidInputError, messageOf, parseInput } from '../../protocol/problems';
import type { Store } from '../../store/store';
import { readUpload } from '../../store/uploads';
import { withProgress } from '../batch/progress';
import { writeProblems, writeReport } from '../batch/report';
import { sendAll, waitForAll } from '../batch/send';
import { describeWarnings, placeOf, summarise } from '../batch/summary';
import { configIfAny, durationFlag, storeOf, usageError, withClient } from '../context';
import { type CliCommand, printable } from '../result';
import { stopRequested } from '../stop-signal';

interface Options extends ReadOptions {
  dryRun?: boolean;
  wait?: boolean;
  timeout?: string;
  report?: string;
  name?: string;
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

function servicesFor(config: Config | undefined): BatchServices {
  let store: Promise<Store> | undefined;
  return {
    config,
    documents: createDocuments(documentSettings(config ?? new Config({}))),
    hasUpload:
      config &&
      (async (subject, digest) => {
        store ??= storeOf(config);
        return Boolean(await readUpload(await store, subject, digest));
      }),
    withProgress: (total, work) => withProgress('Checking', total, work),
  };
}

function refusal(problems: RowProblem[], showAll: boolean): InvalidInputError {
  const shown = problems
    .slice(0, showAll ? undefined : MAX_PROBLEMS_SHOWN)
    .map(({ row, column, message }) => ({ field: placeOf({ row, column }), message, row, column }));
  const more = problems.length - shown.length;
  const rest = more ? [{ field: '', message: `and ${more} more; --report writes them all to a file` }] : [];
  return new InvalidInputError('batch, so nothing was sent', [...shown, ...rest]);
}

/** A command to a line, since the whole may be longer than a string can be. */
function printCommands(commands: CheckedCommand[]): void {
  commands.forEach(({ json }, index) => void process.stdout.write(`${index ? ',' : '['}\n${json}`));
  process.stdout.write('\n]\n');
}

export const command: CliCommand<Options> = {
  configure(declared) {
    declared
      .argument('<file>', 'CSV, TSV or XLSX with --spec, or JSON Lines of commands')
      .option('--spec <spec.yaml>', 'a command in which {column} stands for a cell')
      .option('--dry-run', 'check every row and send nothing; with --json, print the commands')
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
    const name = parseInput('usage', label, options.name ?? basename(file), ['--name']);
    const { report, wait = false } = options;
    if (report) checkReportPath(report, [file, options.spec, options.config]);
    const configured = configIfAny(options);

    const { commands, problems, warnings } = await readBatch(file, options, servicesFor(configured));
    if (report && (problems.length || options.dryRun)) writeProblems(report, problems, warnings);
    if (problems.length) throw refusal(problems, options.json === true);
    // Before anything is sent, and apart from the commands that a dry run prints.
    if (warnings.length) process.stderr.write(`${printable(describeWarnings(warnings))}\n\n`);
    if (options.dryRun) {
      if (options.json) return void printCommands(commands);
      const rows = commands.reduce((sum, { rows }) => sum + rows.length, 0);
      const unchecked = configured ? '' : '\nThere is no config here, so the destinations were not checked.';
      const text = `Checked ${rows} row(s), which make ${commands.length} command(s)${warnings.length ? `, with ${warnings.length} warning(s)` : ''}. Nothing was sent; --json prints them.`;
      return { json: undefined, text: text + unchecked };
    }

    // A PDF goes into the store, which only a config can name.
    const config =
      configured ?? (commands.some(({ hasFile }) => hasFile) ? loadConfig(options.config) : undefined);
    const stopping = new AbortController();
    void stopRequested().then(() => stopping.abort());
    return withClient(async (client) => {
      const reportRows = await sendAll(client, commands, { name, config, signal: stopping.signal });
      const allAnswered = reportRows.every(({ result }) => result !== 'unknown' && result !== 'not-tried');
      if (wait && allAnswered) await waitForAll(client, reportRows, stopping.signal, timeoutMs);
      if (report) writeReport(report, reportRows, warnings);
      return summarise(name, reportRows, wait, warnings);
    });
  },
};
