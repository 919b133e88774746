import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { loadConfig } from '../../../config/config';
import {
  BATCH_ACTIONS,
  type BatchName,
  type BatchStatus,
  parseBatchAction,
  parseBatchName,
} from '../../../protocol/batch';
import { parseInput } from '../../../protocol/problems';
import { BATCH_ACTION_WORDS, totalsText } from '../../../protocol/words/batches';
import { Batches } from '../../service/batches/batches';
import { type ReportLine, reportLines } from '../../service/batches/report';
import type { Finder } from '../../service/finder';
import { writeReport } from '../batch/report';
import { batchText } from '../batch/text';
import { configIfAny, durationFlag, timeFlag, usageError, withClient, withFinder } from '../context';
import { type CliCommand, type CommonOptions, oneLine, type Result } from '../result';
import { table } from '../table';
import { exitFor } from './act';

type Flags = Partial<
  Record<'subject' | 'author' | 'key' | 'reason' | 'at' | 'digest' | 'report' | 'timeout', string>
>;

const withBatches = <Value>(
  options: CommonOptions,
  use: (batches: Batches, finder: Finder) => Promise<Value>,
): Promise<Value> =>
  withFinder(options, (finder, client) =>
    use(new Batches(loadConfig(options.config), client, finder), finder),
  );

function listResult(batches: BatchStatus[]): Result {
  const cells = batches.map(({ name, subject, state, total, counts, totals }) => [
    name,
    subject,
    state,
    String(total),
    String(counts.delivered),
    totalsText(totals),
  ]);
  const header = ['NAME', 'SUBJECT', 'STATE', 'DOCUMENTS', 'DELIVERED', 'TOTAL'];
  return { json: batches, text: batches.length ? table([header, ...cells]) : 'There is no batch.' };
}

const show = (batch: BatchName, options: Flags & CommonOptions): Promise<Result> =>
  withBatches(options, async (batches, finder) => {
    const status = await batches.status(batch);
    if (options.report) {
      const lines: ReportLine[] = [];
      for await (const chunk of await reportLines(finder, await batches.log(batch))) lines.push(...chunk);
      writeReport(options.report, lines, []);
    }
    return { json: status, text: batchText(status) };
  });

export const command: CliCommand<Flags> = {
  configure(declared) {
    const actions = BATCH_ACTIONS.map((action) => [`${action} NAME`, BATCH_ACTION_WORDS[action].summary]);
    declared
      .argument('<what>', 'one of those below')
      .argument('[name]', "the batch's name")
      .option('--subject <subject>', 'needed for all but list')
      .option('--author <name>', 'who decides')
      .option('--reason <text>', 'why')
      .option('--key <key>', "the action's own key: repeat it to get the same verdict")
      .option('--at <time>', 'schedule: such as "2026-12-31 09:00 Europe/Berlin"')
      .option('--digest <digest>', 'approve: only the rows that "show" gave this digest for')
      .option('--report <file.csv>', 'show: write a line for each document')
      .option('--timeout <duration>', 'with no config: how long to wait for the verdict (default: 20s)')
      .addHelpText(
        'after',
        `\nWhat:\n${table([['list', 'The latest batches.'], ['show NAME', 'Its state, counts and log.'], ...actions], '  ')}`,
      );
  },
  async run([given, name], options) {
    const what = parseInput('usage', z.enum(['list', 'show', ...BATCH_ACTIONS]), given, ['WHAT']);
    const { subject, author, reason, digest, key = randomUUID() } = options;
    if (what === 'list')
      return listResult(await withBatches(options, (batches) => batches.list(subject?.normalize('NFC'))));
    if (!name || !subject) throw usageError(name ? '--subject' : 'NAME', 'is required; add it');
    const batch = parseBatchName({ subject, name });
    if (what === 'show') return show(batch, options);

    const notBefore = timeFlag('--at', options.at);
    if ((what === 'schedule') !== Boolean(notBefore))
      throw usageError('--at', 'is needed for schedule, and is for nothing else');
    const action = parseBatchAction({ action: what, key, author, reason, digest, notBefore });
    const timeoutMs = durationFlag('--timeout', options.timeout);
    // The store takes it at once. A host that has only Temporal signals, and waits for a worker.
    const verdict = await (configIfAny(options)
      ? withBatches(options, (batches) => batches.act(batch, action))
      : withClient((client) => client.batches.act(batch, action, { timeoutMs })));
    const meaning = notBefore ? `Nothing more goes before ${notBefore}.` : BATCH_ACTION_WORDS[what].summary;
    return {
      json: verdict,
      text: oneLine(`${verdict.status}: ${verdict.reason ?? meaning}`),
      exit: exitFor([verdict]),
    };
  },
};
